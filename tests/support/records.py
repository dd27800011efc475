"""Records with every field filled in, made from their types, so that a new field or kind is covered by itself."""

from datetime import datetime
from enum import Enum
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from msgspec import Struct, structs

from dashboard.model.quantity import Quantity, parse_quantity
from tests.support.build import NOW

_PLAIN = {int: 3, float: 1.5, bool: True, datetime: NOW, Quantity: parse_quantity("2")}


def filled(shape, text, field=""):
    """`text(field)` gives each string and key. A record is left as built, whatever its `__post_init__` would trim."""
    origin, arguments = get_origin(shape), get_args(shape)
    if shape is str:
        return text(field)
    if shape in _PLAIN:
        return _PLAIN[shape]
    if shape in (Any, object):
        return {text(field): [text(field)]}
    if origin in (Annotated, Union, UnionType):
        return filled(str if str in arguments else arguments[0], text, field)
    if origin is Literal or (isinstance(shape, type) and issubclass(shape, Enum)):
        return next(iter(arguments or shape))
    if origin in (tuple, list):
        return origin(filled(argument, text, field) for argument in arguments if argument is not ...)
    if origin is dict:
        return {text(field): filled(arguments[1], text, field)}
    assert issubclass(shape, Struct), f"Teach this function to fill in a {shape}"
    values = {each.name: filled(each.type, text, each.name) for each in structs.fields(shape)}
    record = shape(**{name: value.copy() if isinstance(value, dict) else value for name, value in values.items()})
    for name, value in values.items():
        structs.force_setattr(record, name, value)
    return record
