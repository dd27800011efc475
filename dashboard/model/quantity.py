"""Kubernetes quantities, parsed once and exactly, and the integer units in which schedulers count."""

import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import final

Amounts = Mapping[str, int]
"""Resource name to scheduler units: millicores for `cpu`, whole units (bytes, devices) for the rest."""

NANO = 10**9
_DECIMAL = {suffix: Fraction(1000) ** power for power, suffix in enumerate([*"num", "", *"kMGTPE"], -3)}
_BINARY = {f"{prefix}i": 1024**power for power, prefix in enumerate("KMGTPE", 1)}
_SUFFIXES: dict[str, Fraction | int] = {**_DECIMAL, **_BINARY}
# The digits are bounded so that a damaged file cannot ask for an astronomically large integer.
_QUANTITY = re.compile(r"([-+]?(?:\d{1,60}\.?\d{0,60}|\.\d{1,60}))(?:[eE]([-+]?\d{1,2})|([a-zA-Z]{0,2}))", re.ASCII)


@final
class Quantity:
    """A quantity as it was written, with its exact value. Make one with `parse_quantity`."""

    __slots__ = ("nano", "written")

    def __init__(self, written: str | float, nano: int) -> None:
        self.written = written
        self.nano = nano

    def units(self, resource: str) -> int:
        return to_units(resource, self.nano)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quantity) and self.nano == other.nano

    def __hash__(self) -> int:
        return hash(self.nano)

    def __repr__(self) -> str:
        return f"Quantity({self.written!r})"


Quantities = dict[str, Quantity]
_CPU = frozenset(("cpu", "requests.cpu", "limits.cpu"))


@lru_cache(maxsize=65536, typed=True)
def parse_quantity(written: str | float) -> Quantity:
    """Mirrors apimachinery v0.30.12 `ParseQuantity`: values round away from zero to 10⁻⁹."""
    match = _QUANTITY.fullmatch(str(written).strip())
    if match is None or (match[2] is None and match[3] not in _SUFFIXES):
        raise ValueError(f"{written!r} is not a Kubernetes quantity, such as 500m, 8 or 16Gi")
    scale = Fraction(10) ** int(match[2]) if match[2] else _SUFFIXES[match[3]]
    exact = Fraction(match[1]) * scale * NANO
    return Quantity(written, exact.__ceil__() if exact > 0 else exact.__floor__())


def is_cpu(resource: str) -> bool:
    """Also true for a ResourceQuota's spellings of it."""
    return resource in _CPU


def is_bytes(resource: str) -> bool:
    name = resource.removeprefix("requests.").removeprefix("limits.")
    return name in ("memory", "storage", "ephemeral-storage") or name.startswith("hugepages-")


def to_units(resource: str, nano: int) -> int:
    """Rounds up, as kube-scheduler and Kueue v0.19.2 `ResourceValue` do."""
    return -(-nano // (10**6 if resource in _CPU else NANO))


def amounts(quantities: Mapping[str, Quantity]) -> dict[str, int]:
    return {resource: quantity.units(resource) for resource, quantity in quantities.items()}


def total(parts: Iterable[Amounts]) -> dict[str, int]:
    result: dict[str, int] = {}
    for part in parts:
        for resource, amount in part.items():
            result[resource] = result.get(resource, 0) + amount
    return result


def scaled(part: Amounts, count: int) -> dict[str, int]:
    return {resource: amount * count for resource, amount in part.items()}


@lru_cache(maxsize=4096)
def format_quantity(resource: str, amount: int | Fraction) -> str:
    """An amount in scheduler units as a quantity that parses back to it. A fraction keeps nine decimals."""
    nano = round(amount * (10**6 if is_cpu(resource) else NANO))
    whole, rest = divmod(nano, NANO)
    if rest:
        return next(
            f"{nano // size}{suffix}" for suffix, size in (("m", 10**6), ("u", 1000), ("n", 1)) if not nano % size
        )
    if whole and is_bytes(resource):
        for suffix, size in reversed(_BINARY.items()):
            if not whole % size:
                return f"{whole // size}{suffix}"
    return str(whole)
