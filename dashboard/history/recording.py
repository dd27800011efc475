"""Writes the history of saved input: one dump, or the Snapshots that a file of watch events goes through."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import NamedTuple

from dashboard.diagnosis.report import Report, analyse
from dashboard.history.errors import HistoryError, Superseded
from dashboard.history.location import Limits
from dashboard.history.log.observer import Observer
from dashboard.history.records import Span
from dashboard.history.store.database import Database
from dashboard.history.store.retention import prune
from dashboard.history.store.writer import Writer
from dashboard.model.core import Lease
from dashboard.model.snapshot import Snapshot

_WRITE_EVERY = timedelta(minutes=5)


class Recorded(NamedTuple):
    cluster_uid: str
    span: Span | None
    """None if history had already reached the end of the input."""
    changes: int
    skipped_until: datetime | None
    """How far history already went, if that left some of the input out."""


def cluster_uid(snapshot: Snapshot) -> str:
    """Raises HistoryError."""
    if not snapshot.cluster_uid:
        raise HistoryError("History knows a cluster by the uid of its kube-system Namespace, which was not read.")
    return snapshot.cluster_uid


def record(database: Database, snapshots: Callable[[], Iterable[Snapshot]], limits: Limits) -> Recorded:
    """The time between the Snapshots counts as observed. History only grows at its end, so a repeat adds nothing."""
    while True:
        try:
            return _record(database, snapshots(), limits)
        except Superseded:
            continue  # each time, the other recorder has brought history further


def _record(database: Database, snapshots: Iterable[Snapshot], limits: Limits) -> Recorded:
    remaining = iter(snapshots)
    first = next(remaining)
    uid = cluster_uid(first)
    writer = Writer(database, uid, first.source.name)
    baseline = writer.resume()
    observer, changes = Observer(baseline, limits.age), 0
    report: Report | None = None
    began = written = skipped_until = None
    for snapshot in chain([first], remaining):
        if snapshot.cluster_uid not in (uid, ""):
            raise HistoryError("The input holds two clusters: kube-system has another uid halfway. Record each alone.")
        if baseline.observed_until and snapshot.now <= baseline.observed_until:
            skipped_until = baseline.observed_until
            continue
        if report and _fell_silent(report.snapshot, snapshot.now):
            observer.lose_sight()
        observer.tick(snapshot.now - timedelta(microseconds=1))
        report = analyse(snapshot, report)
        observer.observe(report)
        observer.sample()
        began, written = began or snapshot.now, written or snapshot.now
        if snapshot.now - written > _WRITE_EVERY:
            changes, written = changes + _write(writer, observer), snapshot.now
    if not (began and report):
        return Recorded(uid, None, 0, skipped_until)
    observer.lose_sight()
    changes += _write(writer, observer)
    # The input's own time counts, or an old recording would be dropped as soon as it is written.
    prune(database, limits, min(report.snapshot.now, datetime.now(UTC)))
    return Recorded(uid, Span(began, report.snapshot.now), changes, skipped_until)


def _fell_silent(snapshot: Snapshot, until: datetime) -> bool:
    """Leases are renewed every few seconds, so a minute without any event means that nobody was watching."""
    held = (lease for lease in snapshot.all(Lease) if lease.spec.renew_time and not lease.lapsed(snapshot.now))
    return until - snapshot.now > timedelta(minutes=1) and any(lease.lapsed(until) for lease in held)


def _write(writer: Writer, observer: Observer) -> int:
    batch = observer.take()
    writer.write(batch, observer.observed_until)
    return len(batch.changes)
