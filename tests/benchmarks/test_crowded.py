"""Each shape must wait for the reason that it was built for, or its benchmark would time something else."""

import pytest

from benchmarks import crowded
from benchmarks.bench import Bench
from benchmarks.variety import varied
from dashboard.diagnosis.report import analyse
from dashboard.sources.files import read_files


def verdicts_of(folder, shape, size):
    snapshot = read_files([str(Bench(folder, 1, 1).shaped(shape, size))])
    assert not snapshot.malformed
    return analyse(snapshot).verdicts


@pytest.mark.parametrize(
    ("shape", "size", "waiting", "codes"),
    [
        (crowded.racks, 32, 8, {"kueue/topology-no-fit"}),
        (crowded.fair_reclaiming, 80, 40, {"kueue/quota-in-use"}),
        (crowded.deep_tree, 80, 40, {"kueue/quota-in-use"}),
        (crowded.many_flavors, 20, 200, {"kueue/quota-in-use"}),
        (crowded.leftovers, 100, 80, {"kueue/quota-in-use"}),
        (crowded.distinct_pods, 8, 8, {"node/insufficient-free"}),
        (crowded.one_per_node, 8, 2, {"node/spread-conflict"}),
        (crowded.spread_jobs, 8, 2, {"node/insufficient-free"}),
    ],
)
def test_the_waiting_jobs_of_a_shape_have_its_cause(tmp_path, shape, size, waiting, codes):
    verdicts = verdicts_of(tmp_path, shape, size)
    assert [verdict.job.name.partition("-")[0] for verdict in verdicts] == ["waiting"] * waiting
    assert {verdict.cause.code for verdict in verdicts} == codes


def test_varied_jobs_wait_for_quota_and_for_nodes(tmp_path):
    codes = {verdict.cause.code for verdict in verdicts_of(tmp_path, varied, 1000)}
    assert {"kueue/quota-in-use", "kueue/quota-lent", "node/pod-too-large"} <= codes
