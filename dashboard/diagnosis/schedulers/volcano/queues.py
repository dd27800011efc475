"""Volcano's queues, ready to show: `queuelens quota` and the Quotas page only format these values."""

from dataclasses import dataclass, field

from dashboard.diagnosis.blockers import blocker
from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.schedulers.volcano.derivation import explain_deserved, explain_limit
from dashboard.diagnosis.schedulers.volcano.state import (
    allocated_to,
    groups_by_queue,
    groups_of,
    sees_all_usage,
    shares_of,
)
from dashboard.diagnosis.verdict import Unchecked
from dashboard.model.core import Node
from dashboard.model.pod import Pod
from dashboard.model.quantity import Amounts
from dashboard.model.snapshot import State
from dashboard.model.volcano import VolcanoJob, VolcanoPodGroup, VolcanoQueue
from dashboard.quota.volcano.shares import Share
from dashboard.quota.volcano.tree import QueueTree
from dashboard.quota.volcano.usage import booked


@dataclass(frozen=True, slots=True)
class QueueShare:
    """One queue and resource, in scheduler units. None is not known, unless the field says otherwise."""

    queue: str
    resource: str
    deserved: Share | None
    allocated: int | None
    limit: int | None
    """Upstream's `realCapability`. Also None where `unlimited`."""
    unlimited: bool
    reserved: int | None
    """Booked by groups that have passed the enqueue gates: upstream's `inqueue`."""
    request: int | None
    borrowed: Share | None
    """Allocated above deserved."""
    capability: int | None
    """None where it has none."""
    guarantee: int


@dataclass(frozen=True, slots=True)
class QueueSummary:
    queue: VolcanoQueue
    parent: str
    """Empty without the hierarchy."""
    depth: int
    state: str
    weight: int
    reclaimable: bool
    groups: int
    rows: tuple[QueueShare, ...]

    @property
    def name(self) -> str:
        return self.queue.name


@dataclass(frozen=True, slots=True)
class QueueUser:
    """A PodGroup in a queue."""

    job: Job
    queue: str
    phase: str
    allocated: Amounts
    reserved: Amounts
    unbound: Amounts
    runs_nothing: bool


