"""Each node's zones, pods and freshness, looked up once for every NUMA rule."""

from collections.abc import Hashable, Mapping, Sequence
from operator import attrgetter
from typing import cast

from dashboard.diagnosis.index import Index, per_index
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.objects import Amended, Objects
from dashboard.model.pod import Pod, PodSpec, Resources
from dashboard.model.quantity import Amounts, total
from dashboard.model.snapshot import Snapshot
from dashboard.placement.numa.demand import NumaDemand
from dashboard.placement.numa.freshness import Freshness, freshness
from dashboard.placement.numa.topology import NodeTopology

PLUGIN = "NodeResourceTopologyMatch"
_NODE = attrgetter("spec.node_name")


@per_index
def topologies(index: Index) -> Mapping[str, NodeTopology]:
    """By node name."""
    return index.derive(_read_topologies)


def _read_topologies(snapshot: Snapshot) -> Mapping[str, NodeTopology]:
    distinct: dict[Hashable, NodeTopology] = {}
    return {nrt.name: _interned(distinct, NodeTopology.of(nrt)) for nrt in snapshot.all(NodeResourceTopology)}


def one_of(index: Index, topology: NodeTopology) -> NodeTopology:
    """The same object for all nodes whose zones are equal, so that they share what is cached for it."""
    return _interned(_topologies(index), topology)


def _interned(distinct: dict[Hashable, NodeTopology], topology: NodeTopology) -> NodeTopology:
    zones = (
        (zone.name, *zone.capacity.items(), *zone.allocatable.items(), *zone.available.items())
        for zone in topology.zones
    )
    return distinct.setdefault((topology.policy, topology.scope, *zones), topology)


@per_index
def pods_on(index: Index, node: str) -> Sequence[Pod]:
    """Finished ones too."""
    return cast("Sequence[Pod]", _pods(index).having(_NODE, node))


@per_index
def freshness_of(index: Index, node: str) -> Freshness:
    nrt = index.snapshot.get(NodeResourceTopology, node)
    if nrt is None or not index.snapshot.complete(Pod):
        return Freshness.UNKNOWN
    return freshness(nrt, pods_on(index, node), topologies(index)[node].used)


def demand_of(index: Index, spec: PodSpec) -> NumaDemand:
    """The same object for all pods of one shape, so that they share what is cached for it."""
    key = (
        tuple([(c.name, _written(c.resources)) for c in spec.containers]),
        tuple([(c.name, c.is_sidecar, _written(c.resources)) for c in spec.init_containers]),
        spec.resources and _written(spec.resources),
        *spec.overhead.items(),
    )
    known = _demands(index)
    if key not in known:
        known[key] = NumaDemand.of(spec)
    return known[key]


@per_index
def pinned_on(index: Index, node: str) -> Sequence[tuple[Pod, Amounts]]:
    """What each of the node's pods holds for itself alone. No object says in which zone."""
    return [(pod, demand_of(index, pod.spec).pinned.requests) for pod in pods_on(index, node) if pod.holds_room]


def overcount(index: Index, node: str) -> Amounts:
    """By how much the zones count more in use than the node's pods hold."""
    held = total(pinned for _, pinned in pinned_on(index, node))
    return {r: used - held.get(r, 0) for r, used in topologies(index)[node].used.items() if used > held.get(r, 0)}


def _written(resources: Resources) -> Hashable:
    return tuple(resources.requests.items()), tuple(resources.limits.items())


@per_index
def _topologies(index: Index) -> dict[Hashable, NodeTopology]:
    return {}


@per_index
def _demands(index: Index) -> dict[Hashable, NumaDemand]:
    return {}


@per_index
def _pods(index: Index) -> Objects | Amended:
    return index.snapshot.of_kind(Pod)
