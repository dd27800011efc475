"""Who holds how much quota."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from msgspec import Struct

from dashboard.model.kueue import Workload
from dashboard.model.snapshot import Snapshot
from dashboard.quota.kueue.releases import INACTIVE_HOLD_NOTHING
from dashboard.quota.kueue.tree import Member, Pair, Tree

Charge = Mapping[Pair, int]


class Holding(Struct, frozen=True, eq=False, dict=True):
    """One Workload's quota reservation."""

    workload: Workload
    queue: Member
    charge: Charge
    since: datetime

    @cached_property
    def order(self) -> tuple[bool, int, float, str]:
        """Its place within one class of victims. Mirrors Kueue v0.19.2 `CandidatesOrdering`."""
        workload = self.workload
        return not workload.evicted, workload.spec.priority, -self.since.timestamp(), workload.uid


class Holdings:
    """One queue's reservations. They are never changed, so what is worked out from them outlasts other changes."""

    def __init__(self, each: Sequence[Holding] = ()) -> None:
        self.each = each
        self.memo: dict[Hashable, Any] = {}


class KueueUsage:
    """Quota in use at each Member. A copy costs only as much as what has changed since `read_usage`."""

    __slots__ = ("_base", "_changed", "memo")

    def __init__(self, base: Mapping[Member, "_Account"] | None = None) -> None:
        self._base = base or {}
        self._changed: dict[Member, _Account] = {}
        self.memo: dict[Hashable, Any] = {}
        """For results that hold until the next change."""

    @classmethod
    def joined(cls, trees: Iterable["KueueUsage"]) -> "KueueUsage":
        """Of what `read_usage` gave for separate roots."""
        return cls({member: account for usage in trees for member, account in usage._base.items()})

    def copy(self) -> "KueueUsage":
        other = KueueUsage(self._base)
        other._changed = self._changed.copy()
        return other

    def settled(self, holdings: Mapping[Member, Sequence[Holding]]) -> "KueueUsage":
        """The same amounts as the base of a new Usage, whose copies are then free."""
        for queue, each in holdings.items():
            self._set_holdings(queue, each)
        return KueueUsage({**self._base, **self._changed})

    def used_by(self, member: Member) -> Charge:
        """Kueue's usage: for a Cohort, only what its children use beyond what they keep."""
        return (self._changed.get(member) or self._base.get(member, _UNUSED))[0]

    def used(self, member: Member, pair: Pair) -> int:
        return (self._changed.get(member) or self._base.get(member, _UNUSED))[0].get(pair, 0)

    def used_below(self, member: Member, pair: Pair) -> int:
        """All usage at and below it."""
        used, kept, _ = self._account(member)
        return used.get(pair, 0) + kept.get(pair, 0)

    def over(self, member: Member, pair: Pair) -> int:
        """What it borrows; negative while some of its quota is unused."""
        used = (self._changed.get(member) or self._base.get(member, _UNUSED))[0]
        return used.get(pair, 0) - member.subtree.get(pair, 0)

    def held_in(self, queue: Member) -> Holdings:
        return self._account(queue)[2] or Holdings()

    def holdings(self, queue: Member) -> Sequence[Holding]:
        return self.held_in(queue).each

    def used_with(self, member: Member, queue: Member, charge: Charge, sign: int = 1) -> Charge:
        """What `used_by` would give after `add`, for the queue or an ancestor."""
        for step in queue.path if queue.counted else (queue,):
            if step is member:
                return _plus(self.used_by(member), charge, sign)
            if step.kept:
                charge = _passed_on(step, self.used_by(step), charge, sign)
        return self.used_by(member)

    def add(self, queue: Member, charge: Charge, sign: int = 1) -> None:
        """Mirrors Kueue v0.19.2 `addUsage`; with `sign=-1`, `removeUsage`."""
        self.memo.clear()
        changed, rising = self._changed, charge
        for member in queue.path if queue.counted else (queue,):
            used, kept, holdings = changed.get(member) or self._base.get(member, _UNUSED)
            if rising is not charge:
                kept = _plus(_plus(kept, charge, sign), rising, -sign)
            changed[member] = _plus(used, rising, sign), kept, holdings
            if member.kept:
                rising = _passed_on(member, used, rising, sign)

    def hold(self, holding: Holding) -> None:
        self.add(holding.queue, holding.charge)
        self._set_holdings(holding.queue, [*self.holdings(holding.queue), holding])

    def release(self, holding: Holding) -> None:
        self.add(holding.queue, holding.charge, -1)
        self._set_holdings(holding.queue, [h for h in self.holdings(holding.queue) if h is not holding])

    def _account(self, member: Member) -> "_Account":
        return self._changed.get(member) or self._base.get(member, _UNUSED)

    def _set_holdings(self, queue: Member, each: Sequence[Holding]) -> None:
        used, kept, _ = self._account(queue)
        self._changed[queue] = used, kept, Holdings(each)


_Account = tuple[Charge, Charge, Holdings | None]
"""A Member's usage, what those below it use of the quota that they keep, and a queue's holdings. Never changed."""
_UNUSED: _Account = ({}, {}, None)


def _plus(used: Charge, charge: Charge, sign: int) -> Charge:
    after = {**used}
    for pair, amount in charge.items():
        after[pair] = used.get(pair, 0) + amount * sign
    return after


def _passed_on(member: Member, used: Charge, charge: Charge, sign: int) -> Charge:
    """The part of the charge that reaches its parent, because it lies beyond what the Member keeps."""
    rising = {**charge}
    for pair, amount in charge.items():
        if kept := member.kept.get(pair):
            beyond = used.get(pair, 0) - kept
            rising[pair] = (max(0, beyond + amount * sign) - max(0, beyond)) * sign
    return rising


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


def read_usage(
    snapshot: Snapshot, tree: Tree, reservations: Iterable[Reservation], root: Member | None = None
) -> KueueUsage:
    """From the Workloads, as a queue's status omits flavors that it has dropped; from the status if some are unread."""
    holdings: dict[Member, list[Holding]] = defaultdict(list)
    inactive_ones_count = not tree.settings.has(INACTIVE_HOLD_NOTHING)
    for held in reservations:
        if (queue := tree.queues.get(held.cluster_queue)) and (inactive_ones_count or held.workload.active):
            holdings[queue].append(Holding(held.workload, queue, held.charge, held.since or snapshot.now))
    usage = KueueUsage()
    from_status = not snapshot.complete(Workload)
    for queue in (member for member in root.walk() if member.queue) if root else tree.queues.values():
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
