"""Why the eligible nodes cannot take the whole gang now. Adds one kind of constraint at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

from dashboard.diagnosis.blockers import largest_blockers
from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, Lesson, Party, Stage, Trait
from dashboard.diagnosis.facts import Amount, PodsFit, Shortage
from dashboard.diagnosis.messages import pod_messages
from dashboard.diagnosis.nodefit.balance import Balance, resource_balances, resources_of
from dashboard.diagnosis.nodefit.devices.balance import device_balances, device_holders
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.nodes import held_by_job, node_holders, stays
from dashboard.diagnosis.nodefit.wording import (
    PREEMPTION_LIMIT,
    agree,
    its_pods,
    pods_need,
    usable_nodes,
)
from dashboard.diagnosis.verdict import NO_BLOCKERS, Cause, FunnelStep, Need, Outcome, Outlook, Unchecked
from dashboard.model.core import Node
from dashboard.model.pod import Pod
from dashboard.model.sentence import lowered, say
from dashboard.model.words import human, listed, number, plural
from dashboard.placement.devices.claims import Candidates
from dashboard.placement.devices.room import slots_for
from dashboard.placement.funnel import Filter
from dashboard.placement.neighbours import Tie, rules_of
from dashboard.placement.packing import Demand, Packing, might_pack, pack
from dashboard.placement.usage import PODS, NodeUsage

_SET_ASIDE = {Filter.SERVICE: "cordoned or not Ready", Filter.TAINTS: "tainted against it"}
_OTHER_FILTERS = (
    "exceed max volume count",
    "did not have enough free storage",
    "had no available volume zone",
    "had no available disk",
)


class FreeShortage(Shortage, frozen=True, kw_only=True):
    needed: Amount
    free: Amount
    preemption: str = ""
    """Why its priority did not help: `never` or `no-victims`."""
    request: str = ""
    """Of a claim's alternatives, the nearest to fitting."""


class UnmetConstraint(PodsFit, frozen=True, kw_only=True):
    attribute: str


class Fragments(PodsFit, frozen=True, kw_only=True):
    needed: Amount | None = None
    free: Amount | None = None
    preemption: str = ""


INSUFFICIENT_FREE = CauseType(
    code="node/insufficient-free",
    title="Nodes are full",
    meaning="The nodes that the gang can use have less free than it needs. Requests count, not load.",
    detected="For a resource or for pod slots, the pods still needed add up to more than is free on those nodes.",
    fix="Wait for the jobs that hold the nodes, end some of them, or add nodes.",
    limits=PREEMPTION_LIMIT,
    stage=Stage.NODES,
    outlook=None,
    party=Party.PLATFORM,
    lesson=Lesson.QUOTA_IS_NOT_HARDWARE,
    facts=FreeShortage,
    traits=Trait.EVICTION_CURES | Trait.NODES_CURE,
)
FRAGMENTED = CauseType(
    code="node/fragmented",
    title="Free room is scattered",
    meaning="Enough is free in all, but a pod needs its whole request on one node, and too few nodes have that.",
    detected="No way exists to pack the needed pods into the free resources of the nodes they can use.",
    fix="Move or end the small pods that split the nodes, or use smaller members.",
    limits=f"For a gang of many shapes the search is bounded; if cut short, it claims nothing. {PREEMPTION_LIMIT}",
    stage=Stage.NODES,
    outlook=None,
    party=Party.PLATFORM,
    lesson=Lesson.FRAGMENTATION,
    facts=Fragments,
    traits=Trait.EVICTION_CURES | Trait.NODES_CURE,
)
SPREAD_CONFLICT = CauseType(
    code="node/spread-conflict",
    title="Placement rules conflict",
    meaning="The resources are there, but the rules on which pods may share a node or an availability zone leave "
    "too few places.",
    detected="The pods pack by resources, but not under host ports, topology spread, required pod affinity and "
    "anti-affinity, and a native PodGroup's topology constraint.",
    fix="Relax the rule, or add nodes in the domains that lack them.",
    limits="All the rules that bind the pods are named, although one of them may be enough to block it.",
    stage=Stage.NODES,
    outlook=None,
    party=Party.TENANT,
    facts=PodsFit,
)
CONSTRAINT_UNMET = CauseType(
    code="dra/constraint-unmet",
    title="Free devices do not belong together",
    meaning="A claim wants one value of an attribute on all its devices, such as a GPU and a NIC under one PCIe root. "
    "Enough devices are free, but not with one value.",
    detected="The pods pack without the claim's `matchAttribute`, and not with it. A device that lacks the attribute "
    "never meets it.",
    fix="Wait for the jobs that hold the devices that belong together, or drop the constraint.",
    limits="Constraints other than `matchAttribute`, such as `distinctAttribute`, are not modelled.",
    stage=Stage.NODES,
    outlook=None,
    party=Party.PLATFORM,
    facts=UnmetConstraint,
)


