"""What the Changes and Usage pages share: the choice of a period, and what they say where there is no history."""

from collections.abc import Sequence

import streamlit as st

from dashboard.history.errors import HistoryError, NoHistory
from dashboard.model.words import duration, plural
from dashboard.queries.change_views import Period
from dashboard.ui.history.travel import INCIDENT
from dashboard.ui.links import amending_link
from dashboard.ui.markup import Content, Html, prose, tag
from dashboard.ui.palette import UNKNOWN
from dashboard.ui.widgets import badge, nothing, timestamp

_PERIODS = {"1h": "1 h", "6h": "6 h", "24h": "24 h", "7d": "7 d", "30d": "30 d"}
_MOST_GAPS = 3


def chosen_period(usual: str) -> tuple[str, str, Html]:
    """Returns `since` and `until` as the address gives them, and the links that choose another period."""
    since, until = (
        st.query_params.get("since", "" if "until" in st.query_params else usual),
        st.query_params.get("until", ""),
    )
    chips = [
        amending_link(
            label,
            {"since": age, "until": "", "page": ""},
            "chip",
            aria_current="true" if (since, until) == (age, "") else None,
        )
        for age, label in _PERIODS.items()
    ]
    return since, until, tag("nav.chips.end", chips, aria_label="Period")


def without_history(error: HistoryError) -> Html:
    if not isinstance(error, NoHistory):
        return nothing("History cannot answer", prose(str(error)))
    play = amending_link("Play a recorded incident with its history →", {"demo": INCIDENT, "at": ""})
    return nothing("There is no history here", prose(str(error)), play)


def gap_note(gaps: Sequence[Period]) -> Content:
    longest = sorted(gaps, key=lambda gap: gap.since - gap.until)[:_MOST_GAPS]
    each = "; ".join(f"{duration(gap.until - gap.since)} from {timestamp(gap.since)}" for gap in longest)
    rest = f"; and {plural(len(gaps) - _MOST_GAPS, 'shorter gap')}" if gaps[_MOST_GAPS:] else ""
    return (
        tag("p.small", badge(UNKNOWN, "Not observed"), f" {each}{rest}. Nothing is known of that time.")
        if gaps
        else None
    )
