"""Stand-ins for names that sort as the names do, and say nothing else about them."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from string import ascii_lowercase, digits

# Helm puts these after a release's name, and the schedulers' objects are recognised by them.
ENDINGS = ("-manager-config", "-scheduler-configmap", "-scheduler-config", "-scheduler", "-controller-manager")

_SYLLABLES = [consonant + vowel for vowel in "aeiou" for consonant in "bdfghjklmnprstvz"]


def pseudonyms(names: Iterable[str], kept: Iterable[str]) -> dict[str, str]:
    """One for each name. Among the `kept` names, which stand for themselves, the order holds too."""
    fixed = sorted(kept)
    result: dict[str, str] = {}
    for gap, between in groupby(sorted(names), key=lambda name: bisect_left(fixed, name)):
        prefix = _between(fixed[gap - 1] if gap else "", fixed[gap] if gap < len(fixed) else None)
        result.update(_in_gap(list(between), prefix, len(result)))
    return result


def number_pseudonyms(numbers: Iterable[str]) -> dict[str, str]:
    """Numbers that compare as these do, for `Gt` and `Lt`. `007` goes on equalling `7` as a number, and not as text."""
    values = {number: number.lstrip("0") or "0" for number in numbers}
    in_order = sorted(set(values.values()), key=lambda value: (len(value), value))
    ranks = {value: rank for rank, value in enumerate(in_order, 10 ** len(str(len(in_order))))}
    return {number: f"{number.removesuffix(value)}{ranks[value]}" for number, value in values.items()}


def _between(low: str, high: str | None) -> str:
    """A short prefix whose every extension sorts after `low` and before `high`."""
    for length in range(max(len(low), len(high or "")) + 1):
        for stem in (low[:length], (high or "")[:length]):
            for ending in (*ascii_lowercase, "-a", ".a", *digits, "-0"):
                prefix = stem + ending
                if low < prefix and (high is None or prefix + "~" < high) and prefix[0].isalnum():
                    return prefix
    return low + "-"


def _in_gap(names: Sequence[str], prefix: str, serial: int) -> Iterator[tuple[str, str]]:
    """`job-0` is named after `job`: that keeps `team/x` and `team-a/x` in order, and shows what belongs together."""
    width = len(str(len(names)))
    ancestors: list[tuple[str, str]] = []
    for position, name in enumerate(names):
        while ancestors and not name.startswith((ancestors[-1][0] + "-", ancestors[-1][0] + ".")):
            ancestors.pop()
        stem = ancestors[-1][1] + name[len(ancestors[-1][0])] if ancestors else prefix
        ending = next(filter(name.endswith, ENDINGS)) if name.endswith(ENDINGS) else ""
        ancestors.append((name, f"{stem}{position:0{width}}{_syllables(serial + position)}{ending}"))
        yield ancestors[-1]


def _syllables(serial: int) -> str:
    """Neighbours must not look like misspellings of each other, to a reader or to the check for those."""
    number, count = (serial + 1) * 2654435761, len(_SYLLABLES)
    return _SYLLABLES[number % count] + _SYLLABLES[number // count % count] + _SYLLABLES[number // count**2 % count]
