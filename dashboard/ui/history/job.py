"""What history adds to a job's page: the changes that made it wait, and its past."""

from datetime import datetime
from itertools import groupby

from dashboard.history.errors import HistoryError, NoHistory
from dashboard.history.records import Phase
from dashboard.model.words import duration
from dashboard.queries.change_views import SuspectView
from dashboard.queries.past import JobPast, SpellView, job_evictions, pasts
from dashboard.queries.suspects import JobSuspects
from dashboard.ui.history.changes import clock, moment_before, within_gap
from dashboard.ui.history.controls import gap_note
from dashboard.ui.links import link
from dashboard.ui.markup import Content, Html, joined, prose, show, tag
from dashboard.ui.palette import GOOD, WAITING, WARNING
from dashboard.ui.viewer import ask, current_report, viewer
from dashboard.ui.widgets import badge, card, heading, more, section, table_of

_MOST_LINES = 8


def suspect_cards(found: JobSuspects) -> None:
    cards = [_suspect_card(list(together)) for _, together in groupby(found.suspects, lambda each: each.blame)]
    if cards:
        section("What changed", "proved by undoing it", cards)
    if found.notes:
        show([tag("p.small.muted", note) for note in found.notes])


def past_section(job_id: str) -> None:
    """With no history it says what the objects themselves still show."""
    now = current_report().snapshot.now
    try:
        found, why_none = ask(pasts, viewer().history(), job_id), "History has nothing on it yet."
    except HistoryError as error:
        found, why_none = (), str(error) if isinstance(error, NoHistory) else f"History is off. {error}"
    if found:
        section("Its past", link("All its changes", "changes", name=found[0].ref), _past(found[0], now))
    elif evictions := ask(job_evictions, job_id):
        lines = [tag("p", clock(change.at, now), " ", change.summary) for change in evictions[-_MOST_LINES:]]
        section("Its past", "as far as its objects still show", lines, tag("p.small.muted", prose(why_none)))


def show_deleted_job(name: str) -> bool:
    """Returns whether history knows a job of this name."""
    try:
        found = ask(pasts, viewer().history(), name)
    except HistoryError:
        return False
    for past in found:
        aside = (
            "This job is gone. This is what history has of it." if past.spells[-1].until else "What history has of it."
        )
        show(heading(past.ref.partition("/")[2], aside, level=1), _past(past, current_report().snapshot.now))
    return bool(found)


def _suspect_card(together: list[SuspectView]) -> Html:
    first = together[0]
    others = tag("ul.small", [tag("li", each.summary) for each in together[1:]]) if together[1:] else None
    ways = joined((moment_before(first, "Open the moment before it"), link("All edits", "changes", type="edited")))
    return card(tag("b", first.blame), others, tag("p", first.proof), tag("p.small", ways), meaning=WARNING)


def _past(past: JobPast, now: datetime) -> Content:
    cells = (_spell_cells(spell, now) for spell in past.spells)
    rows = (tag("tr", [tag("td", cell) for cell in first], tag("td.words", last)) for *first, last in cells)
    return tag("div.changes", table_of(("From (UTC)", "It", "For", "Meanwhile"), rows)), gap_note(past.gaps)


def _spell_cells(spell: SpellView, now: datetime) -> tuple[Content, ...]:
    lasted = duration((spell.until or now) - spell.since) + ("" if spell.until else " so far")
    what = badge(WAITING, "Waited") if spell.phase is Phase.WAITING else badge(GOOD, "Ran")
    lines = [
        tag("div", clock(each.at, now), " ", each.summary, within_gap(each)) for each in spell.changes[-_MOST_LINES:]
    ]
    return (
        clock(spell.since, now),
        what,
        tag("span.amount", lasted),
        (more(len(spell.changes) - _MOST_LINES, "earlier"), lines),
    )
