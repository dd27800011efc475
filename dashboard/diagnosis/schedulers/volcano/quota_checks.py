"""Checks about the queue's numbers. A gate's refusal is not a cause: each check asks what made the number small."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import islice

from dashboard.diagnosis.blockers import MOST_BLOCKERS, blocker
from dashboard.diagnosis.codes import CauseType, Lesson, Party, Stage, Trait
from dashboard.diagnosis.facts import ExactAmount, QueueShortage, Shortage
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.schedulers.volcano.case import STOCK_SETTINGS_LIMIT, VolcanoCase
from dashboard.diagnosis.schedulers.volcano.derivation import explain_deserved, explain_limit
from dashboard.diagnosis.schedulers.volcano.holders import CLUSTER, Hold, holders, holdings, names, with_protections
from dashboard.diagnosis.schedulers.volcano.state import allocated_to, groups_of
from dashboard.diagnosis.verdict import Blockers, Need, Outcome, Outlook
from dashboard.model.sentence import say
from dashboard.model.words import human, listed, number
from dashboard.quota.volcano.gates import GateRefusal, allocate_refusals, overcommit_factor
from dashboard.quota.volcano.usage import counted


class Overstatement(Shortage, frozen=True, kw_only=True):
    declared: ExactAmount
    needed: ExactAmount


class OverLimit(QueueShortage, frozen=True, kw_only=True):
    limit: ExactAmount
    needed: ExactAmount
    guaranteed_to: str = ""


class HeldByInqueue(QueueShortage, frozen=True, kw_only=True):
    held: ExactAmount
    holder: str


class OverShare(QueueShortage, frozen=True, kw_only=True):
    deserved: ExactAmount


MIN_RESOURCES_OVERSTATED = CauseType(
    code="volcano/min-resources-overstated",
    title="minResources is too high",
    meaning="Volcano lets a group in by what its `minResources` declares, and that is more than its pods ask for.",
    detected="An enqueue gate refuses `minResources`, and would pass the requests of the minimum gang.",
    fix="Set `minResources` to the sum of the minimum gang's requests. Look for a missing unit, such as `m`.",
    limits="Pods that an operator will add later are not known, and `minResources` may be meant to cover them.",
    stage=Stage.QUOTA,
    outlook=None,
    party=Party.TENANT,
    facts=Overstatement,
)
EXCEEDS_CAPABILITY = CauseType(
    code="volcano/exceeds-capability",
    title="Larger than the queue's capability",
    meaning="The smallest gang that may start asks for more than the queue may ever hold. Waiting cannot help.",
    detected="The minimum gang's requests are above the `capability` of its queue, or of a queue above that.",
    fix="Raise the capability, make the job smaller, or submit it to a larger queue.",
    limits=STOCK_SETTINGS_LIMIT,
    lesson=Lesson.VOLCANO_SHARES,
    stage=Stage.QUOTA,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=OverLimit,
)
CAPABILITY_IN_USE = CauseType(
    code="volcano/capability-in-use",
    title="Queue's capability is in use",
    meaning="The job fits its queue's capability, but not beside the jobs that are running there.",
    detected="What the queue or a queue above it has allocated, plus the job's need, is above that `capability`.",
    fix="Wait for jobs in the queue to end, or raise the capability.",
    limits="Where pods were not all read, the allocated amount comes from the queue's status.",
    lesson=Lesson.VOLCANO_SHARES,
    stage=Stage.QUOTA,
    outlook=Outlook.WAITING,
    party=Party.TENANT,
    facts=OverLimit,
    traits=Trait.EVICTION_CURES,
)
RESERVED_BY_GUARANTEE = CauseType(
    code="volcano/reserved-by-guarantee",
    title="Room is guaranteed to other queues",
    meaning="A guarantee is kept for its queue even while that is idle, and lowers every other queue's real limit.",
    detected="The queue's allocated amount plus the job's need is above what the others' guarantees leave.",
    fix="Lower the other queues' guarantees, give this queue one, or add nodes.",
    limits="Needs every Node and Queue.",
    lesson=Lesson.VOLCANO_SHARES,
    stage=Stage.QUOTA,
    outlook=None,
    party=Party.PLATFORM,
    facts=OverLimit,
)
HELD_BY_INQUEUE = CauseType(
    code="volcano/held-by-inqueue",
    title="Booked by groups that do not run",
    meaning="A PodGroup that is `Inqueue` books its `minResources` until it runs or is deleted, even with no pods.",
    detected="The overcommit or queue gate refuses the job, and would pass it without those bookings.",
    fix="Mend or delete the groups that hold the booking.",
    limits=STOCK_SETTINGS_LIMIT,
    stage=Stage.QUOTA,
    outlook=None,
    party=Party.PLATFORM,
    facts=HeldByInqueue,
)
SHARE_USED_UP = CauseType(
    code="volcano/share-used-up",
    title="Queue's share is too small",
    meaning="The proportion plugin holds a queue to its share by weight. Other queues' pods claim their part even "
    "if they can never be placed, so nodes can stand idle.",
    detected="The nodes have room, but the queue's allocated amount plus the job's need is above its share.",
    fix="Raise the queue's `weight`, or remove the other queues' pods that cannot be placed.",
    limits="Shares change whenever a pod is created or ends.",
    lesson=Lesson.VOLCANO_SHARES,
    stage=Stage.QUOTA,
    outlook=None,
    party=Party.PLATFORM,
    facts=OverShare,
    traits=Trait.EVICTION_CURES,
)


def min_resources_overstated(case: VolcanoCase) -> Iterator[Outcome]:
    for refusal in overstated(case)[:1]:
        resource = refusal.resource
        needed = _true_minimum(case)[resource]
        room = max(refusal.bound - refusal.used - refusal.booked, 0)
        yield MIN_RESOURCES_OVERSTATED(
            Overstatement(resource=resource, declared=refusal.asked, needed=needed, short_by=refusal.short_by),
            f"Its PodGroup declares minResources of {human(resource, refusal.asked)} though its pods ask for "
            f"{number(resource, needed)}, and Volcano goes by the declared figure, "
            f"for which {_gate_name(refusal)} has room for only {number(resource, room)}.",
            outlook=Outlook.WAITING if refusal.asked <= refusal.bound else Outlook.STUCK,
            notes=("Volcano's controller works that figure out from the job's tasks.",) if case.vcjob else (),
            needs=(Need(resource, _gate_name(refusal), refusal.asked, int(room)),),
        )


def overstated(case: VolcanoCase) -> list[GateRefusal]:
    """The refusals of those gates that would pass the group if it declared what its pods ask for."""
    if (
        not case.refusals
        or not case.members
        or sum(m.count for m in case.members) + len(case.group.bound) < case.minimum
    ):
        return []
    honest = case.refusals_of(replace(case.group, min_resources=_true_minimum(case)))
    return [refusal for refusal in case.refusals if all(refusal.plugin != other.plugin for other in honest)]


def exceeds_capability(case: VolcanoCase) -> Iterator[Outcome]:
    own = case.group.allocated
    tests = [replace(test, asked=test.asked + own.get(test.resource, 0), used=0) for test in _capabilities(case)]
    if test := _worst(tests):
        resource, unlisted = test.resource, test.resource not in case.tree.queues[test.owner].spec.capability
        omits = " (its capability leaves that device out, which this Volcano release reads as 0)"
        why = omits if unlisted else " (its capability)"
        yield EXCEEDS_CAPABILITY(
            _over_limit(test),
            f"It needs {human(resource, test.asked)} at once, but {_queue_name(case, test.owner)} may never hold "
            f"more than {number(resource, test.bound)}{why}, so waiting cannot help.",
            root=f"Queue/{test.owner}",
            notes=_limits_only_notes(case, resource),
            needs=(Need(resource, f"the capability of queue {test.owner}", test.asked, int(test.bound)),),
        )


def capability_in_use(case: VolcanoCase) -> Iterator[Outcome]:
    own = case.group.allocated
    if test := _worst([t for t in _capabilities(case) if t.asked + own.get(t.resource, 0) <= t.bound]):
        resource, free = test.resource, max(int(test.bound) - test.used, 0)
        blockers = holders(case, Hold.ALLOCATED, test.owner, resource)
        by = say(" by ", names(blockers)) if blockers.count else ""
        asks = f"It needs {human(resource, test.asked)}" if test.asked else "This Volcano release admits no job"
        cause = CAPABILITY_IN_USE(
            _over_limit(test),
            say(
                f"{asks}{', but' if test.asked else ' while'} {_queue_name(case, test.owner)} has "
                f"{number(resource, free)} "
                f"left: its capability is {number(resource, test.bound)}, "
                f"with {number(resource, test.used)} in use",
                by,
                ".",
            ),
            blockers=blockers,
            root=f"Queue/{test.owner}",
            needs=(Need(resource, f"the capability of queue {test.owner}", test.asked, free),),
        )
        yield with_protections(case, cause)


def reserved_by_guarantee(case: VolcanoCase) -> Iterator[Outcome]:
    tests = [
        replace(test, bound=limit.amount or 0)
        for test in _demands(case)
        if (limit := case.tree.limit(test.owner, test.resource)).lowered_by_guarantees
    ]
    if test := _worst(tests):
        resource, free = test.resource, max(int(test.bound) - test.used, 0)
        limit, others = case.tree.limit(test.owner, resource), case.tree.guaranteed_peers(test.owner, resource)
        alone = test.asked + case.group.allocated.get(resource, 0) <= test.bound
        in_use = f" and uses {number(resource, test.used)}" if test.used else ""
        yield RESERVED_BY_GUARANTEE(
            _over_limit(test, others[0]),
            f"It needs {human(resource, test.asked)}, but {_queue_name(case, test.owner)} may have only "
            f"{number(resource, test.bound)}{in_use}, because {number(resource, limit.guaranteed - limit.guarantee)} "
            f"of {number(resource, limit.pool or 0)} are guaranteed to {listed(others)}, used or not.",
            blockers=holders(case, Hold.ALLOCATED, test.owner, resource) if alone else Blockers(),
            outlook=Outlook.WAITING if alone else Outlook.STUCK,
            root=f"Queue/{others[0]}",
            notes=(explain_limit(case.tree, test.owner, resource),),
            needs=(Need(resource, f"the real limit of queue {test.owner}", test.asked, free),),
        )


def held_by_inqueue(case: VolcanoCase) -> Iterator[Outcome]:
    firm = {refusal.plugin for refusal in case.refusals if refusal.short_by > refusal.booked}
    for refusal in [refusal for refusal in case.refusals if refusal.plugin not in firm][:1]:
        resource, room = refusal.resource, max(refusal.bound - refusal.used - refusal.booked, 0)
        blockers = holders(case, Hold.BOOKED, refusal.owner or CLUSTER, resource)
        holder = blockers.largest[0].job
        idle = " without running" if all(found.runs_nothing for found in blockers.largest) else ""
        yield HELD_BY_INQUEUE(
            HeldByInqueue(
                queue=refusal.owner,
                resource=resource,
                held=refusal.booked,
                short_by=refusal.short_by,
                holder=holder.ref,
            ),
            say(
                f"It needs {human(resource, refusal.asked)}, but {_gate_name(refusal)} has {number(resource, room)} "
                "left, because ",
                names(blockers),
                f" {('has' if blockers.count == 1 else 'have')} booked {number(resource, refusal.booked)}{idle}.",
            ),
            blockers=blockers,
            root=holder.ref,
            notes=(
                "A PodGroup that is Inqueue books its minResources until it runs or is deleted, even with no pods.",
                *_overcommit_notes(case, refusal),
            ),
            needs=(Need(resource, _gate_name(refusal), refusal.asked, int(room)),),
        )


def share_used_up(case: VolcanoCase) -> Iterator[Outcome]:
    if case.settings.share_plugin != "proportion" or not case.path:
        return
    refusals = allocate_refusals(case.shares, case.queue, case.need, case.uncreated)
    # Above its real limit, a larger weight would not help: the checks on capability, nodes and guarantees say why.
    within = [r for r in refusals if r.asked + r.used <= (case.tree.limit(r.owner, r.resource).amount or 0)]
    if not within or (case.members and case.fit.would_have_room is False):
        return
    refusal, resource = within[0], within[0].resource
    rivals, groups = _rivals(case.index, case.queue, resource), groups_of(case.index)
    claimed = list(dict.fromkeys(groups[rival.job].queue for rival in rivals.largest))
    room = " and the nodes have room" if case.members and case.fit.has_room else ""
    in_use = f" and it uses {number(resource, refusal.used)}" if refusal.used else ""
    rest = f"; pods that wait in {'other queues' if claimed[3:] else listed(claimed)} claim the rest" if claimed else ""
    own = holders(case, Hold.ALLOCATED, case.queue, resource) if refusal.asked <= refusal.bound else Blockers()
    both = Blockers((*rivals.largest, *own.largest)[:MOST_BLOCKERS], rivals.count + own.count)
    free = max(int(refusal.bound) - refusal.used, 0)
    yield SHARE_USED_UP(
        OverShare(queue=case.queue, resource=resource, deserved=refusal.bound, short_by=refusal.short_by),
        f"It needs {human(resource, refusal.asked)}{room}, but queue {case.queue}'s share by weight is "
        f"{number(resource, refusal.bound)}{in_use}{rest}.",
        blockers=both if both.count else holders(case, Hold.ALLOCATED, CLUSTER, resource),
        root=f"Queue/{case.queue}",
        notes=(explain_deserved(case.shares, case.queue, resource, case.uncreated.get(resource, 0)),),
        needs=(Need(resource, f"the share of queue {case.queue}", refusal.asked, free),),
    )


@per_index
def _rivals(index: Index, queue: str, resource: str) -> Blockers:
    """The groups of other queues whose unbound pods count towards those queues' shares."""
    unbound, own = (holdings(index, Hold.UNBOUND, within, resource) for within in (CLUSTER, queue))
    others = islice((job for job in unbound if job not in own), MOST_BLOCKERS)
    return Blockers(tuple(blocker(index, job, {resource: unbound[job]}) for job in others), len(unbound) - len(own))


