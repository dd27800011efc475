"""The search for fixes."""

import gc
import json
import sys
import time
from collections.abc import Iterator
from statistics import median

from benchmarks import crowded
from benchmarks.bench import QUEUELENS, Bench, Shape
from benchmarks.figure import Figure, ratio
from benchmarks.files import JSON_LOAD
from benchmarks.variety import varied
from dashboard.diagnosis.report import analyse
from dashboard.model.snapshot import Snapshot
from dashboard.sources.files import read_files
from dashboard.whatif.fixes import fixes_for

_SEARCHED: dict[Shape, int] = {
    crowded.racks: 1024,
    crowded.fair_reclaiming: 400,
    crowded.reclaiming: 400,
    crowded.fair_borrowing: 1000,
    crowded.deep_tree: 100,
    crowded.many_flavors: 20,
}


def fixes(bench: Bench) -> Iterator[Figure]:
    """The CPU time of one job's fixes once the verdicts are known, and the same on four times the cluster."""
    for shape, size in _SEARCHED.items():
        snapshots = [read_files([str(bench.shaped(shape, each))]) for each in (size, 4 * size)]
        rounds = [list(map(_search_time, snapshots)) for _ in range(bench.runs)]
        small, large = map(median, zip(*rounds, strict=True))
        yield Figure(f"{shape.__name__} {size}: CPU time", small, "s", 1)
        yield ratio(f"{shape.__name__} {4 * size} against {size}", large, small, "s", 4)


def all_fixes(bench: Bench) -> Iterator[Figure]:
    """`why --fixes` on 8,000 jobs of many shapes, against `json.load` and against `why`."""
    path = bench.shaped(varied, 8000)
    plain = [QUEUELENS, "why", "--output=json", "--from", path]
    load, without, ours = bench.side_by_side([sys.executable, "-c", JSON_LOAD, path], plain, [*plain, "--fixes"])
    yield ratio("CPU time against json.load", ours.cpu, load.cpu, "s", 75)
    yield ratio("peak memory against why", ours.peak_mib, without.peak_mib, "MiB", 2)
    jobs = json.loads((bench.folder / "output").read_bytes())["jobs"]
    checked = sum(any(fix["checked"] for fix in job["fixes"]) for job in jobs)
    yield Figure("jobs with a checked fix", checked, "", detail=f"of {len(jobs):,}")


def _search_time(snapshot: Snapshot) -> float:
    report = analyse(snapshot)
    job = next(verdict.job for verdict in report.verdicts if verdict.job.name == "waiting-3")
    gc.freeze()  # as the command does, so that the collector does not walk the Snapshots
    started = time.process_time()
    fixes_for(report, job)
    spent = time.process_time() - started
    gc.unfreeze()
    return spent
