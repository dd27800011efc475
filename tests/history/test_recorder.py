"""Recording beside the live analysis, and each fault of the store. None may stop the Reports."""

import os
import signal
import sqlite3
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from dashboard.history.errors import HistoryError
from dashboard.history.location import locate
from dashboard.history.records import ChangeType
from dashboard.history.store import database as database_module
from dashboard.history.store.reader import history_of
from dashboard.model.kueue import ClusterQueue
from dashboard.service.metrics import render_metrics
from dashboard.sources.cluster.health import Health
from tests.support import kueue
from tests.support.build import node
from tests.support.cluster_server import eventually
from tests.support.history import (
    UID,
    LiveCluster,
    connected,
    database_at,
    history_when,
    logged,
    problem_of,
    recording,
)


@pytest.fixture(autouse=True)
def _short_wait_for_locks(monkeypatch):
    monkeypatch.setattr(database_module, "LOCK_SECONDS", 0.3)


def queue(cpu):
    return kueue.cluster_queue("q", cpu)


def quotas(history):
    return [change.after for change in logged(history, ChangeType.EDITED)]


def has_begun(history):
    return history.moment_times()


def follows_the_cluster(service, cluster, cpu):
    cluster.set(queue(cpu))
    eventually(lambda: service.state().report.kueue.queues[0].nominal == cpu * 1000, "a new Report")
    state = service.state()
    return not (state.stale or state.problems) and state.report.snapshot.all(ClusterQueue)


def recovers_with_a_gap(service):
    """The cut to 12 was made while history was off."""
    history = history_when(service, quotas)
    (change,) = logged(history, ChangeType.EDITED)
    return change.after == 12 and change.gap and len(history.observed(None, history.until)) == 2


def test_by_default_it_is_in_the_state_folder_for_its_owner_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    with recording(LiveCluster(queue(48)), locate(None)) as service:
        history_when(service, has_begun)
        modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")}

    assert modes == {"queuelens": 0o700, "history.db": 0o600, "history.db-wal": 0o600, "history.db-shm": 0o600}


