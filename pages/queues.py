"""Every ClusterQueue, LocalQueue and Volcano Queue, or one of them with its jobs and policies."""

from collections import Counter

import streamlit as st

from dashboard.model.kueue import ClusterQueue, LocalQueue
from dashboard.model.volcano import VolcanoQueue
from dashboard.queries.errors import NotFound
from dashboard.queries.queues import QueuesAnswer, queues
from dashboard.ui.filters import matching, search_box
from dashboard.ui.links import amending_link, link
from dashboard.ui.markup import show, tag
from dashboard.ui.queues.queue import queue_view
from dashboard.ui.queues.table import queue_table
from dashboard.ui.viewer import ask, current_report
from dashboard.ui.widgets import heading, not_checked, nothing, why_none


def listing(answer: QueuesAnswer) -> None:
    show(heading("Queues", level=1))
    if not answer.queues:
        show(nothing("No queues to show", *why_none(current_report().snapshot, ClusterQueue, LocalQueue, VolcanoQueue)))
        return
    kinds, kind = Counter(queue.kind for queue in answer.queues), st.query_params.get("kind", "")
    labels = {"": f"All {kinds.total():,}"} | {each: f"{each}s {count:,}" for each, count in kinds.items()}
    chips = [
        amending_link(label, {"kind": each, "page": ""}, "chip", aria_current="true" if each == kind else None)
        for each, label in labels.items()
    ]
    show(tag("div.chips", chips))
    query = search_box("Name, namespace, parent or state")
    found = [q for q in answer.queues if kind in ("", q.kind) and matching(query, q.name, q.parent or "", q.state)]
    queue_table(found)
    show(None if found else nothing("No queue matches"))


try:
    answer = ask(queues, st.query_params.get("ref", ""))
except NotFound as error:
    show(
        heading("Queues", link("← All queues", "queues"), level=1),
        nothing("This queue is not in what was read", str(error)),
    )
else:
    (queue_view if len(answer.details) == 1 else listing)(answer)
    show(not_checked(answer.source.unchecked))
