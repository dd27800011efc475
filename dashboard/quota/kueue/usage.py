"""Who holds how much quota."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from dashboard.model.kueue import Workload
from dashboard.model.snapshot import Snapshot
from dashboard.quota.kueue.releases import INACTIVE_HOLD_NOTHING
from dashboard.quota.kueue.tree import Member, Pair, Tree

Charge = Mapping[Pair, int]
_Counts = dict[tuple[Member, Pair], tuple[int, int]]
_NOTHING = (0, 0)


class Holding(Struct, frozen=True, eq=False):
    """One Workload's quota reservation."""

    workload: Workload
    queue: Member
    charge: Charge
    since: datetime


class KueueUsage:
    """Quota in use at each Member. A copy costs only as much as what has changed since `read_usage`."""

    def __init__(
        self, counts: _Counts | None = None, holdings: Mapping[Member, Sequence[Holding]] | None = None
    ) -> None:
        self._base = counts or {}
        self._base_holdings = holdings or {}
        self._changed: _Counts = {}
        self._changed_holdings: dict[Member, Sequence[Holding]] = {}
        self.memo: dict[Hashable, Any] = {}
        """For results that hold until the next change."""

    def copy(self) -> "KueueUsage":
        other = KueueUsage(self._base, self._base_holdings)
        other._changed = dict(self._changed)
        other._changed_holdings = dict(self._changed_holdings)
        return other

    def settled(self, holdings: Mapping[Member, Sequence[Holding]]) -> "KueueUsage":
        """The same amounts as the base of a new Usage, whose copies are then free."""
        return KueueUsage(self._base | self._changed, holdings)

    def used(self, member: Member, pair: Pair) -> int:
        """Kueue's usage: for a Cohort, only what its children use beyond what they keep."""
        key = member, pair
        return (self._changed.get(key) or self._base.get(key, _NOTHING))[0]

    def used_below(self, member: Member, pair: Pair) -> int:
        """All usage at and below it."""
        key = member, pair
        return (self._changed.get(key) or self._base.get(key, _NOTHING))[1]

    def over(self, member: Member, pair: Pair) -> int:
        """What it borrows; negative while some of its quota is unused."""
        return self.used(member, pair) - member.subtree.get(pair, 0)

    def holdings(self, queue: Member) -> Sequence[Holding]:
        return self._changed_holdings.get(queue, self._base_holdings.get(queue, ()))

    def add(self, queue: Member, charge: Charge, sign: int = 1) -> None:
        """Mirrors Kueue v0.19.2 `addUsage`; with `sign=-1`, `removeUsage`."""
        self.memo.clear()
        for pair, amount in charge.items():
            rising = amount = amount * sign
            for member in queue.path if queue.counted else (queue,):
                key = member, pair
                used, below = self._changed.get(key) or self._base.get(key, _NOTHING)
                self._changed[key] = used + rising, below + amount
                if kept := member.kept.get(pair):
                    rising = max(0, used + rising - kept) - max(0, used - kept)

    def hold(self, holding: Holding) -> None:
        self.add(holding.queue, holding.charge)
        self._changed_holdings[holding.queue] = [*self.holdings(holding.queue), holding]

    def release(self, holding: Holding) -> None:
        self.add(holding.queue, holding.charge, -1)
        self._changed_holdings[holding.queue] = [h for h in self.holdings(holding.queue) if h is not holding]


class Reservation(Struct, frozen=True, gc=False):
    """What a Workload itself says that it holds."""

    workload: Workload
    cluster_queue: str
    charge: Charge
    since: datetime | None


def reservation_of(workload: Workload) -> Reservation | None:
    admission, reserved = workload.status.admission, workload.status.condition("QuotaReserved")
    if not (admission and workload.reserved):
        return None
    since = reserved.last_transition_time if reserved else None
    return Reservation(workload, admission.cluster_queue, charge_of(workload), since)


def read_usage(snapshot: Snapshot, tree: Tree, reservations: Iterable[Reservation]) -> KueueUsage:
    """From the Workloads, as a queue's status omits flavors that it has dropped; from the status if some are unread."""
    holdings: dict[Member, list[Holding]] = defaultdict(list)
    inactive_ones_count = not tree.settings.has(INACTIVE_HOLD_NOTHING)
    for held in reservations:
        if (queue := tree.queues.get(held.cluster_queue)) and (inactive_ones_count or held.workload.active):
            holdings[queue].append(Holding(held.workload, queue, held.charge, held.since or snapshot.now))
    usage = KueueUsage()
    from_status = not snapshot.complete(Workload)
    for queue in tree.queues.values():
        charge: dict[Pair, int] = defaultdict(int)
        for holding in holdings.get(queue, ()):
            for pair, amount in holding.charge.items():
                charge[pair] += amount
        usage.add(queue, charge | _reported(queue) if from_status else charge)
    return usage.settled(dict(holdings))


def charge_of(workload: Workload) -> dict[Pair, int]:
    """Mirrors Kueue v0.19.2 `totalRequestsFromAdmission`."""
    charge: dict[Pair, int] = {}
    left = pods_left(workload)
    for assignment in workload.status.admission.pod_set_assignments if workload.status.admission else ():
        count = assignment.count
        if count is None:
            count = next((pod_set.count for pod_set in workload.spec.pod_sets if pod_set.name == assignment.name), 0)
        running = left.get(assignment.name, count)
        for resource, quantity in assignment.resource_usage.items():
            amount = quantity.units(resource)
            pair = Pair(assignment.flavors.get(resource, ""), resource)
            charge[pair] = charge.get(pair, 0) + (amount // count * running if running < count else amount)
    return charge


def pods_left(workload: Workload) -> dict[str, int]:
    """By pod set, without the pods that have finished for good."""
    left = {pod_set.name: max(0, pod_set.count) for pod_set in workload.spec.pod_sets}
    for done in workload.status.reclaimable_pods:
        if done.name in left:
            left[done.name] = max(0, left[done.name] - done.count)
    return left


def _reported(member: Member) -> dict[Pair, int]:
    return {
        Pair(flavor.name, resource.name): resource.total.units(resource.name) if resource.total else 0
        for flavor in (member.queue.status.flavors_reservation if member.queue else ())
        for resource in flavor.resources
    }
