"""Node fit against the real kube-scheduler."""

from dashboard.diagnosis.report import analyse
from dashboard.sources.cluster import read_cluster
from tests.support.build import batch_job, namespace, node
from tests.support.cluster_scheduler import decisions


def test_the_pod_that_the_scheduler_leaves_out_is_the_one_that_finds_no_room(cluster, reader, start_scheduler):
    cluster.restore([namespace("team"), node("gpu-1", cpu=8)])
    container = {"name": "main", "image": "trainer", "resources": {"requests": {"cpu": "3"}}}
    cluster.create(batch_job("train", count=3, spec={"containers": [container], "restartPolicy": "Never"}))
    start_scheduler()
    assert sorted(decisions(cluster, "team", 3).values(), key=bool) == [None, "gpu-1", "gpu-1"]
    (verdict,) = analyse(read_cluster(reader.kubeconfig, None)).verdicts
    assert verdict.cause.code == "node/insufficient-free"
