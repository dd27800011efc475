"""How many of a gang's pods each domain of a topology has room for."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct

from dashboard.model.memo import memoised
from dashboard.placement.fleet import Nodes
from dashboard.placement.usage import PODS, NodeUsage

HOSTNAME = "kubernetes.io/hostname"

Domain = tuple[str, ...]
"""Its label's value after those of the domains above it. Its length is its depth, so the whole topology is `()`."""
Requests = tuple[tuple[str, int], ...]


class Mode(Enum):
    REQUIRED = auto()
    PREFERRED = auto()
    UNCONSTRAINED = auto()


class Layer(NamedTuple):
    """The pods go in slices of this size, each within one domain of this depth."""

    depth: int
    size: int


class Gang(Struct, frozen=True, gc=False):
    """One pod set, or the two of a pod set group."""

    levels: tuple[str, ...]
    nodes: Nodes
    """Those of the topology that it may use."""
    requests: Requests
    count: int
    """Without the leader."""
    mode: Mode
    depth: int
    """Of the level that it asks for."""
    layers: tuple[Layer, ...]
    """The widest first. A gang without slices has slices of one pod at the lowest level."""
    leader: Requests | None = None

    @property
    def slice(self) -> Layer:
        return self.layers[0]

    @property
    def slices(self) -> int:
        """Kueue places no pod that is left over."""
        return self.count // self.slice.size

    @property
    def bound(self) -> int:
        """The depth of the domain that must hold it all."""
        return self.depth if self.mode is Mode.REQUIRED else 0


class Room(NamedTuple):
    """The `led` counts are what is left once the leader has the place where it costs the least."""

    pods: int = 0
    pods_led: int = 0
    slices: int = 0
    slices_led: int = 0
    takes_leader: bool = False
    """Always true for a gang without a leader, wherever there is any room."""


NO_ROOM = Room()


class Rooms(Struct, frozen=True, eq=False):
    """A domain with room for nothing is left out."""

    of: Mapping[Domain, Room]
    children: Mapping[Domain, Sequence[Domain]]
    at_depth: Sequence[Sequence[Domain]]
    most: Sequence[int]
    """By depth, the most slices that one domain holds beside the leader. It is -1 if none takes the leader."""


def rooms(usage: NodeUsage, gang: Gang) -> Rooms:
    requests = gang.requests
    if gang.leader is None and gang.levels[-1] == HOSTNAME:
        requests = usage.binding(gang.nodes, dict(requests))  # so that gangs of nearly one shape share the count
    return _rooms(usage, gang.levels, gang.nodes, requests, gang.leader, gang.layers)


def most_pods(usage: NodeUsage, gang: Gang) -> int:
    """How many of its pods the best domain holds, in whole slices and beside the leader."""
    return max(rooms(usage, gang).most[gang.bound], 0) * gang.slice.size


def holds(room: Room, gang: Gang) -> bool:
    return room.takes_leader and room.slices_led >= gang.slices


def fits(usage: NodeUsage, gang: Gang) -> bool:
    return rooms(usage, gang).most[gang.bound] >= gang.slices


@memoised
def free_by_leaf(usage: NodeUsage, levels: tuple[str, ...], nodes: Nodes, resource: str) -> Mapping[Domain, int]:
    """Where the lowest level is not the hostname, Kueue adds up its nodes as if they were one machine."""
    domain_of, allocatable = usage.fleet.domain_of(levels), usage.fleet.allocatable(resource)
    free: dict[Domain, int] = defaultdict(int)
    for node in nodes:
        free[domain_of[node]] += allocatable[node] - usage.requested(node).get(resource, 0)
    return free


@memoised
def _rooms(
    usage: NodeUsage,
    levels: tuple[str, ...],
    nodes: Nodes,
    requests: Requests,
    leader: Requests | None,
    layers: tuple[Layer, ...],
) -> Rooms:
    """Mirrors Kueue v0.19.2 `fillInCounts` and `fillInCountsHelper`."""
    of: dict[Domain, Room] = {}
    children: dict[Domain, list[Domain]] = {}
    at_depth: list[list[Domain]] = []
    row = _leaves(usage, levels, nodes, requests, leader)
    for depth in range(len(levels), -1, -1):
        if depth == layers[0].depth:
            size = layers[0].size
            row = {d: Room(r.pods, r.pods_led, r.pods // size, r.pods_led // size, r[-1]) for d, r in row.items()}
        of |= row
        at_depth.insert(0, list(row))
        siblings: dict[Domain, list[Domain]] = defaultdict(list)
        for domain in row if depth else ():
            siblings[domain[:-1]].append(domain)
        children |= siblings
        size = inner_size(layers, depth)
        row = {parent: _summed(map(of.__getitem__, below), size) for parent, below in siblings.items()}
    most = [max((of[d].slices_led for d in row if of[d].takes_leader), default=-1) for row in at_depth]
    return Rooms(of, children, at_depth, most)


def inner_size(layers: Sequence[Layer], depth: int) -> int:
    """Below the widest slices, a domain of this depth takes pods in multiples of so many."""
    return next((layer.size for layer in layers[1:] if layers[0].depth < depth <= layer.depth), 1)


def _leaves(
    usage: NodeUsage, levels: tuple[str, ...], nodes: Nodes, requests: Requests, leader: Requests | None
) -> dict[Domain, Room]:
    """Mirrors Kueue v0.19.2 `fillLeafCounts`."""
    asked, taken = {**dict(requests), PODS: 1}, {} if leader is None else {**dict(leader), PODS: 1}
    free = {resource: free_by_leaf(usage, levels, nodes, resource) for resource in asked | taken}
    found = {}
    for leaf in free[PODS]:
        pods = max(min([free[resource][leaf] // amount for resource, amount in asked.items()]), 0)
        if leader is not None and all(free[resource][leaf] >= amount for resource, amount in taken.items()):
            led = min((free[resource][leaf] - taken.get(resource, 0)) // amount for resource, amount in asked.items())
            found[leaf] = Room(pods, max(led, 0), takes_leader=True)
        elif pods:
            found[leaf] = Room(pods, pods * (leader is None), takes_leader=leader is None)
    return found


def _summed(below: Iterable[Room], size: int) -> Room:
    pods = slices = 0
    pod_costs, slice_costs = [], []
    for room in below:
        whole = room.pods // size * size
        pods, slices = pods + whole, slices + room.slices
        if room.takes_leader:
            pod_costs.append(whole - room.pods_led // size * size)
            slice_costs.append(room.slices - room.slices_led)
    if not pod_costs:
        return Room(pods, 0, slices)
    return Room(pods, pods - min(pod_costs), slices, slices - min(slice_costs), True)
