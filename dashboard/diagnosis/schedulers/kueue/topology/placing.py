"""A Workload's pod sets as gangs, and their placement in turn. Diagnosis, replay, headroom and fixes all use this."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct, structs

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.nodefit.nodes import fleet
from dashboard.diagnosis.schedulers.kueue.case import KueueCase, Sized
from dashboard.diagnosis.schedulers.kueue.node_fit import flavored
from dashboard.diagnosis.schedulers.kueue.topology.usage import Assignments, stand_ins
from dashboard.model.codec import to_json
from dashboard.model.kueue import ResourceFlavor, Topology, TopologyAssignment, TopologyDomain, TopologyRequest
from dashboard.model.pod import PodSpec
from dashboard.placement.fleet import Nodes
from dashboard.placement.kueue.assignment import assign
from dashboard.placement.kueue.domains import HOSTNAME, Domain, Gang, Layer, Mode, Requests, fits, holds, rooms
from dashboard.placement.requests import spec_requests
from dashboard.placement.usage import NodeUsage, Occupant


@dataclass(frozen=True, slots=True)
class Placing:
    """One pod set, or the two of a group, on a flavor that has a Topology."""

    workers: Sized
    leader: Sized | None
    flavor: ResourceFlavor
    spec: PodSpec
    """Of the workers. Kueue applies their selector and tolerations to the leader too."""
    gang: Gang
    fills_gaps: bool
    flaw: str
    """Why no topology could ever satisfy its request, as a clause."""

    @property
    def name(self) -> str:
        return self.workers.pod_set.name

    @property
    def request(self) -> TopologyRequest:
        return self.workers.pod_set.topology_request or TopologyRequest()

    @property
    def rule(self) -> str:
        """What its pods ask, as a predicate."""
        levels, required = self.gang.levels, self.request.required
        slices = [f"{layer.size} to one {levels[layer.depth - 1]}" for layer in self.gang.layers if layer.size > 1]
        must = f"must share one {required}" if required else "must all be placed"
        return f"{must}, in slices of {' and of '.join(slices)}" if slices else must

    def fits(self, usage: NodeUsage) -> bool:
        return not self.flaw and fits(usage, self.gang)

    def assigned(self, usage: NodeUsage) -> Iterator[tuple[Sized, Requests, Mapping[Domain, int]]]:
        """For a gang that fits."""
        found = assign(usage, self.gang, fills_gaps=self.fills_gaps)
        yield self.workers, self.gang.requests, found.workers
        if self.leader and self.gang.leader is not None:
            yield self.leader, self.gang.leader, found.leader


class Turn(Struct, frozen=True):
    placing: Placing
    usage: NodeUsage
    """With the gangs before it in place."""

    @property
    def fits(self) -> bool:
        return self.placing.fits(self.usage)


def topology_of(case: KueueCase, flavor: ResourceFlavor) -> Topology | None:
    topology = case.snapshot.get(Topology, flavor.spec.topology_name)
    return topology if topology and topology.levels and case.settings.gates["TopologyAwareScheduling"] else None


def topology_flavors(case: KueueCase, sized: Sized) -> list[ResourceFlavor]:
    flavors = (case.snapshot.get(ResourceFlavor, name) for name in sized.flavors)
    return [flavor for flavor in flavors if flavor and topology_of(case, flavor)]


def placings(case: KueueCase, pod_sets: Sequence[Sized]) -> list[Placing]:
    """In the order in which Kueue places them. Mirrors v0.19.2 `findLeaderAndWorkers`."""
    groups: dict[str | int, list[Sized]] = {}
    for place, sized in enumerate(each for each in pod_sets if each.count > 0):
        request = sized.pod_set.topology_request
        groups.setdefault((request and request.pod_set_group_name) or place, []).append(sized)
    found = []
    for members in groups.values():
        workers, *others = sorted(members[:2], key=lambda sized: -sized.count)
        for flavor in topology_flavors(case, workers)[:1]:
            found.append(placing_of(case, workers, next(iter(others), None), flavor))
    return list(filter(None, found))


def placing_of(case: KueueCase, workers: Sized, leader: Sized | None, flavor: ResourceFlavor) -> Placing | None:
    """None where the request names a level that the flavor lacks, or has no slice size."""
    topology, request = topology_of(case, flavor), workers.pod_set.topology_request or TopologyRequest()
    levels = topology.levels if topology else ()
    if not levels or not set(request.levels) <= set(levels) or any(layer.size <= 0 for layer in request.layers):
        return None
    spec = _spec(case, workers)
    layers = tuple(Layer(levels.index(layer.topology) + 1, layer.size) for layer in request.layers)
    mode = Mode.REQUIRED if request.required else Mode.PREFERRED if request.preferred else Mode.UNCONSTRAINED
    gang = Gang(
        levels,
        usable_nodes(case.index, flavor, levels, spec),
        tuple(spec_requests(spec).items()),
        workers.count,
        mode,
        levels.index(request.level) + 1 if request.level else 1 if layers else len(levels),
        layers or (Layer(len(levels), 1),),
        tuple(spec_requests(_spec(case, leader)).items()) if leader else None,
    )
    fills_gaps = mode is Mode.UNCONSTRAINED and case.settings.gates["TASProfileMixed"]
    return Placing(workers, leader, flavor, spec, gang, fills_gaps, _flaw(gang))


def in_turn(usage: NodeUsage, gangs: Sequence[Placing]) -> Iterator[Turn]:
    """Up to the first that has no room. Mirrors Kueue v0.19.2 `FindTopologyAssignmentsForFlavor`."""
    for placing in gangs:
        yield Turn(placing, usage)
        if placing is gangs[-1] or not placing.fits(usage):
            return
        leaves = usage.fleet.nested_domains(placing.gang.levels)
        usage = usage.changed(
            add=[
                occupant
                for _, requests, pods in placing.assigned(usage)
                for leaf, count in pods.items()
                for occupant in stand_ins(usage.fleet, leaves[leaf] & placing.gang.nodes, dict(requests), count)
            ]
        )


def first_misfit(usage: NodeUsage, gangs: Sequence[Placing]) -> Turn | None:
    return next((turn for turn in in_turn(usage, gangs) if not turn.fits), None)


class Clearing:
    """Asks again and again whether gangs fit as pods come and go. It recounts only the domains that change."""

    def __init__(self, usage: NodeUsage, gangs: Sequence[Placing]) -> None:
        self._usage, self._gangs = usage, gangs
        self._first = gangs[0].gang
        self._levels = self._first.levels[: self._first.bound]
        found = rooms(usage, self._first)
        self._able = {domain for domain in found.at_depth[self._first.bound] if holds(found.of[domain], self._first)}

    def fits_after(self, add: Sequence[Occupant], remove: Sequence[Occupant]) -> bool:
        first, nodes, changed = self._first, self._usage.fleet, (*add, *remove)
        self._usage = self._usage.changed(add, remove)
        for domain in {nodes.domain_of(self._levels)[each.node] for each in changed if each.node in first.nodes}:
            self._able.discard(domain)
            if fits(
                self._usage, structs.replace(first, nodes=nodes.nested_domains(self._levels)[domain] & first.nodes)
            ):
                self._able.add(domain)
        if not self._able or self._gangs[0].flaw:
            return False
        return not self._gangs[1:] or first_misfit(self._usage, self._gangs) is None


def assignments(usage: NodeUsage, gangs: Sequence[Placing]) -> Assignments:
    """For gangs that all fit. As Kueue writes them: a host's name needs none of the levels above it."""
    found = {}
    for turn in in_turn(usage, gangs):
        levels = turn.placing.gang.levels
        start = -1 if levels[-1] == HOSTNAME else 0
        for sized, _, pods in turn.placing.assigned(turn.usage):
            domains = tuple(TopologyDomain(leaf[start:], count) for leaf, count in sorted(pods.items()))
            found[sized.pod_set.name] = TopologyAssignment(levels[start:], domains)
    return found


