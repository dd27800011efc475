"""JSON Pointer and the four JSON Patch operations that queuelens prints, over plain dictionaries and lists."""

from collections.abc import Iterable
from typing import Any

from dashboard.model.codec import Json

ABSENT: Any = object()


def pointer(*parts: str | int) -> str:
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in parts)


def parts_of(path: str) -> list[str]:
    return [part.replace("~1", "/").replace("~0", "~") for part in path.split("/")[1:]]


def lookup(document: Any, parts: Iterable[str]) -> Any:
    """ABSENT where there is no such field."""
    for part in parts:
        if isinstance(document, dict):
            document = document.get(part, ABSENT)
        elif isinstance(document, list) and part.isdecimal() and int(part) < len(document):
            document = document[int(part)]
        else:
            return ABSENT
    return document


def apply_operation(document: Json, operation: Json) -> None:
    """In place. Raises ValueError where an API server would refuse it."""
    verb, path, value = operation["op"], operation["path"], operation.get("value")
    *above, last = parts_of(path)
    parent = lookup(document, above)
    current = lookup(parent, [last])
    if verb == "test":
        if current != value:
            raise ValueError(f"{path} is no longer {value!r}")
    elif verb == "add" and isinstance(parent, dict):
        parent[last] = value
    elif verb == "add" and isinstance(parent, list) and last == "-":
        parent.append(value)
    elif verb not in ("replace", "remove") or current is ABSENT:
        raise ValueError(f"cannot {verb} {path}")
    elif verb == "replace":
        parent[int(last) if isinstance(parent, list) else last] = value
    else:
        del parent[int(last) if isinstance(parent, list) else last]
