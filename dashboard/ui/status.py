"""The bar above every page: the source, the data's age and what could not be read. It also drives the refresh."""

import time
from datetime import UTC, datetime

import streamlit as st

from dashboard.model import words
from dashboard.model.kinds import KINDS, resource_name
from dashboard.model.snapshot import Origin, Snapshot, State
from dashboard.queries.reading import reading
from dashboard.queries.scope import Scope
from dashboard.service import Service, ServiceState
from dashboard.ui.clusters.fleet import switcher
from dashboard.ui.connection import connection_notices
from dashboard.ui.dumps import open_menu, save_menu
from dashboard.ui.markup import Content, show, tag
from dashboard.ui.palette import ERROR, GOOD, NOTICE, UNKNOWN, WARNING
from dashboard.ui.tenant import problems_for, whose_view
from dashboard.ui.viewer import PAUSE_KEY, Viewer, ask, current_scope, viewer
from dashboard.ui.widgets import age, badge, kind_name, more, table, timestamp

_POLL_SECONDS = 2
_MOST_LISTED = 50


def status_bar(service: Service, page: str) -> None:
    state, me = service.state(), viewer()
    live = state.live and me.follows_service
    if me.lost_its_pause:
        me.lost_its_pause = st.session_state[PAUSE_KEY] = False
        st.toast("Your pause has ended, because newer pauses and past moments needed its memory.", duration="infinite")
    with st.container(key="status", horizontal=True, vertical_alignment="center"):
        st.fragment(_watch, run_every=_POLL_SECONDS if live or me.shown is None else None)(service)
        if me.clusters.several:
            switcher(page)
        if live:
            st.toggle("Pause", key=PAUSE_KEY, help="Hold what is shown. Other viewers are not affected.", wrap=False)
        if me.shown is not None:
            with st.popover("What was read", type="tertiary", wrap=False):
                _coverage(me.shown.snapshot)
            if not current_scope().is_tenant:  # a snapshot holds every namespace
                save_menu(me.shown.snapshot)
        open_menu(me)


def _watch(service: Service) -> None:
    """Reruns alone on a timer, so that the page is drawn again only for a new Report."""
    state, me = service.state(), viewer()
    if me.is_behind(state) and not me.drawing and time.monotonic() >= me.rested_at:
        st.rerun()
    if not me.is_behind(state):
        me.follow(state)
    me.drawing = False
    problems = problems_for(me.scope, state) if me.follows_service else ()
    show(
        tag(
            "div.row.small.source",
            _source(state, me),
            (whose_view(current_scope()), _gaps(me.shown.snapshot)) if me.shown else None,
        ),
        [tag("div.small", badge(ERROR, "Problem"), " ", problem) for problem in problems[:2]],
        more(len(problems) - 2, "more"),
        _history_fault(state, me.scope) if me.follows_service else None,
    )
    connection_notices(polled=state.live and me.follows_service)


def _source(state: ServiceState, me: Viewer) -> Content:
    if me.shown is None:
        return badge(UNKNOWN, "Loading"), me.cluster and tag("b", me.cluster), tag("span", state.progress)
    snapshot = me.shown.snapshot
    name = tag("b", snapshot.source.name)
    old = age(me.current_at, datetime.now(UTC), " old")
    if snapshot.source.origin is Origin.DEMO:
        return badge(NOTICE, "Demo data"), tag("span", "A recorded cluster, not yours")
    if snapshot.source.past:
        return badge(WARNING, "The past"), name, tag("span.muted", f"as of {timestamp(snapshot.now)}, ", old)
    if me.dump is not None or not state.live:
        taken = tag("span.muted", f"as of {timestamp(snapshot.now)}, ", old)
        return badge(NOTICE, "Your dump" if me.dump else "Saved files"), name, taken
    if state.stale or me.paused:
        return badge(WARNING, "Paused" if me.paused else "Stale"), name, tag("span", "The data is ", tag("b", old))
    currency = f"as of {timestamp(snapshot.now)}, refreshing" if me.is_behind(state) else "up to date"
    return badge(GOOD, "Live"), name, tag("span.muted", state.progress or currency)


def _history_fault(state: ServiceState, scope: Scope) -> Content:
    if scope.is_tenant:  # the details are the server's, and only its operators can act on them
        return tag("div.small", badge(WARNING, "History is off")) if state.history and state.history.problem else None
    if state.history and state.history.problem:
        return tag("div.small", badge(WARNING, "History is off"), " ", state.history.problem)
    if state.history and state.history.note:
        return tag(
            "div.small.muted",
            tag("span", "History is kept in memory, and lost at a restart.", title=state.history.note),
        )
    return None


def _gaps(snapshot: Snapshot) -> Content:
    by_state: dict[State, list[str]] = {}
    for kind in KINDS:
        if (state := snapshot.coverage(kind).state) not in (State.READ, State.NOT_INSTALLED):
            by_state.setdefault(state, []).append(kind_name(kind))
    gaps = [(state.capitalize(), names) for state, names in by_state.items()]
    malformed = ask(reading).malformed if snapshot.malformed else ()
    gaps += [("Unreadable", [bad.ref for bad in malformed])] if malformed else []
    return [tag("span", badge(WARNING, label), " ", words.listed(names)) for label, names in gaps]


def _coverage(snapshot: Snapshot) -> None:
    kinds = sorted(KINDS, key=lambda kind: (snapshot.coverage(kind).state is State.READ, not snapshot.all(kind)))
    kinds.sort(key=lambda kind: snapshot.coverage(kind).state is State.NOT_INSTALLED)
    read = ask(reading)
    rows = [(bad.ref, "unreadable", "", bad.problem) for bad in read.malformed[:_MOST_LISTED]]
    for kind in kinds:
        coverage = snapshot.coverage(kind)
        count = f"{len(snapshot.all(kind)):,}" if snapshot.known(kind) else ""
        rows.append((kind_name(kind), coverage.state, count, read.notes.get(resource_name(kind), "")))
    show(
        tag("p", "A verdict that needs something unread says so; it is never taken to be empty."),
        tag("div.small", table(("Kind", "State", "Objects", "Note"), rows)),
    )
