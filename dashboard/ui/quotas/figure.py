"""A tree of queues as one Plotly figure: on each line a name, a bar, and numbers that link to their derivation."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate

import plotly.graph_objects as go
import streamlit as st

from dashboard.model.quantity import format_quantity
from dashboard.model.words import human, number, printable
from dashboard.ui.markup import Html, show, tag
from dashboard.ui.meanings import BORROWED, FREE, OWN, Meaning
from dashboard.ui.text import plotly_text
from dashboard.ui.widgets import swatch

Amount = int | Fraction
_ROW, _HEAD, _INDENT = 30, 26, 15
_NAME_LETTER, _LETTER, _NOTE_LETTER = 7.2, 6.6, 5.6
_NARROWEST = 780
"""The figure's width on a 1280-pixel screen, at which all text must fit. Sizes here are in pixels."""
_LONGEST_NAME, _DEEPEST = 24, 8
_DWARFED = 8
"""Parents so many times larger than every queue get a scale of their own."""
_GREY = "rgba(138, 147, 163, 0.7)"
_INK = "#1B2330"
"""The style sheet turns it light in the dark theme."""
_CHOSEN = "rgba(95, 135, 238, 0.16)"


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    hover: str = ""
    href: str = ""
    meaning: Meaning | None = None


@dataclass(frozen=True, slots=True)
class Line:
    name: Cell
    depth: int
    parts: Sequence[tuple[Meaning, Amount]]
    cells: Mapping[str, Cell]
    """By column."""
    parent: bool = False
    chosen: bool = False
    mark: Amount | None = None
    notes: Sequence[str] = ()
    """Drawn after the bar: the first two, where there is room."""

    @property
    def length(self) -> Amount:
        return max(sum(amount for _, amount in self.parts), self.mark or 0)


def amount_cell(resource: str, value: Amount, why: str, href: str, meaning: Meaning | None = None) -> Cell:
    return Cell(number(resource, value), f"{why} Exactly {format_quantity(resource, value)}.".strip(), href, meaning)


def draw_tree(lines: Sequence[Line], columns: Sequence[str], resource: str, key: str, mark: str = "") -> None:
    """`mark` names what the lines' marks stand for."""
    st.plotly_chart(
        tree_figure(lines, columns, resource),
        key=f"tree-{key}",
        alt="The queues as a tree, each with a bar of its use and with its numbers",
        config={"displayModeBar": False},
    )
    show(_legend(lines, mark))


def tree_figure(lines: Sequence[Line], columns: Sequence[str], resource: str) -> go.Figure:
    scales, edges = _scales(lines), _edges(lines, columns)
    left = max(_indent(line) + round(len(_shortened(line.name.text)) * _NAME_LETTER) for line in lines) + 28
    right = max(edges.values()) + 6
    width = max(_NARROWEST - left - right, 1)
    noted = {y: line for y, line in enumerate(lines) if 0 < _note_width(line) < width * 0.45}
    end = max([1.01, *(float(n.length / scales[y]) / (1 - _note_width(n) / width) for y, n in noted.items())])
    texts = [
        *(_text(column, 1, edge, 0, size=12) | {"yshift": _HEAD + 2} for column, edge in edges.items()),
        *(text for y, line in enumerate(lines) for text in _texts(line, y, edges, left)),
        *(_note(line, y, scales[y]) for y, line in noted.items()),
    ]
    bands = [
        _shape("rect", x0=-left, x1=4000, y0=y - 0.5, y1=y + 0.5, fillcolor=_CHOSEN, line={"width": 0})
        for y, line in enumerate(lines)
        if line.chosen
    ]
    layout = {
        "height": len(lines) * _ROW + _HEAD,
        "margin": {"l": left, "r": right, "t": _HEAD, "b": 0, "autoexpand": False},
        "xaxis": {"visible": False, "fixedrange": True, "range": (0, end)},
        "yaxis": {"visible": False, "fixedrange": True, "range": (len(lines) - 0.5, -0.5)},
        "barmode": "stack",
        "dragmode": False,
        "showlegend": False,
        "plot_bgcolor": "rgba(0, 0, 0, 0)",
        "hoverlabel": {"align": "left"},
        "annotations": texts,
        "shapes": [*bands, *_branches(lines, left)],
    }
    bars = [_bar(lines, scales, meaning, resource, _LETTER * end / width) for meaning in _meanings(lines)]
    return go.Figure([*bars, _marks(lines, scales)], layout)


def _meanings(lines: Sequence[Line]) -> list[Meaning]:
    """Those that are drawn, in the order of a bar's parts."""
    drawn = {meaning for line in lines for meaning, amount in line.parts if amount}
    return [meaning for meaning, _ in max((line.parts for line in lines), key=len) if meaning in drawn]


def _parents_dwarf(lines: Sequence[Line]) -> bool:
    queues = max((line.length for line in lines if not line.parent), default=0)
    return 0 < queues * _DWARFED < max(line.length for line in lines)


def _scales(lines: Sequence[Line]) -> list[Amount]:
    """What the whole axis stands for on each line."""
    apart = _parents_dwarf(lines)
    shared = max(line.length for line in lines if not (apart and line.parent))
    return [(line.length if apart and line.parent else shared) or 1 for line in lines]


