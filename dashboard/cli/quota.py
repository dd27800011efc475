"""`queuelens quota`: what each queue can really get."""

import click

from dashboard.cli.options import SourceChoice, namespace_option, output_option, source_options
from dashboard.queries.answer import to_json
from dashboard.queries.quota import quota


@click.command("quota")
@click.argument("queue", required=False)
@source_options
@namespace_option
@output_option
def command(queue: str | None, source: SourceChoice, namespace: str | None, output: str) -> None:
    """Show what each queue can get, and who is borrowing.

    QUEUE is a ClusterQueue, a Cohort or a Volcano Queue; naming one shows how each number comes about.
    """
    answer = source.ask(quota, queue or "", namespace=namespace)
    if output == "json":
        print(to_json(answer))
    else:
        from dashboard.cli.quota_text import print_quotas

        print_quotas(answer)
