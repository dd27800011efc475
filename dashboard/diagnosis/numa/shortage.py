"""Whether the zones have room for the gang now: as they are, as they were last reported, and as the cache sees them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, Lesson, Party, Stage
from dashboard.diagnosis.facts import Amount, Facts, PodsFit
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.nodes import fleet
from dashboard.diagnosis.nodefit.profile import Profile, profile_of
from dashboard.diagnosis.numa import wording
from dashboard.diagnosis.numa.holders import zone_holders
from dashboard.diagnosis.numa.narrowing import large_enough
from dashboard.diagnosis.numa.topologies import PLUGIN, demand_of, freshness_of, one_of, overcount, topologies
from dashboard.diagnosis.numa.zone_fit import BARRED, ZoneFit, cache_of, said, zone_fit_applies
from dashboard.diagnosis.numa.zones import freshness_sentence
from dashboard.diagnosis.verdict import Cause, Need, Outcome, Outlook, Unchecked
from dashboard.model.meta import make_ref
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.words import listed, number, plural
from dashboard.placement.fleet import NONE, Nodes
from dashboard.placement.numa.demand import NumaDemand
from dashboard.placement.numa.filter import is_filtered
from dashboard.placement.numa.freshness import Freshness
from dashboard.placement.numa.kubelet import KubeletAdmission, admit
from dashboard.placement.numa.packing import Cache
from dashboard.placement.numa.refusal import Miss
from dashboard.placement.numa.topology import NodeTopology
from dashboard.placement.usage import NodeUsage, Occupant


class StaleNode(Facts, frozen=True, kw_only=True):
    node: str = ""


class FullZones(Facts, frozen=True, kw_only=True):
    request: Amount
    largest_free: Amount


TOPOLOGY_STALE = CauseType(
    code="cosched/topology-stale",
    title="NUMA zone data is out of date",
    meaning="The scheduler judges a node by a NodeResourceTopology that no longer describes its pods.",
    detected="The pod fingerprint matches no set of the node's pods, and either the scheduler says `invalid node "
    "topology data`, or the NUMA zones count more in use than the pods hold and the job would fit them empty.",
    fix="Restart the topology exporter on that node.",
    limits="The object has no timestamp. A mismatch that lasts under a minute is normal and cures itself.",
    stage=Stage.ZONES,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=StaleNode,
)
NO_ZONE_FREE = CauseType(
    code="numa/no-zone-free",
    title="No NUMA zone has room",
    meaning="Each pod must fit one NUMA zone, and too few of them have enough free, whatever the nodes have in all.",
    detected="No placement exists in which each pod passes the NUMA zone filter and takes its room there.",
    fix="Wait for, or move, pinned pods until a NUMA zone is free; or use smaller pods.",
    limits="No object says which NUMA zone a pod is on, so the blockers are the jobs that are pinned on those nodes.",
    stage=Stage.ZONES,
    outlook=None,
    party=Party.PLATFORM,
    lesson=Lesson.NUMA_ZONE,
    facts=FullZones,
)
TOPOLOGY_OVERRESERVED = CauseType(
    code="cosched/topology-overreserved",
    title="NUMA zone cache holds the gang back",
    meaning="The NUMA zones hold the gang, but the scheduler's cache lets too few waiting members onto each node.",
    detected="No placement exists with each member charged to every NUMA zone of its node "
    "(`cacheResyncPeriodSeconds`), or with one member per node (`discardReservedNodes`).",
    fix="Remove that argument from `NodeResourceTopologyMatch`, or add nodes.",
    limits="Needs the scheduler's ConfigMap. Without the cache, the kubelet may reject pods bound together.",
    stage=Stage.ZONES,
    outlook=None,
    party=Party.PLATFORM,
    lesson=Lesson.NUMA_ZONE,
    facts=PodsFit,
)


def place_in_zones(fit: NodeFit) -> Iterator[Outcome]:
    index, job = fit.index, fit.job
    if not zone_fit_applies(index, job):
        return
    if gap := unread(index.snapshot, "NUMA zone fit", NodeResourceTopology):
        yield gap
    zones = _question(fit)
    stale = _stale(index, fit.eligible)
    barred = bool(stale) and said(job, BARRED)
    if barred:
        yield _barred(index, stale)
    if zones.packing.impossible and (miss := zones.miss):
        if culprits := _overcounting(zones, stale):
            yield _out_of_date(index, culprits)
        else:
            yield _no_zone_free(zones, miss, stale)
    elif zones.packing.fits and (held_back := _cached(zones)):
        yield held_back
    elif not zones.packing.fits and not zones.packing.impossible:
        yield Unchecked("the gang has too many shapes of pod to try every placement on the NUMA zones")
    elif not barred and said(job, BARRED):
        yield Unchecked(f'the scheduler says "{BARRED}", and what its NUMA zone cache holds cannot be read')
    elif profile_of(index, job.scheduler_name) is None:
        yield Unchecked("the scheduler's ConfigMap was not read, so its NUMA zone cache may be what refuses the pods")


def _question(fit: NodeFit) -> ZoneFit:
    """A shape that no zone could ever hold has its own cause, and is taken to be mended."""
    index = fit.index
    asks = [(demand, demand_of(index, demand.members.spec)) for demand in fit.demands]
    asks = [(demand, ask) for demand, ask in asks if large_enough(index, ask, demand.nodes)]
    if fit.would_have_room:
        return ZoneFit(fit, fit.usage, [demand for demand, _ in asks], rules=True)
    # The zones are tested alone, so a shape that one node would take unfiltered is not held by them.
    filtered = [demand for demand, ask in asks if _all_filter(index, ask, demand.nodes)]
    return ZoneFit(fit, _bare_nodes(index), filtered, rules=False)


def _overcounting(zones: ZoneFit, stale: Nodes) -> Nodes:
    """The stale nodes that count what no pod holds, if the gang would fit with their zones empty."""
    index = zones.fit.index
    culprits = frozenset(node for node in stale if overcount(index, node))
    return culprits if culprits and replace(zones, instead=_with_idle(index, culprits)).packing.fits else NONE


def _barred(index: Index, nodes: Nodes) -> Cause:
    return _stale_cause(
        index,
        nodes,
        f"The scheduler will not use {listed(sorted(nodes))} until the NUMA zones there are reported again: "
        "the last report was made for other pods than are running now.",
    )


def _out_of_date(index: Index, nodes: Nodes) -> Cause:
    first = min(nodes)
    return _stale_cause(
        index,
        nodes,
        f"The NUMA zones of {listed(sorted(nodes))} look full only in an outdated report, which counts "
        f"{wording.shape(overcount(index, first))} in use{f' on {first}' if len(nodes) > 1 else ''} that no pod holds.",
    )


def _stale_cause(index: Index, nodes: Nodes, summary: str) -> Cause:
    first = min(nodes)
    return TOPOLOGY_STALE(
        StaleNode(node=first if len(nodes) == 1 else ""),
        summary,
        root=make_ref(NodeResourceTopology.KIND, "", first),
        notes=(freshness_sentence(index, first),),
    )


def _no_zone_free(zones: ZoneFit, miss: Miss, stale: Nodes) -> Cause:
    fit, packed, resource = zones.fit, zones.packing, miss.resource
    best = f"{wording.best_zone(miss)} has {number(resource, miss.has)}"
    if packed.fit:
        rest = f"and the NUMA zones hold only {packed.fit:,} of its {packed.needed:,} pods; then {best} left"
    else:
        free = fit.usage.total_free(fit.eligible, resource)
        nodes = "node has" if len(fit.eligible) == 1 else "nodes have"
        topology = topologies(fit.index)[miss.node]
        rest = f"but {best} free{wording.crowded_out(miss, topology, topology.available)}"
        rest += f", although the {nodes} {number(resource, free)} in all" if fit.has_room else ""
    notes = [
        f"On {miss.node}{', with those placed' if packed.fit else ''}, {wording.zone_by_zone(miss.refusal)}.",
        wording.largest_fit(miss),
        f"The NUMA zones of {listed(sorted(stale))} were reported for other pods, so they are doubtful."
        if stale
        else "",
    ]
    return NO_ZONE_FREE(
        FullZones(resource=resource, request=miss.request, largest_free=miss.has),
        f"{wording.needs(miss)}, {rest}.",
        blockers=zone_holders(fit.index, fit.eligible, resource, fit.job),
        outlook=_outlook(zones),
        notes=tuple(filter(None, notes)),
        needs=(Need(resource, "the best NUMA zone", miss.request, miss.has),),
        funnel=fit.funnel_steps(fit.members[0]) if len(fit.members) == 1 else (),
    )


def _cached(zones: ZoneFit) -> Cause | None:
    """Only members that wait for their gang stay reserved. Other pods are bound, and then reported, one by one."""
    fit = zones.fit
    profile = profile_of(fit.index, fit.job.scheduler_name)
    if (
        profile is None
        or cache_of(profile) is Cache.OFF
        or not (fit.job.membership and profile.enables("Coscheduling"))
    ):
        return None
    cached = replace(zones, cache=cache_of(profile))
    return _overreserved(cached, profile) if cached.packing.impossible else None


def _overreserved(zones: ZoneFit, profile: Profile) -> Cause:
    packed = zones.packing
    miss = zones.miss if zones.cache is Cache.OVERRESERVE else None
    if zones.cache is Cache.DISCARD:
        how = "bars a node while one member waits on it"
    else:
        how = "charges each waiting member to every NUMA zone of its node"
    return TOPOLOGY_OVERRESERVED(
        PodsFit(resource=miss.resource if miss else "", pods_needed=packed.needed, pods_fit=packed.sure_fit),
        f"The NUMA zones have room for its {plural(packed.needed, 'pod')}, but the scheduler's cache "
        f"({zones.cache}) {how}, so only {packed.fit:,} can be placed.",
        outlook=_outlook(zones),
        root=profile.config_map.ref,
        notes=(f"{zones.cache} is among the arguments of {PLUGIN} in {profile.config_map.ref}.",),
    )


def _outlook(zones: ZoneFit) -> Outlook:
    fit = zones.fit
    emptied = replace(
        zones, usage=fit.emptied if zones.rules else zones.usage, instead=_emptied_zones(fit.index, fit.emptied)
    )
    return fit.outlook(not emptied.packing.impossible)


@per_index
def _emptied_zones(index: Index, usage: NodeUsage) -> Mapping[str, NodeTopology]:
    return {node: _holding(index, node, tuple(usage.on(node))) for node in topologies(index).keys() & usage.fleet.names}


@per_index
def _with_idle(index: Index, nodes: Nodes) -> Mapping[str, NodeTopology]:
    return {**topologies(index), **{node: _holding(index, node, ()) for node in nodes}}


@per_index
def _holding(index: Index, node: str, occupants: tuple[Occupant, ...]) -> NodeTopology:
    """With only these pods, each where the kubelet would put it: no object says where it is."""
    topology = topologies(index)[node]
    free = topology.allocatable
    for occupant in occupants:
        if isinstance(admission := admit(topology, demand_of(index, occupant.spec), free), KubeletAdmission):
            free = admission.free
    return one_of(index, topology.having(free))


@per_index
def _stale(index: Index, nodes: Nodes) -> Nodes:
    return frozenset(node for node in nodes if freshness_of(index, node) is Freshness.STALE)


@per_index
def _all_filter(index: Index, ask: NumaDemand, nodes: Nodes) -> bool:
    known = topologies(index)
    return all(node in known and is_filtered(known[node], ask) for node in nodes)


@per_index
def _bare_nodes(index: Index) -> NodeUsage:
    return NodeUsage(fleet(index))
