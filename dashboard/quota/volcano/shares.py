"""What each queue deserves, under the proportion and capacity plugins."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import accumulate
from math import inf, lcm

from dashboard.model.quantity import is_bytes, is_cpu
from dashboard.quota.volcano.tree import ROOT
from dashboard.quota.volcano.usage import VolcanoUsage

Share = int | Fraction


@dataclass(frozen=True, slots=True)
class Claim:
    weight: int
    wanted: int
    """The least of its request and its limit."""
    guarantee: int


class Division:
    """One resource, divided as by the loop in v1.15.1 proportion `OnSessionOpen`, but solved exactly.

    The first round gives each queue its weight's part, no more than it wants and no less than its guarantee.
    Later rounds pour what is left over the queues by weight, each until it has what it wants. So one queue's
    share is found by bisecting the levels at which the others fill up, whatever that queue itself asks for.
    """

    def __init__(self, total: int, claims: Mapping[str, Claim]) -> None:
        self.total = total
        self.claims = claims
        self.weights = sum(claim.weight for claim in claims.values())
        # Amounts are multiplied by this, which keeps every division whole.
        self._scale = self.weights * lcm(*(claim.weight for claim in claims.values()))
        self._left = total * self._scale - sum(map(self._first_round, claims.values()))
        filling = sorted((self._room(claim) // claim.weight, claim.weight) for claim in claims.values())
        self._levels = [level for level, _ in filling]
        self._poured = list(accumulate((level * weight for level, weight in filling), initial=0))
        self._filled = list(accumulate((weight for _, weight in filling), initial=0))

    def level(self, queue: str, wanted: int) -> Fraction:
        """How high the pouring rises, per unit of weight, if that one queue wants this much."""
        before = self.claims[queue]
        claim = replace(before, wanted=wanted)
        left = max(self._left + self._first_round(before) - self._first_round(claim), 0)
        level = self._pour(left, before, claim.weight)
        if level * claim.weight <= self._room(claim):
            return level
        return max(self._pour(left - self._room(claim), before, 0), Fraction(self._room(claim), claim.weight))

    def share_at(self, level: Fraction, claim: Claim) -> Fraction:
        poured = min(level.numerator * claim.weight, self._room(claim) * level.denominator)
        return Fraction(self._first_round(claim) * level.denominator + poured, self._scale * level.denominator)

    def share(self, queue: str, wanted: int) -> Fraction:
        return self.share_at(self.level(queue, wanted), replace(self.claims[queue], wanted=wanted))

    def level_for(self, queue: str, amount: int) -> float | Fraction:
        """Below this level, the queue's share is less than the amount."""
        claim = self.claims[queue]
        lacking = amount * self._scale - self._first_round(claim)
        return inf if lacking > self._room(claim) else Fraction(lacking, claim.weight)

    def _pour(self, left: int, without: Claim, weight: int) -> Fraction:
        """The level at which `left` runs out, with one claim replaced by one of this weight that never fills."""
        own_room = self._room(without)

        def poured(full: int) -> int:
            level = self._levels[full]
            all_of_them = self._poured[full] + level * (self.weights - self._filled[full])
            return all_of_them - min(level * without.weight, own_room) + level * weight

        full = bisect_left(range(len(self._levels)), left, key=poured)
        spent, rising = self._poured[full], self.weights - self._filled[full] + weight
        if full and self._levels[full - 1] * without.weight >= own_room:
            spent -= own_room
        else:
            rising -= without.weight
        return Fraction(left - spent, rising) if rising else Fraction(self._levels[-1])

    def _first_round(self, claim: Claim) -> int:
        by_weight = self.total * self._scale * claim.weight // self.weights
        return max(min(by_weight, claim.wanted * self._scale), claim.guarantee * self._scale)

    def _room(self, claim: Claim) -> int:
        return max(claim.wanted * self._scale - self._first_round(claim), 0)


