"""`queuelens jobs`: every job, whether pending, running or finished."""

from dashboard.cli.asking import Respondent, question_command, source_or_server
from dashboard.cli.options import output_option
from dashboard.queries.answer import to_json
from dashboard.questions.jobs import Jobs


@question_command(Jobs)
@source_or_server
@output_option
def command(question: Jobs, respondent: Respondent, output: str) -> None:
    answer = respondent.put(question)
    if output == "json":
        print(to_json(answer))
    else:
        from dashboard.cli.jobs_text import print_jobs

        print_jobs(answer)
