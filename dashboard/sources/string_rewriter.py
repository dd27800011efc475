"""Rewrites every string in a set of records, once for each distinct value.

Walking a large cluster's records in Python takes several times as long as reading them. So they are encoded, and
decoded into twin types that hold a shared slot wherever the record holds a string. Encoding the twins then writes
whatever has been put in the slots. The twins follow from the records' types, so no string can be overlooked.
"""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import cache
from operator import attrgetter
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Union, get_args, get_origin

import msgspec

from dashboard.model.codec import to_json
from dashboard.model.meta import Record
from dashboard.model.quantity import Quantity

Rule = Callable[[Any], object]
FieldRule = Callable[[type[Record], str], Rule | None]

_WITHOUT_TEXT = (int, float, bool, datetime, Quantity)
_fields_of = cache(msgspec.structs.fields)


class _Slot:
    __slots__ = ("value",)
    rule: ClassVar[Rule]
    by_value: ClassVar[dict[str | bytes, "_Slot"]]

    def __init__(self, value: object) -> None:
        self.value = value


def _slot_for(slot_type: type[_Slot], value: object) -> _Slot:
    key = value if type(value) is str else to_json(value)
    slot = slot_type.by_value.get(key)
    if slot is None:
        slot_type.rule(value)
        slot = slot_type.by_value[key] = slot_type(value)
    return slot


def _sharing_decoder(twin: Any) -> Callable[[bytes], object]:
    return cache(msgspec.json.Decoder(twin, dec_hook=_slot_for).decode)


def _decoding(lists: Mapping[str, Callable[[bytes], object]]) -> Callable[[object], None]:
    """A twin's `__post_init__`. Pods repeat their containers and tolerations, so each distinct list is decoded once."""

    def decode_lists(twin: object) -> None:
        for name, decode in lists.items():
            if (raw := getattr(twin, name)) is not msgspec.UNSET:
                setattr(twin, name, decode(bytes(raw)))

    return decode_lists


class StringRewriter:
    """`for_field` gives the rule for a field's strings. `for_type` has rules that take a whole value as plain data.

    `default` takes any other string, and any value whose type says nothing of its parts.
    """

    def __init__(self, default: Rule, for_field: FieldRule, for_type: Mapping[Any, Rule]) -> None:
        self._default, self._for_field, self._for_type = default, for_field, for_type
        self._slot_types: dict[Rule, type[_Slot]] = {}
        self._twins: dict[type[Record], type] = {}

    def read(self, shape: type[Record], records: Iterable[Record]) -> Callable[[], list[bytes]]:
        """Shows each new value to its rule. Returns a function that gives the records' JSON, once `rewrite` has run."""
        decode = msgspec.json.Decoder(self._twin(shape, None), dec_hook=_slot_for).decode
        twins = [decode(to_json(record)) for record in records]
        return lambda: list(map(msgspec.json.Encoder(enc_hook=attrgetter("value")).encode, twins))

    def rewrite(self) -> None:
        """Replaces each value with what its rule now makes of it."""
        for rule, slot_type in self._slot_types.items():
            for slot in slot_type.by_value.values():
                slot.value = rule(slot.value)
            slot_type.by_value.clear()  # a class is cyclic, so it would hold its slots until the next collection

    def _twin(self, shape: Any, rule: Rule | None) -> Any:
        origin, arguments = get_origin(shape), get_args(shape)
        if rule is None and shape in self._for_type:
            return self._slot_type(self._for_type[shape])
        if shape is str:
            return self._slot_type(rule or self._default)
        if shape in _WITHOUT_TEXT:
            return msgspec.Raw
        if origin is Annotated:
            return self._twin(arguments[0], rule)
        if origin in (Union, UnionType) and arguments[1:] == (NoneType,):
            twin = self._twin(arguments[0], rule)
            return twin if twin is msgspec.Raw else twin | None
        if origin is tuple and arguments[1:] == (...,):
            return list[self._twin(arguments[0], rule)]  # type: ignore[misc]
        if origin is dict:
            return dict[self._twin(str, rule), self._twin(arguments[1], rule)]  # type: ignore[misc]
        if isinstance(shape, type) and issubclass(shape, Record):
            return self._twin_record(shape)
        return self._slot_type(self._default)

    def _twin_record(self, shape: type[Record]) -> type:
        if shape not in self._twins:
            fields = _fields_of(shape)
            twins = {f.name: self._twin(f.type, self._for_field(shape, f.name)) for f in fields}
            lists = {name: _sharing_decoder(twin) for name, twin in twins.items() if get_origin(twin) is list}
            self._twins[shape] = msgspec.defstruct(
                shape.__name__,
                [(name, msgspec.Raw if name in lists else twin, msgspec.UNSET) for name, twin in twins.items()],
                namespace={"__post_init__": _decoding(lists)} if lists else {},
                rename={f.name: f.encode_name for f in fields},
                gc=False,
            )
        return self._twins[shape]

    def _slot_type(self, rule: Rule) -> type[_Slot]:
        if rule not in self._slot_types:
            members = {"__slots__": (), "rule": staticmethod(rule), "by_value": {}}
            self._slot_types[rule] = type("Slot", (_Slot,), members)
        return self._slot_types[rule]
