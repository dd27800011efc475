"""Opens what the address asks for in place of the present: a past moment (`at`) or the recorded incident (`demo`)."""

from functools import partial
from typing import TYPE_CHECKING

import streamlit as st

from dashboard.history.errors import HistoryError
from dashboard.history.finding import OpenHistory, no_history
from dashboard.history.times import time_text
from dashboard.queries.engine import Report
from dashboard.queries.gate import discreet_history
from dashboard.queries.periods import unobserved
from dashboard.service.moments import report_at, shared_report
from dashboard.ui.links import amending_link
from dashboard.ui.markup import Content, show, tag
from dashboard.ui.palette import WARNING
from dashboard.ui.viewer import Viewer
from dashboard.ui.widgets import badge, heading, nothing, timestamp, tone

if TYPE_CHECKING:
    from dashboard.history.store.reader import History

INCIDENT = "incident"


def follow_time(me: Viewer, served: OpenHistory) -> str:
    """Brings the viewer into step with the address. Returns why the moment cannot be opened, or nothing."""
    demo = INCIDENT if st.query_params.get("demo") == INCIDENT else ""
    at = st.query_params.get("at", "") if demo or me.dump is None else ""
    asked = {key: value for key, value in (("demo", demo), ("at", at)) if value}
    served = discreet_history(me.scope, served)
    me.whole_history = (
        incident_history if demo else partial(no_history, "A dump that you open has no history.") if me.dump else served
    )
    if asked == me.travel and (me.elsewhen or not asked):
        return ""
    me.travel, me.elsewhen, me.shown = asked, None, None
    try:
        if at:
            history = me.whole_history()
            time = history.time_of(at)
            # An age would name another moment each time that the address is opened.
            st.query_params["at"] = me.travel["at"] = time_text(time)
            me.elsewhen = report_at(history, time)
        elif demo:
            me.elsewhen = incident_report()
    except HistoryError as error:
        return str(error)
    return ""


def incident_report() -> Report:
    from dashboard.history.demo import demo_incident

    snapshot = demo_incident()[0]
    return shared_report((INCIDENT, snapshot.now), lambda: snapshot)


def no_such_moment(problem: str) -> None:
    back = amending_link("Back to the present", {"at": ""})
    show(heading("That moment cannot be opened", level=1), nothing("History does not have it", problem, back))


def past_bar(me: Viewer) -> None:
    """Says on every page that it is of the past, and leads to the moments beside it."""
    assert me.shown
    now, is_past = me.shown.snapshot.now, me.shown.snapshot.source.past
    if not (is_past or me.travel):
        return
    try:
        history = me.whole_history()
        times = history.moment_times()
        gap = unobserved(history, history.time_of(me.travel["at"])) if "at" in me.travel else ""
    except HistoryError:
        times, gap = [], ""
    earlier, later = [time for time in times if time < now], [time for time in times if time > now]
    is_demo = "demo" in me.travel
    steps: list[Content] = [
        amending_link(label, {"at": time_text(found[0])}, "chip")
        for label, found in (("⇤ Start", earlier[:1] * is_demo), ("← Earlier", earlier[-1:]), ("Later →", later))
        if found
    ]
    if me.travel:
        steps.append(
            amending_link("Leave the recording" if is_demo else "Back to the present", {"at": "", "demo": ""}, "chip")
        )
    what = ("This is how things were at ", tag("b", timestamp(now)), ". Nothing here is current.", gap and f" {gap}")
    sign = badge(WARNING, "The past" if is_past else "Recorded incident")
    words = tag("span", what if is_past else "This is the end of the recording. Step back to see how it came about.")
    show(
        tag("div.past", sign, words, tag("nav.chips", steps, aria_label="Moments"), style=tone(WARNING), role="status")
    )


def incident_history() -> "History":
    from dashboard.history.demo import demo_incident

    return demo_incident()[1]
