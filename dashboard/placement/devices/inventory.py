"""The devices that the drivers publish, and those that a request's selectors keep."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct

from dashboard.model.cel.selector import CannotEvaluate, DeviceTable
from dashboard.model.devices import (
    DeviceClass,
    DeviceDetails,
    DeviceSelector,
    DeviceTaintRule,
    ResourceSlice,
    ResourceSliceSpec,
)
from dashboard.model.memo import memoised
from dashboard.model.pod import Taint
from dashboard.placement.fleet import NONE, Fleet, Nodes

DeviceId = tuple[str, str, str]
"""Driver, pool and name."""
Selectors = tuple[DeviceSelector, ...]


class Device(Struct, frozen=True, eq=False, gc=False):
    driver: str
    pool: str
    name: str
    details: DeviceDetails
    nodes: Nodes
    """Those that can reach it: one, unless it is on the network."""

    @property
    def id(self) -> DeviceId:
        return self.driver, self.pool, self.name

    @property
    def kind(self) -> str:
        """What views count it as, with no selector evaluated: its driver, after its type if that is not `gpu`."""
        written = self.details.attributes.get("type")
        return f"{written}.{self.driver}" if written and written.string != "gpu" else self.driver

    @property
    def unmodelled(self) -> str:
        """What it is, where whether it is in use does not decide whether it can be had."""
        if self.details.consumes_counters:
            return "partitions of larger devices"
        if self.details.allow_multiple_allocations:
            return "shared by capacity"
        return "counted against the node's own resources" if self.details.node_allocatable_resource_mappings else ""


class DevicePool(Struct, frozen=True):
    """Its newest generation. Mirrors dynamic-resource-allocation v0.36.2 `GatherPools`."""

    driver: str
    name: str
    slices: Sequence[ResourceSlice]
    nodes: Nodes
    devices: Sequence[Device]

    @property
    def title(self) -> str:
        return f"{self.driver}/{self.name}"

    @property
    def slices_expected(self) -> int:
        return self.slices[0].spec.pool.resource_slice_count

    @property
    def incomplete(self) -> bool:
        return len(self.slices) != self.slices_expected

    @property
    def invalid(self) -> bool:
        return len({device.name for device in self.devices}) < len(self.devices)


class SelectorFailure(Struct, frozen=True):
    position: int
    """Among the class's selectors and then the request's."""
    error: str


class Selection(Struct, frozen=True, eq=False, dict=True):
    matching: Sequence[Device]
    failing: Mapping[Device, SelectorFailure]

    @cached_property
    def table(self) -> DeviceTable:
        """Of those that match."""
        return DeviceTable([(device.driver, device.details) for device in self.matching])


class Inventory:
    def __init__(
        self,
        fleet: Fleet,
        slices: Iterable[ResourceSlice],
        classes: Iterable[DeviceClass] = (),
        rules: Collection[DeviceTaintRule] = (),
    ) -> None:
        self.fleet = fleet
        self.classes = {each.name: each for each in classes}
        self.memo: dict[Hashable, Any] = {}
        self._rules = rules
        by_pool = defaultdict(list)
        for each in slices:
            by_pool[each.spec.driver, each.spec.pool.name].append(each)
        self.pools = [self._pool(*key, by_pool[key]) for key in sorted(by_pool)]
        self.devices = [device for pool in self.pools for device in pool.devices if device.nodes]
        """In the order in which the scheduler tries them."""
        self._everything = Selection(self.devices, {})

    @cached_property
    def by_id(self) -> Mapping[DeviceId, Device]:
        return {device.id: device for device in self.devices}

    @cached_property
    def on(self) -> Mapping[str, Sequence[Device]]:
        return by_node(self.devices)

    @cached_property
    def unsound_pools(self) -> Sequence[DevicePool]:
        return [pool for pool in self.pools if pool.incomplete or pool.invalid]

    @cached_property
    def taints(self) -> Mapping[Device, Sequence[Taint]]:
        """Of the devices that have any: their driver's, and those of DeviceTaintRules. Raises CannotEvaluate."""
        taints = defaultdict(list, {d: list(d.details.taints) for d in self.devices if d.details.taints})
        for rule in self._rules:
            chosen = rule.spec.device_selector
            named = self.classes.get(chosen.device_class_name) if chosen else None
            if chosen and (named or not chosen.device_class_name):
                for device in self.select((*(named.spec.selectors if named else ()), *chosen.selectors)).matching:
                    wanted = zip((chosen.driver, chosen.pool, chosen.device), device.id, strict=True)
                    if all(part in ("", own) for part, own in wanted):
                        taints[device].append(rule.spec.taint)
        return dict(taints)

    @memoised
    def select(self, selectors: Selectors) -> Selection:
        """A device meets a selector only if it has passed those before it. Raises CannotEvaluate."""
        kept = self._everything
        for position, selector in enumerate(selectors):
            kept = self._narrowed(kept, position, selector)
        return kept

    @memoised
    def of_class(self, name: str) -> Sequence[Device]:
        """Empty also where its selectors cannot be evaluated."""
        try:
            return self.select(self.classes[name].spec.selectors).matching
        except CannotEvaluate:
            return ()

    @memoised
    def drivers_of(self, name: str) -> frozenset[str]:
        """Those that have a device in the class, or that its selectors name."""
        text = " ".join(selector.cel.expression for selector in self.classes[name].spec.selectors)
        named = (pool.driver for pool in self.pools if f"'{pool.driver}'" in text.replace('"', "'"))
        return frozenset(device.driver for device in self.of_class(name)).union(named)

    @memoised
    def _narrowed(self, kept: Selection, position: int, selector: DeviceSelector) -> Selection:
        results = kept.table.evaluate(selector.cel.expression)
        pairs = list(zip(kept.matching, results, strict=True))
        failing = {device: SelectorFailure(position, result) for device, result in pairs if isinstance(result, str)}
        matching = [device for device, result in pairs if result is True]
        return kept if len(matching) == len(pairs) else Selection(matching, {**kept.failing, **failing})

    def _pool(self, driver: str, name: str, slices: Sequence[ResourceSlice]) -> DevicePool:
        generation = max(each.spec.pool.generation for each in slices)
        newest = [each for each in slices if each.spec.pool.generation == generation]
        devices, nodes = [], NONE
        for spec in (each.spec for each in newest):
            reach = self._reach(spec)
            for published in spec.devices:
                own = self._reach(published.details) if spec.per_device_node_selection else reach
                devices.append(Device(driver, name, published.name, published.details, own))
            nodes = nodes.union(reach, *(d.nodes for d in devices if spec.per_device_node_selection))
        return DevicePool(driver, name, newest, nodes, devices)

    def _reach(self, where: ResourceSliceSpec | DeviceDetails) -> Nodes:
        if where.node_name:
            return self.fleet.names & {where.node_name}
        return self.fleet.matching(where.node_selector) if where.all_nodes or where.node_selector else NONE


def by_node(devices: Iterable[Device]) -> dict[str, list[Device]]:
    found = defaultdict(list)
    for device in devices:
        for node in device.nodes:
            found[node].append(device)
    return dict(found)
