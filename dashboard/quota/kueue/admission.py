"""One attempt to reserve quota for a Workload: its flavors, its size, and whom it would preempt."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from msgspec import Struct

from dashboard.model.kueue import TopologyAssignment
from dashboard.quota.kueue.applicant import Applicant, Want
from dashboard.quota.kueue.headroom import available, ceiling
from dashboard.quota.kueue.preemption import find_victims, lowest_fit, may_try, without
from dashboard.quota.kueue.settings import KueueSettings
from dashboard.quota.kueue.tree import Pair
from dashboard.quota.kueue.usage import Charge, Holding, KueueUsage

Flavors = Mapping[str, Mapping[str, str]]
"""Pod set to resource to flavor."""
Starts = tuple[tuple[tuple[str, int], int], ...]
"""By pod set and resource group, the place of the flavor at which a scan begins, if that is not the first."""
_MOST_ROUNDS = 8


class Mode(IntEnum):
    NO_FIT = 0
    NO_VICTIMS = 1
    """It is entitled to the quota, but may evict nobody."""
    PREEMPT = 2
    RECLAIM = 3
    FIT = 4


class Attempt(Struct, frozen=True):
    mode: Mode
    flavors: Flavors = {}
    counts: Mapping[str, int] = {}
    charge: Charge = {}
    borrowing: int = 0
    """The height of the smallest subtree whose quota holds it; 0 where it borrows nothing."""
    victims: tuple[Holding, ...] = ()
    """It fits once these are gone."""
    resume: Starts = ()
    """Where the next scan would begin: after the flavors at which this one stopped."""
    topology: Mapping[str, TopologyAssignment] = {}
    """By pod set, its domains. Only the cycles look for them."""

    @property
    def fits(self) -> bool:
        """As Kueue judges it, which can be wrong under the preference `PreemptionOverBorrowing`.

        There a resource that fits by borrowing hides one of the same flavor that needs preemption.
        """
        return self.mode is Mode.FIT

    @property
    def succeeds(self) -> bool:
        return self.fits or bool(self.victims)


class _Grade(NamedTuple):
    mode: Mode
    borrowing: int = 0


_NO_FIT = _Grade(Mode.NO_FIT)


def attempt(settings: KueueSettings, usage: KueueUsage, applicant: Applicant) -> Attempt:
    """The first scan that succeeds, or else the first of all. Whether the queue is active is the caller's concern."""
    first = latest = scan(settings, usage, applicant)
    for _ in range(_MOST_ROUNDS):
        if latest.succeeds or not latest.resume:
            break
        latest = scan(settings, usage, applicant, latest.resume)
    return latest if latest.succeeds else first


def scan(settings: KueueSettings, usage: KueueUsage, applicant: Applicant, starts: Starts = ()) -> Attempt:
    """What one scheduling cycle finds for it. Mirrors Kueue v0.19.2 `getInitialAssignments`."""
    key = scan, applicant, starts
    if key not in usage.memo:
        usage.memo[key] = _Assigner(settings, usage, applicant, starts).largest()
    found: Attempt = usage.memo[key]
    return found


