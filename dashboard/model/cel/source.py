"""What the text of a selector shows: what it reads of a device, and the most that it can cost."""

import re
from collections import Counter
from math import prod
from typing import NamedTuple

LONGEST = 10 * 1024
"""The API server's own limit."""

_STRING = r"""(?:[rR](?:'[^'\n]*'|"[^"\n]*")|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*")"""
_OPAQUE = rf"{_STRING}|//[^\n]*"
# Not compiled here, since most clusters have no selector.
_READ = rf"""(?x)(?P<opaque>{_OPAQUE})
    |(?<![\w.])device\s*\.\s*(?P<field>attributes|capacity)\s*\[\s*['"](?P<domain>[\w.-]*)['"]\s*\]
     (?P<member>\s*\.\??\s*(?P<name>\w+)\b(?!\s*\()|\s*\[\??\s*['"](?P<key>\w+)['"]\s*\])?
     (?=(?P<against_literal>\s*==\s*(?:['"\d]|true\b|false\b))?)"""
_PLAIN_FIELD = r"device\s*\.\s*(?:driver|allowMultipleAllocations)\b"
_DOMAIN_TEST = r"\bin\s+device\s*\.\s*(?:attributes|capacity)\b(?!\s*[.\[])"
_VARIABLE = r"\.\s*(bind|all|exists|exists_one|map|filter|optMap|optFlatMap)\s*\(\s*(\w+)"
_SQUARING = r"\.\s*(?:join|format|replace(?!\s*\(\s*'_*'\s*,\s*'_*'\s*[,)]))\s*\("
_REPLACEMENT = r"replace\s*\(\s*'_*'\s*,\s*'(_*)'"
_MOST_ATTRIBUTES, _LONGEST_VALUE = 32, 64


class Read(NamedTuple):
    field: str
    """`attributes` or `capacity`."""
    domain: str
    name: str
    """Empty where the selector takes the domain's whole map."""

    @property
    def qualified(self) -> str:
        return f"{self.domain}/{self.name}"


class SelectorSource:
    def __init__(self, expression: str) -> None:
        self.expression = expression
        found = [match for match in re.finditer(_READ, expression) if match["field"]]
        self.reads = tuple(dict.fromkeys(Read(m["field"], m["domain"], m["name"] or m["key"] or "") for m in found))
        rest = re.sub(_PLAIN_FIELD, "", re.sub(_READ, "", expression))
        self.reads_nothing_else = all(read.name for read in self.reads) and not re.search(r"\bdevice\b", rest)
        """Devices that agree on `reads` then get one answer."""
        self.names_its_domains = not re.search(r"\bdevice\b", re.sub(_DOMAIN_TEST, "", rest))

    def adapted(self) -> str:
        """With two of Kubernetes' rules that the library lacks.

        An unknown domain is an empty map, and it is an error to ask whether a version equals a string or a number.
        """

        def rewritten(match: re.Match[str]) -> str:
            if match["opaque"]:
                return match[0]
            read = f"device.{match['field']}[?'{match['domain']}'].orValue(dyn({{}})){match['member'] or ''}"
            return f"(type({read}) == bytes ? noSuchOverload() : {read})" if match["against_literal"] else read

        return re.sub(_READ, rewritten, self.expression)

    @property
    def cost(self) -> float:
        """An upper bound for one device, in characters of an expression that had every variable and loop written out.

        The API server refuses a costly selector, but a file may hold anything.
        """
        code = re.sub(_OPAQUE, lambda text: f"'{'_' * len(text[0])}'", self.expression)
        if re.search(_SQUARING, code):
            return float("inf")
        uses, variables = Counter(re.findall(r"\w+", code)), re.findall(_VARIABLE, code)
        longest = max(_LONGEST_VALUE, *map(len, re.findall("_+", f"_{code}")))
        rounds = max(_MOST_ATTRIBUTES, code.count(",") + 1) * (longest if uses["split"] else 1)
        return (
            len(code)
            * prod(max(uses[name] - 1, 1) * (1 if macro == "bind" else rounds) for macro, name in variables)
            * prod(len(text) for text in re.findall(_REPLACEMENT, code))
        )
