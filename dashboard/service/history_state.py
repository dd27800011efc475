"""What passes between the analysis and the recorder. It is apart from the recorder, which loads SQLAlchemy."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from dashboard.diagnosis.report import Report


@dataclass(frozen=True, slots=True)
class HistoryState:
    problem: str = ""
    """Why history is off although it should be on."""
    note: str = ""
    """Says so if it is kept only in memory."""
    most_evictions: Mapping[str, int] = field(default_factory=dict)
    """By queue, how often the job that was evicted most was evicted in the last hour."""
    last_start: datetime | None = None
    """Of a job in a queue."""


@dataclass(frozen=True, slots=True)
class Sighting:
    report: Report
    taken: float
    """When its Snapshot was taken, by `time.time`. The Snapshot's own time is the API server's."""

    def time_now(self) -> datetime:
        return self.report.snapshot.now + timedelta(seconds=time.time() - self.taken)
