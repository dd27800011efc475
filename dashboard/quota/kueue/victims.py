"""Which reservations a Workload may preempt, and the rule that protects each of the others."""

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain
from operator import attrgetter

from dashboard.model.kueue import Workload
from dashboard.model.memo import memoised
from dashboard.quota.kueue.applicant import Applicant
from dashboard.quota.kueue.settings import KueueSettings
from dashboard.quota.kueue.tree import Member, Pair
from dashboard.quota.kueue.usage import Holding, Holdings, KueueUsage

Clears = Callable[[Sequence[Holding]], bool]
"""Whether a Workload has room in its topology once these are gone."""

_LONG_AGO = datetime.min.replace(tzinfo=UTC)
_BUFFER_SECONDS = 300
_ORDER = attrgetter("order")


def queued_at(settings: KueueSettings, workload: Workload) -> datetime:
    """Mirrors Kueue v0.19.2 `GetQueueOrderTimestamp`."""
    evicted = workload.status.condition("Evicted")
    if evicted and evicted.status == "True" and evicted.last_transition_time:
        by_eviction = settings.config.wait_for_pods_ready.requeuing_strategy.timestamp != "Creation"
        if evicted.reason == "AdmissionCheck" or (evicted.reason == "PodsReadyTimeout" and by_eviction):
            return evicted.last_transition_time
    # A manifest that was never applied would join the line at its end.
    return workload.created or datetime.max.replace(tzinfo=UTC)


def policy_allows(settings: KueueSettings, applicant: Applicant, holding: Holding) -> bool:
    """Mirrors Kueue v0.19.2 `SatisfiesPreemptionPolicy`. Only the preemptor's queue has a say."""
    queue, priority = applicant.queue, holding.workload.spec.priority
    match queue.within_policy if holding.queue is queue else queue.reclaim_policy:
        case "Any":
            return True
        case "LowerPriority":
            return priority < applicant.priority
        case "LowerOrNewerEqualPriority":
            lead = queued_at(settings, holding.workload) - (applicant.queued or _LONG_AGO)
            newer = lead.total_seconds() > _BUFFER_SECONDS * settings.gates.get("SchedulerTimestampPreemptionBuffer", 0)
            return priority < applicant.priority or (priority == applicant.priority and newer)
    return False


def borrows_while_preempting(queue: Member) -> bool:
    written = queue.preemption.borrow_within_cohort
    return written is not None and written.policy != "Never"


def priority_bound(applicant: Applicant) -> int | None:
    """The highest priority that `borrowWithinCohort` lets it evict; None if that policy is Never."""
    written = applicant.queue.preemption.borrow_within_cohort
    if written is None or written.policy == "Never":
        return None
    threshold = written.max_priority_threshold
    return applicant.priority - 1 if threshold is None else min(threshold, applicant.priority - 1)


def borrows(usage: KueueUsage, member: Member, pairs: Collection[Pair]) -> bool:
    used, quota = usage.used_by(member), member.subtree
    return any(used.get(pair, 0) > quota.get(pair, 0) for pair in pairs)


def branch(queue: Member, other: Member) -> Sequence[Member]:
    """`queue` and its ancestors, up to but without the first that it shares with `other`."""
    if queue.parent is other.parent:
        return () if queue is other else (queue,)
    return [member for member in queue.path if member not in other.path]


def holders_in(usage: KueueUsage, queue: Member, pairs: frozenset[Pair]) -> Sequence[Holding]:
    """In the order in which they would be taken."""
    return _holders_among(usage.held_in(queue), pairs)


@memoised
def _holders_among(holdings: Holdings, pairs: frozenset[Pair]) -> Sequence[Holding]:
    return sorted([each for each in holdings.each if not pairs.isdisjoint(each.charge)], key=_ORDER)


@memoised
def borrowers_in(usage: KueueUsage, root: Member, pairs: frozenset[Pair]) -> Sequence[Holding]:
    """The reservations of the tree's active queues that borrow, in the order in which they would be taken."""
    queues = (queue for queue in root.walk() if queue.queue and borrows(usage, queue, pairs) and not queue.inactive)
    return sorted([each for queue in queues for each in holders_in(usage, queue, pairs)], key=_ORDER)


def allowed(
    settings: KueueSettings, applicant: Applicant, ordered: Sequence[Holding], highest: float
) -> Iterator[Holding]:
    """Those that the policy allows, up to a priority. Lazy, as a few victims are usually enough."""
    for holding in ordered:
        if holding.workload.spec.priority > highest:
            if not holding.workload.evicted:
                return
        elif policy_allows(settings, applicant, holding):
            yield holding


def own_victims(
    settings: KueueSettings, usage: KueueUsage, applicant: Applicant, pairs: frozenset[Pair]
) -> list[Holding]:
    policy = applicant.queue.within_policy
    if policy == "Never":
        return []
    highest = applicant.priority - (policy == "LowerPriority")
    return list(allowed(settings, applicant, holders_in(usage, applicant.queue, pairs), highest))


def candidates(
    settings: KueueSettings, usage: KueueUsage, applicant: Applicant, pairs: frozenset[Pair]
) -> frozenset[Holding]:
    """All that its queue's policies let it preempt. The rules on borrowing and on fair shares may leave it fewer."""
    queue = applicant.queue
    key = candidates, queue, applicant.priority, applicant.queued, pairs
    if key not in usage.memo:
        others = borrowers_in(usage, queue.root, pairs) if queue.reclaim_policy != "Never" else ()
        found = chain(holders_in(usage, queue, pairs), others)
        usage.memo[key] = frozenset(
            each
            for each in found
            if policy_allows(settings, applicant, each)
            and all(borrows(usage, member, pairs) for member in branch(each.queue, queue))
        )
    known: frozenset[Holding] = usage.memo[key]
    return known


def forbidden_by(settings: KueueSettings, usage: KueueUsage, applicant: Applicant, holding: Holding, pair: Pair) -> str:
    """The rule that keeps it from being a candidate, as a clause. Empty if it is one."""
    queue, theirs = applicant.queue, holding.workload.spec.priority
    own = holding.queue is queue
    field, policy = (
        ("withinClusterQueue", queue.within_policy) if own else ("reclaimWithinCohort", queue.reclaim_policy)
    )
    for member in branch(holding.queue, queue):
        if usage.over(member, pair) <= 0:
            return f"{member.title} is within its own quota"
    if policy == "Never":
        return f"{field} of {queue.name} is Never"
    if not own and holding.queue.inactive:
        return f"{holding.queue.title} is inactive, and Kueue preempts nothing in an inactive queue"
    if policy_allows(settings, applicant, holding):
        return ""
    if policy == "LowerOrNewerEqualPriority" and theirs == applicant.priority:
        later = ", or under 5 minutes later" * settings.gates.get("SchedulerTimestampPreemptionBuffer", False)
        return f"{field} is {policy}, and it has the same priority ({theirs}) but was queued earlier{later}"
    return f"{field} is {policy}, and its priority {theirs} is not below this job's {applicant.priority}"
