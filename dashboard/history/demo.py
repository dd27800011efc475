"""A recorded incident that ships in the package. Its history is worked out from its watch events, like any other."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from threading import Lock

import dashboard.sources
from dashboard.history.location import Limits, Location
from dashboard.history.recording import record
from dashboard.history.store.database import Database
from dashboard.history.store.reader import History, history_of
from dashboard.model.snapshot import Origin, Snapshot
from dashboard.sources.watch_events import read_events, snapshots_of

EVENTS = Path(dashboard.sources.__file__).with_name("recordings") / "incident-quota-cut.jsonl.gz"

_once = Lock()


def demo_incident() -> tuple[Snapshot, History]:
    """Returns the cluster at the end of the recording, and its history, which is in memory."""
    with _once:
        return _recorded()


@cache
def _recorded() -> tuple[Snapshot, History]:
    snapshots = list(snapshots_of(read_events(str(EVENTS)), "a recorded incident", Origin.DEMO))
    database, last = Database(Location(), create=True), snapshots[-1]
    record(database, lambda: snapshots, Limits())
    return last, replace(history_of(database, last.cluster_uid), horizon=last.now, origin=Origin.DEMO)
