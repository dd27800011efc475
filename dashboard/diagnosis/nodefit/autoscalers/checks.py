"""A verdict on the present nodes is not the last word where an autoscaler can add others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dashboard.diagnosis.codes import Trait
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.autoscalers.causes import AT_LIMIT, NO_POOL_FITS
from dashboard.diagnosis.nodefit.autoscalers.events import Answer, autoscaler_events, has_events, quoted
from dashboard.diagnosis.nodefit.autoscalers.pools import pools, unread_pools
from dashboard.diagnosis.nodefit.autoscalers.prospects import Prospects, by_event
from dashboard.diagnosis.nodefit.devices.faults import DEVICE_MISMATCH, NO_DEVICES
from dashboard.diagnosis.nodefit.eligibility import UNTOLERATED_TAINT
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.shortage import SPREAD_CONFLICT
from dashboard.diagnosis.numa.shortage import NO_ZONE_FREE
from dashboard.diagnosis.verdict import Cause, Outcome, Outlook
from dashboard.model.sentence import lowered, say
from dashboard.placement.requests import Members

NONE_SEEN = "No autoscaler was seen. A node pool that is scaled to zero would look the same."
_OTHER_NODES_CURE = (UNTOLERATED_TAINT, SPREAD_CONFLICT, NO_DEVICES, DEVICE_MISMATCH, NO_ZONE_FREE)


def is_node_verdict(outcome: Outcome) -> bool:
    """Whether it is a cause that other nodes could end."""
    return isinstance(outcome, Cause) and (outcome.has(Trait.NODES_CURE) or outcome.type in _OTHER_NODES_CURE)


def autoscaled(index: Index, job: Job, outcomes: Iterator[Outcome]) -> Iterator[Outcome]:
    """The outcomes, with what an autoscaler makes of those about the present nodes."""
    is_first = True
    for outcome in outcomes:
        if not isinstance(outcome, Cause) or not is_node_verdict(outcome):
            yield outcome
        elif pools(index) or has_events(index) or unread_pools(index):
            yield from _reconsidered(index, job, outcome, list(outcomes), is_first)
        elif is_first and outcome.outlook is Outlook.STUCK and _lacks_a_kind_of_node(outcome):
            yield _noted(outcome, NONE_SEEN)
        else:
            yield outcome
        is_first = is_first and not isinstance(outcome, Cause)


def prospects_of(index: Index, job: Job, resource: str = "") -> list[Prospects]:
    """For each of the job's shapes that lacks nodes."""
    events = autoscaler_events(index, job)
    return [Prospects(index, each, events) for each in _short_shapes(index.holder_of(job).fit(index, job), resource)]


def _reconsidered(index: Index, job: Job, verdict: Cause, rest: Sequence[Outcome], is_first: bool) -> Sequence[Outcome]:
    events = autoscaler_events(index, job)
    lasting = any(map(_is_lasting, (verdict, *rest)))
    outlook = Outlook.STUCK if lasting else verdict.outlook
    if events:
        verdict = _noted(verdict, quoted(events[-1]))
    standing = [verdict, *rest]
    if not pools(index):
        if events:
            return _by_events_alone(by_event(index, events[-1]), standing, outlook)
        return _doubted(standing, unread_pools(index))
    shapes = prospects_of(index, job, verdict.facts.resource)
    found = [cause for shape in shapes if (cause := _first_that_applies(shape, lasting))]
    cause = min(found, key=lambda each: list(Outlook).index(each.outlook or Outlook.STUCK), default=None)
    if cause is None:
        return _unless_a_pool_may_grow(index, job, shapes, standing, is_first)
    if cause.type is AT_LIMIT and verdict.outlook is Outlook.WAITING:
        return [*standing, replace(cause, outlook=outlook)]
    notes = (say("On the present nodes, ", lowered(verdict.summary)), *cause.notes, *verdict.notes)
    cause = replace(cause, outlook=cause.outlook or outlook, notes=notes, needs=verdict.needs, funnel=verdict.funnel)
    if cause.type is AT_LIMIT:
        cause = replace(cause, blockers=verdict.blockers)
    return [cause, *(outcome for outcome in rest if not is_node_verdict(outcome))]


def _first_that_applies(shape: Prospects, is_stuck: bool) -> Cause | None:
    cause = shape.scaling_up() or shape.launch_failing() or shape.at_limit()
    return cause or (shape.no_pool_fits() if is_stuck else None)


def _by_events_alone(cause: Cause, standing: Sequence[Outcome], outlook: Outlook | None) -> Sequence[Outcome]:
    """An event does not show enough to take the place of the verdict on the nodes, so it follows that."""
    if cause.type is NO_POOL_FITS:
        return [*standing, cause] if outlook is Outlook.STUCK else standing
    if cause.type is AT_LIMIT:
        return [*standing, replace(cause, outlook=outlook)]
    eased = (replace(o, outlook=cause.outlook) if isinstance(o, Cause) and _is_lasting(o) else o for o in standing)
    return [*eased, cause]


def _unless_a_pool_may_grow(
    index: Index, job: Job, shapes: Sequence[Prospects], standing: Sequence[Outcome], is_first: bool
) -> Sequence[Outcome]:
    if not shapes or not all(shape.with_room for shape in shapes):
        return _doubted(standing, "" if shapes and shapes[0].answer else unread_pools(index))
    shape = shapes[0]
    pool = shape.with_room[0]
    if shape.answer in (Answer.REFUSED, Answer.AT_LIMIT):
        return standing
    if not job.pods and not is_first and all(each.with_room[0] in each.suiting for each in shapes):
        return [outcome for outcome in standing if not is_node_verdict(outcome)]  # its pods will make the pool grow
    if not job.pods and is_first and index.binder_of(job).QUEUE_KIND:
        note = f"The {pool.title} could grow, but {pool.AUTOSCALER} acts only on pods, and this job has none yet."
        return [_noted(o, note) if isinstance(o, Cause) and is_node_verdict(o) else o for o in standing]
    suits = "suits" if pool in shape.suiting else "may suit"
    return _doubted(standing, f"the {pool.title} {suits} it and is below its limit, though no node is coming yet")


def _doubted(outcomes: Sequence[Outcome], clause: str) -> Sequence[Outcome]:
    note = f"An autoscaler may add nodes: {clause}."
    return [
        replace(_noted(each, note), outlook=Outlook.UNKNOWN if _is_lasting(each) else each.outlook)
        if clause and isinstance(each, Cause) and is_node_verdict(each)
        else each
        for each in outcomes
    ]


def _short_shapes(fit: NodeFit, resource: str) -> Sequence[Members]:
    blocked = [members for members, funnel in fit.funnels.items() if funnel.blocked]
    if blocked or len(fit.members) < 2:
        return blocked or fit.members
    return [max(fit.members, key=lambda members: members.count * members.requests.get(resource, 1))]


def _lacks_a_kind_of_node(cause: Cause) -> bool:
    return cause.has(Trait.NODES_CURE) and not cause.has(Trait.EVICTION_CURES)


def _is_lasting(outcome: Outcome) -> bool:
    return isinstance(outcome, Cause) and is_node_verdict(outcome) and outcome.outlook is Outlook.STUCK


def _noted(cause: Cause, note: str) -> Cause:
    return replace(cause, notes=(*cause.notes, note))
