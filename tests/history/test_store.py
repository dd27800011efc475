"""The schema, the limits, and databases that clusters share."""

import gzip
import shutil
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from random import Random

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from dashboard.diagnosis.report import analyse
from dashboard.history.errors import Superseded
from dashboard.history.location import Limits
from dashboard.history.log.observer import Observer
from dashboard.history.records import Batch, ChangeType
from dashboard.history.store.reader import History, clusters_in
from dashboard.history.store.tables import VERSION, VERSION_TABLE, metadata
from dashboard.history.store.writer import Writer
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.queries.usage import usage
from tests.support import kueue
from tests.support.build import namespace, node, paste, pod
from tests.support.cli import run_json
from tests.support.history import UID, after, at, connected, database_at, logged, recorded

DAY = 86400


def quota(seconds, cpu, *beside):
    return at(seconds, kueue.flavor(), kueue.cluster_queue("q", cpu), *beside)


def test_the_migrations_make_the_schema_that_the_code_expects(database):
    with database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == str(VERSION)


def test_a_version_1_database_opens_whole(tmp_path):
    """It holds the timeline incident-quota-cut. Never write it anew: add a file for each new version."""
    history = ("--history", tmp_path / "history.db")
    with gzip.open(Path(__file__).with_name("databases") / "version-1.db.gz") as packed, history[1].open("wb") as file:
        shutil.copyfileobj(packed, file)

    changes = run_json("changes", *history)["changes"]
    jobs = run_json("why", "logs-tokenize-35", "--at", "2026-12-29T10:46:00Z", *history)
    (waits,) = run_json("usage", "--queue", "feature-store", *history)["waits"]

    assert sum(change["type"] == "submitted" for change in changes) == 36
    (suspect,) = jobs["jobs"][0]["suspects"]
    assert (suspect["by"], suspect["before"], suspect["after"]) == ("argocd-controller", "48", "12")
    assert [spell["phase"] for spell in jobs["pasts"][0]["spells"]] == ["waiting"]
    assert waits["stillWaiting"] == 5
    # A later recorder goes on from its state.
    with closing(database_at(history[1])) as database:
        (cluster,) = clusters_in(database)
        observer = Observer(Writer(database, cluster.uid, "later").resume(), timedelta(days=30))
        last = History(database, cluster).moment(cluster.observed_until)
        assert observer.observe(analyse(replace(last, now=cluster.observed_until + timedelta(seconds=1))))
        assert [change for change in observer.take().changes if change.type is not ChangeType.CAUSE_CHANGED] == []


def test_recording_the_same_input_again_adds_nothing(database):
    steps = quota(0, 48), quota(1, 12), quota(2, 6)
    recorded(*steps[:2], into=database)

    assert [change.after for change in logged(recorded(*steps, into=database))] == [12, 6]
    assert len(logged(recorded(*steps, into=database))) == 2


def test_a_cluster_is_known_by_its_uid_and_not_by_its_name(database):
    elsewhere = namespace("kube-system") | {"metadata": {"name": "kube-system", "uid": "other"}}
    renamed = quota(5, 12)
    recorded(quota(0, 48), into=database)
    other = recorded(replace(paste(elsewhere, kueue.cluster_queue("q", 1)), now=after(2)), into=database)
    mine = recorded(replace(renamed, source=replace(renamed.source, name="new-name")), into=database)

    assert sorted((cluster.uid, cluster.name) for cluster in clusters_in(database)) == [
        ("other", "test"),
        (UID, "new-name"),
    ]
    assert ([(c.before, c.after) for c in logged(mine)], logged(other)) == ([(48, 12)], [])


def test_of_two_writers_that_saw_the_same_state_only_one_gets_through(database):
    first, second = Writer(database, UID, "a"), Writer(database, UID, "b")
    first.resume(), second.resume()
    first.write(Batch(), after(1))

    with pytest.raises(Superseded):
        second.write(Batch(state={"key": b"value"}), after(2))
    assert first.resume()[:2] == (after(1), {})


def test_what_is_older_than_thirty_days_goes_and_becomes_a_gap(database):
    history = recorded(*(quota(day * DAY, 100 + day) for day in (0, 5, 20, 40)), into=database)

    assert [change.after for change in logged(history)] == [120, 140]
    assert history.observed(None, after(99 * DAY)) == [(after(10 * DAY), after(40 * DAY))]
    assert history.moment_times()[0] == after(20 * DAY)
    assert usage(history, WHOLE_CLUSTER, after(0).isoformat(), after(40 * DAY).isoformat()).usage[
        0
    ].nominal_hours == pytest.approx(24 * (10 * 105 + 20 * 120))


def test_over_the_size_old_moments_are_thinned_before_any_change_goes(database):
    bulk = [node(f"n{n}", cpu=1, labels={"noise": Random(n).randbytes(400).hex()}) for n in range(60)]
    base = quota(0, 1, *bulk)
    steps = [
        replace(step, objects={**base.objects, **step.objects}) for step in (quota(n * 600, n + 1) for n in range(60))
    ]

    history = recorded(*steps, into=database, limits=Limits(size=1024**2))

    times = history.moment_times()
    assert len(logged(history)) == 59
    assert 10 < len(times) < 40
    assert sum(time < after(18_000) for time in times) < sum(time >= after(18_000) for time in times)
    assert times[-1] == after(59 * 600)


def test_once_the_moments_are_thin_the_oldest_changes_go(database, where):
    def crowd(step):
        return at(
            step * 600, node("n", cpu=1), *(pod(f"p-{step}-{n}", on="n", meta={"age": -step * 600}) for n in range(30))
        )

    history = recorded(*map(crowd, range(40)), into=database, limits=Limits(size=1024**2))

    ((began, ended),) = history.observed(None, after(DAY))
    assert after(0) < began <= logged(history)[0].at < ended == after(39 * 600)
    if isinstance(where, Path):
        database.close()
        assert where.stat().st_size <= 1024**2


def test_any_text_can_be_stored_and_none_is_taken_for_sql(database):
    name = "x'); drop table queuelens_changes; --\x00%"

    history = recorded(at(0), at(1, pod(name, cpu=1, meta={"age": -1})), into=database)

    assert [change.ref for change in logged(history, ChangeType.SUBMITTED)] == [f"Pod/team/{name}"]
    assert len(history.named(name)) == 1


def test_it_holds_nothing_that_a_snapshot_would_not(database, where):
    secret = {"containers": [{"name": "c", "env": [{"name": "TOKEN", "value": "s3cret"}], "args": ["s3cret"]}]}
    annotated = node("n", cpu=1)
    annotated["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": "s3cret"}
    recorded(at(0), at(1, annotated, pod("p", spec=secret, meta={"age": -1})), at(50), into=database)

    with connected(where) as connection:
        cells = [
            cell for table in metadata.tables for row in connection.execute(f"SELECT * FROM {table}") for cell in row
        ]
    texts = [
        str(gzip.decompress(cell) if isinstance(cell, bytes) and cell[:2] == b"\x1f\x8b" else cell) for cell in cells
    ]
    assert any('"name":"p"' in text for text in texts)
    assert not any("s3cret" in text for text in texts)