def usable_nodes(index: Index, flavor: ResourceFlavor, levels: tuple[str, ...], spec: PodSpec) -> Nodes:
    """Kueue looks at a pod's selector and tolerations only where the lowest level is the hostname."""
    nodes = nodes_in_topology(index, flavor.name, levels)
    if levels[-1] != HOSTNAME:
        return nodes
    rules = PodSpec(node_selector=spec.node_selector, affinity=spec.affinity, tolerations=spec.tolerations)
    machines, key = fleet(index), (usable_nodes, nodes, to_json(rules))
    if key not in machines.memo:  # one set for all jobs with these rules makes each later look-up a test of identity
        machines.memo[key] = nodes & machines.selected(spec) & machines.tolerated(spec)
    found: Nodes = machines.memo[key]
    return found


@per_index
def nodes_of_flavor(index: Index, flavor_name: str) -> Nodes:
    flavor = index.snapshot.get(ResourceFlavor, flavor_name)
    return fleet(index).selected(PodSpec(node_selector=flavor.spec.node_labels if flavor else {}))


@per_index
def nodes_in_topology(index: Index, flavor_name: str, levels: tuple[str, ...]) -> Nodes:
    """Ready, not cordoned, and with the flavor's labels and every level's."""
    nodes = nodes_of_flavor(index, flavor_name) & fleet(index).in_service(PodSpec())
    return nodes.intersection(*map(fleet(index).labelled, levels))


@per_index
def nodes_without_labels(index: Index, flavor_name: str, levels: tuple[str, ...]) -> Mapping[str, Sequence[str]]:
    """By level, the flavor's nodes that lack its label."""
    nodes = nodes_of_flavor(index, flavor_name)
    return {key: lacking for key in levels if (lacking := sorted(nodes - fleet(index).labelled(key).keys()))}


def _spec(case: KueueCase, sized: Sized) -> PodSpec:
    return case.index.defaulted(case.job.namespace, flavored(case.index, sized.pod_set.template, sized.flavors).spec)


def _flaw(gang: Gang) -> str:
    """Mirrors Kueue v0.19.2 `findTopologyAssignment` and `buildSliceSizeAtLevel`."""
    name = dict(enumerate(gang.levels, 1))
    if gang.slice.depth < gang.depth:
        return f"its slices' level {name[gang.slice.depth]} is above its own level {name[gang.depth]}"
    for outer, inner in zip(gang.layers, gang.layers[1:], strict=False):
        if inner.depth <= outer.depth:
            return f"its layer of slices at {name[inner.depth]} is not below the one at {name[outer.depth]}"
        if outer.size % inner.size:
            return f"its slices of {inner.size} do not divide those of {outer.size} above them"
    return ""