def room(fit: NodeFit) -> Iterator[Outcome]:
    snapshot = fit.index.snapshot
    if not fit.members or not fit.fleet.names or not snapshot.complete(Node):
        return
    if snapshot.known(Pod):
        for outcome in _first_shortage(fit):
            yield outcome
            if isinstance(outcome, Cause) and outcome.outlook is Outlook.WAITING:
                yield from _lasting_shortage(fit, besides=outcome.type)
    if unchecked := unread(snapshot, "free room on nodes", Pod):
        yield unchecked
    for words in (words for words in _OTHER_FILTERS if any(words in said for said in pod_messages(fit.job))):
        yield Unchecked(f'its scheduler says "{words}" of some nodes, by a rule that is not modelled')


def _first_shortage(fit: NodeFit) -> Iterator[Outcome]:
    if balance := _deficit(fit.usage, fit.demands):
        yield _insufficient_free(fit, balance)
    elif fit.packing.fits:
        return
    elif (by_resources := pack(fit.usage, fit.demands, rules=False)).impossible:
        yield _constraint_unmet(fit, by_resources) or _fragmented(fit, by_resources)
    elif not fit.packing.impossible:
        yield Unchecked(f"the search for a way to place its {plural(fit.packing.needed, 'pod')} was cut short")
    elif fit.index.snapshot.complete(Pod):  # a pod that was not read could be the one that a rule asks for
        yield _spread_conflict(fit)


def _lasting_shortage(fit: NodeFit, besides: CauseType[Any]) -> Iterator[Cause]:
    """What would still stop it after the wait: the totals can suffice on empty nodes while the pods do not pack."""
    if besides is SPREAD_CONFLICT or (not fit.confined_by and might_pack(fit.emptied, fit.demands)):
        return
    alone = NodeFit(fit.index, fit.job, fit.members, usage=fit.emptied).narrowed(fit.demands)
    for found in _first_shortage(alone):
        if isinstance(found, Cause) and found.type is not besides:
            summary = say("Even with every other job gone, ", lowered(found.summary))
            yield found.type(found.facts, summary, outlook=found.outlook)


def _deficit(usage: NodeUsage, demands: Sequence[Demand]) -> Balance | None:
    """The resource that lacks the largest share: for the whole gang, or else for the pods confined to some nodes."""
    confined = dict.fromkeys(demand.nodes for demand in demands) if len(demands) > 1 else ()
    for nodes in (None, *confined):
        part = [demand for demand in demands if nodes is None or demand.nodes <= nodes]
        if short := [balance for balance in _balances(usage, part) if balance.is_short]:
            return min(short, key=lambda balance: balance.free / balance.needed)
    return None


def _balances(usage: NodeUsage, demands: Sequence[Demand]) -> list[Balance]:
    return [*device_balances(usage, demands), *resource_balances(usage, demands)]


