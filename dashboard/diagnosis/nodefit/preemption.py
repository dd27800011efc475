"""kube-scheduler's own preemption, which goes by a pod's priority and not by its Workload's.

Mirrors kube-scheduler 1.34.3 `DefaultPreemption.PodEligibleToPreemptOthers` and `SelectVictimsOnNode`.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from msgspec import structs

from dashboard.diagnosis.blockers import MOST_BLOCKERS, blocker, largest_blockers
from dashboard.diagnosis.codes import CauseType, Party, Stage, Trait
from dashboard.diagnosis.facts import BlockedBy
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.nodes import held_by_job, nominees_ahead, terminating_occupants
from dashboard.diagnosis.nodefit.shortage import Fragments, FreeShortage
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.verdict import Blockers, Cause, Outcome, Outlook
from dashboard.model.groups import NativePodGroup
from dashboard.model.memo import memoised
from dashboard.model.pod import Pod
from dashboard.model.quantity import Amounts, total
from dashboard.model.sentence import say
from dashboard.model.words import human, listed
from dashboard.placement.fleet import Nodes
from dashboard.placement.usage import PODS, NodeUsage


class Victim(BlockedBy, frozen=True, kw_only=True):
    node: str


AWAITING_VICTIMS = CauseType(
    code="node/awaiting-preemption",
    title="Preempted pods are stopping",
    meaning="The scheduler has preempted pods of lower priority for this job, and they hold their room until they end.",
    detected="Every pod still needed has a `nominatedNodeName`, and such a node has a terminating pod of lower "
    "priority.",
    fix="Wait for the victims' grace period. If one outlasts it, look at its finalizers and at its node's kubelet.",
    limits="A pod of still higher priority may take the room first.",
    stage=Stage.NODES,
    outlook=Outlook.WAITING,
    party=Party.PLATFORM,
    facts=Victim,
)


def with_preemption(fit: NodeFit, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    """The outcomes of the check for room, with what priority has done or cannot do about a shortage."""
    awaiting = None
    for outcome in outcomes:
        if not isinstance(outcome, Cause) or not fit.job.pods:
            yield outcome
        elif awaiting:
            continue
        elif awaiting := _awaiting(fit):
            yield awaiting
        else:
            yield _explained(fit, _with_nominees(fit, outcome)) if outcome.has(Trait.EVICTION_CURES) else outcome


def _priority(pod: Pod) -> int:
    return pod.spec.priority or 0


def _was_preempted(pod: Pod) -> bool:
    condition = pod.status.condition("DisruptionTarget")
    return condition is not None and condition.reason == "PreemptionByScheduler"


def _awaiting(fit: NodeFit) -> Cause | None:
    index = fit.index
    waiting = (pod for pod in fit.job.pods if not (pod.bound or pod.finished or pod.terminating))
    nominees = [pod for pod in waiting if pod.status.nominated_node_name]
    if len(nominees) < sum(members.count for members in fit.members):
        return None
    outranks = {pod.status.nominated_node_name: _priority(pod) for pod in nominees}
    leaving = [o for o in terminating_occupants(index) if o.node in outranks]
    lower = [o for o in leaving if o.pod and _priority(o.pod) < outranks[o.node]]
    # The scheduler waits for any of these, but one that it did not preempt need not be in the way.
    victims = [o for o in lower if o.pod and _was_preempted(o.pod)] or lower
    if not victims:
        return None
    jobs = list(held_by_job(index, victims, PODS))
    # A victim's job may be pending again, for this very room. Its old pods end all the same, so that is no deadlock.
    ending = [job for job in jobs if index.progress[job] is not Progress.PENDING]
    nodes = sorted({victim.node for victim in victims})
    return AWAITING_VICTIMS(
        Victim(node=victims[0].node, blocked_by=jobs[0].ref),
        say(
            f"The scheduler has made room for it on {listed(nodes)}, where pods of ",
            listed([job.mention for job in jobs]),
            " are still stopping.",
        ),
        blockers=Blockers(tuple(blocker(index, job) for job in ending[:MOST_BLOCKERS]), len(ending)),
    )


def _with_nominees(fit: NodeFit, cause: Cause) -> Cause:
    resource = cause.facts.resource or PODS
    nominees = [o for o in nominees_ahead(fit.index, fit.job) if o.node in fit.eligible and o.holds(resource)]
    if not nominees:
        return cause
    promised = held_by_job(fit.index, nominees, resource)
    named = {each.job for each in cause.blockers.largest}
    more = largest_blockers(fit.index, resource, {job: n for job, n in promised.items() if job not in named})
    note = say(
        f"The scheduler keeps {human(resource, sum(promised.values()))} there for ",
        listed([job.mention for job in promised]),
        ", which it has nominated, and which this job does not outrank.",
    )
    largest = (*cause.blockers.largest[: MOST_BLOCKERS - len(more.largest)], *more.largest)
    return replace(cause, blockers=Blockers(largest, cause.blockers.count + more.count), notes=(*cause.notes, note))


def _explained(fit: NodeFit, cause: Cause) -> Cause:
    """Says why priority did not help, for a job that has some. A native PodGroup preempts as a whole."""
    spec = fit.members[0].spec
    priority = min(members.spec.priority or 0 for members in fit.members)
    if (
        priority <= 0
        or isinstance(fit.job.group, NativePodGroup)
        or not isinstance(cause.facts, FreeShortage | Fragments)
    ):
        return cause
    if spec.preemption_policy == "Never":
        reason, note = "never", "Its priority evicts nobody, because its PriorityClass has preemptionPolicy: Never."
    elif not fit.index.snapshot.complete(Pod):
        return cause
    elif any(_has_victims(fit.usage, priority, d.nodes, tuple(d.members.requests.items())) for d in fit.demands):
        note = f"Its priority of {priority:,} outranks pods that hold room it could use, so the scheduler may preempt."
        return replace(cause, notes=(*cause.notes, note))
    else:
        reason = "no-victims"
        note = f"Its priority of {priority:,} does not help: evicting all lower pods would leave no node room."
    return replace(cause, facts=structs.replace(cause.facts, preemption=reason), notes=(*cause.notes, note))


@memoised
def _has_victims(usage: NodeUsage, priority: int, nodes: Nodes, requests: tuple[tuple[str, int], ...]) -> bool:
    held = _held_below(usage, priority)
    asked = [(resource, amount, usage.fleet.allocatable(resource)) for resource, amount in (*requests, (PODS, 1))]
    return any(
        all(has[node] - usage.requested(node).get(r, 0) + held[node].get(r, 0) >= amount for r, amount, has in asked)
        for node in held.keys() & nodes
    )


@memoised
def _held_below(usage: NodeUsage, priority: int) -> Mapping[str, Amounts]:
    """By node, what the pods of strictly lower priority hold."""
    lower = {
        node: [o.requests for o in usage.on(node) if (o.spec.priority or 0) < priority] for node in usage.fleet.names
    }
    return {node: total(held) | {PODS: len(held)} for node, held in lower.items() if held}
