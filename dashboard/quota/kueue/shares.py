"""Fair sharing: how much a queue or Cohort borrows, relative to its weight."""

import math
from collections import defaultdict
from collections.abc import Mapping

from msgspec import Struct

from dashboard.model.memo import memoised
from dashboard.quota.kueue.headroom import ceiling
from dashboard.quota.kueue.settings import KueueSettings
from dashboard.quota.kueue.tree import Member
from dashboard.quota.kueue.usage import KueueUsage

INFINITE_SHARE = 2**63 - 1


class Dominant(Struct, frozen=True, gc=False):
    """The resource of which it borrows the largest part of what its parent could lend, over all flavors."""

    resource: str
    borrowed: int
    lendable: int

    @property
    def ratio(self) -> float:
        """In float64, as Kueue computes it."""
        return float(self.borrowed) * 1000.0 / float(self.lendable)


def dominant(usage: KueueUsage, member: Member) -> Dominant | None:
    """Mirrors Kueue v0.19.2 `dominantResourceShare` and `calculateLendable`."""
    if member.parent is None or member.cycle:
        return None
    borrowed = _borrowed(usage, member)
    lendable = _lendable(member.parent)
    each = [Dominant(name, borrowed[name], lendable[name]) for name in sorted(borrowed) if lendable.get(name, 0) > 0]
    return max(each, key=lambda resource: resource.ratio, default=None)


def precise_share(usage: KueueUsage, member: Member) -> tuple[float, float]:
    """Ordered as by Kueue v0.19.2 `CompareDRS`: among borrowers of weight 0, the unweighted ratio decides."""
    most = dominant(usage, member)
    if most is None:
        return 0.0, 0.0
    return (most.ratio / member.weight, 0.0) if member.weight else (math.inf, most.ratio)


def weighted_share(settings: KueueSettings, usage: KueueUsage, member: Member) -> int:
    """What Kueue publishes as `status.fairSharing.weightedShare`."""
    if settings.version >= (0, 13, 5):
        share = precise_share(usage, member)[0]
        return INFINITE_SHARE if math.isinf(share) else math.ceil(share)
    borrows = member.parent is not None and not member.cycle and bool(_borrowed(usage, member))
    milli_weight = round(member.weight * 1000)
    if not milli_weight and member.parent and (borrows or not settings.since(9)):
        return INFINITE_SHARE
    if not borrows:
        return 0
    most = dominant(usage, member)
    return most.borrowed * 1000 // most.lendable * 1000 // milli_weight if most else -(1000 // milli_weight)


@memoised
def _lendable(cohort: Member) -> Mapping[str, int]:
    lendable: dict[str, int] = defaultdict(int)
    for pair in cohort.root.subtree:
        lendable[pair.resource] += ceiling(cohort, pair)
    return lendable


def _borrowed(usage: KueueUsage, member: Member) -> dict[str, int]:
    borrowed: dict[str, int] = {}
    for pair in member.subtree:
        if (over := usage.over(member, pair)) > 0:
            borrowed[pair.resource] = borrowed.get(pair.resource, 0) + over
    return borrowed
