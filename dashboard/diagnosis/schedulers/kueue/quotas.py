"""The quota numbers of each ClusterQueue and flavor. Amounts are in scheduler units."""

from collections import Counter
from collections.abc import Mapping

from msgspec import Struct

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.schedulers.kueue.state import (
    assumptions,
    guarantees_of,
    idle_usage,
    pool_of,
    tree_of,
    usage_of,
)
from dashboard.diagnosis.verdict import Unchecked
from dashboard.model.kueue import ClusterQueue, Cohort, Workload
from dashboard.model.meta import Object
from dashboard.model.snapshot import State
from dashboard.quota.kueue.guarantees import Guarantee
from dashboard.quota.kueue.headroom import Limit, LimitKind, available, binding_limit, ceiling
from dashboard.quota.kueue.multikueue import multikueue_check
from dashboard.quota.kueue.tree import Member, Pair


class QueueQuota(Struct, frozen=True, gc=False):
    """`available` and `ceiling` of sibling queues overlap: never add them up."""

    cluster_queue: str
    cohort: str
    flavor: str
    resource: str
    nominal: int
    used: int
    borrowed: int
    kept: int
    available: int
    ceiling: int
    borrowing_limit: int | None
    lending_limit: int | None
    limited_by: LimitKind
    """What decides `available`."""
    limit_on: str
    """The ref of the queue or Cohort on which that limit is."""
    ceiling_limited_by: LimitKind
    ceiling_limit_on: str
    inactive: str
    guarantee: Guarantee


class FlavorHardware(Struct, frozen=True):
    """All quota of a flavor beside what its Nodes hold. None where those were not read."""

    flavor: str
    resource: str
    quota: int
    used: int
    nodes: int | None
    allocatable: int | None
    on_workers: int
    """The part of the quota that describes MultiKueue's workers, and so no Node of this cluster."""

    @property
    def local_quota(self) -> int:
        return self.quota - self.on_workers


class KueueQuotas(Struct, frozen=True):
    queues: tuple[QueueQuota, ...]
    """In the order of the cohort tree, depth first."""
    notes: tuple[str, ...]
    unchecked: tuple[Unchecked, ...]


@per_index
def kueue_quotas(index: Index) -> KueueQuotas:
    rows = (queue_quota(index, each, pair) for each in tree_of(index).members if each.queue for pair in each.quotas)
    return KueueQuotas(tuple(rows), assumptions(index), _unchecked(index))


def queue_quota(index: Index, queue: Member, pair: Pair) -> QueueQuota:
    usage, limits, inactive = usage_of(index), queue.limits(pair), queue.inactive
    if inactive:
        now = ever = Limit(LimitKind.INACTIVE, queue)
    else:
        now, ever = binding_limit(usage, queue, pair), binding_limit(idle_usage(index, queue.root), queue, pair)
    used = usage.used(queue, pair)
    return QueueQuota(
        queue.name,
        queue.parent_name,
        *pair,
        nominal=limits.nominal,
        used=used,
        borrowed=max(0, used - limits.nominal) if queue.parent else 0,
        kept=queue.kept.get(pair, 0),
        available=0 if inactive else available(usage, queue, pair),
        ceiling=0 if inactive else ceiling(queue, pair),
        borrowing_limit=limits.borrowing,
        lending_limit=limits.lending,
        limited_by=now.kind,
        limit_on=now.on.ref,
        ceiling_limited_by=ever.kind,
        ceiling_limit_on=ever.on.ref,
        inactive=inactive,
        guarantee=guarantees_of(index).of(queue, pair),
    )


@per_index
def hardware(index: Index) -> Mapping[Pair, FlavorHardware]:
    quota: Counter[Pair] = Counter()
    used: Counter[Pair] = Counter()
    on_workers: Counter[Pair] = Counter()
    for member in tree_of(index).members:
        quota.update({pair: limits.nominal for pair, limits in member.quotas.items()})
        if is_for_workers(index, member):
            on_workers.update({pair: limits.nominal for pair, limits in member.quotas.items()})
        if member.parent is None:
            used.update({pair: usage_of(index).used_below(member, pair) for pair in member.total})
    rows = {}
    for pair in sorted(quota):
        pool = pool_of(index, pair.flavor)
        nodes, allocatable = (len(pool.nodes), pool.allocatable.get(pair.resource, 0)) if pool else (None, None)
        rows[pair] = FlavorHardware(*pair, quota[pair], used[pair], nodes, allocatable, on_workers[pair])
    return rows


@per_index
def is_for_workers(index: Index, member: Member) -> bool:
    """Whether it is a MultiKueue queue, or a Cohort of none but those."""
    if member.queue:
        return multikueue_check(index.snapshot, member.queue) is not None
    return bool(member.children) and all(is_for_workers(index, child) for child in member.children)


@per_index
def worker_flavors(index: Index) -> frozenset[str]:
    """The flavors that only MultiKueue queues use."""
    uses = {(pair.flavor, is_for_workers(index, each)) for each in tree_of(index).members for pair in each.quotas}
    return frozenset(flavor for flavor, _ in uses if (flavor, False) not in uses)


def _unchecked(index: Index) -> tuple[Unchecked, ...]:
    queues = index.snapshot.all(ClusterQueue)
    needed: list[tuple[str, type[Object]]] = []
    if queues or uses_kueue(index):
        needed.append(("Kueue's quota", ClusterQueue))
    if any(queue.parent for queue in queues):
        needed.append(("the cohort tree", Cohort))
    if queues:
        needed.append(("naming who holds quota", Workload))
    return tuple(filter(None, (unread(index.snapshot, check, kind) for check, kind in needed)))


def uses_kueue(index: Index) -> bool:
    """A file with no Kueue object says nothing of Kueue; a cluster that hides them may well run it."""
    snapshot = index.snapshot
    return snapshot.coverage(ClusterQueue).state not in (State.NOT_IN_INPUT, State.NOT_INSTALLED) or any(
        objects and kind.GROUP == ClusterQueue.GROUP for kind, objects in snapshot.objects.items()
    )
