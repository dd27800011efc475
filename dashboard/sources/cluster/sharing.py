"""The pods of one job differ in little but their names and nodes, so a watched cluster keeps one copy of the rest."""

from functools import lru_cache
from typing import Any, TypeVar

from msgspec.structs import replace

from dashboard.model.codec import to_json
from dashboard.model.pod import Pod

T = TypeVar("T")


def shared(entry: T) -> T:
    """An equal entry. A pod's parts are those of a recent pod, where they are equal."""
    if not isinstance(entry, Pod):
        return entry
    meta, spec, status = entry.metadata, entry.spec, entry.status
    labels, owners = _one_of("labels", meta.labels), _one_of("owners", meta.owner_references)
    return replace(
        entry,
        metadata=replace(meta, labels=labels, owner_references=owners),
        spec=replace(_one_of("spec", replace(spec, node_name="")), node_name=spec.node_name),
        status=replace(status, container_statuses=_one_of("containers", status.container_statuses)),
    )


def _one_of(part: str, value: T) -> T:
    first: T = _shelf(part, to_json(value)).setdefault(part, value)
    return first


@lru_cache(maxsize=4096)
def _shelf(part: str, written: bytes) -> dict[str, Any]:
    return {}
