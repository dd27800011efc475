"""The answer of `queuelens headroom`: how many more pods of one shape a queue could start now."""

from collections.abc import Sequence
from typing import Literal

from dashboard.diagnosis.numa import wording
from dashboard.diagnosis.report import Report
from dashboard.model.core import Node
from dashboard.model.kueue import ClusterQueue
from dashboard.model.snapshot import Snapshot
from dashboard.model.volcano import VolcanoQueue
from dashboard.model.words import plural
from dashboard.queries.answer import Answer, View, header
from dashboard.queries.errors import QueryError, not_found
from dashboard.queries.numa import read_shape
from dashboard.queries.scope import Scope
from dashboard.whatif import headroom as counting
from dashboard.whatif.compare import what_if
from dashboard.whatif.stack.changes import Change, settings_of
from dashboard.whatif.stack.draft import draft_of


class HeadroomView(View, frozen=True):
    """A count is None where it cannot be told, where nothing limits, or where no node reports NUMA zones."""

    UNPUBLISHED = ("shape",)

    queue: str
    shape: str
    """One pod's requests, in words."""
    pods: int
    binds: Literal["quota", "nodes", "zones"]
    by_quota: int | None
    by_nodes: int | None
    by_zones: int | None
    flavors: tuple[str, ...]
    notes: tuple[str, ...]


class HeadroomAnswer(Answer, frozen=True):
    headroom: HeadroomView

    @property
    def count(self) -> str:
        """`4 more pods of 1 GPU`, which is only a bound if anything was not checked."""
        room = self.headroom
        return (
            f"{'at most ' * bool(self.source.unchecked and room.pods)}{plural(room.pods, 'more pod')} of {room.shape}"
        )


def headroom(report: Report, scope: Scope, queue: str, shape: str, changes: Sequence[Change] = ()) -> HeadroomAnswer:
    """As the cluster is, or once the schedulers have acted on the `changes`."""
    edit = draft_of(report, changes).edit
    changed = what_if(report, edit).after if edit else report
    found = _named(changed.snapshot, queue)
    requests = read_shape(shape, _resources(changed.snapshot, found))
    room = counting.headroom(changed, found, requests)
    counts = room.by_quota, room.by_nodes, room.by_zones
    view = HeadroomView(found.ref, wording.shape(requests), room.pods, room.binds, *counts, room.flavors, room.notes)
    return HeadroomAnswer(**header(report.snapshot, room.unchecked), headroom=view)


def _named(snapshot: Snapshot, name: str) -> ClusterQueue | VolcanoQueue:
    queues: list[ClusterQueue | VolcanoQueue] = [*snapshot.all(ClusterQueue), *snapshot.all(VolcanoQueue)]
    found = [queue for queue in queues if name in (queue.name, queue.ref)]
    if not found:
        raise not_found("queue", name, (queue.name for queue in queues))
    if found[1:]:
        raise QueryError(f"Two queues are named {name!r}. Say {found[0].ref} or {found[1].ref}.")
    return found[0]


def _resources(snapshot: Snapshot, queue: ClusterQueue | VolcanoQueue) -> list[str]:
    limited = {setting.resource for setting in settings_of(queue)}
    return sorted(limited.union(*(node.status.allocatable for node in snapshot.all(Node))) - {"", "pods"})
