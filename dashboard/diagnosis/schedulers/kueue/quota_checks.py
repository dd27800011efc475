"""Whether the quota is there, and if not, who has it and why they keep it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec import structs

from dashboard.diagnosis.blockers import MOST_BLOCKERS, blocker
from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.schedulers.kueue.case import KueueCase, nearest_of
from dashboard.diagnosis.schedulers.kueue.holders import as_blocker, borrowed_holdings, holdings_below
from dashboard.diagnosis.schedulers.kueue.shortage_text import notes_on, summary_of
from dashboard.diagnosis.schedulers.kueue.state import assumptions, idle_usage, settings_of, usage_of
from dashboard.diagnosis.verdict import Blocker, Blockers, Cause, Need, Outcome, Unchecked
from dashboard.model.kueue import ClusterQueue, Cohort, Workload
from dashboard.model.quantity import format_quantity
from dashboard.model.snapshot import State
from dashboard.model.words import listed
from dashboard.quota.kueue.admission import attempt
from dashboard.quota.kueue.applicant import Applicant
from dashboard.quota.kueue.headroom import Limit, LimitKind, binding_limit, largest_keeper
from dashboard.quota.kueue.preemption import protection
from dashboard.quota.kueue.shortage import Shortfall, Why
from dashboard.quota.kueue.tree import Member, Pair
from dashboard.quota.kueue.usage import Holding

_CODES = {
    Why.EXCEEDS_CEILING: "kueue/exceeds-max-quota",
    Why.LENT: "kueue/quota-lent",
    Why.BORROWING_LIMIT: "kueue/borrowing-limit",
    Why.LENDING_LIMIT: "kueue/lending-limit",
    Why.IN_USE: "kueue/quota-in-use",
}
_PREEMPTOR = re.compile(r"\(UID: ([^,)]+)")


def exceeds_max_quota(case: KueueCase) -> Iterator[Outcome]:
    yield from (cause for cause in _shortages(case) if cause.code == _CODES[Why.EXCEEDS_CEILING])


def awaiting_preemption(case: KueueCase) -> Iterator[Outcome]:
    victims = _victims_by_preemptor(case.index).get(case.workload.uid)
    if victims:
        one = len(victims) == 1
        yield Cause(
            "kueue/awaiting-preemption",
            f"Kueue has preempted {listed([victim.title for victim in victims])} for it, and admits it once "
            f"{'that job has' if one else 'those jobs have'} stopped and released the quota.",
            {"blocked_by": victims[0].ref},
            Blockers(tuple(blocker(case.index, victim) for victim in victims[:MOST_BLOCKERS]), len(victims)),
            root=victims[0].ref,
        )


def quota_short(case: KueueCase) -> Iterator[Outcome]:
    """Lent, then a borrowing limit, then a lending limit, then in use: see `Why`."""
    yield from (cause for cause in _shortages(case) if cause.code != _CODES[Why.EXCEEDS_CEILING])
    if case.applicant is None:
        return
    tree = (ClusterQueue, Cohort) if case.applicant.queue.parent else ()
    for unchecked in (
        unread(case.snapshot, "its cohort's quota", *tree),
        unread(case.snapshot, "free quota", Workload),
    ):
        if unchecked:
            yield unchecked
    complete = not any(ask.uncovered or not all(want.flavors for want in ask.wants) for ask in case.applicant.asks)
    if complete and case.attempt and not case.attempt.fits and not nearest_of(case.index, case.applicant).shortfalls:
        yield Unchecked(
            "some choice of flavors for its pod sets would fit, but Kueue takes them in order and may miss it"
        )


def _shortages(case: KueueCase) -> Sequence[Cause]:
    if case.applicant is None or (case.attempt and case.attempt.fits):
        return ()
    # An unread peer or Cohort may hold the very quota that seems to be lacking. A file without Cohorts says so.
    hidden = not case.snapshot.complete(ClusterQueue) or not (
        case.snapshot.complete(Cohort) or case.snapshot.coverage(Cohort).state is State.NOT_IN_INPUT
    )
    return () if hidden and case.applicant.queue.parent else _causes(case.index, case.applicant)


@per_index
def _causes(index: Index, applicant: Applicant) -> Sequence[Cause]:
    worst: dict[Why, Shortfall] = {}
    shortfalls = nearest_of(index, applicant).shortfalls
    for shortfall in shortfalls:
        worst.setdefault(shortfall.why, shortfall)
    never = worst.get(Why.EXCEEDS_CEILING)
    if never and never.available < never.ceiling:
        worst[Why.IN_USE] = structs.replace(never, why=Why.IN_USE)
    needs = tuple(_need(shortfall) for shortfall in shortfalls)
    return [_cause(index, applicant, worst[why], needs) for why in sorted(worst)]


def _need(shortfall: Shortfall) -> Need:
    flavor, resource = shortfall.pair
    where = f"{'the most ' if shortfall.why is Why.EXCEEDS_CEILING else ''}quota of flavor {flavor}"
    return Need(resource, where, shortfall.requested, shortfall.requested - shortfall.short_by)


def _cause(index: Index, applicant: Applicant, shortfall: Shortfall, needs: tuple[Need, ...]) -> Cause:
    queue, pair = applicant.queue, shortfall.pair
    limit = _limit(index, applicant, shortfall)
    holdings = _in_the_way(index, applicant, shortfall, limit)
    amounts = {key: getattr(shortfall, key) for key in ("requested", "short_by", "available", "ceiling")}
    facts = {"resource": pair.resource, "flavor": pair.flavor}
    facts |= {key: format_quantity(pair.resource, amount) for key, amount in amounts.items()}
    facts |= {"limited_by": limit.kind.value, "limit_on": limit.on.ref}
    if shortfall.why is Why.LENT:
        facts |= {"reclaim_policy": queue.reclaim_policy} | ({"borrower": holdings[0].queue.name} if holdings else {})
    blockers = _blockers(index, applicant, shortfall, holdings)
    return Cause(
        _CODES[shortfall.why],
        summary_of(index, applicant, shortfall, limit),
        facts,
        blockers,
        root=_at_fault(queue, shortfall.why, limit).ref,
        notes=(*notes_on(index, applicant, shortfall, limit, blockers), *assumptions(index)),
        needs=needs,
    )


def _at_fault(queue: Member, why: Why, limit: Limit) -> Member:
    if why in (Why.EXCEEDS_CEILING, Why.LENT):
        return queue
    return queue.root if why is Why.IN_USE and limit.kind is LimitKind.LENDING else limit.on


def _limit(index: Index, applicant: Applicant, shortfall: Shortfall) -> Limit:
    queue, pair = applicant.queue, shortfall.pair
    usage = idle_usage(index) if shortfall.why is Why.EXCEEDS_CEILING else usage_of(index)
    if shortfall.why is Why.LENDING_LIMIT and (keeper := largest_keeper(usage, queue, pair)):
        return Limit(LimitKind.LENDING, keeper)
    return binding_limit(usage, queue, pair)


def _in_the_way(index: Index, applicant: Applicant, shortfall: Shortfall, limit: Limit) -> Sequence[Holding]:
    root, pair = applicant.queue.root, shortfall.pair
    if shortfall.why is Why.EXCEEDS_CEILING:
        return ()
    scope = limit.on if limit.kind is LimitKind.BORROWING else root
    borrowed = borrowed_holdings(index, scope, pair) if shortfall.why is Why.LENT else ()
    return borrowed or holdings_below(index, scope, pair)


def _blockers(index: Index, applicant: Applicant, shortfall: Shortfall, holdings: Sequence[Holding]) -> Blockers:
    settings, usage, pair = settings_of(index), usage_of(index), shortfall.pair
    victims = attempt(settings, usage, applicant).victims
    largest = []
    for holding in holdings[:MOST_BLOCKERS]:
        rule = "" if victims else protection(settings, usage, applicant, holding, pair, shortfall.requested)
        largest.append(_protected(index, holding, pair, rule))
    return Blockers(tuple(largest), len(holdings))


@per_index
def _protected(index: Index, holding: Holding, pair: Pair, rule: str) -> Blocker:
    return structs.replace(as_blocker(index, holding, pair), protected_by=rule)


@per_index
def _victims_by_preemptor(index: Index) -> Mapping[str, Sequence[Job]]:
    victims = defaultdict(list)
    for workload in index.snapshot.all(Workload):
        evicted = workload.status.condition("Evicted")
        preempted = evicted and evicted.status == "True" and evicted.reason == "Preempted" and workload.reserved
        if evicted and preempted and (match := _PREEMPTOR.search(evicted.message)):
            victims[match[1]].append(index.job_of(workload))
    return victims
