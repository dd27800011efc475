"""`queuelens quota`: what each queue can really get."""

import click

from dashboard.cli.options import SourceChoice, namespace_option, output_option, source_options
from dashboard.queries.answer import to_json
from dashboard.queries.quota import quota


@click.command("quota")
@click.argument("queue", required=False)
@click.option("--flavor", default="", help="Show only this flavor.")
@click.option("--resource", default="", help="Show only this resource. gpu stands for any kind of GPU.")
@source_options
@namespace_option
@output_option
def command(
    queue: str | None, flavor: str, resource: str, source: SourceChoice, namespace: str | None, output: str
) -> None:
    """Show what each queue can get, and who is borrowing.

    QUEUE is a ClusterQueue, a LocalQueue (namespace/name), a Cohort or a Volcano Queue. Naming one shows the quota
    that binds it, and how each number comes about.
    """
    answer = source.ask(quota, queue or "", flavor, resource, namespace=namespace)
    if output == "json":
        print(to_json(answer))
    else:
        from dashboard.cli.quota_text import print_quotas

        print_quotas(answer)
