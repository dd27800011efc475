"""Whether a result that was worked out again can be told from the earlier one. In doubt, it can."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from datetime import datetime, timedelta
from fractions import Fraction
from functools import cache
from itertools import compress, starmap
from operator import attrgetter, eq, is_not
from typing import Any

from msgspec import Struct, structs

from dashboard.model.meta import Object, Record
from dashboard.model.quantity import Quantity
from dashboard.model.sentence import Sentence

_PLAIN = (str, bytes, int, float, Fraction, datetime, timedelta, Quantity, Record, frozenset, set)


def same(old: Any, new: Any) -> bool:
    """Stricter than `==`: order and Mentions count, and an object of the cluster is the same only as itself."""
    return old is new or (type(old) is type(new) and _comparison(type(old))(old, new))  # type: ignore[arg-type]


@cache
def _comparison(kind: type) -> Callable[[Any, Any], bool]:
    if issubclass(kind, Object) or kind.__eq__ is object.__eq__:
        return _never
    if issubclass(kind, Sentence):
        return lambda old, new: bool(old.parts == new.parts)
    if issubclass(kind, _PLAIN):
        return eq
    if issubclass(kind, tuple | list):
        return _same_items
    if issubclass(kind, dict):
        return lambda old, new: _same_items(old, new) and _same_items(old.values(), new.values())
    if issubclass(kind, Struct) and kind.__struct_config__.eq:
        return lambda old, new: _same_items(structs.astuple(old), structs.astuple(new))
    if is_dataclass(kind) and (names := [field.name for field in fields(kind)]):
        parts = attrgetter(*names)
        return lambda old, new: same(parts(old), parts(new))
    return _never


def _same_items(old: Any, new: Any) -> bool:
    return len(old) == len(new) and all(starmap(same, compress(zip(old, new, strict=True), map(is_not, old, new))))


def _never(old: object, new: object) -> bool:
    return False
