"""Every pool in the cluster, and those that make a given kind of node."""

from collections.abc import Mapping, Sequence

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.nodefit.autoscalers.cluster_autoscaler import node_groups
from dashboard.diagnosis.nodefit.autoscalers.karpenter import node_pools
from dashboard.diagnosis.nodefit.autoscalers.pool import NODES, Pool
from dashboard.diagnosis.nodefit.nodes import fleet
from dashboard.model.autoscaling import NODE_POOL_LABEL, NodeClaim, NodePool
from dashboard.model.core import Lease
from dashboard.model.quantity import Amounts
from dashboard.model.snapshot import State

_SERVED_BUT_UNREAD = (State.FORBIDDEN, State.LOADING, State.UNAVAILABLE)


@per_index
def pools(index: Index) -> Sequence[Pool]:
    return (
        *node_pools(index, _is_running(index, "karpenter-leader-election")),
        *node_groups(index, _is_running(index, "cluster-autoscaler")),
    )


@per_index
def unread_pools(index: Index) -> str:
    """A clause, if Karpenter is seen to be there and its objects are not at hand."""
    snapshot = index.snapshot
    for kind in (NodePool, NodeClaim):
        if snapshot.coverage(kind).state in _SERVED_BUT_UNREAD and (gap := unread(snapshot, "telling that", kind)):
            return gap.reason
    if not snapshot.all(NodePool) and fleet(index).labelled(NODE_POOL_LABEL):
        return "Karpenter made some of the nodes, and its NodePools are not in the input"
    return ""


def pools_with(index: Index, labels: Mapping[str, str]) -> list[Pool]:
    """Those whose nodes would carry these labels, such as a flavor's."""
    return [pool for pool in pools(index) if pool.carries(labels)]


def may_grow_to(chosen: Sequence[Pool], wanted: Amounts) -> bool:
    """Whether no limit that is known keeps these pools, taken together, below any of these amounts."""
    return bool(_growing(chosen)) and all((most := ceiling(chosen, r)) is None or most >= wanted[r] for r in wanted)


def ceiling(chosen: Sequence[Pool], resource: str) -> int | None:
    """The most of a resource that those of the pools which grow may come to. None where nothing bounds it."""
    bounds = [pool.most(resource) for pool in _growing(chosen)]
    return None if None in bounds or not bounds else sum(filter(None, bounds))


def _growing(chosen: Sequence[Pool]) -> list[Pool]:
    return [pool for pool in chosen if pool.grows and pool.limits.get(NODES) != 0]


def _is_running(index: Index, lease_name: str) -> bool:
    """A stopped autoscaler leaves its last status behind."""
    leases = [lease for lease in index.snapshot.all(Lease) if lease.name == lease_name]
    return not leases or not all(lease.lapsed(index.snapshot.current_at(Lease)) for lease in leases)
