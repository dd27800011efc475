"""What some of a gang needs of one resource, against what is free on the only nodes that they can use."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from dashboard.diagnosis.nodefit.fit import NodeFit, union
from dashboard.diagnosis.nodefit.nodes import node_holders, terminating_occupants
from dashboard.diagnosis.nodefit.wording import usable_nodes
from dashboard.diagnosis.verdict import Blockers, Need
from dashboard.model.sentence import Mention, say
from dashboard.model.words import human, listed
from dashboard.placement.fleet import Nodes
from dashboard.placement.packing import Demand, pack
from dashboard.placement.requests import devices_first
from dashboard.placement.usage import PODS, NodeUsage


@dataclass(frozen=True, slots=True)
class Balance:
    usage: NodeUsage
    resource: str
    demands: Sequence[Demand]
    sizes: Sequence[int]
    """What one pod of each demand asks for."""
    nodes: Nodes
    needed: int
    free: int
    request: str = ""
    """Of a claim's request with alternatives, the one that is counted."""

    @property
    def need(self) -> Need:
        return Need(self.resource, usable_nodes(len(self.nodes)), self.needed, self.free)

    @property
    def largest(self) -> Demand:
        return self.demands[self.sizes.index(max(self.sizes))]

    @property
    def is_short(self) -> bool:
        return self.needed > self.free

    def most_on_one_node(self) -> int:
        return max(map(self.usage.free(self.resource).__getitem__, self.nodes))

    def left_out(self) -> int:
        """How many pods would find no place even if they asked for nothing else."""
        if len(self.demands) == 1:
            return self.demands[0].members.count - self.usage.whole(self.nodes, self.resource, self.sizes[0])
        only = [
            Demand(replace(demand.members, requests={self.resource: size}, devices=None), demand.nodes)
            for demand, size in zip(self.demands, self.sizes, strict=True)
        ]
        packing = pack(self.usage, only, rules=False)
        return packing.needed - packing.at_most

    def holders(self, fit: NodeFit) -> Blockers:
        return node_holders(fit.index, self.nodes, self.resource, fit.job)

    def notes(self, fit: NodeFit) -> Iterator[str]:
        resource = self.resource
        if leaving := [o for o in terminating_occupants(fit.index) if o.node in self.nodes and o.holds(resource)]:
            held = human(resource, sum(occupant.holds(resource) for occupant in leaving))
            names = listed([Mention(o.pod.ref, f"{o.namespace}/{o.pod.name}") for o in leaving if o.pod])
            yield say(f"Pods that are being deleted still hold {held} there: ", names, ".")


def resource_balances(usage: NodeUsage, demands: Sequence[Demand]) -> Iterator[Balance]:
    for resource in resources_of(demands):
        asking = [demand for demand in demands if _request(demand, resource)]
        sizes, nodes = [_request(demand, resource) for demand in asking], union([demand.nodes for demand in asking])
        needed = sum(size * demand.members.count for size, demand in zip(sizes, asking, strict=True))
        yield Balance(usage, resource, asking, sizes, nodes, needed, usage.total_free(nodes, resource))


def resources_of(demands: Sequence[Demand]) -> list[str]:
    return [*sorted({resource for demand in demands for resource in demand.members.requests}, key=devices_first), PODS]


def _request(demand: Demand, resource: str) -> int:
    return 1 if resource == PODS else demand.members.requests.get(resource, 0)
