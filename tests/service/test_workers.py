"""The pool of workers, with real processes."""

import gc
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import weakref
from dataclasses import replace
from functools import partial

import psutil
import pytest

from dashboard.diagnosis.report import Report, analyse
from dashboard.history.demo import demo_incident
from dashboard.history.errors import NoHistory
from dashboard.history.finding import no_history
from dashboard.queries.errors import NotFound
from dashboard.queries.fixes import fixes
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.queries.suspects import shared_suspect
from dashboard.service.capacity import Capacity, CapacityError, memory_limit, read_capacity
from dashboard.service.lent_history import lent
from dashboard.service.workers import MOST_WAITING, Abandoned, Busy, OutOfMemory, OutOfTime, Pool, WorkerError
from tests.support.build import listing, node, pod
from tests.support.cluster_server import eventually

MIB = 2**20
ROOMY = Capacity(workers=2, worker_seconds=120, worker_bytes=512 * MIB, upload_bytes=0)


def run(pool, work, **options):
    return pool.submit(work, **options).result()


class Gate:
    """Work that says which process it is in, and then waits to be let through."""

    def __init__(self, folder, name="gate"):
        self._started, self._open = folder / f"{name}-started", folder / f"{name}-open"
        self._started.touch()

    def __call__(self):
        with self._started.open("a") as file:
            print(os.getpid(), file=file)
        eventually(self._open.exists)
        return "through"

    @property
    def pids(self):
        return [int(pid) for pid in self._started.read_text().split()]

    def open(self):
        self._open.touch()


def cluster():
    return analyse(listing(node("n", cpu=1), pod("big", cpu=2)))


def test_a_query_gives_the_same_answer_and_the_same_error_in_a_worker():
    pool, report = Pool(ROOMY), cluster()
    assert run(pool, os.getpid) != os.getpid()
    apart = run(pool, partial(fixes, report, WHOLE_CLUSTER, "big"))
    assert apart == fixes(report, WHOLE_CLUSTER, "big") != ()
    with pytest.raises(NotFound, match="absent"):
        run(pool, partial(fixes, report, WHOLE_CLUSTER, "absent"))


def test_equal_questions_about_one_report_share_a_worker_and_its_result():
    pool, report, other = Pool(ROOMY), cluster(), cluster()
    first = run(pool, os.getpid, share=(report, "a"))
    assert run(pool, os.getpid, share=(report, "a")) == first
    assert first not in (run(pool, os.getpid, share=(report, "b")), run(pool, os.getpid, share=(other, "a")))


def test_a_shared_question_that_fails_does_not_keep_its_report():
    def ask(report):
        with pytest.raises(NotFound, match="nobody"):
            run(pool, partial(fixes, report, WHOLE_CLUSTER, "nobody"), share=(report, "a"))
        return weakref.ref(report)

    def is_freed():
        gc.collect()
        return asked() is None

    pool = Pool(ROOMY)
    asked = ask(cluster())
    eventually(is_freed)


def test_a_worker_that_dies_costs_one_answer(tmp_path):
    pool, report, gate = Pool(ROOMY), cluster(), Gate(tmp_path)
    bystander = pool.submit(gate)
    with pytest.raises(WorkerError, match="without an answer"):
        run(pool, lambda: os.kill(os.getpid(), signal.SIGKILL), share=(report, "a"))
    gate.open()
    assert bystander.result() == "through"
    assert run(pool, lambda: 7, share=(report, "a")) == 7


def test_work_is_stopped_at_its_limits_and_says_which():
    with pytest.raises(OutOfTime, match=r"0\.2 s"):
        run(Pool(replace(ROOMY, worker_seconds=0.2)), partial(time.sleep, 60))
    with pytest.raises(OutOfMemory, match="32 MiB"):
        run(Pool(replace(ROOMY, worker_bytes=32 * MIB)), lambda: (b"x" * (64 * MIB), time.sleep(60)))


def test_work_ends_when_the_last_who_waited_has_left(tmp_path):
    pool, report, gate = Pool(ROOMY, patience=60), cluster(), Gate(tmp_path)
    first, second = (pool.submit(gate, share=(report, "a")) for _ in range(2))
    [pid] = eventually(lambda: gate.pids)
    first.cancel()
    assert not second.wait(0.3)
    second.cancel()
    eventually(lambda: not psutil.pid_exists(pid))


