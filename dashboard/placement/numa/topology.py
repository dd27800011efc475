"""One node's zones and Topology Manager settings, as its NodeResourceTopology reports them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Self

from dashboard.model.numa import NodeResourceTopology
from dashboard.model.quantity import Amounts, total

Free = tuple[Amounts, ...]
"""What each zone has left, in the order of `Topology.zones`. A zone that does not list a resource has no key for it."""

_ZONE_NAME = re.compile(r"node-(\d{1,9})", re.ASCII)
_MOST_ZONES = 64


class Policy(StrEnum):
    NONE = "none"
    BEST_EFFORT = "best-effort"
    RESTRICTED = "restricted"
    SINGLE_NUMA_NODE = "single-numa-node"

    @property
    def rejects(self) -> bool:
        """Whether the kubelet fails a pod that it cannot align."""
        return self in (Policy.RESTRICTED, Policy.SINGLE_NUMA_NODE)


class Scope(StrEnum):
    CONTAINER = "container"
    POD = "pod"


_DEPRECATED_POLICIES = {
    name + level: (policy, scope)
    for name, policy in (
        ("SingleNUMANode", Policy.SINGLE_NUMA_NODE),
        ("Restricted", Policy.RESTRICTED),
        ("BestEffort", Policy.BEST_EFFORT),
    )
    for level, scope in (("PodLevel", Scope.POD), ("ContainerLevel", Scope.CONTAINER))
} | {"Restricted": (Policy.RESTRICTED, Scope.CONTAINER), "BestEffort": (Policy.BEST_EFFORT, Scope.CONTAINER)}
_POLICIES = {policy.value: policy for policy in Policy}
_SCOPES = {scope.value: scope for scope in Scope}


@dataclass(frozen=True, slots=True)
class Zone:
    name: str
    capacity: Amounts
    allocatable: Amounts
    available: Amounts

    def used(self, resource: str) -> int:
        """Exclusive allocation: neither load nor requests."""
        return self.allocatable[resource] - self.available[resource]

    def utilisation(self, resource: str) -> float | None:
        """From 0 to 1. None where the zone has none of it to give."""
        allocatable = self.allocatable.get(resource, 0)
        return self.used(resource) / allocatable if allocatable > 0 else None


@dataclass(frozen=True, eq=False)
class NodeTopology:
    policy: Policy
    scope: Scope
    zones: tuple[Zone, ...]
    """By numeric id."""

    @classmethod
    def of(cls, nrt: NodeResourceTopology) -> Self:
        """Mirrors scheduler-plugins v0.34.7 `TopologyManagerFromNodeResourceTopology` and `createNUMANodeList`."""
        first = nrt.topology_policies[0] if nrt.topology_policies else ""
        policy, scope = _DEPRECATED_POLICIES.get(first, (Policy.NONE, Scope.CONTAINER))
        zones = {
            int(match[1]): Zone(
                zone.name,
                {r.name: r.capacity.units(r.name) for r in zone.resources},
                {r.name: r.allocatable.units(r.name) for r in zone.resources},
                {r.name: r.available.units(r.name) for r in zone.resources},
            )
            for zone in nrt.zones
            if zone.type == "Node" and (match := _ZONE_NAME.fullmatch(zone.name)) and int(match[1]) < _MOST_ZONES
        }
        return cls(
            _POLICIES.get(nrt.attribute("topologyManagerPolicy") or "", policy),
            _SCOPES.get(nrt.attribute("topologyManagerScope") or "", scope),
            tuple(zones[zone_id] for zone_id in sorted(zones)),
        )

    def having(self, free: Free) -> Self:
        """The same node with this much available."""
        zones = zip(self.zones, free, strict=True)
        return replace(self, zones=tuple(replace(zone, available=left) for zone, left in zones))

    @cached_property
    def available(self) -> Free:
        return tuple(zone.available for zone in self.zones)

    @cached_property
    def allocatable(self) -> Free:
        return tuple(zone.allocatable for zone in self.zones)

    @cached_property
    def resources(self) -> tuple[str, ...]:
        """Those that some zone lists."""
        return in_reading_order({resource for zone in self.zones for resource in zone.allocatable})

    @cached_property
    def used(self) -> Amounts:
        return total({resource: zone.used(resource) for resource in zone.allocatable} for zone in self.zones)


def in_reading_order(resources: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(resources, key=lambda resource: (resource != "cpu", resource != "memory", resource)))
