"""What a pending Workload asks of its queue's quota."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from dashboard.model.core import LimitRange
from dashboard.model.kueue import PodSet, Workload
from dashboard.model.pod import PodSpec
from dashboard.model.quantity import NANO, Amounts, Quantities, amounts, is_cpu, to_units, total
from dashboard.placement.requests import is_native, spec_requests
from dashboard.quota.kueue.devices import NO_DEVICES, DeviceCharge
from dashboard.quota.kueue.releases import POD_LEVEL_LIMITS
from dashboard.quota.kueue.settings import KueueSettings


def pod_request(
    settings: KueueSettings,
    workload: Workload,
    pod_set: PodSet,
    spec: PodSpec,
    count: int,
    devices: DeviceCharge = NO_DEVICES,
) -> Amounts:
    """Of one of `count` pods; `spec` has its defaults. What Kueue wrote down wins: it knows what we do not model."""
    for written in workload.status.resource_requests if count else ():
        if written.name == pod_set.name:
            totals = amounts(written.resources)
            # An uneven total was written for another count of pods.
            # A total without the devices was written while Kueue could not count them.
            if not any(amount % count for amount in totals.values()) and devices.amounts.keys() <= totals.keys():
                return {resource: amount // count for resource, amount in totals.items() if amount}
    return computed_request(settings, spec, devices)


def computed_request(settings: KueueSettings, spec: PodSpec, devices: DeviceCharge = NO_DEVICES) -> Amounts:
    """Mirrors Kueue v0.19.2 `totalRequestsFromPodSets`."""
    requests = spec_requests(spec)
    if spec.resources and settings.has(POD_LEVEL_LIMITS):
        for resource, limit in spec.resources.limits.items():
            if is_native(resource) and resource not in spec.resources.requests:
                overhead = spec.overhead[resource].nano if resource in spec.overhead else 0
                requests[resource] = to_units(resource, limit.nano + overhead)
    excluded = settings.config.resources.exclude_resource_prefixes
    requests = {resource: amount for resource, amount in requests.items() if not resource.startswith(excluded)}
    counted = _transformed(settings, requests) if settings.config.resources.transformations else requests
    if not devices.amounts:
        return counted
    return total([{r: amount for r, amount in counted.items() if r not in devices.replaces}, devices.amounts])


def _transformed(settings: KueueSettings, requests: Amounts) -> Amounts:
    """Mirrors Kueue v0.19.2 `applyResourceTransformations`."""
    nanos = {resource: amount * (10**6 if is_cpu(resource) else NANO) for resource, amount in requests.items()}
    kept, made = dict(nanos), dict[str, int]()
    for rule in settings.config.resources.transformations:
        if rule.input in nanos:
            amount = nanos[rule.input] * nanos.get(rule.multiply_by, NANO) // NANO
            for output, factor in rule.outputs.items():
                made[output] = made.get(output, 0) + amount * factor.nano // NANO
            if rule.strategy == "Replace":
                kept.pop(rule.input, None)
    for output, amount in made.items():
        kept[output] = kept.get(output, 0) + max(0, amount)
    return {resource: to_units(resource, nano) for resource, nano in kept.items() if nano}


class Violation(Struct, frozen=True):
    subject: str
    """`container main`, or `a pod`."""
    verb: str
    """`requests`, or `has a limit of`."""
    resource: str
    amount: int
    bound: int
    limit_range: LimitRange | None
    """None where the bound is the container's own limit."""


def violations(spec: PodSpec, limit_ranges: Sequence[LimitRange]) -> Iterator[Violation]:
    """Mirrors Kueue v0.19.2 `ValidateAdmissibility`. `spec` has its defaults."""
    containers = [(f"container {c.name}", c.resources) for c in (*spec.init_containers, *spec.containers)]
    for subject, own in [*containers, *([("a pod", spec.resources)] if spec.resources else [])]:
        for resource, limit in own.limits.items():
            if resource in own.requests and own.requests[resource].nano > limit.nano:
                asked = own.requests[resource].units(resource)
                yield Violation(subject, "requests", resource, asked, limit.units(resource), None)
    for limit_range in limit_ranges:
        for item in limit_range.spec.limits:
            measured: list[tuple[str, str, Amounts]] = []
            if item.type == "Container":
                measured += [(subject, "requests", amounts(own.requests)) for subject, own in containers]
                measured += [(subject, "has a limit of", amounts(own.limits)) for subject, own in containers]
            elif item.type == "Pod":
                measured.append(("a pod", "requests", spec_requests(spec)))
            for subject, verb, values in measured:
                for resource, bound in _broken(values, item.min, item.max):
                    yield Violation(subject, verb, resource, values[resource], bound, limit_range)


def _broken(values: Amounts, least: Quantities, most: Quantities) -> Iterator[tuple[str, int]]:
    yield from ((name, bound) for name, bound in amounts(most).items() if values.get(name, bound) > bound)
    yield from ((name, bound) for name, bound in amounts(least).items() if values.get(name, bound) < bound)
