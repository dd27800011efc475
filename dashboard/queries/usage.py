"""Who used what over a period, and how long jobs waited."""

from collections.abc import Collection
from datetime import datetime, timedelta
from itertools import pairwise
from math import isnan
from typing import TYPE_CHECKING

from msgspec.structs import astuple

from dashboard.history.log.meter import NODES
from dashboard.history.usage import csv_text, hours_by_bin, resource_hours, waits_by_queue
from dashboard.queries.answer import View
from dashboard.queries.periods import PeriodAnswer, bin_edges, period_header, selection_in
from dashboard.queries.scope import Scope

if TYPE_CHECKING:
    from dashboard.history.store.reader import History

USUAL_PERIOD = timedelta(days=7)
_BINS = 36
_MOST_CURVES = 7
OTHER_QUEUES = "all other queues"


class QueueUsage(View, frozen=True):
    """In hours of one core, byte or device."""

    queue: str
    flavor: str | None
    """None for a Volcano queue, whose nominal amount is its deserved share."""
    resource: str
    used_hours: float
    borrowed_hours: float
    nominal_hours: float

    @property
    def own_hours(self) -> float:
        return max(self.used_hours - self.borrowed_hours, 0)

    @property
    def unused_hours(self) -> float:
        return max(self.nominal_hours - self.own_hours, 0)


class IdleGpus(View, frozen=True):
    resource: str
    idle_hours: float
    """Requested by no pod, on nodes that were Ready and not cordoned."""
    allocatable_hours: float


class QueueWaits(View, frozen=True):
    queue: str | None
    """None for the jobs that are in no queue."""
    started: int
    still_waiting: int
    gave_up: int
    """Waits that ended without a start, as when the job was deleted. The percentiles leave them out."""
    p50_seconds: float | None
    p90_seconds: float | None
    evictions: int


class UsageAnswer(PeriodAnswer, frozen=True):
    usage: tuple[QueueUsage, ...]
    idle: tuple[IdleGpus, ...]
    waits: tuple[QueueWaits, ...]


class Totals(View, frozen=True):
    used_hours: float
    borrowed_hours: float
    nominal_hours: float
    started: int
    still_waiting: int
    evictions: int


class UseOverTime(View, frozen=True):
    edges: tuple[datetime, ...]
    queues: dict[str, tuple[float | None, ...]]
    """The mean use in the observed part of each bin, or None if it has none. The largest queues come first."""
    idle: tuple[float | None, ...] | None


def usage(
    history: "History",
    scope: Scope,
    since: str | None = None,
    until: str | None = None,
    queues: Collection[str] = (),
    *,
    trim: bool = False,
) -> UsageAnswer:
    period = period_header(history, since, until, USUAL_PERIOD, trim=trim)
    hours = resource_hours(history, period["since"], period["until"])
    rows = [QueueUsage(q, f or None, r, *figures) for q, f, r, *figures in hours.itertuples(index=False, name=None)]
    selection = selection_in(period, scope, queues=queues)
    evictions = {queue: count for queue, count, _ in history.evictions(selection)}
    waits = {
        queue: QueueWaits(queue or None, started, waiting, gave_up, _known(p50), _known(p90), evictions.get(queue, 0))
        for queue, started, waiting, gave_up, p50, p90 in waits_by_queue(history, selection).itertuples(name=None)
    }
    waits |= {q: QueueWaits(q or None, 0, 0, 0, None, None, count) for q, count in evictions.items() if q not in waits}
    return UsageAnswer(
        **period,
        usage=tuple(row for row in rows if row.queue != NODES and (not queues or row.queue in queues)),
        idle=tuple(IdleGpus(row.resource, row.used_hours, row.nominal_hours) for row in rows if row.queue == NODES),
        waits=tuple(waits[queue] for queue in sorted(waits)),
    )


def totals(answer: UsageAnswer, resource: str) -> Totals:
    """The hours are those of one resource."""
    rows = [row for row in answer.usage if row.resource == resource]
    return Totals(
        *(sum(getattr(row, name) for row in rows) for name in Totals.__struct_fields__[:3]),
        *(sum(getattr(row, name) for row in answer.waits) for name in Totals.__struct_fields__[3:]),
    )


def use_over_time(history: "History", scope: Scope, answer: UsageAnswer, resource: str) -> UseOverTime:
    """Draws on the period and the queues of an earlier answer."""
    edges = bin_edges(answer.since, answer.until, _BINS)
    hours = hours_by_bin(history, edges, resource)
    seen = [(end - start - _unseen(answer, start, end)) / timedelta(hours=1) for start, end in pairwise(edges)]

    def mean(each: Collection[float]) -> tuple[float | None, ...]:
        return tuple(used / length if length > 0 else None for used, length in zip(each, seen, strict=True))

    shown = hours[hours.index.isin({row.queue for row in answer.usage if row.resource == resource and row.used_hours})]
    shown = shown.loc[shown.sum(axis=1).sort_values(ascending=False, kind="stable").index]
    curves = {str(queue): mean(list(row)) for queue, row in shown.head(_MOST_CURVES).iterrows()}
    if len(shown) > _MOST_CURVES:
        curves[OTHER_QUEUES] = mean(list(shown.iloc[_MOST_CURVES:].sum()))
    return UseOverTime(tuple(edges), curves, mean(list(hours.T[NODES])) if NODES in hours.index else None)


def usage_csv(answer: UsageAnswer, table: str) -> str:
    """`table` is `usage`, `waits` or `idle`. The columns have the names of the JSON's keys."""
    shape = {"usage": QueueUsage, "waits": QueueWaits, "idle": IdleGpus}[table]
    return csv_text([astuple(row) for row in getattr(answer, table)], shape.__struct_encode_fields__)


def _unseen(answer: PeriodAnswer, start: datetime, end: datetime) -> timedelta:
    overlaps = (min(gap.until, end) - max(gap.since, start) for gap in answer.gaps)
    return sum((overlap for overlap in overlaps if overlap > timedelta()), timedelta())


def _known(seconds: float) -> float | None:
    return None if isnan(seconds) else round(seconds, 1)
