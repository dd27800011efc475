"""Decides when the cluster is saved as a moment that pages and commands can open later."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from dashboard.diagnosis.codes import Party
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.responsibility import responsibility
from dashboard.diagnosis.verdict import Outlook
from dashboard.history.records import HEALTH, SETTING_CHANGES, Batch, Change, Moment
from dashboard.model.snapshot import Snapshot
from dashboard.sources.saved import snapshot_bytes

FIRST, BEFORE_EDIT, FAULT, INTERVAL = "start of recording", "before an edit", "new fault", "interval"

_LEAST_REST = {FIRST: 0, FAULT: 2, BEFORE_EDIT: 2, INTERVAL: 30}
_OBJECTS_PER_SECOND = {FIRST: float("inf"), FAULT: 2000, BEFORE_EDIT: 1000, INTERVAL: 300}
"""Saving takes time in proportion to the objects, so a larger cluster is saved less often."""
_AFTERMATH = timedelta(minutes=1)
"""A job that gets stuck so soon after a setting changed may be the platform's fault, whatever its cause is."""


def least_rest(snapshot: Snapshot, reason: str) -> timedelta:
    """Returns how long after one moment the next may be saved for this reason."""
    objects = sum(map(len, snapshot.objects.values()))
    return timedelta(seconds=max(_LEAST_REST[reason], objects / _OBJECTS_PER_SECOND[reason]))


class Moments:
    def __init__(self) -> None:
        self._latest: Snapshot | None = None
        self._saved_at: datetime | None = None
        self._due = ""
        self._edited_at: datetime | None = None
        self._faults: set[tuple[str, str]] = set()

    def observe(self, report: Report, changes: Sequence[Change], resumed: bool, batch: Batch) -> None:
        """`changes` are those since the Report before. `resumed` says that there was none, or a gap."""
        if self._latest and not resumed and any(change.type in SETTING_CHANGES for change in changes):
            self._save(self._latest, BEFORE_EDIT, self._latest.now, batch)
            self._edited_at = report.snapshot.now
        self._latest = report.snapshot
        faults = {(v.cause.code, v.cause.root): v for v in report.verdicts if v.outlook is Outlook.STUCK}
        new = (self._is_the_platforms(report, faults[fault]) for fault in faults.keys() - self._faults)
        if resumed:
            self._due = FIRST
        elif any(new) or any(change.field == HEALTH for change in changes):
            self._due = FAULT
        elif changes:
            self._due = self._due or INTERVAL
        self._faults = set(faults)
        self.save_if_due(report.snapshot.now, batch)

    def save_if_due(self, now: datetime, batch: Batch) -> None:
        if self._due and self._latest and self._save(self._latest, self._due, now, batch):
            self._due = ""

    def finish(self, batch: Batch) -> None:
        """Saves the last state of a recording that is over, however soon after the one before."""
        self.save_if_due(datetime.max.replace(tzinfo=UTC), batch)

    def _is_the_platforms(self, report: Report, verdict: Verdict) -> bool:
        follows_an_edit = self._edited_at is not None and report.snapshot.now - self._edited_at < _AFTERMATH
        return follows_an_edit or responsibility(report, verdict).party is Party.PLATFORM

    def _save(self, snapshot: Snapshot, reason: str, now: datetime, batch: Batch) -> bool:
        rest = least_rest(snapshot, reason)
        if self._saved_at and (now - self._saved_at < rest or snapshot.now <= self._saved_at):
            return False
        batch.moments.append(Moment(snapshot.now, reason, snapshot_bytes(snapshot)))
        self._saved_at = snapshot.now
        return True
