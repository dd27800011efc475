"""`queuelens numa`: each node's NUMA zones, and where a pod of a given shape would fit."""

import click

from dashboard.cli.options import SourceChoice, namespace_option, output_option, source_options
from dashboard.queries.answer import to_json
from dashboard.queries.numa import EXAMPLE, numa


@click.command("numa")
@click.argument("node", required=False)
@click.option("--fit", metavar="SHAPE", help=f"Say where one more pod would fit, such as {EXAMPLE}.")
@click.option("--burstable", is_flag=True, help="With --fit: the pod is not Guaranteed, so only devices are pinned.")
@source_options
@namespace_option
@output_option
def command(
    source: SourceChoice, node: str | None, fit: str | None, burstable: bool, namespace: str | None, output: str
) -> None:
    """Show how full each NUMA zone is, the fullest first; or one NODE in full."""
    if burstable and fit is None:
        raise click.UsageError("--burstable describes the pod of --fit, which is missing.")
    answer = source.ask(numa, node or "", fit, burstable=burstable, namespace=namespace)
    if output == "json":
        print(to_json(answer))
    else:
        from dashboard.cli.numa_text import print_numa

        print_numa(answer)
