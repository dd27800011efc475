"""Steps for Volcano's queues and settings."""

import math
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from dashboard.diagnosis.facts import QueueShortage, Shortage
from dashboard.diagnosis.schedulers.volcano.case import VolcanoCase
from dashboard.diagnosis.schedulers.volcano.control_checks import BrokenTree, MissingAction, MissingQueue, QueueName
from dashboard.diagnosis.schedulers.volcano.placing import TierFit
from dashboard.diagnosis.schedulers.volcano.quota_checks import OverLimit, Overstatement
from dashboard.diagnosis.schedulers.volcano.room_checks import LentShare
from dashboard.diagnosis.schedulers.volcano.state import settings_of, tree_of
from dashboard.model.meta import ObjectMeta
from dashboard.model.quantity import amounts
from dashboard.model.sentence import joined, lowered
from dashboard.model.volcano import QueueSpec, VolcanoPodGroup, VolcanoQueue
from dashboard.model.words import listed
from dashboard.quota.volcano.settings import ACTIONS
from dashboard.quota.volcano.tree import ROOT
from dashboard.whatif.edit import Edit, create
from dashboard.whatif.edits import set_field
from dashboard.whatif.fixes.gang import raised
from dashboard.whatif.fixes.pod_groups import QUEUE, at_source
from dashboard.whatif.fixes.resubmit import resubmit
from dashboard.whatif.fixes.settings import rewrite
from dashboard.whatif.fixes.step import Cost, FixCase, Step
from dashboard.whatif.patches import patch
from dashboard.whatif.webhooks import ancestors

_LEAVES_TRIED = 2
_WEIGHT_FACTOR_TRIED = 64


def mend_queue_name(case: FixCase[MissingQueue]) -> Iterator[Step]:
    near = case.facts.did_you_mean
    if near:
        yield from _move(case, near)
    queue = VolcanoQueue("scheduling.volcano.sh/v1beta1", ObjectMeta(name=case.facts.queue), QueueSpec(1))
    note = "It has weight 1 and no capability, and takes a share from the other queues."
    yield Step(f"Create {queue.ref}", Cost.POLICY if near else Cost.MEND, create([queue]), notes=(note,))


def move_to_a_leaf(case: FixCase[QueueName]) -> Iterator[Step]:
    tree, parent = tree_of(case.index), case.facts.queue
    leaves = [name for name in tree.queues if parent in tree.path(name) and not tree.children(name)]
    for leaf in sorted(leaves, key=lambda name: name != case.job.namespace)[:_LEAVES_TRIED]:
        yield from _move(case, leaf)


def reattach_queue(case: FixCase[BrokenTree]) -> Iterator[Step]:
    if case.facts.parent and (queue := case.snapshot.get(VolcanoQueue, case.facts.queue)):
        yield Step(f"Set the parent of {queue.ref} to {ROOT}", Cost.SETTING, set_field(queue, "/spec/parent", ROOT))


def open_queue(case: FixCase[QueueName]) -> Iterator[Step]:
    """Volcano's controller keeps a queue closed for as long as its parent is."""
    if queue := case.snapshot.get(VolcanoQueue, case.facts.queue):
        above = [each for each in ancestors(queue, _queues(case)) if each.status.state in ("Closed", "Closing")]
        closed = [*reversed(above), queue]
        yield Step(
            f"Open {listed([each.ref for each in closed], len(closed))}",
            Cost.SETTING,
            effect=sum((set_field(each, "/status/state", "Open") for each in closed), Edit()),
            commands=tuple(
                shlex.join(["vcctl", "queue", "operate", "--action=open", f"--name={each.name}"]) for each in closed
            ),
        )


def add_action(case: FixCase[MissingAction]) -> Iterator[Step]:
    return _with_action(case, case.facts.action)


def allow_reclaim(case: FixCase[LentShare]) -> Iterator[Step]:
    if "reclaim" not in settings_of(case.index).actions:
        yield from (replace(step, cost=Cost.RECLAIM) for step in _with_action(case, "reclaim"))
    elif queue := case.snapshot.get(VolcanoQueue, case.facts.borrower):
        yield Step(f"Make {queue.ref} reclaimable", Cost.RECLAIM, set_field(queue, "/spec/reclaimable", True))


def raise_capability(case: FixCase[QueueShortage]) -> Iterator[Step]:
    return _raise_capability(case, case.facts.queue)


def make_room_for_min_resources(case: FixCase[Overstatement]) -> Iterator[Step]:
    return _raise_capability(case, VolcanoCase(case.index, case.job).queue)


def _raise_capability(case: FixCase[Shortage], name: str) -> Iterator[Step]:
    queue = case.snapshot.get(VolcanoQueue, name)
    capability = tree_of(case.index).capability(name, case.resource) if queue else None
    if queue and capability is not None:
        wanted = capability + case.facts.lacking
        above = (each for each in ancestors(queue, _queues(case)) if each.name != ROOT)
        lower = [each for each in above if 0 < amounts(each.spec.capability).get(case.resource, 0) < wanted]
        first, *others = (raised(case, each, ("spec", "capability"), wanted) for each in (queue, *lower))
        yield _together(first, others, "a capability above a parent's")


