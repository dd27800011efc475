"""The Reports of past moments, which everyone who asks for the same moment shares."""

from collections.abc import Callable, Hashable
from datetime import datetime
from threading import Lock
from typing import TYPE_CHECKING

from cachetools import TTLCache

from dashboard.diagnosis.report import Report, analyse
from dashboard.model.snapshot import Snapshot

if TYPE_CHECKING:
    from dashboard.history.store.reader import History

MOST_OBJECTS, _MOST_MOMENTS = 300_000, 20


def size_of(report: Report) -> int:
    """What it counts for against `MOST_OBJECTS`. One always fits, and no more than `_MOST_MOMENTS` do."""
    objects = sum(map(len, report.snapshot.objects.values()))
    return min(max(objects, MOST_OBJECTS // _MOST_MOMENTS), MOST_OBJECTS)


_moments: TTLCache[Hashable, Report] = TTLCache(MOST_OBJECTS, 600, getsizeof=size_of)
_lock = Lock()
"""Moments are opened one at a time, so that viewers who follow one link share one Report."""


def report_at(history: "History", time: datetime) -> Report:
    """Returns the last saved moment at or before that time. Raises HistoryError."""
    saved = max((each for each in history.moment_times() if each <= time), default=time)
    return shared_report((history.cluster.uid, saved), lambda: history.moment(saved))


def shared_report(key: Hashable, read: Callable[[], Snapshot]) -> Report:
    with _lock:
        report = _moments[key] = _moments.get(key) or analyse(read())
    return report
