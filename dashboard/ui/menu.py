"""The menu and the search box above every page.

It is ours and not Streamlit's, which carries a page's old filters back to it and loses the What-if page's changes.
"""

from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path

import streamlit as st

from dashboard.ui.addresses import url
from dashboard.ui.markup import show, tag
from dashboard.ui.viewer import viewer

_WORDMARK = b64encode((Path(__file__).with_name("static") / "wordmark.svg").read_bytes()).decode()
_KEPT = {"whatif": ("change", "edit")}
"""The parameters that are someone's work, and not a filter. The menu leads back to them."""


def menu(titles: Mapping[str, str], current: str) -> None:
    remember(current)
    entries = [
        tag("a.link", title, href=url(name, **viewer().kept.get(name, {})), aria_current="page" * (name == current))
        for name, title in titles.items()
    ]
    box = tag(
        "input",
        type="search",
        name="q",
        value=st.query_params.get("q", "") if current == "search" else "",
        placeholder="Find anything by name",
        aria_label="Find a job, pod, queue, cohort, flavor, node or namespace",
    )
    with st.container(key="menu"):
        show(
            tag(
                "div.menu",
                tag("img", src=f"data:image/svg+xml;base64,{_WORDMARK}", alt="queuelens"),
                tag("nav", entries, aria_label="Pages"),
                tag("form.find", box, role="search", data_address=url("search")),
                data_cluster=viewer().cluster,
            )
        )


def remember(page: str) -> None:
    viewer().kept[page] = {key: st.query_params.get_all(key) for key in _KEPT.get(page, ())}
