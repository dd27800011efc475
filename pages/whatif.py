"""What would change if a quota, a job or the nodes did, and how much room is left. Nothing is ever applied."""

import streamlit as st

from dashboard.ui.links import link
from dashboard.ui.markup import show, tag
from dashboard.ui.viewer import current_report
from dashboard.ui.whatif.commands import to_copy
from dashboard.ui.whatif.draft import load, written
from dashboard.ui.whatif.forms import add_form
from dashboard.ui.whatif.outcome import JobChanges, finding_changes, headline
from dashboard.ui.whatif.quotas import quota_changes
from dashboard.ui.whatif.room import headroom_view
from dashboard.ui.whatif.stack import change_list
from dashboard.ui.widgets import heading, not_checked, nothing, section
from dashboard.whatif.compare import what_if

draft = load(current_report())


def outcome() -> None:
    with st.spinner("Replaying admission…"):
        result = what_if(draft.report, draft.edit)
    jobs = JobChanges(result)
    show(headline(result, jobs, draft.left_out))
    jobs.draw()
    show(not_checked(result.unchecked))
    quota_changes(result)
    finding_changes(result)
    to_copy(draft)


def invitation() -> None:
    if draft.entries or draft.unreadable:
        show(nothing("Nothing would change", "No change on the left makes a difference as it stands."))
        return
    show(
        nothing(
            "Try a first change",
            "Raise a quota, finish a job, add or drain nodes, or paste a job or a queue.",
            "You will see what starts, what is evicted, and what each queue can then get.",
            ("Or start from a fix of one of the ", link("pending jobs", "jobs"), "."),
        )
    )


in_headroom = st.query_params.get("view") == "headroom"
other = link(
    "← Before and after" if in_headroom else "Headroom: how many pods fit? →",
    "whatif",
    view="" if in_headroom else "headroom",
    change=written(draft.changes),
)
promise = tag("b", "Nothing is applied."), " This is a replay on a copy of the data, and only you see it."
show(tag("div.row", heading("What-if", promise, level=1), tag("span.end", other)))
left, right = st.columns((1, 2), gap="medium")
with left:
    with st.container(gap="xsmall"):  # always there, so that the form below keeps its place and its typing
        change_list(draft)
    section("Add a change")
    add_form(draft)
with right, st.container(key="answer"):
    if in_headroom:
        headroom_view(draft)
    elif draft.edit:
        outcome()
    else:
        invitation()
