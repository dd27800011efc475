"""`queuelens usage`: resource-hours, waits and evictions by queue."""

import sys

import click

from dashboard.cli.options import SourceChoice, period_options, source_options
from dashboard.queries.answer import to_json


@click.command("usage")
@source_options
@period_options
@click.option("--queue", "queues", metavar="NAME", multiple=True, help="Only this queue.")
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
def command(
    source: SourceChoice, since: str | None, until: str | None, queues: tuple[str, ...], output: str, table: str
) -> None:
    """Say who used what, and how long jobs waited: by default in the last 7 days of history."""
    from dashboard.cli.history_text import period_notes, print_usage
    from dashboard.queries.usage import usage, usage_csv  # they load pandas, which `--help` does not need

    answer = source.ask_history(usage, since, until, queues)
    if output == "json":
        print(to_json(answer))
    elif output == "csv":
        sys.stdout.write(usage_csv(answer, table))
        for note in period_notes(answer):
            click.echo(note, err=True)
    else:
        print_usage(answer)
