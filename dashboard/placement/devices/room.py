"""How many pods a node has devices for. Each pod takes the first devices that suit it, as under the scheduler."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, permutations, repeat

from dashboard.model.memo import memoised
from dashboard.placement.demand import Counts, Demand
from dashboard.placement.devices.allocator import Allocation, SelectorFailed, Undecided, allocate
from dashboard.placement.devices.inventory import Device
from dashboard.placement.devices.ledger import Ledger
from dashboard.placement.devices.need import DeviceNeed
from dashboard.placement.fleet import Nodes
from dashboard.placement.requests import Members
from dashboard.placement.usage import NodeUsage

_ORDERS_TRIED = 24

Placement = Mapping[Members, Mapping[str, int]]


@dataclass(frozen=True, slots=True)
class DeviceSlots:
    slots: Mapping[str, int]
    """As `NodeUsage.slots`. A node that cannot be judged is taken to have the devices."""
    doubt: str = ""
    """Why one cannot be judged, as a clause."""
    failure: tuple[str, SelectorFailed] | None = None
    """A node on which a selector fails for the first pod."""
    fails_later: bool = False
    """On some node a selector fails once a pod has taken the devices before that one."""


class Tally:
    """Devices as they are handed to one pod after another."""

    def __init__(self, usage: NodeUsage) -> None:
        self._usage = usage
        self._given: set[Device] = set()
        self._shared: dict[str, Nodes] = {}

    def give(self, need: DeviceNeed, node: str) -> Allocation | None:
        """A shared claim that an earlier pod got has no devices here. Raises SelectorFailed and Undecided."""
        if not all(node in self._shared.get(claim.shared, (node,)) for claim in need.claims):
            return None
        claims = [replace(claim, requests=()) if claim.shared in self._shared else claim for claim in need.claims]
        taken = need.ledger.taken(self._usage, node)
        allocation = allocate(claims, node, taken | self._given if self._given else taken)
        for claim, picks in zip(claims, allocation or (), strict=False):
            self._given.update(device for ask, device in picks if not ask.request.admin_access)
            if claim.shared and picks:
                self._shared[claim.shared] = frozenset.intersection(*(device.nodes for _, device in picks))
        return allocation


def slots_for(usage: NodeUsage, members: Members, nodes: Nodes) -> Mapping[str, int]:
    """How many of these pods each node has room for, by its resources and by its devices."""
    if members.devices is None or not members.devices.claims:
        return usage.slots(nodes, members.requests)
    return device_slots(usage, members, nodes).slots


def device_slots(usage: NodeUsage, members: Members, nodes: Nodes) -> DeviceSlots:
    if members.devices is None:
        return DeviceSlots(usage.slots(nodes, members.requests))
    ledger, shape = members.devices.ledger, tuple(claim.shape for claim in members.devices.claims)
    need = _first_of_each_shape(ledger).setdefault(shape, members.devices)
    return _slots(ledger, usage, need, nodes, tuple(members.requests.items()))


def serves_together(usage: NodeUsage, node: str, load: Sequence[tuple[DeviceNeed, int]]) -> bool:
    """Whether in some order the node might have devices for that many pods of each need."""
    orders = list(islice(permutations(load), _ORDERS_TRIED + 1))
    for order in orders:
        tally = Tally(usage)
        try:
            if all(tally.give(need, node) is not None for need, count in order for _ in range(count)):
                return True
        except SelectorFailed:
            continue
        except Undecided:
            return True
    return len(orders) > _ORDERS_TRIED


def confirmed(usage: NodeUsage, demands: Sequence[Demand], counts: Counts) -> Counts:
    """Without the pods that get no devices after all. Nodes are judged one by one, but some devices span nodes."""
    claiming = [demand for demand in demands if demand.members.devices]
    need = claiming[0].members.devices
    spans = need is not None and any(ask.candidates.on_network for ask in need.asks)
    if len(claiming) == 1 and not spans and not device_slots(usage, claiming[0].members, claiming[0].nodes).doubt:
        return counts
    served = allocations(usage, {demand.members: nodes for demand, nodes in zip(demands, counts, strict=True)})
    return [Counter(node for members, node, _ in served if members is demand.members) for demand in demands]


def allocations(usage: NodeUsage, placement: Placement) -> list[tuple[Members, str, Allocation]]:
    """One entry for each placed pod that does get its devices, in the order of shapes that serves the most."""
    best: list[tuple[Members, str, Allocation]] = []
    pods = sum(sum(nodes.values()) for nodes in placement.values())
    for order in islice(permutations(placement), _ORDERS_TRIED):
        best = max(best, list(_served(usage, placement, order)), key=len)
        if len(best) == pods:
            break
    return best


def _served(
    usage: NodeUsage, placement: Placement, order: Iterable[Members]
) -> Iterator[tuple[Members, str, Allocation]]:
    tally = Tally(usage)
    for members in order:
        for node in chain.from_iterable(repeat(*each) for each in placement[members].items()):
            try:
                allocation = tally.give(members.devices, node) if members.devices else ()
            except (SelectorFailed, Undecided):
                continue
            if allocation is not None:
                yield members, node, allocation


@memoised
def _first_of_each_shape(_: Ledger) -> dict[Hashable, DeviceNeed]:
    """Many jobs ask for the same devices under names of their own, and one search of the nodes serves them all."""
    return {}


@memoised
def _slots(
    ledger: Ledger, usage: NodeUsage, need: DeviceNeed, nodes: Nodes, requests: tuple[tuple[str, int], ...]
) -> DeviceSlots:
    slots, found = {}, DeviceSlots({})
    known = _counts(ledger, usage, need)
    for node, most in usage.slots(nodes, dict(requests)).items():
        if node not in known or (known[node][2] < most and known[node][0] == known[node][2]):
            known[node] = (*_count(usage, need, node, most), most)
        count, stop, _ = known[node]
        if isinstance(stop, Undecided) and count < most:
            count, found = most, replace(found, doubt=str(stop))
        elif isinstance(stop, SelectorFailed) and count < most:
            found = replace(found, fails_later=True) if count else replace(found, failure=found.failure or (node, stop))
        if count:
            slots[node] = min(count, most)
    return replace(found, slots=dict(sorted(slots.items(), key=lambda each: each[1])))


@memoised
def _counts(_: Ledger, usage: NodeUsage, need: DeviceNeed) -> dict[str, tuple[int, Exception | None, int]]:
    """By node, what `_count` gave and the most that it was asked for. Pods of many sizes share one need."""
    return {}


def _count(usage: NodeUsage, need: DeviceNeed, node: str, most: int) -> tuple[int, Exception | None]:
    tally = Tally(usage)
    # Where pods share every claim, the first one's devices serve all the others.
    for count in range(min(most, 1) if all(claim.shared for claim in need.claims) else most):
        try:
            if tally.give(need, node) is None:
                return count, None
        except (SelectorFailed, Undecided) as stop:
            return count, stop.with_traceback(None)
    return most, None
