"""`queuelens why --from`."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import QUEUELENS, ROOT, Bench, Command
from benchmarks.figure import Figure, ratio
from benchmarks.sizes import HARD_SHAPES, SIZES

JSON_LOAD = "import json, sys; json.load(open(sys.argv[1], encoding='utf-8'))"
_RECORDING = ROOT / "tests/recordings/mixed/showcase/cluster.json.gz"


def dump(bench: Bench) -> Iterator[Figure]:
    """`why` on a large dump, against `json.load` of the same file."""
    for form, indent, most_memory in (("compact", None, 1 / 2), ("indented", 4, 2 / 3)):
        path = bench.dump("large", indent).path
        ours, baseline = bench.side_by_side(_why(path), [sys.executable, "-c", JSON_LOAD, path])
        yield ratio(f"{form}, {path.stat().st_size / 1e6:.0f} MB: CPU time", ours.cpu, baseline.cpu, "s", 1)
        yield ratio(f"{form}: peak memory", ours.peak_mib, baseline.peak_mib, "MiB", most_memory)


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