@dataclass(frozen=True, slots=True)
class VolcanoQueues:
    index: Index = field(repr=False, compare=False)
    queues: tuple[QueueSummary, ...] = ()
    """By name, each parent before its children."""
    resources: tuple[str, ...] = ()
    total: Amounts | None = None
    """What the nodes hold."""
    plugin: str = ""
    """`proportion`, `capacity`, or empty if neither is on."""
    hierarchy: bool = False
    actions: tuple[str, ...] = ()
    version: str = ""
    """The scheduler's image tag, where it is known."""
    notes: tuple[str, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()

    @property
    def rows(self) -> tuple[QueueShare, ...]:
        return tuple(row for queue in self.queues for row in queue.rows)

    def why_limit(self, row: QueueShare) -> str:
        return explain_limit(shares_of(self.index).tree, row.queue, row.resource)

    def why_deserved(self, row: QueueShare) -> str:
        if row.deserved is None and self.plugin:
            return "Its deserved share depends on Nodes, Pods, PodGroups and Queues, which were not all read."
        return explain_deserved(shares_of(self.index), row.queue, row.resource)

    def users(self, queue: str) -> tuple[QueueUser, ...]:
        """The groups in a queue or below it that hold, book or ask for anything; those that run nothing first."""
        users = (_user(self.index, job) for job in groups_by_queue(self.index).get(queue, ()))
        active = [user for user in users if user.allocated or user.reserved or user.unbound or user.phase == "Pending"]
        return tuple(sorted(active, key=lambda u: (not (u.runs_nothing and (u.reserved or u.allocated)), u.job.ref)))


@per_index
def volcano_queues(index: Index) -> VolcanoQueues:
    snapshot = index.snapshot
    if not snapshot.all(VolcanoQueue):
        in_use = bool(snapshot.all(VolcanoPodGroup)) or bool(snapshot.all(VolcanoJob))
        expected = in_use or snapshot.coverage(VolcanoQueue).state is not State.NOT_IN_INPUT
        gap = unread(snapshot, "the list of Volcano queues", VolcanoQueue) if expected else None
        return VolcanoQueues(index, unchecked=(gap,) if gap else ())
    tree = shares_of(index).tree
    settings, resources = tree.settings, _resources(tree)
    names = sorted((queue.name for queue in snapshot.all(VolcanoQueue)), key=lambda name: tree.path(name)[::-1])
    gaps = (
        unread(snapshot, "a Volcano queue's limit", Node, VolcanoQueue),
        unread(snapshot, "a Volcano queue's use", Pod, VolcanoPodGroup),
    )
    return VolcanoQueues(
        index,
        tuple(_summary(index, name, resources) for name in names),
        resources,
        tree.total,
        settings.share_plugin,
        settings.hierarchy,
        settings.actions,
        settings.scheduler.tag,
        (*settings.notes, *_status_note(index)),
        tuple(filter(None, gaps)),
    )


def _status_note(index: Index) -> tuple[str, ...]:
    if sees_all_usage(index) or not any(queue.status.allocated for queue in index.snapshot.all(VolcanoQueue)):
        return ()
    return ("Pods were not all read, so what each Volcano queue has allocated is taken from its status.",)


def _resources(tree: QueueTree) -> tuple[str, ...]:
    """Those that nodes offer; without Nodes, those that the queues name."""
    if tree.total is not None:
        others = {resource for resource, amount in tree.total.items() if amount}
    else:
        specs = [queue.spec for queue in tree.queues.values()]
        others = {name for spec in specs for name in (*spec.capability, *spec.deserved, *spec.guarantee.resource)}
    return ("cpu", "memory", *sorted(others - {"cpu", "memory", "pods"}))


def _summary(index: Index, name: str, resources: tuple[str, ...]) -> QueueSummary:
    tree = shares_of(index).tree
    queue = tree.queues[name]
    return QueueSummary(
        queue,
        tree.parents.get(name, ""),
        sum(index.snapshot.get(VolcanoQueue, above) is not None for above in tree.path(name)[1:]),
        queue.status.state,
        tree.weight(name),
        queue.spec.reclaimable is not False,
        len(groups_by_queue(index).get(name, ())),
        tuple(_row(index, name, resource) for resource in resources),
    )


def _row(index: Index, queue: str, resource: str) -> QueueShare:
    shares = shares_of(index)
    tree, settings, sums = shares.tree, shares.tree.settings, shares.usage[queue]
    limit, counted_all, held = tree.limit(queue, resource), sees_all_usage(index), allocated_to(index, queue)
    limit_known = index.snapshot.complete(VolcanoQueue) and (tree.total is not None or not tree.limits_need_nodes)
    follows_requests = settings.share_plugin == "proportion" or (
        settings.version < (1, 12, 0) and not settings.hierarchy
    )
    share_known = (limit_known or settings.hierarchy) and (counted_all or not follows_requests)
    deserved = shares.deserved(queue, resource) if share_known else None
    allocated = None if held is None else held.get(resource, 0)
    return QueueShare(
        queue,
        resource,
        deserved,
        allocated,
        limit=limit.amount if limit_known and settings.share_plugin else None,
        unlimited=not settings.share_plugin or (limit_known and limit.amount is None),
        reserved=sums.inqueue.get(resource, 0) if counted_all else None,
        request=sums.request.get(resource, 0) if counted_all else None,
        borrowed=None if allocated is None or deserved is None else max(allocated - deserved, 0),
        capability=limit.capability,
        guarantee=limit.guarantee,
    )


def _user(index: Index, job: Job) -> QueueUser:
    group, settings = groups_of(index)[job], shares_of(index).tree.settings
    reserved = booked(settings, group)
    idle = blocker(index, job).runs_nothing
    return QueueUser(job, group.queue, group.phase, group.allocated, reserved, group.unbound, idle)
