"""The fleet as a heat map: a column for each node and a row for each zone, wrapped into bands like lines of text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil

import plotly.graph_objects as go
from plotly.colors import hex_to_rgb

from dashboard.model.words import listed
from dashboard.queries.nodes import NodeView, fullest
from dashboard.ui.palette import UNKNOWN, USED, WARNING
from dashboard.ui.text import plotly_text

MOST_CELLS = 4000
# Up to so many nodes, cells show their figure; columns show their name; there is one band.
_LABELLED, _NAMED, _PER_BAND = 20, 60, 100
_UPRIGHT, _TICK_LENGTH = 8, 18
_DARK_CELL = 0.85


@dataclass(frozen=True, slots=True)
class HeatCell:
    row: str
    share: float | None
    detail: str
    sign: str = ""


Holders = Mapping[tuple[str, str], Sequence[str]]
Column = tuple[str, Sequence[HeatCell]]


def columns_of(
    nodes: Sequence[NodeView], resource: str, *, zones: bool, holders: Holders | None = None
) -> list[Column]:
    """The first nodes that make up MOST_CELLS, which bounds what is sent to the browser."""
    columns: list[Column] = []
    depth = 1
    for node in nodes:
        cells = _zone_cells(node, resource) if zones else [_node_cell(node, resource)]
        if holders:
            places = [zone.name for zone in node.zones] if zones else [""]
            cells = [_held(cell, holders.get((node.node, place))) for cell, place in zip(cells, places, strict=True)]
        depth = max(depth, len(cells))
        if depth * (len(columns) + 1) > MOST_CELLS:
            break
        columns.append((node.node, cells))
    return columns


def is_labelled(columns: Sequence[Column]) -> bool:
    return len(columns) <= _LABELLED


def heat_map(columns: Sequence[Column]) -> tuple[go.Figure, int]:
    """The figure and the height that it needs."""
    labelled, named = is_labelled(columns), len(columns) <= _NAMED
    width = min(len(columns), _PER_BAND)
    depth = max(len(cells) for _, cells in columns)
    pitch = depth + (depth > 1)  # an empty row keeps each node's zones together
    bands = ceil(len(columns) / width)
    rows = (bands - 1) * pitch + depth
    placed = [
        (position % width, position // width * pitch + row, name, cell)
        for position, (name, cells) in enumerate(columns)
        for row, cell in enumerate(cells)
    ]
    shares: list[list[int | None]] = [[None] * width for _ in range(rows)]
    hover = [[""] * width for _ in range(rows)]
    for x, y, name, cell in placed:
        shares[y][x] = None if cell.share is None else round(cell.share * 100)
        hover[y][x] = plotly_text(f"{name}, {cell.row}: {cell.detail}")
    figure = go.Figure(_cells(shares, hover, gap=3 if labelled else 1))
    marks = [(x, y, cell, label) for x, y, _, cell in placed if (label := _label(cell, labelled))]
    figure.add_traces([_labels(marks, dark=dark, size=13 if named else 9) for dark in (False, True)])
    plain = {"showgrid": False, "zeroline": False, "showline": False}
    figure.update_xaxes(plain, range=(-0.5, max(width, _UPRIGHT) - 0.5), showticklabels=named)
    figure.update_yaxes(plain, range=(rows - 0.5, -0.5))
    if named:
        ticks = [plotly_text(_shortened(name)) for name, _ in columns]
        figure.update_xaxes(
            tickvals=list(range(width)), ticktext=ticks, side="top", tickangle=0 if width <= _UPRIGHT else -45
        )
    figure.update_yaxes(_row_ticks(columns, bands, width, pitch))
    if named:
        return figure, max(rows, 2) * 32 + (50 if width <= _UPRIGHT else 110)
    return figure, max(rows * (22 if bands < 3 else 11), 110)


def _held(cell: HeatCell, jobs: Sequence[str] | None) -> HeatCell:
    return replace(cell, detail=f"{cell.detail}; devices held by {listed(jobs)}") if jobs else cell


def _zone_cells(node: NodeView, resource: str) -> list[HeatCell]:
    cells = []
    for zone in node.zones:
        row, use = f"NUMA {zone.name}", fullest(zone.pinned, resource)
        share, detail = (use.share, use.text) if use else (None, "none to give")
        if "stale" in node.flags:
            cells.append(HeatCell(row, share, f"{detail}; stale", UNKNOWN.sign))
        elif zone.stranded:
            cells.append(HeatCell(row, share, f"{detail}; stranded capacity", WARNING.sign))
        else:
            cells.append(HeatCell(row, share, detail))
    return cells


def _node_cell(node: NodeView, resource: str) -> HeatCell:
    use = fullest(node.requested, resource)
    return (
        HeatCell("whole node", use.share, f"{use.text} requested") if use else HeatCell("whole node", None, "not known")
    )


def _cells(shares: Sequence[Sequence[int | None]], hover: Sequence[Sequence[str]], gap: int) -> go.Heatmap:
    # One hue that fades into the page, so that fuller stands out more in both themes.
    red, green, blue = hex_to_rgb(USED.colour)
    return go.Heatmap(
        z=shares,
        customdata=hover,
        hovertemplate="%{customdata}<extra>%{z}%</extra>",
        hoverongaps=False,
        zmin=0,
        zmax=100,
        xgap=gap,
        ygap=gap,
        colorscale=[(stop, f"rgba({red},{green},{blue},{alpha})") for stop, alpha in ((0, 0.1), (0.7, 0.45), (1, 1))],
        colorbar={"thickness": 10, "ticksuffix": "%", "tickvals": (0, 50, 100), "len": 1, "outlinewidth": 0},
    )


def _label(cell: HeatCell, labelled: bool) -> str:
    if not labelled:
        return cell.sign
    return f"{cell.sign} {'–' if cell.share is None else format(cell.share, '.0%')}".strip()


def _labels(marks: Sequence[tuple[int, int, HeatCell, str]], *, dark: bool, size: int) -> go.Scatter:
    chosen = [mark for mark in marks if ((mark[2].share or 0) >= _DARK_CELL) == dark]
    return go.Scatter(
        x=[mark[0] for mark in chosen],
        y=[mark[1] for mark in chosen],
        text=[mark[3] for mark in chosen],
        mode="text",
        textfont={"size": size, "color": "white" if dark else None},
        hoverinfo="skip",
        showlegend=False,
    )


def _row_ticks(columns: Sequence[Column], bands: int, width: int, pitch: int) -> dict[str, object]:
    """One band names its zones; several give their nodes' ranks."""
    if bands > 1:
        ranks = [f"{band * width + 1:,}–{min((band + 1) * width, len(columns)):,}" for band in range(bands)]
        middle = max(pitch - 2, 0) / 2
        step = 1 if pitch > 1 else 2
        return {"tickvals": [band * pitch + middle for band in range(bands)][::step], "ticktext": ranks[::step]}
    rows = [cell.row for cell in max((cells for _, cells in columns), key=len)]
    return {"tickvals": list(range(len(rows))), "ticktext": rows}


def _shortened(name: str) -> str:
    """Nodes' names mostly differ at the end of their first label."""
    host = name.partition(".")[0]
    return host if len(host) <= _TICK_LENGTH else f"…{host[1 - _TICK_LENGTH :]}"
