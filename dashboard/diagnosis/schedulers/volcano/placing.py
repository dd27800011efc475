"""Volcano's own limits on where a gang may go: NUMA zones, network domains and shared cards."""

from collections.abc import Iterator, Mapping, Sequence

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, Party, Stage
from dashboard.diagnosis.facts import Oversize, PodsFit
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.nodefit.eligibility import SELECTOR_MISMATCH, UnmatchedLabel
from dashboard.diagnosis.nodefit.nodes import fleet, node_holders, occupants_of
from dashboard.diagnosis.numa.narrowing import POD_EXCEEDS_ZONE
from dashboard.diagnosis.numa.shortage import NO_ZONE_FREE, FullZones
from dashboard.diagnosis.schedulers.volcano.case import VolcanoCase
from dashboard.diagnosis.schedulers.volcano.shared_cards import cards_hold
from dashboard.diagnosis.verdict import Cause, Outcome, Unchecked
from dashboard.model.core import Node
from dashboard.model.pod import Pod
from dashboard.model.qos import Qos, qos_of
from dashboard.model.volcano import NUMA_POLICY, HyperNode, Numatopology
from dashboard.model.words import plural
from dashboard.placement.fleet import Nodes
from dashboard.placement.packing import Demand, Holds, Packing, pack, pack_in_one
from dashboard.placement.requests import Members, devices_first
from dashboard.placement.usage import PODS, NodeUsage
from dashboard.placement.volcano.hypernodes import nodes_under
from dashboard.placement.volcano.numa_aware import CpuZones, pinned_cpus

MILLI = 1000


class TierFit(PodsFit, frozen=True, kw_only=True):
    tier: int


NETWORK_TOPOLOGY = CauseType(
    code="volcano/network-topology",
    title="No network domain holds the gang",
    meaning="The nodes have room, but the gang must sit under one HyperNode, and none that it may use has enough.",
    detected="`networkTopology` is `hard`, and the gang packs under no HyperNode up to `highestTierAllowed`.",
    fix="Raise `highestTierAllowed`, use mode `soft`, or free the nodes of one domain.",
    limits="The topology of sub-groups (`subGroupPolicy`) is not modelled.",
    stage=Stage.NODES,
    outlook=None,
    party=Party.TENANT,
    facts=TierFit,
)


def place(case: VolcanoCase, usage: NodeUsage) -> Packing:
    """The minimum gang on these nodes, under every rule. Zones are as their Numatopology objects last said."""
    demands = [_with_policy(case, demand) for demand in case.fit.demands]
    holds = _both(_zones_hold(case), cards_hold(case.index, usage, (demand.members for demand in demands)))
    try:
        domains = _domains(case)
    except ValueError:
        needed = sum(demand.members.count for demand in demands)
        return Packing(needed, 0, needed, {})
    if domains is None:
        return pack(usage, demands, holds=holds)
    return pack_in_one(usage, demands, domains.values(), holds=holds)


def numa_zones(case: VolcanoCase) -> Iterator[Outcome]:
    snapshot = case.index.snapshot
    if not any(_is_checked(case, members) for members in case.members) or not snapshot.complete(Node):
        return
    if gap := unread(snapshot, "NUMA fit", Numatopology):
        yield gap
        return
    demands = [_with_policy(case, demand) for demand in case.fit.demands]
    for before, demand in zip(case.fit.demands, demands, strict=True):
        if cause := before.nodes and (_no_such_policy(case, demand) or _exceeds_zone(case, demand)):
            yield cause
            return
    # After a shortage on the nodes, the zones are tested alone.
    usage = case.fit.usage if case.fit.would_have_room else case.fit.emptied
    if case.fit.would_have_room is None or not (case.fit.would_have_room or pack(usage, demands).fits):
        return
    if (packing := pack(usage, demands, holds=_zones_hold(case))).impossible:
        yield _no_zone_free(case, usage, demands, packing)
    elif not packing.fits:
        yield Unchecked("NUMA fit was cut short")


