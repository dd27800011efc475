"""`queuelens why --from`."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import crowded
from benchmarks.bench import QUEUELENS, ROOT, Bench, Command, Shape
from benchmarks.figure import Figure, ratio
from benchmarks.sizes import HARD_SHAPES, SIZES
from benchmarks.variety import varied

JSON_LOAD = "import json, sys; json.load(open(sys.argv[1], encoding='utf-8'))"
_RECORDING = ROOT / "tests/recordings/mixed/showcase/cluster.json.gz"
_CROWDED: dict[Shape, int] = {
    crowded.racks: 256,
    crowded.reclaiming: 400,
    crowded.fair_reclaiming: 400,
    crowded.borrowing: 400,
    crowded.fair_borrowing: 400,
    crowded.deep_tree: 400,
    crowded.many_flavors: 20,
    crowded.one_queue: 1000,
    crowded.leftovers: 5000,
    crowded.distinct_pods: 250,
    crowded.one_per_node: 250,
    crowded.spread_jobs: 250,
}


def dump(bench: Bench) -> Iterator[Figure]:
    """`why` on a large dump, against `json.load` of the same file."""
    for form, indent, most_memory in (("compact", None, 1 / 2), ("indented", 4, 2 / 3)):
        path = bench.dump("large", indent).path
        ours, baseline = bench.side_by_side(_why(path), [sys.executable, "-c", JSON_LOAD, path])
        yield ratio(f"{form}, {path.stat().st_size / 1e6:.0f} MB: CPU time", ours.cpu, baseline.cpu, "s", 1)
        yield ratio(f"{form}: peak memory", ours.peak_mib, baseline.peak_mib, "MiB", most_memory)


def variety(bench: Bench) -> Iterator[Figure]:
    """`why` on lean objects with the variety of a real GPU fleet, against `json.load`."""
    for jobs in (8000, 32_000):
        path = bench.shaped(varied, jobs)
        ours, baseline = bench.side_by_side(_why(path), [sys.executable, "-c", JSON_LOAD, path])
        yield ratio(f"{jobs:,} jobs, {path.stat().st_size / 1e6:.0f} MB: CPU time", ours.cpu, baseline.cpu, "s", 1)


def growth(bench: Bench) -> Iterator[Figure]:
    """`why` on each crowded cluster, and on four times its size."""
    for shape, size in _CROWDED.items():
        small, large = bench.side_by_side(*(_why(bench.shaped(shape, each)) for each in (size, 4 * size)))
        yield ratio(f"{shape.__name__} {4 * size} against {size}", large.cpu, small.cpu, "s", 4.8)


def redaction(bench: Bench) -> Iterator[Figure]:
    """`snapshot --redact`, against a plain snapshot."""
    for name, path in (("typical", bench.dump("typical").path), ("8,000 varied jobs", bench.shaped(varied, 8000))):
        save = [QUEUELENS, "snapshot", "-", "--from", path]
        plain, ours = bench.side_by_side(save, [*save, "--redact"])
        yield ratio(f"{name}: CPU time", ours.cpu, plain.cpu, "s", 2)


def recording(bench: Bench) -> Iterator[Figure]:
    """`why` on one small recording, from process start."""
    ours, bare = bench.side_by_side(_why(_RECORDING), [sys.executable, "-c", ""])
    yield Figure("wall time", ours.wall, "s", 0.4, f"an empty Python program takes {bare.wall:.2f} s")


def scaling(bench: Bench) -> Iterator[Figure]:
    """`why` on ten times the size, and on the limit size."""
    tenth, large, limit = bench.side_by_side(*(_why(bench.dump(size).path) for size in ("tenth", "large", "limit")))
    yield ratio("large against a tenth: CPU time", large.cpu, tenth.cpu, "s", 12)
    yield ratio("large against a tenth: peak memory", large.peak_mib, tenth.peak_mib, "MiB", 12)
    yield Figure("limit: CPU time", limit.cpu, "s", detail=f"peak memory {limit.peak_mib:,.0f} MiB")


def shapes(bench: Bench) -> Iterator[Figure]:
    """`why` on a large cluster with each hard shape, against the plain one."""
    plain, *hard = bench.side_by_side(*(_why(bench.dump(size).path) for size in ("large", *HARD_SHAPES)))
    for size, cost in zip(HARD_SHAPES, hard, strict=True):
        yield ratio(f"{size}: CPU time", cost.cpu, plain.cpu, "s", None)


def devices(bench: Bench) -> Iterator[Figure]:
    """`why` on a large cluster with 10,000 claimed devices, against the plain one."""
    plain, claimed = bench.side_by_side(*(_why(bench.dump(size).path) for size in ("large", "devices")))
    yield ratio("CPU time", claimed.cpu, plain.cpu, "s", 1.5)


def verdicts(bench: Bench) -> Iterator[Figure]:
    """Every size and shape, against the causes that the generator built in."""
    for size in SIZES:
        generated = bench.dump(size)
        yield bench.wrong_verdicts(size, generated.causes, "--from", generated.path)


def _why(path: Path) -> Command:
    return [QUEUELENS, "why", "--from", path]
