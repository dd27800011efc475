"""For a Workload that does not fit: the flavors on which it comes nearest, and what it lacks there."""

from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from itertools import islice, product

from msgspec import Struct

from dashboard.quota.kueue.admission import Flavors
from dashboard.quota.kueue.applicant import Applicant, Ask, Want
from dashboard.quota.kueue.headroom import available, ceiling, headroom
from dashboard.quota.kueue.tree import Member, Pair
from dashboard.quota.kueue.usage import KueueUsage

_MOST_COMBINATIONS = 64


class Why(IntEnum):
    """In the order in which they are reported."""

    EXCEEDS_CEILING = 0
    LENT = 1
    BORROWING_LIMIT = 2
    LENDING_LIMIT = 3
    IN_USE = 4


class Shortfall(Struct, frozen=True, gc=False):
    pair: Pair
    requested: int
    available: int
    ceiling: int
    why: Why

    @property
    def short_by(self) -> int:
        return self.requested - (self.ceiling if self.why is Why.EXCEEDS_CEILING else self.available)


class Nearest(Struct, frozen=True, gc=False):
    flavors: Flavors
    shortfalls: tuple[Shortfall, ...]
    """By `why`, then the one that lacks the largest share of its request."""
    elsewhere: tuple[Shortfall, ...]
    """The worst lack on each other flavor that would take all the pod sets."""


def nearest(usage: KueueUsage, applicant: Applicant) -> Nearest:
    """At its smallest size. Uncovered resources are left out, and where no flavor is eligible, all are."""
    groups: dict[int, list[tuple[Ask, Want]]] = defaultdict(list)
    for ask in applicant.asks:
        for want in ask.wants:
            groups[want.group].append((ask, want))
    flavors: dict[str, dict[str, str]] = {ask.name: {} for ask in applicant.asks}
    shortfalls: list[Shortfall] = []
    elsewhere: list[Shortfall] = []
    for parts in groups.values():
        lacks = {choice: _shortfalls(usage, applicant, parts, choice) for choice in _choices(parts)}
        if not lacks:
            continue
        best = min(lacks, key=lambda choice: _distance(lacks[choice], parts))
        shortfalls += lacks[best]
        if lacks[best]:
            elsewhere += [lacks[c][0] for c in lacks if len(set(c)) == 1 and c[0] != lacks[best][0].pair.flavor]
        for (ask, want), flavor in zip(parts, best, strict=True):
            flavors[ask.name] |= {resource: flavor for resource, _ in want.amounts}
    return Nearest(flavors, tuple(sorted(shortfalls, key=_severity)), tuple(elsewhere))


def _choices(parts: Sequence[tuple[Ask, Want]]) -> list[tuple[str, ...]]:
    """A flavor for each pod set; first those where all share one."""
    options = [want.flavors or tuple(rejection.flavor for rejection in want.rejections) for _, want in parts]
    shared = [(flavor,) * len(parts) for flavor in options[0] if all(flavor in each for each in options)]
    return list(dict.fromkeys([*shared, *islice(product(*options), _MOST_COMBINATIONS)]))


def _shortfalls(
    usage: KueueUsage, applicant: Applicant, parts: Sequence[tuple[Ask, Want]], choice: Sequence[str]
) -> list[Shortfall]:
    charge: dict[Pair, int] = defaultdict(int)
    for (ask, want), flavor in zip(parts, choice, strict=True):
        for resource, amount in want.amounts:
            charge[Pair(flavor, resource)] += amount * ask.min_count
    queue, found = applicant.queue, []
    for pair, requested in charge.items():
        if requested > (now := available(usage, queue, pair)):
            ever = max(ceiling(queue, pair) - dict(applicant.held).get(pair, 0), 0)
            why = Why.EXCEEDS_CEILING if requested > ever else _why(usage, queue, pair, requested)
            found.append(Shortfall(pair, requested, now, ever, why))
    return sorted(found, key=_severity)


def _why(usage: KueueUsage, queue: Member, pair: Pair, requested: int) -> Why:
    if usage.over(queue, pair) + requested <= 0:
        return Why.LENT
    if requested <= headroom(usage, queue, pair, borrowing=False):
        return Why.BORROWING_LIMIT
    return Why.LENDING_LIMIT if requested <= headroom(usage, queue, pair, lending=False) else Why.IN_USE


def _severity(shortfall: Shortfall) -> tuple[Why, float]:
    return shortfall.why, -shortfall.short_by / shortfall.requested


def _distance(shortfalls: Sequence[Shortfall], parts: Sequence[tuple[Ask, Want]]) -> tuple[bool, float]:
    whole: dict[str, int] = defaultdict(int)
    for ask, want in parts:
        for resource, amount in want.amounts:
            whole[resource] += amount * ask.min_count
    never = [each for each in shortfalls if each.why is Why.EXCEEDS_CEILING]
    return bool(never), max((each.short_by / whole[each.pair.resource] for each in never or shortfalls), default=0)
