"""Controls that narrow a list. Each lives in the URL, so a shared link reopens the same view."""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import TypeVar

import streamlit as st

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


def paged(items: Sequence[T], size: int, key: str = "page") -> Sequence[T]:
    """Draws the pager where there is more than one page, and returns the chosen page's items."""
    if len(items) <= size:
        return items
    start = (st.pagination(ceil(len(items) / size), key=key, bind="query-params") - 1) * size
    return items[start : start + size]
