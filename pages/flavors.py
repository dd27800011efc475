"""Kueue's flavors, or one of them with its nodes, its queues, and its quota beside its hardware."""

import streamlit as st

from dashboard.model.kueue import ResourceFlavor
from dashboard.model.spelling import did_you_mean
from dashboard.queries.flavors import flavors
from dashboard.queries.pools import pools
from dashboard.ui.filters import matching, search_box
from dashboard.ui.links import link
from dashboard.ui.markup import show
from dashboard.ui.queues.flavors import flavor_table, flavor_view
from dashboard.ui.queues.pools import pool_table
from dashboard.ui.viewer import ask, current_report
from dashboard.ui.widgets import heading, nothing, why_none

known, name = ask(flavors), st.query_params.get("flavor", "")
absent = why_none(current_report().snapshot, ResourceFlavor)

if name in known:
    flavor_view(known[name])
elif name:
    hint = f"It may have been deleted since this link was made.{did_you_mean(name, known)}"
    show(heading("Flavors", link("← All flavors", "flavors"), level=1))
    show(nothing(f"No flavor named {name} is in what was read", hint, *absent))
elif known:
    show(heading("Flavors", "Kueue's kinds of node. Quota is set for each.", level=1))
    query = search_box("Name, label or queue")
    found = [f for f in known.values() if matching(query, f.name, *f.labels, *f.labels.values(), *f.queues)]
    flavor_table(found)
    show(None if found else nothing("No flavor matches"))
else:
    show(heading("Flavors", level=1), nothing("No flavors to show", *absent))
if not name:
    pool_table(ask(pools))
