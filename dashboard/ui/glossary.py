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
    "node": "Node",
    "volcano queue": "Queue",
}
_NAME = "[a-z0-9]+(?:[.-]+[a-z0-9]+)*"
_NAMED = re.compile(
    rf"(?<![\w/.-])(?:(?P<kind>(?i:{'|'.join(_KINDS)})) (?=(?P<name>{_NAME})(?![\w/]))"
    rf"|(?P<ref>(?:{'|'.join(_KINDS.values())}|LocalQueue/{_NAME})/{_NAME})(?![\w/]))"
)


def term(name: str, label: str = "") -> Html:
    return tag("abbr.term", label or name, title=TERMS[name])


def explained(sentence: str) -> list[Content]:
    """Any plain text, with its names as links and a tooltip on the first use of each term."""
    parts = with_names(sentence)
    pieces = [each for part in parts for each in (_TERM.split(part) if isinstance(part, str) else [part])]
    shown: list[Content] = list(pieces)
    for word in {piece for piece in pieces if isinstance(piece, str) and _TERM.fullmatch(piece)}:
        shown[pieces.index(word)] = term(word if word in TERMS else word.lower(), word)
    return shown


def with_names(sentence: str) -> list[Part]:
    """Any plain text, with a link on each ref, and on each name that follows its kind."""
    return [each for part in parts_of(sentence) for each in (_names_in(part) if isinstance(part, str) else [part])]


def _names_in(text: str) -> Iterator[Part]:
    """A word that only looks like a name, as in "the flavor that", names nothing that exists, and stays text."""
    end = 0
    for match in _NAMED.finditer(text):
        ref = match["ref"] or f"{_KINDS[match['kind'].lower()]}/{match['name']}"
        named = "ref" if match["ref"] else "name"
        if viewer().shown and address_of(ref):
            yield from (text[end : match.start(named)], Mention(ref, match[named]))
            end = match.end(named)
    yield text[end:]
