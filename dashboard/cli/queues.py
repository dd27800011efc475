"""`queuelens queues`: every queue and flavor, or one in full."""

from dashboard.cli.asking import Respondent, question_command, source_or_server
from dashboard.cli.options import output_option
from dashboard.queries.answer import to_json
from dashboard.questions.queues import Queues


@question_command(Queues)
@source_or_server
@output_option
def command(question: Queues, respondent: Respondent, output: str) -> None:
    answer = respondent.put(question)
    if output == "json":
        print(to_json(answer))
    else:
        from dashboard.cli.queues_text import print_queues

        print_queues(answer)
