"""Small pieces that Kueue's view, Volcano's view and the lessons share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

import streamlit as st

from dashboard.diagnosis.report import Report
from dashboard.model.words import is_gpu, listed, number, plural
from dashboard.ui.filters import matching, paged, search_box
from dashboard.ui.links import link
from dashboard.ui.markup import Content, Html, joined, show, tag
from dashboard.ui.quotas.figure import Amount
from dashboard.ui.quotas.forest import MOST_LINES, with_ancestors
from dashboard.whatif.link import to_token
from dashboard.whatif.suggestions import Suggestion

T = TypeVar("T")
_MOST_CHIPS = 10


def chip(label: Content, href: str, *, chosen: bool) -> Html:
    return tag("a.link.chip", label, href=href, aria_current="true" if chosen else None)


def chips(title: Content, options: Sequence[Html]) -> Html:
    """Put the chosen one among the first ten: the rest fold away."""
    rest = options[_MOST_CHIPS:]
    folded = tag("details", tag("summary.muted", f"{len(rest):,} more"), tag("div.chips", rest)) if rest else None
    return tag("div.chips", title and tag("span.muted.small", title), options[:_MOST_CHIPS], folded)


def chosen_in_sight(options: Sequence[T], chosen: T) -> Sequence[T]:
    return options if chosen in options[:_MOST_CHIPS] else [chosen, *(each for each in options if each != chosen)]


def resource_name(resource: str) -> Html:
    short = {"cpu": "CPUs", "nvidia.com/gpu": "GPUs"}.get(resource, resource)
    return tag("span", short, title=resource)


def gpus_first(resources: Iterable[str]) -> list[str]:
    return sorted(resources, key=lambda resource: (not is_gpu(resource), resource))


def largest(resource: str, amounts: Mapping[str, Amount]) -> str:
    """`a (3), b (2), c (2) and 4 more`."""
    ranked = sorted((name for name in amounts if amounts[name]), key=lambda name: -amounts[name])
    return listed([f"{name} ({number(resource, amounts[name])})" for name in ranked])


def settled(key: str, options: Sequence[T], choose: Callable[[], T]) -> T:
    """A default that is chosen once for a viewer, so that a refresh does not change what they are looking at."""
    defaults: dict[str, T] = st.session_state.setdefault("quota-defaults", {})
    if key not in defaults or defaults[key] not in options:
        defaults[key] = choose()
    return defaults[key]


def one_page(parents: Mapping[str, str], order: Iterable[str], ranked: Sequence[str], chosen: str) -> list[str]:
    """A page of the `ranked` queues that match the search, and the chosen one, each under its ancestors."""
    with st.container(horizontal=True, vertical_alignment="center", key="queue-search"):
        query = search_box(f"Search {plural(len(ranked), 'queue')}; the largest borrowers come first")
        found = [name for name in ranked if matching(query, name, parents.get(name, ""))]
        page = paged(found, MOST_LINES // 2)
    if not found:
        show(tag("p.muted", "No queue matches this search."))
    return with_ancestors(parents, order, [*page, chosen])


def reason(name: str, title: Content, *why: Content) -> Html:
    """One number's derivation, marked if it is the number that was clicked."""
    opened = st.query_params.get("number") == name
    return tag("div.reason", tag("span.muted", title), tag("div", why), aria_current="true" if opened else None)


def what_if_links(suggestions: Iterable[Suggestion], form: str) -> Html | None:
    """`form` is the address at which any other value can be tried."""
    links = [link(each.label, "whatif", edit=to_token(each.edit)) for each in suggestions]
    other = tag("a.link", "try another value", href=form)
    return tag("p.item.small", tag("span", "What if we ", joined([*links, other], ", or "), "?")) if links else None


def pending_link(report: Report, queue: str) -> Html | None:
    count = sum(verdict.queue == queue for verdict in report.verdicts)
    return link(plural(count, "pending job"), "jobs", queue=queue) if count else None


def small_print(notes: Iterable[Content]) -> Content:
    return [tag("p.muted.small", note) for note in notes]
