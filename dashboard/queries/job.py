"""All that is known of one job, pending or not."""

from collections import defaultdict

from msgspec.structs import replace

from dashboard.diagnosis.codes import Party
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.numa.topologies import freshness_of, pinned_on, topologies
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.responsibility import responsibility
from dashboard.diagnosis.schedulers.kueue.state import tree_of, usage_of
from dashboard.model.quantity import total
from dashboard.model.words import listed
from dashboard.placement.numa.freshness import Freshness
from dashboard.placement.numa.topology import Policy
from dashboard.placement.numa.topology import Scope as AlignmentScope
from dashboard.placement.requests import pod_requests
from dashboard.queries.amount import Amount, amount_of, amounts_of
from dashboard.queries.answer import Answer, View, header
from dashboard.queries.findings import FindingView, finding_views
from dashboard.queries.jobs import JobRow, job_row
from dashboard.queries.lifecycle import Moment, PathStep, path_of, state_of, timeline_of
from dashboard.queries.lookup import one_job
from dashboard.queries.preemption import Exposure, exposures
from dashboard.queries.scope import Scope
from dashboard.queries.verdicts import JobName, VerdictView, job_name, verdict_view


class OnNode(View, frozen=True):
    node: str
    pods: tuple[str, ...]
    """Their names."""
    requests: dict[str, Amount]
    numa_zones: str = ""
    """What can be told of the NUMA zones that these pods are in. It is empty for a node that reports none."""


class QuotaHeld(View, frozen=True):
    cluster_queue: str
    cohort: str | None
    flavor: str
    resource: str
    amount: Amount
    borrowed: Amount
    """By the whole queue. Kueue records that a queue borrows, but not for which of its jobs."""


class Waiter(View, frozen=True):
    """A pending job that has this one among the largest in its way."""

    job: JobName
    protected_by: str | None
    """Why it does not preempt this one, as a clause."""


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
    exposures: tuple[Exposure, ...]
    """Who could preempt it."""
    waiting_for_it: tuple[Waiter, ...]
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
        nodes=tuple(replace(on, numa_zones=_numa_zones(report.index, on, job)) for on in placement_of(job)),
        quota=_quota_held(report.index, job),
        exposures=tuple(exposures(report.index, job)) if not verdict else (),
        waiting_for_it=tuple(
            Waiter(job_name(other.job), blocker.protected_by or None)
            for other in report.verdicts
            for blocker in other.cause.blockers.largest
            if blocker.job is job and scope.sees(other.job.namespace)
        ),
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


def _numa_zones(index: Index, on: OnNode, job: Job) -> str:
    """No object names a pod's NUMA zone. A pod that is aligned to one is in one with at least that much in use."""
    topology = topologies(index).get(on.node)
    if topology is None:
        return ""
    ours = [(pod, held) for pod, held in pinned_on(index, on.node) if index.job_of(pod) is job]
    pinned = [held for _, held in ours if any(held.get(resource) for resource in topology.resources)]
    if not pinned:
        return "Not pinned to any"
    whole = topology.scope is AlignmentScope.POD or all(len(pod.spec.containers) == 1 for pod, _ in ours)
    if (
        topology.policy is not Policy.SINGLE_NUMA_NODE
        or not whole
        or freshness_of(index, on.node) is not Freshness.FRESH
    ):
        return "Pinned, but no object says to which"
    possible = [
        zone.name
        for zone in topology.zones
        if any(all(zone.used(r) >= held[r] for r in held if r in zone.allocatable) for held in pinned)
    ]
    if len(possible) == 1:
        return f"{possible[0]}, the only one with that much in use"
    return f"Among {listed(possible, 8)}; no object says which" if possible else "Pinned, but no object says to which"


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
