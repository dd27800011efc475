"""Changes as lines of a table, and the ways from one to the moment before it."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from dashboard.history.records import SETTING_CHANGES, ChangeOrder
from dashboard.history.times import time_text
from dashboard.queries.change_views import ChangeView
from dashboard.ui.glossary import with_names
from dashboard.ui.history.figures import TYPES
from dashboard.ui.links import link
from dashboard.ui.markup import Content, Html, tag
from dashboard.ui.tables import Column, sortable_table
from dashboard.ui.widgets import badge, timestamp

_QUEUE_KINDS = ("ClusterQueue", "LocalQueue", "Queue")

COLUMNS: Sequence[Column[ChangeView]] = (
    Column("at", "Time (UTC)", lambda change: change.at),
    Column("type", "Type", lambda change: change.type.value),
    Column("ref", "What happened", lambda change: change.ref, help="Sorts by the namespace and name of the object"),
    Column("queue", "", lambda change: change.queue),
    Column("by", "", lambda change: change.by),
    Column("reason", "", lambda change: change.reason),
    Column("field", "", lambda change: change.field),
    Column("summary", "", lambda change: str(change.summary)),
    Column("gapSince", "", lambda change: change.within.since if change.within else None),
)


def change_table(changes: Sequence[ChangeView], now: datetime, order: ChangeOrder) -> Html:
    """The database sorts them, because a period can hold more changes than a page should load."""
    rows = (
        tag(
            "tr",
            tag("td", clock(change.at, now)),
            tag("td", badge(TYPES[change.type])),
            tag("td.words", with_names(change.summary), within_gap(change)),
            tag(
                "td",
                moment_before(change, "Before it")
                if change.type in SETTING_CHANGES
                else link("Its past", "job", ref=change.ref),
            ),
        )
        for change in changes
    )
    links: Column[ChangeView] = Column("links", "", lambda _: None)
    return sortable_table([*(column for column in COLUMNS if column.title), links], rows, "changes", order)


def moment_before(change: ChangeView, label: str) -> Html:
    """Opens the queue that was changed, or else the Overview, as it last was before the change."""
    at = time_text(change.within.since if change.within else change.at - timedelta(microseconds=1))
    if change.ref.partition("/")[0] in _QUEUE_KINDS and change.type != "created":
        return link(label, "queues", ref=change.ref, at=at)
    return link(label, "overview", at=at)


def clock(time: datetime, now: datetime) -> Html:
    """Returns the time of day, with the date if that is not the day of `now`."""
    time = time.astimezone(UTC)
    same_day = time.date() == now.astimezone(UTC).date()
    return tag("span.amount", f"{time:%H:%M:%S}" if same_day else f"{time:%b %d %H:%M:%S}", title=timestamp(time))


def within_gap(change: ChangeView) -> Content:
    gap = change.within
    return (
        tag("span.muted.small", f" It happened unobserved, between {timestamp(gap.since)} and {timestamp(gap.until)}.")
        if gap
        else None
    )
