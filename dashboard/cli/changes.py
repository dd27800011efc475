"""`queuelens changes`: the change log."""

import click

from dashboard.cli.options import SourceChoice, namespace_option, output_option, period_options, source_options
from dashboard.history.records import ChangeType
from dashboard.queries.answer import to_json
from dashboard.queries.changes import Filters, changes


@click.command("changes")
@click.argument("name", required=False)
@source_options
@period_options
@click.option(
    "--type",
    "types",
    type=click.Choice([kind.value for kind in ChangeType]),
    multiple=True,
    help="Only changes of this type.",
)
@click.option("--queue", "queues", metavar="NAME", multiple=True, help="Only this queue and its jobs.")
@namespace_option
@output_option
def command(
    name: str | None,
    source: SourceChoice,
    since: str | None,
    until: str | None,
    types: tuple[str, ...],
    queues: tuple[str, ...],
    namespace: str | None,
    output: str,
) -> None:
    """Say what changed: by default in the last 24 hours of history, or ever for NAME.

    NAME is a job, which may have been deleted, or a queue, node or other setting.
    """
    namespaces = (namespace,) if namespace else ()
    filters = Filters(name or "", since or "", until or "", tuple(map(ChangeType, types)), namespaces, queues)
    answer = source.ask_history(changes, filters)
    if output == "json":
        print(to_json(answer))
    else:
        from dashboard.cli.history_text import print_changes

        print_changes(answer)
