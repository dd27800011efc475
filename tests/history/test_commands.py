"""`record`, `changes`, `diff`, `usage`, `--history` and `--at`, as people type them."""

import gzip
import json
import os
import subprocess
import sys

import pytest

from tests.support import kueue
from tests.support.build import condition, namespace, node, pod
from tests.support.cli import run, run_json, saved
from tests.support.history import after
from tests.support.timelines import events_path

EVENTS = events_path("healthy-waves-and-retries")


def dump(folder, seconds, *objects):
    """Its newest timestamp, which is the time of a dump, is this long after NOW."""
    listed = namespace("kube-system", age=999), namespace("team", age=-seconds), kueue.flavor(), kueue.local_queue("q")
    return saved(folder, *listed, node("n", cpu=99), *objects, name=f"{seconds}.json")


@pytest.fixture
def dumps(tmp_path):
    job = kueue.workload("train", "q", 16)
    return [dump(tmp_path, 0, kueue.cluster_queue("q", 48)), dump(tmp_path, 600, kueue.cluster_queue("q", 12), job)]


@pytest.fixture
def history(dumps, where):
    for each in dumps:
        run("record", "--from", each, "--history", where)
    return "--history", where


def test_diff_needs_no_database(dumps):
    changes = run_json("diff", *dumps)["changes"]

    assert [(change["type"], change["ref"], change["after"]) for change in changes] == [
        ("edited", "ClusterQueue/q", 12),
        ("submitted", "Workload/team/train", None),
        ("cause-changed", "Workload/team/train", "kueue/exceeds-max-quota"),
    ]
    assert "Nothing differs" in run("diff", dumps[0], dumps[0]).stdout


def test_dumps_make_a_history_with_gaps_between_them(dumps, history):
    text = run("why", "train", "--from", dumps[1], *history).stdout

    assert "from 48 to 12 between 12:00:00 UTC and 12:10:00 UTC" in text
    assert "Not observed from 2026-01-01 12:00:00 to 2026-01-01 12:10:00 UTC." in run("changes", *history).stdout


def test_a_dump_does_not_know_its_future(dumps, history):
    assert run_json("changes", "--from", dumps[0], *history)["changes"] == []
    assert len(run_json("changes", "--from", dumps[1], *history)["changes"]) == 3


def test_a_past_moment_says_so_and_so_do_its_fixes(history):
    assert run_json("quota", "--at", after(599).isoformat(), *history)["quotas"][0]["nominal"] == "48"
    text = run("why", "train", "--at", after(601).isoformat(), *history).stdout

    assert text.startswith("THE PAST")
    assert "# For the cluster as it was at a past moment. Do not run this now" in text
    assert "The first is from 2026-01-01T12:00:00" in run("why", "--at", "2020-01-01", *history, status=2).stderr


def test_a_time_in_a_gap_is_not_passed_off_as_calm(history):
    in_gap, seen = (run("why", "--at", after(seconds).isoformat(), *history) for seconds in (300, 601))

    assert "No job is pending" in in_gap.stdout
    assert in_gap.stderr.startswith("2026-01-01 12:05:00 UTC was not observed.")
    assert not seen.stderr


def test_commands_find_the_default_history_by_themselves(dumps, tmp_path):
    env = {"XDG_STATE_HOME": str(tmp_path / "state"), "QUEUELENS_HISTORY": None}
    assert run_json("why", "--from", dumps[1], env=env)["jobs"][0]["suspects"] == []
    assert not (tmp_path / "state").exists()
    for each in dumps:
        run("record", "--from", each, env=env)

    assert run_json("why", "--from", dumps[1], env=env)["jobs"][0]["suspects"][0]["after"] == 12
    assert run_json("why", "--from", dumps[1], "--history", "off", env=env)["jobs"][0]["suspects"] == []


def test_a_broken_history_costs_why_only_a_note(dumps, tmp_path):
    (tmp_path / "bad.db").write_text("no database " * 99)

    answer = run_json("why", "--from", dumps[1], "--history", tmp_path / "bad.db")

    assert answer["jobs"][0]["cause"]["code"] == "kueue/exceeds-max-quota"
    assert "is damaged" in answer["historyNotes"][0]


def test_a_deleted_job_still_has_its_past(tmp_path, where):
    running = pod("gone", on="n", cpu=1, meta={"age": -50})
    for seconds, objects in ((0, []), (60, [running]), (120, [])):
        run("record", "--from", last := dump(tmp_path, seconds, *objects), "--history", where)

    text = run("why", "team/gone", "--from", last, "--history", where).stdout

    assert "No job has that name now" in text
    assert "team/gone was deleted after running for 1 min." in text
    assert "No job is named 'other'" in run("why", "other", "--from", last, "--history", where, status=2).stderr


