"""Follows one cluster from Report to Report, and collects what is to be written."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec

from dashboard.diagnosis.report import Report
from dashboard.history.log.jobs import JobLog
from dashboard.history.log.meter import Meter
from dashboard.history.log.moments import Moments
from dashboard.history.log.settings import SettingsLog
from dashboard.history.log.step import Step, is_listed
from dashboard.history.records import SETTING_CHANGES, Batch, Change, Counters, Span
from dashboard.model.core import Node
from dashboard.model.kinds import KINDS, resource_name

_LISTED = "listed"


class Baseline(NamedTuple):
    """Where the last recorder of a cluster left off."""

    observed_until: datetime | None = None
    state: Mapping[str, bytes] = {}
    counters: Counters = Counters()


class ChangeLog:
    def __init__(self, baseline: Baseline) -> None:
        self.jobs, self._settings = JobLog(baseline.state), SettingsLog(baseline.state)
        self._previous = baseline.observed_until
        self._listed = msgspec.json.decode(baseline.state.get(_LISTED, b"[]"), type=frozenset[str])

    def observe(self, report: Report, gap: Span | None, batch: Batch) -> Step:
        snapshot = report.snapshot
        step = Step(snapshot, self._previous, gap, self._listed)
        self._settings.observe(report, step, batch)
        self.jobs.observe(report, step, batch)
        listed = frozenset(resource_name(kind) for kind in KINDS if is_listed(snapshot, kind))
        if listed != self._listed:
            batch.state[_LISTED] = msgspec.json.encode(sorted(listed))
        self._previous, self._listed = snapshot.now, listed
        return step


def changes_between(old: Report, new: Report) -> list[Change]:
    """Returns what differs between two dumps, as changes within the time between them."""
    log, batch = ChangeLog(Baseline()), Batch()
    log.observe(old, None, Batch())
    log.observe(new, Span(*sorted((old.snapshot.now, new.snapshot.now))), batch)
    return sorted(batch.changes, key=lambda change: change.at)


class Observer:
    """Time counts as observed from an `observe` to each later `observe` or `tick`, until `lose_sight`."""

    def __init__(self, baseline: Baseline, retention: timedelta) -> None:
        self.observed_until = baseline.observed_until
        self._log, self._meter, self._moments = ChangeLog(baseline), Meter(baseline.counters, retention), Moments()
        self._batch = Batch()
        self._began: datetime | None = None
        self._step: Step | None = None

    @property
    def in_sight(self) -> bool:
        return self._began is not None

    @property
    def has_unwritten_edits(self) -> bool:
        """Nodes come and go all the time, so they do not count."""
        return any(change.type in SETTING_CHANGES and change.resource != Node.PLURAL for change in self._batch.changes)

    def observe(self, report: Report) -> bool:
        """Returns False for a Report that history has already passed, which is left out."""
        now, until, batch = report.snapshot.now, self.observed_until, self._batch
        resumed = not self.in_sight
        if resumed and until and now <= until:
            return False
        logged = len(batch.changes)
        self._step = self._log.observe(report, Span(until, now) if resumed and until else None, batch)
        self._moments.observe(report, batch.changes[logged:], resumed, batch)
        # A tick may have gone past the time of a Report whose analysis was under way.
        self.observed_until = max(now, until or now)
        self._meter.measure(report, self.observed_until)
        if resumed:
            self._began = now
            self.sample()
        return True

    def tick(self, now: datetime) -> None:
        """Says that the last Report still held at `now`."""
        if self.in_sight and self._step and self.observed_until:
            self.observed_until = max(now, self.observed_until)
            self._log.jobs.settle(self._step, now, self._batch)
            self._moments.save_if_due(now, self._batch)

    def lose_sight(self) -> None:
        if self.in_sight:
            self.sample()
            self._moments.finish(self._batch)
            self._meter.pause()
            self._began = None

    def take(self) -> Batch:
        """Returns what has been collected since the last call."""
        self.sample()
        self._log.jobs.save(self._batch)
        batch, self._batch = self._batch, Batch()
        return batch

    def sample(self) -> None:
        """Notes the use so far. Between two samples it is later taken to have been even."""
        if self._began and self.observed_until:
            self._batch.observed[self._began] = self.observed_until
            self._batch.samples.append(self._meter.sample(self.observed_until))
