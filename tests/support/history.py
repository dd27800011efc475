"""Records scenes that are made of the builders' objects, and runs a recorder on a feed that the test holds."""

import sqlite3
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import psycopg

from dashboard.history.errors import HistoryError
from dashboard.history.location import Limits, Location, locate
from dashboard.history.recording import record
from dashboard.history.records import Selection
from dashboard.history.store.database import Database
from dashboard.history.store.reader import history_of
from dashboard.model.snapshot import Origin
from dashboard.service import Pace, Service
from dashboard.service.recorder import Recorder, RecorderPace
from dashboard.sources.cluster.health import Health
from tests.support.build import NOW, listing
from tests.support.cluster_server import eventually

UID = "uid-Namespace--kube-system"
QUICK = RecorderPace(write=0.05, retry=0.05, take_over=0.5, figures=0.05)


def after(seconds):
    return NOW + timedelta(seconds=seconds)


def at(seconds, *objects):
    """The whole cluster, this long after NOW."""
    return replace(listing(*objects), now=after(seconds))


def database_at(where=None):
    return Database(locate(str(where)) if where else Location(), create=True)


def recorded(*snapshots, into=None, limits=None):
    """Records the Snapshots as one observed span, and returns the history."""
    database = into or database_at()
    record(database, lambda: snapshots, limits or Limits())
    return history_of(database, snapshots[0].cluster_uid)


def logged(history, *types):
    return history.changes(Selection(types=types))[::-1]


def summaries(history, *types):
    return [str(change.summary) for change in logged(history, *types)]


def managed(obj, manager, seconds, *spec_fields):
    entry = {
        "manager": manager,
        "time": f"{after(seconds):%FT%TZ}",
        "fieldsV1": {"f:spec": {f"f:{f}": {} for f in spec_fields}},
    }
    obj["metadata"].setdefault("managedFields", []).append(entry)
    return obj


@contextmanager
def connected(where):
    """A plain connection that commits each statement, as another program would have."""
    is_url = str(where).startswith("postgresql")
    with closing(
        psycopg.connect(where, autocommit=True) if is_url else sqlite3.connect(where, isolation_level=None)
    ) as connection:
        yield connection


class LiveCluster:
    """A feed whose objects the test sets. Its time is the clock's."""

    def __init__(self, *objects):
        self.how, self._listeners, self._snapshot = Health(), [], None
        self.set(*objects)

    def set(self, *objects):
        snapshot = listing(*objects)
        self._snapshot = replace(snapshot, source=replace(snapshot.source, origin=Origin.CLUSTER))
        for listener in self._listeners:
            listener()

    def start(self, on_change):
        self._listeners.append(on_change)
        on_change()

    def stop(self):
        pass

    def snapshot(self):
        return replace(self._snapshot, now=datetime.now(UTC))

    def health(self):
        return self.how


@contextmanager
def recording(cluster, where):
    """Yields the Service once it has a Report. `where` is a Location, or what `--history` takes."""
    location = where if isinstance(where, Location) else locate(str(where))
    service = Service(cluster, Pace(least_apart=0.01), recorder=Recorder(location, Limits(), QUICK))
    service.start()
    try:
        eventually(lambda: service.state().report, "a Report")
        yield service
    finally:
        service.stop()


def history_when(service, condition):
    """Returns the service's history once it can be read and meets the condition."""

    def met():
        try:
            return condition(history := service.history()) and history
        except HistoryError:
            return None

    return eventually(met, service.state)


def problem_of(service):
    return eventually(lambda: service.state().history.problem, "a fault of history")