def test_with_no_history_why_gives_the_eviction_that_the_objects_show(tmp_path):
    urgent = kueue.holder("urgent", "q", 8)
    uid = urgent["metadata"]["uid"]
    said = f"Preempted to accommodate a workload (UID: {uid}, JobUID: x) due to prioritization in the ClusterQueue"
    victim = kueue.workload(
        "victim", "q", 8, conditions=[condition("Evicted", reason="Preempted", message=said, age=8)]
    )
    path = dump(tmp_path, 0, kueue.cluster_queue("q", 8), urgent, victim)

    (eviction,) = run_json("why", "victim", "--from", path)["jobs"][0]["evictions"]

    assert (eviction["by"], eviction["at"]) == ("Workload/team/urgent", "2026-01-01T11:59:52Z")
    assert (
        "was preempted by team/urgent due to prioritization in the ClusterQueue. That was 8 s ago."
        in run("why", "--from", path).stdout
    )


def test_changes_are_found_by_a_name_in_any_form_and_by_period():
    def count(*args):
        return len(run_json("changes", "--demo-incident", *args)["changes"])

    assert {count(name) for name in ("logs-tokenize-35", "job/logs-tokenize-35", "feature-store/logs-tokenize-35")} == {
        2
    }
    assert count("cq/feature-store") == 2
    assert count("--type", "edited", "--since", "45s") == 1
    assert count("--type", "edited", "--until", "2026-12-29T11:44:30+01:00") == 1


def test_usage_as_csv():
    header, *rows = run(
        "usage", "--demo-incident", "-o", "csv", "--table", "waits", "--queue", "feature-store"
    ).stdout.split()

    assert header == "queue,started,stillWaiting,gaveUp,p50Seconds,p90Seconds,evictions"
    assert [row.split(",")[:3:2] for row in rows] == [["feature-store", "5"]]


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (("changes", "--demo-incident", "--since", "yesterday"), "'yesterday' is not a time"),
        (("changes", "--demo-incident", "--since", "999999w"), "is not a time"),
        (("changes", "--demo-incident", "--since", "1m", "--until", "5m"), "after its end"),
        (("changes", "--demo-incident", "nobody"), "no change to anything named 'nobody'"),
        (("usage", "--history", "off"), "switched off"),
        (("usage", "--history", "mysql://me:hunter2@db/x"), "a postgresql:// URL"),
        (("usage", "--history", "postgresql://me:hunter2@127.0.0.1:port/x"), "Cannot read the history's URL"),
        (("usage", "--history", "missing.db"), "No history has been recorded in missing.db"),
        (("record", "--demo", "--history", "new.db"), "Only a real cluster"),
    ],
)
def test_bad_input(args, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    error = run(*args, status=2).stderr

    assert said in error
    assert "hunter2" not in error
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda lines: [*lines[:40], lines[40][:99]], "line 41"),
        (lambda lines: [lines[-1], *lines[:-1]], "line 2: its time is before"),
        (lambda lines: [line for line in lines if '"kube-system"' not in line], "kube-system Namespace"),
        (lambda lines: [], "no event"),
    ],
)
def test_bad_events_record_nothing(spoil, said, tmp_path):
    events = tmp_path / "events.jsonl"
    events.write_text("\n".join(spoil(gzip.decompress(EVENTS.read_bytes()).decode().splitlines()[:200])))

    assert said in run("record", "--events", events, "--history", tmp_path / "new.db", status=2).stderr
    assert not (tmp_path / "new.db").exists()


def test_events_as_windows_saves_them(tmp_path):
    lines = [
        json.dumps({"at": after(seconds).isoformat(), "type": "ADDED", "object": each})
        for seconds, each in ((0, namespace("kube-system")), (0, node("a")), (5, node("b")))
    ]
    (tmp_path / "events").write_bytes("\r\n".join([*lines, ""]).encode("utf-16"))

    assert (
        "Recorded 1 change" in run("record", "--events", tmp_path / "events", "--history", tmp_path / "new.db").stdout
    )


def test_a_command_that_uses_no_history_loads_neither_sqlalchemy_nor_pandas(dumps, tmp_path):
    env = {"XDG_STATE_HOME": str(tmp_path), "QUEUELENS_HISTORY": ""}
    other = saved(tmp_path, namespace("kube-system") | {"metadata": {"name": "kube-system", "uid": "other"}}, node("n"))
    run("record", "--from", other, env=env)
    script = (
        "import sys; from dashboard.cli.main import cli\n"
        "for args in (['why', 'train', '--from', sys.argv[2]], ['diff', *sys.argv[1:]], ['--help']):\n"
        "    cli(args, standalone_mode=False)\n"
        "sys.exit(' '.join({'sqlalchemy', 'alembic', 'pandas'} & set(sys.modules)) or 0)"
    )

    done = subprocess.run([sys.executable, "-c", script, *dumps], env=os.environ | env, capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (0, "")