def _edges(lines: Sequence[Line], columns: Sequence[str]) -> dict[str, int]:
    """Where each column of numbers ends, counted from the bars."""
    cells = ((column, [line.cells[column] for line in lines if column in line.cells]) for column in columns)
    letters = (max([len(name), *(len(cell.text) + 3 * bool(cell.meaning) for cell in each)]) for name, each in cells)
    return dict(zip(columns, accumulate(round(count * _LETTER) + 12 for count in letters), strict=True))


def _note_width(line: Line) -> float:
    return max(map(len, line.notes[:2]), default=0) * _NOTE_LETTER


def _note(line: Line, y: int, scale: Amount) -> dict[str, object]:
    text = _text("<br>".join(map(plotly_text, line.notes[:2])), 0, 3, y, size=11)
    return text | {"xref": "x", "x": float(line.length / scale), "xanchor": "left", "align": "left"}


def _legend(lines: Sequence[Line], mark: str) -> Html:
    marked = mark and any(line.mark is not None for line in lines)
    return tag(
        "div.row.small.legend",
        map(swatch, _meanings(lines)),
        tag("span", tag("b", "▏"), mark) if marked else None,
        tag("span.muted", "Bold lines are not to scale.") if _parents_dwarf(lines) else None,
    )


def _bar(lines: Sequence[Line], scales: Sequence[Amount], meaning: Meaning, resource: str, letter: float) -> go.Bar:
    """`letter` is how much of the axis one character of a label takes."""
    amounts = [dict(line.parts).get(meaning, 0) for line in lines]
    shares = [float(amount / scale) for amount, scale in zip(amounts, scales, strict=True)]
    labels = [number(resource, amount) for amount in amounts]
    return go.Bar(
        name=meaning.label,
        x=shares,
        y=list(range(len(lines))),
        orientation="h",
        width=0.66,
        marker={
            "color": meaning.colour,
            "line": {"width": 0},
            "pattern": {"shape": meaning.pattern, "fillmode": "overlay", "fgcolor": "white", "fgopacity": 0.3},
        },
        text=[
            label if share > (len(label) + 0.5) * letter else "" for label, share in zip(labels, shares, strict=True)
        ],
        textposition="inside",
        insidetextanchor="middle",
        textangle=0,
        constraintext="none",
        textfont={"size": 12, "color": {OWN.colour: "white", FREE.colour: _INK}.get(meaning.colour, "#10141B")},
        customdata=[
            _wrapped(f"{line.name.text}: {human(resource, amount)}. {meaning.explanation}") if amount else ""
            for line, amount in zip(lines, amounts, strict=True)
        ],
        hovertemplate="%{customdata}<extra></extra>",
    )


def _marks(lines: Sequence[Line], scales: Sequence[Amount]) -> go.Scatter:
    marked = {y: float(line.mark / scales[y]) for y, line in enumerate(lines) if line.mark is not None}
    marker = {"symbol": "line-ns", "size": 19, "line": {"width": 2.5}}
    return go.Scatter(
        x=list(marked.values()), y=list(marked), mode="markers", marker=marker, hoverinfo="skip", cliponaxis=False
    )


def _texts(line: Line, y: int, edges: Mapping[str, int], left: int) -> Iterator[dict[str, object]]:
    name = _markup(line.name, _shortened(line.name.text), line.parent)
    yield _text(name, 0, _indent(line) - left + 4, y, line.name.hover, size=14) | {"xanchor": "left"}
    for column, edge in edges.items():
        if cell := line.cells.get(column):
            text = _markup(cell, cell.text, line.parent or cell.meaning is BORROWED)
            yield _text(text, 1, edge, y, cell.hover)


def _markup(cell: Cell, shown: str, bold: bool) -> str:
    text = plotly_text(f"{cell.meaning.sign} {shown}" if cell.meaning else shown)
    text = f"<b>{text}</b>" if bold else text
    return f'<a href="{cell.href}" target="_self">{text}</a>' if cell.href else text


def _text(text: str, side: int, shift: int, y: int, hover: str = "", size: int = 13) -> dict[str, object]:
    """`shift` is in pixels from the left (0) or right (1) `side` of the bars."""
    place = {"xref": "paper", "x": side, "xshift": shift, "xanchor": "right", "y": y, "showarrow": False}
    return {"text": text, "font": {"size": size}, "hovertext": _wrapped(hover) or None, **place}


def _branches(lines: Sequence[Line], left: int) -> list[dict[str, object]]:
    last_at: dict[int, int] = {}
    strokes = []
    for y, line in enumerate(lines):
        last_at[line.depth] = y
        if line.depth - 1 in last_at:
            x = _indent(line) - left - _INDENT + 10
            strokes.append(f"M{x},{last_at[line.depth - 1] + 0.36}L{x},{y}L{x + 8},{y}")
    return [_shape("path", path="".join(strokes), line={"color": _GREY, "width": 1})] if strokes else []


def _shape(kind: str, **geometry: object) -> dict[str, object]:
    return {"type": kind, "xref": "paper", "xsizemode": "pixel", "xanchor": 0, "layer": "below", **geometry}


def _indent(line: Line) -> int:
    return min(line.depth, _DEEPEST) * _INDENT


def _shortened(name: str) -> str:
    """Names that share a prefix still differ at their end."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def _wrapped(sentence: str) -> str:
    return "<br>".join(map(plotly_text, textwrap.wrap(printable(sentence), 56)))
