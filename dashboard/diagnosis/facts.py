"""The typed facts of a cause. Code reads the fields; only the JSON turns them into strings."""

from fractions import Fraction
from functools import cache
from math import ceil
from typing import Annotated, get_args, get_type_hints

from msgspec import Struct, structs

from dashboard.model.quantity import format_quantity

_IN_UNITS = "in the scheduler's units of the facts' resource"
Amount = Annotated[int, _IN_UNITS]
ExactAmount = Annotated[int | Fraction, _IN_UNITS]
"""A share of a cluster need not be whole."""


class Facts(Struct, frozen=True, kw_only=True, gc=False):
    """A field's name is its public key in the JSON."""

    resource: str = ""

    def strings(self) -> dict[str, str]:
        """Amounts become exact quantities. A fact that is None or has its default is left out."""
        return {
            name: format_quantity(self.resource, value) if is_amount else str(value)
            for name, default, is_amount in _fields(type(self))
            if (value := getattr(self, name)) not in (None, default)
        }


@cache
def _fields(kind: type[Facts]) -> list[tuple[str, object, bool]]:
    hints = get_type_hints(kind, include_extras=True)
    return [(field.name, field.default, _is_amount(hints[field.name])) for field in structs.fields(kind)]


def _is_amount(hint: object) -> bool:
    return hint == _IN_UNITS or any(map(_is_amount, get_args(hint)))


class Shortage(Facts, frozen=True, kw_only=True):
    short_by: ExactAmount | None = None
    """The amount by which the failing test misses."""

    @property
    def lacking(self) -> int:
        return ceil(self.short_by or 0)


class BlockedBy(Facts, frozen=True, kw_only=True):
    blocked_by: str


class PodsFit(Facts, frozen=True, kw_only=True):
    pods_needed: int
    pods_fit: int | None
    """None where the search for a placement was cut short."""


class Oversize(Shortage, frozen=True, kw_only=True):
    request: Amount = 0
    largest: Amount | None = None


class QueueShortage(Shortage, frozen=True, kw_only=True):
    queue: str = ""
