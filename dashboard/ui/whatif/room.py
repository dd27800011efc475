"""Headroom: how many more pods of one shape a queue could start now."""

import streamlit as st

from dashboard.diagnosis.numa import wording
from dashboard.diagnosis.numa.shapes import EXAMPLE, parse_shape
from dashboard.diagnosis.report import Report
from dashboard.model.core import Node
from dashboard.model.kueue import ClusterQueue
from dashboard.model.quantity import Amounts
from dashboard.model.snapshot import Snapshot
from dashboard.model.volcano import VolcanoQueue
from dashboard.model.words import listed, plural
from dashboard.ui.markup import Html, show, tag
from dashboard.ui.meanings import ERROR, GOOD, UNKNOWN, WARNING
from dashboard.ui.whatif.changes import settings_of
from dashboard.ui.whatif.draft import Draft
from dashboard.ui.whatif.forms import choose_one
from dashboard.ui.widgets import badge, banner, not_checked, nothing, tile, tiles, why_none
from dashboard.whatif.compare import what_if
from dashboard.whatif.headroom import Headroom, headroom

_ASSUMED = "For one new job that evicts nobody, with limits equal to requests and no selector or toleration of its own."


def headroom_view(draft: Draft) -> None:
    queues = _queues(draft.snapshot)
    if not queues:
        show(nothing("No queue to count for", *why_none(draft.report.snapshot, ClusterQueue, VolcanoQueue)))
        return
    left, right = st.columns(2)
    with left:
        ref = choose_one("Queue", "of", queues)
    written = right.text_input("One pod's requests", key="shape", bind="query-params", placeholder=EXAMPLE)
    if ref is None or not written.strip():
        show(nothing("How many more pods could start now?", "Choose a queue and write one pod's requests."))
    elif ref not in queues:
        show(nothing(f"{ref} is not in the data", "It may have gone since this link was made."))
    else:
        try:
            shape = parse_shape(written, _resources(draft.snapshot, queues[ref]))
        except ValueError as error:
            show(banner(ERROR, "That is not a pod's shape", str(error)))
        else:
            with st.spinner("Counting…"):
                _answer(draft, ref, shape)


def _queues(snapshot: Snapshot) -> dict[str, ClusterQueue | VolcanoQueue]:
    queues: list[ClusterQueue | VolcanoQueue] = [*snapshot.all(ClusterQueue), *snapshot.all(VolcanoQueue)]
    return {queue.ref: queue for queue in queues}


def _resources(snapshot: Snapshot, queue: ClusterQueue | VolcanoQueue) -> list[str]:
    limited = {setting.resource for setting in settings_of(queue)}
    return sorted(limited.union(*(node.status.allocatable for node in snapshot.all(Node))) - {"", "pods"})


def _answer(draft: Draft, ref: str, shape: Amounts) -> None:
    def room_in(report: Report) -> Headroom | None:
        queue = _queues(report.snapshot).get(ref)
        return headroom(report, queue, shape) if queue else None

    room = room_in(what_if(draft.report, draft.edit).after if draft.edit else draft.report)
    assert room is not None
    before = room_in(draft.report) if draft.edit else None
    count = f"{'at most ' * bool(room.unchecked and room.pods)}{plural(room.pods, 'more pod')}"
    lead = f"{ref} could start {count} of {wording.shape(shape)}{' after your changes' if draft.edit else ' now'}"
    meaning = WARNING if not room.pods else UNKNOWN if room.unchecked else GOOD
    compared = f" Without your changes: {before.pods:,}, limited by {before.binds}." if before else None
    show(
        banner(meaning, lead, (f"Limited by {room.binds}.", compared), *room.notes),
        tiles(
            _tile(
                room, "quota", room.by_quota, "no limit", f"on flavor {listed(room.flavors)}" if room.flavors else ""
            ),
            _tile(room, "nodes", room.by_nodes, "not known", "whole pods on the nodes it can use"),
            _tile(room, "zones", room.by_zones, "no data", "those that the kubelets would admit"),
        ),
        tag("p.small.muted", _ASSUMED),
        not_checked(room.unchecked),
    )


def _tile(room: Headroom, by: str, pods: int | None, absent: str, detail: str) -> Html:
    label = f"By {by} ", badge(WARNING, "Binds") if by == room.binds and pods is not None else None
    return tile(label, absent, None) if pods is None else tile(label, f"{pods:,}", detail)