def _demands(case: VolcanoCase) -> Iterator[GateRefusal]:
    """What the job adds to each queue above it, with the bound left at 0. Only checks that are turned on count."""
    if not case.path:
        return
    plugin, need = case.settings.plugins[case.settings.share_plugin], counted(case.settings, case.need)
    refused = [refusal.resource for refusal in case.refusals if refusal.plugin == plugin.name]
    # With some of its pods bound but unread, `need` would count them a second time beside the queue's status.
    by_status = case.group.phase not in ("Running", "Unknown")
    for queue in case.path:
        allocated = (by_status and allocated_to(case.index, queue)) or case.shares.usage[queue].allocated
        for resource in dict.fromkeys(refused if plugin.enabled_allocatable is False else (*need, *refused)):
            yield GateRefusal(plugin.name, queue, resource, need.get(resource, 0), allocated.get(resource, 0), 0, 0)


def _capabilities(case: VolcanoCase) -> list[GateRefusal]:
    bounds = ((test, case.tree.capability(test.owner, test.resource)) for test in _demands(case))
    return [replace(test, bound=bound) for test, bound in bounds if bound is not None]


def _worst(tests: list[GateRefusal]) -> GateRefusal | None:
    return max((test for test in tests if test.short_by > 0), key=lambda test: test.severity, default=None)


