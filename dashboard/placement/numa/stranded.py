"""Capacity that is free and that an aligned pod still cannot use."""

from dashboard.model.qos import is_extended
from dashboard.model.quantity import Amounts
from dashboard.model.words import is_gpu
from dashboard.placement.numa.demand import WHOLE_CPU
from dashboard.placement.numa.topology import Policy, Zone


def exhausted(zone: Zone) -> str:
    """The resource whose absence strands the rest of the zone; empty if there is none."""
    if zone.available.get("cpu", WHOLE_CPU) < WHOLE_CPU:
        return "cpu"
    if zone.available.get("memory", 1) <= 0:
        return "memory"
    gpus = sorted(resource for resource, amount in zone.allocatable.items() if is_gpu(resource) and amount)
    return gpus[0] if gpus and not any(zone.available[resource] > 0 for resource in gpus) else ""


def stranded(policy: Policy, zone: Zone) -> Amounts:
    """Free devices in a zone with no CPU or memory left, and free CPUs in a zone with no GPU left.

    Only where the kubelet insists on alignment: under the other policies a pod takes what it lacks from another zone.
    """
    lacking = exhausted(zone) if policy.rejects else ""
    if not lacking:
        return {}
    free = {resource: amount for resource, amount in zone.available.items() if amount > 0}
    if is_gpu(lacking):
        return {resource: amount for resource, amount in free.items() if resource == "cpu"}
    return {resource: amount for resource, amount in free.items() if is_extended(resource)}
