"""What one team runs, and what it can still get."""

from collections import Counter
from collections.abc import Iterator, Sequence

from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.queue_checks import namespace_refusal
from dashboard.diagnosis.schedulers.kueue.state import tree_of, usage_of
from dashboard.diagnosis.schedulers.volcano import state as volcano
from dashboard.diagnosis.verdict import Cause
from dashboard.model.core import ResourceQuota
from dashboard.model.groups import ElasticQuota
from dashboard.model.kueue import ClusterQueue, LocalQueue
from dashboard.model.pod import Pod
from dashboard.model.quantity import total
from dashboard.model.volcano import VolcanoQueue
from dashboard.model.words import is_gpu
from dashboard.placement.requests import pod_requests
from dashboard.queries.amount import Amount, amount_of, amounts_of
from dashboard.queries.answer import Answer, View, header
from dashboard.queries.errors import not_found
from dashboard.queries.jobs import JobRow, JobState, jobs, state_counts
from dashboard.queries.scope import Scope
from dashboard.queries.search import exists
from dashboard.quota.kueue.tree import Pair


class Allowance(View, frozen=True):
    """What one queue or ResourceQuota still lets the namespace have. Those of different queues can overlap."""

    ref: str
    """A LocalQueue, a Volcano Queue, a ResourceQuota or an ElasticQuota."""
    cluster_queue: str | None
    flavor: str | None
    resource: str
    used: Amount | None
    """By this namespace."""
    available: Amount | None
    """None where it is not known or there is no limit, which the note then says."""
    note: str = ""


class NamespaceAnswer(Answer, frozen=True):
    name: str
    jobs: tuple[JobRow, ...]
    """Those that are pending or running."""
    finished: int
    running: dict[str, Amount]
    """What its running jobs request."""
    wanted: dict[str, Amount]
    """What its pending jobs request."""
    allowances: tuple[Allowance, ...]


def namespace_view(report: Report, scope: Scope, name: str) -> NamespaceAnswer:
    if not exists(report, scope, f"Namespace/{name}"):
        raise not_found("namespace", name, filter(scope.sees, report.index.namespaces))
    rows = jobs(report, scope, (JobState.PENDING, JobState.RUNNING), namespace=name).jobs
    running = [row for row in rows if row.state is JobState.RUNNING]
    allowances = [
        *_at_kueue(report, name),
        *_at_volcano(report, rows, running),
        *_resource_quotas(report, name),
        *_elastic_quotas(report, name),
    ]
    return NamespaceAnswer(
        **header(report.snapshot, [*report.unseen, *report.kueue.unchecked]),
        name=name,
        jobs=rows,
        finished=state_counts(report, scope.within(name))[JobState.FINISHED],
        running=amounts_of(_requested(running)),
        wanted=amounts_of(_requested([row for row in rows if row.state is JobState.PENDING])),
        allowances=tuple(sorted(allowances, key=lambda each: not is_gpu(each.resource))),
    )


def _requested(rows: Sequence[JobRow]) -> dict[str, int]:
    return total({resource: int(each.units(resource)) for resource, each in row.requests.items()} for row in rows)


def _at_kueue(report: Report, namespace: str) -> Iterator[Allowance]:
    index = report.index
    for local in index.in_namespace(LocalQueue, namespace):
        name = local.spec.cluster_queue
        queue = tree_of(index).queues.get(name)
        if queue is None:
            why = "does not exist" if report.snapshot.lacks(ClusterQueue, name) else "was not read"
            yield Allowance(local.ref, name, None, "", None, None, f"ClusterQueue {name} {why}.")
            continue
        used: Counter[Pair] = Counter()
        for holding in usage_of(index).holdings(queue):
            if (holding.workload.namespace, holding.workload.spec.queue_name) == (namespace, local.name):
                used.update(holding.charge)
        refusal = namespace_refusal(index, queue, namespace)
        shut = refusal.summary if isinstance(refusal, Cause) else "The LocalQueue is stopped." * local.stopped
        shut = shut or (queue.inactive and f"{queue.title} admits nothing, as {queue.inactive}.")
        doubt = f"Cannot tell: {refusal.reason}." if refusal and not isinstance(refusal, Cause) and not shut else ""
        for row in report.kueue.queues:
            if row.cluster_queue == name and (row.ceiling or row.used or row.nominal):
                mine = amount_of(row.resource, used[Pair(row.flavor, row.resource)])
                left = amount_of(row.resource, None if doubt else 0 if shut else row.available)
                yield Allowance(local.ref, name, row.flavor, row.resource, mine, left, shut or doubt)


def _at_volcano(report: Report, rows: Sequence[JobRow], running: Sequence[JobRow]) -> Iterator[Allowance]:
    """No object ties a Volcano queue to a namespace, so these are the queues that its jobs are in."""
    in_use = {ref for row in rows for ref in row.queue_refs}
    for queue in (each for each in report.snapshot.all(VolcanoQueue) if each.ref in in_use):
        used = _requested([row for row in running if queue.ref in row.queue_refs])
        for row in (each for each in report.volcano.rows if each.queue == queue.name):
            left, note = None, "It has no limit." if row.unlimited else "Its limit or its use is not known."
            if volcano.tree_of(report.index).is_shut(queue.name):
                left, note = 0, "The queue is not open."
            elif row.limit is not None and row.allocated is not None:
                left, note = max(row.limit - row.allocated, 0), "At most: other queues can shrink its share."
            mine = amount_of(row.resource, used.get(row.resource, 0))
            yield Allowance(queue.ref, None, None, row.resource, mine, amount_of(row.resource, left), note)


def _resource_quotas(report: Report, namespace: str) -> Iterator[Allowance]:
    for quota in report.index.in_namespace(ResourceQuota, namespace):
        scoped = quota.spec.scopes or quota.spec.scope_selector.match_expressions
        note = (
            "It limits only the pods in its scopes."
            if scoped
            else "It limits the namespace, whatever its queues allow."
        )
        for resource, hard in quota.spec.hard.items():
            used = quota.status.used[resource].units(resource) if resource in quota.status.used else None
            left = None if used is None else max(hard.units(resource) - used, 0)
            remark = note if used is not None else "Its use has not been counted yet."
            yield Allowance(
                quota.ref, None, None, resource, amount_of(resource, used), amount_of(resource, left), remark
            )


def _elastic_quotas(report: Report, namespace: str) -> Iterator[Allowance]:
    for quota in report.index.in_namespace(ElasticQuota, namespace):
        used = total(pod_requests(pod) for pod in report.index.in_namespace(Pod, namespace) if pod.holds_room)
        for resource, most in (quota.spec.max or {}).items():
            mine = used.get(resource, 0)
            left = amount_of(resource, max(most.units(resource) - mine, 0))
            note = "At most: above its min it can only borrow what other namespaces leave unused."
            yield Allowance(quota.ref, None, None, resource, amount_of(resource, mine), left, note)
