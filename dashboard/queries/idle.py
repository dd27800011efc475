"""Idle GPUs beside the demand that waits for them, by node pool. Where no node has a GPU, CPUs stand in."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.gang.members import needed_members
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.nodefit.devices.use import DeviceState, device_counts, devices_wanted
from dashboard.diagnosis.nodefit.nodes import fleet, node_usage
from dashboard.diagnosis.report import Report, per_report
from dashboard.diagnosis.schedulers.kueue.multikueue.offers import offers_of
from dashboard.diagnosis.verdict import Outlook
from dashboard.model.core import Node
from dashboard.model.devices import ResourceClaim
from dashboard.model.kueue import ResourceFlavor
from dashboard.model.pod import Pod, PodSpec
from dashboard.model.words import is_gpu
from dashboard.placement.fleet import Nodes, outages
from dashboard.queries.amount import Amount, amount_of
from dashboard.queries.answer import View

ANY_POOL = "no single pool"
_POOL_LABEL_ENDS = ("pool", "nodegroup", "/gpu.product", "/instance-type")


class PoolUse(View, frozen=True):
    pool: str
    allocatable: Amount
    idle: Amount
    """Requested or claimed by no pod, on nodes that are Ready and not cordoned."""
    wanted: Amount
    wanted_by: dict[Outlook, Amount]


class IdleCapacity(View, frozen=True):
    resource: str
    pools: tuple[PoolUse, ...]
    """The most wanted first. Demand that is not tied to one pool is under ANY_POOL."""
    allocatable: Amount
    idle: Amount
    wanted: Amount


def idle_capacity(report: Report) -> IdleCapacity | None:
    """None without every Node and Pod: what was not read may hold what looks idle."""
    snapshot = report.snapshot
    if not (snapshot.all(Node) and snapshot.complete(Node) and snapshot.complete(Pod)):
        return None
    return _idle_capacity(report)


@per_report
def _idle_capacity(report: Report) -> IdleCapacity:
    index = report.index
    nodes, claims_were_read = fleet(index), index.snapshot.complete(ResourceClaim)
    listed = {resource for node in nodes.nodes.values() for resource in node.status.allocatable}
    gpus = sorted(filter(is_gpu, listed.union(device_counts(index) if claims_were_read else ())))
    resource = max(gpus, key=lambda gpu: sum(_offered(index, gpu).values()), default="cpu")
    pools, claimed = node_pools(index, resource), device_counts(index).get(resource)
    wanted: dict[str, Counter[Outlook]] = defaultdict(Counter)
    # A job that MultiKueue sends elsewhere wants nothing of this cluster's nodes.
    for verdict in (each for each in report.verdicts if offers_of(index, each.job) is None):
        for members in needed_members(index, verdict.job):
            plain = members.requests.get(resource, 0) * members.count, nodes.names
            amount, offering = devices_wanted(index, members, resource) if claimed else plain
            if amount:
                selected = nodes.selected(members.spec) & offering if claimed else nodes.selected(members.spec)
                wanted[_pool_for(index, resource, verdict, selected)][verdict.outlook] += amount
    free = {n: each[DeviceState.FREE] for n, each in claimed.items()} if claimed else node_usage(index).free(resource)

    def exact(units: int) -> Amount:
        return amount_of(resource, units)

    offered = {pool: sum(_offered(index, resource)[name] for name in names) for pool, names in pools.items()}
    idle = {pool: sum(free[name] for name in names if not outages(nodes.nodes[name])) for pool, names in pools.items()}
    rows = [
        PoolUse(
            pool,
            exact(offered.get(pool, 0)),
            exact(idle.get(pool, 0)),
            exact(wanted[pool].total()),
            {outlook: exact(units) for outlook, units in wanted[pool].items()},
        )
        for pool in dict.fromkeys([*pools, *wanted])
    ]
    rows.sort(key=lambda row: (-row.wanted.value, -row.idle.value, row.pool))
    totals = sum(offered.values()), sum(idle.values()), sum(each.total() for each in wanted.values())
    return IdleCapacity(resource, tuple(rows), *map(exact, totals))


@per_index
def node_pools(index: Index, resource: str) -> Mapping[str, Nodes]:
    """A node belongs to the most specific flavor that selects it, else to what its pool or hardware label says."""
    nodes = fleet(index)
    left = frozenset(name for name, amount in _offered(index, resource).items() if amount)
    named: list[tuple[str, Nodes]] = [
        (flavor.name, nodes.selected(PodSpec(node_selector=flavor.spec.node_labels)))
        for flavor in sorted(index.snapshot.all(ResourceFlavor), key=lambda flavor: -len(flavor.spec.node_labels))
        if flavor.spec.node_labels
    ]
    keys = sorted({key for name in left for key in nodes.nodes[name].labels})
    named += [
        pool for end in _POOL_LABEL_ENDS for key in keys if key.endswith(end) for pool in nodes.domains(key).items()
    ]
    pools: dict[str, Nodes] = {}
    for name, members in named:
        if (own := members & left) and name not in pools:
            pools[name], left = own, left - own
    return pools | ({"other nodes" if pools else "all nodes": left} if left else {})


@per_index
def _offered(index: Index, resource: str) -> Mapping[str, int]:
    """By node: what it lists as allocatable, or the devices that a driver publishes for claims."""
    claimed = device_counts(index).get(resource)
    return {node: states.total() for node, states in claimed.items()} if claimed else fleet(index).allocatable(resource)


def _pool_for(index: Index, resource: str, verdict: Verdict, selected: Nodes) -> str:
    reachable = _pools_within(index, resource, selected)
    if len(reachable) == 1:
        return reachable[0]
    flavor = verdict.cause.facts.strings().get("flavor", "")
    return flavor if flavor in reachable else ANY_POOL


@per_index
def _pools_within(index: Index, resource: str, selected: Nodes) -> list[str]:
    return [pool for pool, members in node_pools(index, resource).items() if not members.isdisjoint(selected)]
