"""Which reservations a Workload may preempt, and the rule that protects each of the others."""

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime

from dashboard.model.kueue import Workload
from dashboard.quota.kueue.applicant import Applicant
from dashboard.quota.kueue.settings import KueueSettings
from dashboard.quota.kueue.tree import Member, Pair
from dashboard.quota.kueue.usage import Holding, KueueUsage

_LONG_AGO = datetime.min.replace(tzinfo=UTC)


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
            newer = queued_at(settings, holding.workload) > (applicant.queued or _LONG_AGO)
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
    return any(usage.over(member, pair) > 0 for pair in pairs)


def branch(queue: Member, other: Member) -> Sequence[Member]:
    """`queue` and its ancestors, up to but without the first that it shares with `other`."""
    if queue.parent is other.parent:
        return () if queue is other else (queue,)
    return [member for member in queue.path if member not in other.path]


def victim_order(holding: Holding) -> tuple[bool, int, float, str]:
    """Mirrors Kueue v0.19.2 `CandidatesOrdering`, within one class of victims."""
    workload = holding.workload
    return not workload.evicted, workload.spec.priority, -holding.since.timestamp(), workload.uid


def holders_in(usage: KueueUsage, queue: Member, pairs: frozenset[Pair]) -> Sequence[Holding]:
    """In the order in which they would be taken."""
    key = holders_in, queue, pairs
    if key not in usage.memo:
        usage.memo[key] = sorted((h for h in usage.holdings(queue) if not pairs.isdisjoint(h.charge)), key=victim_order)
    found: Sequence[Holding] = usage.memo[key]
    return found


def borrowers_in(usage: KueueUsage, root: Member, pairs: frozenset[Pair]) -> Sequence[Holding]:
    """The reservations of the tree's active queues that borrow, in the order in which they would be taken."""
    key = borrowers_in, root, pairs
    if key not in usage.memo:
        queues = (queue for queue in root.walk() if queue.queue and not queue.inactive and borrows(usage, queue, pairs))
        usage.memo[key] = sorted((h for queue in queues for h in holders_in(usage, queue, pairs)), key=victim_order)
    found: Sequence[Holding] = usage.memo[key]
    return found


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
    if applicant.queue.within_policy == "Never":
        return []
    return list(allowed(settings, applicant, holders_in(usage, applicant.queue, pairs), applicant.priority))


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
        return f"{field} is {policy}, and it has the same priority ({theirs}) but was queued earlier"
    return f"{field} is {policy}, and its priority {theirs} is not below this job's {applicant.priority}"
