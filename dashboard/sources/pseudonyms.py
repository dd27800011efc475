"""Stand-ins for names that sort as the names do, and say nothing else about them."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from string import ascii_lowercase, digits

# Helm puts these after a release's name, and the schedulers' objects are recognised by them.
ENDINGS = ("-manager-config", "-scheduler-configmap", "-scheduler-config", "-scheduler", "-controller-manager")

_CONSONANTS, _VOWELS = "bdfghjklmnprstvz", "aeiou"


def pseudonyms(names: Iterable[str], kept: Iterable[str]) -> dict[str, str]:
    """One for each name. Among the `kept` names, which stand for themselves, the order holds too."""
    fixed = sorted(kept)
    result: dict[str, str] = {}
    for gap, between in groupby(sorted(names), key=lambda name: bisect_left(fixed, name)):
        prefix = _between(fixed[gap - 1] if gap else "", fixed[gap] if gap < len(fixed) else None)
        result.update(_in_gap(list(between), prefix, len(result)))
    return result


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
        ending = next((ending for ending in ENDINGS if name.endswith(ending)), "")
        ancestors.append((name, f"{stem}{position:0{width}}{_syllables(serial + position)}{ending}"))
        yield ancestors[-1]


def _syllables(serial: int) -> str:
    """Neighbours must not look like misspellings of each other, to a reader or to the check for those."""
    number, letters = (serial + 1) * 2654435761, ""
    for alphabet in (_CONSONANTS, _VOWELS) * 3:
        number, index = divmod(number, len(alphabet))
        letters += alphabet[index]
    return letters
