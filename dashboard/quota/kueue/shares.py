"""Fair sharing: how much a queue or Cohort borrows, relative to its weight."""

import math
from collections import defaultdict
from collections.abc import Mapping

from msgspec import Struct

from dashboard.model.memo import memoised
from dashboard.quota.kueue.headroom import ceiling
from dashboard.quota.kueue.settings import KueueSettings
from dashboard.quota.kueue.tree import Member
from dashboard.quota.kueue.usage import Charge, KueueUsage

Share = tuple[float, float]
"""Ordered as by Kueue v0.19.2 `CompareDRS`: among borrowers of weight 0, the unweighted ratio decides."""
INFINITE_SHARE = 2**63 - 1
_NO_SHARE = (0.0, 0.0)


class Dominant(Struct, frozen=True, gc=False):
    """The resource of which it borrows the largest part of what its parent could lend, over all flavors."""

    resource: str
    borrowed: int
    lendable: int


def dominant(usage: KueueUsage, member: Member) -> Dominant | None:
    """Mirrors Kueue v0.19.2 `dominantResourceShare` and `calculateLendable`."""
    if member.parent is None or member.cycle:
        return None
    borrowed, lendable = _borrowed(member, usage.used_by(member)), _lendable(member.parent)
    each = [Dominant(name, borrowed[name], lendable[name]) for name in sorted(borrowed) if name in lendable]
    return max(each, key=lambda resource: _ratio(resource.borrowed, resource.lendable), default=None)


def precise_share(usage: KueueUsage, member: Member) -> Share:
    return share_at(member, usage.used_by(member))


def share_at(member: Member, used: Charge) -> Share:
    """The share that it has if it uses so much."""
    if member.parent is None or member.cycle or not (borrowed := _borrowed(member, used)):
        return _NO_SHARE
    lendable, ratio = _lendable(member.parent), 0.0
    for resource, amount in borrowed.items():
        if resource in lendable and (each := _ratio(amount, lendable[resource])) > ratio:
            ratio = each
    if not ratio:
        return _NO_SHARE
    return (ratio / member.weight, 0.0) if member.weight else (math.inf, ratio)


def weighted_share(settings: KueueSettings, usage: KueueUsage, member: Member) -> int:
    """What Kueue publishes as `status.fairSharing.weightedShare`."""
    if settings.version >= (0, 13, 5):
        share = precise_share(usage, member)[0]
        return INFINITE_SHARE if math.isinf(share) else math.ceil(share)
    borrows = member.parent is not None and not member.cycle and bool(_borrowed(member, usage.used_by(member)))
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
    return {resource: amount for resource, amount in lendable.items() if amount > 0}


def _ratio(borrowed: int, lendable: int) -> float:
    """In float64, as Kueue computes it."""
    return borrowed * 1000.0 / lendable


def _borrowed(member: Member, used: Charge) -> dict[str, int]:
    """Usage of a pair for which it has no quota at all does not count."""
    borrowed: dict[str, int] = {}
    quota = member.subtree
    for pair, amount in used.items():
        if (over := amount - quota.get(pair, amount)) > 0:
            borrowed[pair.resource] = borrowed.get(pair.resource, 0) + over
    return borrowed
