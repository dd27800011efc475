"""Small changes to a selector's text that may make it match."""

import re
from collections.abc import Iterator, Sequence

from dashboard.model.cel.selector import CannotEvaluate, DeviceTable
from dashboard.model.cel.source import SelectorSource
from dashboard.model.quantity import parse_quantity
from dashboard.model.spelling import nearest_name

_LITERAL = re.compile(r"""(?<!\[)(?P<quantity>quantity\(\s*)?(?P<quote>['"])(?P<text>[\w .+-]+)(?P=quote)(?!\s*\])""")
_MOST_LITERALS = 8


def guarded(expression: str) -> str:
    """False, and no longer an error, on a device that lacks what it reads. Empty where that cannot be written."""
    reads = [read for read in SelectorSource(expression).reads if read.name]
    tests = [f"'{read.name}' in device.{read.field}['{read.domain}']" for read in reads]
    if all(test in expression for test in tests) or "//" in expression:
        return ""
    return " && ".join([*tests, f"({expression.strip()})"])


def nearest_variants(expression: str, devices: DeviceTable) -> Iterator[tuple[str, str, str]]:
    """A literal, the nearest value that a device has, and the selector with that value, where it then matches."""
    values = [value for found in devices.values_read(expression).values() for value in found]
    for literal in list(_LITERAL.finditer(expression))[:_MOST_LITERALS]:
        old = literal["text"]
        new = _nearest_quantity(old, values) if literal["quantity"] else nearest_name(old, values, 0.6)
        mended = expression[: literal.start("text")] + new + expression[literal.end("text") :]
        try:
            if re.fullmatch(r"[\w .+-]+", new) and True in devices.evaluate(mended):
                yield old, new, mended
        except CannotEvaluate:
            return


def _nearest_quantity(written: str, values: Sequence[str]) -> str:
    distances = {}
    for value in values:
        try:
            distances[value] = abs(parse_quantity(value).nano - parse_quantity(written).nano)
        except ValueError:
            continue
    return min(distances, key=distances.__getitem__, default="")