def network_topology(case: VolcanoCase) -> Iterator[Outcome]:
    snapshot = case.index.snapshot
    if not _is_confined(case) or not case.members or not snapshot.complete(Node):
        return
    if gap := unread(snapshot, "its network topology", HyperNode):
        yield gap
        return
    try:
        domains = _domains(case)
    except ValueError as error:
        yield Unchecked(str(error))
        return
    if domains is None or case.fit.would_have_room is False:
        return
    usage = case.fit.usage if snapshot.complete(Pod) else case.fit.emptied
    packing = pack_in_one(usage, case.fit.demands, domains.values())
    if packing.impossible:
        yield _no_domain(case, domains, packing)
    elif not place(case, usage).fits and pack(usage, case.fit.demands, holds=_zones_hold(case)).fits:
        yield Unchecked("no placement was found that suits both its network topology and its NUMA zones")


def _both(one: Holds | None, other: Holds | None) -> Holds | None:
    return (lambda node, pods: one(node, pods) and other(node, pods)) if one and other else one or other


def _no_domain(case: VolcanoCase, domains: Mapping[str, Nodes], packing: Packing) -> Cause:
    fit, tier = case.fit, _highest_tier(case)
    passes = not pack_in_one(fit.emptied, fit.demands, domains.values()).impossible
    best = f"the best of the {len(domains):,}" if len(domains) > 1 else "the only one"
    why = f"{best} has room for {packing.at_most:,}" if domains else "there is none that it can use"
    return NETWORK_TOPOLOGY(
        TierFit(tier=tier, pods_needed=packing.needed, pods_fit=packing.fit),
        f"Its {plural(packing.needed, 'pod')} must share one network domain (HyperNode) of tier {tier} or lower, "
        f"and {why}{', although the nodes together have enough' if fit.has_room else ''}.",
        blockers=node_holders(case.index, fit.eligible, min(case.need, key=devices_first, default=PODS), case.job),
        outlook=fit.outlook(passes),
        notes=() if passes else ("No such domain would hold it even with every other job gone.",),
    )


def _is_confined(case: VolcanoCase) -> bool:
    """From 1.14 the allocate action leaves this to a plugin (`HyperNodeGradientForJobFn`)."""
    wanted, settings = case.network_topology, case.settings
    if (
        wanted is None
        or wanted.mode != "hard"
        or (wanted.highest_tier_allowed is None and not wanted.highest_tier_name)
    ):
        return False
    return (
        "network-topology-aware" in settings.plugins
        if settings.version >= (1, 14, 0)
        else settings.version >= (1, 12, 0)
    )


def _highest_tier(case: VolcanoCase) -> int:
    wanted = case.network_topology
    if wanted and wanted.highest_tier_allowed is not None:
        return wanted.highest_tier_allowed
    for hyper_node in case.index.snapshot.all(HyperNode):
        if wanted and hyper_node.spec.tier_name == wanted.highest_tier_name:
            return hyper_node.spec.tier
    raise ValueError("no HyperNode has the tier name that its networkTopology asks for")


def _domains(case: VolcanoCase) -> Mapping[str, Nodes] | None:
    """The HyperNodes that it may use; None if it may use any node. Raises ValueError where that cannot be told."""
    if not _is_confined(case):
        return None
    tier, hyper_nodes = _highest_tier(case), case.index.snapshot.all(HyperNode)
    # From 1.14 the scheduler adds a HyperNode of its own, one tier above the rest, that holds the whole cluster.
    if case.settings.version >= (1, 14, 0) and all(tier > found.spec.tier for found in hyper_nodes):
        return None
    under, settled = _nodes_under(case.index), {occupant.node for occupant in occupants_of(case.index, case.job)}
    return {h.name: under[h.name] for h in hyper_nodes if h.spec.tier <= tier and settled <= under[h.name]}


@per_index
def _nodes_under(index: Index) -> Mapping[str, Nodes]:
    return nodes_under(index.snapshot.all(HyperNode), fleet(index))


@per_index
def _zones(index: Index) -> Mapping[str, CpuZones]:
    return {topology.name: CpuZones.of(topology) for topology in index.snapshot.all(Numatopology)}


def _is_checked(case: VolcanoCase, members: Members) -> bool:
    return "numa-aware" in case.settings.plugins and qos_of(members.spec) is Qos.GUARANTEED


