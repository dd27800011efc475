"""The pieces that every page is made of. Those that return `Html` are drawn with `markup.show`."""

import html
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from fractions import Fraction

import plotly.graph_objects as go
import streamlit as st

from dashboard.model import words
from dashboard.model.meta import Object
from dashboard.model.quantity import format_quantity
from dashboard.model.snapshot import Snapshot, State
from dashboard.queries.amount import Amount
from dashboard.ui.markup import Content, Html, joined, render, show, tag
from dashboard.ui.palette import UNKNOWN, Meaning

_WHY_NONE = {
    State.READ: "were read, and there are none",
    State.PARTIAL: "were read only in part",
    State.NOT_INSTALLED: "are not installed",
    State.FORBIDDEN: "may not be read with these credentials",
    State.LOADING: "are still loading",
    State.UNAVAILABLE: "could not be read",
    State.NOT_IN_INPUT: "are not in the input",
}


def tone(meaning: Meaning) -> str:
    """The `style` that gives an element its meaning's colour."""
    return f"--tone: {meaning.colour}"


def badge(meaning: Meaning, label: str = "") -> Html:
    sign = tag("span.sign", meaning.sign, aria_hidden="true")
    return tag("span.badge", sign, label or meaning.label, style=tone(meaning), title=meaning.explanation)


def heading(title: Content, aside: Content = None, *, level: int = 2) -> Html:
    return tag("div.heading", tag(f"h{level}", title), aside and tag("span.muted", aside))


def card(*content: Content, meaning: Meaning | None = None) -> Html:
    return tag("div.card.toned" if meaning else "div.card", content, style=tone(meaning) if meaning else None)


def banner(meaning: Meaning, title: Content, *detail: Content) -> Html:
    """The answer that a page leads with."""
    sign = tag("span.disc", meaning.sign, aria_hidden="true")
    body = tag("div", tag("div.lead", title), [tag("p", line) for line in detail if line])
    return tag("div.banner", sign, body, style=tone(meaning), role="status")


def tile(label: Content, value: Content, detail: Content = None) -> Html:
    return tag("div.card.tile", tag("div.muted", label), tag("div.figure", value), tag("div.small", detail))


def tiles(*each: Html | None) -> Html:
    return tag("div.tiles", each)


def table(columns: Sequence[Content], rows: Iterable[Sequence[Content]]) -> Html:
    """For a few rows in an order of their own. A column that is empty in every row is left out.

    On a phone each row is a block, and each cell has its column's name.
    """
    labels = [html.unescape(re.sub("<[^>]*>", "", render(column))) for column in columns]
    drawn = [[render(cell) for cell in row] for row in rows]
    filled = sorted({n for row in drawn for n, cell in enumerate(row) if cell}) or range(len(columns))
    cells = ([tag("td", Html(row[n]), data_label=labels[n]) for n in filled if n < len(row)] for row in drawn)
    return table_of([columns[n] for n in filled], (tag("tr", each) for each in cells))


def table_of(columns: Sequence[Content], rows: Content) -> Html:
    """For rows that are already `tr` elements."""
    head = tag("thead", tag("tr", [tag("th", column, scope="col") for column in columns]))
    return tag("div.scroll", tag("table.table", head, tag("tbody", rows)))


def bar(parts: Iterable[tuple[Meaning, int | Fraction]], whole: int | Fraction) -> Html:
    """The parts side by side on a track that stands for the whole. Put the numbers beside it."""
    pieces = [
        tag("span", style=f"{tone(meaning)}; width: {float(part / whole):.2%}", data_pattern=meaning.pattern)
        for meaning, part in parts
        if part > 0 and whole > 0
    ]
    return tag("div.bar", pieces, aria_hidden="true")


def swatch(meaning: Meaning) -> Html:
    """One entry of a legend."""
    return tag("span.swatch", bar([(meaning, 1)], 1), meaning.label, title=meaning.explanation)


def amount(resource: str, value: Amount | int | Fraction, *, bare: bool = False) -> Html:
    """`12 GPUs`, or `12` if bare, with the exact quantity on hover."""
    value = value.units(resource) if isinstance(value, Amount) else value
    text = words.number(resource, value) if bare else words.human(resource, value)
    return tag("span.amount", text, title=f"{resource}: {format_quantity(resource, value)}")


def amounts(values: Mapping[str, Amount | int]) -> Content:
    """GPUs first, since they are what people wait for."""
    order = sorted(values, key=lambda resource: (not words.is_gpu(resource), resource))
    return joined((amount(resource, values[resource]) for resource in order if values[resource]), ", ")


def timestamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def age(moment: datetime | None, now: datetime, suffix: str = "") -> Html:
    """`3 h 20 min`, with the time itself on hover."""
    if moment is None:
        return tag("span.muted", "–", title="No time is recorded")
    return tag("span.amount", words.duration(now - moment) + suffix, title=timestamp(moment))


def nothing(title: str, *why: Content) -> Html:
    return tag("div.empty", tag("div.lead", title), [tag("p", line) for line in why if line])


def why_none(snapshot: Snapshot, *kinds: type[Object]) -> list[str]:
    """For `nothing`: whether these kinds are not installed, unreadable or really empty."""
    by_state: dict[State, list[str]] = {}
    for kind in kinds:
        state = snapshot.coverage(kind).state
        if state is not State.READ or not snapshot.all(kind):
            by_state.setdefault(state, []).append(kind_name(kind))
    return [f"{words.listed(names, 6)} {_WHY_NONE[state]}." for state, names in by_state.items()]


def kind_name(kind: type[Object]) -> str:
    """In the plural, with the API group where several kinds share a name."""
    plural = kind.KIND[:-1] + kind.PLURAL[len(kind.KIND) - 1 :]
    return f"{plural} ({kind.GROUP})" if kind.KIND in ("Job", "Queue", "PodGroup", "Workload") else plural


def not_checked(unchecked: Iterable[str]) -> Html | None:
    reasons = list(dict.fromkeys(unchecked))
    listing = tag("ul", [tag("li.capital", f"{reason}.") for reason in reasons[:10]], more(len(reasons) - 10, "more"))
    return card(badge(UNKNOWN, "Not checked"), listing) if reasons else None


def more(count: int, what: Content) -> Html | None:
    return tag("p.muted", f"… and {count:,} ", what) if count > 0 else None


def section(title: Content, aside: Content = None, *content: Content) -> None:
    show(heading(title, aside), content)


def chart(figure: go.Figure, key: str, alt: str, height: int) -> None:
    """A figure that cannot be zoomed, so that a refresh has no place in it to lose."""
    figure.update_layout(height=height, margin={"l": 0, "r": 8, "t": 8, "b": 0}, dragmode=False)
    figure.update_xaxes(fixedrange=True, automargin=True)
    figure.update_yaxes(fixedrange=True, automargin=True)
    st.plotly_chart(figure, key=key, alt=alt, config={"displayModeBar": False})
