"""What surrounds every page: the menu, the status bar, and the wait for the first Report."""

import time
from pathlib import Path
from urllib.parse import parse_qs

import streamlit as st
from streamlit.navigation.page import StreamlitPage
from streamlit.runtime.scriptrunner import get_script_run_ctx

from dashboard.access.door import Door
from dashboard.access.errors import NotSignedIn, Refusal
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.service.clusters import ClusterNotNamed, Clusters, NoSuchCluster
from dashboard.ui.account import follow_login, refused_page
from dashboard.ui.clusters.choice import follow_cluster, no_such_cluster
from dashboard.ui.clusters.fleet import fleet_page
from dashboard.ui.dump_store import cookie_script, follow_address
from dashboard.ui.dumps import closed_dump
from dashboard.ui.history.travel import follow_time, no_such_moment, past_bar
from dashboard.ui.markup import show
from dashboard.ui.menu import menu, remember
from dashboard.ui.sessions import attend
from dashboard.ui.status import status_bar
from dashboard.ui.viewer import NO_RIGHTS, viewer
from dashboard.ui.widgets import nothing

_STATIC = Path(__file__).with_name("static")
_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent
"""Holds pages/ and .streamlit/: a folder in the wheel, or the root of a checkout."""

_MENU = {
    "clusters": "Clusters",
    "overview": "Overview",
    "jobs": "Jobs",
    "queues": "Queues",
    "quotas": "Quotas",
    "flavors": "Flavors",
    "nodes": "Nodes",
    "changes": "Changes",
    "usage": "Usage",
    "findings": "Findings",
    "whatif": "What-if",
    "learn": "Learn",
}
"""Any other file in pages/ is a page too, which only links lead to."""


def run_shell(clusters: Clusters, door: Door | None = None) -> None:
    started = time.monotonic()
    refusal = follow_cluster(clusters)
    shut_out = follow_login(door, has_cluster=not refusal) if door else None
    me = viewer()
    if door is None and me.scope is NO_RIGHTS:
        me.scope = WHOLE_CLUSTER
    st.set_page_config(page_icon=str(_STATIC / "logo.svg"), layout="wide")
    scripts = {script.stem: script for script in sorted((SHIPPED / "pages").glob("*.py"))}
    pages = [
        st.Page(script, title=_MENU.get(name, name.capitalize()), url_path=name, default=name == "overview")
        for name, script in scripts.items()
    ]
    page = st.navigation(pages, position="hidden")
    current = page.url_path or "overview"
    st.set_page_config(page_title=" · ".join(filter(None, (page.title, me.cluster * clusters.several, "queuelens"))))
    _restore_parameters(current)
    is_open = bool(refusal or shut_out) or follow_address(me)
    unopened = "" if refusal or shut_out else follow_time(me, clusters[me.cluster].history)
    attend(me)  # after the moment is open, which takes seconds, so that it is the last to give way
    for sheet in sorted(_STATIC.glob("*.css")):
        st.html(sheet)
    script = (_STATIC / "links.js").read_text(encoding="utf-8") + cookie_script()
    st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
    if shut_out:
        _without_access(shut_out, page)
        return
    if refusal:
        _without_a_cluster(refusal, page)
        return
    menu({name: title for name, title in _MENU.items() if name != "clusters" or clusters.several}, current)
    if not is_open:
        closed_dump()
        return
    if unopened:
        no_such_moment(unopened)
        return
    if current == "clusters" and clusters.several:  # the status bar would speak of one of them
        page.run()
        return
    service = clusters[me.cluster]
    me.follow(service.state())
    me.drawing = True
    status_bar(service, current)
    if me.shown is None and current == "search" and clusters.several:
        page.run()
    elif me.shown is None:
        show(nothing("No data yet", "This page opens by itself as soon as the first read ends."))
    else:
        past_bar(me)
        page.run()
        remember(current)
        me.rest_after(time.monotonic() - started)


def _without_access(refusal: Refusal, page: StreamlitPage) -> None:
    """A tenant who may see nothing in this cluster may still have rights in another."""
    current, may_move_on = (
        page.url_path or "overview",
        viewer().clusters.several and not isinstance(refusal, NotSignedIn),
    )
    menu({"clusters": _MENU["clusters"]} if may_move_on else {}, current)
    if may_move_on and current in ("clusters", "search"):
        page.run()
    else:
        refused_page(refusal)


def _without_a_cluster(refusal: NoSuchCluster, page: StreamlitPage) -> None:
    """Only what is about all clusters can be shown. No cluster stands in for the one that was meant."""
    current, is_unnamed = page.url_path or "overview", isinstance(refusal, ClusterNotNamed)
    menu({"clusters": _MENU["clusters"]} if viewer().clusters.several else {}, current)
    if not is_unnamed:
        no_such_cluster(refusal, current)
    elif current in ("clusters", "search"):
        page.run()
    else:
        fleet_page("" if current == "overview" and not st.query_params else current)


def _restore_parameters(page: str) -> None:
    """On a change of page, Streamlit drops each parameter that a widget of the last page was bound to.

    A link from Jobs, which filters by `node`, would then open Nodes without its node.
    """
    arrived, st.session_state["current page"] = st.session_state.get("current page", page) != page, page
    context = get_script_run_ctx()
    asked = parse_qs(context.query_string) if arrived and context else {}
    if dropped := {key: values for key, values in asked.items() if key not in st.query_params}:
        st.query_params.update(dropped)
        st.rerun()
