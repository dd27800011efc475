"""Headroom: how many more pods of one shape a queue could start now."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import streamlit as st

from dashboard.model.kueue import ClusterQueue
from dashboard.model.volcano import VolcanoQueue
from dashboard.model.words import listed
from dashboard.queries.errors import QueryError
from dashboard.queries.flavors import flavors
from dashboard.queries.headroom import HeadroomAnswer, HeadroomView, headroom
from dashboard.queries.numa import EXAMPLE
from dashboard.queries.stack import choices
from dashboard.service.workers import WorkerError
from dashboard.ui.apart import ask_apart
from dashboard.ui.links import object_link
from dashboard.ui.markup import Html, show, tag
from dashboard.ui.palette import ERROR, GOOD, UNKNOWN, WARNING
from dashboard.ui.viewer import ask, current_report
from dashboard.ui.whatif.forms import choose_one
from dashboard.ui.widgets import badge, banner, not_checked, nothing, tile, tiles, why_none
from dashboard.whatif.stack.changes import Change

_ASSUMED = "For one new job that evicts nobody, with limits equal to requests."


def headroom_view(changes: Sequence[Change]) -> None:
    there = ask(choices, changes)
    queues = [ref for ref in there.holders if ref.startswith("ClusterQueue/")]
    queues += [f"Queue/{name}" for name in there.volcano_queues]
    if not queues:
        show(nothing("No queue to count for", *why_none(current_report().snapshot, ClusterQueue, VolcanoQueue)))
        return
    left, right = st.columns(2)
    with left:
        ref = choose_one("Queue", "of", queues)
    written = right.text_input("One pod's requests", key="shape", bind="query-params", placeholder=EXAMPLE)
    left, middle, right = st.columns(3)
    with left:
        flavor = choose_one("On flavor", "on", ask(flavors)) or ""
    selector = middle.text_input("Node selector", key="selector", bind="query-params", placeholder="label=value")
    tolerations = right.text_input(
        "Tolerations", key="tolerations", bind="query-params", placeholder="key=value:NoSchedule"
    )
    if ref is None or not written.strip():
        show(nothing("How many more pods could start now?", "Choose a queue and write one pod's requests."))
    elif ref not in queues:
        show(nothing(f"{ref} is not in the data", "It may have gone since this link was made."))
    else:
        try:
            with st.spinner("Counting…"):
                _answer(changes, partial(ask_apart, headroom, ref, written, flavor, (selector,), (tolerations,)))
        except QueryError as error:
            show(banner(ERROR, "This pod cannot be counted", str(error)))
        except WorkerError as error:
            show(banner(UNKNOWN, "The count did not finish", str(error)))


def _answer(changes: Sequence[Change], count: Callable[[Sequence[Change]], HeadroomAnswer]) -> None:
    answer, compared = count(tuple(changes)), None
    room, unchecked = answer.headroom, answer.source.unchecked
    if changes:
        with suppress(QueryError):  # the changes may be what brings the queue or the resource
            before = count(()).headroom
            compared = f" Without your changes: {before.pods:,}, limited by {before.limit}."
    lead = object_link(room.queue), f" could start {answer.count}{' after your changes' if changes else ' now'}"
    meaning = WARNING if not room.pods else UNKNOWN if unchecked else GOOD
    show(
        banner(meaning, lead, (f"Limited by {room.limit}.", compared), *room.notes),
        tiles(
            _tile(
                room, "quota", room.by_quota, "no limit", f"on flavor {listed(room.flavors)}" if room.flavors else ""
            ),
            _tile(room, "nodes", room.by_nodes, "not known", "whole pods on the nodes it can use"),
            _tile(room, "NUMA zones", room.by_zones, "no data", "those that the kubelets would admit"),
        ),
        tag("p.small.muted", _ASSUMED),
        not_checked(unchecked),
    )


def _tile(room: HeadroomView, by: str, pods: int | None, absent: str, detail: str) -> Html:
    label = f"By {by} ", badge(WARNING, "Binds") if by == room.limit and pods is not None else None
    return tile(label, absent, None) if pods is None else tile(label, f"{pods:,}", detail)
