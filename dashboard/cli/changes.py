"""`queuelens changes`: the change log."""

from dashboard.cli.asking import Respondent, question_command, source_or_server
from dashboard.cli.options import output_option
from dashboard.queries.answer import to_json
from dashboard.questions.changes import Changes


@question_command(Changes)
@source_or_server
@output_option
def command(question: Changes, respondent: Respondent, output: str) -> None:
    answer = respondent.put(question)
    if output == "json":
        print(to_json(answer))
    else:
        from dashboard.cli.history_text import print_changes

        print_changes(answer)
