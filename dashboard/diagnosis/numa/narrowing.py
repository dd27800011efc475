"""The nodes whose zones could hold a pod if they were empty."""

from collections.abc import Sequence
from dataclasses import replace

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.numa import wording
from dashboard.diagnosis.numa.topologies import demand_of, topologies
from dashboard.diagnosis.numa.zone_fit import zone_fit_applies
from dashboard.diagnosis.verdict import Cause, FunnelStep, Need, Outcome
from dashboard.model.quantity import format_quantity
from dashboard.model.words import listed, number, plural
from dashboard.placement import packing
from dashboard.placement.fleet import Nodes
from dashboard.placement.numa.demand import NumaDemand, Part
from dashboard.placement.numa.filter import filter_refusal, unlisted_resource
from dashboard.placement.numa.refusal import nearest_miss
from dashboard.placement.numa.topology import Scope


def narrow_by_zones(fit: NodeFit) -> tuple[Sequence[Outcome], NodeFit]:
    """A step that leaves a shape no node is a cause, and is then taken to drop none."""
    index = fit.index
    if not topologies(index) or not zone_fit_applies(index, fit.job):
        return (), fit
    causes = []
    demands = list(fit.demands)
    steps = (
        (_listing, _incomplete, "list every resource in a zone"),
        (large_enough, _exceeds_zone, "have a zone large enough"),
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
    return Cause(
        "cosched/topology-incomplete",
        f"Its pods ask for {listed(unlisted)}, which no NUMA zone of {_those(nodes)} lists, "
        "so the scheduler's zone filter refuses them however much is free.",
        {"resource": unlisted[0]} if len(unlisted) == 1 else {},
        notes=(f"Zones list it only where the kubelet has {listed(sorted(settings))}. Check {listed(sorted(nodes))}.",),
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
        notes.append("Scope pod aligns its containers together; under scope container each would find a zone.")
    after = wording.crowded_out(miss, topology, topology.allocatable)
    figures = {"request": miss.request, "largest": miss.has, "short_by": miss.request - miss.has}
    return Cause(
        "numa/pod-exceeds-zone",
        f"{wording.needs(miss)}, but on {_those(nodes)} {wording.best_zone(miss)} has only "
        f"{number(resource, miss.has)}{after} even when empty.",
        {"resource": resource} | {key: format_quantity(resource, amount) for key, amount in figures.items()},
        notes=tuple(filter(None, notes)),
        needs=(Need(resource, "the best NUMA zone when empty", miss.request, miss.has),),
    )


def _those(nodes: Nodes) -> str:
    return min(nodes) if len(nodes) == 1 else f"the {plural(len(nodes), 'candidate node')}"
