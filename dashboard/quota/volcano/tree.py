"""Volcano's queues as they are configured, and the real limit of each. Nothing here depends on usage."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from dashboard.model.core import Node
from dashboard.model.meta import ObjectMeta
from dashboard.model.quantity import Amounts, amounts, total
from dashboard.model.snapshot import Snapshot
from dashboard.model.volcano import VolcanoQueue
from dashboard.quota.volcano.settings import VolcanoSettings

ROOT = "root"


class RealCapability(Struct, frozen=True):
    """Upstream's `realCapability` of one queue and resource, with its terms. None is unlimited."""

    capability: int | None
    pool: int | None
    """What it shares with its peers: the parent's limit, or what the nodes hold."""
    guaranteed: int
    """To it and its peers together."""
    guarantee: int

    @property
    def unreserved(self) -> int | None:
        return None if self.pool is None else max(self.pool - self.guaranteed, 0) + self.guarantee

    @property
    def amount(self) -> int | None:
        return min((bound for bound in (self.capability, self.unreserved) if bound is not None), default=None)

    @property
    def lowered_by_guarantees(self) -> bool:
        return self.amount != self.capability and (self.unreserved or 0) < (self.pool or 0)


class QueueTree:
    """Without the hierarchy, every queue is a leaf with no parent."""

    def __init__(self, settings: VolcanoSettings, queues: Iterable[VolcanoQueue], nodes_hold: Amounts | None) -> None:
        """`nodes_hold` is None where Nodes were not read; a limit is then only an upper bound."""
        self.settings = settings
        self.total = nodes_hold
        self.queues = {queue.name: queue for queue in queues}
        self.parents: dict[str, str] = {}
        if settings.hierarchy:
            self.queues.setdefault(ROOT, VolcanoQueue(metadata=ObjectMeta(name=ROOT)))
            self.parents = {name: queue.spec.parent or ROOT for name, queue in self.queues.items() if name != ROOT}
        peers = defaultdict(list)
        for name in self.queues:
            peers[self.parents.get(name, "")].append(name)
        self._peers: Mapping[str, Sequence[str]] = dict(peers)
        self._guarantees = {name: amounts(queue.spec.guarantee.resource) for name, queue in self.queues.items()}
        self._guaranteed = {parent: total(map(self.guarantee, names)) for parent, names in peers.items()}
        self._paths = {name: self._run_checks(name) for name in self.queues}
        self._limits: dict[tuple[str, str], RealCapability] = {}
        self._ranked: dict[tuple[str, str], Sequence[str]] = {}
        self.detached = tuple(name for name in self.parents if self._paths[name][-1] != ROOT)
        """Queues that a missing parent or a cycle cuts off from the root."""

    def path(self, name: str) -> tuple[str, ...]:
        """The queue, then its ancestors. Empty for a queue that is not at hand."""
        return self._paths.get(name, ())

    def children(self, name: str) -> Sequence[str]:
        return self._peers.get(name, ())

    def guaranteed_peers(self, name: str, resource: str) -> Sequence[str]:
        """The other queues whose guarantees come out of the same pool, the largest first."""
        parent = self.parents.get(name, "")
        if (parent, resource) not in self._ranked:
            held = {peer: amount for peer in self._peers[parent] if (amount := self.guarantee(peer).get(resource))}
            self._ranked[parent, resource] = sorted(held, key=lambda peer: -held[peer])
        return [peer for peer in self._ranked[parent, resource] if peer != name]

    def weight(self, name: str) -> int:
        return max(self.queues[name].spec.weight or 1, 1)

    def guarantee(self, name: str) -> Amounts:
        return self._guarantees[name]

    def is_shut(self, name: str) -> bool:
        """Before 1.12 only the webhook looks at a queue's state."""
        enforced = self.settings.version >= (1, 12, 0) and bool(self.settings.share_plugin)
        return enforced and self.queues[name].status.state not in ("", "Open")

    def capability(self, name: str, resource: str) -> int | None:
        """Its own, as the scheduler reads it. None is unlimited."""
        written = self.queues[name].spec.capability
        amount = written[resource].units(resource) if resource in written else None
        if not is_device(resource):
            return amount if amount and amount > 0 else None
        if amount is None and self.settings.version <= (1, 8, 1):
            return 0 if any(is_device(other) and self.settings.counts(other) for other in written) else None
        return amount

    def limit(self, name: str, resource: str) -> RealCapability:
        """Mirrors v1.15.1 proportion `OnSessionOpen` and capacity `checkHierarchicalQueue`."""
        if (name, resource) not in self._limits:
            above: RealCapability | None = None
            for queue in reversed(self.path(name)):
                above = self._limits.get((queue, resource)) or self._limit_below(above, queue, resource)
                if queue == name or name not in self.detached:
                    self._limits[queue, resource] = above
        return self._limits[name, resource]

    @property
    def limits_need_nodes(self) -> bool:
        return not self.settings.hierarchy or self.settings.version < (1, 14, 2)

    def _limit_below(self, above: RealCapability | None, name: str, resource: str) -> RealCapability:
        capability = self.capability(name, resource)
        pool = self.total.get(resource, 0) if self.total is not None and self.limits_need_nodes else None
        if self.settings.hierarchy and name == ROOT:
            return RealCapability(capability, pool if capability is None else None, 0, 0)
        if above:
            pool, capability = above.amount, above.capability if capability is None else capability
        guaranteed = self._guaranteed[self.parents.get(name, "")].get(resource, 0)
        return RealCapability(capability, pool, guaranteed, self.guarantee(name).get(resource, 0))

    def _run_checks(self, name: str) -> tuple[str, ...]:
        path = {name: None}
        while (name := self.parents.get(name, "")) in self.queues and name not in path:
            path[name] = None
        return tuple(path)


def is_device(resource: str) -> bool:
    """Upstream's scalar resources, which take in huge pages and ephemeral storage."""
    return resource not in ("cpu", "memory")


def counted_nodes(snapshot: Snapshot, settings: VolcanoSettings) -> list[Node]:
    """Cordoned and tainted nodes count, and from 1.11 those that are not Ready too (`setNodeState`)."""
    return [node for node in snapshot.all(Node) if node.ready or settings.version >= (1, 11, 0)]


def read_tree(snapshot: Snapshot, settings: VolcanoSettings) -> QueueTree:
    held = total(amounts(node.status.allocatable) for node in counted_nodes(snapshot, settings))
    return QueueTree(settings, snapshot.all(VolcanoQueue), held if snapshot.complete(Node) else None)
