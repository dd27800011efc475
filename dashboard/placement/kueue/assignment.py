"""Which domains Kueue gives to a gang that fits. Mirrors v0.19.2 `findTopologyAssignment`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from dashboard.placement.kueue.domains import Domain, Gang, Mode, Room, holds, inner_size, rooms
from dashboard.placement.usage import NodeUsage


class Assigned(NamedTuple):
    """Pods by domain of the lowest level."""

    workers: Mapping[Domain, int]
    leader: Mapping[Domain, int]


class _Share(NamedTuple):
    domain: Domain
    pods: int
    leader: bool


def assign(usage: NodeUsage, gang: Gang, *, fills_gaps: bool) -> Assigned:
    """With `fills_gaps` the domains with the least room are used first (LeastFreeCapacity), and otherwise BestFit."""
    chooser = _Chooser(usage, gang, fills_gaps)
    shares = chooser.widest()
    for depth in range(len(shares[0].domain) + 1, len(gang.levels) + 1):
        if depth <= gang.slice.depth:
            # Above the slices' level, the children of all the chosen domains are one pool.
            below = [child for share in shares for child in chooser.children[share.domain]]
            shares = list(chooser.in_slices(chooser.ordered(below)))
        else:
            shares = [part for share in shares for part in chooser.within(share, inner_size(gang.layers, depth))]
    return Assigned({s.domain: s.pods for s in shares if s.pods}, {s.domain: 1 for s in shares if s.leader})


class _Chooser:
    def __init__(self, usage: NodeUsage, gang: Gang, fills_gaps: bool) -> None:
        found = rooms(usage, gang)
        self._gang, self._fills_gaps = gang, fills_gaps
        self._of, self._at_depth, self.children = found.of, found.at_depth, found.children

    def widest(self) -> list[_Share]:
        """Mirrors `findLevelWithFitDomains`: the tightest domain that holds it, or else several."""
        gang, led = self._gang, self._gang.leader is not None
        depths = range(gang.depth, 0, -1) if gang.mode is Mode.PREFERRED else (gang.depth,)
        for depth in depths:
            if able := [domain for domain in self._at_depth[depth] if holds(self._of[domain], gang)]:
                best = min(able, key=lambda d: (self._of[d].slices_led, self._of[d].pods_led, d))
                return [_Share(best, gang.slices * gang.slice.size, led)]
        domains = self.ordered(self._at_depth[depths[-1]], led=led)
        if led:
            first, *rest = self._leader_first(domains, gang.slices, _slices)
            domains = [first, *self.ordered(rest)]
        return list(self.in_slices(domains))

    def ordered(self, domains: Iterable[Domain], *, led: bool = False) -> list[Domain]:
        """Mirrors `sortedDomains` and `sortedDomainsWithLeader`."""
        sign = 1 if self._fills_gaps else -1

        def key(domain: Domain) -> tuple[bool, int, int, Domain]:
            room = self._of[domain]
            if led:
                return not room.takes_leader, sign * room.slices_led, room.pods_led, domain
            return False, sign * room.slices, room.pods, domain

        return sorted(domains, key=key)

    def in_slices(self, domains: Sequence[Domain]) -> Iterator[_Share]:
        gang = self._gang
        return self._dealt(domains, gang.slices, gang.leader is not None, gang.slice.size, _slices)

    def within(self, share: _Share, size: int) -> Iterator[_Share]:
        domains = self.ordered(self.children[share.domain])
        return self._dealt(domains, share.pods // size, share.leader, size, lambda room, led: _pods(room, led) // size)

    def _dealt(
        self, domains: Sequence[Domain], wanted: int, led: bool, size: int, units: Callable[[Room, bool], int]
    ) -> Iterator[_Share]:
        """Mirrors `updateCountsToMinimumGeneric`. It fills domains in order; BestFit ends on the tightest."""
        domains = self._leader_first(domains, wanted, units) if led else domains

        def offer(domain: Domain) -> int:
            return units(self._of[domain], led) if self._of[domain].takes_leader or not led else -1

        for place, domain in enumerate(domains):
            if offer(domain) >= wanted:
                able = [domain] if self._fills_gaps else [d for d in domains[place:] if offer(d) >= wanted]
                yield _Share(min(able, key=offer), wanted * size, led)
                return
            yield _Share(domain, offer(domain) * size, led)
            wanted, led = wanted - offer(domain), False

    def _leader_first(self, domains: Sequence[Domain], wanted: int, units: Callable[[Room, bool], int]) -> list[Domain]:
        """Mirrors `prioritizeLeaderDomain`: the first domain in which the leader leaves room for all the workers."""
        spare = sum(units(self._of[domain], False) for domain in domains) - wanted
        rooms_ = ((domain, self._of[domain]) for domain in domains)
        first = next(d for d, room in rooms_ if room.takes_leader and units(room, False) - units(room, True) <= spare)
        return [first, *(domain for domain in domains if domain != first)]


def _slices(room: Room, led: bool) -> int:
    return room.slices_led if led else room.slices


def _pods(room: Room, led: bool) -> int:
    return room.pods_led if led else room.pods
