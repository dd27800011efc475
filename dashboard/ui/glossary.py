"""Upstream's terms, explained where they appear."""

import re

from dashboard.model.sentence import parts_of
from dashboard.queries.glossary import TERMS
from dashboard.ui.markup import Content, Html, tag

_UNMARKED = ("guarantee", "outlook", "stuck")
"""Words that sentences also use in their everyday sense."""

# A term inside a name, such as gpu-cohort or Workload/a/b, is not the term.
_TERM = re.compile(rf"(?<![\w/.-])({'|'.join(each for each in TERMS if each not in _UNMARKED)}|Cohort)(?![\w/-])")


def term(name: str, label: str = "") -> Html:
    return tag("abbr.term", label or name, title=TERMS[name])


def explained(sentence: str) -> list[Content]:
    """Any plain text, with a tooltip on the first use of each term."""
    pieces = [each for part in parts_of(sentence) for each in (_TERM.split(part) if isinstance(part, str) else [part])]
    shown: list[Content] = list(pieces)
    for word in {piece for piece in pieces if isinstance(piece, str) and _TERM.fullmatch(piece)}:
        shown[pieces.index(word)] = term(word if word in TERMS else word.lower(), word)
    return shown
