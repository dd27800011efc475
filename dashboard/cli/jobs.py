"""`queuelens jobs`: every job, whether pending, running or finished."""

import click

from dashboard.cli.options import SourceChoice, namespace_option, output_option, source_options
from dashboard.queries.answer import to_json
from dashboard.queries.job_list import list_jobs
from dashboard.queries.jobs import JobState


@click.command("jobs")
@source_options
@namespace_option
@click.option("--state", type=click.Choice([*map(str, JobState)]), multiple=True, help="Default: all three.")
@click.option("--queue", metavar="NAME", multiple=True, help="A ClusterQueue, a Volcano Queue or NAMESPACE/LOCALQUEUE.")
@click.option("--node", metavar="NAME", multiple=True, help="Jobs with a pod on this node.")
@click.option("--flavor", metavar="NAME", multiple=True, help="Jobs that were admitted on this flavor.")
@output_option
def command(
    source: SourceChoice,
    namespace: str | None,
    state: tuple[str, ...],
    queue: tuple[str, ...],
    node: tuple[str, ...],
    flavor: tuple[str, ...],
    output: str,
) -> None:
    """List the pending, running and finished jobs.

    Each filter may be repeated: `queuelens jobs --state running --node h100-01 --node h100-02`.
    """
    answer = source.ask(list_jobs, tuple(map(JobState, state)), queue, node, flavor, namespace=namespace)
    if output == "json":
        print(to_json(answer))
    else:
        from dashboard.cli.jobs_text import print_jobs

        print_jobs(answer)
