"""The objects in one file, taken out of their documents and lists but not yet decoded."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from dashboard.sources import documents, saved
from dashboard.sources.archives import Bytes, File, out_of_memory
from dashboard.sources.file_errors import Unreadable, refusal
from dashboard.sources.mistyped_kinds import KIND_NAMES, mistake_in

_HOLDS_OBJECTS = re.compile(rb"""(?m)\A\s*[{\[]|^[ \t>{\[-]*["']?(?:apiVersion|metadata|kind|items)["']?:""")
_JSON_ITEMS = re.compile(rb'"items"\s*:\s*\[\s*')
_OPENING = re.compile(rb'\{\s*"apiVersion": ?"[\w./-]+",\s*"kind": ?"\w+"')
_FIRST_ITEM = re.compile(rb"[^\n]*\n(?:[ \t]*(?:#.*)?\n)*([ \t]*)-\s")
_TEMPLATE = re.compile(r"\{\{-? *[.$a-z]")
_CUT = re.compile(r"(?m)^[ \t-]*(?:\.\.\.|…|\[\.\.\.\])[ \t]*$")


class Item(NamedTuple):
    api_version: str
    kind: str
    body: Raw | dict[str, Any]
    paged: bool = False
    """It stands in one page of a longer list."""


class _Head(msgspec.Struct, rename="camel", gc=False):
    api_version: str | None = None
    kind: str | None = None
    items: list[Raw] | msgspec.UnsetType | None = msgspec.UNSET
    format: Any = None
    metadata: Raw = Raw(b"null")


class _Context(NamedTuple):
    offset: int
    is_member: bool
    api_version: str = ""
    kind: str = ""
    """Of the typed list that holds the item."""
    paged: bool = False


_JSON = msgspec.json.Decoder(_Head | list[Raw])
Found = Item | Raw | None
"""An object; or the text of a saved snapshot; or None for a list, so that an empty one counts as an answer."""


def items_in(file: File, uncomment: bool) -> Iterator[Found]:
    """With `uncomment`, a file whose only objects are commented out is read as if they were not. Raises SourceError."""
    data = file.data
    try:
        if (encoding := json.detect_encoding(data)) != "utf-8":
            data = data.decode(encoding, "replace").encode()
        if file.is_member and not _may_hold_objects(data):
            return
        if (whole := _whole_json(data)) is not None:
            yield from _from_json(whole, Raw(data), _Context(0, file.is_member))
            return
        data = documents.tidied(data)
        yield from _from_text(data, file.is_member, uncomment)
    except Unreadable as error:
        line = error.line_in(data)
        raise refusal(f"{file.name}, line {line}", str(error)) from error
    except RecursionError as error:
        raise refusal(file.name, "it is nested past the limit of about 1,000 levels") from error
    except MemoryError as error:
        raise out_of_memory(file.name) from error


def fields_of(body: Raw | dict[str, Any]) -> dict[str, Any]:
    return body if isinstance(body, dict) else _parsed(body)


def _parsed(raw: Raw) -> Any:
    """Unlike msgspec, this accepts all JSON that msgspec can skip: broken UTF-8, and numbers of any size."""
    return json.loads(str(raw, "utf-8", "replace"), parse_int=lambda digits: int(digits[:100]))


def _may_hold_objects(data: Bytes) -> bool:
    return (b"apiVersion" in data or b"metadata" in data) and 0 not in data[:512] and bool(_HOLDS_OBJECTS.search(data))


def _whole_json(data: Bytes) -> _Head | list[Raw] | None:
    """The usual dump, which needs no search for its documents."""
    try:
        return _JSON.decode(data) if documents.starts_as_json(data) else None
    except msgspec.DecodeError:
        return None


def _from_text(data: Bytes, is_member: bool, uncomment: bool) -> Iterator[Found]:
    if 0 in data:
        raise Unreadable("it is not JSON or YAML text, plain or packed with gzip, tar or zip", data.index(0))
    found = list(documents.documents_in(data))
    if uncomment and not found:
        uncommented = documents.unprefixed(data, b"#")
        if uncommented is not data:
            yield from _from_comments(uncommented)
    for document in found:
        context = _Context(document.start, is_member)
        if isinstance(document, documents.Json):
            yield from _from_raw(Raw(memoryview(data)[document.start : document.end]), context)
        else:
            yield from _from_yaml(data, document, context)


def _from_comments(uncommented: Bytes) -> Iterator[Found]:
    try:
        yield from _from_text(uncommented, is_member=True, uncomment=False)
    except Unreadable as error:
        raise Unreadable(str(error), 0, error.line_in(uncommented) - 1) from error


def _from_raw(raw: Raw, context: _Context) -> Iterator[Found]:
    try:
        head = _JSON.decode(raw)
    except msgspec.DecodeError:
        return _from_data(_parsed(raw), context)
    return _from_json(head, raw, context)


def _from_json(head: _Head | list[Raw], raw: Raw, context: _Context) -> Iterator[Found]:
    if isinstance(head, list):
        yield from [] if context.is_member else [None]
        for element in head:
            yield from _from_raw(element, context)
    elif head.format == saved.FORMAT:
        yield raw
    elif _is_list(head.kind, head.items is not msgspec.UNSET):
        _check_items_are_written_once(raw, head.items or [], context)
        yield None
        context = _within(context, head.api_version, head.kind, _parsed(head.metadata))
        for element in head.items or ():
            if (opening := _OPENING.match(element)) and (named := _named_by(opening[0])):
                yield Item(*named, element, context.paged)
            else:
                yield from _from_raw(element, context)
    elif item := _item(head.api_version, head.kind, raw, context):
        yield item


def _check_items_are_written_once(raw: Raw, items: list[Raw], context: _Context) -> None:
    """The decoder keeps the last of two keys without a word. If so, the text's first `items` starts otherwise."""
    text, first = memoryview(raw), memoryview(items[0]) if items else b"]"
    if (opening := _JSON_ITEMS.search(text)) and text[opening.end() : opening.end() + len(first)] != first:
        raise Unreadable("the key `items` is written twice in one list; write two lists instead", context.offset)


@lru_cache(maxsize=256)
def _named_by(opening: bytes) -> tuple[str, str] | None:
    """kubectl opens most objects with their apiVersion and kind, which saves a pass over each."""
    _, api_version, _, kind = opening.decode().split('"')[1::2]
    return None if kind.endswith("List") or mistake_in(api_version, kind) else (api_version, kind)


def _from_data(data: object, context: _Context) -> Iterator[Found]:
    if isinstance(data, list):
        for element in data:
            yield from _from_data(element, context)
    elif isinstance(data, dict):
        api_version, kind = (str(data.get(key) or "") for key in ("apiVersion", "kind"))
        if _is_list(kind, "items" in data):
            yield None
            yield from _from_data(data.get("items"), _within(context, api_version, kind, data.get("metadata")))
        elif item := _item(api_version, kind, data, context):
            yield item
    elif data is not None and not context.is_member:
        raise Unreadable(f"{str(data)[:40]!r} stands where a Kubernetes object should be", context.offset)


def _from_yaml(data: Bytes, document: documents.Yaml, context: _Context) -> Iterator[Found]:
    """A list is parsed item by item: whole, a large dump would take many times its size in memory."""
    keys = document.keys
    if b"items" in keys and b"apiVersion" in keys and b"kind" not in keys:
        problem = "the list stops before its closing `kind: List`, so it was cut short (if it is whole, add that line)"
        raise Unreadable(problem, document.end - 1)
    first = _FIRST_ITEM.match(data, keys[b"items"], document.end) if b"items" in keys else None
    if first is None or _has_anchors(data, document):
        yield from _from_data(_load(data, document.start, document.end, document.margin), context)
        return
    end = min((at for at in keys.values() if at > keys[b"items"]), default=document.end)
    head: dict[str, Any] = {}
    for part in (
        _load(data, document.start, first.start(1), document.margin),
        _load(data, end, document.end, document.margin),
    ):
        head |= part if isinstance(part, dict) else {}
    if not _is_list(str(head.get("kind") or ""), has_items=True):
        yield from _from_data(_load(data, document.start, document.end, document.margin), context)
        return
    yield None
    context = _within(context, str(head.get("apiVersion") or ""), str(head.get("kind") or ""), head.get("metadata"))
    dashes = re.compile(rb"\n" + first[1] + rb"-(?=\s)").finditer(data, first.start(1) - 1, end)
    starts = [dash.start() + 1 for dash in dashes]
    for start, stop in zip(starts, [*starts[1:], end], strict=True):
        yield from _from_data(_load(data, start, stop, first[1]), context._replace(offset=start))


def _has_anchors(data: Bytes, document: documents.Yaml) -> bool:
    """Then an item may refer to an earlier one."""
    return re.compile(rb"&(?<=[:-] &)[\w-]+\s").search(data, document.start, document.end) is not None


def _load(data: Bytes, start: int, end: int, margin: bytes) -> object:
    from dashboard.model.yaml_text import YamlError, load_yaml  # a JSON dump is read sooner without the parser

    text = data[start:end].decode(errors="replace")
    if margin:
        text = re.sub(f"(?m)^{margin.decode()}", "", text)
    try:
        return load_yaml(text)
    except YamlError as error:
        for pattern, problem in ((_CUT, "a part was cut out here"), (_TEMPLATE, "this is a template; render it first")):
            if found := pattern.search(text):
                raise Unreadable(problem, start, text.count("\n", 0, found.start())) from error
        raise Unreadable(str(error), start, error.line - 1) from error


def _is_list(kind: str | None, has_items: bool) -> bool:
    if not kind:
        return has_items
    if has_items and kind.lower() == "list":
        return True
    return kind.endswith("List") and (has_items or kind == "List" or kind.removesuffix("List") in KIND_NAMES)


def _within(context: _Context, api_version: str | None, kind: str | None, metadata: object) -> _Context:
    item_kind = (kind or "")[: -len("List")]
    paged = isinstance(metadata, dict) and bool(metadata.get("continue"))
    return context._replace(api_version=(api_version or "") if item_kind else "", kind=item_kind, paged=paged)


def _item(api_version: str | None, kind: str | None, body: Raw | dict[str, Any], context: _Context) -> Item | None:
    api_version, kind = api_version or context.api_version, kind or context.kind
    if api_version and kind:
        if mistake := mistake_in(api_version, kind):
            raise Unreadable(mistake, context.offset, text=_text(body))
        if (api_version, kind) == ("v1", "Status") and not context.is_member:
            said = str(fields_of(body).get("message"))[:200]
            raise Unreadable(f"this is the API server's error, not its objects: {said!r}", context.offset)
        return Item(api_version, kind, body, context.paged)
    if context.is_member and kind not in KIND_NAMES and not _has_name(fields_of(body)):
        return None
    missing = " and ".join(f"`{key}`" for key, value in (("apiVersion", api_version), ("kind", kind)) if not value)
    problem = f"what starts here lacks {missing}: it is a part of an object, repeats a key of one, or is something else"
    raise Unreadable(problem, context.offset, text=_text(body))


def _text(body: Raw | dict[str, Any]) -> bytes:
    return b"" if isinstance(body, dict) else bytes(body)


def _has_name(fields: dict[str, Any]) -> bool:
    return isinstance(metadata := fields.get("metadata"), dict) and "name" in metadata
