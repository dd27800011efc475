"""The nodes whose zones could hold a pod if they were empty."""

from collections.abc import Sequence
from dataclasses import replace

from dashboard.diagnosis.codes import CauseType, Lesson, Party, Stage
from dashboard.diagnosis.facts import Facts, Oversize
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.numa import wording
from dashboard.diagnosis.numa.topologies import demand_of, topologies
from dashboard.diagnosis.numa.zone_fit import zone_fit_applies
from dashboard.diagnosis.verdict import Cause, FunnelStep, Need, Outcome, Outlook
from dashboard.model.words import listed, number, plural
from dashboard.placement import packing
from dashboard.placement.fleet import Nodes
from dashboard.placement.numa.demand import NumaDemand, Part
from dashboard.placement.numa.filter import filter_refusal, unlisted_resource
from dashboard.placement.numa.refusal import nearest_miss
from dashboard.placement.numa.topology import Scope

TOPOLOGY_INCOMPLETE = CauseType(
    code="cosched/topology-incomplete",
    title="NUMA zones do not list a resource",
    meaning="The NUMA zone filter refuses every pod that asks for CPU, memory or huge pages that no NUMA zone lists.",
    detected="Each remaining node has policy `single-numa-node`, and none of its NUMA zones lists the resource.",
    fix="Set the kubelet's `cpuManagerPolicy: static` or `memoryManagerPolicy: Static`, and restart the exporter.",
    limits="An exporter's exclude list hides a resource in the same way, and is not read.",
    stage=Stage.ZONES,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=Facts,
)
POD_EXCEEDS_ZONE = CauseType(
    code="numa/pod-exceeds-zone",
    title="Pod larger than any NUMA zone",
    meaning="The pod must fit one NUMA zone, and would not even if they were all empty.",
    detected="The scheduler's NUMA zone filter refuses each remaining node with `available` set to `allocatable`.",
    fix="Shrink the pod or split it into more pods, or change the Topology Manager's scope or policy.",
    limits="Checked only where the pod's scheduler runs the NUMA zone filter; elsewhere the kubelet rejects the pod.",
    stage=Stage.ZONES,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    lesson=Lesson.NUMA_ZONE,
    facts=Oversize,
)


def narrow_by_zones(fit: NodeFit) -> tuple[Sequence[Outcome], NodeFit]:
    """A step that leaves a shape no node is a cause, and is then taken to drop none."""
    index = fit.index
    if not topologies(index) or not zone_fit_applies(index, fit.job):
        return (), fit
    causes = []
    demands = list(fit.demands)
    steps = (
        (_listing, _incomplete, "list every resource in a NUMA zone"),
        (large_enough, _exceeds_zone, "have a NUMA zone large enough"),
    )
    for keep, cause, label in steps:
        for position, demand in enumerate(demands):
            ask = demand_of(index, demand.members.spec)
            if kept := keep(index, ask, demand.nodes):
                demands[position] = packing.Demand(demand.members, kept)
            elif demand.nodes and (found := cause(index, ask, demand.nodes)):
                causes.append(replace(found, funnel=_funnel(fit, position, label)))
    return causes, fit.narrowed(demands)


def _funnel(fit: NodeFit, position: int, label: str) -> tuple[FunnelStep, ...]:
    return (*fit.funnel_steps(fit.members[position]), FunnelStep(label, 0))


@per_index
def large_enough(index: Index, ask: NumaDemand, nodes: Nodes) -> Nodes:
    known = topologies(index)
    return nodes - {n for n in nodes & known.keys() if filter_refusal(known[n], ask, known[n].allocatable)}


@per_index
def _listing(index: Index, ask: NumaDemand, nodes: Nodes) -> Nodes:
    known = topologies(index)
    return nodes - {node for node in nodes & known.keys() if unlisted_resource(known[node], ask)}


@per_index
def _incomplete(index: Index, ask: NumaDemand, nodes: Nodes) -> Cause | None:
    unlisted = sorted({unlisted_resource(topologies(index)[node], ask) for node in nodes})
    settings = {"cpuManagerPolicy: static" if r == "cpu" else "memoryManagerPolicy: Static" for r in unlisted}
    return TOPOLOGY_INCOMPLETE(
        Facts(resource=unlisted[0] if len(unlisted) == 1 else ""),
        f"Its pods ask for {listed(unlisted)}, which no NUMA zone of {_those(nodes)} lists, "
        "so the scheduler's NUMA zone filter refuses them however much is free.",
        notes=(
            f"NUMA zones list it only where the kubelet has {listed(sorted(settings))}. Check {listed(sorted(nodes))}.",
        ),
    )


@per_index
def _exceeds_zone(index: Index, ask: NumaDemand, nodes: Nodes) -> Cause | None:
    known = topologies(index)
    refusals = ((node, filter_refusal(known[node], ask, known[node].allocatable)) for node in sorted(nodes))
    miss = nearest_miss((node, refusal) for node, refusal in refusals if refusal)
    if miss is None:
        return None
    resource, unit, topology = miss.resource, miss.refusal.unit, known[miss.node]
    notes = [f"With {miss.node} empty, {wording.zone_by_zone(miss.refusal)}.", wording.largest_fit(miss)]
    if unit.part is Part.POD and not filter_refusal(
        replace(topology, scope=Scope.CONTAINER), ask, topology.allocatable
    ):
        notes.append("Scope pod aligns its containers together; under scope container each would find a NUMA zone.")
    after = wording.crowded_out(miss, topology, topology.allocatable)
    return POD_EXCEEDS_ZONE(
        Oversize(resource=resource, request=miss.request, largest=miss.has, short_by=miss.request - miss.has),
        f"{wording.needs(miss)}, but on {_those(nodes)} {wording.best_zone(miss)} has only "
        f"{number(resource, miss.has)}{after} even when empty.",
        notes=tuple(filter(None, notes)),
        needs=(Need(resource, "the best NUMA zone when empty", miss.request, miss.has),),
    )


def _those(nodes: Nodes) -> str:
    return min(nodes) if len(nodes) == 1 else f"the {plural(len(nodes), 'candidate node')}"
