"""The scheduler's step: may this node take the pod? Mirrors scheduler-plugins v0.34.7 `noderesourcetopology/filter.go`.

The plugin also refuses a resource that the Node itself lacks. Node fit does so first, so that is left out here.
"""

from dashboard.model.qos import Qos
from dashboard.model.quantity import Amounts
from dashboard.placement.numa.demand import NumaDemand, Part, Unit
from dashboard.placement.numa.refusal import Refusal
from dashboard.placement.numa.topology import Free, NodeTopology, Policy, Scope
from dashboard.placement.requests import is_native


def is_filtered(topology: NodeTopology, demand: NumaDemand) -> bool:
    """The kubelet enforces `restricted` too, but the scheduler never checks it."""
    return topology.policy is Policy.SINGLE_NUMA_NODE and not demand.exempt


def filter_refusal(topology: NodeTopology, demand: NumaDemand, free: Free) -> Refusal | None:
    """None if the node passes."""
    if not is_filtered(topology, demand):
        return None
    left = list(free)
    for unit in (demand.whole,) if topology.scope is Scope.POD else demand.containers:
        if unlisted := _unlisted(topology, unit):
            return Refusal(unit, {}, unlisted)
        needs = _needs(topology, demand, unit)
        if not needs:
            continue
        short = [{r: max(zone.get(r, 0), 0) for r, n in needs.items() if zone.get(r, -1) < n} for zone in left]
        if all(short):
            return Refusal(unit, {zone.name: lacks for zone, lacks in zip(topology.zones, short, strict=True)})
        if unit.part is Part.APP:
            lowest = short.index({})
            left[lowest] = {resource: has - needs.get(resource, 0) for resource, has in left[lowest].items()}
    return None


def unlisted_resource(topology: NodeTopology, demand: NumaDemand) -> str:
    """What makes the filter refuse the pod however empty the zones are, even a pod that would not be pinned."""
    return _unlisted(topology, demand.whole) if is_filtered(topology, demand) else ""


def overreserved(demand: NumaDemand, free: Free) -> Free:
    """The zones as the plugin's cache sees them once the pod is reserved. Mirrors `resourceStore.UpdateNRT`.

    The scheduler cannot know which zone the kubelet will pick, so it charges them all.
    """
    asked = demand.whole.requests
    return tuple({resource: max(has - asked.get(resource, 0), 0) for resource, has in zone.items()} for zone in free)


def _unlisted(topology: NodeTopology, unit: Unit) -> str:
    return min((r for r in unit.requests if is_native(r) and r not in topology.resources), default="")


def _needs(topology: NodeTopology, demand: NumaDemand, unit: Unit) -> Amounts:
    """A need of 0 still asks that the zone lists the resource."""
    return {
        resource: amount if demand.qos is Qos.GUARANTEED or not is_native(resource) else 0
        for resource, amount in unit.requests.items()
        if resource in topology.resources
    }
