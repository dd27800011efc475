"""Whether the quota is there, and if not, who has it and why they keep it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec import structs

from dashboard.diagnosis.blockers import MOST_BLOCKERS, blocker
from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, Lesson, Party, Stage
from dashboard.diagnosis.facts import Amount, BlockedBy, Shortage
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.schedulers.kueue.case import KueueCase, nearest_of
from dashboard.diagnosis.schedulers.kueue.holders import as_blocker, borrowed_holdings, holdings_below
from dashboard.diagnosis.schedulers.kueue.shortage_text import notes_on, summary_of
from dashboard.diagnosis.schedulers.kueue.state import assumptions, idle_usage, settings_of, usage_around
from dashboard.diagnosis.verdict import Blocker, Blockers, Cause, Need, Outcome, Outlook, Unchecked
from dashboard.model.kueue import ClusterQueue, Cohort, Workload
from dashboard.model.sentence import say
from dashboard.model.snapshot import State
from dashboard.model.words import listed
from dashboard.quota.kueue.admission import attempt
from dashboard.quota.kueue.applicant import Applicant
from dashboard.quota.kueue.headroom import Limit, LimitKind, binding_limit, largest_keeper
from dashboard.quota.kueue.preemption import protection
from dashboard.quota.kueue.shortage import Shortfall, Why
from dashboard.quota.kueue.tree import Member, Pair
from dashboard.quota.kueue.usage import Holding


class QuotaShortage(Shortage, frozen=True, kw_only=True):
    flavor: str
    requested: Amount
    available: Amount
    ceiling: Amount
    limited_by: str
    limit_on: str
    reclaim_policy: str = ""
    borrower: str = ""


EXCEEDS_MAX_QUOTA = CauseType(
    code="kueue/exceeds-max-quota",
    title="Larger than the queue can ever get",
    meaning="The job would not fit even if nothing else ran, so waiting never helps.",
    detected=(
        "On every eligible flavor, its request is above the queue's ceiling: its own quota and all that it may borrow."
    ),
    fix="Shrink the job, or raise the quota or limit that binds.",
    limits="In a pasted file, the cohort's other queues may be missing, which makes the ceiling look lower.",
    lesson=Lesson.LIMITS,
    stage=Stage.QUOTA,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=QuotaShortage,
)
QUOTA_LENT = CauseType(
    code="kueue/quota-lent",
    title="The queue's own quota is lent out",
    meaning="The job is within its queue's nominal quota, but other queues have borrowed it.",
    detected="The request is above what is available, yet the queue's usage with it stays within `nominalQuota`.",
    fix=(
        "Set `preemption.reclaimWithinCohort: Any`, or keep quota back with a `lendingLimit`. Under "
        "`LowerPriority`, the job must outrank the borrowers."
    ),
    limits="Lending is into a pool, so no borrower holds this queue's quota in particular.",
    lesson=Lesson.RECLAIM,
    stage=Stage.QUOTA,
    outlook=Outlook.WAITING,
    party=Party.PLATFORM,
    facts=QuotaShortage,
)
BORROWING_LIMIT = CauseType(
    code="kueue/borrowing-limit",
    title="At a borrowing limit",
    meaning="The cohort has the quota free, but the queue or a Cohort above it may not borrow more.",
    detected="The request is above what is available, and would fit without the `borrowingLimit`s.",
    fix="Wait for jobs under that limit to end, or raise it by the shortfall.",
    limits="Where limits are nested, raising one may reveal the next.",
    lesson=Lesson.LIMITS,
    stage=Stage.QUOTA,
    outlook=Outlook.WAITING,
    party=Party.PLATFORM,
    facts=QuotaShortage,
)
LENDING_LIMIT = CauseType(
    code="kueue/lending-limit",
    title="A peer keeps idle quota back",
    meaning="Enough quota is idle, but its owner does not lend it.",
    detected="The request is above what is available, and would fit without the tree's `lendingLimit`s.",
    fix="Wait, or ask the owner to raise its `lendingLimit`.",
    limits="The peer that keeps the most is named; several may have to raise theirs.",
    lesson=Lesson.LIMITS,
    stage=Stage.QUOTA,
    outlook=Outlook.WAITING,
    party=Party.PLATFORM,
    facts=QuotaShortage,
)
QUOTA_IN_USE = CauseType(
    code="kueue/quota-in-use",
    title="Quota is in use",
    meaning="Other jobs hold the quota that this one needs.",
    detected=(
        "The request is above what is available and within the ceiling, and lifting no one kind of limit would "
        "make it fit."
    ),
    fix="Wait, end holders that run nothing, allow preemption, or add the shortfall to the quota.",
    limits="It counts quota that is reserved, not real load, and cannot say when the holders will end.",
    lesson=Lesson.COHORT_QUOTA_ADDS,
    stage=Stage.QUOTA,
    outlook=Outlook.WAITING,
    party=Party.PLATFORM,
    facts=QuotaShortage,
)
AWAITING_PREEMPTION = CauseType(
    code="kueue/awaiting-preemption",
    title="Waiting for preempted jobs to stop",
    meaning="Kueue has evicted other jobs for this one, and they still hold their quota.",
    detected="A Workload with quota is evicted as `Preempted`, and its message has this Workload's uid.",
    fix="Wait. If it takes long, see why the victim's pods or its controller do not stop.",
    limits="Another job may take the quota first.",
    lesson=Lesson.RECLAIM,
    stage=Stage.QUOTA,
    outlook=Outlook.WAITING,
    party=Party.PLATFORM,
    facts=BlockedBy,
)


_CAUSES = {
    Why.EXCEEDS_CEILING: EXCEEDS_MAX_QUOTA,
    Why.LENT: QUOTA_LENT,
    Why.BORROWING_LIMIT: BORROWING_LIMIT,
    Why.LENDING_LIMIT: LENDING_LIMIT,
    Why.IN_USE: QUOTA_IN_USE,
}
_PREEMPTOR = re.compile(r"\(UID: ([^,)]+)")


def exceeds_max_quota(case: KueueCase) -> Iterator[Outcome]:
    yield from (cause for cause in _shortages(case) if cause.type is EXCEEDS_MAX_QUOTA)


def awaiting_preemption(case: KueueCase) -> Iterator[Outcome]:
    victims = victims_by_preemptor(case.index).get(case.workload.uid)
    if victims:
        one = len(victims) == 1
        yield AWAITING_PREEMPTION(
            BlockedBy(blocked_by=victims[0].ref),
            say(
                "Kueue has preempted ",
                listed([victim.mention for victim in victims]),
                f" for it, and admits it once {('that job has' if one else 'those jobs have')} "
                "stopped and released the quota.",
            ),
            blockers=Blockers(tuple(blocker(case.index, victim) for victim in victims[:MOST_BLOCKERS]), len(victims)),
            root=victims[0].ref,
        )
    elif case.settings.gates.get("PrioritizePreemptorWorkloads") and victims_by_preemptor(case.index):
        yield Unchecked("under PrioritizePreemptorWorkloads a job that has preempted goes first, which is not modelled")


def quota_short(case: KueueCase) -> Iterator[Outcome]:
    """Lent, then a borrowing limit, then a lending limit, then in use: see `Why`."""
    yield from (cause for cause in _shortages(case) if cause.type is not EXCEEDS_MAX_QUOTA)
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
    where = f"the queue's {'ceiling' if shortfall.why is Why.EXCEEDS_CEILING else 'free quota'} on flavor {flavor}"
    return Need(resource, where, shortfall.requested, shortfall.requested - shortfall.short_by)


def _cause(index: Index, applicant: Applicant, shortfall: Shortfall, needs: tuple[Need, ...]) -> Cause:
    queue, pair = applicant.queue, shortfall.pair
    limit = _limit(index, applicant, shortfall)
    holdings = _in_the_way(index, applicant, shortfall, limit)
    lent = shortfall.why is Why.LENT
    blockers = _blockers(index, applicant, shortfall, holdings)
    return _CAUSES[shortfall.why](
        QuotaShortage(
            resource=pair.resource,
            flavor=pair.flavor,
            requested=shortfall.requested,
            short_by=shortfall.short_by,
            available=shortfall.available,
            ceiling=shortfall.ceiling,
            limited_by=limit.kind.value,
            limit_on=limit.on.ref,
            reclaim_policy=queue.reclaim_policy if lent else "",
            borrower=holdings[0].queue.name if lent and holdings else "",
        ),
        summary_of(index, applicant, shortfall, limit),
        blockers=blockers,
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
    usage = idle_usage(index, queue.root) if shortfall.why is Why.EXCEEDS_CEILING else usage_around(index, queue)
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
    settings, usage, pair = settings_of(index), usage_around(index, applicant.queue), shortfall.pair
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
def victims_by_preemptor(index: Index) -> Mapping[str, Sequence[Job]]:
    victims = defaultdict(list)
    for workload in index.snapshot.all(Workload):
        evicted = workload.status.condition("Evicted")
        preempted = evicted and evicted.status == "True" and evicted.reason == "Preempted" and workload.reserved
        if evicted and preempted and (match := _PREEMPTOR.search(evicted.message)):
            victims[match[1]].append(index.job_of(workload))
    return victims
