"""Steps for a Workload that its ClusterQueue has too little quota for."""

from collections.abc import Iterator
from dataclasses import replace

from dashboard.diagnosis.diagnose import outcomes
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.schedulers.kueue.case import case_of
from dashboard.diagnosis.schedulers.kueue.order import line
from dashboard.diagnosis.schedulers.kueue.quota_checks import QuotaShortage
from dashboard.diagnosis.schedulers.kueue.state import usage_of
from dashboard.diagnosis.schedulers.kueue.tree_findings import meant_cohort
from dashboard.diagnosis.verdict import Cause
from dashboard.model.quantity import format_quantity
from dashboard.model.sentence import lowered, say
from dashboard.model.words import human, number
from dashboard.quota.kueue.headroom import LimitKind, binding_limit, headroom, idle_kept, largest_keeper
from dashboard.quota.kueue.tree import Member, Pair
from dashboard.whatif.edits import find_quota, set_field
from dashboard.whatif.fixes.resubmit import fewer_pods
from dashboard.whatif.fixes.step import Cost, FixCase, Step

PRIORITY = "priority"
"""The topic of the steps that move a job up its line."""
_LONG_LINE = 3
_LONGEST_LINE_SERVED = 50
"""Behind so many, one of them is all but sure to take the new quota."""


def raise_quota(case: FixCase[QuotaShortage]) -> Iterator[Step]:
    """The limit that binds, else the queue's own quota. Where the line is long, the job also has to pass it."""
    queue = case_of(case.index, case.job).queue
    if queue is None:
        return
    pair, requested = Pair(case.facts.flavor, case.resource), case.facts.requested
    waiting = line(case.index, queue)
    ahead = waiting[: waiting.index(case.job)] if case.job in waiting else ()
    if len(ahead) < _LONGEST_LINE_SERVED:
        # A chain of raises is exact, but takes a replay for each job that gets in first.
        taken = [amount for job in ahead if 0 < (amount := _waits_for(case.index, job, pair)) <= requested]
        yield from _raises(case, queue, pair, requested + (sum(taken) if len(taken) >= _LONG_LINE else 0))
    if len(ahead) >= _LONG_LINE:
        for first, step in zip(outrank(case), _raises(case, queue, pair, requested), strict=False):
            summary = say(first.summary, ", and ", lowered(step.summary))
            yield replace(first, summary=summary, run=first.run + step.run)


def mend_cohort_name(case: FixCase) -> Iterator[Step]:
    member = case_of(case.index, case.job).queue
    if member and (queue := member.queue) and (meant := meant_cohort(case.index, member)):
        path = "/spec/cohortName" if queue.spec.cohort_name else "/spec/cohort"
        summary = f"Set the cohort of {queue.ref} to {meant}, if {queue.parent} is a typo"
        yield Step(summary, Cost.MEND, set_field(queue, path, meant))


def reclaim(case: FixCase) -> Iterator[Step]:
    member = case_of(case.index, case.job).queue
    if member and member.queue and member.reclaim_policy != "Any":
        yield Step(
            f"Set the reclaimWithinCohort of {member.ref} to Any, so that it takes its quota back",
            Cost.RECLAIM,
            set_field(member.queue, "/spec/preemption/reclaimWithinCohort", "Any"),
        )


def outrank(case: FixCase) -> Iterator[Step]:
    """Those before it in line, and those that it may then preempt."""
    workload, queue = case.job.workload, case_of(case.index, case.job).queue
    if workload is None or queue is None:
        return
    rivals = [job for job in line(case.index, queue)[:1] if job is not case.job]
    if queue.within_policy != "Never" or queue.reclaim_policy == "LowerPriority":
        rivals += (blocker.job for blocker in case.cause.blockers.largest)
    priority = max((job.priority + 1 for job in rivals), default=workload.spec.priority)
    if workload.spec.priority < priority < 2**31:
        yield Step(
            f"Raise the priority of {workload.ref} from {case.original(workload).spec.priority} to {priority}",
            Cost.POLICY,
            set_field(workload, "/spec/priority", priority),
            topic=PRIORITY,
        )


def run_fewer(case: FixCase[QuotaShortage]) -> Iterator[Step]:
    requested = case.facts.requested
    return fewer_pods(case, case.job.minimum * case.facts.available // requested if requested else 0)


@per_index
def _waits_for(index: Index, job: Job, pair: Pair) -> int:
    """How much of that quota another job asks for, if the lack of it is what holds that job."""
    cause = next((found for found in outcomes(index, job) if isinstance(found, Cause)), None)
    facts = cause and cause.facts
    return facts.requested if isinstance(facts, QuotaShortage) and (facts.flavor, facts.resource) == pair else 0


def _raises(case: FixCase, queue: Member, pair: Pair, wanted: int) -> Iterator[Step]:
    usage = usage_of(case.index)
    # Not `short_by`: that leaves out what others use, and what a tree is over its quota.
    gap = wanted - headroom(usage, queue, pair)
    limit = binding_limit(usage, queue, pair)
    lends = headroom(usage, queue, pair, borrowing=False) >= wanted
    if limit.kind is LimitKind.BORROWING and (lends or limit.on is not queue):
        yield from _raised(case, limit.on, pair, "borrowingLimit", (limit.on.limits(pair).borrowing or 0) + gap)
    keeper = largest_keeper(usage, queue, pair)
    if keeper and headroom(usage, queue, pair, lending=False) >= wanted and not lends:
        more = min(gap, idle_kept(usage, keeper, pair))
        for step in _raised(case, keeper, pair, "lendingLimit", (keeper.limits(pair).lending or 0) + more):
            yield replace(step, notes=(f"That is for the owners of {keeper.name} to agree to.",))
    # Quota that a Cohort owns is where this tree keeps it, so that is the number to raise.
    pools = [cohort for cohort in queue.path[1:] if cohort.limits(pair).nominal and limit.kind is LimitKind.COHORT]
    owners = [*pools[:1], queue] if not queue.limits(pair).nominal else [queue, *pools[:1]]
    for member in owners:
        yield from _raised(case, member, pair, "nominalQuota", member.limits(pair).nominal + gap)


def _raised(case: FixCase, member: Member, pair: Pair, field: str, amount: int) -> Iterator[Step]:
    if member.object and (found := find_quota(member.object, *pair)):
        path = f"{found[0]}/{field}"
        written = case.written(member.object, path)
        was = f"from {number(pair.resource, written)} " if written is not None else ""
        yield Step(
            f"Raise the {field} of {member.ref} on flavor {pair.flavor} {was}to {human(pair.resource, amount)}",
            Cost.SETTING,
            set_field(member.object, path, format_quantity(pair.resource, amount)),
            topic=member.ref + path,
        )
