"""What a pod asks of the zones. The scheduler's filter and the kubelet count it differently."""

from collections.abc import Iterable
from enum import StrEnum
from functools import cached_property
from typing import Self

from msgspec import Struct

from dashboard.model.pod import Container, PodSpec
from dashboard.model.qos import Qos, is_extended, qos_of
from dashboard.model.quantity import Amounts, amounts, total
from dashboard.placement.requests import is_native

WHOLE_CPU = 1000


class Part(StrEnum):
    """Worded as in the filter's message, `cannot align …`."""

    POD = "pod"
    INIT = "init container"
    SIDECAR = "sidecar container"
    APP = "container"


class Unit(Struct, frozen=True):
    """What is aligned in one step: the pod, or one container."""

    part: Part
    name: str
    requests: Amounts


class NumaDemand(Struct, frozen=True, eq=False, dict=True):
    qos: Qos
    containers: tuple[Unit, ...]
    """Init containers first, in the order in which they start."""
    overhead: Amounts

    @classmethod
    def of(cls, spec: PodSpec) -> Self:
        """For a template, pass the spec with its defaults applied."""
        units = [_unit(Part.SIDECAR if c.is_sidecar else Part.INIT, c) for c in spec.init_containers]
        units += [_unit(Part.APP, container) for container in spec.containers]
        return cls(qos_of(spec), tuple(units), amounts(spec.overhead))

    @cached_property
    def exempt(self) -> bool:
        """The scheduler's filter passes it on every node."""
        return self.qos is Qos.BEST_EFFORT and not any(is_extended(r) for u in self.containers for r in u.requests)

    @cached_property
    def whole(self) -> Unit:
        """Mirrors scheduler-plugins v0.34.7 `GetPodEffectiveRequest`, to which a sidecar is a plain init container."""
        apps = total(unit.requests for unit in self.containers if unit.part is Part.APP)
        peak = _largest([apps, *(unit.requests for unit in self.containers if unit.part is not Part.APP)])
        return Unit(Part.POD, "", total([peak, self.overhead]))

    @cached_property
    def pinned_containers(self) -> tuple[Unit, ...]:
        """With only what the kubelet gives each container for itself alone."""
        return tuple(
            Unit(unit.part, unit.name, {r: n for r, n in unit.requests.items() if self._is_pinned(r, n)})
            for unit in self.containers
        )

    @cached_property
    def pinned(self) -> Unit:
        """The most that the pod holds exclusively at one time. Mirrors the kubelet's `podGuaranteedCPUs`."""
        running: Amounts = {}
        peaks = []
        for unit in self.pinned_containers:
            peaks.append(total([running, unit.requests]))
            if unit.part is not Part.INIT:
                running = peaks[-1]
        return Unit(Part.POD, "", _largest(peaks))

    def _is_pinned(self, resource: str, amount: int) -> bool:
        if not is_native(resource):
            return is_extended(resource)
        return self.qos is Qos.GUARANTEED and (resource != "cpu" or amount % WHOLE_CPU == 0)


def _unit(part: Part, container: Container) -> Unit:
    requests = amounts(container.resources.limits | container.resources.requests)
    return Unit(part, container.name, {resource: amount for resource, amount in requests.items() if amount})


def _largest(choices: Iterable[Amounts]) -> dict[str, int]:
    largest: dict[str, int] = {}
    for choice in choices:
        for resource, amount in choice.items():
            largest[resource] = max(largest.get(resource, 0), amount)
    return largest
