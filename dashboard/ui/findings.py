"""Findings as cards, for their own page and wherever they bear on a job, a queue or a node."""

from collections.abc import Iterable
from itertools import groupby

from dashboard.model import words
from dashboard.queries.engine import ACKNOWLEDGE
from dashboard.queries.explain import code_view
from dashboard.queries.findings import FindingView
from dashboard.ui.glossary import explained, with_names
from dashboard.ui.links import lesson_link, object_link
from dashboard.ui.markup import Html, prose, tag
from dashboard.ui.palette import SEVERITIES, UNKNOWN
from dashboard.ui.widgets import badge, card, more

_MOST_EVIDENCE = 8


def finding_cards(findings: Iterable[FindingView]) -> list[Html]:
    """Neighbours with the same code share a card."""
    return [_card(code, list(same)) for code, same in groupby(findings, lambda finding: finding.code)]


def _card(code: str, findings: list[FindingView]) -> Html:
    entry = code_view(code)
    meaning = SEVERITIES[findings[0].severity]
    title = tag(
        "div.row",
        badge(meaning),
        tag("span.lead", prose(entry.title)),
        tag("span.muted", words.plural(len(findings), "object")) if len(findings) > 1 else None,
        tag("span.end.small", tag("code", code), " ", lesson_link(entry)),
    )
    items = [_finding(finding, own_fix=finding.fix != entry.fix) for finding in findings]
    usual = tag("p", tag("b", "Usual fix: "), prose(entry.fix)) if any(f.fix == entry.fix for f in findings) else None
    return card(title, tag("p.muted.small", prose(entry.meaning)), items, usual, meaning=meaning)


def _finding(finding: FindingView, *, own_fix: bool) -> Html:
    acknowledged = tag("span", badge(UNKNOWN, "Acknowledged"), title=f"By its annotation {ACKNOWLEDGE}")
    evidence = [tag("li", with_names(line)) for line in finding.evidence[:_MOST_EVIDENCE]]
    return tag(
        "div.item",
        tag("div.row", tag("b", object_link(finding.ref)), acknowledged if finding.acknowledged else None),
        tag("p", explained(finding.summary)),
        tag("ul.small", evidence, more(len(finding.evidence) - _MOST_EVIDENCE, "more")) if evidence else None,
        tag("p", tag("b", "Fix: "), explained(finding.fix)) if own_fix else None,
    )
