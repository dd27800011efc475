"""The neutral words that stand where a sentence named something of another tenant."""

import re
from collections.abc import Iterator, Sequence

from dashboard.diagnosis.linking import LINKED_KINDS
from dashboard.history.records import split_ref
from dashboard.model.sentence import SOME_NAMESPACES, Mention, Part
from dashboard.model.words import plural

WITHHELD = "(withheld)"

_JOB_KINDS = {kind.KIND for kind in LINKED_KINDS} - {"Deployment", "ReplicaSet"}
_NOUNS = {"Pod": "pod"} | dict.fromkeys(_JOB_KINDS - {"Pod"}, "job") | {"": "job"}
_ENDS_IN_A_NOUN = re.compile(r"\b(?:[Jj]ob|[Pp]od|claim|[Ww]orkload|Deployment|Lease|[A-Z]\w+[A-Z][a-z]+)s? $")
_ENDS_IN_NAMESPACE = re.compile(r"\b(?:the )?[Nn]amespace $")
_SEPARATORS = (", ", " and ")


def of_others(count: int, noun: str = "job") -> str:
    """`a job of another team`, `2 jobs of another team`. Whether they are of one team or of several is not told."""
    article = "an" if noun[0] in "AEIOU" else "a"
    return f"{f'{article} {noun}' if count == 1 else plural(count, noun)} of another team"


class Withheld(Mention, frozen=True):
    """A Mention that the viewer may not see. One without a ref is a bare word, of which nothing else is known."""


def reworded(parts: Sequence[Part]) -> list[Part]:
    """Returns the parts with a phrase for each list of Withheld ones."""
    said: list[Part] = []
    for run in _runs(parts):
        if not isinstance(run, list):
            said.append(run)
            continue
        before = said.pop() if said and isinstance(said[-1], str) else ""
        assert isinstance(before, str)
        opens = (not before and not said and len(parts) > 2 * len(run) - 1) or before.endswith(". ")
        before, phrase = _phrase(before, run)
        said.append(before + (phrase[0].upper() + phrase[1:] if opens else phrase))
    return said


def _runs(parts: Sequence[Part]) -> Iterator[Part | list[Withheld]]:
    run: list[Withheld] = []
    for part, following in zip(parts, [*parts[1:], ""], strict=True):
        if isinstance(part, Withheld):
            run.append(part)
        elif not (run and part in _SEPARATORS and isinstance(following, Withheld)):
            yield from (run, part) if run else (part,)
            run = []
    if run:
        yield run


def _phrase(before: str, run: Sequence[Withheld]) -> tuple[str, str]:
    """Returns the text before the phrase too, because `pod ` or `namespace ` changes how it must go on."""
    first = run[0]
    if first.ref == SOME_NAMESPACES:
        return before, "certain labels"
    kind = split_ref(first.ref)[0].partition(".")[0]
    if kind == "Namespace":
        return _ENDS_IN_NAMESPACE.sub("", before), "another namespace" if len(run) == 1 else "other namespaces"
    if _ENDS_IN_A_NOUN.search(before) and not first.quoted:
        return before, "of another team"
    if first.quoted or not first.ref:
        return before, WITHHELD
    return before, of_others(len(run), _NOUNS.get(kind, kind))
