"""Finds what the API server would refuse in a manifest, and drops the fields that it would prune."""

from collections.abc import Iterable, Iterator
from typing import Any

from dashboard.model.codec import Json
from dashboard.model.meta import Flaw, Object
from dashboard.model.spelling import nearest_name
from dashboard.model.words import listed
from dashboard.sources.crd_schemas import RENAMED, SCHEMAS

_TYPES = {
    "string": "a string",
    "number": "a number",
    "object": "a mapping",
    "array": "a list",
    "integer": "a whole number",
    "boolean": "true or false",
}
_LONGEST = 80


def validate(kind: type[Object], api_version: str, document: Json, exported: bool) -> tuple[Json, tuple[Flaw, ...]]:
    """Returns the document as the API server would store it, and its flaws.

    An `exported` document came from a cluster, whose release may be newer than ours. Of its unknown fields, only those
    that are near a known one are reported.
    """
    from jsonschema import Draft202012Validator  # a dump holds no manifest, and is read sooner without it

    version = api_version.rpartition("/")[2]
    if version not in SCHEMAS[kind]:
        return document, (Flaw("invalid", f"a {kind.KIND} is served only in {listed(list(SCHEMAS[kind]))}"),)
    stored, flaws = _without_nulls(document), []
    for error in list(Draft202012Validator(SCHEMAS[kind][version]).iter_errors(stored)):
        if error.validator != "additionalProperties":
            flaws.append(Flaw("invalid", f"{_path(error.absolute_path)} {_broken_rule(error)}"))
            continue
        for field, advice in _unknown_fields(error):
            if advice or not exported:
                path = _path([*error.absolute_path, field])
                flaws.append(Flaw("unknown", f"{path} is not a field in {version}{advice}"))
            del error.instance[field]
    return stored, tuple(dict.fromkeys(flaws))


def _without_nulls(data: Any) -> Any:
    """Returns a copy. The API server takes a null field for an absent one."""
    if isinstance(data, dict):
        return {str(key): _without_nulls(value) for key, value in data.items() if value is not None}
    return [_without_nulls(value) for value in data] if isinstance(data, list) else data


def _path(steps: Iterable[str | int]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step[:_LONGEST]}" for step in steps).removeprefix(".")


def _unknown_fields(error: Any) -> Iterator[tuple[str, str]]:
    """Yields each with the end of a sentence that says what was probably meant, or with "" if nothing is near."""
    known = error.schema["properties"]
    for field in [field for field in error.instance if field not in known]:
        if meant := RENAMED[field] if RENAMED.get(field) in known else nearest_name(field[:_LONGEST], known):
            yield field, f"; the nearest is {meant}"
        else:
            parent = next((name for name, schema in known.items() if field in schema.get("properties", ())), "")
            yield field, parent and f"; it belongs under {parent}"


def _broken_rule(error: Any) -> str:
    value, limit = error.instance, error.validator_value
    written = "" if isinstance(value, dict | list) else f"is {_shown(value)}, but "
    if says := error.schema.get("says"):
        return f"{written}{says}"
    match error.validator:
        case "required":
            return f"lacks {listed([field for field in limit if field not in value])}"
        case "enum":
            return f"{written}must be one of {', '.join(limit)}"
        case "type":
            return f"{written}must be {_TYPES[limit]}"
        case "minimum" | "maximum":
            return f"{written}must be at {'least' if error.validator == 'minimum' else 'most'} {limit}"
        case "minItems":
            return "must not be empty"
    return f"has {len(value)} entries, but may have at most {limit}"


def _shown(value: object) -> str:
    if isinstance(value, str):
        return repr(value[:_LONGEST])
    return "null" if value is None else str(value).lower()