def test_where_nothing_is_writable_it_is_in_memory_and_says_so(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    cluster = LiveCluster(queue(48))
    with recording(cluster, locate(None)) as service:
        history_when(service, has_begun)
        cluster.set(queue(12))

        assert quotas(history_when(service, quotas)) == [12]
        assert "in memory, up to 128 MiB" in service.state().history.note


def test_replicas_write_each_change_once_and_one_takes_over_from_the_other(where):
    cluster = LiveCluster(queue(48))
    with recording(cluster, where) as first, recording(cluster, where) as second:
        history_when(first, has_begun), history_when(second, has_begun)
        for cpu in (12, 6):
            cluster.set(queue(cpu))
            history_when(second, lambda history, cpu=cpu: cpu in quotas(history))
        first.stop()
        cluster.set(queue(3))
        history = history_when(second, lambda history: 3 in quotas(history))

        assert quotas(history) == [12, 6, 3]
        assert not second.state().history.problem


def test_while_the_cluster_is_silent_nothing_counts_as_observed(where):
    cluster = LiveCluster(queue(48))
    with recording(cluster, where) as service:
        history_when(service, has_begun)
        cluster.how = Health(datetime.now(UTC), ("Nothing has been heard.",))
        history_when(service, lambda history: (datetime.now(UTC) - history.until).total_seconds() > 0.4)
        assert follows_the_cluster(service, cluster, 12) is False
        cluster.how = Health()

        assert recovers_with_a_gap(service)


def test_a_locked_database(where):
    cluster = LiveCluster(queue(48))
    lock = ["BEGIN", "LOCK queuelens_clusters"] if isinstance(where, str) else ["BEGIN EXCLUSIVE"]
    with recording(cluster, where) as service:
        history_when(service, has_begun)
        with connected(where) as other:
            for statement in lock:
                other.execute(statement)
            assert "another program has locked it" in problem_of(service)
            assert follows_the_cluster(service, cluster, 12)
            assert b"queuelens_history_failing 1" in render_metrics(service.state())

        assert recovers_with_a_gap(service)


def test_a_newer_schema(where):
    database_at(where).close()
    with connected(where) as connection:
        connection.execute("UPDATE queuelens_version SET version_num = '999'")
    before = None if isinstance(where, str) else where.read_bytes()
    cluster = LiveCluster(queue(48))
    with recording(cluster, where) as service:
        assert "its schema is version 999" in problem_of(service)
        assert follows_the_cluster(service, cluster, 12)
        with pytest.raises(HistoryError, match="Upgrade queuelens"):
            service.history()

    assert before is None or where.read_bytes() == before
    with connected(where) as connection:
        assert connection.execute("SELECT count(*) FROM queuelens_clusters").fetchone() == (0,)


def _overwritten(path):
    path.write_bytes(b"These are somebody's notes. " * 200)


def _cut_short(path):
    database_at(path).close()
    os.truncate(path, 5000)


def _another_programs(path):
    with connected(path) as connection:
        connection.execute("CREATE TABLE bookmarks (url)")


@pytest.mark.parametrize(
    ("spoil", "said"),
    [(_overwritten, "is damaged"), (_cut_short, "is damaged"), (_another_programs, "another program's")],
)
def test_a_damaged_file_is_left_as_it_is(tmp_path, spoil, said):
    path = tmp_path / "history.db"
    spoil(path)
    before, cluster = path.read_bytes(), LiveCluster(queue(48))
    with recording(cluster, path) as service:
        assert said in problem_of(service)
        assert follows_the_cluster(service, cluster, 12)

    assert path.read_bytes() == before


def test_a_damaged_record(where):
    cluster = LiveCluster(queue(48))
    with recording(cluster, where) as service:
        history_when(service, has_begun)
    with connected(where) as connection:
        connection.execute("UPDATE queuelens_samples SET counters = (SELECT value FROM queuelens_state LIMIT 1)")

    with recording(cluster, where) as service:
        assert "a record in it is damaged" in problem_of(service)
        assert follows_the_cluster(service, cluster, 12)


def test_a_full_disk_under_sqlite(tmp_path, monkeypatch):
    """SQLite reports a file that has reached `max_page_count` just as it does a full disk."""
    path, most_pages, connect = tmp_path / "history.db", [60], sqlite3.connect

    def limited(*args, **options):
        connection = connect(*args, **options)
        connection.execute(f"PRAGMA max_page_count = {most_pages[0]}")
        return connection

    monkeypatch.setattr(sqlite3, "connect", limited)
    cluster, bulk = LiveCluster(queue(48)), [node(f"n{n}", labels={"noise": os.urandom(2000).hex()}) for n in range(99)]
    with recording(cluster, path) as service:
        history_when(service, has_begun)
        cluster.set(queue(12), *bulk)
        assert "its disk is full" in problem_of(service)
        eventually(lambda: len(service.state().report.snapshot.objects) == 3, "a new Report")
        most_pages[0] = 9999

        assert recovers_with_a_gap(service)


def test_a_full_disk_under_postgresql(postgres):
    """A trigger raises the server's own error for it."""
    url, cluster = postgres.new_database(), LiveCluster(queue(48))
    with recording(cluster, url) as service, connected(url) as admin:
        history_when(service, has_begun)
        admin.execute("CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'")
        admin.execute("CREATE TRIGGER no_room BEFORE INSERT ON queuelens_samples EXECUTE FUNCTION refuse()")
        assert "its disk is full" in problem_of(service)
        assert follows_the_cluster(service, cluster, 12)
        admin.execute("DROP TRIGGER no_room ON queuelens_samples")

        assert recovers_with_a_gap(service)


def test_an_unreachable_server(postgres):
    cluster = LiveCluster(queue(48))
    with recording(cluster, postgres.new_database()) as service:
        history_when(service, has_begun)
        postgres.stop()
        try:
            problem = eventually(lambda: "refused" in (said := service.state().history.problem) and said, service.state)
            assert follows_the_cluster(service, cluster, 12)
        finally:
            postgres.start()

        assert f"PostgreSQL (127.0.0.1:{postgres.port}/history_" in problem
        assert "hunter2" not in problem
        assert recovers_with_a_gap(service)


_KILLED = """
import os, signal, sys, time
from dashboard.history.location import Limits, locate
from dashboard.service import Service
from dashboard.service.recorder import Recorder
from tests.support import build, kueue
from tests.support.history import LiveCluster, history_when

cluster = LiveCluster(kueue.cluster_queue("q", 48))
service = Service(cluster, recorder=Recorder(locate(sys.argv[1]), Limits()))
service.start()
history_when(service, lambda history: history.moment_times())
cluster.set(kueue.cluster_queue("q", 48), build.pod("late", meta={"age": build.NOW.timestamp() - time.time()}))
time.sleep(5)
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_killed_recorder_has_lost_at_most_its_last_seconds(where):
    killed = subprocess.run([sys.executable, "-c", _KILLED, where], cwd=Path(__file__).parents[2], timeout=120)

    assert killed.returncode == -signal.SIGKILL
    history = history_of(database_at(where), UID)
    assert [change.ref for change in logged(history, ChangeType.SUBMITTED)] == ["Pod/team/late"]