def _policy(case: VolcanoCase, members: Members) -> str:
    """The topology policy that the pods insist on, if any."""
    tasks = case.vcjob.spec.tasks if case.vcjob else ()
    of_task = next((task.topology_policy for task in tasks if task.name == members.role), "")
    policy = members.template.metadata.annotations.get(NUMA_POLICY) or of_task
    return policy if policy != "none" and _is_checked(case, members) else ""


def _with_policy(case: VolcanoCase, demand: Demand) -> Demand:
    """Mirrors v1.15.1 `filterNodeByPolicy`."""
    policy = _policy(case, demand.members)
    return demand.within(_nodes_with(case.index, policy)) if policy else demand


@per_index
def _nodes_with(index: Index, policy: str) -> Nodes:
    return frozenset(node for node, zones in _zones(index).items() if zones.policy == policy)


def _zones_hold(case: VolcanoCase, *, emptied: bool = False) -> Holds | None:
    pinned = {d.members: pinned_cpus(d.members.spec) for d in case.fit.demands if _is_checked(case, d.members)}
    zones = _zones(case.index) if any(pinned.values()) else {}

    def holds(node: str, pods: Sequence[Members]) -> bool:
        containers = (cpus for members in pods for cpus in pinned.get(members, ()))
        return node not in zones or zones[node].admits(containers, emptied=emptied)

    return holds if zones else None


def _no_such_policy(case: VolcanoCase, demand: Demand) -> Cause | None:
    if demand.nodes:
        return None
    return SELECTOR_MISMATCH(
        UnmatchedLabel(key=NUMA_POLICY),
        f"Its pods insist on the NUMA topology policy {_policy(case, demand.members)}, and by their Numatopology "
        "objects none of its nodes has that policy with the static CPU manager.",
    )


def _exceeds_zone(case: VolcanoCase, demand: Demand) -> Cause | None:
    containers = pinned_cpus(demand.members.spec) if _is_checked(case, demand.members) else ()
    layouts = set(map(_zones(case.index).get, demand.nodes))
    if not containers or any(zones is None or zones.admits(containers, emptied=True) for zones in layouts):
        return None
    request = max(containers)
    largest = max(zones.most_for(request, emptied=True) for zones in layouts if zones)
    if request <= largest:
        summary = (
            f"Its pod's containers need {' + '.join(map(str, containers))} CPUs, each within a NUMA zone, "
            f"and they do not pack into any node's NUMA zones, of which the largest has {largest:,}."
        )
        return POD_EXCEEDS_ZONE(Oversize(resource="cpu"), summary)
    return POD_EXCEEDS_ZONE(
        Oversize(
            resource="cpu", request=request * MILLI, largest=largest * MILLI, short_by=(request - largest) * MILLI
        ),
        f"A container needs {plural(request, 'CPU')} in one NUMA zone, but the largest on its nodes "
        f"has {largest:,}, so Volcano's numa-aware plugin refuses every node.",
    )


def _no_zone_free(case: VolcanoCase, usage: NodeUsage, demands: Sequence[Demand], packing: Packing) -> Cause:
    fit, zones = case.fit, _zones(case.index)
    unplaced = [d for d in demands if sum(packing.placement.get(d.members, {}).values()) < d.members.count]
    demand = max(unplaced, key=lambda each: pinned_cpus(each.members.spec))
    request = max(pinned_cpus(demand.members.spec), default=0)
    roomy = [zones[node] for node in usage.slots(demand.nodes, demand.members.requests) if node in zones]
    largest = max((each.most_for(request) for each in roomy), default=0)
    if largest < request:
        why = f"the most that is free in one is {largest:,}"
    else:
        why = f"the NUMA zones have room for only {packing.at_most:,} of its {plural(packing.needed, 'pod')}"
    passes = not pack(fit.emptied, demands, holds=_zones_hold(case, emptied=True)).impossible
    return NO_ZONE_FREE(
        FullZones(resource="cpu", request=request * MILLI, largest_free=largest * MILLI),
        f"{'The nodes have room, but a' if fit.has_room else 'A'} container needs {plural(request, 'CPU')} "
        f"in one NUMA zone, and {why}.",
        blockers=node_holders(case.index, demand.nodes, "cpu", case.job),
        outlook=fit.outlook(passes),
    )
