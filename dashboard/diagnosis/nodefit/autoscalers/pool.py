"""A set of nodes that an autoscaler grows, in terms that hold for every autoscaler."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from types import MappingProxyType
from typing import ClassVar, NamedTuple

from dashboard.model.core import Node
from dashboard.model.meta import Object
from dashboard.model.pod import PodSpec, Taint
from dashboard.model.quantity import Amounts
from dashboard.model.words import human, plural

NODES = "nodes"
"""The number of machines, as one more resource that a limit may bound."""


class Machine(NamedTuple):
    capacity: Amounts
    """What it counts against the pool's limits."""
    allocatable: Amounts

    def holds(self, requests: Amounts) -> bool:
        return all(self.allocatable.get(resource, 0) >= amount for resource, amount in requests.items())


class Launch(NamedTuple):
    """A machine that has been asked for, and is no usable node yet."""

    machine: Machine | None
    """None where its size is not known."""
    labels: Mapping[str, str] = MappingProxyType({})
    """Those that it is known to get."""
    since: datetime | None = None

    def may_take(self, spec: PodSpec, requests: Amounts) -> bool:
        fits = self.machine is None or self.machine.holds(requests)
        return fits and all(accepts(spec, key, value) for key, value in self.labels.items())


class Misfit(NamedTuple):
    """Why a pool's nodes would refuse a pod."""

    keys: tuple[str, ...] = ()
    taint: Taint | None = None


class Failure(NamedTuple):
    reason: str
    message: str = ""


@dataclass(frozen=True, kw_only=True, eq=False)
class Pool(ABC):
    NOUN: ClassVar[str]
    AUTOSCALER: ClassVar[str]

    name: str
    source: Object
    """The object that describes it."""
    nodes: Sequence[Node]
    fixed_labels: Mapping[str, str]
    """Those that each of its nodes is known to have. Of a node group with no node, nothing else is known."""
    size: int
    """In machines, with those that are coming."""
    limits: Amounts
    used: Amounts
    machines: Sequence[Machine]
    """The sizes that it is seen to make."""
    makes_others: bool
    """It may make sizes besides `machines`."""
    coming: Sequence[Launch]
    failure: Failure | None
    grows: bool
    """It is not static or being deleted, and its autoscaler has not stopped."""

    @abstractmethod
    def misfit(self, spec: PodSpec) -> Misfit | None:
        """None unless its nodes are known to refuse the pod."""

    @abstractmethod
    def carries(self, labels: Mapping[str, str]) -> bool:
        """Whether its nodes are known to be able to have all these labels."""

    def suits(self, spec: PodSpec) -> bool:
        """Whether its nodes are known to pass the pod's selector, affinity and tolerations."""
        return self.misfit(spec) is None

    @property
    def title(self) -> str:
        return f"{self.NOUN} {self.name}"

    def may_hold(self, requests: Amounts) -> bool:
        return self.makes_others or any(machine.holds(requests) for machine in self.machines)

    def binding_limit(self, requests: Amounts) -> str:
        """The resource whose limit leaves no room for one more whole machine for this pod, or an empty string.

        Mirrors Karpenter v1.14.1 `filterByRemainingResources`.
        """
        least = {"cpu": 1, "memory": 1, **requests}
        sizes = [least] if self.makes_others else [m.capacity for m in self.machines if m.holds(requests)] or [least]
        exceeded = [self._exceeded_by(size) for size in sizes]
        return exceeded[0] if all(exceeded) else ""

    def room_for(self, machine: Machine) -> int | None:
        """How many more such machines its limits allow. None where they set no bound."""
        each = {**machine.capacity, NODES: 1}
        left = (max(limit - self.used.get(r, 0), 0) // each[r] for r, limit in self.limits.items() if each.get(r))
        return min(left, default=None)

    def largest(self, requests: Amounts) -> Machine | None:
        """Of the sizes that were seen, the one that holds the most such pods."""
        fitting = (machine for machine in self.machines if machine.holds(requests))
        return max(fitting, key=lambda machine: pods_on(machine, requests), default=None)

    def most(self, resource: str) -> int | None:
        """The most of a resource that it may grow to. None where nothing that is known bounds it."""
        bounds = [self.limits[resource]] if resource in self.limits else []
        for machine in () if self.makes_others or len(self.machines) != 1 else self.machines:
            if (room := self.room_for(machine)) is not None:
                bounds.append((self.size + room) * machine.capacity.get(resource, 0))
        return min(bounds, default=None)

    def _exceeded_by(self, capacity: Amounts) -> str:
        each = {**capacity, NODES: 1}
        return next((r for r, limit in self.limits.items() if self.used.get(r, 0) + each.get(r, 0) > limit), "")


def accepts(spec: PodSpec, key: str, value: str) -> bool:
    """Whether the pod could take a node with this label, whatever its others are."""
    required = spec.affinity.node_affinity.required
    return spec.node_selector.get(key, value) == value and (
        required is None
        or any(
            all(each.matches({key: value}) for each in term.match_expressions if each.key == key)
            for term in required.node_selector_terms
        )
    )


def pods_on(machine: Machine, requests: Amounts) -> int:
    slots = machine.allocatable.get("pods") or 1
    return min([slots, *(machine.allocatable.get(resource, 0) // amount for resource, amount in requests.items())])


def spelled(resource: str, amount: int) -> str:
    """`2 nodes`, `8 GPUs`."""
    return plural(amount, "node") if resource == NODES else human(resource, amount)