class Shares:
    """Lazy, and true only of the Usage as it stands: make a new one after changing that."""

    def __init__(self, usage: VolcanoUsage) -> None:
        self.usage = usage
        self.tree = usage.tree
        self._divisions: dict[tuple[str, str], Division] = {}
        self._borrowing: dict[tuple[str, str], list[tuple[float | Fraction, str]]] = {}
        self._deserved: dict[tuple[str, str, int], Share | None] = {}

    def deserved(self, queue: str, resource: str, more: int = 0) -> Share | None:
        """`more` is the requests of pods that do not exist yet. None without a share plugin, or Nodes to divide."""
        key = (queue, resource, more)
        if key not in self._deserved:
            plugin = self.tree.settings.share_plugin
            compute = self._by_weight if plugin == "proportion" else self._as_written
            self._deserved[key] = compute(queue, resource, more) if plugin else None
        return self._deserved[key]

    def borrowers(self, resource: str, queue: str, more: int = 0) -> Sequence[str]:
        """The queues with PodGroups that are above their share, once `queue` has asked for `more`."""
        key = (resource, "" if self.usage[queue].groups else queue)
        division = self._division_in_force(resource, queue)
        if key not in self._borrowing:
            holders = {n: held for n in self.tree.queues if self.usage[n].groups and (held := self._held(n, resource))}
            above = (
                (division.level_for(name, held) if division else held - (self.deserved(name, resource) or 0), name)
                for name, held in holders.items()
            )
            self._borrowing[key] = sorted(above)
        level = division.level(queue, self._wanted(queue, resource, more)) if division else 0
        ranked = self._borrowing[key]
        return [name for _, name in ranked[bisect_right(ranked, level, key=lambda pair: pair[0]) :]]

    def borrowed(self, borrower: str, resource: str, queue: str, more: int = 0) -> Share:
        """By how much one of those `borrowers` is above its share."""
        if division := self._division_in_force(resource, queue):
            level = division.level(queue, self._wanted(queue, resource, more))
            return self._held(borrower, resource) - division.share_at(level, division.claims[borrower])
        return self._held(borrower, resource) - (self.deserved(borrower, resource) or 0)

    def share(self, queue: str) -> Fraction:
        """The largest part of its deserved share that it uses, by which queues take turns."""
        parts = [Fraction(0)]
        for resource, allocated in self.usage[queue].allocated.items():
            deserved = self.deserved(queue, resource)
            parts.append(Fraction(allocated, deserved) if deserved else Fraction(allocated > 0))
        return max(parts)

    def division(self, resource: str, queue: str) -> Division:
        """Among the queues that have a PodGroup, and this one."""
        newcomer = "" if self.usage[queue].groups else queue
        if (resource, newcomer) not in self._divisions:
            claims = {
                name: Claim(self.tree.weight(name), self._wanted(name, resource), self._guarantee(name, resource))
                for name in self.tree.queues
                if self.usage[name].groups or name == newcomer
            }
            self._divisions[resource, newcomer] = Division((self.tree.total or {}).get(resource, 0), claims)
        return self._divisions[resource, newcomer]

    def _division_in_force(self, resource: str, queue: str) -> Division | None:
        """Only under proportion does one queue's request change the others' shares."""
        return self.division(resource, queue) if self.tree.settings.share_plugin == "proportion" else None

    def _held(self, queue: str, resource: str) -> int:
        return self.usage[queue].allocated.get(resource, 0)

    def _by_weight(self, queue: str, resource: str, more: int) -> Share | None:
        if self.tree.total is None:
            return None
        if not more and not self.usage[queue].groups:
            return 0
        share = self.division(resource, queue).share(queue, self._wanted(queue, resource, more))
        return int(share) if share.denominator == 1 or is_cpu(resource) or is_bytes(resource) else share

    def _as_written(self, queue: str, resource: str, more: int) -> Share:
        """Mirrors v1.15.1 capacity `buildQueueAttrs` and `buildHierarchicalQueueAttrs`."""
        written = self.tree.queues[queue].spec.deserved.get(resource)
        deserved = written.units(resource) if written else 0
        if self.tree.settings.hierarchy and queue == ROOT:
            return self._of_root(resource, deserved)
        if not self.tree.settings.hierarchy:
            limit = self.tree.limit(queue, resource).amount
            deserved = deserved if limit is None else min(deserved, limit)
            if self.tree.settings.version < (1, 12, 0):
                deserved = min(deserved, self._wanted(queue, resource, more))
        return max(deserved, self._guarantee(queue, resource))

    def _of_root(self, resource: str, written: int) -> Share:
        """Mirrors v1.15.1 capacity `checkHierarchicalQueue`, and v1.14.1 `buildHierarchicalQueueAttrs` before it."""
        version = self.tree.settings.version
        if version >= (1, 14, 2):
            return sum(self.deserved(child, resource) or 0 for child in self.tree.children(ROOT))
        is_written = version >= (1, 13, 0) and self.tree.queues[ROOT].spec.deserved
        return written if is_written else (self.tree.total or {}).get(resource, 0)

    def _wanted(self, queue: str, resource: str, more: int = 0) -> int:
        request = self.usage[queue].request.get(resource, 0) + more
        limit = self.tree.limit(queue, resource).amount
        return request if limit is None else min(request, limit)

    def _guarantee(self, queue: str, resource: str) -> int:
        return self.tree.limit(queue, resource).guarantee
