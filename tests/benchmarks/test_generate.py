from collections import Counter

import pytest

from benchmarks.generate import Cluster
from benchmarks.sizes import Size
from dashboard.diagnosis.report import analyse
from tests.support.build import paste

PLAIN = Size(nodes=30, queues=30, workloads=400, pods=1500)
HARD = Size(30, 30, 400, 1500, queues_per_cohort=100, backlog=50, giant_gang=100, odd_gangs=10, claimed_devices=200)
FAIR = Size(30, 30, 400, 1500, queues_per_cohort=100, fair_sharing=True)


@pytest.mark.parametrize("size", [PLAIN, HARD, FAIR], ids=["plain", "hard shapes", "fair sharing"])
def test_verdicts_equal_the_causes_that_were_built_in(size):
    cluster = Cluster(size)
    report = analyse(paste(*cluster.objects()))
    assert {verdict.job.title: verdict.cause.code for verdict in report.verdicts} == cluster.causes


def test_the_cluster_has_the_size_asked_for():
    kinds = Counter(obj["kind"] for obj in Cluster(PLAIN).objects())
    assert (kinds["Node"], kinds["ClusterQueue"] + kinds["Queue"], kinds["Workload"], kinds["Pod"]) == (
        30,
        30,
        400,
        1500,
    )
