"""A claim's requests, each with the devices that could serve it."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from dashboard.model.devices import DeviceClaim, DeviceConstraint, ExactRequest
from dashboard.model.memo import memoised
from dashboard.model.pod import Toleration
from dashboard.placement.devices.inventory import Device, Inventory, Selection, SelectorFailure, by_node
from dashboard.placement.fleet import NONE, Nodes
from dashboard.placement.matching import untolerated


class Candidates:
    """The devices that meet a class's selectors and a request's. Requests that keep the same ones share it."""

    def __init__(self, inventory: Inventory, selection: Selection, tolerations: tuple[Toleration, ...]) -> None:
        self.matching = selection.matching
        self.failing: Mapping[Device, SelectorFailure] = selection.failing
        self.tainted = {
            device: taint
            for device in (self.matching if inventory.taints else ())
            if (taint := untolerated(tolerations, inventory.taints.get(device, ())))
        }
        self.usable = frozenset(self.matching).difference(self.tainted)
        met = {*self.matching, *self.failing}
        self.on: Mapping[str, Sequence[Device]] = by_node(filter(met.__contains__, inventory.devices))
        """Those that match or fail, in the order in which the scheduler tries them."""

    @cached_property
    def sizes(self) -> Mapping[str, int]:
        """How many are usable, by node that has any."""
        return {node: len(devices) for node, devices in by_node(self.usable).items()}

    @cached_property
    def on_network(self) -> bool:
        return any(len(device.nodes) > 1 for device in self.usable)

    @cached_property
    def unmodelled(self) -> str:
        return next(filter(None, (device.unmodelled for device in self.matching)), "")


class Ask(Struct, frozen=True, eq=False):
    """A request, or one of its alternatives."""

    name: str
    request: ExactRequest
    candidates: Candidates
    offering: Nodes
    """Those that have a usable device."""
    enough: Nodes
    """Those that have enough when none is in use."""

    @property
    def device_class(self) -> str:
        return self.request.device_class_name

    @property
    def is_alternative(self) -> bool:
        return self.name.endswith(f"/{self.request.name}")

    @property
    def shape(self) -> Hashable:
        """All that the allocator reads. A selector that fails is reported with its Ask, so that one stands alone."""
        if self.candidates.failing:
            return self
        return self.name, self.candidates, self.request.wants_all, self.request.count, self.request.admin_access

    def count_on(self, nodes: Nodes) -> int:
        """A request for all of a node's devices counts as the fewest that one of these nodes has."""
        if not self.request.wants_all:
            return self.request.count
        return min(map(self.candidates.sizes.__getitem__, nodes & self.offering), default=1)


@dataclass(frozen=True, slots=True)
class Claim:
    """One that has yet to be allocated."""

    requests: tuple[tuple[Ask, ...], ...]
    """Each with its alternatives, of which one is enough."""
    constraints: tuple[DeviceConstraint, ...]
    shared: str = ""
    """The name of the ResourceClaim, where pods name it and so share it."""

    @property
    def asks(self) -> Iterator[Ask]:
        return (ask for alternatives in self.requests for ask in alternatives)

    @property
    def shape(self) -> Hashable:
        """Equal for claims that get the same devices, whatever they are called and however they select them."""
        requests = tuple(tuple(ask.shape for ask in alternatives) for alternatives in self.requests)
        return requests, self.constraints, bool(self.shared)

    @property
    def binds_one_node(self) -> bool:
        return any(not any(ask.candidates.on_network for ask in each) for each in self.requests)


@memoised
def resolved(inventory: Inventory, spec: DeviceClaim) -> Claim:
    """Every class that it names must exist. Raises CannotEvaluate."""
    requests = (tuple(_ask(inventory, *each) for each in request.alternatives.items()) for request in spec.requests)
    return Claim(tuple(requests), spec.constraints)


@memoised
def _ask(inventory: Inventory, name: str, request: ExactRequest) -> Ask:
    selection = inventory.select(inventory.classes[request.device_class_name].spec.selectors + request.selectors)
    candidates = _candidates(inventory, selection, request.tolerations)
    least = 1 if request.wants_all else request.count
    return Ask(name, request, candidates, _having(inventory, candidates, 1), _having(inventory, candidates, least))


@memoised
def _candidates(inventory: Inventory, selection: Selection, tolerations: tuple[Toleration, ...]) -> Candidates:
    return Candidates(inventory, selection, tolerations)


@memoised
def _having(_: Inventory, candidates: Candidates, least: int) -> Nodes:
    return NONE.union(node for node, size in candidates.sizes.items() if size >= least)
