"""What changed, on a time line above the count of waiting jobs."""

import streamlit as st

from dashboard.history.errors import HistoryError
from dashboard.history.records import ChangeOrder, ChangeType
from dashboard.model.words import plural
from dashboard.queries.changes import Filters, changes, queue_names, timeline
from dashboard.queries.errors import QueryError
from dashboard.queries.jobs import facet_values
from dashboard.ui.downloads import download_button
from dashboard.ui.filters import choose_many, page_of
from dashboard.ui.history.changes import COLUMNS, change_table
from dashboard.ui.history.controls import chosen_period, gap_note, without_history
from dashboard.ui.history.figures import timeline_figure
from dashboard.ui.markup import show, tag
from dashboard.ui.tables import csv_bytes
from dashboard.ui.viewer import ask, ask_history, viewer
from dashboard.ui.widgets import chart, heading, nothing, timestamp

PAGE_SIZE, MOST_EXPORTED = 50, 50_000


def chosen_filters(since: str, until: str) -> Filters:
    with st.container(horizontal=True, vertical_alignment="bottom", key="filters"):
        name = st.text_input("Name", key="name", bind="query-params", placeholder="A job, queue or node")
        queues = choose_many("Queue", "queue", ask(queue_names))
        namespaces = choose_many("Namespace", "namespace", ask(facet_values, (), "namespace"))
        types = choose_many("Type", "type", ChangeType)
    known = tuple(ChangeType(kind) for kind in types if kind in list(ChangeType))
    return Filters(name.strip(), since, until, known, tuple(namespaces), tuple(queues))


def draw() -> None:
    viewer().history()  # without one, the page has no filters to offer
    header = st.container()
    since, until, periods = chosen_period("30d" if st.query_params.get("name") else "24h")
    filters = chosen_filters(since, until)
    try:
        answer = ask_history(timeline, filters)
    except (QueryError, HistoryError) as error:
        with header:
            show(tag("div.row", heading("Changes", level=1), periods))
        show(nothing("Nothing to show", str(error)))
        return
    with header:
        start = timestamp(answer.since).removesuffix(" UTC")
        period = f"{plural(answer.total, 'change')} from {start} to {timestamp(answer.until)}"
        show(tag("div.row", heading("Changes", period, level=1), periods))
    figure, height = timeline_figure(answer)
    chart(figure, "timeline", "Changes by type over time, above the number of jobs waiting to start", height)
    places, pager = page_of(range(answer.total), PAGE_SIZE)
    order = next((each for each in ChangeOrder if each == st.query_params.get("sort")), ChangeOrder.NEWEST)
    found = ask_history(changes, filters, PAGE_SIZE, places[0], order).changes[::-1] if places else ()
    none = nothing("No change was observed", "That holds for this period and these filters.")
    show(gap_note(answer.gaps), change_table(found, answer.until, order) if found else none)
    if found:
        with st.container(horizontal=True, vertical_alignment="center", key="table-foot"):
            show(pager)
            download_button(
                "CSV" if answer.total <= MOST_EXPORTED else f"CSV of the newest {MOST_EXPORTED:,}",
                lambda: csv_bytes(ask_history(changes, filters, MOST_EXPORTED).changes, COLUMNS),
                "changes.csv",
            )


try:
    draw()
except HistoryError as error:
    show(heading("Changes", level=1), without_history(error))
