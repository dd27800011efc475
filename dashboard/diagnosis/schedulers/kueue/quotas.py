"""Every quota number, ready to show. Amounts are in scheduler units."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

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
from dashboard.quota.kueue.shares import weighted_share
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


@dataclass(frozen=True, slots=True)
class CohortQuota:
    cohort: str
    parent: str
    flavor: str
    resource: str
    own: int
    total: int
    """All nominal quota at and below it."""
    used: int
    """All usage below it."""
    borrowed: int
    """From outside its subtree."""
    borrowing_limit: int | None
    lending_limit: int | None
    implicit: bool
    guarantee: Guarantee


@dataclass(frozen=True, slots=True)
class TreeEntry:
    """A queue or Cohort in the forest."""

    ref: str
    kind: str
    name: str
    parent: str
    """The name of the Cohort to draw it under. Empty for a root, and for a Cohort on a cycle."""
    depth: int
    implicit: bool
    """A cohort that is named but has no Cohort object."""
    inactive: str
    """Why nothing is admitted here, as a clause that follows `because`."""
    weight: float
    weighted_share: int
    """INFINITE_SHARE for a borrower of weight 0."""
    reclaim_policy: str
    """Empty for a Cohort."""


@dataclass(frozen=True, slots=True)
class FlavorHardware:
    """All quota of a flavor beside what its Nodes hold. None where those were not read."""

    flavor: str
    resource: str
    quota: int
    used: int
    nodes: int | None
    allocatable: int | None


@dataclass(frozen=True, slots=True)
class KueueQuotas:
    tree: tuple[TreeEntry, ...]
    """Depth first, so each entry follows its parent. The rows below are in the same order."""
    queues: tuple[QueueQuota, ...]
    cohorts: tuple[CohortQuota, ...]
    hardware: tuple[FlavorHardware, ...]
    fair_sharing: bool
    """Whether Kueue acts on the weighted shares."""
    notes: tuple[str, ...]
    unchecked: tuple[Unchecked, ...]


@per_index
def kueue_quotas(index: Index) -> KueueQuotas:
    tree = tree_of(index)
    return KueueQuotas(
        tuple(_entry(index, member) for member in tree.members),
        tuple(queue_quota(index, member, pair) for member in tree.members if member.queue for pair in member.quotas),
        tuple(_cohort_quota(index, m, pair) for m in tree.members if not m.queue for pair in sorted(m.total)),
        tuple(hardware(index).values()),
        tree.settings.fair_sharing,
        assumptions(index),
        _unchecked(index),
    )


def queue_quota(index: Index, queue: Member, pair: Pair) -> QueueQuota:
    usage, limits, inactive = usage_of(index), queue.limits(pair), queue.inactive
    if inactive:
        now = ever = Limit(LimitKind.INACTIVE, queue)
    else:
        now, ever = binding_limit(usage, queue, pair), binding_limit(idle_usage(index), queue, pair)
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
    for member in tree_of(index).members:
        quota.update({pair: limits.nominal for pair, limits in member.quotas.items()})
        if member.parent is None:
            used.update({pair: usage_of(index).used_below(member, pair) for pair in member.total})
    rows = {}
    for pair in sorted(quota):
        pool = pool_of(index, pair.flavor)
        nodes, allocatable = (len(pool.nodes), pool.allocatable.get(pair.resource, 0)) if pool else (None, None)
        rows[pair] = FlavorHardware(*pair, quota[pair], used[pair], nodes, allocatable)
    return rows


def _cohort_quota(index: Index, cohort: Member, pair: Pair) -> CohortQuota:
    usage, limits = usage_of(index), cohort.limits(pair)
    return CohortQuota(
        cohort.name,
        cohort.parent_name,
        *pair,
        own=limits.nominal,
        total=cohort.total[pair],
        used=usage.used_below(cohort, pair),
        borrowed=max(0, usage.over(cohort, pair)) if cohort.parent else 0,
        borrowing_limit=limits.borrowing,
        lending_limit=limits.lending,
        implicit=cohort.object is None,
        guarantee=guarantees_of(index).of(cohort, pair),
    )


def _entry(index: Index, member: Member) -> TreeEntry:
    return TreeEntry(
        member.ref,
        member.kind,
        member.name,
        parent=member.parent.name if member.parent else "",
        depth=len(member.path) - 1,
        implicit=member.object is None,
        inactive=member.inactive,
        weight=member.weight,
        weighted_share=weighted_share(tree_of(index).settings, usage_of(index), member),
        reclaim_policy=member.reclaim_policy if member.queue else "",
    )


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
