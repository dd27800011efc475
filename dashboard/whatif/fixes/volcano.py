"""Steps for Volcano's queues and settings."""

import math
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from dashboard.diagnosis.facts import QueueShortage
from dashboard.diagnosis.schedulers.volcano.case import VolcanoCase
from dashboard.diagnosis.schedulers.volcano.control_checks import BrokenTree, MissingAction, MissingQueue, QueueName
from dashboard.diagnosis.schedulers.volcano.placing import TierFit
from dashboard.diagnosis.schedulers.volcano.quota_checks import OverLimit
from dashboard.diagnosis.schedulers.volcano.room_checks import LentShare
from dashboard.diagnosis.schedulers.volcano.state import settings_of, tree_of
from dashboard.model.meta import ObjectMeta
from dashboard.model.volcano import QUEUE_NAME, QueueSpec, VolcanoJob, VolcanoPodGroup, VolcanoQueue
from dashboard.quota.volcano.settings import ACTIONS
from dashboard.quota.volcano.tree import ROOT
from dashboard.whatif.edit import Edit, create
from dashboard.whatif.edits import set_field
from dashboard.whatif.fixes.gang import raised
from dashboard.whatif.fixes.resubmit import resubmit, resubmit_templates
from dashboard.whatif.fixes.settings import rewrite
from dashboard.whatif.fixes.step import Cost, FixCase, Step
from dashboard.whatif.patches import pointer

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
    if queue := case.snapshot.get(VolcanoQueue, case.facts.queue):
        yield Step(
            f"Open {queue.ref}",
            Cost.SETTING,
            effect=set_field(queue, "/status/state", "Open"),
            commands=(shlex.join(["vcctl", "queue", "operate", "--action=open", f"--name={queue.name}"]),),
        )


def add_action(case: FixCase[MissingAction]) -> Iterator[Step]:
    return _with_action(case, case.facts.action)


def allow_reclaim(case: FixCase[LentShare]) -> Iterator[Step]:
    if "reclaim" not in settings_of(case.index).actions:
        yield from _with_action(case, "reclaim")
    elif queue := case.snapshot.get(VolcanoQueue, case.facts.borrower):
        yield Step(f"Make {queue.ref} reclaimable", Cost.SETTING, set_field(queue, "/spec/reclaimable", True))


def raise_capability(case: FixCase[QueueShortage]) -> Iterator[Step]:
    queue = case.snapshot.get(VolcanoQueue, case.facts.queue)
    capability = tree_of(case.index).capability(queue.name, case.resource) if queue else None
    if queue and capability is not None:
        yield raised(case, queue, ("spec", "capability"), capability + case.facts.lacking)


def lower_guarantee(case: FixCase[OverLimit]) -> Iterator[Step]:
    if queue := case.snapshot.get(VolcanoQueue, case.facts.guaranteed_to):
        left = tree_of(case.index).guarantee(queue.name)[case.resource] - case.facts.lacking
        step = raised(case, queue, ("spec", "guarantee", "resource"), max(left, 0), "Lower")
        yield replace(step, cost=Cost.POLICY, notes=(f"That takes from what {queue.name} was promised.",))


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
    change, group = f"to the queue {queue}", case.job.group
    if isinstance(case.job.owner, VolcanoJob):
        yield from resubmit(case, change, Cost.RESUBMIT, lambda _: {"/spec/queue": queue})
    elif group and not group.metadata.owner_references:
        yield Step(f"Move {group.ref} {change}", Cost.MEND, set_field(group, "/spec/queue", queue))
    else:
        path = pointer("metadata", "annotations", QUEUE_NAME)
        yield from resubmit_templates(case, change, Cost.RESUBMIT, lambda _: {path: queue})


def _with_action(case: FixCase, action: str) -> Iterator[Step]:
    settings = settings_of(case.index)
    actions = list(settings.actions)
    place = next((i for i, other in enumerate(actions) if ACTIONS.index(other) > ACTIONS.index(action)), len(actions))
    actions.insert(place, action)

    def line(_: re.Match[str]) -> str:
        return f'actions: "{", ".join(actions)}"'

    if not settings.rejected:
        yield from rewrite(case, settings.config_map, f"Add {action} to Volcano's actions", r"^actions:.*$", line)
