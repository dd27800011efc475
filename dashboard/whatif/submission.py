"""What the API server and its webhooks make of a new object, and what the garbage collector makes of a deleted one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar, cast

from msgspec.structs import replace

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.linking import LINKED_KINDS
from dashboard.model.core import Namespace, Node, PersistentVolumeClaim
from dashboard.model.meta import Object
from dashboard.model.pod import Pod, PodStatus
from dashboard.model.snapshot import Snapshot
from dashboard.model.volcano import QueueStatus, VolcanoQueue

T = TypeVar("T", bound=Object)

UID_PREFIX = "whatif-"
"""After every real uid, so that Kueue's tie-break puts a new job behind those of the same second."""


def submitted(snapshot: Snapshot, obj: T, position: int = 0) -> T:
    """Created now, with no status of its own. `position` keeps the order of objects that arrive together."""
    labels = {**obj.labels, "kubernetes.io/metadata.name": obj.name} if isinstance(obj, Namespace) else {**obj.labels}
    meta = replace(
        obj.metadata,
        uid=f"{UID_PREFIX}{position:06}-{obj.uid or obj.ref}",
        resource_version="",
        generation=0,
        creation_timestamp=snapshot.now,
        deletion_timestamp=None,
        labels=labels,
    )
    return cast("T", _without_status(replace(obj, metadata=meta)))


def is_new(obj: Object) -> bool:
    """It exists only in a what-if."""
    return obj.uid.startswith(UID_PREFIX)


def with_dependents(index: Index, objects: Iterable[Object]) -> list[Object]:
    """The objects, and all that goes when they do."""
    gone = list(objects)
    uids = {obj.uid for obj in gone}
    for obj in gone:
        for dependent in _dependents(index, obj.namespace).get(obj.uid, ()):
            if dependent.uid not in uids and all(o.uid in uids for o in dependent.metadata.owner_references):
                uids.add(dependent.uid)
                gone.append(dependent)
    return gone


def _without_status(obj: Object) -> Object:
    match obj:
        case Node() | PersistentVolumeClaim():
            return obj  # a kubelet or a provisioner writes these, so the manifest stands in for them
        case VolcanoQueue():
            return replace(obj, status=QueueStatus(state="Open"))
        case Pod():
            return replace(obj, status=PodStatus(phase="Running" if obj.bound else "Pending"))
    status = getattr(obj, "status", None)
    return obj if status is None else replace(obj, status=type(status)())


@per_index
def _dependents(index: Index, namespace: str) -> Mapping[str, Sequence[Object]]:
    dependents = defaultdict(list)
    for kind in LINKED_KINDS:
        for obj in index.in_namespace(kind, namespace):
            for owner in obj.metadata.owner_references:
                dependents[owner.uid].append(obj)
    return dependents
