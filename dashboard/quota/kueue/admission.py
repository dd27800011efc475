"""One attempt to reserve quota for a Workload: its flavors, its size, and whom it would preempt."""

from bisect import bisect_left
from collections.abc import Hashable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from msgspec import Struct

from dashboard.model.kueue import FlavorFungibility
from dashboard.quota.kueue.applicant import Applicant, Want
from dashboard.quota.kueue.headroom import available, ceiling
from dashboard.quota.kueue.preemption import find_victims, lowest_fit, may_try
from dashboard.quota.kueue.settings import KueueSettings
from dashboard.quota.kueue.tree import Pair
from dashboard.quota.kueue.usage import Charge, Holding, KueueUsage

Flavors = Mapping[str, Mapping[str, str]]
"""Pod set to resource to flavor."""
_Starts = Mapping[tuple[str, int], int]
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

    @property
    def fits(self) -> bool:
        return self.mode is Mode.FIT

    @property
    def succeeds(self) -> bool:
        return self.fits or bool(self.victims)


class _Grade(NamedTuple):
    mode: Mode
    borrowing: int = 0


def attempt(settings: KueueSettings, usage: KueueUsage, applicant: Applicant) -> Attempt:
    """Whether the queue is active is the caller's concern."""
    key = attempt, applicant
    if key not in usage.memo:
        usage.memo[key] = _Assigner(settings, usage, applicant).largest()
    found: Attempt = usage.memo[key]
    return found


class _Assigner:
    def __init__(self, settings: KueueSettings, usage: KueueUsage, applicant: Applicant) -> None:
        self.settings, self.usage, self.applicant, self.queue = settings, usage, applicant, applicant.queue
        self.fungibility = self.queue.queue.spec.flavor_fungibility if self.queue.queue else FlavorFungibility()
        self._found: dict[Hashable, tuple[Holding, ...]] = {}

    def largest(self) -> Attempt:
        """Mirrors Kueue v0.19.2 `PodSetReducer`: pod sets shrink in step, as little as they must."""
        asks = self.applicant.asks
        full = self._with_retries([ask.count for ask in asks])
        slack = sum(ask.count - ask.min_count for ask in asks)
        if full.succeeds or not slack:
            return full

        def shrunk(step: int) -> Attempt:
            return self._with_retries([ask.count - (ask.count - ask.min_count) * step // slack for ask in asks])

        step = bisect_left(range(slack + 1), True, key=lambda step: shrunk(step).succeeds)
        return shrunk(step) if step <= slack else full

    def _with_retries(self, counts: Sequence[int]) -> Attempt:
        """After a failure Kueue tries again, each pod set from the flavor after the last that it tried."""
        first, starts = self._assign(counts, {})
        latest = first
        for _ in range(_MOST_ROUNDS):
            if latest.succeeds or not any(starts.values()):
                break
            latest, starts = self._assign(counts, starts)
        return latest if latest.succeeds else first

    def _assign(self, counts: Sequence[int], starts: _Starts) -> tuple[Attempt, _Starts]:
        """Mirrors Kueue v0.19.2 `assignFlavors`."""
        charge: dict[Pair, int] = {}
        flavors: dict[str, dict[str, str]] = {}
        following: dict[tuple[str, int], int] = {}
        mode, borrowing = Mode.FIT, 0
        for ask, count in zip(self.applicant.asks, counts, strict=True):
            if ask.uncovered:
                return Attempt(Mode.NO_FIT), {}
            flavors[ask.name] = {}
            for want in ask.wants:
                slot = ask.name, want.group
                flavor, grade, following[slot] = self._choose(want, count, charge, starts.get(slot, 0))
                if grade.mode is Mode.NO_FIT:
                    return Attempt(Mode.NO_FIT), following
                mode, borrowing = min(mode, grade.mode), max(borrowing, grade.borrowing)
                for resource, amount in want.amounts:
                    flavors[ask.name][resource] = flavor
                    charge[Pair(flavor, resource)] = charge.get(Pair(flavor, resource), 0) + amount * count
        victims: tuple[Holding, ...] = ()
        if mode is not Mode.FIT:
            short = frozenset(pair for pair in charge if charge[pair] > available(self.usage, self.queue, pair))
            victims = self._victims(charge, short)
            mode = max(mode, Mode.PREEMPT) if victims else Mode.NO_VICTIMS
        sizes = {ask.name: count for ask, count in zip(self.applicant.asks, counts, strict=True)}
        return Attempt(mode, flavors, sizes, charge, borrowing, victims), following

    def _choose(self, want: Want, count: int, charge: Charge, start: int) -> tuple[str, _Grade, int]:
        """Mirrors Kueue v0.19.2 `findFlavorForPodSets`. Also gives the place at which a retry would start."""
        best, best_grade = "", _Grade(Mode.NO_FIT)
        for place, flavor in enumerate(want.flavors[start:], start):
            wanted = {Pair(flavor, resource): amount * count for resource, amount in want.amounts}
            grades = [self._grade(pair, amount + charge.get(pair, 0)) for pair, amount in wanted.items()]
            grade = min(grades, key=self._preference)
            if self._ends_search(grade):
                return flavor, grade, (place + 1) % len(want.flavors)
            if self._preference(grade) > self._preference(best_grade):
                best, best_grade = flavor, grade
        return best, best_grade, 0

    def _grade(self, pair: Pair, amount: int) -> _Grade:
        """Mirrors Kueue v0.19.2 `fitsResourceQuota`."""
        usage, queue = self.usage, self.queue
        if amount <= available(usage, queue, pair):
            return _Grade(Mode.FIT, self._borrowing(usage, pair, amount))
        if amount > ceiling(queue, pair) or not may_try(self.settings, usage, queue, pair, amount):
            return _Grade(Mode.NO_FIT)
        victims = self._victims({pair: amount}, frozenset([pair]))
        if not victims:
            return _Grade(Mode.NO_VICTIMS, self._borrowing(usage, pair, amount))
        after = usage.copy()
        for victim in victims:
            after.add(victim.queue, victim.charge, -1)
        mode = Mode.PREEMPT if any(victim.queue is queue for victim in victims) else Mode.RECLAIM
        return _Grade(mode, self._borrowing(after, pair, amount))

    def _victims(self, charge: Charge, short: frozenset[Pair]) -> tuple[Holding, ...]:
        key = tuple(charge.items()), short
        if key not in self._found:
            self._found[key] = find_victims(self.settings, self.usage, self.applicant, charge, short)
        return self._found[key]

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
