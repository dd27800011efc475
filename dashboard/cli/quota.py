"""`queuelens quota`: what each queue can really get."""

import click

from dashboard.cli.options import SourceChoice, namespace_option, output_option, source_options
from dashboard.cli.output import cohort_json, print_json, quota_json, volcano_queue_json
from dashboard.diagnosis.report import Report, analyse
from dashboard.diagnosis.schedulers.kueue.state import tree_of
from dashboard.diagnosis.schedulers.volcano.case import volcano_queue_of
from dashboard.model.kueue import LocalQueue
from dashboard.model.spelling import did_you_mean
from dashboard.model.volcano import VolcanoQueue


@click.command("quota")
@click.argument("queue", required=False)
@source_options
@namespace_option
@output_option
def command(queue: str | None, source: SourceChoice, namespace: str | None, output: str) -> None:
    """Show what each queue can get, and who is borrowing.

    QUEUE is a ClusterQueue, a Cohort or a Volcano Queue; naming one shows how each number comes about.
    """
    report = analyse(source.read(namespace))
    named = _named(report, queue) if queue else []
    chosen = set(named) if queue else _used_by(report, namespace) if namespace else set(_refs(report))
    if output == "text":
        from dashboard.cli.quota_text import print_quotas

        print_quotas(report, chosen, named)
        return
    # A Cohort stands for all below it, and a queue's numbers make sense only with the Cohorts above it.
    paths = [[above.ref for above in member.path] for member in tree_of(report.index).members]
    shown = chosen | {ref for path in paths if chosen.intersection(path) for ref in path}
    kueue, volcano = report.kueue, report.volcano
    print_json(
        report.snapshot,
        [*kueue.unchecked, *volcano.unchecked],
        quotas=[quota_json(row) for row in kueue.queues if f"ClusterQueue/{row.cluster_queue}" in shown],
        cohorts=[cohort_json(row) for row in kueue.cohorts if f"Cohort/{row.cohort}" in shown],
        shares=[{"ref": e.ref, "weightedShare": e.weighted_share} for e in kueue.tree if e.ref in shown],
        volcanoQueues=[volcano_queue_json(row) for row in volcano.rows if f"Queue/{row.queue}" in shown],
        notes=[*kueue.notes, *volcano.notes],
    )


def _refs(report: Report) -> list[str]:
    return [*(entry.ref for entry in report.kueue.tree), *(summary.queue.ref for summary in report.volcano.queues)]


def _named(report: Report, name: str) -> list[str]:
    refs = _refs(report)
    if found := [ref for ref in refs if name.lower() in (ref.lower(), ref.partition("/")[2])]:
        return found
    unread = "".join(f" Note that {check.reason}." for check in (*report.kueue.unchecked, *report.volcano.unchecked))
    raise click.UsageError(f"No queue or Cohort is named {name!r}.{did_you_mean(name, refs)}{unread}")


def _used_by(report: Report, namespace: str) -> set[str]:
    index = report.index
    kueue = {f"ClusterQueue/{local.spec.cluster_queue}" for local in index.in_namespace(LocalQueue, namespace)}
    return kueue | {
        f"Queue/{volcano_queue_of(job)}"
        for job in index.jobs
        if job.namespace == namespace and index.binder_of(job).QUEUE_KIND is VolcanoQueue
    }
