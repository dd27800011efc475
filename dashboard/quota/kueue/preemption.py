"""Whom Kueue would evict to make room for a Workload."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence

from dashboard.quota.kueue.applicant import Applicant
from dashboard.quota.kueue.fair_preemption import fair_victims
from dashboard.quota.kueue.headroom import fits, idle_kept
from dashboard.quota.kueue.settings import KueueSettings
from dashboard.quota.kueue.tree import Member, Pair
from dashboard.quota.kueue.usage import Charge, Holding, KueueUsage
from dashboard.quota.kueue.victims import (
    Clears,
    allowed,
    borrowers_in,
    borrows,
    borrows_while_preempting,
    branch,
    forbidden_by,
    own_victims,
    priority_bound,
)


def find_victims(
    settings: KueueSettings, usage: KueueUsage, applicant: Applicant, charge: Charge, short: frozenset[Pair]
) -> tuple[Holding, ...]:
    """Empty if even all that it may evict would not make room. `short` are the pairs that do not fit now."""
    queue = applicant.queue
    if queue.within_policy == queue.reclaim_policy == "Never":
        return ()
    charge = {
        pair: amount for pair, amount in charge.items() if pair in short or not _is_own(usage, queue, pair, amount)
    }
    key = find_victims, queue, applicant.priority, applicant.queued, short, *charge.items()
    if key not in usage.memo:
        usage.memo[key] = _search(settings, usage, applicant, charge, short)
    found: tuple[Holding, ...] = usage.memo[key]
    return found


def find_victims_for_a_domain(
    settings: KueueSettings,
    usage: KueueUsage,
    applicant: Applicant,
    charge: Charge,
    pairs: frozenset[Pair],
    clears: Clears,
) -> tuple[Holding, ...]:
    """Any holder of these pairs is a candidate, even where quota is free: see v0.19.2 `updateModeForTASRequests`."""
    return _search(settings, usage, applicant, charge, pairs, clears)


def _is_own(usage: KueueUsage, queue: Member, pair: Pair, amount: int) -> bool:
    """Whether nobody on the queue's path would borrow it. Then it sways no search, and unlike jobs can share one."""
    for member in queue.path:  # noqa: SIM110 (a generator would double the time)
        if usage.over(member, pair) + amount > 0:
            return False
    return True


def _search(
    settings: KueueSettings,
    usage: KueueUsage,
    applicant: Applicant,
    charge: Charge,
    short: frozenset[Pair],
    clears: Clears | None = None,
) -> tuple[Holding, ...]:
    queue = applicant.queue
    own = own_victims(settings, usage, applicant, short)
    after = without(usage, own)
    if _breaks_own_cap(after, queue, charge):
        return ()
    if settings.fair_sharing:
        taken = fair_victims(settings, usage, applicant, charge, short, own, clears)
        return _needed(usage, queue, charge, taken, True, clears)
    can_stay_within = _stays_within(after, queue, charge)
    search = _Classical(settings, usage, applicant, charge, short, own)
    for borrowing in search.attempts():
        if (borrowing or can_stay_within) and (taken := search.run(borrowing, clears)):
            return _needed(usage, queue, charge, taken, borrowing, clears)
    return ()


def lowest_fit(usage: KueueUsage, queue: Member, charge: Charge) -> Member | None:
    """The smallest subtree around the queue whose own quota holds the charge.

    Mirrors Kueue v0.19.2 `QuantitiesFitInQuota` and `FindHeightOfLowestSubtreeThatFits`.
    """
    left = charge
    for member in queue.path:
        if _stays_within(usage, member, left):
            return member
        if member.kept:
            left = {pair: max(0, amount - idle_kept(usage, member, pair)) for pair, amount in left.items()}
    return None


def without(usage: KueueUsage, holdings: Sequence[Holding]) -> KueueUsage:
    """A copy in which their quota is free."""
    freed: dict[Member, dict[Pair, int]] = {}
    for holding in holdings:
        charge = freed.setdefault(holding.queue, {})
        for pair, amount in holding.charge.items():
            charge[pair] = charge.get(pair, 0) + amount
    after = usage.copy()
    for queue, charge in freed.items():
        after.add(queue, charge, -1)
    return after


def may_try(settings: KueueSettings, usage: KueueUsage, queue: Member, pair: Pair, amount: int) -> bool:
    """Whether Kueue looks for victims at all: mirrors v0.19.2 `fitsResourceQuota`."""
    if amount <= queue.limits(pair).nominal or borrows_while_preempting(queue):
        return True
    if settings.fair_sharing and queue.reclaim_policy != "Never":
        return True
    home = lowest_fit(usage, queue, {pair: amount}) if settings.since(12) else None
    return home is not None and home.parent is not None


def protection(
    settings: KueueSettings, usage: KueueUsage, applicant: Applicant, holding: Holding, pair: Pair, amount: int
) -> str:
    """Why a Workload that found no victims cannot take this one's quota, as a clause."""
    queue = applicant.queue
    if rule := forbidden_by(settings, usage, applicant, holding, pair):
        return rule
    if not may_try(settings, usage, queue, pair, amount):
        return "this job is larger than its queue's nominal quota, and borrowWithinCohort is Never"
    if holding.queue is not queue and usage.over(queue, pair) + amount > 0:
        if settings.fair_sharing:
            return f"under fair sharing {holding.queue.name} does not borrow enough more than {queue.name} then would"
        home, bound = _advantage(settings, usage, queue, {pair: amount}), priority_bound(applicant)
        if home is None or home in holding.queue.path:
            if bound is None:
                return "this job would itself have to borrow, and borrowWithinCohort is Never"
            if holding.workload.spec.priority > bound:
                return f"this job would have to borrow, and borrowWithinCohort evicts only priorities up to {bound}"
    return "evicting all that may be evicted would still not make room"


