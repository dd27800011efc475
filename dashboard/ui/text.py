"""Keeps a cluster's strings as text in Markdown, Plotly and CSV. For HTML, see `markup`."""

import csv
import html
import io
import re
from collections.abc import Mapping, Sequence

from dashboard.model.words import printable

_FORMULA_STARTS = ("=", "+", "-", "@")


def literal(text: str) -> str:
    """For any Markdown, labels of widgets included. Only a code span stops autolinks, `:name:` and `->`."""
    flat = " ".join(printable(text).split())
    return f"{_fence(flat, 1)} {flat} {_fence(flat, 1)}" if flat else ""


def fenced(text: str) -> str:
    """A Markdown code block that the text cannot close."""
    return f"{_fence(text, 3)}\n{printable(text)}\n{_fence(text, 3)}"


def plotly_text(text: str) -> str:
    """For ticks, labels and `customdata`. Never put it in a template, where `%{…}` is live."""
    return html.escape(printable(text), quote=False).replace("$", "&#36;")


def csv_bytes(rows: Sequence[Mapping[str, object]], columns: Sequence[str]) -> bytes:
    """A cell that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    text = io.StringIO()
    cells = ([_cell(row.get(column)) for column in columns] for row in rows)
    csv.writer(text, lineterminator="\n").writerows([columns, *cells])
    return text.getvalue().encode("utf-8-sig")


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