def test_work_ends_when_nobody_asks_after_it(tmp_path):
    forgotten = (pool := Pool(replace(ROOMY, workers=1), patience=0.1)).submit(Gate(tmp_path))
    assert run(pool, lambda: 7) == 7
    with pytest.raises(Abandoned):
        forgotten.result()


def test_searches_give_way_to_a_page_and_then_start_again(tmp_path):
    pool, gates = Pool(ROOMY, patience=60), [Gate(tmp_path, name) for name in "abc"]
    searches = [pool.submit(gate, background=True) for gate in gates]
    eventually(lambda: gates[0].pids and gates[1].pids)
    assert run(pool, lambda: 7) == 7
    eventually(lambda: len(gates[1].pids) == 2)
    assert [len(gate.pids) for gate in gates] == [1, 2, 0]
    for gate in gates:
        gate.open()
    assert [search.result() for search in searches] == ["through"] * 3


def test_a_full_line_is_refused_at_once(tmp_path):
    pool, gate = Pool(replace(ROOMY, workers=1), patience=60), Gate(tmp_path)
    tickets = [pool.submit(gate) for _ in range(1 + MOST_WAITING)]
    with pytest.raises(Busy):
        run(pool, gate)
    for ticket in reversed(tickets):
        ticket.cancel()
    assert run(pool, lambda: 7) == 7


def test_a_worker_holds_none_of_the_servers_connections(tmp_path):
    (ours, theirs), gate = socket.socketpair(), Gate(tmp_path)
    with ours, theirs:
        ticket = Pool(ROOMY, patience=60).submit(gate)
        eventually(lambda: gate.pids)
        ours.close()
        theirs.settimeout(10)
        assert theirs.recv(1) == b""
    ticket.cancel()


def test_a_worker_does_not_wait_for_a_report_that_another_thread_was_computing():
    entered, leave = threading.Event(), threading.Event()

    class Slow(Report):
        def __init__(self):
            pass

        @property
        def index(self):
            entered.set()
            leave.wait(60)
            return cluster().index

    threading.Thread(target=lambda: Slow().verdicts).start()
    entered.wait(60)
    try:
        assert run(Pool(replace(ROOMY, worker_seconds=20)), lambda: len(cluster().verdicts)) == 1
    finally:
        leave.set()


def test_workers_end_with_a_server_that_is_killed():
    script = "from dashboard.service.workers import pool; import os, time\n"
    script += "pool().submit(lambda: (print(os.getpid(), flush=True), time.sleep(100))).result()"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as server:
        assert int(server.stdout.readline()) != server.pid
        server.kill()
        server.communicate(timeout=30)  # it returns once the worker has closed their common output


def test_a_worker_reads_history_through_the_server():
    snapshot, history = demo_incident()
    report, opener, none = analyse(snapshot), lent(lambda: history), lent(no_history)
    apart = run(Pool(ROOMY), lambda: shared_suspect(report, WHOLE_CLUSTER, opener()))
    assert apart is not None and apart == shared_suspect(report, WHOLE_CLUSTER, history)
    with pytest.raises(NoHistory):
        run(Pool(ROOMY), none)


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": 64 * MIB}),
        ("0::/pods/one", {"pods/one/memory.max": "max", "pods/memory.max": 64 * MIB}),
        ("4:memory:/docker/id\n1:cpu:/\n0::/", {"memory/memory.limit_in_bytes": 64 * MIB}),
    ],
)
def test_the_memory_limit_is_the_control_groups(tmp_path, groups, files):
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{k}": v for k, v in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert memory_limit(tmp_path) == 64 * MIB


def test_the_defaults_leave_a_quarter_of_the_memory_to_the_cluster(monkeypatch):
    monkeypatch.setattr("dashboard.service.capacity.memory_limit", lambda: 4096 * MIB)
    assert read_capacity() == Capacity(2, 120, 1024 * MIB, 1024 * MIB)
    monkeypatch.setenv("QUEUELENS_WORKERS", "4")
    monkeypatch.setenv("QUEUELENS_UPLOAD_MEMORY", "100Mi")
    assert read_capacity() == Capacity(4, 120, 512 * MIB, 100 * MIB)
    for setting, value in (("UPLOAD_MEMORY", "4Gi"), ("WORKER_MEMORY", "much"), ("WORKERS", "0")):
        monkeypatch.setenv(f"QUEUELENS_{setting}", value)
        with pytest.raises(CapacityError, match=setting):
            read_capacity()
