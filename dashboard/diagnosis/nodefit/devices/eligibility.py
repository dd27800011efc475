"""Which of a pod's requests for devices leaves it no node, however empty."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dashboard.model.words import plural
from dashboard.placement.devices.claims import Ask
from dashboard.placement.devices.inventory import Device, by_node
from dashboard.placement.devices.need import DeviceNeed
from dashboard.placement.fleet import NONE, Nodes


class Lack(NamedTuple):
    device_class: str
    request: int
    largest: int
    alone: bool
    """No node has enough, even leaving the pod's other requests aside."""
    tainted: int


def absent_ask(need: DeviceNeed, nodes: Nodes) -> tuple[Ask, bool]:
    """The request at which the nodes run out, and whether they would even without the others."""
    requests = [(each[0], NONE.union(*(ask.offering for ask in each))) for c in need.claims for each in c.requests]
    left = nodes
    for ask, offering in sorted(requests, key=lambda request: not request[1].isdisjoint(nodes)):
        if not (left := left & offering):
            return ask, offering.isdisjoint(nodes)
    return requests[0][0], False


def largest_lack(need: DeviceNeed, nodes: Nodes) -> Lack | None:
    """The class of which the largest share is lacking. None where only a mix of different selectors does not fit."""
    asks = [_nearest(each, nodes) for claim in need.claims for each in claim.requests]
    by_class: dict[str, list[Ask]] = defaultdict(list)
    for ask in asks:
        by_class[ask.device_class] += [] if ask.request.admin_access else [ask]
    for groups in (filter(None, by_class.values()), ([ask] for ask in asks)):
        if lacks := [_lack(group, nodes, alone=True) for group in groups if _shortfall(group, nodes) > 0]:
            return min(lacks, key=lambda lack: lack.largest / lack.request)
    return next(_lacks_in_turn(asks, nodes), None)


def _lacks_in_turn(asks: Sequence[Ask], nodes: Nodes) -> Iterator[Lack]:
    for ask in asks:
        if ask.enough.isdisjoint(nodes):
            yield _lack([ask], nodes, alone=False)
        nodes &= ask.enough


def _shortfall(asks: Sequence[Ask], nodes: Nodes) -> int:
    lack = _lack(asks, nodes, alone=True)
    return lack.request - lack.largest


def _lack(asks: Sequence[Ask], nodes: Nodes, *, alone: bool) -> Lack:
    if len(asks) == 1:
        sizes = asks[0].candidates.sizes
    else:
        devices = set[Device]().union(*(ask.candidates.usable for ask in asks))
        sizes = {node: len(there) for node, there in by_node(devices).items()}
    tainted = {device for ask in asks for device in ask.candidates.tainted if not device.nodes.isdisjoint(nodes)}
    largest = max((sizes.get(node, 0) for node in nodes), default=0)
    return Lack(asks[0].device_class, sum(ask.count_on(nodes) for ask in asks), largest, alone, len(tainted))


def _nearest(alternatives: Sequence[Ask], nodes: Nodes) -> Ask:
    return min(alternatives, key=lambda ask: (ask.offering.isdisjoint(nodes), _shortfall([ask], nodes)))


def tainted_note(count: int) -> tuple[str, ...]:
    return (f"Not counted: {plural(count, 'device')} with a taint that it does not tolerate.",) if count else ()
