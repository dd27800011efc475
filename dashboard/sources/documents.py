"""Finds the documents in a text, among the prompts, titles, tables and fences that people paste with them.

It works on UTF-8 bytes, so that JSON is never copied, and looks only at the lines on a document's margin.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

import msgspec
from msgspec import Struct

from dashboard.model.kinds import KINDS
from dashboard.sources.archives import Bytes
from dashboard.sources.file_errors import Unreadable

_KEY = rb"""["']?(?P<key>[a-z_][\w.-]*)["']?[ \t]*:(?=\s|\Z)"""
_YAML_START = re.compile(rb"(?P<margin>[ \t]*)(?P<dash>-\s+)?" + _KEY)
_ANCHORED_ITEM = re.compile(rb"(?P<margin>[ \t]*)(?P<dash>-) +[&{]")
_BLANK = re.compile(rb"\s*(?:\n|\Z)")
_JSON_START = re.compile(rb'\s*(?:\{\s*["}]|\[\s*(?:\]|\[\s*\[|(?:\[\s*)?\{\s*"))')
_FLOW_START = re.compile(rb"[ \t]*(?:\[\s*)?\{\s*\w+: ")
_ENTRY = re.compile(_KEY + rb"|-(?=\s)")
_SEPARATOR = re.compile(rb"^[ \t]*(?:---|```)", re.MULTILINE)
_KIND_LINE = re.compile(rb"""[^:\n]*:\s+["']?[A-Z]\w*["']?[ \t]*(?:#.*)?$""", re.MULTILINE)
_LIST_KIND = re.compile(rb"""[^:\n]*:\s+["']?\w*List\b""")
_EMPTY_LINE = re.compile(rb"[^:\n]*:\s*\Z")
_SIGN_OF_OBJECT = re.compile(rb"""^(?![ \t]*#).*?apiVersion["']?[ \t]*:""", re.MULTILINE)
_DESCRIBED = re.compile(
    rb"[ \t]*Name: +\S+ *\n(?:.*\n){0,8}?[ \t]*(?:Labels:|Annotations:|API Version:|Resource +Used)"
)
_TOP_LEVEL = {name.encode() for kind in KINDS for name in kind.__struct_encode_fields__} | {b"kind", b"items"}
_SECTIONS = (b"metadata", b"spec", b"status")
_TELLING_WORDS = (b"apiVersion", b"metadata", b"spec:", b"items", b"kind:", b"Name:")
_CONTROLS = bytes([*range(1, 9), 11, 12, *range(14, 32), 127])


class Json(Struct, frozen=True):
    start: int
    end: int


class Yaml(Struct):
    start: int
    end: int
    margin: bytes = b""
    keys: dict[bytes, int] = {}
    """Where each top-level key's line starts. A bare sequence has none."""


def tidied(data: Bytes) -> Bytes:
    """Without what terminals, web pages and mail add. Every line keeps its number."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\x1b[" in data:
        data = re.sub(rb"\x1b\[[\d;?]*[A-Za-z]", b"", data)
    data = data.translate(None, _CONTROLS)
    if not data.isascii():
        data = re.sub("\ufeff|\u200b".encode(), b"", data.replace("\xa0".encode(), b" "))
    if b" <1>" in data:
        data = re.sub(rb"(?m) <\d+> *$", b"", data)
    return unprefixed(data, b">")


def unprefixed(data: Bytes, mark: bytes) -> Bytes:
    """Without a mark that was put before every line of an object."""
    opening = rb'(?m)^ *%b apiVersion:|^%b (?:[ -]*apiVersion:|[{\[]+(?:"|$))' % (mark, mark)
    if mark + b" " not in data or not re.search(opening, data):
        return data
    return re.sub(rb"(?m)^ *" + mark + b" ?", b"", data)


def starts_as_json(data: Bytes) -> bool:
    return _JSON_START.match(data) is not None


def documents_in(data: Bytes) -> Iterator[Json | Yaml]:
    """Raises Unreadable where text that is passed over might be an object, or a part of one."""
    if not any(word in data for word in _TELLING_WORDS) and not starts_as_json(data):
        return  # a large log, given by mistake, would take long to go through
    position = 0
    interrupted: Yaml | None = None
    while position < len(data):
        if blank := _BLANK.match(data, position):
            position = blank.end()
        elif _JSON_START.match(data, position):
            start, position = position, _json_end(data, position)
            yield Json(start, position)
        elif _FLOW_START.match(data, position):
            separator = _SEPARATOR.search(data, position)
            start, position = position, separator.start() if separator else len(data)
            yield Yaml(start, position)
        elif first := _YAML_START.match(data, position) or _ANCHORED_ITEM.match(data, position):
            block = _block(data, position, first["margin"], is_sequence=bool(first["dash"]))
            position = block.end
            if _holds_object(data, block, interrupted):
                interrupted = block
                yield block
        else:
            line_end = data.find(b"\n", position) + 1 or len(data)
            _check_noise(data, position, line_end)
            interrupted = None if _SEPARATOR.match(data, position) else interrupted
            position = line_end


def _json_end(data: Bytes, start: int) -> int:
    try:
        msgspec.json.decode(memoryview(data)[start:], type=msgspec.Raw)
    except msgspec.DecodeError as error:
        found = re.fullmatch(r"JSON is malformed: (.*) \(byte (\d+)\)", str(error))
        if found is None:
            raise Unreadable("the JSON is cut short", len(data.rstrip())) from error
        if found[1] != "trailing characters":
            raise Unreadable(f"it is not valid JSON ({found[1]})", start + int(found[2])) from error
        following = start + int(found[2]) - 1  # the spaces before it may be the next document's margin
        return max(data.rfind(b"}", start, following), data.rfind(b"]", start, following)) + 1
    return len(data)


@lru_cache(maxsize=32)
def _on_margin(margin: bytes) -> re.Pattern[bytes]:
    """The line break before a line that is not blank, a comment, or indented beyond the margin."""
    return re.compile(rb"\n(?!" + margin + rb"[ \t]|[ \t]*(?:[#\n]|\Z))")


def _block(data: Bytes, start: int, margin: bytes, is_sequence: bool) -> Yaml:
    """Up to the first line that is not YAML, or that starts the next object or list."""
    block = Yaml(start, start, bytes(margin))
    previous, previous_at = b"", start
    while data.startswith(margin, block.end) and (entry := _ENTRY.match(data, block.end + len(margin))):
        if key := bytes(entry["key"] or b""):
            if is_sequence or _starts_the_next(data, block, key):
                break
            if previous in _SECTIONS and key not in _TOP_LEVEL and _EMPTY_LINE.match(data, previous_at, block.end):
                problem = f"`{key.decode()}` is not indented below `{previous.decode()}`, so the indentation was lost"
                raise Unreadable(problem, block.end)
            if key != b"kind" or _KIND_LINE.match(data, block.end) or b"apiVersion" in block.keys:
                block.keys.setdefault(key, block.end)
        previous, previous_at = key, block.end
        following = _on_margin(block.margin).search(data, block.end)
        block.end = following.end() if following else len(data)
    return block


def _starts_the_next(data: Bytes, block: Yaml, key: bytes) -> bool:
    """Appended outputs have no `---` between them, so only a key that cannot belong to this one shows the next."""
    keys = block.keys
    is_whole_object = b"kind" in keys and b"metadata" in keys
    if key in keys:
        return is_whole_object or b"items" in keys
    return key == b"items" and is_whole_object and not _LIST_KIND.match(data, keys[b"kind"])


def _holds_object(data: Bytes, block: Yaml, interrupted: Yaml | None) -> bool:
    """Also moves the block's start past a header of `key: value` lines."""
    if block.keys.keys() & {b"apiVersion", b"kind", b"metadata", b"spec", b"items"}:
        first = min(at for key, at in block.keys.items() if key in _TOP_LEVEL)
        header = data[block.start : first]
        if b"&" not in header and not _SIGN_OF_OBJECT.search(header):
            block.start = first
        return True
    if sign := _SIGN_OF_OBJECT.search(data, block.start, block.end):
        if block.keys:
            raise Unreadable("this `apiVersion` is inside something that is not a Kubernetes object", sign.start())
        return True
    is_sequence = data.startswith(b"-", block.start + len(block.margin))
    if is_sequence and b"metadata:" in data[block.start : block.end]:
        return True
    if interrupted and (is_sequence or b"status" in block.keys or len(block.margin) > len(interrupted.margin)):
        raise Unreadable("this is cut off from its object by the lines above it", block.start)
    return False


def _check_noise(data: Bytes, start: int, end: int) -> None:
    if _DESCRIBED.match(data, start):
        raise Unreadable("this is `kubectl describe` text, which renames and leaves out fields", start)
    line = data[start:end]
    if b"apiVersion" in line and _SIGN_OF_OBJECT.match(line):
        raise Unreadable("other text stands before `apiVersion` on this line", start)
