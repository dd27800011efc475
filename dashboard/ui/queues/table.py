"""The table of queues."""

from collections.abc import Sequence
from dataclasses import replace

from dashboard.model.words import is_gpu
from dashboard.queries.amount import Amount
from dashboard.queries.queues import QueueView
from dashboard.ui.jobs.table import quantities, size
from dashboard.ui.links import link, object_link
from dashboard.ui.markup import Content, Html, joined, tag
from dashboard.ui.palette import GOOD, STUCK, UNKNOWN
from dashboard.ui.tables import Column, long_table
from dashboard.ui.widgets import amount, badge


def queue_table(queues: Sequence[QueueView], prefix: str = "") -> None:
    columns: list[Column[QueueView]] = [
        Column("queue", "Queue", lambda queue: queue.name, lambda queue: object_link(queue.ref, queue.name)),
        Column("kind", "Kind", lambda queue: queue.kind),
        Column("parent", "Parent", lambda queue: queue.parent, lambda q: q.parent and object_link(q.parent)),
        Column("state", "State", lambda queue: queue.state, state_badge),
        Column("reason", "", lambda queue: queue.reason),
        Column("pending", "Pending", lambda q: q.pending, lambda q: _count(q, q.pending, "pending"), numeric=True),
        Column("running", "Running", lambda q: q.running, lambda q: _count(q, q.running, "running"), numeric=True),
        Column(
            "used",
            "Use",
            lambda queue: quantities(queue.used or {}),
            use,
            lambda queue: size(queue.used or {}),
            help="On all its flavors, of its nominal quota or, in Volcano, of what it deserves",
        ),
        Column("quota", "", lambda queue: quantities(queue.quota)),
    ]
    long_table(queues, columns, "queues", prefix=prefix)


def state_badge(queue: QueueView) -> Html:
    meaning = GOOD if queue.takes_jobs else UNKNOWN if queue.state == "unknown" else STUCK
    return tag("span", badge(replace(meaning, explanation=""), queue.state.capitalize()), title=queue.reason)


def use(queue: QueueView) -> Content:
    """`12 of 40 GPUs` for each resource that it uses or has quota of, GPUs first."""

    def part(resource: str, used: Amount) -> Content:
        whole = queue.quota.get(resource)
        return (amount(resource, used, bare=True), " of ", amount(resource, whole)) if whole else amount(resource, used)

    if queue.used is None:
        return tag("span.muted", "Not known")
    ordered = sorted(queue.used.items(), key=lambda each: (not is_gpu(each[0]), each[0]))
    return joined((part(r, used) for r, used in ordered if used or queue.quota.get(r)), ", ")


def _count(queue: QueueView, count: int | None, state: str) -> Content:
    if not count:
        return tag("span.muted", "?" if count is None else "0")
    return link(f"{count:,}", "jobs", state=state, queue=queue.ref)
