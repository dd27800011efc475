"""One job's gang against the zones: where zone fit applies, which nodes pass, and what packs."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, islice, permutations

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.messages import pod_messages
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.profile import Profile, profile_of
from dashboard.diagnosis.numa.topologies import PLUGIN, demand_of, topologies
from dashboard.placement.fleet import Nodes
from dashboard.placement.neighbours import rules_of
from dashboard.placement.numa.demand import NumaDemand
from dashboard.placement.numa.packing import Cache, fill
from dashboard.placement.numa.refusal import Miss, Refusal, nearest_miss
from dashboard.placement.numa.topology import NodeTopology
from dashboard.placement.packing import Demand, Packing, pack
from dashboard.placement.requests import Members
from dashboard.placement.usage import NodeUsage

BARRED = "invalid node topology data"
_ORDERS_TRIED = 24


def said(job: Job, *phrases: str) -> bool:
    return any(phrase in message for message in pod_messages(job) for phrase in phrases)


def zone_fit_applies(index: Index, job: Job) -> bool:
    """Under any other scheduler, zones cannot keep a pod pending; they can only get it rejected after binding."""
    profile = profile_of(index, job.scheduler_name)
    return profile.enables(PLUGIN) if profile else said(job, "cannot align", BARRED)


def cache_of(profile: Profile) -> Cache:
    """Mirrors scheduler-plugins v0.34.7 `initNodeTopologyInformer`."""
    args = profile.args(PLUGIN)
    if args.discard_reserved_nodes:
        return Cache.DISCARD
    return Cache.OVERRESERVE if args.cache_resync_period_seconds > 0 else Cache.OFF


@dataclass(frozen=True, eq=False)
class ZoneFit:
    """A question to the packer. Vary it with `dataclasses.replace`."""

    fit: NodeFit
    usage: NodeUsage
    demands: Sequence[Demand]
    rules: bool
    cache: Cache = Cache.OFF
    instead: Mapping[str, NodeTopology] | None = None
    """Every node's zones, in place of those reported."""

    @cached_property
    def packing(self) -> Packing:
        gang = [demand.members for demand in self.demands]
        if self.rules and (self.fit.confined_by or any(rules_of(self.usage, gang))):
            return self.fit.narrowed(self.demands).pack(self.usage, self._holds)
        # With no rule that ties pods together, equal gangs pack alike, and the zones are slow to test.
        shapes = ((self._asks[d.members], *d.members.requests.items(), d.members.count, d.nodes) for d in self.demands)
        key = (self.usage, id(self._zones), self.cache, *shapes)
        known = _packings(self.fit.index)
        if key not in known:
            known[key] = self._zones, pack(self.usage, self.demands, rules=False, holds=self._holds)
        found = known[key][1]
        return replace(found, placement=dict(zip(gang, found.placement.values(), strict=True)))

    @cached_property
    def miss(self) -> Miss | None:
        """With as many pods placed as can be, the zone that comes nearest to holding one more."""
        placement = self.packing.placement
        unplaced = [d for d in self.demands if sum(placement[d.members].values()) < d.members.count]
        # A shape that fits nowhere even alone is at fault, rather than one that only lost its place to a sibling.
        unplaced.sort(key=lambda d: len(_refusals(self.fit.index, self._asks[d.members], d.nodes)) < len(d.nodes))
        return next(filter(None, map(self._miss_of, unplaced)), None)

    @cached_property
    def _zones(self) -> Mapping[str, NodeTopology]:
        return self.instead or topologies(self.fit.index)

    @cached_property
    def _asks(self) -> Mapping[Members, NumaDemand]:
        return {d.members: demand_of(self.fit.index, d.members.spec) for d in self.demands}

    def _miss_of(self, demand: Demand) -> Miss | None:
        placement = self.packing.placement
        used = demand.nodes & {node for nodes in placement.values() for node in nodes}
        refusals = list(self._refusals_beside(used, demand.members))
        if idle := _nearest(self.fit.index, self._asks[demand.members], demand.nodes - used if used else demand.nodes):
            refusals.append((idle.node, idle.refusal))
        return nearest_miss(refusals)

    def _refusals_beside(self, nodes: Nodes, one_more: Members) -> Iterator[tuple[str, Refusal]]:
        for node in sorted(nodes):
            pods = [members for members, on in self.packing.placement.items() for _ in range(on.get(node, 0))]
            if refusal := self._refusal(node, [*pods, one_more]):
                yield node, refusal

    def _holds(self, node: str, pods: Sequence[Members]) -> bool:
        if self.cache is Cache.DISCARD and len(pods) > 1 and not all(self._asks[pod].exempt for pod in pods):
            return False
        return self._refusal(node, pods) is None

    def _refusal(self, node: str, pods: Sequence[Members]) -> Refusal | None:
        topology = self._zones.get(node)
        if topology is None:
            return None
        return _in_any_order(self.fit.index, topology, tuple(self._asks[pod] for pod in pods), self.cache)


@per_index
def _packings(index: Index) -> dict[Hashable, tuple[Mapping[str, NodeTopology], Packing]]:
    """Each entry keeps its zones alive, since its key has their id."""
    return {}


@per_index
def _in_any_order(index: Index, topology: NodeTopology, asks: tuple[NumaDemand, ...], cache: Cache) -> Refusal | None:
    """The kubelet takes the lowest zone that fits, so which shape arrives first can decide whether all fit."""
    shapes = [list(run) for _, run in groupby(asks)]
    refusals = []
    for order in islice(permutations(shapes), _ORDERS_TRIED):
        left = fill(topology, (ask for run in order for ask in run), cache)
        if not isinstance(left, Refusal):
            return None
        refusals.append(left)
    return refusals[0]


@per_index
def _refusals(index: Index, ask: NumaDemand, nodes: Nodes) -> Mapping[str, Refusal]:
    """Of one pod alone, by node in order."""
    known = topologies(index)
    each = ((node, _in_any_order(index, known[node], (ask,), Cache.OFF)) for node in sorted(nodes & known.keys()))
    return {node: refusal for node, refusal in each if refusal}


@per_index
def _nearest(index: Index, ask: NumaDemand, nodes: Nodes) -> Miss | None:
    return nearest_miss(_refusals(index, ask, nodes).items())
