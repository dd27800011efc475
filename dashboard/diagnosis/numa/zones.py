"""Each node with its NUMA zones: what is free, shared and stranded there, and whether that is current."""

from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.nodefit.nodes import node_usage
from dashboard.diagnosis.numa import wording
from dashboard.diagnosis.numa.topologies import freshness_of, pods_on, topologies
from dashboard.model.core import Node
from dashboard.model.fingerprint import reported_fingerprint
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.pod import Pod
from dashboard.model.quantity import Amounts, amounts
from dashboard.model.words import duration, human, number
from dashboard.placement.numa.freshness import Freshness
from dashboard.placement.numa.stranded import exhausted, stranded
from dashboard.placement.numa.topology import NodeTopology, Policy, Zone, in_reading_order


class NumaNode(Struct, frozen=True, eq=False, dict=True):
    name: str
    node: Node | None
    topology: NodeTopology | None
    """None where no NodeResourceTopology was read for it."""
    freshness: Freshness
    allocatable: Amounts
    """Of the whole node; empty if the Node was not read."""
    requested: Amounts | None
    """By all its pods, pinned or not. None unless the Node and all Pods were read."""

    @property
    def zones(self) -> tuple[Zone, ...]:
        return self.topology.zones if self.topology else ()

    @cached_property
    def resources(self) -> tuple[str, ...]:
        offered = {r for r, amount in self.allocatable.items() if amount and not r.startswith("attachable-volumes-")}
        return in_reading_order(offered.union(self.topology.resources if self.topology else ()))

    @cached_property
    def shared(self) -> Amounts | None:
        """Requested by pods that are pinned nowhere. It fills the node and shows in no zone."""
        if self.requested is None or self.topology is None:
            return None
        return {r: max(self.requested.get(r, 0) - used, 0) for r, used in self.topology.used.items()}

    @cached_property
    def stranded(self) -> Mapping[str, Amounts]:
        """By zone name, for the zones that have any."""
        policy = self.topology.policy if self.topology else Policy.NONE
        return {zone.name: found for zone in self.zones if (found := stranded(policy, zone))}

    def stranded_sentence(self, zone: Zone) -> str:
        if zone.name not in self.stranded:
            return ""
        lacking = exhausted(zone)
        noun = "whole CPU" if lacking == "cpu" else wording.noun(lacking)
        return f"{wording.shape(self.stranded[zone.name])} free, but no {noun} left beside them."

    def free(self, resource: str) -> int | None:
        """Of the whole node."""
        if self.requested is None:
            return None
        return max(self.allocatable.get(resource, 0) - self.requested.get(resource, 0), 0)

    def largest_pod(self, zone: Zone) -> Amounts:
        """The most that the kubelet could align there at once. It must fit the node as well as the zone."""
        free = {resource: self.free(resource) for resource in zone.available}
        room = {
            r: max(has if (on_node := free[r]) is None else min(has, on_node), 0) for r, has in zone.available.items()
        }
        return {r: n for r, n in room.items() if n} if room.get("cpu", 1) and room.get("memory", 1) else {}

    @property
    def condition(self) -> str:
        """Why it takes no pods, if so."""
        if self.node and not self.node.ready:
            return "not ready"
        return "cordoned" if self.node and self.node.spec.unschedulable else ""


@per_index
def numa_nodes(index: Index) -> Mapping[str, NumaNode]:
    """By name: every Node, and every node that only a NodeResourceTopology names."""
    names = topologies(index).keys() | {node.name for node in index.snapshot.all(Node)}
    return {name: _numa_node(index, name) for name in sorted(names)}


def zone_use(zone: Zone, resource: str) -> str:
    """`10 of 36 CPUs`."""
    return f"{number(resource, zone.used(resource))} of {human(resource, zone.allocatable[resource])}"


def freshness_sentence(index: Index, node: str) -> str:
    """The nearest thing to the data's age, since a NodeResourceTopology has no timestamp."""
    nrt = index.snapshot.get(NodeResourceTopology, node)
    if nrt is None:
        return ""
    if not reported_fingerprint(nrt):
        return "The exporter writes no timestamp and no pod fingerprint, so the age of these figures is unknown."
    match freshness_of(index, node):
        case Freshness.UNKNOWN:
            return "Not all pods were read, so the exporter's pod fingerprint cannot be checked."
        case Freshness.FRESH:
            return "The exporter's pod fingerprint matches the pods now on the node."
    starts = [start for pod in pods_on(index, node) if (start := pod.status.start_time)]
    newest = f", the newest of which came {duration(index.snapshot.now - max(starts))} ago" if starts else ""
    return f"The exporter's pod fingerprint does not match the pods now on the node{newest}. Up to a minute is normal."


def _numa_node(index: Index, name: str) -> NumaNode:
    node = index.snapshot.get(Node, name)
    counted = node is not None and index.snapshot.complete(Pod)
    return NumaNode(
        name,
        node,
        topologies(index).get(name),
        freshness_of(index, name),
        amounts(node.status.allocatable) if node else {},
        node_usage(index).requested(name) if counted else None,
    )
