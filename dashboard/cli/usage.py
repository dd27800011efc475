"""`queuelens usage`: resource-hours, waits and evictions by queue."""

import sys

import click

from dashboard.cli.asking import Respondent, question_command, source_or_server
from dashboard.queries.answer import to_json
from dashboard.questions.usage import Usage


@question_command(Usage)
@source_or_server
@click.option(
    "-o",
    "--output",
    type=click.Choice(["text", "json", "csv"]),
    default="text",
    help="Text for people, JSON or CSV for programs.",
)
@click.option(
    "--table", type=click.Choice(["usage", "waits", "idle"]), default="usage", help="The table that CSV gives."
)
def command(question: Usage, respondent: Respondent, output: str, table: str) -> None:
    from dashboard.cli.history_text import period_notes, print_usage
    from dashboard.queries.usage import usage_csv  # they load pandas, which `--help` does not need

    answer = respondent.put(question)
    if output == "json":
        print(to_json(answer))
    elif output == "csv":
        sys.stdout.write(usage_csv(answer, table))
        for note in period_notes(answer):
            click.echo(note, err=True)
    else:
        print_usage(answer)
