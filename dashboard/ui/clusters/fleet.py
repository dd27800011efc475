"""Every cluster's state, the worst first: as a page, and as the switcher in the status bar."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from dashboard.model.words import is_gpu
from dashboard.queries.engine import Outlook
from dashboard.queries.overview import OverviewAnswer, overview
from dashboard.ui.clusters.asking import Reply, ask_each
from dashboard.ui.clusters.choice import same_view
from dashboard.ui.clusters.condition import Condition, condition_of, gap_of, worst_first
from dashboard.ui.connection import connection_notices
from dashboard.ui.links import link
from dashboard.ui.markup import Content, show, tag
from dashboard.ui.tables import Column, long_table
from dashboard.ui.viewer import viewer
from dashboard.ui.widgets import age, amount, badge, heading, nothing

Row = Reply[OverviewAnswer]

_POLL_SECONDS = 3
_OF_ONE_OBJECT = ("job", "namespace")
"""Another cluster's object of that name is another object, so the switcher leads from these to the Overview."""


def fleet_page(wanted: str = "") -> None:
    """`wanted` is a page whose address names no cluster. Each cluster's name then leads on to it."""
    if len(viewer().clusters) < 2:
        advice = "To show several, give queuelens serve a --context for each."
        show(heading("Clusters", level=1), nothing("This server shows one cluster", advice))
        return
    aside = "this address names none" if wanted else f"{len(viewer().clusters)}, the worst first"
    show(heading("Which cluster?" if wanted else "Clusters", aside, level=1))
    st.fragment(_table, run_every=_POLL_SECONDS)(wanted)


@st.fragment
def switcher(page: str) -> None:
    """The clusters are asked only while it is open."""
    menu = st.popover("Switch cluster", type="tertiary", wrap=False, key="switcher", on_change="rerun")
    if menu.open:
        with menu:
            st.fragment(_choices, run_every=_POLL_SECONDS)("overview" if page in _OF_ONE_OBJECT else page)


def _choices(page: str) -> None:
    lines = [
        tag(
            "div.row",
            badge(condition_of(row).value),
            tag("b", row.cluster, aria_current="true")
            if row.cluster == viewer().cluster
            else link(row.cluster, page, cluster=row.cluster),
            tag("span.end.small.muted", f"{_pending(row):,} pending") if row.answer else None,
        )
        for row in worst_first(ask_each(overview))
    ]
    show(tag("nav.stack", lines, aria_label="Clusters"), link("Compare all clusters →", "clusters"))


def _table(wanted: str) -> None:
    rows = worst_first(ask_each(overview))
    with st.container(key="connection"):
        connection_notices(polled=True)
    columns: list[Column[Row]] = [
        Column("cluster", "Cluster", lambda row: row.cluster, partial(_name, wanted)),
        Column("state", "State", lambda row: condition_of(row).value.label, _state, order=rows.index),
        _count("stuck", "Stuck", partial(_pending, outlook=Outlook.STUCK), outlook=Outlook.STUCK),
        _count("pending", "Pending", _pending),
        _count("running", "Running", lambda row: row.answer.running if row.answer else None, state="running"),
        Column("longestWaitSeconds", "Longest wait", _longest_seconds, _longest, numeric=True),
        Column("idleGpus", "Idle GPUs", _idle_gpus, _idle, numeric=True),
    ]
    long_table(rows, columns, "clusters", sort="state", export_from=10)


def _name(wanted: str, row: Row) -> Content:
    if wanted:
        return same_view(row.cluster, wanted, row.cluster)
    return link(row.cluster, "overview", cluster=row.cluster)


def _state(row: Row) -> Content:
    gap, condition = gap_of(row), condition_of(row)
    if gap is None:
        assert row.answer
        title = row.answer.headline.title
        return badge(condition.value), " ", title.partition(": ")[2] or title
    was = f"Before that: {row.answer.headline.title}." if condition is Condition.STALE and row.answer else None
    return badge(condition.value), " ", gap[1], tag("div.small.muted", was) if was else None


def _count(key: str, title: str, value: Callable[[Row], int | None], **filters: str) -> Column[Row]:
    def cell(row: Row) -> Content:
        count = value(row)
        if count:
            return link(f"{count:,}", "jobs", cluster=row.cluster, **filters)
        # Where not every job could be read, none that was seen is not none at all.
        return "–" if count is None or (row.answer and row.answer.source.unknown) else "0"

    return Column(key, title, value, cell, numeric=True)


def _pending(row: Row, outlook: Outlook | None = None) -> int | None:
    if row.answer is None:
        return None
    return row.answer.pending.get(outlook, 0) if outlook else sum(row.answer.pending.values())


def _longest_seconds(row: Row) -> float | None:
    job = row.answer and row.answer.longest_wait
    return (row.answer.taken_at - job.since).total_seconds() if row.answer and job and job.since else None


def _longest(row: Row) -> Content:
    if not (row.answer and row.answer.longest_wait):
        return "–"
    job = row.answer.longest_wait
    return link(age(job.since, row.answer.taken_at), "job", cluster=row.cluster, ref=job.ref)


def _idle_gpus(row: Row) -> float | None:
    idle = row.answer and row.answer.idle
    return float(idle.idle.value) if idle and is_gpu(idle.resource) else None


def _idle(row: Row) -> Content:
    idle = row.answer and row.answer.idle
    if not (idle and is_gpu(idle.resource)):
        return "–"
    free, whole = (amount(idle.resource, each, bare=True) for each in (idle.idle, idle.allocatable))
    return tag("span.amount", free, tag("span.muted", " of ", whole))
