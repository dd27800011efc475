"""What surrounds every page: navigation, the status bar, and the wait for the first Report."""

import time
from pathlib import Path

import streamlit as st

from dashboard.service import Service
from dashboard.ui.markup import show
from dashboard.ui.status import status_bar
from dashboard.ui.viewer import viewer
from dashboard.ui.widgets import nothing

_STATIC = Path(__file__).with_name("static")
_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent
"""Holds pages/ and .streamlit/: a folder in the wheel, or the root of a checkout."""

_PAGES = {
    "overview": ("Overview", "monitor_heart"),
    "jobs": ("Jobs", "pending_actions"),
    "job": ("Job", "search"),
    "search": ("Search", "search"),
    "quotas": ("Quotas", "account_tree"),
    "nodes": ("Nodes and NUMA", "memory"),
    "findings": ("Findings", "rule"),
    "whatif": ("What-if", "science"),
    "learn": ("Learn", "school"),
}


def run_shell(service: Service) -> None:
    started = time.monotonic()
    logo = str(_STATIC / "logo.svg")
    # First, or the browser fetches the page's own icon from Google as the favicon.
    st.set_page_config(page_icon=logo, layout="wide")
    page = st.navigation(_pages(), position="top")
    st.set_page_config(page_title=f"{page.title} · queuelens")
    st.logo(str(_STATIC / "wordmark.svg"))
    for sheet in sorted(_STATIC.glob("*.css")):
        st.html(sheet)
    st.html(f"<script>{(_STATIC / 'links.js').read_text(encoding='utf-8')}</script>", unsafe_allow_javascript=True)
    viewer().follow(service.state())
    viewer().drawing = True
    status_bar(service)
    if viewer().shown is None:
        show(nothing("No data yet", "This page opens by itself as soon as the first read ends."))
    else:
        page.run()
        viewer().rest_after(time.monotonic() - started)


def _pages() -> list[st.Page]:
    return [
        st.Page(
            script,
            title=title,
            icon=f":material/{icon}:",
            url_path=name,
            default=name == "overview",
            visibility="hidden" if name in ("job", "search") else "visible",
        )
        for name, (title, icon) in _PAGES.items()
        if (script := SHIPPED / "pages" / f"{name}.py").is_file()
    ]
