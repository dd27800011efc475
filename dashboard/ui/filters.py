"""Controls that narrow a list. Each lives in the URL, so a shared link reopens the same view."""

from collections.abc import Iterable, Mapping, Sequence
from math import ceil
from typing import TypeVar

import streamlit as st

from dashboard.ui.links import amending_link
from dashboard.ui.markup import Html, show, tag

T = TypeVar("T")


def search_box(placeholder: str) -> str:
    return st.text_input("Search", key="q", bind="query-params", placeholder=placeholder, type="search", live=True)


def matching(query: str, *texts: str) -> bool:
    """Every word of the query is in one of the texts, in any case."""
    haystack = " ".join(texts).casefold()
    return all(word in haystack for word in query.casefold().split())


def choose_many(label: str, key: str, options: Iterable[str]) -> list[str]:
    """A chosen value stays chosen after the last thing that had it is gone, so the filter never widens by itself."""
    offered = sorted(map(str, filter(None, {*options, *st.query_params.get_all(key), *st.session_state.get(key, ())})))
    return st.multiselect(label, offered, key=key, bind="query-params", placeholder="All")


def chosen_filters(filters: Mapping[str, Sequence[str]]) -> None:
    """Shows the filters whose controls are out of sight, each as a link that drops it."""
    chips = [
        amending_link(f"{key}: {', '.join(values)} ✕", {key: "", "page": ""}, "chip", title="Drop this filter")
        for key, values in filters.items()
        if values
    ]
    if chips:
        show(tag("div.chips", chips))


def page_of(items: Sequence[T], size: int, key: str = "page") -> tuple[Sequence[T], Html | None]:
    """The page that the address asks for, or the last one, and links to the others.

    They are links because a widget that went away with its pages would rewrite the address, and drop what was typed.
    """
    last = ceil(len(items) / size)
    if last <= 1:
        return items, None
    asked = st.query_params.get(key, "")
    page = min(max(int(asked), 1), last) if asked.isdecimal() and len(asked) < 10 else 1
    start = (page - 1) * size
    links = [
        amending_link(
            f"{number:,}",
            {key: str(number) if number > 1 else ""},
            "chip",
            aria_label=f"Page {number}",
            aria_current="page" if number == page else None,
        )
        for number in sorted({1, last, *range(max(page - 2, 1), min(page + 2, last) + 1)})
    ]
    span = tag("span.muted.small", f"{start + 1:,} to {min(start + size, len(items)):,} of {len(items):,}")
    return items[start : start + size], tag("nav.chips.pager", links, span, aria_label="Pages of the list")


def paged(items: Sequence[T], size: int, key: str = "page") -> Sequence[T]:
    """Draws the pager where there is more than one page, and returns the chosen page's items."""
    page, pager = page_of(items, size, key)
    if pager:
        show(pager)
    return page
