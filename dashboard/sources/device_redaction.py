"""Takes the text out of device selectors, ahead of `--redact`.

A pattern or a comparison cannot be translated into pseudonyms. So each selector is evaluated on each device, devices
with the same results get the same number, and the selector becomes the list of the numbers that it keeps.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace as replace_fields
from typing import Any

from msgspec.structs import astuple, replace

from dashboard.model.cel.selector import CannotEvaluate, DeviceTable, Result
from dashboard.model.devices import (
    DEVICE_KINDS,
    CelExpression,
    DeviceAttribute,
    DeviceConstraint,
    PublishedDevice,
    ResourceSlice,
)
from dashboard.model.meta import ObjectMeta, Record
from dashboard.model.snapshot import Snapshot

_NUMBER = "device.attributes['queuelens'].group"
_NOT_EVALUATED = "leftOutBecauseItWasNotEvaluated()"
_NUMA_ZONE = "resource.kubernetes.io/numaNode"


def with_blind_selectors(snapshot: Snapshot) -> Snapshot:
    """Devices also lose their capacities, and every attribute that no constraint or view reads."""
    kinds = [kind for kind in DEVICE_KINDS if snapshot.all(kind)]
    parts = [part for kind in kinds if kind is not ResourceSlice for obj in snapshot.all(kind) for part in _parts(obj)]
    devices = [(each.spec.driver, device) for each in snapshot.all(ResourceSlice) for device in each.spec.devices]
    expressions = sorted({part.expression for part in parts if isinstance(part, CelExpression)})
    table = DeviceTable([(driver, device.details) for driver, device in devices])
    results = {text: _results(text, table) for text in expressions}
    numbers: dict[Hashable, int] = {}
    groups = [
        numbers.setdefault(tuple(_coarse(each[place]) for each in results.values() if each is not None), len(numbers))
        for place in range(len(devices))
    ]
    matched = {part.match_attribute for part in parts if isinstance(part, DeviceConstraint)}
    blind: dict[object, Record] = {text: CelExpression(_listing(each, groups)) for text, each in results.items()}
    for (driver, device), group in zip(devices, groups, strict=True):
        blind[id(device)] = _bare(driver, device, group, matched)
    changed = {kind: {key: _swapped(obj, blind) for key, obj in snapshot.objects[kind].items()} for kind in kinds}
    return replace_fields(snapshot, objects={**snapshot.objects, **changed})


def _results(expression: str, table: DeviceTable) -> Sequence[Result] | None:
    try:
        return table.evaluate(expression)
    except CannotEvaluate:
        return None


def _coarse(result: Result) -> bool | None:
    return result if isinstance(result, bool) else None


def _listing(results: Sequence[Result] | None, groups: Sequence[int]) -> str:
    if results is None:
        return _NOT_EVALUATED
    by_group = dict(zip(groups, map(_coarse, results), strict=True))
    kept, failing = ([group for group, result in by_group.items() if result is wanted] for wanted in (True, None))
    error = f" || {_NUMBER} in {failing} && device.attributes['queuelens'].absent" if failing else ""
    return f"{_NUMBER} in {kept}{error}"


def _bare(driver: str, device: PublishedDevice, group: int, matched: set[str]) -> PublishedDevice:
    details = device.details
    kept = {"queuelens/group": DeviceAttribute(number=group)}
    if (zone := details.numa_zone) is not None:
        kept[_NUMA_ZONE] = DeviceAttribute(number=zone)
    if (written := details.attributes.get("type")) and written.string != "gpu":
        kept["type"] = written
    for name in sorted(matched):
        if (value := details.attribute(driver, name)) and name not in kept:
            position = next((n for n, field in enumerate(astuple(value)) if field is not None), None)
            # As one word it gets one pseudonym, even where it was a number, which may be a serial number.
            kept[name] = (
                value if position is None else DeviceAttribute(string=f"x{position}{str(value).encode().hex()}")
            )
    bare = replace(details, attributes=kept, capacity={})
    return replace(device, basic=bare) if device.basic else replace(device, attributes=kept, capacity={})


def _parts(value: object) -> Iterator[object]:
    yield value
    if isinstance(value, tuple | Record) and not isinstance(value, ObjectMeta):
        for part in astuple(value) if isinstance(value, Record) else value:
            yield from _parts(part)


def _swapped(value: Any, blind: Mapping[object, Record]) -> Any:
    if isinstance(value, CelExpression | PublishedDevice):
        return blind[value.expression if isinstance(value, CelExpression) else id(value)]
    if isinstance(value, tuple):
        return tuple(_swapped(part, blind) for part in value)
    if isinstance(value, Record) and not isinstance(value, ObjectMeta):
        return replace(value, **{name: _swapped(getattr(value, name), blind) for name in value.__struct_fields__})
    return value
