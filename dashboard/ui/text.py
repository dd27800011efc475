"""Keeps a cluster's strings as text in Markdown and Plotly. For HTML, see `markup`."""

import html
import re

from dashboard.model.words import printable


def literal(text: str) -> str:
    """For any Markdown, labels of widgets included. Only a code span stops autolinks, `:name:` and `->`."""
    flat = " ".join(printable(text).split())
    padding = " " * ("`" in flat)  # or a backtick at either end would join the fence
    return f"{_fence(flat, 1)}{padding}{flat}{padding}{_fence(flat, 1)}" if flat else ""


def fenced(text: str) -> str:
    """A Markdown code block that the text cannot close."""
    return f"{_fence(text, 3)}\n{printable(text)}\n{_fence(text, 3)}"


def plotly_text(text: str) -> str:
    """For ticks, labels and `customdata`. Never put it in a template, where `%{…}` is live."""
    return html.escape(printable(text), quote=False).replace("$", "&#36;")


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
