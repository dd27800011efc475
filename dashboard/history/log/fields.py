"""The fields in which two versions of one setting differ."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from dashboard.history.records import Item, Path
from dashboard.model.codec import to_json
from dashboard.model.core import ConfigMap, Node
from dashboard.model.kueue import AdmissionCheck
from dashboard.model.meta import Object, Record
from dashboard.model.settings import SETTINGS_FILES, AutoscalerStatus
from dashboard.model.volcano import VolcanoQueue

_NOT_SETTINGS = ("api_version", "metadata", "status", "flaws", "managers")
_ITEM_KEYS = {"name": "name", "covered_resources": "coveredResources", "scheduler_name": "schedulerName"}
_COMPARED_WHOLE = ("nodeLabels", "matchLabels")
"""A selector means something only as a whole."""


class Difference(NamedTuple):
    path: Path
    before: Any
    after: Any
    """As plain data. None is unset."""


def differences(old: Object, new: Object) -> Iterator[Difference]:
    yield from _walk(("metadata", "labels"), old.metadata.labels, new.metadata.labels)
    if isinstance(old, ConfigMap) and isinstance(new, ConfigMap):
        yield from _in_settings(old, new)
    # Another API version names fields otherwise, and an equal generation shows that nobody changed them.
    elif old.api_version == new.api_version or old.metadata.generation != new.metadata.generation:
        yield from _in_record((), old, new, skip=_NOT_SETTINGS)
    if isinstance(old, Node) and isinstance(new, Node):
        yield from _walk(("status", "allocatable"), old.status.allocatable, new.status.allocatable)
        yield from _in_condition(old, new, "Ready")
    elif isinstance(old, VolcanoQueue) and isinstance(new, VolcanoQueue) and old.status.state:
        yield from _walk(("status", "state"), old.status.state, new.status.state)
    elif isinstance(old, AdmissionCheck):
        yield from _in_condition(old, new, "Active")


def dotted(path: Path) -> str:
    """Returns a path as people write it: `spec.resourceGroups[0].flavors[1]`, `metadata.labels[example.com/pool]`."""
    steps = (
        f"[{step.position}]" if isinstance(step, Item) else f".{step}" if step.isidentifier() else f"[{step}]"
        for step in path
    )
    return "".join(steps).removeprefix(".")


def _walk(path: Path, old: Any, new: Any) -> Iterator[Difference]:
    if old == new:
        return
    if isinstance(old, Record) and type(old) is type(new):
        yield from _in_record(path, old, new)
    elif isinstance(old, dict) and isinstance(new, dict) and path[-1] not in _COMPARED_WHOLE:
        for key in sorted(old.keys() | new.keys()):
            if key not in old or key not in new:  # an empty label is not an absent one
                yield Difference((*path, key), _as_data(old.get(key)), _as_data(new.get(key)))
            elif old[key] != new[key]:
                yield Difference((*path, key), _as_data(old[key]), _as_data(new[key]))
    elif isinstance(old, tuple) and isinstance(new, tuple) and (items := _items(old)) and items == _items(new):
        for item, before, after in zip(items, old, new, strict=True):
            yield from _walk((*path, item), before, after)
    else:
        yield Difference(path, *(None if each in ("", (), {}) else _as_data(each) for each in (old, new)))


def _in_record(path: Path, old: Record, new: Record, skip: tuple[str, ...] = ()) -> Iterator[Difference]:
    for name, written in zip(old.__struct_fields__, old.__struct_encode_fields__, strict=True):
        if name not in skip:
            yield from _walk((*path, written), getattr(old, name), getattr(new, name))


def _items(records: tuple[Any, ...]) -> list[Item]:
    """Returns nothing for a list whose items have no names, which is compared as a whole."""
    name = next((name for name in _ITEM_KEYS if records and hasattr(records[0], name)), None)
    return [Item(i, _ITEM_KEYS[name], _as_data(getattr(each, name))) for i, each in enumerate(records)] if name else []


def _in_condition(old: Object, new: Object, name: str) -> Iterator[Difference]:
    before = next((each.status for each in old.conditions if each.type == name), None)
    for position, each in enumerate(new.conditions):
        if each.type == name and before not in (None, each.status):
            yield Difference(("status", "conditions", Item(position, "type", name), "status"), before, each.status)


def _in_settings(old: ConfigMap, new: ConfigMap) -> Iterator[Difference]:
    for file in SETTINGS_FILES if old.data != new.data else ():
        if key := new.key_of(file) or old.key_of(file):
            try:
                found = _in_record(("data", key), old.settings(file), new.settings(file))
                # The rest of an autoscaler's status is what it reports, and nobody's edit.
                yield from (d for d in found if file is not AutoscalerStatus or d.path[-1] in ("minSize", "maxSize"))
            except ValueError:  # settings that are not valid have no fields
                yield from _walk(("data", key), old.data.get(key), new.data.get(key))


def _as_data(value: object) -> Any:
    return msgspec.json.decode(to_json(value))
