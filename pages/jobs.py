"""Every job: the pending ones with their causes, and those that run or have finished."""

from datetime import timedelta

import streamlit as st

from dashboard.model.kueue import Workload
from dashboard.model.pod import Pod
from dashboard.model.volcano import VolcanoPodGroup
from dashboard.model.words import plural
from dashboard.queries.jobs import FACETS, JobState, facet_values, jobs, state_counts
from dashboard.ui.filters import choose_many, chosen_filters, search_box
from dashboard.ui.jobs.table import job_table
from dashboard.ui.links import amending_link, link
from dashboard.ui.markup import show, tag
from dashboard.ui.viewer import ask, current_report
from dashboard.ui.widgets import heading, not_checked, nothing, why_none

ORDERS = {"Longest wait": "-waited", "Queue order": "queue,position", "Name": "namespace,job"}
AGES = {"10 min": timedelta(minutes=10), "1 h": timedelta(hours=1), "6 h": timedelta(hours=6), "1 d": timedelta(days=1)}

state = st.query_params.get("state", "")
state = state if state in (*JobState, "all") else JobState.PENDING
states = () if state == "all" else (JobState(state),)
header = st.container()

with st.container(horizontal=True, vertical_alignment="bottom", key="filters"):
    words = search_box("Job, pod or words")
    filters = {f: choose_many(f.capitalize(), f, ask(facet_values, states, f)) for f in ("namespace", "queue")}
    with st.popover("More filters"):
        for facet in (facet for facet in FACETS if facet not in filters):
            label = "Root cause" if facet == "root" else facet.capitalize()
            filters[facet] = choose_many(label, facet, ask(facet_values, states, facet))
        older = st.selectbox("Older than", AGES, None, key="older", bind="query-params", placeholder="Any age")

answer = ask(jobs, states, filters, words=words, older_than=AGES.get(older or ""))
counts = {str(each): count for each, count in ask(state_counts).items()}
counts["all"] = sum(counts.values())
noun = "job" if state == "all" else f"{state} job"
with header:
    chips = [
        amending_link(
            f"{each.capitalize()} {count:,}",
            {"state": "" if each == JobState.PENDING else each, "page": "", "selected": ""},
            "chip",
            aria_current="true" if each == state else None,
        )
        for each, count in counts.items()
    ]
    of_all = f"{len(answer.jobs):,} of " if len(answer.jobs) < counts[state] else ""
    title = heading("Jobs", of_all + plural(counts[state], noun), level=1)
    show(tag("div.row", title, tag("nav.chips.end", chips, aria_label="State")))

tucked_away = {facet: chosen for facet, chosen in filters.items() if facet not in ("namespace", "queue")}
chosen_filters(tucked_away | {"older": [older] if older else []})
job_table(answer.jobs, answer.taken_at, sort=ORDERS.get(st.query_params.get("order", ""), ""))
if not answer.jobs:
    wider = amending_link("Look among all jobs", {"state": "all", "page": ""}) if states and counts["all"] else None
    if counts[state]:
        clear = link("Clear the filters", "jobs", state=st.query_params.get("state", ""))
        show(nothing(f"No {noun} matches", wider, clear))
    else:
        none = f"No {noun} was seen" if answer.source.unchecked or state == "all" else f"No job is {state}"
        show(nothing(none, wider, *why_none(current_report().snapshot, Pod, Workload, VolcanoPodGroup)))
show(not_checked(answer.source.unchecked))
