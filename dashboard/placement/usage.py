"""What the nodes hold. Immutable, so that a replay can try a change and keep the original."""

import math
from bisect import insort
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import copy
from itertools import chain, repeat
from operator import floordiv, itemgetter
from typing import Any

from msgspec import Struct

from dashboard.model.memo import memoised
from dashboard.model.pod import Pod, PodSpec
from dashboard.model.quantity import Amounts, total
from dashboard.placement.devices.inventory import Device
from dashboard.placement.fleet import NONE, Fleet, Nodes
from dashboard.placement.requests import devices_first, pod_requests

PODS = "pods"
MANY_NODES = 200
"""From here on it pays to find out which requests bind, so that pods that differ in the others share one count."""
NODES_PER_TOUCHED = 16
"""Where fewer than one node in so many has changed, amending an earlier count of slots is faster than a new one."""


class Occupant(Struct, frozen=True, eq=False, gc=False):
    """A pod that takes room on a node: a real one, or one that the packer placed."""

    node: str
    namespace: str
    labels: Mapping[str, str]
    spec: PodSpec
    requests: Amounts
    """Without its `pods` slot."""
    pod: Pod | None = None
    devices: tuple[Device, ...] = ()
    """Those that a replay has given it, and that no ResourceClaim shows yet."""

    @classmethod
    def of(cls, pod: Pod) -> "Occupant":
        node = pod.spec.node_name or pod.status.nominated_node_name
        return cls(node, pod.metadata.namespace, pod.metadata.labels, pod.spec, pod_requests(pod), pod)

    def holds(self, resource: str) -> int:
        return 1 if resource == PODS else self.requests.get(resource, 0)


