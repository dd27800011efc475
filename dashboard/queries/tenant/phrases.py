"""The neutral words that stand where a sentence named something of another tenant."""

import re
from collections.abc import Iterator, Sequence

from dashboard.diagnosis.linking import LINKED_KINDS
from dashboard.model.sentence import SOME_NAMESPACES, Mention, Part
from dashboard.queries.others import of_others

WITHHELD = "(withheld)"

_JOB_KINDS = {"", *(kind.KIND for kind in LINKED_KINDS)}
"""A title, such as `ml/train`, gives no kind."""
_ENDS_IN_A_NOUN = re.compile(r"\b(?:[Jj]ob|[Pp]od|claim|[Ww]orkload|Deployment|Lease|[A-Z]\w+[A-Z][a-z]+)s? $")
_ENDS_IN_A_BARE_NOUN = re.compile(r"(?:^|(?<=\()|(?<=\. ))(?:[Jj]ob|[Pp]od) $")
"""With its name gone, `Job ml/train` needs an article."""
_ENDS_IN_NAMESPACE = re.compile(r"\b(?:the )?[Nn]amespace $")
_SEPARATORS = (", ", " and ")


class Withheld(Mention, frozen=True):
    """A Mention that the viewer may not see, whose text is never shown. One without a ref is a bare word."""


def reworded(parts: Sequence[Part]) -> list[Part]:
    """Returns the parts with a phrase for each list of Withheld ones."""
    said: list[Part] = []
    for run in _runs(parts):
        if not isinstance(run, list):
            said.append(run)
            continue
        before = said.pop() if said and isinstance(said[-1], str) else ""
        assert isinstance(before, str)
        before, phrase = _phrase(before, run)
        opens = (not before and not said and len(parts) > 2 * len(run) - 1) or before.endswith(". ")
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
        return before, "certain labels" if before.endswith("namespaces with ") else "what the queue selects"
    kind, _, title = first.ref.partition("/")
    kind = kind.partition(".")[0]
    # The ConfigMaps and Leases that are read are the schedulers'.
    is_platform = kind in ("ConfigMap", "Lease") or title.partition("/")[0].endswith("-system")
    owner = "the platform" if is_platform else "another team"
    if kind == "Namespace":
        one = "a namespace of the platform" if is_platform else "another namespace"
        return _ENDS_IN_NAMESPACE.sub("", before), one if len(run) == 1 else "other namespaces"
    if bare := not first.quoted and _ENDS_IN_A_BARE_NOUN.search(before):
        return before[: bare.start()], of_others(len(run), bare[0].strip().lower(), owner)
    if _ENDS_IN_A_NOUN.search(before) and not first.quoted:
        return before, f"of {owner}"
    if first.quoted or not first.ref:
        return before, WITHHELD
    noun = "pod" if kind == "Pod" and "/" not in first.text else "job" if kind in _JOB_KINDS else kind
    return before, of_others(len(run), noun, owner)
