"""`queuelens numa`: each node's NUMA zones, and where a pod of a given shape would fit."""

from dashboard.cli.asking import Respondent, question_command, source_or_server
from dashboard.cli.options import output_option
from dashboard.queries.answer import to_json
from dashboard.questions.numa import Numa


@question_command(Numa)
@source_or_server
@output_option
def command(question: Numa, respondent: Respondent, output: str) -> None:
    answer = respondent.put(question)
    if output == "json":
        print(to_json(answer))
    else:
        from dashboard.cli.numa_text import print_numa

        print_numa(answer)
