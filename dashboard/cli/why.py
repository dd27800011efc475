"""`queuelens why`: the cause of every pending job, or one job in full."""

from collections.abc import Sequence

import click

from dashboard.cli.failing import configuration_fails, jobs_fail, verdicts_in
from dashboard.cli.options import SourceChoice, fail_on_option, namespace_option, output_option, source_options
from dashboard.cli.output import print_json, verdict_json
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.lifecycle import state_of
from dashboard.diagnosis.lookup import find_jobs
from dashboard.diagnosis.report import Report, analyse
from dashboard.model.spelling import did_you_mean


@click.command("why")
@click.argument("name", required=False)
@source_options
@namespace_option
@output_option
@click.option("--fixes", is_flag=True, help="Work out fixes for every job. A named job always gets them.")
@fail_on_option
def command(
    name: str | None, source: SourceChoice, namespace: str | None, output: str, fixes: bool, fail_on: tuple[str, ...]
) -> None:
    """Say why jobs are pending.

    NAME is a Job, Workload, PodGroup or Pod: train-7, team-a/train-7 or Job/team-a/train-7.
    """
    report = analyse(source.read(namespace))
    verdicts = verdicts_in(report, namespace)
    others: list[Job] = []
    if name:
        jobs = _named(report, name, namespace)
        verdicts = [verdict for verdict in verdicts if verdict.job in jobs]
        others = [job for job in jobs if job not in report.verdict_of]
    if output == "json":
        _print_json(report, verdicts, others, with_fixes=fixes or bool(name))
    else:
        from dashboard.cli import why_text

        if name:
            why_text.print_jobs(report, verdicts, others)
        else:
            why_text.print_overview(report, verdicts, with_fixes=fixes)
    if jobs_fail(fail_on, verdicts) or configuration_fails(fail_on, report, namespace):
        raise SystemExit(1)


def _named(report: Report, name: str, namespace: str | None) -> list[Job]:
    if jobs := find_jobs(report.index, name, namespace):
        return jobs
    elsewhere = [job.title for job in find_jobs(report.index, name)]
    hint = did_you_mean(name, elsewhere or (job.title for job in report.index.jobs))
    unread = "".join(f" Note that {check.reason}." for check in report.unseen)
    raise click.UsageError(f"No job is named {name!r}{f' in {namespace!r}' if namespace else ''}.{hint}{unread}")


def _print_json(report: Report, verdicts: Sequence[Verdict], others: Sequence[Job], *, with_fixes: bool) -> None:
    jobs = [verdict_json(verdict) for verdict in verdicts]
    if with_fixes:
        from dashboard.cli.fixes import fix_json
        from dashboard.whatif.fixes.search import fixes_for

        for entry, verdict in zip(jobs, verdicts, strict=True):
            entry["fixes"] = [fix_json(fix) for fix in fixes_for(report, verdict.job)]
    index = report.index
    not_pending = [{"refs": job.refs, "state": index.progress[job], "summary": state_of(index, job)} for job in others]
    unchecked = [*report.unseen, *(check for verdict in verdicts for check in verdict.unchecked)]
    print_json(report.snapshot, unchecked, jobs=jobs, notPending=not_pending)
