"""Whether a NodeResourceTopology describes its node's present pods. It has no timestamp, so only they can tell."""

from collections.abc import Sequence
from enum import StrEnum

from dashboard.model.fingerprint import counted_pods, reported_fingerprint
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.pod import Pod
from dashboard.model.quantity import Amounts, total
from dashboard.placement.requests import pod_requests


class Freshness(StrEnum):
    FRESH = "fresh"
    STALE = "stale"
    UNKNOWN = "unknown"


def freshness(nrt: NodeResourceTopology, pods: Sequence[Pod], used: Amounts) -> Freshness:
    """`pods` are all that are bound to the node, finished ones too; `used` is the sum over its zones."""
    if not reported_fingerprint(nrt):
        return Freshness.UNKNOWN
    counted = counted_pods(nrt, pods)
    if counted is None:
        return Freshness.STALE
    if any(pod.finished for pod in counted):
        # Kubelets before 1.34 list finished pods, so the match may date from before one of them ended.
        requested = total(pod_requests(pod) for pod in pods if not pod.finished)
        if any(amount > requested.get(resource, 0) for resource, amount in used.items()):
            return Freshness.STALE
    return Freshness.FRESH
