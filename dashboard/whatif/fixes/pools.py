"""Steps for nodes that an autoscaler adds. None can be checked, since nothing shows that the cloud has the machines."""

from collections.abc import Iterator
from dataclasses import replace

from dashboard.diagnosis.nodefit.autoscalers.causes import HeldBy, NearestPool
from dashboard.diagnosis.nodefit.autoscalers.checks import is_node_verdict, prospects_of
from dashboard.diagnosis.nodefit.autoscalers.events import Answer, answer_of, autoscaler_events
from dashboard.diagnosis.nodefit.autoscalers.karpenter import KarpenterPool
from dashboard.diagnosis.nodefit.autoscalers.pool import NODES, Machine, Pool, pods_on, spelled
from dashboard.diagnosis.nodefit.autoscalers.pools import pools
from dashboard.diagnosis.nodefit.autoscalers.prospects import Prospects
from dashboard.diagnosis.verdict import Outlook
from dashboard.model.autoscaling import NodePool
from dashboard.model.core import Node, NodeStatus
from dashboard.model.meta import ObjectMeta
from dashboard.model.quantity import amounts, format_quantity
from dashboard.model.words import listed, plural
from dashboard.placement.devices.room import slots_for
from dashboard.placement.funnel import narrow
from dashboard.placement.requests import Members
from dashboard.placement.usage import PODS
from dashboard.whatif.edit import Edit
from dashboard.whatif.edits import MOST_NEW_NODES, add_nodes
from dashboard.whatif.fixes import nodes
from dashboard.whatif.fixes.hardware import wanted_labels
from dashboard.whatif.fixes.resubmit import tolerate
from dashboard.whatif.fixes.step import Cost, FixCase, Step
from dashboard.whatif.patches import patch, pointer
from dashboard.whatif.replay.accounts import as_quantities

_DOUBT = "nothing in the cluster shows that the cloud has such machines to give"
_BY_EVENT = {
    Answer.LAUNCHING: "Wait for the nodes that the autoscaler is adding",
    Answer.FAILED: "Mend what the autoscaler's event names, or give it a pool of another zone or machine type",
    Answer.AT_LIMIT: "Raise the limit that the autoscaler's event names",
    Answer.REFUSED: "Give the autoscaler a pool whose nodes would take its pods",
}
"""Where only events show the autoscaler, no pool can be named."""


def more_nodes(case: FixCase) -> Iterator[Step]:
    """Through the pool that suits the job, if there is one, and only otherwise by hand."""
    for shape in prospects_of(case.index, case.job, case.resource)[:1] if pools(case.index) else ():
        growing = [pool for pool in shape.suiting if pool.grows]
        if pool := next((pool for pool in growing if pool in shape.with_room), next(iter(growing), None)):
            yield from _grow(case, shape, pool)
            return
    events = autoscaler_events(case.index, case.job)
    for step in nodes.more_nodes(case):
        yield replace(step, summary=_BY_EVENT[answer_of(events[-1])], doubt=_DOUBT) if events else step


def needs_only_growth(case: FixCase) -> bool:
    """Whether a pool that suits the job may grow, so that the present nodes are best left as they are."""
    if not pools(case.index) or not is_node_verdict(case.cause) or case.cause.outlook is not Outlook.UNKNOWN:
        return False
    return all(set(each.suiting) & set(each.with_room) for each in prospects_of(case.index, case.job, case.resource))


def suit_the_nearest(case: FixCase[NearestPool]) -> Iterator[Step]:
    for shape in prospects_of(case.index, case.job):
        if shape.suiting or not shape.nearest:
            continue
        pool, misfit = shape.nearest
        if misfit.taint and not misfit.keys:
            yield from tolerate(case, misfit.taint)
        # A label that the pool sets otherwise, or that describes the machine, cannot simply be written on its nodes.
        wanted = {key: value for key, value in wanted_labels(shape.members.spec, {}).items() if key in misfit.keys}
        if isinstance(pool, KarpenterPool) and wanted and all(map(pool.leaves_out, wanted)):
            changes = {pointer("spec", "template", "metadata", "labels", key): value for key, value in wanted.items()}
            labels = listed([f"{key}={value}" for key, value in wanted.items()])
            yield Step(
                f"If its machines are the right ones, give the {pool.title} the label {labels}",
                Cost.POLICY,
                patch(pool.source, changes),
                notes=("Karpenter then takes the pool's present nodes for drifted, and replaces them.",),
                doubt="nothing shows that this pool is the one that the job was meant for",
            )


