"""The name that was probably meant."""

from collections.abc import Iterable

_MOST_EDITS = 2


def nearest_name(name: str, known: Iterable[str]) -> str:
    """The nearest other name within two edits, or an empty string."""
    names = sorted(other for other in known if other != name and abs(len(other) - len(name)) <= _MOST_EDITS)
    return next((other for edits in (1, _MOST_EDITS) for other in names if _within(name, other, edits)), "")


def _within(one: str, other: str, edits: int) -> bool:
    if abs(len(one) - len(other)) > edits:
        return False
    same = next((place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), None)
    if same is None:
        return True
    one, other = one[same:], other[same:]
    rests = (one[1:], other[1:]), (one[1:], other), (one, other[1:])
    return edits > 0 and any(_within(a, b, edits - 1) for a, b in rests)
