"""Upstream's terms, explained where they appear."""

import re
from collections.abc import Iterator

from dashboard.model.sentence import Mention, Part, parts_of
from dashboard.queries.glossary import TERMS
from dashboard.ui.addresses import address_of
from dashboard.ui.markup import Content, Html, tag
from dashboard.ui.viewer import viewer

_UNMARKED = ("guarantee", "kept", "outlook", "stuck")
"""Words that sentences also use in their everyday sense."""

# A term inside a name, such as gpu-cohort or Workload/a/b, is not the term.
_TERM = re.compile(rf"(?<![\w/.-])({'|'.join(each for each in TERMS if each not in _UNMARKED)}|Cohort)(?![\w/-])")
_KINDS = {
    "clusterqueue": "ClusterQueue",
    "cohort": "Cohort",
    "flavor": "ResourceFlavor",
    "namespace": "Namespace",
    "volcano queue": "Queue",
}
_NAMED = re.compile(rf"(?<![\w/.-])((?i:{'|'.join(_KINDS)})) (?=([a-z0-9]+(?:[.-]+[a-z0-9]+)*)(?![\w/]))")


def term(name: str, label: str = "") -> Html:
    return tag("abbr.term", label or name, title=TERMS[name])


def explained(sentence: str) -> list[Content]:
    """Any plain text, with a tooltip on the first use of each term, and a link on each name that follows its kind."""
    parts = [each for part in parts_of(sentence) for each in (_with_names(part) if isinstance(part, str) else [part])]
    pieces = [each for part in parts for each in (_TERM.split(part) if isinstance(part, str) else [part])]
    shown: list[Content] = list(pieces)
    for word in {piece for piece in pieces if isinstance(piece, str) and _TERM.fullmatch(piece)}:
        shown[pieces.index(word)] = term(word if word in TERMS else word.lower(), word)
    return shown


def _with_names(text: str) -> Iterator[Part]:
    """A word that only looks like a name, as in "the flavor that", names nothing that exists, and stays text."""
    end = 0
    for match in _NAMED.finditer(text):
        ref = f"{_KINDS[match[1].lower()]}/{match[2]}"
        if viewer().shown and address_of(ref):
            yield from (text[end : match.start(2)], Mention(ref, match[2]))
            end = match.end(2)
    yield text[end:]
