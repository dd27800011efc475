"""The name that was probably meant."""

from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches

_LEAST_LIKENESS = 0.8
"""Below this, short names such as `h100` and `a100` would pass for slips of each other."""


def nearest_name(name: str, known: Iterable[str], likeness: float = _LEAST_LIKENESS) -> str:
    """The most alike of the other names, in any letter case, or an empty string if none is near."""
    spellings = {other.lower(): other for other in sorted(known, reverse=True) if other != name}
    wanted, letters = name.lower(), sorted(name.lower())
    swapped = [other for other in spellings if sorted(other) == letters]
    near = get_close_matches(wanted, spellings, 1, likeness) or get_close_matches(wanted, swapped, 1)
    return spellings[near[0]] if near else ""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, with a leading space; empty if nothing is near.

    Only the part after the last slash is compared, and a part of a name finds the whole.
    """
    by_last_part: dict[str, list[str]] = defaultdict(list)
    for other in known:
        by_last_part[other.rpartition("/")[2]].append(other)
    wanted = name.rpartition("/")[2]
    nearest = wanted if wanted in by_last_part else nearest_name(wanted, by_last_part)
    near = [nearest] if nearest else [part for part in by_last_part if wanted in part]
    suggestions = list(dict.fromkeys(other for part in near for other in by_last_part[part]))[:3]
    return f" Did you mean {' or '.join(map(repr, suggestions))}?" if suggestions else ""
