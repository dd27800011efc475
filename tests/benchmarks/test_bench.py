import sys

from benchmarks.bench import Bench
from benchmarks.figure import Figure, ratio
from benchmarks.generate import Cluster
from benchmarks.sizes import Size
from tests.support.programs import program


def test_a_figure_misses_only_above_its_target():
    assert [ratio("x", ours, 4, "s", 0.5).missed for ours in (2, 2.1)] == [False, True]
    assert not Figure("x", 99, "s").missed


def test_peak_memory_is_the_commands_own(tmp_path):
    program("time", "GNU time")
    bench = Bench(tmp_path, runs=1, minutes=0)
    small, large = bench.side_by_side(*([sys.executable, "-c", f"b'x' * {mib << 20}"] for mib in (20, 120)))
    assert 95 < large.peak_mib - small.peak_mib < 105


def test_another_cause_a_missing_job_and_an_unexpected_job_each_count_as_wrong(tmp_path):
    program("time", "GNU time")
    cluster, path = Cluster(Size(nodes=30, queues=30, workloads=400, pods=1500)), tmp_path / "dump.json"
    cluster.write(path)
    causes = cluster.causes | {"hpc/solver-0": "numa/pod-exceeds-zone", "hpc/absent": "numa/no-zone-free"}
    del causes["hpc/mesh-0"]
    assert Bench(tmp_path, runs=1, minutes=0).wrong_verdicts("x", causes, "--from", path).value == 3
