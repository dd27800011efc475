"""The answer of `queuelens headroom`: how many more pods of one shape a queue could start now."""

import re
from collections.abc import Sequence
from typing import Literal

from dashboard.diagnosis.numa import wording
from dashboard.diagnosis.report import Report
from dashboard.model.core import Node
from dashboard.model.kueue import ClusterQueue, ResourceFlavor, ResourceFlavorSpec
from dashboard.model.pod import Toleration
from dashboard.model.snapshot import Snapshot
from dashboard.model.volcano import VolcanoQueue
from dashboard.model.words import listed, plural
from dashboard.queries.answer import Answer, View, header
from dashboard.queries.errors import QueryError, not_found
from dashboard.queries.numa import read_shape
from dashboard.queries.queue_names import known_refs, through_local_queue
from dashboard.queries.scope import Scope
from dashboard.whatif import headroom as counting
from dashboard.whatif.compare import what_if
from dashboard.whatif.stack.changes import Change, settings_of
from dashboard.whatif.stack.draft import draft_of

_LABEL = re.compile(r"([^=!]+)=([^=]*)")
_TAINT = re.compile(r"([^=:]+)(?:=([^=:]*))?(?::(NoSchedule|NoExecute|PreferNoSchedule))?")


class HeadroomView(View, frozen=True):
    """A count is None where it cannot be told, where nothing limits, or where no node reports NUMA zones."""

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

    @property
    def limit(self) -> str:
        """What binds, in words."""
        return "NUMA zones" if self.binds == "zones" else self.binds


class HeadroomAnswer(Answer, frozen=True):
    headroom: HeadroomView

    @property
    def count(self) -> str:
        """`4 more pods of 1 GPU`, which is only a bound if anything was not checked."""
        room = self.headroom
        return (
            f"{'at most ' * bool(self.source.unchecked and room.pods)}{plural(room.pods, 'more pod')} of {room.shape}"
        )


def headroom(
    report: Report,
    scope: Scope,
    queue: str,
    shape: str,
    flavor: str = "",
    selector: Sequence[str] = (),
    tolerations: Sequence[str] = (),
    changes: Sequence[Change] = (),
) -> HeadroomAnswer:
    """As the cluster is, or once the schedulers have acted on the `changes`.

    A job cannot name a flavor, so `flavor` stands for what steers one there: its node labels and its taints.
    """
    edit = draft_of(report, changes).edit
    changed = what_if(report, edit).after if edit else report
    found = _named(changed, scope, queue)
    requests = read_shape(shape, _resources(changed.snapshot, found))
    wanted = _flavor(changed.snapshot, flavor)
    labels = wanted.node_labels | dict(map(_label, _items(selector)))
    tolerated = [*map(_toleration, (*_items(tolerations), *map(str, wanted.node_taints))), *wanted.tolerations]
    room = counting.headroom(changed, found, requests, labels, tolerated)
    notes = room.notes
    if flavor and room.flavors and flavor not in room.flavors:
        notes += (f"Kueue would give this job flavor {listed(room.flavors)}, even with the labels of {flavor}.",)
    counts = room.by_quota, room.by_nodes, room.by_zones
    view = HeadroomView(found.ref, wording.shape(requests), room.pods, room.binds, *counts, room.flavors, notes)
    return HeadroomAnswer(**header(report.snapshot, room.unchecked), headroom=view)


def _named(report: Report, scope: Scope, name: str) -> ClusterQueue | VolcanoQueue:
    snapshot, index = report.snapshot, report.index
    queues: list[ClusterQueue | VolcanoQueue] = [*snapshot.all(ClusterQueue), *snapshot.all(VolcanoQueue)]
    refs = (
        known_refs(index, scope, ClusterQueue, VolcanoQueue, name=name)
        or through_local_queue(index, scope, name).values()
    )
    found = [queue for queue in queues if queue.ref in refs]
    if not found:
        raise not_found("queue", name, (queue.name for queue in queues))
    if found[1:]:
        raise QueryError(f"Two queues are named {name!r}. Say {found[0].ref} or {found[1].ref}.")
    return found[0]


def _flavor(snapshot: Snapshot, name: str) -> ResourceFlavorSpec:
    flavor = snapshot.get(ResourceFlavor, name)
    if name and flavor is None:
        raise not_found("flavor", name, (each.name for each in snapshot.all(ResourceFlavor)))
    return flavor.spec if flavor else ResourceFlavorSpec()


def _items(written: Sequence[str]) -> list[str]:
    return ",".join(written).replace(",", " ").split()


def _label(written: str) -> tuple[str, str]:
    if not (match := _LABEL.fullmatch(written)):
        raise QueryError(f"Write a node selector as label=value, such as pool=a100, not {written!r}.")
    return match[1], match[2]


def _toleration(written: str) -> Toleration:
    """Reads a taint as `kubectl taint` writes it. Without a value or an effect, any is tolerated."""
    if not (match := _TAINT.fullmatch(written)):
        raise QueryError(f"Write a toleration as key, key=value or key=value:NoSchedule, not {written!r}.")
    return Toleration(match[1], "Exists" if match[2] is None else "Equal", match[2] or "", match[3] or "")


def _resources(snapshot: Snapshot, queue: ClusterQueue | VolcanoQueue) -> list[str]:
    limited = {setting.resource for setting in settings_of(queue)}
    return sorted(limited.union(*(node.status.allocatable for node in snapshot.all(Node))) - {"", "pods"})