class _Assigner:
    def __init__(self, settings: KueueSettings, usage: KueueUsage, applicant: Applicant, starts: Starts) -> None:
        self.settings, self.usage, self.applicant, self.queue = settings, usage, applicant, applicant.queue
        assert self.queue.queue is not None
        self.groups, self.fungibility = self.queue.queue.spec.resource_groups, self.queue.queue.spec.flavor_fungibility
        self.starts = dict(starts)

    def largest(self) -> Attempt:
        """Mirrors Kueue v0.19.2 `PodSetReducer`: pod sets shrink in step, as little as they must."""
        asks = self.applicant.asks
        full = self._assign([ask.count for ask in asks])
        slack = sum(ask.count - ask.min_count for ask in asks)
        if full.succeeds or not slack:
            return full

        def shrunk(step: int) -> Attempt:
            return self._assign([ask.count - (ask.count - ask.min_count) * step // slack for ask in asks])

        step = bisect_left(range(slack + 1), True, key=lambda step: shrunk(step).succeeds)
        return shrunk(step) if step <= slack else full

    def _assign(self, counts: Sequence[int]) -> Attempt:
        """Mirrors Kueue v0.19.2 `assignFlavors`. One that does not fit keeps what its earlier pod sets were given."""
        charge: dict[Pair, int] = {}
        flavors: dict[str, dict[str, str]] = {}
        resume: Starts = ()
        mode, borrowing = Mode.FIT, 0
        for ask, count in zip(self.applicant.asks, counts, strict=True):
            choices = [self._choose(w, count, charge, self.starts.get((ask.name, w.group), 0)) for w in ask.wants]
            if ask.uncovered or any(grade.mode is Mode.NO_FIT for _, grade, _ in choices):
                return Attempt(Mode.NO_FIT, charge=charge, borrowing=borrowing, resume=resume)
            flavors[ask.name] = {}
            for want, (flavor, grade, following) in zip(ask.wants, choices, strict=True):
                mode, borrowing = min(mode, grade.mode), max(borrowing, grade.borrowing)
                resume += (((ask.name, want.group), following),) if following else ()
                for resource, amount in want.amounts:
                    flavors[ask.name][resource] = flavor
                    charge[Pair(flavor, resource)] = charge.get(Pair(flavor, resource), 0) + amount * count
        victims: tuple[Holding, ...] = ()
        if mode is not Mode.FIT:
            short = frozenset(pair for pair in charge if charge[pair] > available(self.usage, self.queue, pair))
            victims = find_victims(self.settings, self.usage, self.applicant, charge, short)
            mode = max(mode, Mode.PREEMPT) if victims else Mode.NO_VICTIMS
        sizes = {ask.name: count for ask, count in zip(self.applicant.asks, counts, strict=True)}
        return Attempt(mode, flavors, sizes, charge, borrowing, victims, resume)

    def _choose(self, want: Want, count: int, charge: Charge, start: int) -> tuple[str, _Grade, int]:
        """Mirrors Kueue v0.19.2 `findFlavorForPodSets`. Also gives the place at which the next scan would begin."""
        best, best_grade, borrowing = "", _NO_FIT, 0
        listed = self.groups[want.group].flavors
        for place, each in enumerate(listed[start:], start):
            flavor = each.name
            if flavor not in want.flavors or not (grades := self._grades(flavor, want, count, charge)):
                continue
            grade = min(grades, key=self._preference)
            if self._ends_search(grade):
                return flavor, _Grade(grade.mode, max(g.borrowing for g in grades)), (place + 1) % len(listed)
            if self._preference(grade) > self._preference(best_grade):
                best, best_grade, borrowing = flavor, grade, max(g.borrowing for g in grades)
        return best, _Grade(best_grade.mode, borrowing), 0

    def _grades(self, flavor: str, want: Want, count: int, charge: Charge) -> list[_Grade]:
        """One for each resource. Empty if one of them rules the flavor out."""
        grades, memo, applicant = [], self.usage.memo, self.applicant
        for resource, amount in want.amounts:
            amount = amount * count + (charge.get(Pair(flavor, resource), 0) if charge else 0)
            key = self.queue, flavor, resource, amount, applicant.priority, applicant.queued
            if (grade := memo.get(key)) is None:
                grade = memo[key] = self._grade(Pair(flavor, resource), amount)
            if grade is _NO_FIT:
                return []
            grades.append(grade)
        return grades

    def _grade(self, pair: Pair, amount: int) -> _Grade:
        """Mirrors Kueue v0.19.2 `fitsResourceQuota`."""
        usage, queue = self.usage, self.queue
        if amount <= available(usage, queue, pair):
            return _Grade(Mode.FIT, self._borrowing(usage, pair, amount))
        if amount > ceiling(queue, pair) or not may_try(self.settings, usage, queue, pair, amount):
            return _NO_FIT
        victims = find_victims(self.settings, usage, self.applicant, {pair: amount}, frozenset([pair]))
        if not victims:
            return _Grade(Mode.NO_VICTIMS, self._borrowing(usage, pair, amount))
        mode = Mode.PREEMPT if any(victim.queue is queue for victim in victims) else Mode.RECLAIM
        return _Grade(mode, self._borrowing(without(usage, victims), pair, amount))

    def _borrowing(self, usage: KueueUsage, pair: Pair, amount: int) -> int:
        return (lowest_fit(usage, self.queue, {pair: amount}) or self.queue.root).height

    def _preference(self, grade: _Grade) -> tuple[int, int, int]:
        """Greater is better: mirrors Kueue v0.19.2 `isPreferred`."""
        tier = min(grade.mode, Mode.PREEMPT)
        if self.fungibility.preference == "PreemptionOverBorrowing":
            return tier, -grade.borrowing, grade.mode
        return tier, grade.mode, -grade.borrowing

    def _ends_search(self, grade: _Grade) -> bool:
        """The opposite of Kueue v0.19.2 `shouldTryNextFlavor`."""
        if grade.mode < Mode.PREEMPT or (grade.borrowing and self.fungibility.when_can_borrow == "TryNextFlavor"):
            return False
        return grade.mode is Mode.FIT or self.fungibility.when_can_preempt != "TryNextFlavor"
