"""The charts of history. In each, time that was not observed is a grey band, and no line runs through it."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from math import sqrt

import plotly.graph_objects as go

from dashboard.history.records import ChangeType
from dashboard.queries.changes import TimelineAnswer
from dashboard.queries.periods import PeriodAnswer
from dashboard.queries.usage import QueueUsage, QueueWaits, UseOverTime
from dashboard.ui.palette import BORROWED, ERROR, FREE, GOOD, NOTICE, OWN, UNKNOWN, WAITING, WARNING, Meaning
from dashboard.ui.text import plotly_text

TYPES: Mapping[ChangeType, Meaning] = {
    ChangeType.EDITED: Meaning("Edited", WARNING.colour, "✎"),
    ChangeType.CREATED: Meaning("Created", WARNING.colour, "+"),
    ChangeType.DELETED: Meaning("Deleted", WARNING.colour, "−"),
    ChangeType.EVICTED: Meaning("Evicted", ERROR.colour, "✕"),
    ChangeType.CAUSE_CHANGED: Meaning("New cause", WAITING.colour, WAITING.sign),
    ChangeType.SUBMITTED: Meaning("Submitted", UNKNOWN.colour, "○"),
    ChangeType.ADMITTED: Meaning("Admitted", OWN.colour, "●"),
    ChangeType.STARTED: Meaning("Started", GOOD.colour, "▶"),
    ChangeType.ENDED: Meaning("Ended", UNKNOWN.colour, "■"),
}
_QUEUE_COLOURS = (
    OWN.colour,
    WARNING.colour,
    GOOD.colour,
    BORROWED.colour,
    NOTICE.colour,
    "#C9B458",
    "#8C6BB1",
    "#6B7280",
)
_LANE_PIXELS, _COUNT_PIXELS, _MOST_BANDS = 22, 150, 60
# It is placed by the figure's edge. Placed by the plot's, it covers the first bar after a change of width.
_LEGEND = {"orientation": "h", "yref": "container", "y": 1, "yanchor": "top", "x": 0, "traceorder": "normal"}


def timeline_figure(answer: TimelineAnswer) -> tuple[go.Figure, int]:
    """Returns a lane of marks for each type of change above the count of waiting jobs, and the height that it needs."""
    lanes = [kind for kind in TYPES if kind in answer.counts]
    height = _LANE_PIXELS * len(lanes) + _COUNT_PIXELS
    middles, largest = _middles(answer.edges), max((max(each) for each in answer.counts.values()), default=1)
    figure = go.Figure()
    for kind in lanes:
        marks = [(time, count) for time, count in zip(middles, answer.counts[kind], strict=True) if count]
        is_edit = TYPES[kind].colour == WARNING.colour
        figure.add_scatter(
            x=[time for time, _ in marks],
            y=[TYPES[kind].label] * len(marks),
            customdata=[count for _, count in marks],
            mode="markers",
            marker={
                "color": TYPES[kind].colour,
                "symbol": "diamond" if is_edit else "circle",
                "size": [11 if is_edit else 4 + 6 * sqrt(count / largest) for _, count in marks],
            },
            hovertemplate="%{y}: %{customdata:,}<br>about %{x|%b %d %H:%M:%S}<extra></extra>",
            yaxis="y2",
        )
    line = {"color": WAITING.colour, "shape": "hv"}
    hover = "%{y:,} waiting<br>%{x|%b %d %H:%M:%S}<extra></extra>"
    figure.add_scatter(x=answer.edges, y=answer.waiting, mode="lines", line=line, hovertemplate=hover)
    split, most = (_COUNT_PIXELS - 40) / (height - 40), max(filter(None, answer.waiting), default=1)
    figure.update_layout(
        showlegend=False,
        yaxis={
            "domain": [0, split * 0.92],
            "title": "Jobs waiting",
            "range": [0, most * 1.1],
            "dtick": 1 if most < 5 else None,
        },
        yaxis2={
            "domain": [min(split, 0.99), 1],
            "type": "category",
            "range": [len(lanes) - 0.5, -0.5],
            "anchor": "x",
            "dtick": 1,
        },
    )
    return _on_time_axis(figure, answer), height


def use_figure(answer: PeriodAnswer, use: UseOverTime, unit: float) -> go.Figure:
    """`unit` is how many of the resource's base units the axis counts as one."""
    figure = go.Figure()
    for (name, values), colour in zip(use.queues.items(), _QUEUE_COLOURS, strict=False):
        figure.add_bar(
            x=_middles(use.edges),
            y=[value and value / unit for value in values],
            name=plotly_text(name),
            marker_color=colour,
            hovertemplate="%{y:,.3~f}<br>about %{x|%b %d %H:%M}",
        )
    if use.idle:
        line = {"color": ERROR.colour, "dash": "dot", "shape": "hvh"}
        figure.add_scatter(x=_middles(use.edges), y=use.idle, name="idle on the nodes", mode="lines", line=line)
    figure.update_layout(barmode="stack", bargap=0.05, showlegend=True, legend=_LEGEND)
    return _on_time_axis(figure, answer)


