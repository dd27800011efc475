"""Who used what over a period, and how long jobs waited."""

from collections.abc import Callable
from datetime import timedelta

import streamlit as st

from dashboard.history.errors import HistoryError
from dashboard.model.quantity import is_bytes
from dashboard.model.words import duration, hours, is_gpu
from dashboard.queries.changes import queue_names
from dashboard.queries.errors import QueryError
from dashboard.queries.usage import QueueUsage, QueueWaits, UsageAnswer, totals, usage, use_over_time
from dashboard.ui.filters import choose_many
from dashboard.ui.history.controls import chosen_period, gap_note, without_history
from dashboard.ui.history.figures import hours_figure, use_figure, waits_figure
from dashboard.ui.links import link, object_link
from dashboard.ui.markup import Content, show, tag
from dashboard.ui.tables import Column, long_table
from dashboard.ui.viewer import ask, ask_history
from dashboard.ui.widgets import chart, heading, nothing, section, tile, tiles, timestamp

MOST_BARS = 10


def hours_column(key: str, title: str, value: Callable[[QueueUsage], float], resource: str) -> Column[QueueUsage]:
    return Column(
        key, title, value, lambda row: hours(resource, value(row)), total=lambda all: hours(resource, all), numeric=True
    )


def wait_column(key: str, title: str, value: Callable[[QueueWaits], float | None]) -> Column[QueueWaits]:
    def cell(row: QueueWaits) -> str:
        return "–" if (seconds := value(row)) is None else duration(timedelta(seconds=seconds))

    return Column(key, title, value, cell, numeric=True)


def count_column(key: str, title: str, value: Callable[[QueueWaits], int]) -> Column[QueueWaits]:
    return Column(key, title, value, total=lambda count: f"{count:,.0f}", numeric=True)


def queue_ref(row: QueueUsage) -> str:
    """Only Kueue's quota is by flavor."""
    return f"ClusterQueue/{row.queue}" if row.flavor else f"Queue/{row.queue}"


def queue_named(answer: UsageAnswer, name: str | None) -> Content:
    """Waits are counted by a queue's name alone, so a name that two schedulers use is no link."""
    refs = {queue_ref(row) for row in answer.usage if row.queue == name}
    return object_link(refs.pop(), name) if name and len(refs) == 1 else name or "(no queue)"


def key_figures(answer: UsageAnswer, resource: str) -> None:
    total = totals(answer, resource)
    noun = "GPU" if is_gpu(resource) else "CPU" if resource == "cpu" else resource
    idle = next((each for each in answer.idle if each.resource == resource), None)
    show(
        tiles(
            tile(
                f"{noun}-hours used",
                hours(resource, total.used_hours),
                f"of {hours(resource, total.nominal_hours)} of quota",
            ),
            tile(f"{noun}-hours borrowed", hours(resource, total.borrowed_hours), "above a queue's own quota"),
            tile(
                "Idle GPU-hours",
                hours(resource, idle.idle_hours),
                f"of {hours(resource, idle.allocatable_hours)} on all nodes",
            )
            if idle
            else None,
            tile("Still waiting", f"{total.still_waiting:,}", f"{total.started:,} started"),
            tile(
                "Evictions",
                f"{total.evictions:,}",
                link("See them", "changes", type="evicted", since=since, until=until, queue=queues)
                if total.evictions
                else None,
            ),
        )
    )


def resource_hours(answer: UsageAnswer, resource: str) -> None:
    unit, unit_name = (1024**3, "GiB") if is_bytes(resource) else (1, resource)
    rows = sorted((row for row in answer.usage if row.resource == resource), key=lambda row: -row.used_hours)
    section("Use over time", f"mean {unit_name} held, by queue; times are UTC")
    over_time = ask_history(use_over_time, answer, resource)
    chart(use_figure(answer, over_time, unit), "use", f"Mean use of {resource} over time, by queue", 280)
    section("Hours by queue", f"the largest {MOST_BARS} in the chart" if rows[MOST_BARS:] else None)
    shown = rows[:MOST_BARS]
    chart(hours_figure(shown, unit), "hours", f"Hours of {resource} used and borrowed, by queue", 80 + 26 * len(shown))
    columns: list[Column[QueueUsage]] = [
        Column("queue", "Queue", lambda row: row.queue, lambda row: object_link(queue_ref(row), row.queue)),
        Column(
            "flavor",
            "Flavor",
            lambda r: r.flavor,
            lambda r: r.flavor and object_link(f"ResourceFlavor/{r.flavor}", r.flavor),
        ),
        Column("resource", "", lambda row: row.resource),
        hours_column("usedHours", "Used", lambda row: row.used_hours, resource),
        hours_column("borrowedHours", "Borrowed", lambda row: row.borrowed_hours, resource),
        hours_column("nominalHours", "Nominal", lambda row: row.nominal_hours, resource),
    ]
    long_table(rows, columns, "usage", sort="-usedHours", size=20)


def waits(answer: UsageAnswer) -> None:
    section("Waits", "a job that still waits counts with its wait so far")
    longest = sorted(answer.waits, key=lambda row: -(row.p90_seconds or 0))[:MOST_BARS]
    chart(waits_figure(longest), "waits", "Median and 90th percentile of waits, by queue", 100 + 30 * len(longest))
    columns: list[Column[QueueWaits]] = [
        Column("queue", "Queue", lambda row: row.queue, lambda row: queue_named(answer, row.queue)),
        count_column("started", "Started", lambda row: row.started),
        count_column("stillWaiting", "Still waiting", lambda row: row.still_waiting),
        count_column("gaveUp", "Gave up", lambda row: row.gave_up),
        wait_column("p50Seconds", "Median", lambda row: row.p50_seconds),
        wait_column("p90Seconds", "90th percentile", lambda row: row.p90_seconds),
        count_column("evictions", "Evictions", lambda row: row.evictions),
    ]
    long_table(answer.waits, columns, "waits", sort="-p90Seconds", size=20, prefix="waits-")


since, until, periods = chosen_period("7d")
queues = st.query_params.get_all("queue")
try:
    answer = ask_history(usage, since, until, queues, trim=True)
    period = f"{duration(answer.observed)} observed from {timestamp(answer.since)}"
    show(tag("div.row", heading("Usage", period, level=1), periods))
    resources = sorted(
        {row.resource for row in answer.usage} | {each.resource for each in answer.idle},
        key=lambda r: (not is_gpu(r), r),
    )
    with st.container(horizontal=True, vertical_alignment="bottom", key="filters"):
        resource = st.selectbox("Resource", resources or ["cpu"], key="resource", bind="query-params")
        choose_many("Queue", "queue", ask(queue_names))
    show(gap_note(answer.gaps))
    if not answer.observed:
        show(nothing("None of this period was observed", "Choose a longer one."))
    else:
        key_figures(answer, resource)
        if resources:
            resource_hours(answer, resource)
        if answer.waits:
            waits(answer)
except HistoryError as error:
    show(heading("Usage", level=1), without_history(error))
except QueryError as error:
    show(tag("div.row", heading("Usage", level=1), periods), nothing("Nothing to show", str(error)))
