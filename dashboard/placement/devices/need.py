"""What one pod needs of devices, and the nodes that could serve that."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

from dashboard.model.memo import memoised
from dashboard.model.pod import NodeSelector
from dashboard.placement.devices.allocator import SelectorFailed, Undecided, allocate
from dashboard.placement.devices.claims import Ask, Claim
from dashboard.placement.devices.inventory import Inventory
from dashboard.placement.devices.ledger import Ledger
from dashboard.placement.fleet import NONE, Nodes


class Reach(NamedTuple):
    """The nodes that could serve a need, however full they are now."""

    pinned: Nodes
    """Those that can reach the claims that are allocated."""
    offering: Nodes
    """Those that have a device for each request."""
    enough: Nodes


@dataclass(frozen=True, slots=True)
class DeviceNeed:
    ledger: Ledger
    claims: tuple[Claim, ...]
    """Those that have yet to be allocated."""
    pins: tuple[NodeSelector, ...] = ()
    """From those that are allocated: the nodes that can reach their devices."""
    whole: bool = True
    """False where a claim is left out, because it is at fault or cannot be judged."""

    @property
    def asks(self) -> Iterator[Ask]:
        return (ask for claim in self.claims for ask in claim.asks)

    @property
    def reach(self) -> Reach:
        return _reach(self.ledger.inventory, self.claims, self.pins)

    def unconstrained(self, attribute: str = "") -> "DeviceNeed":
        """Without the constraints on this attribute, or without any."""
        return replace(self, claims=tuple(_unconstrained(claim, attribute) for claim in self.claims))


def _unconstrained(claim: Claim, attribute: str = "") -> Claim:
    return replace(claim, constraints=tuple(c for c in claim.constraints if attribute not in ("", c.match_attribute)))


@memoised
def _reach(inventory: Inventory, claims: tuple[Claim, ...], pins: tuple[NodeSelector, ...]) -> Reach:
    fleet, requests = inventory.fleet, [each for claim in claims for each in claim.requests]
    pinned = reduce(frozenset.intersection, map(fleet.matching, pins), fleet.names)
    offering = fleet.names.intersection(*(NONE.union(*(ask.offering for ask in each)) for each in requests))
    enough = offering.intersection(*(NONE.union(*(ask.enough for ask in each)) for each in requests))
    if len(requests) > 1:  # they may compete for the same devices
        bare = list(map(_unconstrained, claims))
        enough = frozenset(node for node in enough if _might_serve(bare, node))
    return Reach(pinned, offering, enough)


def _might_serve(claims: list[Claim], node: str) -> bool:
    try:
        return allocate(claims, node, frozenset()) is not None
    except (SelectorFailed, Undecided):
        return True
