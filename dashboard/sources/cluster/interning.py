"""The pods of one job differ in little but their names and nodes, so a watched cluster keeps one copy of the rest."""

from functools import lru_cache
from typing import Any, TypeVar

from msgspec.structs import force_setattr, replace

from dashboard.model.codec import to_json
from dashboard.model.kueue import Workload
from dashboard.model.meta import Object, Record
from dashboard.model.owners import BatchJob
from dashboard.model.pod import Pod

T = TypeVar("T")


def shared(entry: T) -> T:
    """Swaps its parts for equal ones of recent objects. It must be newly decoded, since this changes it in place."""
    if isinstance(entry, Object):
        _share_words(entry, "api_version")
        _share_words(entry.metadata, "namespace")
        _share(entry.metadata, "labels")
        _share(entry.metadata, "owner_references")
        for condition in entry.conditions:
            _share_words(condition, "type", "status", "reason")
    if isinstance(entry, Pod):
        template = _one_of("spec", replace(entry.spec, node_name=""))
        force_setattr(entry, "spec", replace(template, node_name=_word(entry.spec.node_name)))
        _share(entry.status, "container_statuses")
        _share_words(entry.status, "phase", "qos_class")
    elif isinstance(entry, BatchJob):
        _share(entry.spec.template, "spec")
    elif isinstance(entry, Workload):
        for pod_set in entry.spec.pod_sets:
            _share(pod_set.template, "spec")
    return entry


def _share(record: Record, field: str) -> None:
    force_setattr(record, field, _one_of(field, getattr(record, field)))


def _share_words(record: Record, *fields: str) -> None:
    for field in fields:
        force_setattr(record, field, _word(getattr(record, field)))


def _one_of(field: str, value: T) -> T:
    first: T = _shelf(field, to_json(value)).setdefault(field, value)
    return first


@lru_cache(maxsize=4096)
def _shelf(field: str, written: bytes) -> dict[str, Any]:
    return {}


@lru_cache(maxsize=16384)
def _word(word: str) -> str:
    """Unlike `sys.intern` in Python 3.12, this lets go of names that are no longer used."""
    return word
