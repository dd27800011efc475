"""Before and after, for each queue's guarantee and ceiling."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Generic, TypeVar

import plotly.graph_objects as go
import streamlit as st
from plotly.subplots import make_subplots

from dashboard.diagnosis.schedulers.kueue.quotas import QueueQuota
from dashboard.diagnosis.schedulers.volcano.queues import QueueShare
from dashboard.model.words import number, plural
from dashboard.ui.filters import paged
from dashboard.ui.glossary import term
from dashboard.ui.links import queue_link
from dashboard.ui.markup import Content, show, tag
from dashboard.ui.text import plotly_text
from dashboard.ui.widgets import amount, chart, heading, table
from dashboard.whatif.compare import Change, WhatIf

Row = TypeVar("Row", QueueQuota, QueueShare)
Figure = int | Fraction | str
"""Text where there is no amount."""

_PAGE = 10
_MOST_BARS = 8
_BEFORE, _AFTER = "rgba(134, 112, 204, 0.35)", "#8670CC"
"""A hue that means nothing else on any page."""


class _Scheduler(Generic[Row]):
    def __init__(
        self,
        name: str,
        place: Callable[[Row], tuple[str, str]],
        promised: Mapping[str, Callable[[Row], Figure]],
        momentary: Mapping[str, Callable[[Row], Figure]],
    ) -> None:
        """`place` is a row's queue and flavor. The first and the last of `promised` are its floor and its ceiling."""
        self.name = name
        self.place: Callable[[Row], tuple[str, str]] = place
        self.promised: Mapping[str, Callable[[Row], Figure]] = promised
        self.columns: Mapping[str, Callable[[Row], Figure]] = {**promised, **momentary}

    def draw(self, changes: Sequence[Change[Row]]) -> None:
        lasting = [change for change in changes if _moves(change, self.promised)]
        floor = next(iter(self.promised))
        lasting.sort(key=lambda change: not _moves(change, {floor: self.promised[floor]}))
        passing = [change for change in changes if _moves(change, self.columns) and not _moves(change, self.promised)]
        if lasting:
            queues = {self.place(change.latest)[0] for change in lasting}
            show(heading(f"{self.name}: guarantees and ceilings", plural(len(queues), "queue")))
            self._chart(lasting)
            self._table(lasting, f"{self.name.lower()}-page")
        if passing:
            label = f"{self.name}: {plural(len(passing), 'quota')} whose use or availability alone would change"
            with st.expander(label, key=f"{self.name}-use"):
                self._table(passing, f"{self.name.lower()}-use-page")

    def _table(self, changes: Sequence[Change[Row]], key: str) -> None:
        place = st.container()
        rows = [self._row(change) for change in paged(changes, _PAGE, key=key)]
        with place:
            show(tag("div.small", table(("Queue", "Resource", *map(_column, self.columns)), rows)))

    def _row(self, change: Change[Row]) -> Sequence[Content]:
        cells: list[Content] = [_cell(change, figure) for figure in self.columns.values()]
        return queue_link(self.place(change.latest)[0]), self._what(change.latest), *cells

    def _what(self, row: Row) -> str:
        return " on ".join(filter(None, (row.resource, self.place(row)[1])))

    def _chart(self, changes: Sequence[Change[Row]]) -> None:
        """Of the resource that changes for most queues. One queue's change reads better in the table."""
        ((what, count),) = Counter(self._what(change.latest) for change in changes).most_common(1)
        if count < 2:
            return
        shown = [change for change in changes if self._what(change.latest) == what][:_MOST_BARS]
        floor, *_, ceiling = self.promised
        figure = make_subplots(1, 2, shared_yaxes=True, horizontal_spacing=0.04)
        queues = [plotly_text(self.place(change.latest)[0]) for change in shown]
        for column, name in enumerate((floor, ceiling), 1):
            for label, colour, rows in (
                ("Before", _BEFORE, [change.before for change in shown]),
                ("After", _AFTER, [change.after for change in shown]),
            ):
                values = [self.promised[name](row) if row else "none" for row in rows]
                bars = _bars(queues, values, shown[0].latest.resource)
                bars.update(name=label, marker_color=colour, offsetgroup=label, showlegend=column == 1)
                figure.add_trace(bars, 1, column)
            figure.update_xaxes(title={"text": name, "standoff": 4}, showticklabels=False, row=1, col=column)
        figure.update_xaxes(showgrid=False, side="top", matches="x")
        figure.update_yaxes(autorange="reversed", type="category")
        figure.update_layout(legend={"orientation": "h", "y": 0, "yanchor": "top", "itemclick": False})
        some = f", the first {len(shown)} of {count:,} queues" * (count > len(shown))
        show(tag("p.small.muted", f"Before and after, for {what}{some}"))
        chart(figure, f"{self.name} chart", f"{floor} and {ceiling}, before and after", 70 + 40 * len(shown))


def _known(value: int | Fraction | None) -> Figure:
    return "not known" if value is None else value


_KUEUE = _Scheduler[QueueQuota](
    "Kueue",
    lambda row: (row.cluster_queue, row.flavor),
    {
        "Nominal quota": lambda row: row.nominal,
        "Never lent": lambda row: row.kept if row.cohort else row.nominal,
        "Not reclaimable": lambda row: row.guarantee.unreclaimable,
        "Ceiling": lambda row: row.ceiling,
    },
    {
        "Used": lambda row: row.used,
        "Available": lambda row: row.available,
    },
)
_VOLCANO = _Scheduler[QueueShare](
    "Volcano",
    lambda row: (row.queue, ""),
    {
        "Guarantee": lambda row: row.guarantee,
        "Deserved": lambda row: _known(row.deserved),
        "Ceiling": lambda row: "no limit" if row.unlimited else _known(row.limit),
    },
    {"Allocated": lambda row: _known(row.allocated)},
)


def quota_changes(result: WhatIf) -> None:
    _KUEUE.draw(result.quotas)
    _VOLCANO.draw(result.volcano_queues)


def _column(name: str) -> Content:
    if name == "Not reclaimable":
        return tag("abbr.term", name, title="Its own quota that others use and that it cannot take back.")
    return term(name.lower(), name) if name in ("Nominal quota", "Ceiling", "Deserved") else name


def _moves(change: Change[Row], figures: Mapping[str, Callable[[Row], Figure]]) -> bool:
    before, after = change.before, change.after
    return not (before and after) or any(figure(before) != figure(after) for figure in figures.values())


def _cell(change: Change[Row], figure: Callable[[Row], Figure]) -> Content:
    old, new = (figure(row) if row else "none" for row in (change.before, change.after))

    def shown(value: Figure) -> Content:
        return value if isinstance(value, str) else amount(change.latest.resource, value, bare=True)

    return tag("span.muted", shown(new)) if old == new else tag("span.amount", shown(old), " → ", tag("b", shown(new)))


def _bars(queues: Sequence[str], values: Sequence[Figure], resource: str) -> go.Bar:
    return go.Bar(
        y=queues,
        x=[0 if isinstance(value, str) else float(value) for value in values],
        text=[value if isinstance(value, str) else number(resource, value) for value in values],
        orientation="h",
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