def _true_minimum(case: VolcanoCase) -> dict[str, int]:
    """Its minResources, with each request set to what the minimum gang asks for."""
    declared, own = dict(case.group.min_resources or {}), case.group.allocated
    for key in declared:
        resource = key.removeprefix("requests.")
        if resource != "pods" and case.settings.counts(resource):
            declared[key] = case.need.get(resource, 0) + own.get(resource, 0)
    return declared


def _limits_only_notes(case: VolcanoCase, resource: str) -> tuple[str, ...]:
    if case.before_gates or resource in (case.group.min_resources or {}):
        return ()
    return (f"It passed the enqueue gate only because its PodGroup's minResources leaves out {resource}.",)


def _overcommit_notes(case: VolcanoCase, refusal: GateRefusal) -> tuple[str, ...]:
    if refusal.plugin != "overcommit":
        return ()
    resource, factor = refusal.resource, overcommit_factor(case.settings.plugins["overcommit"])
    return (
        f"The overcommit plugin admits up to {float(factor):g} times the nodes' "
        f"{human(resource, Fraction(refusal.bound) / factor)}, which is {number(resource, refusal.bound)}; "
        f"pods use {number(resource, refusal.used)}.",
    )


def _gate_name(refusal: GateRefusal) -> str:
    if refusal.plugin == "overcommit":
        return "the cluster's overcommit limit"
    return f"{'ResourceQuota' if refusal.plugin == 'resourcequota' else 'queue'} {refusal.owner}"


def _queue_name(case: VolcanoCase, queue: str) -> str:
    return f"queue {queue}" if queue == case.queue else f"queue {queue} (above its own {case.queue})"


def _over_limit(test: GateRefusal, guaranteed_to: str = "") -> OverLimit:
    return OverLimit(
        queue=test.owner,
        resource=test.resource,
        limit=test.bound,
        needed=test.asked,
        short_by=test.short_by,
        guaranteed_to=guaranteed_to,
    )
