"""What a queue can get now, what it could ever get, and which limit decides each."""

from enum import StrEnum

from msgspec import Struct

from dashboard.model.memo import memoised
from dashboard.quota.kueue.tree import Member, Pair
from dashboard.quota.kueue.usage import Charge, KueueUsage

_IDLE = KueueUsage()


class LimitKind(StrEnum):
    NOMINAL = "nominalQuota"
    """A queue with no cohort has only its own."""
    COHORT = "cohort"
    """All the quota of the tree."""
    BORROWING = "borrowingLimit"
    LENDING = "lendingLimit"
    INACTIVE = "inactive"


class Limit(Struct, frozen=True):
    kind: LimitKind
    on: Member


def headroom(usage: KueueUsage, member: Member, pair: Pair, *, borrowing: bool = True, lending: bool = True) -> int:
    """Mirrors Kueue v0.19.2 `available`, inactive or not. It is negative where quota was cut below usage.

    `borrowing=False` and `lending=False` ask what it would be without those limits.
    """
    return _descend(usage, member, pair, borrowing, lending)[0]


def available(usage: KueueUsage, member: Member, pair: Pair) -> int:
    """As if it were active."""
    room = _descend(usage, member, pair, True, True)[0]
    return room if room > 0 else 0


@memoised
def ceiling(member: Member, pair: Pair) -> int:
    """Kueue's `potentialAvailable`, which is what is available while nothing runs. As if it were active."""
    return _descend(_IDLE, member, pair, True, True)[0]


def fits(usage: KueueUsage, queue: Member, charge: Charge, borrowing: bool = True) -> bool:
    """With `borrowing=False` it must also stay within the queue's nominal quota."""
    for pair, amount in charge.items():
        if amount > available(usage, queue, pair) or not (borrowing or usage.over(queue, pair) + amount <= 0):
            return False
    return True


def binding_limit(usage: KueueUsage, member: Member, pair: Pair) -> Limit:
    """What decides `available`; with an empty Usage, the ceiling."""
    room, cap = _descend(usage, member, pair, True, True)
    if cap:
        return Limit(LimitKind.BORROWING, cap)
    if member.parent is None:
        return Limit(LimitKind.NOMINAL, member)
    if headroom(usage, member, pair, lending=False) > max(0, room) and (keeper := largest_keeper(usage, member, pair)):
        return Limit(LimitKind.LENDING, keeper)
    return Limit(LimitKind.COHORT, member.root)


def largest_keeper(usage: KueueUsage, member: Member, pair: Pair) -> Member | None:
    """The peer whose lendingLimit withholds the most idle quota from it."""
    key = largest_keeper, member.root, pair
    if key not in usage.memo:
        idle = {peer: amount for peer in member.root.walk() if (amount := idle_kept(usage, peer, pair))}
        usage.memo[key] = sorted(idle, key=lambda peer: -idle[peer])
    return next((keeper for keeper in usage.memo[key] if keeper not in member.path), None)


def idle_kept(usage: KueueUsage, member: Member, pair: Pair) -> int:
    return max(0, member.kept.get(pair, 0) - usage.used(member, pair))


def _descend(
    usage: KueueUsage, member: Member, pair: Pair, borrowing: bool, lending: bool
) -> tuple[int, Member | None]:
    """The headroom, and the Member whose borrowingLimit cut it last."""
    room, cap = 0, None
    for step in reversed(member.path):
        if step.parent and not step.has_limits:
            continue
        quota = (step.subtree if lending else step.total).get(pair, 0)
        used = usage.used(step, pair) if lending else usage.used_below(step, pair)
        if step.parent is None:
            room = quota - used
            continue
        if lending and (kept := step.kept.get(pair)):
            room += max(0, kept - used)
        limit = step.limits(pair).borrowing
        if borrowing and limit is not None and quota + limit - used < room:
            room, cap = quota + limit - used, step
    return room, cap
