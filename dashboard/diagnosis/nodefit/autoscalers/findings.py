"""Pools that may not grow although pods wait for them."""

from collections.abc import Iterator

from dashboard.diagnosis.codes import FindingType, Lesson, Severity
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.nodefit.autoscalers.pool import spelled
from dashboard.diagnosis.nodefit.autoscalers.pools import pools
from dashboard.diagnosis.verdict import Finding
from dashboard.model.autoscaling import NodePool
from dashboard.model.words import plural
from dashboard.placement.requests import pod_requests

NODE_POOL_AT_LIMIT = FindingType(
    code="config/node-pool-at-limit",
    title="NodePool is at its limit",
    meaning="Pods wait for a node, and Karpenter may add none to the pool that suits them.",
    detected="An entry of the NodePool's `status.resources` has reached its `spec.limits`, and the pool suits a "
    "pod that waits for a node.",
    fix="Raise that entry of `spec.limits`, or lower the quota so that jobs wait in their queue instead.",
    limits="The limit may be meant to cap spending.",
    lesson=Lesson.AUTOSCALING,
    severity=Severity.WARNING,
)


def findings(index: Index) -> Iterator[Finding]:
    for pool in pools(index):
        reached = [r for r, limit in pool.limits.items() if pool.used.get(r, 0) >= limit]
        if not reached or not isinstance(pool.source, NodePool):
            continue
        unbound = (pod for job in index.pending for pod in job.pods if not pod.bound and not pod.finished)
        suited = ((pod_requests(pod)) for pod in unbound if not pod.spec.scheduling_gates and pool.suits(pod.spec))
        if count := sum(pool.may_hold(requests) and bool(pool.binding_limit(requests)) for requests in suited):
            limit = spelled(reached[0], pool.limits[reached[0]])
            yield NODE_POOL_AT_LIMIT(
                pool.source,
                f"The {pool.title} has reached its limit of {limit}, and it suits {plural(count, 'pending pod')}.",
                fix=f"Raise {reached[0]} in its spec.limits by at least one whole machine.",
            )
