"""What an Edit itself writes, object by object and field by field."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from dashboard.model.codec import to_builtins
from dashboard.model.meta import Object
from dashboard.model.snapshot import Snapshot
from dashboard.whatif.edit import Edit, Evict

Action = Literal["created", "edited", "resubmitted", "deleted"]

_DEFAULTS = {
    "spec.queueingStrategy": "BestEffortFIFO",
    "spec.stopPolicy": "None",
    "spec.preemption.withinClusterQueue": "Never",
    "spec.preemption.reclaimWithinCohort": "Never",
    "spec.preemption.borrowWithinCohort.policy": "Never",
    "spec.flavorFungibility.whenCanBorrow": "MayStopSearch",
    "spec.flavorFungibility.whenCanPreempt": "TryNextFlavor",
    "spec.fairSharing.weight": "1",
    "spec.weight": "1",
    "spec.reclaimable": "true",
    "spec.parent": "root",
    "spec.unschedulable": "false",
}
"""What a server fills in, so that a manifest which leaves such a field out does not seem to remove it."""


@dataclass(frozen=True, slots=True)
class Edited:
    subject: Object
    action: Action
    field: str = ""
    """Only where it is `edited`. An item of a list goes by its name if it has one: `flavors[h100]`."""
    before: str | None = None
    after: str | None = None


def edited(before: Snapshot, edit: Edit) -> Iterator[Edited]:
    """Without the pods of a drain, and without the objects that only come or go with their owner."""
    after, uids = edit.apply(before), {obj.uid for target in edit.targets if (obj := target.find(before))}
    evicted = {operation.target for operation in edit.operations if isinstance(operation, Evict)}
    for target in (target for target in edit.targets if target not in evicted):
        old, new = target.find(before), target.find(after)
        if old and new and old.uid == new.uid:
            was, now = _fields(old), _fields(new)
            yield from (Edited(new, "edited", f, was.get(f), now.get(f)) for f in was | now if was.get(f) != now.get(f))
        elif new:
            yield Edited(new, "resubmitted" if old else "created")
        elif old and not any(owner.uid in uids for owner in old.metadata.owner_references):
            yield Edited(old, "deleted")


def _fields(obj: Object) -> dict[str, str]:
    document = to_builtins(obj) | {"metadata": {"labels": obj.labels, "annotations": obj.annotations}}
    return _DEFAULTS | dict(
        leaf for key, value in document.items() if key != "apiVersion" for leaf in _leaves(key, value)
    )


def _leaves(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{path}.{key}", inner)
    elif isinstance(value, list | tuple):
        for place, item in enumerate(value):
            name = item.get("name") if isinstance(item, dict) else None
            rest = {key: inner for key, inner in item.items() if key != "name"} if name else item
            yield from _leaves(f"{path}[{name or place}]", rest or item)
    else:
        yield path, str(value).lower() if isinstance(value, bool) else str(value)