def _insufficient_free(fit: NodeFit, balance: Balance) -> Cause:
    resource, needed, free = balance.resource, balance.needed, balance.free
    gang = [demand.members for demand in balance.demands]
    if len(gang) == len(fit.demands):
        subject = pods_need(fit)
    else:
        count = sum(members.count for members in gang)
        subject = f"{count:,} of its pods {agree(count, 'needs', 'need')}"
    wanted = plural(needed, "pod slot") if resource == PODS else human(resource, needed)
    has = f"only {number(resource, free)}" if free else "none"
    passes = _deficit(fit.emptied, fit.demands) is None
    cause = INSUFFICIENT_FREE(
        FreeShortage(resource=resource, needed=needed, free=free, short_by=needed - free, request=balance.request),
        f"{subject} {wanted}, but {usable_nodes(len(balance.nodes))} {agree(len(balance.nodes), 'has', 'have')} "
        f"{has} free.",
        notes=() if passes else ("They would have too little even with every other job gone.",),
    )
    return _with_holders(fit, cause, balance, passes)


def _fragmented(fit: NodeFit, packing: Packing) -> Cause:
    passes = might_pack(fit.emptied, fit.demands, rules=False)
    notes = () if passes else ("The pods would not all fit even with every other job gone.",)
    left_out, balance = max(((each.left_out(), each) for each in _balances(fit.usage, fit.demands)), key=itemgetter(0))
    resource = balance.resource
    if shared := _shared_claim(fit, packing):
        reason = f"its pods share the claim {shared}, so they all need the one node that serves it"
        facts = Fragments(pods_needed=packing.needed, pods_fit=packing.sure_fit)
    elif left_out > 0:
        sizes, most = sorted(set(balance.sizes), reverse=True), balance.most_on_one_node()
        reason = (
            f"{usable_nodes(len(balance.nodes))} have {human(resource, balance.free)} free, "
            f"but at most {number(resource, most)} on one node, and {agree(packing.needed, 'it', 'each pod')} needs "
            f"{' or '.join(number(resource, size) for size in sizes[:3])}{' or less' if sizes[3:] else ''}"
        )
        facts = Fragments(
            resource=resource,
            needed=balance.needed,
            free=balance.free,
            pods_needed=packing.needed,
            pods_fit=packing.sure_fit,
        )
    else:
        reason = f"there is enough of each resource on {usable_nodes(len(fit.eligible))}, but not on the same nodes"
        facts = Fragments(pods_needed=packing.needed, pods_fit=packing.sure_fit)
    gaps = Need(PODS, "the gaps that are large enough", packing.needed, packing.fit)
    cause = FRAGMENTED(facts, f"{_how_many_fit(fit, packing)}: {reason}.", notes=notes, needs=(gaps,))
    return _with_holders(fit, cause, balance, passes)


def _shared_claim(fit: NodeFit, packing: Packing) -> str:
    """The claim, if the pods would fit were they free to go to several nodes."""
    needs = [demand.members.devices for demand in fit.demands if demand.members.devices]
    name = next((claim.shared for need in needs for claim in need.claims if claim.shared), "")
    apart = [Demand(replace(demand.members, devices=None), demand.nodes) for demand in fit.demands] if name else ()
    return name if name and packing.at_most and pack(fit.usage, apart, rules=False).fits else ""


def _constraint_unmet(fit: NodeFit, packing: Packing) -> Cause | None:
    needs = [demand.members.devices for demand in fit.demands if demand.members.devices]
    attributes = list(dict.fromkeys(c.match_attribute for n in needs for claim in n.claims for c in claim.constraints))

    def without(attribute: str) -> Packing:
        loose = [(d, d.members.devices and d.members.devices.unconstrained(attribute)) for d in fit.demands]
        return pack(fit.usage, [Demand(replace(d.members, devices=need), d.nodes) for d, need in loose], rules=False)

    if not attributes or without("").impossible:
        return None
    attribute = next((each for each in attributes if without(each).fits), attributes[0])
    passes = might_pack(fit.emptied, fit.demands, rules=False)
    balances = list(device_balances(fit.usage, fit.demands))
    candidates = frozenset[Candidates]().union(*(balance.candidates for balance in balances))
    return CONSTRAINT_UNMET(
        UnmetConstraint(attribute=attribute, pods_needed=packing.needed, pods_fit=packing.sure_fit),
        f"{_how_many_fit(fit, packing)}: its claim wants devices with one value of {attribute}, "
        "and those that are free do not share one.",
        blockers=device_holders(fit.index, "devices", candidates, fit.eligible, fit.job) if passes else NO_BLOCKERS,
        outlook=fit.outlook(passes),
        notes=() if passes else ("Too few devices share a value even with every other job gone.",),
        funnel=_funnel(fit, max(fit.demands, key=lambda demand: demand.members.count)),
    )


