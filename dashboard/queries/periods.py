"""The period that a question to history is about, and how much of it was observed."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from dashboard.history.records import Selection, Span
from dashboard.history.times import parse_time
from dashboard.model.snapshot import Snapshot, Source
from dashboard.queries.answer import Answer, Header, header
from dashboard.queries.change_views import Period
from dashboard.queries.errors import QueryError
from dashboard.queries.scope import Scope

if TYPE_CHECKING:
    from dashboard.history.store.reader import History

WRITE_LAG = timedelta(seconds=15)
"""A recorder that is at work has not yet written its last few seconds. They are no gap."""


class PeriodAnswer(Answer, frozen=True):
    since: datetime
    until: datetime
    gaps: tuple[Period, ...]
    """The parts of the period that were not observed. Nothing is known of them."""

    @property
    def observed(self) -> timedelta:
        return self.until - self.since - sum((gap.until - gap.since for gap in self.gaps), timedelta())


class PeriodHeader(Header):
    since: datetime
    until: datetime
    gaps: tuple[Period, ...]


def period_header(
    history: "History", since: str | None, until: str | None, usual: timedelta | None, *, trim: bool = False
) -> PeriodHeader:
    """With no `since`, the period is as long as `usual`. That, or `trim`, leaves out the time before history began."""
    now = history.horizon or datetime.now(UTC)
    end = min(parse_time(until, now), max(now, history.until)) if until else now if since else history.until
    if timedelta() < end - history.until < WRITE_LAG:
        end = history.until
    start = parse_time(since, now) if since else end - usual if usual else None
    if start and start > end:
        raise QueryError(f"The period would begin at {_clock(start)}, after its end at {_clock(end)}.")
    spans = history.observed(None, end)
    if start is None or trim or not since:
        first = spans[0].began if spans else end
        start = max(start or first, first) if spans or not start else start
    known = Snapshot(history.until, Source(history.origin, history.cluster.name), {}, {})
    return PeriodHeader(**header(known), since=start, until=end, gaps=gaps_in(spans, start, end))


def unobserved(history: "History", time: datetime) -> str:
    """Returns a sentence if the time lies in a gap, where the moment before it may show a false calm."""
    last = max((span.ended for span in history.observed(None, time)), default=time)
    if time - last < WRITE_LAG:
        return ""
    return f"{_clock(time)} was not observed. This is the last moment before that gap."


def gaps_in(observed: Sequence[Span], since: datetime, until: datetime) -> tuple[Period, ...]:
    edges = [since, *(max(time, since) for span in observed if span.ended >= since for time in span), until]
    return tuple(Period(*pair) for pair in zip(edges[::2], edges[1::2], strict=True) if pair[0] < pair[1])


def selection_in(
    period: PeriodHeader, scope: Scope, namespaces: Collection[str] = (), queues: Collection[str] = ()
) -> Selection:
    """Cluster-scoped objects bear on every namespace, so a choice of namespaces keeps them."""
    wanted = {name for name in namespaces if scope.sees(name)} if namespaces else scope.namespaces
    return Selection(period["since"], period["until"], (), None if wanted is None else {*wanted, ""}, queues or None)


def bin_edges(since: datetime, until: datetime, most: int) -> list[datetime]:
    """Returns the edges of bins of one width, which is at least a second."""
    count = min(max(int((until - since).total_seconds()), 1), most)
    return [since + (until - since) * number / count for number in range(count + 1)]


def _clock(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S} UTC"
