"""An exact amount of a resource, as answers hold it."""

from fractions import Fraction
from functools import lru_cache
from typing import TypeVar, overload

import msgspec

from dashboard.model import words
from dashboard.model.quantity import NANO, Amounts, format_quantity, is_cpu, parse_quantity

T = TypeVar("T")


class Amount:
    """In JSON it is a Kubernetes quantity. That names no resource, so the answer gives the resource beside it."""

    __slots__ = ("quantity", "value")

    def __init__(self, quantity: str) -> None:
        self.quantity = quantity
        self.value = Fraction(parse_quantity(quantity).nano, NANO)
        """In cores, bytes or devices: for sorting, and for the lengths of bars."""

    def units(self, resource: str) -> Fraction:
        """In the scheduler's units, which are millicores for `cpu`."""
        return self.value * 1000 if is_cpu(resource) else self.value

    def human(self, resource: str) -> str:
        """`12 GPUs`, `1.5 TiB of memory`."""
        return words.human(resource, self.units(resource))

    def number(self, resource: str) -> str:
        """`12`, `1.5 TiB`."""
        return words.number(resource, self.units(resource))

    def __bool__(self) -> bool:
        return bool(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Amount) and self.value == other.value

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return f"Amount({self.quantity!r})"


@overload
def amount_of(resource: str, units: int | Fraction) -> Amount: ...
@overload
def amount_of(resource: str, units: int | Fraction | None) -> Amount | None: ...
def amount_of(resource: str, units: int | Fraction | None) -> Amount | None:
    """From the scheduler's units. None, which stands for unset or unknown, stays None."""
    return None if units is None else _shared(format_quantity(resource, units))


def amounts_of(units: Amounts) -> dict[str, Amount]:
    return {resource: amount_of(resource, each) for resource, each in units.items()}


def in_amounts(record: object, view: type[T], resource: str) -> T:
    """A view with the like-named fields of an engine's record, whose amounts are in the scheduler's units."""
    return msgspec.convert(record, view, from_attributes=True, dec_hook=lambda _, units: amount_of(resource, units))


_shared = lru_cache(maxsize=4096)(Amount)
