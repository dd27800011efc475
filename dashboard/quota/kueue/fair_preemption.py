"""Preemption under fair sharing: the highest share gives way first. Mirrors Kueue v0.19.2 `fairPreemptions`."""

import heapq
import math
from collections.abc import Iterator, Sequence

from dashboard.model.memo import memoised
from dashboard.quota.kueue.applicant import Applicant
from dashboard.quota.kueue.headroom import fits
from dashboard.quota.kueue.settings import FINAL_SHARE, KueueSettings
from dashboard.quota.kueue.shares import Share, precise_share, share_at
from dashboard.quota.kueue.tree import Member, Pair
from dashboard.quota.kueue.usage import Charge, Holding, Holdings, KueueUsage
from dashboard.quota.kueue.victims import Clears, allowed, borrows, branch, holders_in

_Rank = tuple[float, float, bool, tuple[object, ...], str, Member]
_LOWEST = (-1.0, 0.0)


def fair_victims(
    settings: KueueSettings,
    usage: KueueUsage,
    applicant: Applicant,
    charge: Charge,
    short: frozenset[Pair],
    own: list[Holding],
    clears: Clears | None,
) -> list[Holding]:
    """Empty if they would not make room."""
    search = _Search(settings, usage, applicant, charge, short, own)
    first, *others = settings.fair_strategies
    found = search.run(first == FINAL_SHARE, False, clears) or (bool(others) and search.run(False, True, clears))
    return search.taken if found else []


class _Search:
    def __init__(
        self,
        settings: KueueSettings,
        usage: KueueUsage,
        applicant: Applicant,
        charge: Charge,
        short: frozenset[Pair],
        own: list[Holding],
    ) -> None:
        self.settings, self.before, self.applicant = settings, usage, applicant
        self.queue, self.charge, self.short = applicant.queue, charge, short
        self.emptied = usage.copy()
        """Without the victims so far."""
        self.usage = usage.copy()
        """The same, with the applicant's charge."""
        self.usage.add(self.queue, charge)
        self.entitled = settings.gates["FairSharingPreemptWithinNominal"] and not borrows(self.usage, self.queue, short)
        self.left = {self.queue: list(own)}
        self._shares: dict[Member, tuple[Charge, Share]] = {}
        self.taken: list[Holding] = []
        self.changed = set(self.queue.path)

    def run(self, by_final_share: bool, once: bool, clears: Clears | None) -> bool:
        """The second strategy takes at most one victim from each queue."""
        evictions = self._evictions(self.queue.root, by_final_share, once)
        return any(
            fits(self.emptied, self.queue, self.charge) and (not clears or clears(self.taken)) for _ in evictions
        )

    def _evictions(self, member: Member, by_final_share: bool, once: bool) -> Iterator[Holding]:
        """Evicts one more below `member` at each step, always under the child with the highest share."""
        if member.queue:
            yield from self._evictions_in(member, by_final_share, once)
            return
        changed = set(self.changed)
        heap = [rank for rank in self._ranked_children(member) if rank[-1] not in changed]
        for child in changed:
            if child.parent is member:
                heapq.heappush(heap, self._rank(self.usage, child))
        ours = next((step for step in self.queue.path if step.parent is member), None)
        started: dict[Member, Iterator[Holding]] = {}
        bar = self._share_to_beat(ours)
        while heap:
            share, ratio, _, _, _, child = heapq.heappop(heap)
            untouched = child not in changed and child not in started
            if child is not ours:
                if self.queue.reclaim_policy == "Never" or not (untouched or borrows(self.usage, child, child.subtree)):
                    continue
                if bar > (-share, -ratio) or (bar == (-share, -ratio) and not by_final_share):
                    return  # the strategy cannot pass against this share, and the rest are no higher
                if (
                    by_final_share
                    and untouched
                    and child.queue
                    and bar > _best_final_share(self.before, child, self.short)
                ):
                    continue
            steps = started.setdefault(child, self._evictions(child, by_final_share, once))
            if victim := next(steps, None):
                yield victim
                heapq.heappush(heap, self._rank(self.usage, child))
                bar = self._share_to_beat(ours)

    def _share_to_beat(self, ours: Member | None) -> Share:
        return self._share(ours) if ours and not self.entitled else _LOWEST

    def _share(self, member: Member) -> Share:
        used, known = self.usage.used_by(member), self._shares.get(member)
        if known is None or known[0] is not used:
            known = self._shares[member] = used, share_at(member, used)
        return known[1]

    def _evictions_in(self, queue: Member, by_final_share: bool, once: bool) -> Iterator[Holding]:
        if queue not in self.left:
            eligible = not queue.inactive and borrows(self.before, queue, self.short)
            holders = holders_in(self.before, queue, self.short) if eligible else ()
            any_one = self.queue.reclaim_policy == "Any"
            self.left[queue] = list(holders if any_one else allowed(self.settings, self.applicant, holders, math.inf))
        unfair = None
        for holding in self.left[queue][: 1 if once else None]:
            if holding.charge == unfair:
                continue
            if queue is self.queue or self.entitled or self._is_fair(holding, by_final_share):
                self.left[queue].remove(holding)
                self.usage.add(queue, holding.charge, -1)
                self.emptied.add(queue, holding.charge, -1)
                self.taken.append(holding)
                self.changed.update(queue.path)
                unfair = None
                yield holding
            else:
                unfair = holding.charge

    def _is_fair(self, holding: Holding, by_final_share: bool) -> bool:
        """Compares the two children of the common ancestor."""
        ours = self._share(branch(self.queue, holding.queue)[-1])
        theirs = branch(holding.queue, self.queue)[-1]
        if not by_final_share:
            return ours < self._share(theirs)
        return ours <= _share_without(self.usage, theirs, holding)

    def _ranked_children(self, cohort: Member) -> Sequence[_Rank]:
        """Those that borrow, the highest share first. Shared by every search under the same usage."""
        key, usage = (_Search, cohort, self.short), self.before
        if key not in usage.memo:
            usage.memo[key] = sorted(self._rank(usage, c) for c in cohort.children if borrows(usage, c, c.subtree))
        ranked: Sequence[_Rank] = usage.memo[key]
        return ranked

    def _rank(self, usage: KueueUsage, member: Member) -> _Rank:
        share, ratio = precise_share(usage, member)
        holders = self.left[member] if member in self.left else holders_in(self.before, member, self.short)
        first = (not holders[0].workload.evicted, member is self.queue, *holders[0].order) if holders else ()
        return -share, -ratio, member.queue is not None, first, member.name, member


@memoised
def _best_final_share(usage: KueueUsage, queue: Member, short: frozenset[Pair]) -> Share:
    """The highest share that it keeps after one eviction."""
    unlike = _unlike(usage.held_in(queue), short)
    return max((_share_without(usage, queue, holding) for holding in unlike), default=_LOWEST)


@memoised
def _unlike(holdings: Holdings, short: frozenset[Pair]) -> Sequence[Holding]:
    """One for each charge, of those that hold some of what is short."""
    return list({tuple(h.charge.items()): h for h in holdings.each if not short.isdisjoint(h.charge)}.values())


def _share_without(usage: KueueUsage, member: Member, holding: Holding) -> Share:
    return share_at(member, usage.used_with(member, holding.queue, holding.charge, -1))