def _spread_conflict(fit: NodeFit) -> Cause:
    rules = [rule for own in rules_of(fit.usage, [demand.members for demand in fit.demands]) for rule in own]
    names = list(dict.fromkeys(rule.name for rule in rules))
    if fit.confined_by:
        names.append(f"its PodGroup's need for a single {fit.confined_by[-1]}")
    eligible = fit.eligible
    in_the_way = {
        occupant: None
        for rule in rules
        if rule.existing and rule.tie in (Tie.PORT, Tie.APART)
        for domains in [{rule.domain_of.get(node) for node in eligible} - {None}]
        for occupant in rule.existing
        if rule.domain_of.get(occupant.node) in domains and occupant.pod and not stays(occupant.pod)
    }
    passes = not fit.pack(fit.emptied).impossible if fit.confined_by else might_pack(fit.emptied, fit.demands)
    blockers = largest_blockers(fit.index, PODS, held_by_job(fit.index, in_the_way, PODS), fit.job)
    if passes and not blockers.count:
        blockers = node_holders(fit.index, eligible, resources_of(fit.demands)[0], fit.job)
    return SPREAD_CONFLICT(
        PodsFit(pods_needed=fit.packing.needed, pods_fit=fit.packing.sure_fit),
        f"{_how_many_fit(fit, fit.packing)} because of {listed(names)}, "
        f"although {usable_nodes(len(eligible))} {agree(len(eligible), 'has', 'have')} the resources.",
        blockers=blockers,
        outlook=fit.outlook(passes),
        notes=() if passes else ("They would not fit even with every other job gone.",),
        funnel=_funnel(fit, max(fit.demands, key=lambda demand: demand.members.count)),
    )


def _with_holders(fit: NodeFit, cause: Cause, balance: Balance, passes_when_emptied: bool) -> Cause:
    largest = balance.largest
    return replace(
        cause,
        blockers=balance.holders(fit),
        outlook=fit.outlook(passes_when_emptied),
        notes=(
            *cause.notes,
            *balance.notes(fit),
            *_room_to_come(fit),
            *_room_set_aside(fit, largest),
        ),
        needs=(balance.need, *cause.needs),
        funnel=_funnel(fit, largest),
    )


def _funnel(fit: NodeFit, demand: Demand) -> tuple[FunnelStep, ...]:
    members = fit.members[fit.demands.index(demand)]
    roomy = len(slots_for(fit.usage, demand.members, demand.nodes))
    return (*fit.funnel_steps(members), FunnelStep(f"{agree(roomy, 'has', 'have')} room for a pod", roomy))


def _room_to_come(fit: NodeFit) -> Iterator[str]:
    if nominated := sorted({p.status.nominated_node_name for p in fit.job.pods if not p.bound} - {""}):
        yield f"The scheduler has nominated {listed(nominated)} for it, as it does when it preempts pods there."


def _room_set_aside(fit: NodeFit, demand: Demand) -> Iterator[str]:
    members = fit.members[fit.demands.index(demand)]
    for step in fit.funnels[members].steps:
        dropped_some = step.filter in _SET_ASIDE and 0 < len(step.after) < len(step.before)
        if dropped_some and (slots := slots_for(fit.usage, demand.members, step.before - step.after)):
            yield (
                f"{listed(sorted(slots))} would have room for {plural(sum(slots.values()), 'more pod')}, "
                f"but {agree(len(slots), 'is', 'are')} {_SET_ASIDE[step.filter]}."
            )


def _how_many_fit(fit: NodeFit, packing: Packing) -> str:
    if packing.needed == 1:
        return f"No node can take {its_pods(fit)}"
    if not packing.at_most:
        return f"None of {its_pods(fit)} fits"
    bound = "Only" if packing.sure else "At most"
    return f"{bound} {packing.at_most:,} of {its_pods(fit)} {agree(packing.at_most, 'fits', 'fit')}"
