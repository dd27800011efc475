"""Volcano's queues: what each deserves, holds and may have, and the PodGroups behind that."""

from collections.abc import Sequence

from dashboard.diagnosis.blockers import blocker
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.volcano.derivation import explain_limit
from dashboard.diagnosis.schedulers.volcano.queues import QueueShare, volcano_queues, why_deserved
from dashboard.diagnosis.schedulers.volcano.state import groups_by_queue, groups_of, settings_of, tree_of
from dashboard.model.volcano import VolcanoQueue
from dashboard.queries.amount import Amount, amounts_of, in_amounts
from dashboard.queries.answer import View, reasons
from dashboard.queries.scope import Scope
from dashboard.quota.volcano.usage import booked


class ShareView(View, frozen=True):
    """One Volcano queue and resource. None is not known, unless the field says otherwise."""

    queue: str
    resource: str
    deserved: Amount | None
    allocated: Amount | None
    limit: Amount | None
    """Also None where `unlimited`."""
    reserved: Amount | None
    unlimited: bool
    request: Amount | None
    borrowed: Amount | None
    capability: Amount | None
    """None where it has none."""
    guarantee: Amount

    @property
    def ref(self) -> str:
        return f"Queue/{self.queue}"


class VolcanoMember(View, frozen=True):
    name: str
    parent: str | None
    """None without the hierarchy."""
    depth: int
    state: str
    weight: int
    reclaimable: bool

    @property
    def ref(self) -> str:
        return f"Queue/{self.name}"

    @property
    def closed(self) -> bool:
        return self.state not in ("", "Open")


class Shares(View, frozen=True):
    queues: dict[str, VolcanoMember]
    """By name, each parent before its children."""
    by_resource: dict[str, dict[str, ShareView]]
    plugin: str
    """`proportion`, `capacity`, or empty if neither is on."""
    total: dict[str, Amount] | None
    """What the nodes hold."""
    notes: tuple[str, ...]
    unchecked: tuple[str, ...]


class GroupView(View, frozen=True):
    """A PodGroup in a queue."""

    ref: str
    title: str
    phase: str
    allocated: dict[str, Amount]
    reserved: dict[str, Amount]
    runs_nothing: bool


class ShareDetail(View, frozen=True):
    """Where the numbers of one Volcano queue and resource come from."""

    queue: str
    resource: str
    deserved: str
    limit: str


class ShareLine(View, frozen=True):
    """All that is shown of one Volcano queue, for one resource."""

    member: VolcanoMember
    share: ShareView
    detail: ShareDetail
    is_parent: bool


def share_lines(report: Report, scope: Scope, resource: str, names: Sequence[str] | None = None) -> list[ShareLine]:
    """Without `names`, of every queue."""
    found = shares(report, scope)
    parents, by_queue = {member.parent for member in found.queues.values()}, found.by_resource[resource]
    return [
        ShareLine(found.queues[name], by_queue[name], share_detail(report, scope, name, resource), name in parents)
        for name in (found.queues if names is None else names)
    ]


def shares(report: Report, scope: Scope) -> Shares:
    return _shares(report.index)


def share_view(share: QueueShare) -> ShareView:
    return in_amounts(share, ShareView, share.resource)


def share_detail(report: Report, scope: Scope, queue: str, resource: str) -> ShareDetail:
    index = report.index
    why = why_deserved(index, share_of(index, queue, resource))
    return ShareDetail(queue, resource, why, explain_limit(tree_of(index), queue, resource))


def share_of(index: Index, queue: str, resource: str) -> QueueShare:
    return next(each for each in volcano_queues(index).rows if each.queue == queue and each.resource == resource)


def queue_groups(report: Report, scope: Scope, queue: str) -> tuple[GroupView, ...]:
    """The groups in a queue or below it that hold, book or ask for anything. Those that run nothing come first."""
    index = report.index
    jobs = (job for job in groups_by_queue(index).get(queue, ()) if scope.sees(job.namespace))
    found = filter(None, (_group_view(index, job) for job in jobs))
    return tuple(sorted(found, key=lambda g: (not (g.runs_nothing and (g.reserved or g.allocated)), g.ref)))


@per_index
def _shares(index: Index) -> Shares:
    volcano = volcano_queues(index)
    if not volcano.rows:
        return Shares({}, {}, "", None, volcano.notes, reasons(volcano.unchecked))
    tree = tree_of(index)
    by_resource: dict[str, dict[str, ShareView]] = {resource: {} for resource in volcano.resources}
    for share in volcano.rows:
        by_resource[share.resource][share.queue] = share_view(share)
    return Shares(
        {name: _member(index, name) for name in by_resource["cpu"]},
        by_resource,
        tree.settings.share_plugin,
        None if tree.total is None else amounts_of(tree.total),
        volcano.notes,
        reasons(volcano.unchecked),
    )


def _member(index: Index, name: str) -> VolcanoMember:
    tree = tree_of(index)
    queue = tree.queues[name]
    depth = sum(index.snapshot.get(VolcanoQueue, above) is not None for above in tree.path(name)[1:])
    reclaimable = queue.spec.reclaimable is not False
    return VolcanoMember(name, tree.parents.get(name), depth, queue.status.state, tree.weight(name), reclaimable)


def _group_view(index: Index, job: Job) -> GroupView | None:
    group = groups_of(index)[job]
    reserved = booked(settings_of(index), group)
    if not (group.allocated or reserved or group.unbound or group.phase == "Pending"):
        return None
    idle = blocker(index, job).runs_nothing
    return GroupView(job.ref, job.title, group.phase, amounts_of(group.allocated), amounts_of(reserved), idle)
