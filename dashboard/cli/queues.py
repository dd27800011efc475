"""`queuelens queues`: every queue and flavor, or one in full."""

import click

from dashboard.cli.options import SourceChoice, namespace_option, output_option, source_options
from dashboard.queries.answer import to_json
from dashboard.queries.queues import queues


@click.command("queues")
@click.argument("name", required=False)
@source_options
@namespace_option
@output_option
def command(name: str | None, source: SourceChoice, namespace: str | None, output: str) -> None:
    """List queues and flavors, with their state and use.

    NAME is a ClusterQueue, a LocalQueue (namespace/name), a Volcano Queue or a flavor. A named queue comes with its
    policies, the jobs that run in it, and those that wait, in order.
    """
    answer = source.ask(queues, name or "", namespace=namespace)
    if output == "json":
        print(to_json(answer))
    else:
        from dashboard.cli.queues_text import print_queues

        print_queues(answer)
