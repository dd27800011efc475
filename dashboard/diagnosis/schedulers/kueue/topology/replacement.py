"""An admitted Workload that has lost a node. Mirrors Kueue v0.19.2 `findReplacementAssignment`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from msgspec import Struct, structs

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, Lesson, Party, Stage
from dashboard.diagnosis.facts import PodsFit
from dashboard.diagnosis.nodefit.nodes import fleet
from dashboard.diagnosis.schedulers.kueue.case import KueueCase
from dashboard.diagnosis.schedulers.kueue.topology.holders import domain_holders
from dashboard.diagnosis.schedulers.kueue.topology.no_fit import is_placed_later, left_out, smallest_placings
from dashboard.diagnosis.schedulers.kueue.topology.placing import (
    Placing,
    first_misfit,
    in_turn,
    nodes_in_topology,
    placing_of,
    topology_flavors,
)
from dashboard.diagnosis.schedulers.kueue.topology.usage import nodes_of, reserved_usage, usage_alone
from dashboard.diagnosis.verdict import NO_BLOCKERS, Cause, Outcome, Outlook, Unchecked
from dashboard.model.core import Node
from dashboard.model.kueue import TopologyAssignment, Workload
from dashboard.model.pod import Pod
from dashboard.model.words import plural
from dashboard.placement.fleet import NONE
from dashboard.placement.kueue.domains import Domain, Gang, Layer, Mode, most_pods


class LostNode(PodsFit, frozen=True, kw_only=True):
    node: str
    level: str = ""
    domain: str = ""


AWAITING_NODE_REPLACEMENT = CauseType(
    code="kueue/awaiting-node-replacement",
    title="Waiting for a failed node to be replaced",
    meaning="The job keeps its quota and its other pods, and Kueue looks for a node beside them for the lost ones.",
    detected=(
        "The Workload is admitted and has `status.unhealthyNodes`. The new node must be in the domain of the slice "
        "that the loss broke, or else in that of the required level."
    ),
    fix="Free, repair or add a node in that domain, or resubmit the job so that it can start elsewhere.",
    limits="By default Kueue tries once and then evicts the job. It waits only with `TASFailedNodeReplacementFailFast` "
    "off.",
    lesson=Lesson.RACKS,
    stage=Stage.PODS,
    outlook=None,
    party=Party.PLATFORM,
    facts=LostNode,
)


class Replacement(Struct, frozen=True):
    """The pods that one pod set had on the lost node."""

    placing: Placing
    """With only the nodes of `domain`."""
    domain: Domain
    stale: str
    """Another node of the assignment that has left the topology. Kueue then replaces none."""


def replacements(case: KueueCase, node: str) -> list[Replacement]:
    found = []
    for sized in case.sized:
        assignment = case.workload.topology_assignments.get(sized.pod_set.name, TopologyAssignment())
        lost = sum(domain.count for domain in assignment.all_domains if domain.values[-1:] == (node,))
        for flavor in topology_flavors(case, sized)[:1] if lost > 0 else ():
            if placing := placing_of(case, structs.replace(sized, count=lost), None, flavor):
                found.append(_replacement(case, placing, assignment, node))
    return found


def gangs_to_place(case: KueueCase) -> list[Placing]:
    """What the job still needs a place for: the pods of its failed node, or all of them, or nothing."""
    if failed := case.workload.unhealthy_nodes:
        return [each.placing for each in replacements(case, failed[0])]
    return [] if is_placed_later(case) else smallest_placings(case, case.sized)


def awaiting_node_replacement(case: KueueCase) -> Iterator[Outcome]:
    for node in case.workload.unhealthy_nodes[:1]:
        unchecked = unread(case.snapshot, f"the replacement of its failed node {node}", Node, Pod, Workload, final=True)
        if not unchecked and (lost := replacements(case, node)):
            yield _cause(case, node, lost)
        else:
            yield unchecked or Unchecked(
                f"its node {node} has failed, and where its pods may go is not known", (), True
            )


def _replacement(case: KueueCase, placing: Placing, assignment: TopologyAssignment, node: str) -> Replacement:
    gang, nodes = placing.gang, fleet(case.index)
    counted = nodes_in_topology(case.index, placing.flavor.name, gang.levels)
    survivors: Counter[Domain] = Counter()
    stale = ""
    for each in (each for each in assignment.all_domains if each.values[-1:] != (node,)):
        there = nodes_of(nodes, assignment, each)
        stale = stale or ("" if there & counted else "/".join(each.values))
        for leaf in {nodes.domain_of(gang.levels).get(name, ()) for name in there} - {()}:
            survivors[leaf] += each.count
    domain = _required_domain(gang, survivors)
    if domain and gang.count % gang.slice.size:
        whole = [layer for layer in gang.layers if not gang.count % layer.size]
        gang = structs.replace(gang, layers=tuple(whole[-1:]) or (Layer(len(gang.levels), 1),))
    within = nodes.nested_domains(gang.levels[: len(domain)]).get(domain, NONE)
    gang = structs.replace(gang, nodes=(gang.nodes & within) - nodes.domains(gang.levels[-1]).get(node, NONE))
    return Replacement(replace(placing, gang=gang), domain, stale)


def _required_domain(gang: Gang, survivors: Mapping[Domain, int]) -> Domain:
    """Mirrors Kueue v0.19.2 `requiredReplacementDomain` and `findIncompleteSliceDomain`."""
    if not gang.count % gang.slice.size:
        return next(iter(survivors), ())[: gang.depth] if gang.mode is Mode.REQUIRED else ()
    broken = next(layer for layer in reversed(gang.layers) if gang.count % layer.size)
    pods: Counter[Domain] = Counter()
    for leaf, count in survivors.items():
        pods[leaf[: broken.depth]] += count
    return min((domain for domain, count in pods.items() if not (count + gang.count) % broken.size), default=())


def _cause(case: KueueCase, node: str, lost: Sequence[Replacement]) -> Cause:
    index, gangs = case.index, [each.placing for each in lost]
    *_, turn = in_turn(reserved_usage(index), gangs)
    gang, domain = turn.placing.gang, lost[gangs.index(turn.placing)].domain
    level, fit = gang.levels[len(domain) - 1] if domain else "", most_pods(turn.usage, gang)
    where = f"{level} {domain[-1]}" if domain else f"flavor {turn.placing.flavor.name}"
    alone = usage_alone(index, case.job)
    stale = next((each.stale for each in lost if each.stale), "")
    if stale:
        rest = f"Kueue replaces no node while {stale}, which the job also has, is cordoned, not Ready or gone."
    elif turn.fits:
        rest = f"There is room in {where}, so Kueue should replace the node shortly."
    else:
        need = f"must stay in {where}, which has" if domain else f"can go anywhere in {where}, but that has"
        rest = f"The {plural(gang.count, 'pod')} from there {need} room for {f'only {fit}' if fit else 'none'}."
    return AWAITING_NODE_REPLACEMENT(
        LostNode(node=node, level=level, domain="/".join(domain), pods_needed=gang.count, pods_fit=fit),
        f"Its node {node} has failed. {rest}",
        blockers=domain_holders(case, turn, preempts=False) if not (stale or turn.fits) else NO_BLOCKERS,
        outlook=Outlook.STUCK if stale or first_misfit(alone, gangs) else Outlook.WAITING,
        root=f"Node/{node}",
        notes=(
            "It keeps its quota and its other nodes meanwhile, and Kueue preempts nothing for a replacement.",
            *left_out(index, _unconfined(case, turn.placing)),
        ),
        final=True,
    )


def _unconfined(case: KueueCase, placing: Placing) -> Placing:
    return placing_of(case, placing.workers, None, placing.flavor) or placing
