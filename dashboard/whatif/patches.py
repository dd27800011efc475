"""Builds JSON patches that are refused if someone has changed the same fields since the Snapshot.

A record leaves out defaults and the fields that no rule reads, and the patch must hold on the whole object.
So a guard tests only single values, and nothing that exists is ever replaced by a map or a list.
"""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from typing import Any, TypeVar, cast

from jsonpatch import apply_patch
from jsonpointer import JsonPointer, resolve_pointer

from dashboard.model.codec import Json, to_builtins
from dashboard.model.meta import Object
from dashboard.whatif.edit import Edit, Patch, Target, patched

T = TypeVar("T", bound=Object)

IDENTITY = ("name", "key", "effect", "type", "topologyKey")
"""The fields that say which item of a list is meant, should the list be reordered."""


def pointer(*parts: str | int) -> str:
    """The JSON pointer to the field at this path."""
    return str(JsonPointer.from_parts(parts).path)


def patch(obj: Object, changes: Mapping[str, Any]) -> Edit:
    operations = json_patch(obj, changes)
    return Edit((Patch(Target.of(obj), tuple(operations)),)) if operations else Edit()


def changed(obj: T, changes: Mapping[str, Any]) -> T:
    return cast("T", patched(obj, json_patch(obj, changes)))


def json_patch(obj: Object, changes: Mapping[str, Any]) -> list[Json]:
    """`changes` maps pointers to new values, in order. None removes a field, and a last part of `-` appends."""
    document: Json = {"spec": {}} | to_builtins(obj)
    operations: list[Json] = []
    for path, value in changes.items():
        for operation in _guarded(obj, document, JsonPointer(path).parts, value):
            if operation["op"] != "test" or operation not in operations:
                operations.append(operation)
                apply_patch(document, [deepcopy(operation)], in_place=True)
    return operations


def _guarded(obj: Object, document: Json, parts: list[str], value: Any) -> list[Json]:
    current = _value(document, parts)
    if current == value:
        return []
    tests = list(_identities(document, parts))
    if current is not None:
        tests += list(_leaves(current, parts)) or [_unchanged_since(obj, parts)]
        write = {"op": "remove"} if value is None else {"op": "replace", "value": value}
        return [*tests, {"op": write["op"], "path": pointer(*parts)} | write]
    while _value(document, parts[:-1]) is None:
        *parts, last = parts
        value = [value] if last == "-" else {last: value}
    return [*tests, _unchanged_since(obj, parts), {"op": "add", "path": pointer(*parts), "value": value}]


def _value(document: Json, parts: list[str]) -> Any:
    """None where there is no such field, as at the end of a list."""
    return None if parts[-1:] == ["-"] else resolve_pointer(document, pointer(*parts), None)


def _identities(document: Json, parts: list[str]) -> Iterator[Json]:
    for depth in range(1, len(parts)):
        item = _value(document, parts[:depth])
        if isinstance(item, dict) and isinstance(_value(document, parts[: depth - 1]), list):
            yield from (_test([*parts[:depth], field], item[field]) for field in IDENTITY if field in item)


def _leaves(value: Any, parts: list[str]) -> Iterator[Json]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, [*parts, str(key)])
    else:
        yield _test(parts, value)


def _unchanged_since(obj: Object, parts: list[str]) -> Json:
    """JSON Patch cannot test for absence: the API server takes a test for null as that, and other libraries do not.

    The generation moves only with the spec, so a queue's busy status does not spoil the patch.
    """
    meta = obj.metadata
    if meta.generation and parts[0] == "spec":
        return _test(["metadata", "generation"], meta.generation)
    if meta.resource_version:
        return _test(["metadata", "resourceVersion"], meta.resource_version)
    return _test(["metadata", "name"], meta.name)


def _test(parts: list[str], value: Any) -> Json:
    return {"op": "test", "path": pointer(*parts), "value": value}


def merged(operations: Iterable[Json]) -> tuple[Json, ...]:
    """Successive patches to one object as one. A value that is set twice is set once, to its last."""
    result: list[Json] = []
    for operation in operations:
        written = next((o for o in result if o["path"] == operation["path"] and o["op"] in ("add", "replace")), None)
        if written and operation["op"] == "replace":
            result[result.index(written)] = written | {"value": operation["value"]}
        elif operation["op"] != "test" or not (written or operation in result):
            result.append(operation)
    return tuple(result)
