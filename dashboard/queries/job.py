"""All that is known of one job, pending or not."""

from collections import defaultdict

from dashboard.diagnosis.codes import Party
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.responsibility import responsibility
from dashboard.diagnosis.schedulers.kueue.state import tree_of, usage_of
from dashboard.model.quantity import total
from dashboard.placement.requests import pod_requests
from dashboard.queries.amount import Amount, amount_of, amounts_of
from dashboard.queries.answer import Answer, View, header
from dashboard.queries.findings import FindingView, finding_views
from dashboard.queries.jobs import JobRow, job_row
from dashboard.queries.lifecycle import Moment, PathStep, path_of, state_of, timeline_of
from dashboard.queries.lookup import one_job
from dashboard.queries.scope import Scope
from dashboard.queries.verdicts import VerdictView, verdict_view


class OnNode(View, frozen=True):
    node: str
    pods: tuple[str, ...]
    """Their names."""
    requests: dict[str, Amount]


class QuotaHeld(View, frozen=True):
    cluster_queue: str
    cohort: str | None
    flavor: str
    resource: str
    amount: Amount
    borrowed: Amount
    """By the whole queue. Kueue records that a queue borrows, but not for which of its jobs."""


class PendingView(View, frozen=True):
    verdict: VerdictView
    path: tuple[PathStep, ...]
    who_acts: Party | None
    """None for a hold that someone chose."""
    findings_behind: tuple[FindingView, ...]
    """Those about the object that the cause blames."""


class JobAnswer(Answer, frozen=True):
    id: str
    """A name that no other job has."""
    job: JobRow
    summary: str
    """One sentence on where it stands."""
    pending: PendingView | None
    findings: tuple[FindingView, ...]
    nodes: tuple[OnNode, ...]
    quota: tuple[QuotaHeld, ...]
    timeline: tuple[Moment, ...]


def job_details(report: Report, scope: Scope, name: str) -> JobAnswer:
    """Raises NotFound, or QueryError if several jobs have the name."""
    job = one_job(report, scope, name)
    verdict = report.verdict_of.get(job)
    pending = (
        None
        if verdict is None
        else PendingView(
            verdict_view(scope, verdict),
            tuple(path_of(verdict)),
            responsibility(report, verdict).who_acts,
            finding_views(scope, report.findings_behind(verdict.cause)),
        )
    )
    return JobAnswer(
        **header(report.snapshot, verdict.unchecked if verdict else ()),
        id=str(job.id),
        job=job_row(report, job),
        summary=state_of(report.index, job),
        pending=pending,
        findings=finding_views(scope, report.findings_about(job)),
        nodes=placement_of(job),
        quota=_quota_held(report.index, job),
        timeline=tuple(timeline_of(report.index, job)),
    )


def placement_of(job: Job) -> tuple[OnNode, ...]:
    by_node = defaultdict(list)
    for pod in job.pods:
        if pod.holds_room:
            by_node[pod.spec.node_name].append(pod)
    return tuple(
        OnNode(node, tuple(pod.name for pod in pods), amounts_of(total(map(pod_requests, pods))))
        for node, pods in sorted(by_node.items())
    )


def _quota_held(index: Index, job: Job) -> tuple[QuotaHeld, ...]:
    admission = job.workload.status.admission if job.workload else None
    queue = tree_of(index).queues.get(admission.cluster_queue) if admission else None
    if queue is None:
        return ()
    usage, cohort = usage_of(index), queue.parent.name if queue.parent else None
    return tuple(
        QuotaHeld(
            queue.name,
            cohort,
            pair.flavor,
            pair.resource,
            amount_of(pair.resource, amount),
            amount_of(pair.resource, max(usage.over(queue, pair), 0) if cohort else 0),
        )
        for holding in usage.holdings(queue)
        if holding.workload is job.workload
        for pair, amount in holding.charge.items()
    )
