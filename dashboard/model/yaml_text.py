"""One YAML document as plain data, within limits.

The native parser overflows the stack on deep block nesting, copies whatever an alias names, and stops at a NUL
without a word. So the text is measured first.
"""

import re
from typing import Any

import yaml_rs
from msgspec import Struct

MAX_DEPTH = 255
MAX_ALIAS_GROWTH = 100
MAX_ALIAS_BYTES = 32 * 2**20

_NODE_BYTES = 16
_DEEP = re.compile(rf"\n(?:[-?:]?[ \t]){{{2 * MAX_DEPTH}}}")
_HUGE_NUMBER = re.compile(r"[\s\[{,:+-](?:\d[\d_]{1000}|0[xo][\da-fA-F_]{1000})")
_ANCHOR = re.compile(r"&(?<![^\s\[{,:]&)[^\s&]")
_ALIAS = re.compile(r"\*(?<![^\s\[{,:]\*)[^\s*]")
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"


class YamlError(ValueError):
    def __init__(self, problem: str, line: int = 1) -> None:
        super().__init__(problem)
        self.line = line


def load_yaml(text: str, last_wins: bool = False) -> object:
    """Raises YamlError. Without `last_wins`, a key may be repeated only with the same value."""
    if "\0" in text:
        raise YamlError("it holds a NUL character", _line_at(text, text.index("\0")))
    if deep := _DEEP.search("\n" + text):
        raise YamlError(_TOO_DEEP, _line_at(text, deep.start()))
    if huge := _HUGE_NUMBER.search("\n" + text):  # Python refuses even to print it
        raise YamlError("it holds a number of over 1,000 digits", _line_at(text, huge.start()))
    if _ANCHOR.search(text) and _ALIAS.search(text):
        _check_aliases(text)
    try:
        data = _parse(text, last_wins)
        return _merged(data) if "<<" in text else data
    except yaml_rs.YAMLDecodeError as error:
        place = re.match(r"YAML parse error at line (\d+)", str(error))
        problem = str(error).rpartition("\n")[2]
        raise YamlError(
            _TOO_DEEP if "recursion" in problem else f"it is not valid YAML ({problem})", int(place[1]) if place else 1
        ) from error
    except RecursionError as error:
        raise YamlError(_TOO_DEEP) from error
    except TypeError as error:
        raise YamlError("a key is itself a list or a mapping") from error


def _line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _parse(text: str, last_wins: bool) -> object:
    try:
        return yaml_rs.loads(text, parse_datetime=False)
    except yaml_rs.YAMLDecodeError as error:
        repeated = re.fullmatch(r"duplicate mapping key: '?(.*?)'?", str(error))
        if repeated is None:
            raise
    first, last = (
        yaml_rs.loads(text, parse_datetime=False, duplicate_key_policy=policy)
        for policy in (yaml_rs.DuplicateKeyPolicy.FirstWins, yaml_rs.DuplicateKeyPolicy.LastWins)
    )
    if first != last and not last_wins:
        problem = f"the key `{repeated[1]}` is written twice in one mapping, and the values differ"
        raise YamlError(problem, _line_of_repeat(text, repeated[1]))
    return last


def _line_of_repeat(text: str, key: str) -> int:
    """The parser names a repeated key, but not its place."""
    open_at: set[int] = set()
    for number, line in enumerate(text.split("\n"), 1):
        content = line.lstrip(" -")
        if content and not content.startswith("#"):
            column, indent = len(line) - len(content), len(line) - len(line.lstrip(" "))
            open_at = {earlier for earlier in open_at if earlier <= indent}
            if content.partition(":")[0].strip("\"'") == key:
                if column in open_at:
                    return number
                open_at.add(column)
    return 1


def _merged(data: object) -> object:
    """Applies `<<` keys, which kubectl honours and YAML 1.2 dropped."""
    if isinstance(data, list):
        return [_merged(value) for value in data]
    if not isinstance(data, dict):
        return data
    own = {key: _merged(value) for key, value in data.items()}
    bases = own.pop("<<", [])
    for base in bases if isinstance(bases, list) else [bases]:
        if isinstance(base, dict):
            own = base | own
    return own


class _Extent(Struct):
    size: int = _NODE_BYTES
    depth: int = 0


def _line_of(mark: Any) -> int:
    return int(mark.line) + 1 if mark else 1


def _check_aliases(text: str) -> None:
    """Measures what the aliases would expand to from PyYAML's events, which expand nothing."""
    import yaml  # few documents have aliases, and commands start faster without it

    allowance = min(MAX_ALIAS_GROWTH * len(text), MAX_ALIAS_BYTES)
    anchored: dict[str | None, _Extent] = {}
    stack = [_Extent()]
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.CollectionStartEvent):
                anchored[event.anchor] = node = _Extent()
                stack.append(node)
            elif isinstance(event, yaml.CollectionEndEvent):
                node = stack.pop()
            elif isinstance(event, yaml.ScalarEvent):
                anchored[event.anchor] = node = _Extent(_NODE_BYTES + len(event.value))
            elif isinstance(event, yaml.AliasEvent):
                node = anchored.get(event.anchor, _Extent())
                allowance -= node.size
            else:
                continue
            if node is not stack[-1]:
                stack[-1].size += node.size
                stack[-1].depth = max(stack[-1].depth, node.depth + 1)
            if len(stack) + node.depth > MAX_DEPTH:
                raise YamlError(_TOO_DEEP, _line_of(event.start_mark))
            if allowance < 0:
                limit = f"{MAX_ALIAS_GROWTH} times the document's size, or {MAX_ALIAS_BYTES >> 20} MiB"
                raise YamlError(f"its aliases expand past the limit of {limit}", _line_of(event.start_mark))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", "a control character")
        raise YamlError(f"it is not valid YAML ({problem})", _line_of(mark)) from error