def hours_figure(rows: Sequence[QueueUsage], unit: float) -> go.Figure:
    """Returns a bar for each queue and flavor: its own quota used, what it borrowed, and its own left unused."""
    names = [plotly_text(f"{row.queue} · {row.flavor}" if row.flavor else row.queue) for row in rows]
    parts = (
        (OWN, "Own quota", [row.own_hours for row in rows]),
        (BORROWED, "Borrowed", [row.borrowed_hours for row in rows]),
        (FREE, "Own quota unused", [row.unused_hours for row in rows]),
    )
    figure = go.Figure()
    for meaning, label, hours in parts:
        marker = {"color": meaning.colour, "pattern_shape": meaning.pattern}
        figure.add_bar(y=names, x=[each / unit for each in hours], name=label, orientation="h", marker=marker)
    figure.update_layout(barmode="stack", legend=_LEGEND, yaxis={"type": "category", "autorange": "reversed"})
    return figure


def waits_figure(rows: Sequence[QueueWaits]) -> go.Figure:
    longest = max(row.p90_seconds or 0 for row in rows)
    unit, word = (3600, "hours") if longest > 7200 else (60, "minutes") if longest > 180 else (1, "seconds")
    names, figure = [plotly_text(row.queue or "(no queue)") for row in rows], go.Figure()
    for label, colour, seconds in (
        ("Median", WAITING.colour, [row.p50_seconds for row in rows]),
        ("90th percentile", OWN.colour, [row.p90_seconds for row in rows]),
    ):
        figure.add_bar(
            y=names, x=[(each or 0) / unit for each in seconds], name=label, orientation="h", marker_color=colour
        )
    figure.update_layout(legend=_LEGEND, xaxis_title=word, yaxis={"type": "category", "autorange": "reversed"})
    return figure


def _middles(edges: Sequence[datetime]) -> list[datetime]:
    return [start + (end - start) / 2 for start, end in pairwise(edges)]


def _on_time_axis(figure: go.Figure, answer: PeriodAnswer) -> go.Figure:
    longest = sorted(answer.gaps, key=lambda gap: gap.since - gap.until)[:_MOST_BANDS]
    band = {
        "type": "rect",
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "fillcolor": "rgba(138, 147, 163, 0.25)",
        "line_width": 0,
    }
    shapes = [
        band | {"x0": gap.since, "x1": gap.until} | ({"label": {"text": "not observed"}} if is_wide else {})
        for gap in longest
        for is_wide in [gap.until - gap.since > (answer.until - answer.since) / 4]
    ]
    return figure.update_layout(shapes=shapes, xaxis={"type": "date", "range": [answer.since, answer.until]})
