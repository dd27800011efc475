"""Places a whole gang. One shape is arithmetic; anything harder is a bounded search that says when it is unsure."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import islice

from dashboard.model.memo import memoised
from dashboard.placement.arrangement import arrange
from dashboard.placement.bins import Bins, pack_bins
from dashboard.placement.demand import Counts, Demand, Holds, Packing, placed
from dashboard.placement.devices.room import confirmed, slots_for
from dashboard.placement.fleet import NONE, Nodes
from dashboard.placement.neighbours import likeness, rules_of
from dashboard.placement.targets import keys_read
from dashboard.placement.usage import NodeUsage

__all__ = ["Demand", "Holds", "Packing", "might_pack", "pack", "pack_in_one"]

MOST_WORK = 5_000_000
"""Even a first fit looks at each shape beside each other shape on each node. This allows 60 shapes on 1,300 nodes."""


def pack(usage: NodeUsage, demands: Sequence[Demand], *, rules: bool = True, holds: Holds | None = None) -> Packing:
    """`rules` are host ports, topology spread and pod (anti-)affinity. Each demand needs a `Members` of its own."""
    gang = [demand.members for demand in demands]
    if len(demands) * sum(len(demand.nodes) for demand in demands) > MOST_WORK:
        needed = sum(members.count for members in gang)
        return Packing(needed, 0, needed, {})
    if sharers := _sharers(demands):
        return _pack_sharers(usage, demands, sharers, rules, holds)
    bins = Bins(usage, demands, holds)
    counts, at_most = pack_bins(bins)
    if rules and at_most:
        counts, at_most = _with_rules(bins, counts, at_most, is_plain=holds is None)
    if any(members.devices for members in gang):
        counts = confirmed(usage, demands, counts)
    return Packing(sum(bins.wanted), placed(counts), at_most, dict(zip(gang, counts, strict=True)))


def might_pack(usage: NodeUsage, demands: Sequence[Demand], *, rules: bool = True) -> bool:
    """Whether `pack` would not call it impossible. Where there is room to spare, a few of the nodes show that."""
    enough = sum(demand.members.count for demand in demands) + 16
    few = [Demand(demand.members, frozenset(islice(demand.nodes, enough))) for demand in demands]
    return pack(usage, few, rules=rules).fits or not pack(usage, demands, rules=rules).impossible


def pack_in_one(
    usage: NodeUsage,
    demands: Sequence[Demand],
    domains: Iterable[Nodes],
    *,
    rules: bool = True,
    holds: Holds | None = None,
) -> Packing:
    """The packing in the first domain that holds the whole gang, or else in the one that holds the most of it."""
    tried = []
    for domain in (*domains, NONE):
        tried.append(pack(usage, [demand.within(domain) for demand in demands], rules=rules, holds=holds))
        if tried[-1].fits:
            return tried[-1]
    return replace(max(tried, key=lambda packing: packing.fit), at_most=max(packing.at_most for packing in tried))


def _with_rules(bins: Bins, counts: Counts, at_most: int, *, is_plain: bool) -> tuple[Counts, int]:
    """Rules take a pass over the nodes, so the waiting replicas of one service share their answer."""
    usage, gang = bins.usage, [demand.members for demand in bins.demands]

    def arranged() -> tuple[Counts, int]:
        return arrange(bins, ties, at_most) if any(ties := rules_of(usage, gang)) else (counts, at_most)

    if not is_plain or any(m.devices for m in gang) or not any(key for m in gang for key in keys_read(m.spec)):
        return arranged()
    sizes = tuple((d.nodes, d.members.count, *d.members.requests.items()) for d in bins.demands)
    known, key = _arrangements(usage), (sizes, likeness(usage, gang))
    if key not in known:
        known[key] = arranged()
    return known[key]


@memoised
def _arrangements(_: NodeUsage) -> dict[Hashable, tuple[Counts, int]]:
    return {}


def _sharers(demands: Sequence[Demand]) -> list[Demand]:
    """The shapes that share a claim which is not allocated yet, and so must all go to the node that serves it.

    Empty once one such group has its node: for further groups, `confirmed` finds out whether the placement holds.
    """
    claims = [(claim, d) for d in demands if d.members.devices for claim in d.members.devices.claims]
    for name in dict.fromkeys(claim.shared for claim, _ in claims if claim.shared and claim.binds_one_node):
        sharers = [demand for claim, demand in claims if claim.shared == name]
        if sum(demand.members.count for demand in sharers) > 1:
            return sharers if len(NONE.union(*(demand.nodes for demand in sharers))) > 1 else []
    return []


def _pack_sharers(
    usage: NodeUsage, demands: Sequence[Demand], sharers: Sequence[Demand], rules: bool, holds: Holds | None
) -> Packing:
    room: Counter[str] = Counter()
    for demand in sharers:
        slots = slots_for(usage, demand.members, demand.nodes)
        room.update({node: min(count, demand.members.count) for node, count in slots.items()})
    others = sum(demand.members.count for demand in demands if demand not in sharers)
    best, at_most = None, 0
    for node, most in room.most_common() or [("", 0)]:
        if best and most + others <= best.fit:
            break
        confined = [demand.within(frozenset([node])) if demand in sharers else demand for demand in demands]
        packing = pack(usage, confined, rules=rules, holds=holds)
        best, at_most = packing if best is None or packing.fit > best.fit else best, max(at_most, packing.at_most)
    assert best is not None  # the loop runs at least once
    return replace(best, at_most=at_most)
