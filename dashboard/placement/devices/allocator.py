"""Picks the devices for one pod on one node. Mirrors dynamic-resource-allocation v0.36.2 `allocator.allocateOne`."""

from collections.abc import Hashable, Sequence, Set

from dashboard.model.devices import MOST_PER_CLAIM, DeviceAttribute
from dashboard.placement.devices.claims import Ask, Claim
from dashboard.placement.devices.inventory import Device

SEARCH_STEPS = 5_000

Allocation = Sequence[Sequence[tuple[Ask, Device]]]
"""For each claim, its devices."""


class SelectorFailed(Exception):
    """The scheduler gives up on the pod, whatever the other nodes have."""

    def __init__(self, ask: Ask, device: Device) -> None:
        self.ask, self.device = ask, device


class Undecided(Exception):
    """The text is a clause that says why."""


def allocate(claims: Sequence[Claim], node: str, taken: Set[Device]) -> Allocation | None:
    """The first that there is, as the scheduler takes it. Raises SelectorFailed and Undecided."""
    search = _Search(claims, node, taken)
    for ask in (ask for claim in claims for ask in claim.asks if ask.request.wants_all and ask.candidates.failing):
        for device in filter(ask.candidates.failing.__contains__, ask.candidates.on.get(node, ())):
            raise SelectorFailed(ask, device)  # these are listed before anything is picked, in use or not
    try:
        return search.picked if search.serve(0) else None
    except RecursionError:
        raise Undecided("it claims too many devices to search for") from None


class _Search:
    def __init__(self, claims: Sequence[Claim], node: str, taken: Set[Device]) -> None:
        self._claims, self._node, self._taken = claims, node, taken
        self._requests = [(number, each) for number, claim in enumerate(claims) for each in claim.requests]
        self._steps = 0
        self.picked: list[list[tuple[Ask, Device]]] = [[] for _ in claims]

    def serve(self, position: int) -> bool:
        """The requests from this one on."""
        if position == len(self._requests):
            return True
        claim, alternatives = self._requests[position]
        for ask in alternatives:
            there = ask.candidates.on.get(self._node, ())
            rivals = self.picked[claim : claim + 1] if ask.request.admin_access else self.picked
            mine = {device for picks in rivals for _, device in picks}
            taken = () if ask.request.admin_access else self._taken
            free = [d for d in there if d not in taken and d not in mine and d not in ask.candidates.tainted]
            count = len(there) if ask.request.wants_all else ask.request.count
            if ask.request.wants_all and ask is not alternatives[0] and 0 < count == len(free):
                # After one device, v0.34.3 loses track of the alternative and goes on with the first.
                raise Undecided("releases differ on an alternative, other than the first, that asks for all devices")
            if count > 0 and self._pick(position, ask, free, count):
                return True
        return False

    def _pick(self, position: int, ask: Ask, free: Sequence[Device], count: int) -> bool:
        if not count:
            return self.serve(position + 1)
        claim, failing = self._requests[position][0], ask.candidates.failing
        in_vain: set[Hashable] = set()
        for place, device in enumerate(free):
            if device in failing:
                raise SelectorFailed(ask, device)
            if len(free) - place < count or (in_vain and self._kind(device) in in_vain):
                continue
            if not self._meets_constraints(claim, ask, device):
                if ask.request.wants_all:
                    raise Undecided("the scheduler fails on a request for all devices that breaks a constraint")
                continue
            self._count_step(claim, count)
            self.picked[claim].append((ask, device))
            if self._pick(position, ask, free[place + 1 :], count - 1):
                return True
            self.picked[claim].pop()
            in_vain.add(self._kind(device))
        return False

    def _count_step(self, claim: int, more: int) -> None:
        self._steps += 1
        if self._steps > SEARCH_STEPS:
            raise Undecided("the search for its devices was cut short")
        if len(self.picked[claim]) + more > MOST_PER_CLAIM:
            raise Undecided(f"one of its claims would pass the limit of {MOST_PER_CLAIM} devices")

    def _meets_constraints(self, claim: int, ask: Ask, device: Device) -> bool:
        for constraint in self._claims[claim].constraints:
            if constraint.covers(ask.name):
                first = next((d for other, d in self.picked[claim] if constraint.covers(other.name)), device)
                value = _attribute(device, constraint.match_attribute)
                if value is None or value != _attribute(first, constraint.match_attribute):
                    return False
        return True

    def _kind(self, device: Device) -> Hashable:
        """Devices of one kind can stand in for each other, so only one of them is worth trying."""
        return (
            device in self._taken,
            *[device in ask.candidates.usable for claim in self._claims for ask in claim.asks],
            *[_attribute(device, c.match_attribute) for claim in self._claims for c in claim.constraints],
        )


def _attribute(device: Device, name: str) -> DeviceAttribute | None:
    value = device.details.attribute(device.driver, name)
    if value == DeviceAttribute():
        raise Undecided(f"the attribute {name} is a list, which is not modelled")
    return value
