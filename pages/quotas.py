"""What each queue can really get, who is borrowing, and where each number comes from."""

import streamlit as st

from dashboard.model.kueue import ClusterQueue, Cohort
from dashboard.model.spelling import did_you_mean
from dashboard.model.volcano import VolcanoQueue
from dashboard.queries.cohorts import cohorts
from dashboard.queries.shares import shares
from dashboard.ui.addresses import url
from dashboard.ui.links import link
from dashboard.ui.markup import show, tag
from dashboard.ui.quotas.controls import chip, chips
from dashboard.ui.quotas.kueue import kueue_view
from dashboard.ui.quotas.volcano import volcano_view
from dashboard.ui.viewer import ask, current_report
from dashboard.ui.widgets import heading, not_checked, nothing, why_none

kueue, volcano = ask(cohorts), ask(shares)
members, volcano_names = kueue.forest.members, volcano.queues
cohort, queue = st.query_params.get("cohort", ""), st.query_params.get("queue", "")
ref = f"Cohort/{cohort}" if cohort else f"ClusterQueue/{queue}" if queue else ""
asked_for_volcano = st.query_params.get("view") == "volcano"
if ref:
    on_volcano = queue in volcano_names and (asked_for_volcano or ref not in members)
else:
    on_volcano = bool(volcano_names) and (asked_for_volcano or not members)
absent = why_none(current_report().snapshot, ClusterQueue, Cohort, VolcanoQueue)

# A ClusterQueue and a Volcano queue may share a name; then the other scheduler's tab keeps it.
twin = queue if queue in volcano_names and ref in members else ""
tabs = [
    chip("Kueue", url("quotas", queue=twin), chosen=not on_volcano),
    chip("Volcano", url("quotas", view="volcano", queue=twin), chosen=on_volcano),
]
aside = [chips("", tabs) if members and volcano_names else None, link("← All queues", "quotas") if ref else None]
show(heading("Quotas", tag("div.pickers", aside), level=1))

if on_volcano:
    volcano_view(volcano, queue)
elif ref and ref not in members:
    hint = did_you_mean(cohort or queue, [*(entry.name for entry in members.values()), *volcano_names])
    title = f"No {'cohort' if cohort else 'queue'} named {cohort or queue} is in what was read"
    show(nothing(title, f"It may have been deleted since this link was made, or never created.{hint}", *absent))
elif members:
    kueue_view(kueue, ref)
else:
    show(nothing("No queues to show", *absent))
show(not_checked([*kueue.unchecked, *volcano.unchecked]))
