"""Who last wrote each part of an object that configures the cluster. The rest of `managedFields` is not kept."""

from functools import cache, lru_cache
from typing import Any

import msgspec

from dashboard.model.meta import FieldManager, Object, Record, Time

_NAMESPACED_SETTINGS = ("LocalQueue", "LimitRange", "ResourceQuota", "ElasticQuota", "ConfigMap", "Deployment")
_WRITTEN_BY_MACHINES = ("PersistentVolume", "NodeResourceTopology", "Numatopology", "ResourceSlice", "NodeClaim")


class _Entry(Record, frozen=True):
    manager: str = ""
    subresource: str = ""
    time: Time | None = None
    fields_v1: msgspec.Raw = msgspec.Raw(b"{}")


class _Metadata(Record, frozen=True):
    managed_fields: tuple[_Entry, ...] = ()


class _Managed(Record, frozen=True):
    metadata: _Metadata = _Metadata()


_DECODER = msgspec.json.Decoder(_Managed)


@cache
def is_setting(kind: type[Object]) -> bool:
    """Whether objects of this kind configure the cluster, so that a change to one can make jobs wait."""
    return kind.KIND in _NAMESPACED_SETTINGS if kind.NAMESPACED else kind.KIND not in _WRITTEN_BY_MACHINES


def field_managers(raw: bytes | msgspec.Raw) -> tuple[FieldManager, ...]:
    """Returns the managers in an object's JSON. No verdict reads them, so damaged ones are only left out."""
    try:
        entries = _DECODER.decode(raw).metadata.managed_fields
        # A status is written all the time, and a time that moved with it would make each heartbeat a change.
        return tuple(
            FieldManager(entry.manager, fields, None if entry.subresource == "status" else entry.time)
            for entry in entries
            if (fields := _fields(bytes(entry.fields_v1)))
        )
    except msgspec.DecodeError:
        return ()


@lru_cache(maxsize=256)
def _fields(fields_v1: bytes) -> tuple[str, ...]:
    """Returns paths of at most two parts, because deeper ones hold the names of labels, variables and files."""
    found = []
    for key, inner in msgspec.json.decode(fields_v1, type=dict[str, dict[str, Any]]).items():
        top, names = key.removeprefix("f:"), [name[2:] for name in inner if name.startswith("f:")]
        if top == "spec":
            found += [f"spec.{name}" for name in names]
        elif top in ("metadata", "status"):
            found += [f"{top}.{name}" for name in names if name in ("labels", "allocatable")]
        elif key.startswith("f:"):
            found.append(top)
    return tuple(found)
