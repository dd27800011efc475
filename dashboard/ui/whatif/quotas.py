"""Before and after, for each queue's guarantee and ceiling."""

from collections import Counter
from collections.abc import Iterable, Sequence

import plotly.graph_objects as go
import streamlit as st
from plotly.subplots import make_subplots

from dashboard.model.words import plural
from dashboard.queries.cohorts import QuotaView
from dashboard.queries.shares import ShareView
from dashboard.queries.whatif import FIGURES_MEAN, BeforeAfter, Figure, WhatIfAnswer, figures
from dashboard.ui.links import object_link
from dashboard.ui.markup import Content, show, tag
from dashboard.ui.tables import Column, long_table
from dashboard.ui.text import plotly_text
from dashboard.ui.widgets import amount, chart, heading

QuotaChange = BeforeAfter[QuotaView] | BeforeAfter[ShareView]

_MOMENTARY = {"Used", "Available", "Allocated"}
"""The figures that move with every job, whatever a queue is promised."""
_PAGE = 10
_MOST_BARS = 8
_BEFORE, _AFTER = "rgba(134, 112, 204, 0.35)", "#8670CC"
"""A hue that means nothing else on any page."""


def quota_changes(answer: WhatIfAnswer) -> None:
    _draw("Kueue", "Assured", "Ceiling", answer.quotas)
    _draw("Volcano", "Guarantee", "Limit", answer.volcano_queues)


def _draw(scheduler: str, floor: str, ceiling: str, changes: Iterable[QuotaChange]) -> None:
    moved = [(change, {name for name, (old, new) in figures(change).items() if old != new}) for change in changes]
    moved.sort(key=lambda each: each[1].isdisjoint({"Nominal", floor}))
    lasting = [change for change, names in moved if names - _MOMENTARY]
    passing = [change for change, names in moved if names and names <= _MOMENTARY]
    if lasting:
        queues = plural(len({change.latest.ref for change in lasting}), "queue")
        show(heading(f"{scheduler}: the least and the most that each queue can get", queues))
        _chart(scheduler, (floor, ceiling), lasting)
        _table(lasting, f"{scheduler.lower()}-")
    if passing:
        label = f"{scheduler}: {plural(len(passing), 'quota')} whose use or availability alone would change"
        with st.expander(label, key=f"{scheduler}-use"):
            _table(passing, f"{scheduler.lower()}-use-")


def _table(changes: Sequence[QuotaChange], prefix: str) -> None:
    columns: list[Column[QuotaChange]] = [
        Column("queue", "Queue", _name, lambda change: object_link(change.latest.ref, _name(change))),
        Column("resource", "Resource", _what),
        *map(_column, figures(changes[0])),
    ]
    long_table(changes, columns, f"{prefix}quotas", size=_PAGE, prefix=prefix, export_from=_PAGE)


def _column(name: str) -> Column[QuotaChange]:
    def written(change: QuotaChange) -> str:
        return " → ".join(
            dict.fromkeys(each if isinstance(each, str) else each.quantity for each in figures(change)[name])
        )

    def cell(change: QuotaChange) -> Content:
        old, new = (
            n if isinstance(n, str) else amount(change.latest.resource, n, bare=True) for n in figures(change)[name]
        )
        return tag("span.muted", new) if old == new else tag("span.amount", old, " → ", tag("b", new))

    def order(change: QuotaChange) -> float | None:
        after = figures(change)[name][1]
        return None if isinstance(after, str) else float(after.value)

    return Column(name.lower(), name, written, cell, order, numeric=True, help=FIGURES_MEAN.get(name, ""))


def _name(change: QuotaChange) -> str:
    return change.latest.ref.partition("/")[2]


def _what(change: QuotaChange) -> str:
    quota = change.latest
    return f"{quota.resource} on {quota.flavor}" if isinstance(quota, QuotaView) else quota.resource


def _chart(scheduler: str, columns: Sequence[str], changes: Sequence[QuotaChange]) -> None:
    """Draws the resource that changes for most queues. One queue's change reads better in the table."""
    ((what, count),) = Counter(map(_what, changes)).most_common(1)
    if count < 2:
        return
    shown = [change for change in changes if _what(change) == what][:_MOST_BARS]
    figure = make_subplots(1, 2, shared_yaxes=True, horizontal_spacing=0.04)
    queues = [plotly_text(_name(change)) for change in shown]
    for column, name in enumerate(columns, 1):
        for side, (label, colour) in enumerate((("Before", _BEFORE), ("After", _AFTER))):
            bars = _bars(queues, [figures(change)[name][side] for change in shown], shown[0].latest.resource)
            bars.update(name=label, marker_color=colour, offsetgroup=label, showlegend=column == 1)
            figure.add_trace(bars, 1, column)
        figure.update_xaxes(title={"text": name, "standoff": 4}, showticklabels=False, row=1, col=column)
    figure.update_xaxes(showgrid=False, side="top", matches="x")
    figure.update_yaxes(autorange="reversed", type="category")
    figure.update_layout(legend={"orientation": "h", "y": 0, "yanchor": "top", "itemclick": False})
    some = f", the first {len(shown)} of {count:,} queues" * (count > len(shown))
    show(tag("p.small.muted", f"Before and after, for {what}{some}"))
    chart(figure, f"{scheduler} chart", f"{' and '.join(columns)}, before and after", 70 + 40 * len(shown))


def _bars(queues: Sequence[str], values: Sequence[Figure], resource: str) -> go.Bar:
    return go.Bar(
        y=queues,
        x=[0 if isinstance(value, str) else float(value.value) for value in values],
        text=[value if isinstance(value, str) else value.number(resource) for value in values],
        orientation="h",
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
