"""CEL with the quantities and semantic versions that Kubernetes adds to it. Import it only to evaluate something.

The library cannot carry types of ours, so both travel as bytes, which no attribute of a device can be.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_optional, ext_strings

from dashboard.model.quantity import NANO, parse_quantity

_NUMBER = r"(0|[1-9]\d{0,18})"
_SEMVER = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-([\w.-]+))?(?:\+[\w.-]+)?", re.ASCII)
_LOOSE_SEMVER = re.compile(r"v?(\d{1,19})(?:\.(\d{1,19}))?(?:\.(\d{1,19})([-+].*)?)?", re.ASCII)
_NO_OVERLOAD = "no such overload"


def compiled(expression: str) -> Callable[[dict[str, Any]], bool | str] | None:
    """A function of `device` that gives the result, or the text of an error. None if the library cannot compile it.

    The function raises RuntimeError after 10,000 iterations.
    """
    try:
        program = _environment().compile(expression)
    except RuntimeError:
        return None

    def evaluate(device: dict[str, Any]) -> bool | str:
        result = program.eval(data={"device": device})
        if result.type() == cel.Type.BOOL:
            return bool(result.value())
        return _as_kubernetes_says(result.value()) if result.type() == cel.Type.ERROR else "the result is not a bool"

    return evaluate


def quantity_value(nano: int) -> bytes:
    return b"q%d" % nano


def semver_value(text: str, normalize: bool = False) -> bytes:
    """Without its build, which plays no part in a comparison. Raises ValueError."""
    if normalize and (loose := _LOOSE_SEMVER.fullmatch(text)):
        text = ".".join(str(int(part or 0)) for part in loose.groups()[:3]) + (loose[4] or "")
    if not _SEMVER.fullmatch(text):
        raise ValueError(f"{text!r} is not a semantic version")
    return b"v" + text.partition("+")[0].encode()


def _as_kubernetes_says(error: str) -> str:
    detail = error.partition(": ")[2]
    if detail.startswith("Key not found"):
        return "no such key: " + detail.partition(": ")[2].strip('"')
    return _NO_OVERLOAD if detail.startswith("No matching overloads") else detail


def _quantity(text: str) -> bytes:
    return quantity_value(parse_quantity(text).nano)


def _nano(value: bytes | int) -> int:
    if isinstance(value, int):
        return value * NANO
    if not value.startswith(b"q"):
        raise ValueError(_NO_OVERLOAD)
    return int(value[1:])


def _as_integer(value: bytes) -> int:
    whole, rest = divmod(_nano(value), NANO)
    if rest or abs(whole) >= 2**63:
        raise ValueError("cannot convert value to integer")
    return whole


def _precedence(value: bytes) -> tuple[Any, ...]:
    """Major, minor and patch, and then a pre-release, which comes before its release."""
    found = _SEMVER.fullmatch(value[1:].decode()) if value.startswith(b"v") else None
    if found is None:
        raise ValueError(_NO_OVERLOAD)
    labels = [(0, int(part), "") if part.isdecimal() else (1, 0, part) for part in (found[4] or "").split(".")]
    return int(found[1]), int(found[2]), int(found[3]), found[4] is None, labels


def _compare(left: bytes, right: bytes) -> int:
    key: Callable[[bytes], Any] = _nano if left.startswith(b"q") else _precedence
    return int(key(left) > key(right)) - int(key(left) < key(right))


def _succeeds(parse: Callable[..., object]) -> Callable[..., bool]:
    def test(*args: object) -> bool:
        try:
            parse(*args)
        except ValueError:
            return False
        return True

    return test


def _no_overload() -> bool:
    raise ValueError(_NO_OVERLOAD)


@cache
def _environment() -> cel.Env:
    """Mirrors k8s.io/apiserver v0.36.2 `library.Quantity` and `library.SemverLib`."""
    ours, text, flag, whole = cel.Type.BYTES, cel.Type.STRING, cel.Type.BOOL, cel.Type.INT
    Overloads = dict[str, tuple[cel.Type, list[list[cel.Type]], Callable[..., object]]]
    functions: Overloads = {
        "quantity": (ours, [[text]], _quantity),
        "isQuantity": (flag, [[text]], _succeeds(_quantity)),
        "sign": (whole, [[ours]], lambda value: _compare(value, quantity_value(0))),
        "semver": (ours, [[text], [text, flag]], semver_value),
        "isSemver": (flag, [[text], [text, flag]], _succeeds(semver_value)),
        "noSuchOverload": (cel.Type.DYN, [[]], _no_overload),
    }
    methods: Overloads = {
        "compareTo": (whole, [[ours, ours]], _compare),
        "isGreaterThan": (flag, [[ours, ours]], lambda left, right: _compare(left, right) > 0),
        "isLessThan": (flag, [[ours, ours]], lambda left, right: _compare(left, right) < 0),
        "add": (ours, [[ours, ours], [ours, whole]], lambda left, right: quantity_value(_nano(left) + _nano(right))),
        "sub": (ours, [[ours, ours], [ours, whole]], lambda left, right: quantity_value(_nano(left) - _nano(right))),
        "asInteger": (whole, [[ours]], _as_integer),
        "isInteger": (flag, [[ours]], _succeeds(_as_integer)),
        "asApproximateFloat": (cel.Type.DOUBLE, [[ours]], lambda value: _nano(value) / NANO),
        "major": (whole, [[ours]], lambda value: _precedence(value)[0]),
        "minor": (whole, [[ours]], lambda value: _precedence(value)[1]),
        "patch": (whole, [[ours]], lambda value: _precedence(value)[2]),
    }
    declared = [
        cel.FunctionDecl(
            name, [cel.Overload(f"{name}{n}", result, each, name in methods, run) for n, each in enumerate(signatures)]
        )
        for name, (result, signatures, run) in (functions | methods).items()
    ]
    extensions = [ext_bindings.ExtBindings(), ext_optional.ExtOptional(), ext_strings.ExtStrings()]
    return cel.NewEnv(variables={"device": cel.Type.DYN}, extensions=extensions, functions=declared)
