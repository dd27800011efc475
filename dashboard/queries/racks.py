"""The blocks and racks of Kueue's topologies: what each has free, and how near each comes to holding a job."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.nodes import emptied_usage, fleet
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.case import case_of
from dashboard.diagnosis.schedulers.kueue.topology.no_fit import unmodelled_choice, unmodelled_request
from dashboard.diagnosis.schedulers.kueue.topology.placing import Turn, in_turn, nodes_in_topology, nodes_of_flavor
from dashboard.diagnosis.schedulers.kueue.topology.replacement import gangs_to_place
from dashboard.diagnosis.schedulers.kueue.topology.usage import reserved_usage, usage_alone
from dashboard.model.core import Node
from dashboard.model.kueue import ResourceFlavor, Topology, Workload
from dashboard.model.pod import Pod
from dashboard.model.words import is_gpu, plural
from dashboard.placement.fleet import Nodes
from dashboard.placement.kueue.domains import HOSTNAME, NO_ROOM, Domain, Mode, holds, rooms
from dashboard.placement.usage import NodeUsage
from dashboard.queries.amount import Amount, amount_of, amounts_of
from dashboard.queries.answer import Answer, View, header
from dashboard.queries.lookup import one_job
from dashboard.queries.scope import Scope
from dashboard.queries.verdicts import JobName, job_name


class HostView(View, frozen=True):
    """In the `resource` of its topology."""

    node: str
    in_service: bool
    allocatable: Amount
    free: Amount | None


class DomainView(View, frozen=True):
    level: str
    path: tuple[str, ...]
    """Its own label's value, after those of the domains above it. Empty for the whole topology."""
    nodes: int
    """Ready and not cordoned. The amounts count only these."""
    out_of_service: int
    idle_nodes: int | None
    """On which none of the topology's `resource` is taken. None, as `free` is, where the pods were not all read."""
    allocatable: dict[str, Amount]
    free: dict[str, Amount] | None
    domains: tuple["DomainView", ...]
    hosts: tuple[HostView, ...]
    """Only in the lowest domains above the hostname."""


class TopologyView(View, frozen=True):
    flavor: str
    topology: str
    levels: tuple[str, ...]
    resource: str
    """The GPU that its nodes have the most of, or else `cpu`."""
    whole: DomainView
    unlabelled: tuple[str, ...]
    """The flavor's nodes that lack the label of a level."""


class NearnessView(View, frozen=True):
    path: tuple[str, ...]
    pods_fit: int
    """In whole slices, and beside the leader."""
    pods_when_empty: int
    fits: bool
    fits_when_empty: bool
    parts: dict[str, int]
    """The pods that each domain of the gang's `partLevel` in it has room for."""


class GangView(View, frozen=True):
    pod_set: str
    leader: str | None
    flavor: str
    level: str | None
    """The required one. Without it, `domains` has only the whole topology."""
    part_level: str | None
    pods_needed: int
    summary: str
    domains: tuple[NearnessView, ...]
    """The nearest to holding it first."""


class RacksAnswer(Answer, frozen=True):
    topologies: tuple[TopologyView, ...]
    job: JobName | None
    gangs: tuple[GangView, ...]
    """The job's, in the order in which Kueue places them, up to the first that has no room."""


def racks(report: Report, scope: Scope, name: str = "") -> RacksAnswer:
    """With a job's name, only the topologies that it would use. Raises QueryError."""
    index, job = report.index, one_job(report, scope, name) if name else None
    gangs = _gangs(index, job) if job else ()
    flavors = {gang.flavor for gang in gangs}
    shown = tuple(each for each in topologies(report, scope) if not flavors or each.flavor in flavors)
    gaps = [unread(index.snapshot, "blocks and racks", ResourceFlavor, Topology, Node)]
    gaps += [unread(index.snapshot, "free room in racks", Pod, Workload)] if shown else []
    return RacksAnswer(
        **header(index.snapshot, filter(None, gaps)), topologies=shown, job=job_name(job) if job else None, gangs=gangs
    )


def topologies(report: Report, scope: Scope) -> tuple[TopologyView, ...]:
    return _topologies(report.index)


def has_racks(report: Report, scope: Scope) -> bool:
    return any(_topology_flavors(report.index))


def gangs_of(report: Report, scope: Scope, name: str) -> tuple[GangView, ...]:
    """Empty for a job that waits for no place in a topology. Raises QueryError."""
    return _gangs(report.index, one_job(report, scope, name))


def _topology_flavors(index: Index) -> Iterator[tuple[ResourceFlavor, Topology]]:
    for flavor in sorted(index.snapshot.all(ResourceFlavor), key=lambda flavor: flavor.name):
        if (topology := index.snapshot.get(Topology, flavor.spec.topology_name)) and topology.levels:
            yield flavor, topology


@per_index
def _topologies(index: Index) -> tuple[TopologyView, ...]:
    return tuple(_Drawing(index, flavor, topology).view() for flavor, topology in _topology_flavors(index))


