"""Which claim holds each device, and so which devices are in use beside any given pods."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct

from dashboard.model.devices import ResourceClaim
from dashboard.model.memo import memoised
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Snapshot
from dashboard.placement.devices.inventory import Device, Inventory
from dashboard.placement.fleet import Nodes
from dashboard.placement.usage import NodeUsage, Occupant


class Holding(Struct, frozen=True):
    claim: ResourceClaim
    pods: Sequence[Pod]
    """Those for which it is reserved, if they still exist."""


class Ledger:
    def __init__(self, inventory: Inventory, snapshot: Snapshot) -> None:
        self.inventory = inventory
        self.memo: dict[Hashable, Any] = {}
        self._snapshot = snapshot

    @cached_property
    def holdings(self) -> Mapping[Device, Holding]:
        """Access for an administrator holds nothing."""
        holdings, by_id = {}, self.inventory.by_id
        for claim in self._snapshot.all(ResourceClaim):
            if allocation := claim.status.allocation:
                holding = Holding(claim, consumers(self._snapshot, claim))
                for result in allocation.devices.results:
                    if not result.admin_access and (device := by_id.get((result.driver, result.pool, result.device))):
                        holdings[device] = holding
        return holdings

    @memoised
    def taken(self, usage: NodeUsage, node: str) -> frozenset[Device]:
        """Of the devices that the node can reach. A claim lets go once `usage` lacks all the pods that run with it."""
        holdings, there = self.holdings, self.inventory.on.get(node, ())
        held = (device for device in there if device in holdings and self._lasts(usage, holdings[device]))
        near = usage.on(node) if all(len(device.nodes) == 1 for device in there) else self._newcomers(usage)
        return frozenset(held).union(*[occupant.devices for occupant in near if occupant.devices])

    @memoised
    def free(self, usage: NodeUsage, devices: frozenset[Device], nodes: Nodes) -> frozenset[Device]:
        """Those of `devices` that one of the nodes can reach, and that are not in use."""
        found: set[Device] = set()
        for node in nodes & self.inventory.on.keys():
            found |= devices.intersection(self.inventory.on[node]) - self.taken(usage, node)
        return frozenset(found)

    def _lasts(self, usage: NodeUsage, holding: Holding) -> bool:
        running = [pod for pod in holding.pods if pod.holds_room and pod.spec.node_name in usage.fleet.names]
        if not running:
            return not usage.emptied
        return any(occupant.pod is pod for pod in running for occupant in usage.on(pod.spec.node_name))

    @memoised
    def _newcomers(self, usage: NodeUsage) -> Sequence[Occupant]:
        return [occupant for occupant in usage.occupants() if occupant.devices]


def consumers(snapshot: Snapshot, claim: ResourceClaim) -> list[Pod]:
    named = ((each, snapshot.get(Pod, each.name, claim.namespace)) for each in claim.status.reserved_for)
    return [pod for each, pod in named if pod and each.resource == "pods" and each.uid == pod.uid]
