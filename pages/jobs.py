"""Every pending job, with its cause."""

from functools import partial

import streamlit as st

from dashboard.model.kueue import Workload
from dashboard.model.pod import Pod
from dashboard.model.volcano import VolcanoPodGroup
from dashboard.model.words import plural
from dashboard.ui.downloads import download_button
from dashboard.ui.filters import choose_many, matching, paged, search_box
from dashboard.ui.joblist import FACETS, ORDERS, job_table, jobs_csv, searchable
from dashboard.ui.links import link
from dashboard.ui.markup import show
from dashboard.ui.viewer import current_report
from dashboard.ui.widgets import heading, not_checked, nothing, why_none

report = current_report()
header = st.container(horizontal=True, vertical_alignment="center")

verdicts = list(report.verdicts)
with st.container(horizontal=True):
    if words := search_box("Name or words"):
        verdicts = [verdict for verdict in verdicts if matching(words, *searchable(verdict))]
    for key, facet in FACETS.items():
        # Only the Overview's links filter by root cause.
        offered = key != "root" or key in st.query_params
        if offered and (chosen := choose_many(key.capitalize(), key, map(facet, report.verdicts))):
            verdicts = [verdict for verdict in verdicts if facet(verdict) in chosen]

with header:
    of_all = f"{len(verdicts):,} of " if len(verdicts) < len(report.verdicts) else ""
    show(heading("Jobs", of_all + plural(len(report.verdicts), "pending job"), level=1))
    order = st.selectbox("Order", ORDERS, key="order", bind="query-params", label_visibility="collapsed", width=150)
    verdicts.sort(key=ORDERS[order])
    download_button("CSV", partial(jobs_csv, report, verdicts), "pending-jobs.csv")

body = st.container()
shown = paged(verdicts, 50)
# From the widgets, because st.query_params can be a keystroke behind them.
query = {key: st.session_state.get(key, "") for key in ("q", *FACETS)}
query["order"] = order if order != next(iter(ORDERS)) else ""
query["page"] = str(st.session_state["page"]) if shown[:1] != verdicts[:1] else ""
with body:
    show(job_table(report, shown, st.query_params.get("selected", ""), query))
    if words and not verdicts:
        show(nothing("No pending job matches", link("Look among running and finished jobs too", "job", ref=words)))
    elif report.verdicts and not verdicts:
        show(nothing("No pending job matches these filters", link("Clear the filters", "jobs")))
    elif not verdicts:
        title = "No pending job was seen" if report.unseen else "No job is pending"
        show(nothing(title, *why_none(report.snapshot, Pod, Workload, VolcanoPodGroup)))
show(not_checked(report.unseen))
