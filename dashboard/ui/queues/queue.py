"""One queue: its state, its use, the jobs that wait and run in it, and its policies."""

from collections.abc import Callable
from typing import TypeVar

from dashboard.model.sentence import Mention
from dashboard.model.words import listed, plural
from dashboard.queries.amount import Amount
from dashboard.queries.cohorts import QuotaView
from dashboard.queries.queues import QueueDetail, QueuesAnswer, QueueView
from dashboard.queries.shares import ShareView
from dashboard.ui.findings import finding_cards
from dashboard.ui.glossary import explained
from dashboard.ui.jobs.table import job_table
from dashboard.ui.links import link, object_link
from dashboard.ui.markup import Content, joined, show, tag
from dashboard.ui.palette import GOOD, STUCK, UNKNOWN
from dashboard.ui.queues.table import use
from dashboard.ui.queues.workers import worker_table
from dashboard.ui.tables import Column, long_table
from dashboard.ui.widgets import amount, banner, heading, section

Q = TypeVar("Q", QuotaView, ShareView)


def queue_view(answer: QueuesAnswer) -> None:
    (queue,), (detail,) = answer.queues, answer.details
    holder = queue.parent or "" if queue.kind == "LocalQueue" else queue.ref
    show(heading(queue.name, joined([queue.kind, link("← All queues", "queues")]), level=1), _lead(queue, detail))
    worker_table(detail.workers)
    for title, rows, prefix in (
        ("Waiting, in order", detail.waiting, "waiting-"),
        ("Running", detail.running, "running-"),
    ):
        if rows:
            section(title, plural(len(rows), "job"))
            job_table(rows, answer.taken_at, f"{prefix}jobs", prefix=prefix)
    if detail.others:
        show(tag("p.muted", detail.others))
    if detail.quotas or detail.shares:
        name, view = holder.partition("/")[2], "volcano" if detail.shares else ""
        onwards = (
            link("Where these come from →", "quotas", view=view, queue=name),
            link("How many pods fit? →", "whatif", view="headroom", of=holder),
        )
        section("Quota" if holder == queue.ref else ("Quota of ", object_link(holder)), joined(onwards))
        long_table(detail.quotas, _quota_columns(), "quotas", prefix="quota-", export_from=10)
        long_table(detail.shares, _share_columns(), "shares", prefix="quota-", export_from=10)
    if detail.policies:
        policies = [tag("li", explained(each.summary), " ", tag("code", each.field)) for each in detail.policies]
        section("Policies" if holder == queue.ref else ("Policies of ", object_link(holder)), None, tag("ul", policies))
    show(finding_cards(answer.findings))


def _lead(queue: QueueView, detail: QueueDetail) -> Content:
    meaning = GOOD if queue.takes_jobs else UNKNOWN if queue.state == "unknown" else STUCK
    because = (", because ", explained(queue.reason)) if queue.reason else None
    counts = (
        f"{queue.running:,} running, {queue.pending:,} pending"
        if queue.running is not None
        else "Its jobs were not all read"
    )
    used = use(queue) if queue.used is not None else None
    below = listed([Mention(ref, ref.partition("/")[2]) for ref in detail.children], 12)
    related = (
        queue.parent and ("Sends its jobs to " if queue.kind == "LocalQueue" else "In ", object_link(queue.parent)),
        object_link(f"Namespace/{queue.name.partition('/')[0]}") if queue.kind == "LocalQueue" else None,
        below and ("LocalQueues: " if queue.kind == "ClusterQueue" else "Queues below it: ", below),
    )
    return banner(
        meaning, (queue.state.capitalize(), because, f". {counts}"), used and ("Uses ", used), joined(related)
    )


def _quota_columns() -> list[Column[QuotaView]]:
    return [
        Column("flavor", "Flavor", lambda q: q.flavor, lambda q: object_link(f"ResourceFlavor/{q.flavor}", q.flavor)),
        Column("resource", "Resource", lambda quota: quota.resource),
        _figure("Nominal", lambda quota: quota.nominal),
        _figure("Used", lambda quota: quota.used),
        _figure("Borrowed", lambda quota: quota.borrowed),
        _figure("Available", lambda quota: quota.available),
        _figure("Ceiling", lambda quota: quota.ceiling),
    ]


def _share_columns() -> list[Column[ShareView]]:
    return [
        Column("resource", "Resource", lambda share: share.resource),
        _figure("Allocated", lambda share: share.allocated),
        _figure("Reserved", lambda share: share.reserved),
        _figure("Deserved", lambda share: share.deserved),
        _figure("Limit", lambda share: share.limit, lambda share: "no limit" if share.unlimited else "not known"),
    ]


def _figure(
    title: str, read: Callable[[Q], Amount | None], absent: Callable[[Q], str] = lambda _: "not known"
) -> Column[Q]:
    return Column(
        title.lower(),
        title,
        lambda row: None if (found := read(row)) is None else float(found.value),
        lambda row: absent(row) if (found := read(row)) is None else amount(row.resource, found, bare=True),
        numeric=True,
    )