def start_nodes_first(case: FixCase[HeldBy]) -> Iterator[Step]:
    for shape in prospects_of(case.index, case.job)[:1]:
        for pool in (pool for pool in shape.suiting if pool.name == case.facts.pool):
            _, count, effect = _new_nodes(case, shape.members, pool)
            how = "with placeholder pods that select it" if isinstance(pool.source, NodePool) else "by its minimum size"
            yield Step(
                f"Make the {pool.title} start {plural(count, 'node')} first, {how}",
                Cost.HARDWARE,
                effect=effect,
                notes=(f"To mend it for every job: {case.cause.type.advice}",),
                doubt=_DOUBT,
            )


def _grow(case: FixCase, shape: Prospects, pool: Pool) -> Iterator[Step]:
    machine, count, effect = _new_nodes(case, shape.members, pool)
    each = {**machine.capacity, NODES: 1}
    needed = {r: pool.used.get(r, 0) + count * each.get(r, 0) for r in pool.limits}
    raised = {r: amount for r, amount in needed.items() if amount > pool.limits[r]}
    step = Step("", Cost.HARDWARE, effect=effect, doubt=_DOUBT, topic=pool.title)
    if pool in shape.with_room and not raised:
        summary = f"Wait for {pool.AUTOSCALER} to add {plural(count, 'node')} to the {pool.title}"
        yield replace(step, summary=summary, follows=True)
    elif not isinstance(pool.source, NodePool):
        summary = f"Raise the maximum size of the {pool.title} from {pool.limits[NODES]:,} to {needed[NODES]:,}"
        yield replace(step, summary=summary, notes=("That is set at the cloud, or in the autoscaler's --nodes flag.",))
    elif pool.largest(shape.members.requests) and raised:
        limits = listed([spelled(r, amount) for r, amount in raised.items()], len(raised))
        changes = {pointer("spec", "limits", r): format_quantity(r, amount) for r, amount in raised.items()}
        summary = f"Raise the limit of the {pool.title} to {limits}, for {plural(count, 'more node')}"
        yield replace(step, summary=summary, run=patch(pool.source, changes))
    else:
        limits = listed([f"{r}: {format_quantity(r, pool.limits[r])}" for r in raised or pool.limits])
        summary = f"Raise spec.limits of the {pool.title} ({limits}) to hold {plural(count, 'more whole machine')}"
        yield replace(step, summary=summary, notes=("The cluster does not show how large the machine would be.",))


def _new_nodes(case: FixCase, members: Members, pool: Pool) -> tuple[Machine, int, Edit]:
    """The machine that the pool would add, how many the pods need, and the Edit that stands in for them."""
    fit, requests = case.index.holder_of(case.job).fit(case.index, case.job), members.requests
    funnel = narrow(fit.fleet, members)
    room = 0 if funnel.blocked else sum(slots_for(fit.usage, members, funnel.eligible).values())
    missing = max(members.count - room, 1)
    machine = pool.largest(requests) or Machine(requests, {**requests, PODS: 1})
    model = next((node for node in pool.nodes if amounts(node.status.allocatable) == machine.allocatable), None)
    if model:
        each = slots_for(fit.emptied, members, frozenset([model.name])).get(model.name, 1)
    else:
        each, labels = pods_on(machine, requests), {**pool.fixed_labels, **wanted_labels(members.spec, {})}
        status = NodeStatus(allocatable=as_quantities(machine.allocatable))
        model = Node("v1", ObjectMeta(name=pool.name, labels=labels), status=status)
    count = min(-(-missing // each), MOST_NEW_NODES)
    return machine, count, add_nodes(case.snapshot, model, count)