class NodeUsage:
    def __init__(self, fleet: Fleet, occupants: Iterable[Occupant] = (), *, emptied: bool = False) -> None:
        self.fleet = fleet
        self.emptied = emptied
        """Every job is taken to be gone, and with it each claim that no pod here runs with."""
        self.memo: dict[Hashable, Any] = {}
        self._occupants: dict[str, list[Occupant]] = {name: [] for name in fleet.nodes}
        self._free: dict[str, dict[str, int]] = {}
        self.shunners: list[Occupant] = []
        """Those with anti-affinity. Every packing asks for them, so a change does not look at every pod again."""
        for occupant in occupants:
            if occupant.node in self._occupants:
                self._occupants[occupant.node].append(occupant)
                if occupant.spec.affinity.pod_anti_affinity.required:
                    self.shunners.append(occupant)
        self._requested = self._requested_on(self._occupants)
        self._origin: NodeUsage | None = None
        """One that differs from this only on the few `_touched` nodes."""
        self._touched: Nodes = NONE

    def on(self, node: str) -> Sequence[Occupant]:
        return self._occupants[node]

    def occupants(self) -> Iterable[Occupant]:
        return chain.from_iterable(self._occupants.values())

    def requested(self, node: str) -> Amounts:
        """By all its occupants, `pods` included."""
        return self._requested[node]

    def free(self, resource: str) -> Mapping[str, int]:
        """By node. An overfull node has 0."""
        if resource not in self._free:
            self._free[resource] = self._free_on(self._occupants, resource)
        return self._free[resource]

    @memoised
    def total_free(self, nodes: Nodes, resource: str) -> int:
        return sum(map(self.free(resource).__getitem__, nodes))

    @memoised
    def whole(self, nodes: Nodes, resource: str, amount: int) -> int:
        """How many times that amount is free in one piece."""
        return sum(map(floordiv, map(self.free(resource).__getitem__, nodes), repeat(amount)))

    def slots(self, nodes: Nodes, requests: Amounts) -> Mapping[str, int]:
        """How many whole pods each node has room for. Full nodes are left out, and the tightest comes first."""
        return self._slots(nodes, tuple(requests.items()))

    def binding(self, nodes: Nodes, requests: Amounts) -> tuple[tuple[str, int], ...]:
        """The requests that decide `slots`. Pods that differ only in what is plentiful have the same ones."""
        scarce_first = sorted(requests.items(), key=lambda request: devices_first(request[0]))
        first = tuple(scarce_first[:1])
        return (*first, *((r, amount) for r, amount in scarce_first[1:] if amount > self._ample(nodes, first, r)))

    def changed(self, add: Iterable[Occupant] = (), remove: Iterable[Occupant] = ()) -> "NodeUsage":
        """Recounts only the nodes that change. Occupants are removed by identity."""
        gone = set(remove)
        arrivals = defaultdict(list)
        for occupant in add:
            arrivals[occupant.node].append(occupant)
        touched = {*arrivals, *(occupant.node for occupant in gone)} & self.fleet.names
        if not touched:
            return self
        after = copy(self)
        after.memo = {}
        since = self._touched | touched
        is_near = len(since) * NODES_PER_TOUCHED <= len(self.fleet.names)
        after._origin, after._touched = (self._origin or self, since) if is_near else (None, NONE)
        after._occupants = self._occupants | {
            node: [o for o in self._occupants[node] if o not in gone] + arrivals[node] for node in touched
        }
        arrived = [o for node in sorted(touched) for o in arrivals[node] if o.spec.affinity.pod_anti_affinity.required]
        after.shunners = [o for o in self.shunners if o not in gone] + arrived
        after._requested = self._requested | after._requested_on(touched)
        after._free = {r: free | after._free_on(touched, r) for r, free in list(self._free.items())}
        return after

    def _requested_on(self, nodes: Iterable[str]) -> dict[str, Amounts]:
        on = self._occupants
        return {node: total([o.requests for o in on[node]]) | {PODS: len(on[node])} for node in nodes}

    def _free_on(self, nodes: Iterable[str], resource: str) -> dict[str, int]:
        allocatable, requested = self.fleet.allocatable(resource), self._requested
        return {node: max(allocatable[node] - requested[node].get(resource, 0), 0) for node in nodes}

    @memoised
    def _ample(self, nodes: Nodes, requests: tuple[tuple[str, int], ...], resource: str) -> float:
        """The most of a further resource that such pods could ask for and lose no slot."""
        free = self.free(resource)
        return min((free[node] // slots for node, slots in self._slots(nodes, requests).items()), default=math.inf)

    @memoised
    def _slots(self, nodes: Nodes, requests: tuple[tuple[str, int], ...]) -> Mapping[str, int]:
        if self._origin is None and len(nodes) >= MANY_NODES and requests[1:]:
            binding = self.binding(nodes, dict(requests))
            if len(binding) < len(requests):
                return self._slots(nodes, binding)
        if self._origin is None or len(nodes) < NODES_PER_TOUCHED * len(self._touched):
            return self._slots_on(nodes, requests)
        earlier, touched = self._origin._slots(nodes, requests), self._touched & nodes
        recounted = self._slots_on(touched, requests)
        if all(earlier.get(node) == recounted.get(node) for node in touched):
            return earlier
        kept, position = dict(earlier), self.fleet.position
        for node in touched:
            kept.pop(node, None)
        slots = list(kept.items())
        for each in recounted.items():
            insort(slots, each, key=lambda slot: (slot[1], position[slot[0]]))
        return dict(slots)

    def _slots_on(self, nodes: Nodes, requests: tuple[tuple[str, int], ...]) -> Mapping[str, int]:
        scarce_first = sorted(requests, key=lambda request: devices_first(request[0]))
        columns = [(self.free(resource), amount) for resource, amount in (*scarce_first, (PODS, 1))]
        roomy = list(nodes)
        for free, amount in columns:
            roomy = [node for node in roomy if free[node] >= amount]
        roomy.sort(key=self.fleet.position.__getitem__)
        each = [map(floordiv, map(free.__getitem__, roomy), repeat(amount)) for free, amount in columns]
        counts = map(min, *each) if requests else each[0]
        return dict(sorted(zip(roomy, counts, strict=True), key=itemgetter(1)))