def lower_guarantee(case: FixCase[OverLimit]) -> Iterator[Step]:
    if queue := case.snapshot.get(VolcanoQueue, case.facts.guaranteed_to):
        left = max(_guaranteed(case, queue) - case.facts.lacking, 0)
        first, *others = _lowered_guarantees(case, queue, left, _queues(case))
        first = replace(first, cost=Cost.POLICY, notes=(f"That takes from what {queue.name} was promised.",))
        yield _together(first, others, "a guarantee below the sum of its children's")


def _lowered_guarantees(
    case: FixCase, queue: VolcanoQueue, left: int, queues: dict[str, VolcanoQueue]
) -> Iterator[Step]:
    """Its own, and those below it that must follow, from the largest. It uses up `queues`, which ends a cycle."""
    yield raised(case, queues.pop(queue.name), ("spec", "guarantee", "resource"), left, "Lower")
    children = [each for each in queues.values() if each.spec.parent == queue.name]
    excess = sum(_guaranteed(case, child) for child in children) - left
    for child in sorted(children, key=lambda child: -_guaranteed(case, child)):
        if (cut := min(excess, _guaranteed(case, child))) > 0:
            excess -= cut
            yield from _lowered_guarantees(case, child, _guaranteed(case, child) - cut, queues)


def _guaranteed(case: FixCase, queue: VolcanoQueue) -> int:
    return amounts(queue.spec.guarantee.resource).get(case.resource, 0)


def raise_overcommit(case: FixCase) -> Iterator[Step]:
    held = (tree_of(case.index).total or {}).get(case.resource)
    for refusal in VolcanoCase(case.index, case.job).refusals:
        if refusal.plugin == "overcommit" and refusal.resource == case.resource and held:
            factor = math.ceil(Fraction(refusal.asked + refusal.used + refusal.booked, held) * 100) / 100
            settings = settings_of(case.index)
            if settings.plugins["overcommit"].arguments:
                old, new = r"(overcommit-factor: *)\S+", rf"\g<1>{factor}"
            else:
                old, new = r"^( *)- name: *overcommit *$", rf"\g<0>\n\1  arguments:\n\1    overcommit-factor: {factor}"
            yield from rewrite(case, settings.config_map, f"Raise the overcommit-factor to {factor:g}", old, new)


def raise_weight(case: FixCase[QueueShortage]) -> Iterator[Step]:
    queue = case.snapshot.get(VolcanoQueue, case.facts.queue)
    if queue is None:
        return

    def weighing(weight: int) -> Edit:
        return set_field(queue, "/spec/weight", weight)

    tree = tree_of(case.index)
    weight = case.least(
        tree.weight(queue.name) + 1, _WEIGHT_FACTOR_TRIED * max(map(tree.weight, tree.queues)), weighing
    )
    summary = f"Raise the weight of {queue.ref} from {case.original(queue).spec.weight or 1:,} to {weight:,}"
    yield Step(summary, Cost.SETTING, weighing(weight), topic=f"{queue.ref} weight")


def raise_tier(case: FixCase[TierFit]) -> Iterator[Step]:
    group, tier = case.job.group, case.facts.tier + 1
    if isinstance(group, VolcanoPodGroup) and (wanted := group.spec.network_topology) and not wanted.highest_tier_name:
        yield Step(
            f"Raise the highestTierAllowed of {group.ref} to {tier}",
            Cost.SETTING,
            set_field(group, "/spec/networkTopology/highestTierAllowed", tier),
            notes=("Its pods may then be further apart on the network.",),
            topic="tier",
        )


def _move(case: FixCase, queue: str) -> Iterator[Step]:
    job, changes = case.job, {QUEUE: queue}
    if job.group:
        yield Step(f"Move it to the queue {queue}", Cost.MEND, patch(job.group, changes))
    else:
        yield from resubmit(case, f"to the queue {queue}", Cost.RESUBMIT, lambda each: at_source(job, each, changes))


def _queues(case: FixCase) -> dict[str, VolcanoQueue]:
    return {queue.name: queue for queue in case.snapshot.all(VolcanoQueue)}


def _together(first: Step, others: Sequence[Step], why: str) -> Step:
    """Volcano's webhook refuses the first step without the others."""
    if not others:
        return first
    summary = joined(", and ", [first.summary, *(lowered(step.summary) for step in others)])
    run = sum((step.run for step in others), first.run)
    return replace(first, summary=summary, run=run, notes=(*first.notes, f"Volcano refuses {why}."))


def _with_action(case: FixCase, action: str) -> Iterator[Step]:
    settings = settings_of(case.index)
    actions = list(settings.actions)
    place = next((i for i, other in enumerate(actions) if ACTIONS.index(other) > ACTIONS.index(action)), len(actions))
    actions.insert(place, action)

    def line(_: re.Match[str]) -> str:
        return f'actions: "{", ".join(actions)}"'

    if not settings.rejected:
        yield from rewrite(case, settings.config_map, f"Add {action} to Volcano's actions", r"^actions:.*$", line)
