"""Kueue's flavors: the nodes that each stands for, the queues that use it, and its quota beside its hardware."""

from collections import defaultdict
from collections.abc import Mapping

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.nodefit.autoscalers.pools import ceiling, pools_with
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.growth import can_get_its_nodes
from dashboard.diagnosis.schedulers.kueue.quotas import hardware, worker_flavors
from dashboard.diagnosis.schedulers.kueue.state import pool_of, tree_of
from dashboard.model.kueue import ResourceFlavor, ResourceFlavorSpec
from dashboard.model.pod import Taint
from dashboard.model.words import is_gpu
from dashboard.queries.amount import Amount, amounts_of
from dashboard.queries.answer import View
from dashboard.queries.pools import PoolView, pool_views
from dashboard.queries.scope import Scope


class FlavorView(View, frozen=True):
    ref: str
    exists: bool | None
    """False for one that queues name and that is not there, and None where flavors were not read."""
    labels: dict[str, str]
    taints: tuple[str, ...]
    """Those that a job must tolerate to get this flavor."""
    tolerations: tuple[str, ...]
    """The taints that Kueue lets a job on this flavor tolerate."""
    topology: str | None
    nodes: tuple[str, ...] | None
    """Like `hardware`, None where the flavor or some Nodes were not read, or are `on_workers`."""
    queues: tuple[str, ...]
    """The refs of the ClusterQueues and Cohorts that have quota of it."""
    quota: dict[str, Amount]
    used: dict[str, Amount]
    hardware: dict[str, Amount] | None
    pools: tuple[PoolView, ...]
    """The autoscalers' pools that make its nodes."""
    pool_limit: dict[str, Amount]
    """The most that those may grow to, of each resource with quota for which a bound is known."""
    autoscaled: bool
    """An autoscaler may add all the nodes that its quota counts on."""
    on_workers: bool
    """Only MultiKueue queues use it, so its nodes are in other clusters."""
    local_quota: dict[str, Amount]
    """Without that of MultiKueue queues."""

    @property
    def without_nodes(self) -> str:
        """Why `nodes` is None."""
        return "on MultiKueue's workers" if self.on_workers else "not read"

    @property
    def name(self) -> str:
        return self.ref.partition("/")[2]

    @property
    def resources(self) -> list[str]:
        """GPUs first."""
        return sorted({*self.quota, *(self.hardware or ())}, key=lambda resource: (not is_gpu(resource), resource))

    def exceeds(self, resource: str) -> bool:
        """Whether it has more quota than its nodes hold, and no autoscaler makes up for that."""
        quota, held = self.local_quota.get(resource), (self.hardware or {}).get(resource)
        return quota is not None and held is not None and quota.value > held.value and not self.autoscaled


def flavors(report: Report, scope: Scope) -> Mapping[str, FlavorView]:
    """By name."""
    return _flavors(report.index)


@per_index
def _flavors(index: Index) -> Mapping[str, FlavorView]:
    users: dict[str, dict[str, None]] = defaultdict(dict)
    for member in tree_of(index).members:
        for pair in member.quotas:
            users[pair.flavor][member.ref] = None
    names = sorted({*users, *(flavor.name for flavor in index.snapshot.all(ResourceFlavor))})
    return {name: _view(index, name, tuple(users[name])) for name in names}


def _view(index: Index, name: str, queues: tuple[str, ...]) -> FlavorView:
    flavor, on_workers = index.snapshot.get(ResourceFlavor, name), name in worker_flavors(index)
    pool = None if on_workers else pool_of(index, name)
    spec = flavor.spec if flavor else ResourceFlavorSpec()
    totals = {pair.resource: each for pair, each in hardware(index).items() if pair.flavor == name}
    offered = [r for r, n in pool.allocatable.items() if n and (is_gpu(r) or r in ("cpu", "memory"))] if pool else []
    growing = pools_with(index, spec.node_labels) if flavor and not on_workers else []
    return FlavorView(
        f"ResourceFlavor/{name}",
        True if flavor else False if index.snapshot.lacks(ResourceFlavor, name) else None,
        spec.node_labels,
        tuple(map(str, spec.node_taints)),
        tuple(str(Taint(each.key, each.value, each.effect)).strip(":") or "any taint" for each in spec.tolerations),
        spec.topology_name or None,
        tuple(node.name for node in pool.nodes) if pool else None,
        queues,
        quota=amounts_of({resource: each.quota for resource, each in totals.items()}),
        used=amounts_of({resource: each.used for resource, each in totals.items()}),
        hardware=amounts_of({r: pool.allocatable.get(r, 0) for r in (*totals, *offered)}) if pool else None,
        pools=pool_views(growing),
        pool_limit=amounts_of({r: most for r in totals if (most := ceiling(growing, r)) is not None}),
        autoscaled=flavor is not None and can_get_its_nodes(index, flavor),
        on_workers=on_workers,
        local_quota=amounts_of({resource: each.local_quota for resource, each in totals.items()}),
    )
