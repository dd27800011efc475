"""The pickers, the search and the links that Kueue's view, Volcano's view and the lessons share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

import streamlit as st

from dashboard.model.sentence import Mention, say
from dashboard.model.words import is_gpu, listed, plural
from dashboard.queries.amount import Amount
from dashboard.queries.cohorts import lineage, with_ancestors
from dashboard.queries.queues import pending_count
from dashboard.ui.filters import matching, paged, search_box
from dashboard.ui.links import link
from dashboard.ui.markup import Content, Html, joined, show, tag
from dashboard.ui.viewer import ask

T = TypeVar("T")
MOST_LINES = 20
"""Of a tree. A larger one gets a search and pages."""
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
    """`a (3), b (2), c (2) and 4 more`, of amounts by ref."""
    ranked = sorted((ref for ref in amounts if amounts[ref]), key=lambda ref: -amounts[ref].value)
    return listed([say(Mention(ref, ref.partition("/")[2]), f" ({amounts[ref].number(resource)})") for ref in ranked])


def settled(key: str, options: Sequence[T], choose: Callable[[], T]) -> T:
    """A default that is chosen once for a viewer, so that a refresh does not change what they are looking at."""
    defaults: dict[str, T] = st.session_state.setdefault("quota-defaults", {})
    if key not in defaults or defaults[key] not in options:
        defaults[key] = choose()
    return defaults[key]


def queue_search(queues: int) -> str:
    with st.container(key="queue-search"):
        return search_box(f"Search {plural(queues, 'queue')}; the largest borrowers come first")


def found_by(query: str, parents: Mapping[str, str], names: Iterable[str]) -> list[str]:
    """Those that match the search, or whose ancestors do."""
    return [name for name in names if matching(query, *(each.rpartition("/")[2] for each in lineage(parents, name)))]


def one_page(parents: Mapping[str, str], order: Iterable[str], ranked: Sequence[str], chosen: str) -> list[str]:
    """A page of the `ranked` queues, and the chosen one, each under its ancestors."""
    if not ranked:
        show(tag("p.muted", "No queue matches this search."))
    return with_ancestors(parents, order, [*paged(ranked, MOST_LINES // 2), chosen])


def reason(name: str, title: Content, *why: Content) -> Html:
    """One number's derivation, marked if it is the number that was clicked."""
    opened = st.query_params.get("number") == name
    return tag("div.reason", tag("span.muted", title), tag("div", why), aria_current="true" if opened else None)


def what_if_links(suggestions: Mapping[str, str], form: str) -> Html | None:
    """`form` is the address at which any other value can be tried."""
    links = [link(label, "whatif", edit=token) for label, token in suggestions.items()]
    other = tag("a.link", "try another value", href=form)
    return tag("p.item.small", tag("span", "What if we ", joined([*links, other], ", or "), "?")) if links else None


def pending_link(ref: str) -> Html | None:
    count = ask(pending_count, ref)
    return link(plural(count, "pending job"), "jobs", queue=ref) if count else None


def small_print(notes: Iterable[Content]) -> Content:
    return [tag("p.muted.small", note) for note in notes]
