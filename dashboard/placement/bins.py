"""Packs pods where each node can be judged alone: by its free resources and devices, and by the caller's own test."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from operator import add

from dashboard.placement.demand import Counts, Demand, Holds, placed
from dashboard.placement.devices.room import serves_together, slots_for
from dashboard.placement.usage import PODS, NodeUsage

SEARCH_STEPS = 60_000

Load = tuple[int, ...]
"""How many pods of each demand."""


class Bins:
    def __init__(self, usage: NodeUsage, demands: Sequence[Demand], holds: Holds | None) -> None:
        self.usage = usage
        self.demands = demands
        self.wanted: Load = tuple(demand.members.count for demand in demands)
        self.empty: Load = (0,) * len(demands)
        self._holds = holds
        self._requests = [{**demand.members.requests, PODS: 1} for demand in demands]
        self.slots: list[Mapping[str, int]] = [slots_for(usage, d.members, d.nodes) for d in demands]
        """For each demand alone, how many of its pods each node has room for."""
        if holds:
            tested = [{n: self.room(n, self.empty, i) for n in slots} for i, slots in enumerate(self.slots)]
            self.slots = [{node: count for node, count in slots.items() if count} for slots in tested]

    def room(self, node: str, load: Load, shape: int) -> int:
        """How many more pods of one demand the node takes beside `load`."""
        most = min(self.slots[shape].get(node, 0), self.wanted[shape]) - load[shape]
        if most > 0 and sum(load) > load[shape]:
            for resource, amount in self._requests[shape].items():
                taken = sum(n * requests.get(resource, 0) for n, requests in zip(load, self._requests, strict=True))
                most = min(most, (self.usage.free(resource)[node] - taken) // amount)
            if most > 0 and self.demands[shape].members.devices:
                most = bisect_left(
                    range(1, most + 1), True, key=lambda n: self._lacks_devices(node, grown(load, shape, n))
                )
        if self._holds is None or most <= 0:
            return max(most, 0)
        return bisect_left(range(1, most + 1), True, key=lambda more: self._refuses(node, grown(load, shape, more)))

    def orders(self) -> list[list[int]]:
        """Largest first places a whole gang most often; smallest first places the most of one that does not fit."""
        shapes = range(len(self.demands))
        if len(shapes) == 1:
            return [[0]]
        scarcest = sorted(shapes, key=lambda shape: sum(self.slots[shape].values()))
        return [scarcest, scarcest[::-1]]

    def first_fit(self, order: Sequence[int]) -> Counts:
        counts: list[dict[str, int]] = [{} for _ in self.demands]
        for position, shape in enumerate(order):
            left = self.wanted[shape]
            for node, alone in self.slots[shape].items():
                if not left:
                    break
                load = tuple(nodes.get(node, 0) for nodes in counts) if position else self.empty
                if count := min(left, self.room(node, load, shape) if any(load) else alone):
                    counts[shape][node] = count
                    left -= count
        return counts

    def bound(self, each: Sequence[int]) -> int:
        """No more pods than this fit, given the most of each demand: the smallest use up each resource's total."""
        if len(each) == 1:
            return each[0]
        nodes = frozenset[str]().union(*self.slots)
        bounds = []
        for resource in {resource for requests in self._requests for resource in requests}:
            free, count = self.usage.total_free(nodes, resource), 0
            for amount, most in sorted(zip((r.get(resource, 0) for r in self._requests), each, strict=True)):
                taken = min(most, free // amount) if amount else most
                free, count = free - taken * amount, count + taken
            bounds.append(count)
        return min(bounds, default=0)

    def search(self) -> Counts | None:
        """The best placement there is, node by node; None if finding it would take too long.

        For each count of the other demands it keeps only the way that places the most of the most numerous one.
        """
        bulk = max(range(len(self.wanted)), key=self.wanted.__getitem__)
        others = [shape for shape in range(len(self.wanted)) if shape != bulk]
        best: dict[Load, tuple[Load, _Trail]] = {self.empty: (self.empty, None)}
        steps = 0
        for node in sorted(set[str]().union(*self.slots)):
            before = list(best.values())
            for load in self._loads(node, self.empty, others, bulk):
                steps += len(before) + len(load)
                if steps > SEARCH_STEPS:
                    return None
                for reached, trail in before:
                    total = tuple(map(min, map(add, reached, load), self.wanted))
                    key = grown(total, bulk, -total[bulk])
                    if key not in best or total[bulk] > best[key][0][bulk]:
                        best[key] = (total, (trail, node, load))
        return self._unwound(max(best.values(), key=lambda way: sum(way[0]))[1])

    def _loads(self, node: str, load: Load, others: Sequence[int], bulk: int) -> Iterator[Load]:
        """Each way to load the node with the other demands, filled up with the most numerous."""
        usable = [shape for shape in others if node in self.slots[shape]]
        unfinished = [(load, 0)]
        while unfinished:
            load, done = unfinished.pop()
            if done == len(usable):
                yield grown(load, bulk, self.room(node, load, bulk))
            else:
                shape = usable[done]
                unfinished += [(grown(load, shape, n), done + 1) for n in range(self.room(node, load, shape) + 1)]

    def _unwound(self, trail: "_Trail") -> Counts:
        counts: list[dict[str, int]] = [{} for _ in self.demands]
        left = list(self.wanted)
        while trail:
            trail, node, load = trail
            for shape, offered in enumerate(load):
                if count := min(offered, left[shape]):
                    counts[shape][node] = count
                    left[shape] -= count
        return counts

    def _lacks_devices(self, node: str, load: Load) -> bool:
        needs = [(d.members.devices, n) for d, n in zip(self.demands, load, strict=True) if n and d.members.devices]
        return not serves_together(self.usage, node, needs)

    def _refuses(self, node: str, load: Load) -> bool:
        pods = [demand.members for demand, count in zip(self.demands, load, strict=True) for _ in range(count)]
        return self._holds is not None and not self._holds(node, pods)


_Trail = tuple["_Trail", str, Load] | None


def grown(load: Load, shape: int, more: int) -> Load:
    return (*load[:shape], load[shape] + more, *load[shape + 1 :])


def pack_bins(bins: Bins) -> tuple[Counts, int]:
    """The best placement found, and the most pods that any could hold."""
    at_most = bins.bound([min(n, sum(slots.values())) for n, slots in zip(bins.wanted, bins.slots, strict=True)])
    tried = []
    for order in bins.orders():
        tried.append(bins.first_fit(order))
        if placed(tried[-1]) == at_most:
            return tried[-1], at_most
    exact = bins.search()
    return (max(tried, key=placed), at_most) if exact is None else (exact, placed(exact))
