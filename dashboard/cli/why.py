"""`queuelens why`: the cause of every pending job, or one job in full."""

import gc
import sys

import click

from dashboard.cli.failing import configuration_fails, jobs_fail, severities
from dashboard.cli.options import SourceChoice, fail_on_option, namespace_option, output_option, source_options
from dashboard.cli.workers import read_workers, worker_option
from dashboard.queries.answer import to_json
from dashboard.queries.findings import check
from dashboard.queries.why import why
from dashboard.queries.workers import check_worker_names


@click.command("why")
@click.argument("name", required=False)
@source_options
@namespace_option
@output_option
@click.option("--fixes", is_flag=True, help="Work out fixes for every job. A named job always gets them.")
@worker_option
@fail_on_option
def command(
    name: str | None,
    source: SourceChoice,
    namespace: str | None,
    output: str,
    fixes: bool,
    workers: dict[str, list[str]],
    fail_on: tuple[str, ...],
) -> None:
    """Say why jobs are pending.

    NAME is a Job, Workload, PodGroup or Pod: train-7, team-a/train-7 or Job/team-a/train-7.
    """
    answer = source.ask(
        why,
        name,
        namespace=namespace,
        fixes=fixes,
        history=source.history,
        workers=read_workers(workers),
        progress=_progress,
    )
    source.ask(check_worker_names, workers)
    if output == "json":
        print(to_json(answer))
    else:
        from dashboard.cli.why_text import print_jobs, print_overview

        (print_jobs if name else print_overview)(answer)
    if jobs_fail(fail_on, answer.jobs) or (
        severities(fail_on) and configuration_fails(fail_on, source.ask(check, namespace=namespace))
    ):
        raise SystemExit(1)


def _progress(done: int, total: int) -> None:
    """Counts the jobs that have their fixes, on a line that is wiped at the end."""
    if not done:
        # Replays leave cycles behind, so the collector is needed from here on. It need never walk the Snapshot.
        gc.freeze()
        gc.enable()
    if total > 1 and sys.stderr.isatty():
        line = f"Finding fixes: {done:,} of {total:,} jobs" if done < total else ""
        print(f"\r\033[K{line}", end="", file=sys.stderr, flush=True)
