"""Keeps each node's zones in step with the pods that a replay binds and deletes, as the kubelet and exporter would."""

from collections.abc import Sequence

from msgspec.structs import replace

from dashboard.model.fingerprint import ANNOTATION, ATTRIBUTE
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.pod import Pod
from dashboard.model.quantity import Amounts, format_quantity, parse_quantity, total
from dashboard.placement.numa.demand import NumaDemand
from dashboard.placement.numa.topology import Free, NodeTopology


def released(topology: NodeTopology, gone: Sequence[Pod], staying: Sequence[Pod]) -> Free:
    """No object says which zone a pod is on, so a zone gets back only what it must have held of the pods that left."""
    left, stays = _pinned(gone), _pinned(staying)

    def freed(used: int, resource: str) -> int:
        elsewhere = topology.used[resource] - used
        return min(used, max(left[resource] - elsewhere, used - stays.get(resource, 0), 0)) if resource in left else 0

    free = [dict(zone.available) for zone in topology.zones]
    for zone, available in zip(topology.zones, free, strict=True):
        for resource in available:
            available[resource] += freed(zone.used(resource), resource)
    return tuple(_with_sole_homes(topology, gone, free))


def exported(nrt: NodeResourceTopology, free: Free) -> NodeResourceTopology:
    """Without a fingerprint, which would have to name the new pods: its figures are then taken as they stand."""
    available = {zone.name: amounts for zone, amounts in zip(NodeTopology.of(nrt).zones, free, strict=True)}
    zones = tuple(
        replace(
            zone,
            resources=tuple(
                replace(each, available=parse_quantity(format_quantity(each.name, available[zone.name][each.name])))
                for each in zone.resources
            ),
        )
        if zone.name in available
        else zone
        for zone in nrt.zones
    )
    return replace(
        nrt,
        metadata=replace(nrt.metadata, annotations={k: v for k, v in nrt.annotations.items() if k != ANNOTATION}),
        attributes=tuple(attribute for attribute in nrt.attributes if attribute.name != ATTRIBUTE),
        zones=zones,
    )


def _pinned(pods: Sequence[Pod]) -> Amounts:
    return total({r: n for r, n in NumaDemand.of(pod.spec).pinned.requests.items() if n} for pod in pods)


def _with_sole_homes(topology: NodeTopology, gone: Sequence[Pod], free: list[dict[str, int]]) -> list[dict[str, int]]:
    """A pod that was aligned as a whole was on the one zone whose use is large enough, if there is just one."""
    homed: list[list[Amounts]] = [[] for _ in free]
    for pod in gone if topology.policy.rejects else ():
        demand = NumaDemand.of(pod.spec)
        held = {r: n for r, n in demand.pinned.requests.items() if n and r in topology.resources}
        homes = [
            i for i, z in enumerate(topology.zones) if all(r in z.available and z.used(r) >= n for r, n in held.items())
        ]
        if len(homes) == 1 and len(demand.containers) == 1:
            homed[homes[0]].append(held)
    for zone, available, pods in zip(topology.zones, free, homed, strict=True):
        for resource, amount in total(pods).items():
            available[resource] = max(
                available[resource], min(zone.available[resource] + amount, zone.allocatable[resource])
            )
    return free
