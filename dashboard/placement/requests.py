"""What a pod asks of a node, as Kubernetes computes it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dashboard.model.core import LimitRange, RuntimeClass
from dashboard.model.pod import Container, ContainerStatus, Pod, PodSpec, PodStatus, PodTemplate, Resources
from dashboard.model.quantity import Amounts, Quantities, Quantity, to_units

if TYPE_CHECKING:
    from dashboard.placement.devices.need import DeviceNeed

_NANO = attrgetter("nano")


@dataclass(frozen=True, slots=True, eq=False)
class Members:
    """`count` pods of one shape that need a node. The template has the defaults that a real pod would have."""

    role: str
    namespace: str
    template: PodTemplate
    requests: Amounts
    """Of one pod, without its `pods` slot."""
    count: int
    pod: Pod | None = None
    """One of them, where they exist and wait for a node."""
    devices: "DeviceNeed | None" = None
    """What one pod claims. `NodeFit` fills it in."""

    @property
    def spec(self) -> PodSpec:
        return self.template.spec

    @property
    def labels(self) -> Mapping[str, str]:
        return self.template.metadata.labels


def spec_requests(spec: PodSpec) -> dict[str, int]:
    """Mirrors component-helpers v0.36.3 `PodRequests`. Summed exactly and rounded once; zeros are left out."""
    running: dict[str, int] = {}
    peak: dict[str, int] = {}
    for container in spec.init_containers:
        if container.is_sidecar:
            _add(running, container.resources.requests)
        else:
            for resource, quantity in container.resources.requests.items():
                peak[resource] = max(peak.get(resource, 0), running.get(resource, 0) + quantity.nano)
    for container in spec.containers:
        _add(running, container.resources.requests)
    for resource, nano in peak.items():
        running[resource] = max(running.get(resource, 0), nano)
    if spec.resources:
        running |= {r: q.nano for r, q in spec.resources.requests.items() if is_native(r)}
    _add(running, spec.overhead)
    return {resource: to_units(resource, nano) for resource, nano in running.items() if nano > 0}


def pod_requests(pod: Pod) -> Amounts:
    """A pod that is being resized holds the largest of what it asks for and what it was given."""
    spec = pod.spec
    if len(spec.containers) == 1 and not (spec.init_containers or spec.resources or spec.overhead):
        # Most pods of a large cluster, and they come in few shapes.
        container = spec.containers[0]
        for status in pod.status.container_statuses:
            if _is_resizing(container, status):
                break
        else:
            asked = container.resources.requests
            return _in_units(tuple(asked), *map(_NANO, asked.values()))
    statuses = {
        status.name: status
        for status in (*pod.status.container_statuses, *pod.status.init_container_statuses)
        if status.resources
    }
    containers = (*pod.spec.containers, *pod.spec.init_containers)
    whole_pod = pod.status if spec.resources and pod.status.resources else None
    if not whole_pod and not any(c.name in statuses and _is_resizing(c, statuses[c.name]) for c in containers):
        return spec_requests(spec)
    pending = pod.status.condition("PodResizePending")
    infeasible = pending is not None and pending.reason == "Infeasible"

    def held(asked: Resources, status: ContainerStatus | PodStatus | None) -> Resources:
        if status is None or status.resources is None:
            return asked
        given = [status.resources.requests, status.allocated_resources or {}]
        return Resources(_largest(given if infeasible else [asked.requests, *given]), asked.limits)

    def resized(container: Container) -> Container:
        return replace(container, resources=held(container.resources, statuses.get(container.name)))

    return spec_requests(
        replace(
            spec,
            resources=spec.resources and held(spec.resources, whole_pod),
            containers=tuple(map(resized, spec.containers)),
            init_containers=tuple(resized(c) if c.is_sidecar else c for c in spec.init_containers),
        )
    )


def with_defaults(
    spec: PodSpec,
    limit_ranges: Sequence[LimitRange] = (),
    runtime_class: RuntimeClass | None = None,
    *,
    limits_first: bool = True,
) -> PodSpec:
    """A template's spec as its pods will have it.

    The API server copies limits to missing requests before it applies a LimitRange. Kueue v0.19.2
    `AdjustResources` does so afterwards (`limits_first=False`), and so charges the default request instead.
    """
    default_limits: Quantities = {}
    default_requests: Quantities = {}
    for item in (item for limits in limit_ranges for item in limits.spec.limits if item.type == "Container"):
        default_limits = item.default | default_limits
        default_requests = item.default_request | default_requests

    def defaulted(container: Container) -> Container:
        own = container.resources
        limits = default_limits | own.limits
        requests = limits | default_requests | (own.limits if limits_first else {}) | own.requests
        ports = container.ports
        if spec.host_network:
            ports = tuple(replace(port, host_port=port.host_port or port.container_port) for port in ports)
        return replace(container, resources=Resources(requests, limits), ports=ports)

    return replace(
        spec,
        resources=spec.resources and _pod_level_defaults(spec, spec.resources),
        containers=tuple(map(defaulted, spec.containers)),
        init_containers=tuple(map(defaulted, spec.init_containers)),
        overhead=spec.overhead or (runtime_class.overhead.pod_fixed if runtime_class else {}),
    )


def is_native(resource: str) -> bool:
    """CPU, memory and huge pages: what pod-level resources cover and the kubelet's own managers pin."""
    return resource in ("cpu", "memory") or resource.startswith("hugepages-")


def devices_first(resource: str) -> tuple[bool, str]:
    """A sort key. Where several resources fail alike, people want to hear about the GPUs."""
    return "/" not in resource, resource


def _pod_level_defaults(spec: PodSpec, own: Resources) -> Resources:
    """A pod-level limit is also the request, unless the pod or a container says otherwise."""
    containers = (*spec.containers, *spec.init_containers)
    named = {resource for c in containers for resource in (*c.resources.requests, *c.resources.limits)}
    return Resources({r: limit for r, limit in own.limits.items() if r not in named} | own.requests, own.limits)


def _is_resizing(container: Container, status: ContainerStatus) -> bool:
    asked = container.resources.requests
    return status.resources is not None and not asked == status.resources.requests == (
        status.allocated_resources or asked
    )


@lru_cache(maxsize=4096)
def _in_units(resources: tuple[str, ...], *nanos: int) -> Amounts:
    return {resource: to_units(resource, nano) for resource, nano in zip(resources, nanos, strict=True) if nano > 0}


def _add(sums: dict[str, int], quantities: Mapping[str, Quantity]) -> None:
    for resource, quantity in quantities.items():
        sums[resource] = sums.get(resource, 0) + quantity.nano


def _largest(choices: Iterable[Quantities]) -> Quantities:
    largest: Quantities = {}
    for choice in choices:
        largest |= {r: q for r, q in choice.items() if r not in largest or q.nano > largest[r].nano}
    return largest
