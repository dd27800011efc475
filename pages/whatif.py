"""What would change if a quota, a job or the nodes did, and how much room is left. Nothing is ever applied."""

import streamlit as st

from dashboard.queries.fates import stack_outcome
from dashboard.queries.stack import stack
from dashboard.service.workers import WorkerError
from dashboard.ui.apart import ask_apart
from dashboard.ui.links import link
from dashboard.ui.markup import show, tag
from dashboard.ui.palette import UNKNOWN
from dashboard.ui.viewer import ask
from dashboard.ui.whatif.address import load, written
from dashboard.ui.whatif.forms import add_form
from dashboard.ui.whatif.headroom import headroom_view
from dashboard.ui.whatif.outcome import edited_fields, finding_changes, headline, job_changes, to_copy
from dashboard.ui.whatif.quotas import quota_changes
from dashboard.ui.whatif.stack import change_list
from dashboard.ui.widgets import banner, heading, not_checked, nothing, section

changes, unreadable = load()
entries = ask(stack, changes)
effective = any(entry.effective for entry in entries)


def outcome() -> None:
    try:
        with st.spinner("Replaying admission…"):
            found = ask_apart(stack_outcome, tuple(changes))
    except WorkerError as error:
        show(banner(UNKNOWN, "The replay did not finish", str(error)))
        return
    show(headline(found, left_out=unreadable + sum(bool(entry.problem) for entry in entries)))
    edited_fields(found.answer)
    job_changes(found)
    show(not_checked(found.answer.source.unchecked))
    quota_changes(found.answer)
    finding_changes(found.answer)
    to_copy(found.script)


def invitation() -> None:
    if entries or unreadable:
        show(nothing("Nothing would change", "None of the changes makes a difference as it stands."))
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
    change=written(changes),
)
promise = tag("b", "Nothing is applied."), " This is a replay on a copy of the data, and only you see it."
show(tag("div.row", heading("What-if", promise, level=1), tag("span.end", other)))
left, right = st.columns((1, 2), gap="medium")
with left:
    with st.container(gap="xsmall"):  # always there, so that the form below keeps its place and its typing
        change_list(entries, unreadable)
    section("Add a change")
    add_form(changes)
with right, st.container(key="answer"):
    if in_headroom:
        headroom_view(changes if effective else ())
    elif effective:
        outcome()
    else:
        invitation()
