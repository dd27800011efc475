"""The API of the real server."""

import time
from collections.abc import Iterator, Sequence
from statistics import median

import urllib3

from benchmarks.bench import QUEUELENS, Bench
from benchmarks.figure import Figure
from benchmarks.site import Dashboard, dashboard

_WITH_FIXES = ("kueue/quota-in-use", "volcano/capability-in-use", "numa/no-zone-free")


def api(bench: Bench) -> Iterator[Figure]:
    """One job's answer on a large cluster with history, from the request to its last byte."""
    dump = bench.dump("large")
    by_cause: dict[str, list[str]] = {}
    for job, cause in dump.causes.items():
        by_cause.setdefault(cause, []).append(job)
    jobs = [job for alike in by_cause.values() for job in alike[: bench.runs]]
    firsts = [by_cause[cause][0] for cause in _WITH_FIXES]
    history = bench.folder / "api.db"
    bench.run([QUEUELENS, "record", "--from", dump.path, "--history", history])
    with dashboard(bench, "--from", dump.path, "--history", history) as server:
        yield _answers(server, "its cause", jobs, 100, fixes="false", start="false")
        yield _answers(server, "with its start", firsts, None, fixes="false")
        yield _answers(server, "with its start and fixes", firsts, None)
        yield _answers(server, "the same again", firsts, 100)


def _answers(server: Dashboard, name: str, jobs: Sequence[str], most: float | None, **more: str) -> Figure:
    waits, cpu_before = [], server.cpu_seconds()
    for job in jobs:
        started = time.perf_counter()
        reply = urllib3.request("GET", f"{server.url}/api/v1/why", fields={"name": job, **more}, timeout=300)
        waits.append((time.perf_counter() - started) * 1000)
        assert reply.status == 200 and reply.json()["jobs"], reply.data
    cpu = (server.cpu_seconds() - cpu_before) * 1000 / len(jobs)
    detail = f"the slowest of {len(jobs)} took {max(waits):.0f} ms; {cpu:.0f} ms of the server's CPU time each"
    return Figure(f"one job, {name}", median(waits), "ms", most, detail)
