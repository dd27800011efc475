import pytest

from dashboard.model.codec import from_builtins
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.pod import Pod
from dashboard.placement.numa.freshness import freshness
from tests.support.build import pod
from tests.support.numa import nrt, pinned_pod

RUNNING = pinned_pod("running", on="n", cpu=4)
STARTING = pinned_pod("starting", on="n", phase="Pending", cpu=4)
DONE = pinned_pod("done", on="n", phase="Succeeded", cpu=4)
FRACTIONAL = pinned_pod("fractional", on="n", cpu="500m")
BURSTABLE = pod("burstable", on="n", cpu=1)
WITH_GPU = pod("gpu", on="n", gpu=1)


def judge(report, pods, used_cpus=0):
    decoded = [from_builtins(Pod, each) for each in pods]
    return freshness(from_builtins(NodeResourceTopology, report), decoded, {"cpu": used_cpus * 1000})


@pytest.mark.parametrize(
    ("counted", "expected"),
    [
        ([RUNNING], "fresh"),
        ([RUNNING, STARTING], "fresh"),
        ([RUNNING, DONE], "fresh"),
        ([RUNNING, STARTING, DONE], "fresh"),
        ([STARTING], "stale"),
        ([RUNNING, BURSTABLE], "stale"),
        (None, "unknown"),
    ],
)
def test_any_set_that_a_kubelet_may_list_is_fresh(counted, expected):
    assert judge(nrt("n", counted=counted), [RUNNING, STARTING, DONE]) == expected


@pytest.mark.parametrize(("used", "expected"), [(4, "fresh"), (8, "stale")])
def test_a_match_with_a_finished_pod_counts_only_if_its_cpus_were_released(used, expected):
    assert judge(nrt("n", counted=[RUNNING, DONE]), [RUNNING, DONE], used) == expected


@pytest.mark.parametrize("counted", [[RUNNING, WITH_GPU, FRACTIONAL], [RUNNING, WITH_GPU]])
def test_the_exclusive_method_leaves_out_pods_that_hold_nothing(counted):
    pods = [RUNNING, WITH_GPU, FRACTIONAL, BURSTABLE]
    method = {"nodeTopologyPodsFingerprintMethod": "with-exclusive-resources"}
    assert judge(nrt("n", counted=counted, attributes=method), pods) == "fresh"
    assert judge(nrt("n", counted=counted), pods) == "stale"


@pytest.mark.parametrize(
    ("written", "expected"),
    [("pfp0v001ef46db3751d8e999", "fresh"), ("pfp0v0010000000000000000", "stale"), ("pfp0v002abc", "unknown")],
)
def test_the_annotation_is_read_and_another_format_is_unknown(written, expected):
    report = nrt("n")
    report["metadata"]["annotations"] = {"topology.node.k8s.io/fingerprint": written}
    assert judge(report, []) == expected
