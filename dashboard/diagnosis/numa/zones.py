"""Every node with its NUMA zones, as the Nodes page and `queuelens numa` show them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.nodes import node_usage
from dashboard.diagnosis.numa import wording
from dashboard.diagnosis.numa.topologies import freshness_of, pinned_on, pods_on, topologies
from dashboard.diagnosis.verdict import Unchecked
from dashboard.model.core import Node
from dashboard.model.fingerprint import reported_fingerprint
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.pod import Pod
from dashboard.model.qos import Qos, is_extended, pod_qos
from dashboard.model.quantity import Amounts, amounts, total
from dashboard.model.words import duration, human, number
from dashboard.placement.numa.freshness import Freshness
from dashboard.placement.numa.stranded import exhausted, stranded
from dashboard.placement.numa.topology import NodeTopology, Policy, Zone, in_reading_order
from dashboard.placement.requests import is_native, pod_requests

POLICY_MEANS = {
    Policy.NONE: "The kubelet does not align a pod's CPUs, memory and devices.",
    Policy.BEST_EFFORT: "The kubelet aligns a pod where it can, and runs it either way.",
    Policy.RESTRICTED: "The kubelet fails a pod that needs more zones than on an idle node; no scheduler checks this.",
    Policy.SINGLE_NUMA_NODE: "The kubelet takes the lowest-numbered zone that holds everything, or fails the pod.",
}
WHO_PICKS = "The scheduler picks only the node. The kubelet picks the zone: the lowest-numbered one that fits."
WHAT_COUNTS = "A zone counts what is pinned there, not load: Guaranteed pods' whole CPUs and memory, and devices."


@dataclass(frozen=True, eq=False)
class NumaNode:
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
        offered = {r for r, amount in self.allocatable.items() if amount and (is_native(r) or is_extended(r))}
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

    def load(self, resource: str = "") -> float | None:
        """The share of the whole node that is requested: of one resource, or of the fullest."""
        if self.requested is None:
            return None
        offered = [r for r in ([resource] if resource else self.resources) if self.allocatable.get(r)]
        return max((self.requested.get(r, 0) / self.allocatable[r] for r in offered), default=None)

    @property
    def fullest_resource(self) -> str:
        return max(self.resources, key=lambda resource: self.load(resource) or 0, default="")

    def fullest(self, resource: str = "") -> float | None:
        """The utilisation of its fullest zone."""
        return max((s for zone in self.zones if (s := zone_load(zone, resource)) is not None), default=None)

    def largest_pod(self, zone: Zone) -> Amounts:
        """The most that the kubelet could align there at once. It must fit the node as well as the zone."""
        free = {resource: self.free(resource) for resource in zone.available}
        room = {
            r: max(has if (on_node := free[r]) is None else min(has, on_node), 0) for r, has in zone.available.items()
        }
        return {r: n for r, n in room.items() if n} if room.get("cpu", 1) and room.get("memory", 1) else {}

    @property
    def settings(self) -> str:
        return f"{self.topology.policy}, {self.topology.scope} scope" if self.topology else ""

    @property
    def flags(self) -> list[str]:
        """Words for what deserves a look."""
        stale = "stale" if self.freshness is Freshness.STALE else ""
        return [flag for flag in (self.condition, stale, "stranded" if self.stranded else "") if flag]

    @property
    def condition(self) -> str:
        """Why it takes no pods, if so."""
        if self.node and not self.node.ready:
            return "not ready"
        return "cordoned" if self.node and self.node.spec.unschedulable else ""


@dataclass(frozen=True, eq=False)
class NumaNodes:
    nodes: tuple[NumaNode, ...]
    """Worst first."""
    unchecked: tuple[Unchecked, ...]

    @cached_property
    def by_name(self) -> Mapping[str, NumaNode]:
        return {node.name: node for node in self.nodes}

    @cached_property
    def zoned(self) -> tuple[NumaNode, ...]:
        return tuple(node for node in self.nodes if node.zones)

    @cached_property
    def stale(self) -> tuple[NumaNode, ...]:
        return tuple(node for node in self.nodes if node.freshness is Freshness.STALE)

    @cached_property
    def stranded(self) -> Amounts:
        return total(found for node in self.zoned for found in node.stranded.values())

    @cached_property
    def resources(self) -> tuple[str, ...]:
        return in_reading_order({resource for node in self.nodes for resource in node.resources})


@dataclass(frozen=True, slots=True)
class NodePod:
    pod: Pod
    job: Job
    qos: Qos
    requests: Amounts
    pinned: Amounts
    """What it has for itself alone, and so counts in some zone. No object says which."""


@per_index
def numa_nodes(index: Index) -> NumaNodes:
    snapshot = index.snapshot
    names = topologies(index).keys() | {node.name for node in snapshot.all(Node)}
    checks = (
        unread(snapshot, "zone use", NodeResourceTopology),
        unread(snapshot, "each node's size", Node),
        unread(snapshot, "what is requested on a node, and whether its zones are current,", Pod),
    )
    nodes = sorted((_numa_node(index, name) for name in names), key=worst_first)
    return NumaNodes(tuple(nodes), tuple(filter(None, checks)))


def worst_first(node: NumaNode, resource: str = "") -> tuple[bool, float, bool, float, str]:
    """The fullest zone first, then stranded capacity, then the fullest node. Nodes without zones come last."""
    fullest = node.fullest(resource)
    return fullest is None, -(fullest or 0), not node.stranded, -(node.load(resource) or 0), node.name


def zone_load(zone: Zone, resource: str = "") -> float | None:
    """The utilisation of one resource, or of the zone's fullest."""
    shares = map(zone.utilisation, [resource] if resource else zone.allocatable)
    return max((share for share in shares if share is not None), default=None)


def fullest_resource(zone: Zone) -> str:
    return max(in_reading_order(zone.allocatable), key=lambda resource: zone.utilisation(resource) or 0, default="")


def zone_use(zone: Zone, resource: str) -> str:
    """`10 of 36 CPUs`."""
    return f"{number(resource, zone.used(resource))} of {human(resource, zone.allocatable[resource])}"


def node_pods(index: Index, node: str) -> list[NodePod]:
    """The largest holders first."""
    topology = topologies(index).get(node)
    counted = topology.resources if topology else ()
    pods = [
        NodePod(pod, index.job_of(pod), pod_qos(pod), pod_requests(pod), {r: pinned[r] for r in counted if r in pinned})
        for pod, pinned in pinned_on(index, node)
    ]
    return sorted(pods, key=lambda each: (-each.pinned.get("cpu", 0), -each.requests.get("cpu", 0), each.pod.ref))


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