class _Drawing:
    def __init__(self, index: Index, flavor: ResourceFlavor, topology: Topology) -> None:
        self._flavor, self._topology, self._fleet = flavor, topology, fleet(index)
        self._usage = reserved_usage(index) if index.snapshot.complete(Pod) else None
        self._all = nodes_of_flavor(index, flavor.name)
        self._counted = nodes_in_topology(index, flavor.name, topology.levels)
        self._leaf_of = self._fleet.domain_of(topology.levels)
        self._lowest = len(topology.levels) - (topology.levels[-1] == HOSTNAME)
        listed = {resource for name in self._all for resource in self._fleet.nodes[name].status.allocatable}
        gpus = {resource: self._sum(resource, self._all) for resource in sorted(listed) if is_gpu(resource)}
        self._resource = max(filter(gpus.get, gpus), key=gpus.__getitem__, default="cpu")

    def view(self) -> TopologyView:
        labelled = self._all.intersection(self._leaf_of)
        return TopologyView(
            self._flavor.name,
            self._topology.name,
            self._topology.levels,
            self._resource,
            self._domain((), labelled),
            tuple(sorted(self._all - labelled)),
        )

    def _domain(self, path: Domain, nodes: Nodes) -> DomainView:
        below = defaultdict(set)
        for node in nodes if len(path) < self._lowest else ():
            below[self._leaf_of[node][: len(path) + 1]].add(node)
        counted, usage, main = nodes & self._counted, self._usage, self._resource
        resources = dict.fromkeys((main, "cpu", "memory"))
        return DomainView(
            self._topology.levels[len(path) - 1] if path else "",
            path,
            len(counted),
            len(nodes - counted),
            sum(not usage.requested(node).get(main) for node in counted) if usage else None,
            amounts_of({resource: self._sum(resource, counted) for resource in resources}),
            amounts_of({resource: usage.total_free(counted, resource) for resource in resources}) if usage else None,
            tuple(self._domain(child, frozenset(below[child])) for child in sorted(below, key=_naturally)),
            () if below else tuple(map(self._host, sorted(nodes, key=lambda node: _naturally([node])))),
        )

    def _host(self, node: str) -> HostView:
        main, free = self._resource, self._usage.free(self._resource)[node] if self._usage else None
        return HostView(
            node, node in self._counted, amount_of(main, self._fleet.allocatable(main)[node]), amount_of(main, free)
        )

    def _sum(self, resource: str, nodes: Nodes) -> int:
        return sum(map(self._fleet.allocatable(resource).__getitem__, nodes))


def _gangs(index: Index, job: Job) -> tuple[GangView, ...]:
    if not job.workload or index.progress[job] is not Progress.PENDING or unread(index.snapshot, "", Node):
        return ()
    case = case_of(index, job)
    gangs = [] if unmodelled_request(case, case.sized) else gangs_to_place(case)
    gangs = gangs[:1] if unmodelled_choice(case) else gangs
    if not gangs:
        return ()
    empty = usage_alone(index, job) if job.workload.reserved else emptied_usage(index)
    when_empty = [turn.usage for turn in in_turn(empty, gangs)]
    lost = next(iter(job.workload.unhealthy_nodes), "")
    return tuple(
        _gang(turn, when_empty[min(place, len(when_empty) - 1)], lost)
        for place, turn in enumerate(in_turn(reserved_usage(index), gangs))
        # Pods that were not read can only take room away, so they leave a shortage certain and room not.
        if not turn.placing.flaw and not (turn.fits and unread(index.snapshot, "", Pod, Workload))
    )


def _gang(turn: Turn, empty: NodeUsage, lost_node: str) -> GangView:
    placing, gang = turn.placing, turn.placing.gang
    now, alone, size = rooms(turn.usage, gang).of, rooms(empty, gang).of, gang.slice.size
    lowest = len(gang.levels) - (gang.levels[-1] == HOSTNAME)
    part = min(gang.slice.depth if size > 1 else gang.depth if gang.mode is Mode.PREFERRED else lowest, lowest)
    leaf_of, parts = turn.usage.fleet.domain_of(gang.levels), defaultdict[Domain, dict[str, int]](dict)
    for inner in sorted({leaf_of[node][: max(part, gang.bound)] for node in gang.nodes}, key=_naturally):
        named = {"/".join(inner[gang.bound :]): now.get(inner, NO_ROOM).pods} if part > gang.bound else {}
        parts[inner[: gang.bound]] |= named
    views = [
        NearnessView(path, has.slices_led * size, had.slices_led * size, holds(has, gang), holds(had, gang), inside)
        for path, inside in parts.items()
        for has, had in [(now.get(path, NO_ROOM), alone.get(path, NO_ROOM))]
    ]
    leader = placing.leader.pod_set.name if placing.leader else None
    pods = f"{plural(gang.count, 'pod')} of {placing.name}{f' and the leader {leader}' if leader else ''}"
    return GangView(
        placing.name,
        leader,
        placing.flavor.name,
        placing.request.required or None,
        gang.levels[part - 1] if part > gang.bound else None,
        gang.count,
        f"{pods} lost the node {lost_node}, and may go only here." if lost_node else f"{pods} {placing.rule}.",
        tuple(sorted(views, key=lambda view: (not view.fits, not view.fits_when_empty, -view.pods_fit))),
    )


def _naturally(path: Sequence[str]) -> list[tuple[int, str]]:
    """So that r2 comes before r10."""
    return [(len(value), value) for value in path]
