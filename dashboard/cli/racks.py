"""`queuelens racks`: the free room in each block and rack, and how near each comes to holding a job."""

from dashboard.cli.asking import Respondent, question_command, source_or_server
from dashboard.cli.options import output_option
from dashboard.queries.answer import to_json
from dashboard.questions.racks import Racks


@question_command(Racks)
@source_or_server
@output_option
def command(question: Racks, respondent: Respondent, output: str) -> None:
    answer = respondent.put(question)
    if output == "json":
        print(to_json(answer))
    else:
        from dashboard.cli.racks_text import print_racks

        print_racks(answer)
