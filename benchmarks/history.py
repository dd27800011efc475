"""What recording costs, and how fast the pages are on a long history."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

from benchmarks.bench import Bench
from benchmarks.churn import Churn
from benchmarks.figure import Figure
from benchmarks.pages import drawing
from benchmarks.site import dashboard, live_site
from benchmarks.viewer import connected
from dashboard.diagnosis.report import Report, analyse
from dashboard.history.location import Limits, Location
from dashboard.history.log.meter import Meter
from dashboard.history.log.moments import INTERVAL, least_rest
from dashboard.history.records import Batch, Change, ChangeType, Counters, Moment, Phase, Spell, mention
from dashboard.history.store.database import Database
from dashboard.history.store.retention import prune
from dashboard.history.store.writer import Writer
from dashboard.service import Service
from dashboard.service.recorder import Recorder
from dashboard.sources.cluster import watch_cluster
from dashboard.sources.files import read_files
from dashboard.sources.saved import snapshot_bytes
from tests.support.cluster_server import eventually

_CHURN_SECONDS = 90
_JOBS, _DAYS = 200_000, 30
"""Each job has five changes."""


def recorder(bench: Bench) -> Iterator[Figure]:
    """The CPU time of the thread that records a large cluster under churn, against that of all the server's others."""
    with live_site(bench, "large") as site:
        location = Location(bench.folder / "recorder.db")
        service = Service(watch_cluster(str(site.account.kubeconfig), None), recorder=Recorder(location, Limits()))
        service.start()
        try:
            eventually(lambda: location.path.exists() and location.path.stat().st_size > 2**20, "a write", patience=300)
            (thread,) = [each for each in threading.enumerate() if each.name == "history"]
            clock = time.pthread_getcpuclockid(thread.ident)
            with Churn(site).running() as churn:
                before = time.clock_gettime(clock), time.process_time()
                time.sleep(_CHURN_SECONDS)
                own, whole = time.clock_gettime(clock) - before[0], time.process_time() - before[1]
                moment = _seconds_to_save(service.state().report)
            problem = service.state().history.problem
        finally:
            service.stop()
    # A moment of this cluster is saved less often than the measurement lasts, so its share is added.
    own += moment * _CHURN_SECONDS
    yield Figure("CPU time added", 100 * own / (whole - own), "%", 10, f"{own:.1f} s beside {whole - own:.1f} s")
    yield Figure("faults of history", bool(problem), "", 0, problem)
    yield churn.rate()


def history(bench: Bench) -> Iterator[Figure]:
    """The history's pages on a large cluster with a million changes over 30 days: from a click until drawn."""
    dump, path = bench.dump("large"), bench.folder / "million.db"
    report = analyse(read_files([str(dump.path)]))
    gone = _fill(path, report)
    yield Figure("size of the database", path.stat().st_size / 2**20, "MiB", 1024)
    pending = next(title for title, cause in dump.causes.items() if cause == "kueue/quota-in-use")
    views = ["changes", "changes?since=30d", "changes?since=30d&queue=team-0001", "changes?since=30d&type=evicted"]
    views += ["usage", "usage?since=30d", f"job?ref={gone}", f"job?ref={pending}", ""]
    with dashboard(bench, "--from", dump.path, "--history", path) as server:
        yield from drawing(bench, server.url, views, most_at_first=None)
        with connected(server.url) as viewer:
            for view in views:
                before = server.cpu_seconds()
                viewer.open(view)
                yield Figure(f"/{view}: the server's CPU", server.cpu_seconds() - before, "s")


def _seconds_to_save(report: Report) -> float:
    """Returns the CPU time that saving moments at their usual interval takes in each second."""
    started = time.thread_time()
    snapshot_bytes(report.snapshot)
    return (time.thread_time() - started) / least_rest(report.snapshot, INTERVAL).total_seconds()


def _fill(path: Path, report: Report) -> str:
    """Returns the ref of one of the jobs that came and went."""
    now, chance = report.snapshot.now, Random(1)
    began, queues = now - timedelta(days=_DAYS), sorted({row.cluster_queue for row in report.kueue.queues})
    with closing(Database(Location(path), create=True)) as database:
        writer, meter = Writer(database, report.snapshot.cluster_uid, "large"), Meter(Counters(), Limits().age)
        writer.resume()
        meter.measure(report, began)
        hours = _DAYS * 24
        for hour in range(hours):
            batch, start = Batch(samples=[meter.sample(began + timedelta(hours=hour))]), began + timedelta(hours=hour)
            for number in range(hour * _JOBS // hours, (hour + 1) * _JOBS // hours):
                queue = chance.choice(queues)
                ref = f"Job/{queue}/train-{number}"
                _live(batch, ref, queue, start + timedelta(seconds=chance.uniform(0, 1800)), chance)
            writer.write(batch, start)
        moment = Moment(now, INTERVAL, snapshot_bytes(report.snapshot))
        writer.write(Batch(samples=[meter.sample(now)], moments=[moment], observed={began: now}), now)
        prune(database, Limits(), now)
    return ref


def _live(batch: Batch, ref: str, queue: str, submitted: datetime, chance: Random) -> None:
    started = submitted + timedelta(seconds=chance.uniform(5, 900))
    ended = started + timedelta(seconds=chance.uniform(5, 900))
    cause = (
        f" waits: It needs 8 GPUs on flavor a100, but ClusterQueue {queue} can get only 2 now: others hold the rest."
    )
    last = ChangeType.EVICTED if chance.random() < 0.05 else ChangeType.ENDED
    for at, kind, words in (
        (submitted, ChangeType.SUBMITTED, f" was submitted to queue {queue}."),
        (submitted, ChangeType.CAUSE_CHANGED, cause),
        (started, ChangeType.ADMITTED, f" was given quota in queue {queue}."),
        (started, ChangeType.STARTED, " started after waiting for 5 min."),
        (ended, last, " ended (Complete) after running for 5 min."),
    ):
        batch.changes.append(Change(at, kind, ref, (mention(ref), words), queue))
    for phase, since, until, outcome in (
        (Phase.WAITING, submitted, started, "started"),
        (Phase.RUNNING, started, ended, "finished"),
    ):
        batch.spells[ref, phase, since] = Spell(ref, phase, since, until, outcome, queue, "", "")
