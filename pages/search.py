"""Whatever has the name that was typed into the menu's search box."""

import streamlit as st

from dashboard.model.words import plural
from dashboard.queries.search import search
from dashboard.ui.markup import show
from dashboard.ui.search import match_table
from dashboard.ui.viewer import ask
from dashboard.ui.widgets import heading, not_checked, nothing

SEARCHED = "Search finds a job, pod, queue, cohort, flavor, node or namespace by its name or a part of it."

text = st.query_params.get("q", "").strip()
found = ask(search, text)
show(heading("Search", f"{plural(found.count, 'match', 'matches')} for {text}" if text else None, level=1))
if found.matches:
    show(match_table(found))
else:
    show(nothing(f"Nothing is named {text}" if text else "Type a name into the search box", found.suggestion, SEARCHED))
show(not_checked(found.source.unchecked))
