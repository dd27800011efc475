"""`queuelens why`: the cause of every pending job, or one job in full."""

import gc
import sys

import click
from msgspec.structs import replace

from dashboard.cli.asking import Respondent, question_command, source_or_server
from dashboard.cli.failing import configuration_fails, jobs_fail, severities
from dashboard.cli.options import fail_on_option, output_option
from dashboard.cli.workers import read_workers, worker_option
from dashboard.queries.answer import to_json
from dashboard.queries.workers import check_worker_names
from dashboard.questions.check import Check
from dashboard.questions.why import Why


@question_command(Why)
@source_or_server
@output_option
@worker_option
@fail_on_option
def command(
    question: Why, respondent: Respondent, output: str, workers: dict[str, list[str]], fail_on: tuple[str, ...]
) -> None:
    if workers and respondent.server:
        raise click.UsageError("A server follows jobs to the clusters that it shows, so leave out --worker.")
    answer = respondent.put(replace(question, workers=read_workers(workers), progress=_progress))
    if workers:
        respondent.source.ask(check_worker_names, workers)
    if output == "json":
        print(to_json(answer))
    else:
        from dashboard.cli.why_text import print_jobs, print_overview

        (print_jobs if question.name else print_overview)(answer)
    if jobs_fail(fail_on, answer.jobs) or (
        severities(fail_on) and configuration_fails(fail_on, respondent.put(Check(question.namespace)))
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
