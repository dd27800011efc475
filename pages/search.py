"""Whatever has the name that was typed into the menu's search box."""

import streamlit as st

from dashboard.model.words import plural
from dashboard.queries.search import search
from dashboard.ui.clusters.search import search_every_cluster
from dashboard.ui.markup import show
from dashboard.ui.search import SEARCHED, match_table
from dashboard.ui.viewer import ask, viewer
from dashboard.ui.widgets import heading, not_checked, nothing

text = st.query_params.get("q", "").strip()
if not text:
    show(heading("Search", level=1), nothing("Type a name into the search box", SEARCHED))
elif viewer().clusters.several and viewer().follows_service:
    search_every_cluster(text)
else:
    found = ask(search, text)
    show(heading("Search", f"{plural(found.count, 'match', 'matches')} for {text}", level=1))
    show(match_table(found) if found.matches else nothing(f"Nothing is named {text}", found.suggestion, SEARCHED))
    show(not_checked(found.source.unchecked))
