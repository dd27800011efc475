"""Places a whole gang. One shape is arithmetic; anything harder is a bounded search that says when it is unsure."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from dashboard.placement.arrangement import arrange
from dashboard.placement.bins import Bins, pack_bins
from dashboard.placement.demand import Demand, Holds, Packing, placed
from dashboard.placement.fleet import NONE, Nodes
from dashboard.placement.neighbours import rules_of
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
    bins = Bins(usage, demands, holds)
    counts, at_most = pack_bins(bins)
    if rules and at_most and any(ties := rules_of(usage, gang)):
        counts, at_most = arrange(bins, ties, at_most)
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
