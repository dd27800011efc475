"""Rewrites every string in a set of records, once for each distinct value.

Walking a large cluster's records in Python takes several times as long as reading them. So they are encoded, and
decoded into twin types that hold a shared slot wherever the record holds a string. Encoding the twins then writes
whatever has been put in the slots. The twins follow from the records' types, so no string can be overlooked.
"""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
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


class _Slot:
    __slots__ = ("value",)
    rule: ClassVar[Rule]

    def __init__(self, value: object) -> None:
        self.value = value


class StringRewriter:
    """`for_field` gives the rule for a field's strings. `for_type` has rules that take a whole value as plain data.

    `default` takes any other string, and any value whose type says nothing of its parts.
    """

    def __init__(self, default: Rule, for_field: FieldRule, for_type: Mapping[Any, Rule]) -> None:
        self._default, self._for_field, self._for_type = default, for_field, for_type
        self._slots: dict[tuple[type[_Slot], str | bytes], _Slot] = {}
        self._slot_types: dict[Rule, type[_Slot]] = {}
        self._twins: dict[type[Record], type] = {}

    def read(self, shape: type[Record], records: Iterable[Record]) -> Callable[[], list[bytes]]:
        """Shows each new value to its rule. Returns a function that gives the records' JSON, once `rewrite` has run."""
        decode = msgspec.json.Decoder(self._twin(shape, None), dec_hook=self._slot).decode
        twins = [decode(to_json(record)) for record in records]
        return lambda: list(map(msgspec.json.Encoder(enc_hook=attrgetter("value")).encode, twins))

    def rewrite(self) -> None:
        """Replaces each value with what its rule now makes of it."""
        for (slot_type, _), slot in self._slots.items():
            slot.value = slot_type.rule(slot.value)

    def _slot(self, slot_type: type[_Slot], value: object) -> _Slot:
        key = (slot_type, value if type(value) is str else to_json(value))
        slot = self._slots.get(key)
        if slot is None:
            slot_type.rule(value)
            slot = self._slots[key] = slot_type(value)
        return slot

    def _twin(self, shape: Any, rule: Rule | None) -> Any:
        origin, arguments = get_origin(shape), get_args(shape)
        if rule is None and shape in self._for_type:
            return self._slot_type(self._for_type[shape])
        if shape is str:
            return self._slot_type(rule or self._default)
        if shape in _WITHOUT_TEXT:
            return msgspec.Raw
        if origin is Annotated or (origin in (Union, UnionType) and arguments[1:] == (NoneType,)):
            return self._twin(arguments[0], rule)  # None is always the default, which is not encoded
        if origin is tuple and arguments[1:] == (...,):
            return list[self._twin(arguments[0], rule)]  # type: ignore[misc]
        if origin is dict:
            return dict[self._twin(str, rule), self._twin(arguments[1], rule)]  # type: ignore[misc]
        if isinstance(shape, type) and issubclass(shape, Record):
            return self._twin_record(shape)
        return self._slot_type(self._default)

    def _twin_record(self, shape: type[Record]) -> type:
        if shape not in self._twins:
            fields = msgspec.structs.fields(shape)
            self._twins[shape] = msgspec.defstruct(
                shape.__name__,
                [(f.name, self._twin(f.type, self._for_field(shape, f.name)), msgspec.UNSET) for f in fields],
                rename={f.name: f.encode_name for f in fields},
                gc=False,
            )
        return self._twins[shape]

    def _slot_type(self, rule: Rule) -> type[_Slot]:
        if rule not in self._slot_types:
            self._slot_types[rule] = type("Slot", (_Slot,), {"__slots__": (), "rule": staticmethod(rule)})
        return self._slot_types[rule]
