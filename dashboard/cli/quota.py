"""`queuelens quota`: what each queue can really get."""

from dashboard.cli.asking import Respondent, question_command, source_or_server
from dashboard.cli.options import output_option
from dashboard.queries.answer import to_json
from dashboard.questions.quota import Quota


@question_command(Quota)
@source_or_server
@output_option
def command(question: Quota, respondent: Respondent, output: str) -> None:
    answer = respondent.put(question)
    if output == "json":
        print(to_json(answer))
    else:
        from dashboard.cli.quota_text import print_quotas

        print_quotas(answer)