class _Classical:
    """Mirrors Kueue v0.19.2 `classicalPreemptions`."""

    def __init__(
        self,
        settings: KueueSettings,
        usage: KueueUsage,
        applicant: Applicant,
        charge: Charge,
        short: frozenset[Pair],
        own: list[Holding],
    ) -> None:
        self.settings, self.usage, self.applicant = settings, usage, applicant
        self.queue, self.charge, self.short, self.own = applicant.queue, charge, short, own
        self.home = _advantage(settings, usage, self.queue, charge)

    def attempts(self) -> tuple[bool, ...]:
        """Whether it may end up borrowing, for each attempt in turn."""
        if borrows_while_preempting(self.queue):
            return True, False
        if any(self.usage.over(self.queue, pair) >= 0 for pair in self.short):
            return (True,)
        return (True, False) if any(self._outside_home()) else (False, True)

    def run(self, borrowing: bool, clears: Clears | None) -> list[Holding]:
        after = self.usage.copy()
        taken = [] if borrowing or clears else self._to_stay_within(after)
        if taken and fits(after, self.queue, self.charge, borrowing):
            return taken
        classes = self._outside_home(), self._inside_home(borrowing), [h for h in self.own if h not in taken]
        # Each class is sorted with those already evicted first, and a merge keeps the order of equals.
        for holding in heapq.merge(*classes, key=lambda holding: not holding.workload.evicted):
            if all(borrows(after, member, self.short) for member in branch(holding.queue, self.queue)):
                after.add(holding.queue, holding.charge, -1)
                taken.append(holding)
                if fits(after, self.queue, self.charge, borrowing) and (not clears or clears(taken)):
                    return taken
        return []

    def _to_stay_within(self, after: KueueUsage) -> list[Holding]:
        """The queue's own victims without which it would borrow, taken off `after`.

        Kueue comes to these only after every borrower of the tree, and then puts the needless borrowers back.
        Starting with them finds the same victims without a walk over the whole tree for each job.
        """
        taken: list[Holding] = []
        for holding in self.own:
            if _stays_within(after, self.queue, self.charge):
                break
            after.add(self.queue, holding.charge, -1)
            taken.append(holding)
        return taken

    def _outside_home(self) -> Iterator[Holding]:
        """Borrowers outside a subtree whose own quota holds the job: these may be evicted even if it then borrows."""
        if self.home and self.home.parent:
            yield from (holding for holding in self._others(math.inf) if self.home not in holding.queue.path)

    def _inside_home(self, borrowing: bool) -> Iterator[Holding]:
        highest = priority_bound(self.applicant) if borrowing else math.inf
        if highest is not None and self.home is not self.queue:
            yield from (h for h in self._others(highest) if self.home is None or self.home in h.queue.path)

    def _others(self, highest: float) -> Iterable[Holding]:
        policy = self.queue.reclaim_policy
        if policy == "Never" or self.queue.parent is None:
            return ()
        highest = highest if policy == "Any" else min(highest, self.applicant.priority)
        ordered = borrowers_in(self.usage, self.queue.root, self.short)
        return (h for h in allowed(self.settings, self.applicant, ordered, highest) if h.queue is not self.queue)


def _advantage(settings: KueueSettings, usage: KueueUsage, queue: Member, charge: Charge) -> Member | None:
    home = lowest_fit(usage, queue, charge)
    return home if home is queue or settings.since(12) else None


def _stays_within(usage: KueueUsage, member: Member, charge: Charge) -> bool:
    for pair, amount in charge.items():  # noqa: SIM110 (a generator would double the time)
        if usage.over(member, pair) + amount > 0:
            return False
    return True


def _breaks_own_cap(usage: KueueUsage, queue: Member, charge: Charge) -> bool:
    """No eviction in another queue helps against the queue's own borrowingLimit."""
    caps = {pair: queue.limits(pair).borrowing if queue.parent else 0 for pair in charge}
    return any(cap is not None and usage.over(queue, pair) + charge[pair] > cap for pair, cap in caps.items())


def _needed(
    usage: KueueUsage, queue: Member, charge: Charge, taken: list[Holding], borrowing: bool, clears: Clears | None
) -> tuple[Holding, ...]:
    """Mirrors Kueue v0.19.2 `fillBackWorkloads`: victims that turned out not to be needed are put back."""
    if len(taken) < 2:
        return tuple(taken)
    after, needed = without(usage, taken), taken[-1:]
    # Putting others back only leaves less room, so by quota a victim is needed if an equal one of its queue was.
    last_needed: dict[Member, Charge] = {}
    for place in reversed(range(len(taken) - 1)):
        holding = taken[place]
        if clears or last_needed.get(holding.queue) != holding.charge:
            spared = after.copy()
            spared.add(holding.queue, holding.charge)
            if fits(spared, queue, charge, borrowing) and (not clears or clears([*taken[:place], *needed])):
                after = spared
                continue
            last_needed[holding.queue] = holding.charge
        needed.append(holding)
    return tuple(reversed(needed))
