"""The one long table: it sorts by any column, keeps its order and page in the address, and exports."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

import pandas as pd
import streamlit as st

from dashboard.model.words import spreadsheet_text
from dashboard.ui.downloads import download_button
from dashboard.ui.filters import page_of
from dashboard.ui.links import amending_link
from dashboard.ui.markup import Content, Html, show, tag

R = TypeVar("R")
Value = str | float | datetime | None


@dataclass(frozen=True, slots=True)
class Column(Generic[R]):
    key: str
    """Its name in the address and in the CSV."""
    title: str
    """A column without one is only in the CSV."""
    value: Callable[[R], Value]
    """What is sorted, added up and exported. None sorts last."""
    cell: Callable[[R], Content] | None = None
    """What is shown, where that is not the value."""
    order: Callable[[R], Any] | None = None
    """What is sorted, where that is not the value."""
    total: Callable[[float], Content] | None = None
    """Shows the sum of the values, for each group and for the whole table."""
    numeric: bool = False
    """It is set flush right, and the first click puts the largest first."""
    help: str = ""


def long_table(
    rows: Sequence[R],
    columns: Sequence[Column[R]],
    name: str,
    *,
    sort: str = "",
    group_by: Callable[[R], str] | None = None,
    size: int = 50,
    prefix: str = "",
    export_from: int = 1,
) -> Sequence[R]:
    """Draws one page of the rows, if there are any, and returns it. The CSV, `name`.csv, has them all.

    `sort` holds until a heading is clicked: keys with commas between, and a minus before one that descends.
    A second table on a page needs a `prefix` for its `sort` and `page` parameters.
    With fewer rows than `export_from`, all of which must fit on a page, no CSV is offered.
    """
    if not rows:
        return ()
    sort = st.query_params.get(f"{prefix}sort", sort)
    ordered = sorted_rows(rows, columns, sort, group_by)
    page, pager = page_of(ordered, size, f"{prefix}page")
    shown = [column for column in columns if column.title]
    show(sortable_table(shown, _body(ordered, page, shown, group_by), name, sort, prefix))
    if len(rows) < export_from:
        return page
    with st.container(horizontal=True, vertical_alignment="center", key=f"{prefix}table-foot"):
        show(pager)
        download_button("CSV", lambda: csv_bytes(ordered, columns), f"{name}.csv")
    return page


def sortable_table(columns: Sequence[Column[R]], rows: Content, name: str, sort: str, prefix: str = "") -> Html:
    """For `tr` elements that are already in the order of `sort`. A heading puts another order in the address."""
    head = tag("tr", [_heading(c, sort.partition(",")[0], prefix) if c.title else tag("th") for c in columns])
    return tag(f"div.scroll.{name}", tag("table.table.sortable", tag("thead", head), tag("tbody", rows)))


def sorted_rows(
    rows: Sequence[R], columns: Sequence[Column[R]], sort: str, group_by: Callable[[R], str] | None = None
) -> list[R]:
    """Equal rows keep their order. Groups stay together, in the order of their first rows."""
    by_key = {column.key: column.order or column.value for column in columns}
    ascending = {key: key == word for word in sort.split(",") if (key := word.removeprefix("-")) in by_key}
    frame = pd.DataFrame({key: [_sortable(by_key[key](row)) for row in rows] for key in ascending}, range(len(rows)))
    if ascending:
        frame = frame.sort_values(list(ascending), ascending=list(ascending.values()), kind="stable")
    if group_by:
        groups = pd.Series([group_by(rows[position]) for position in frame.index])
        frame = frame.iloc[groups.factorize()[0].argsort(kind="stable")]
    return [rows[position] for position in frame.index]


def csv_bytes(rows: Sequence[R], columns: Sequence[Column[R]]) -> bytes:
    """A cell that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    frame = pd.DataFrame({c.key: [_exported(c.value(row)) for row in rows] for c in columns}, dtype=object)
    return frame.to_csv(index=False, header=[str(_exported(c.key)) for c in columns]).encode("utf-8-sig")


def _heading(column: Column[R], sort: str, prefix: str) -> Html:
    direction = {column.key: "ascending", f"-{column.key}": "descending"}.get(sort)
    descend = direction == "ascending" if direction else column.numeric
    change = {f"{prefix}sort": "-" * descend + column.key, f"{prefix}page": ""}
    element = "th.number" if column.numeric else "th"
    return tag(element, amending_link(column.title, change), scope="col", aria_sort=direction, title=column.help)


def _body(
    rows: Sequence[R], page: Sequence[R], columns: Sequence[Column[R]], group_by: Callable[[R], str] | None
) -> Iterator[Html]:
    summed = {column.key: [column.value(row) for row in rows] for column in columns if column.total}
    frame = pd.DataFrame(summed, range(len(rows)), dtype=float)
    # A sum with an unknown part is unknown.
    by_group = frame.groupby(pd.Series([group_by(row) for row in rows])).sum(skipna=False) if group_by else None
    group = None
    for row in page:
        if group_by and by_group is not None and group != group_by(row):
            group = group_by(row)
            yield _totals(group, columns, by_group.loc[group].to_dict())
        yield tag("tr", [_cell(c, c.cell(row) if c.cell else _plain(c.value(row))) for c in columns])
    if summed and len(rows) > 1:
        yield _totals(f"All {len(rows):,}", columns, frame.sum(skipna=False).to_dict())


def _totals(label: str, columns: Sequence[Column[R]], sums: dict[Any, Any]) -> Html:
    cells = [_cell(c, c.total(sums[c.key]) if c.total and pd.notna(sums[c.key]) else None) for c in columns[1:]]
    return tag("tr.totals", tag("th", label, scope="row"), cells)


def _cell(column: Column[R], content: Content) -> Html:
    return tag("td.number" if column.numeric else "td", content, data_label=column.title, data_column=column.key)


def _plain(value: Value) -> str:
    return "" if value is None else value if isinstance(value, str) else f"{value:,}"


def _sortable(value: object) -> object:
    return value.casefold() or None if isinstance(value, str) else value


def _exported(value: Value) -> Value:
    if isinstance(value, datetime):
        return value.isoformat()
    return spreadsheet_text(value) if isinstance(value, str) else value
