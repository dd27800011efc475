"""Evaluates a selector on devices. Mirrors dynamic-resource-allocation v0.36.2 `CompilationResult.DeviceMatches`."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import Any

from dashboard.model.cel.source import LONGEST, Read, SelectorSource
from dashboard.model.devices import DeviceAttribute, DeviceDetails
from dashboard.model.memo import memoised
from dashboard.model.quantity import Quantity

MOST_COST = 500_000_000
"""Of one selector on all the distinct devices, in the units of `SelectorSource.cost`."""

Result = bool | str
"""Whether the device matches, or the error that the scheduler gets."""

_Value = DeviceAttribute | Quantity | None
_Evaluate = Callable[[dict[str, Any]], Result]


class CannotEvaluate(Exception):
    """The scheduler may well evaluate it. The text is a clause that says why we do not."""


class DeviceTable:
    """Devices, each with its driver. A selector is evaluated once for all those that agree on what it reads."""

    def __init__(self, devices: Sequence[tuple[str, DeviceDetails]]) -> None:
        self._devices = devices
        self.memo: dict[Hashable, Any] = {}

    def evaluate(self, expression: str) -> list[Result]:
        """For each device. Raises CannotEvaluate."""
        if len(expression) > LONGEST:
            raise CannotEvaluate(f"it is longer than {LONGEST:,} characters")
        source = _source(expression)
        firsts = self._firsts(source.reads if source.reads_nothing_else else None)
        samples = dict.fromkeys(firsts)
        if samples and source.cost * len(samples) > MOST_COST:
            raise CannotEvaluate("it could cost too much")
        results = {first: _result(source, *self._devices[first]) for first in samples}
        return list(map(results.__getitem__, firsts))

    def values_read(self, expression: str) -> dict[str, list[str]]:
        """For each attribute or capacity that the selector names, the devices' values, the commonest first."""
        found = {}
        for read in _source(expression).reads:
            values = (value for value, _ in Counter(self._column(read)).most_common() if value is not None)
            found[read.name] = [str(value.written if isinstance(value, Quantity) else value) for value in values]
        return found

    @memoised
    def _firsts(self, reads: tuple[Read, ...] | None) -> Sequence[int]:
        """For each device, the position of the first that agrees with it on these reads, or on everything."""
        plain = [(driver, details.allow_multiple_allocations) for driver, details in self._devices]
        whole = ((*details.attributes.items(), *details.capacity.items()) for _, details in self._devices)
        first: dict[Hashable, int] = {}
        rows = zip(plain, *([whole] if reads is None else map(self._column, reads)), strict=True)
        return [first.setdefault(row, position) for position, row in enumerate(rows)]

    @memoised
    def _column(self, read: Read) -> Sequence[_Value]:
        return [_value(driver, details, read) for driver, details in self._devices]


@lru_cache(maxsize=1024)
def _source(expression: str) -> SelectorSource:
    return SelectorSource(expression)


@lru_cache(maxsize=1024)
def _program(source: SelectorSource) -> _Evaluate | None:
    from dashboard.model.cel.library import compiled  # a cluster with no claims never loads the library

    return compiled(source.adapted())


def _result(source: SelectorSource, driver: str, details: DeviceDetails) -> Result:
    program = _program(source)
    if program is None:
        raise CannotEvaluate("it is not valid CEL, or uses a function that queuelens lacks")
    device: dict[str, Any] = {"attributes": {}, "capacity": {}}
    for read in source.reads if source.reads_nothing_else else _all_of(driver, details):
        if (value := _value(driver, details, read)) is not None:
            device[read.field].setdefault(read.domain, {})[read.name] = _in_cel(read, value)
    try:
        result = program(device | {"driver": driver, "allowMultipleAllocations": details.allow_multiple_allocations})
    except RuntimeError:
        raise CannotEvaluate("it could cost too much") from None
    if isinstance(result, str) and not source.names_its_domains:
        raise CannotEvaluate("it may read a domain that a device lacks, without naming it in place")
    return result


def _all_of(driver: str, details: DeviceDetails) -> tuple[Read, ...]:
    names = {"attributes": details.attributes.keys(), "capacity": details.capacity.keys()}
    parts = ((field, name.rpartition("/")) for field in names for name in names[field])
    return tuple(Read(field, domain or driver, name) for field, (domain, _, name) in parts)


def _value(driver: str, details: DeviceDetails, read: Read) -> _Value:
    try:
        return (details.attribute if read.field == "attributes" else details.quantity)(driver, read.qualified)
    except ValueError:
        raise CannotEvaluate(f"the {read.name} of a device is not a quantity") from None


def _in_cel(read: Read, value: DeviceAttribute | Quantity) -> object:
    from dashboard.model.cel.library import quantity_value, semver_value

    if isinstance(value, Quantity):
        return quantity_value(value.nano)
    if value.version is not None:
        try:
            return semver_value(value.version)
        except ValueError:
            raise CannotEvaluate(f"the {read.name} of a device is not a semantic version") from None
    for plain in (value.number, value.flag, value.string):
        if plain is not None:
            return plain
    raise CannotEvaluate(f"the attribute {read.name} is a list")
