"""Where no fix can be checked, the advice names what to change or to wait for."""

import pytest

from dashboard.whatif.fixes import many
from dashboard.whatif.fixes.search import fixes_for
from tests.support.recordings import recorded_report


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (
            "autoscaling/karpenter-cloud-has-no-capacity",
            "NodePool h100 (now zone us-east-1a; instance-type p5.48xlarge",
        ),
        ("autoscaling/group-backs-off-after-stock-out", "add a node group like eks-h100-"),
        ("autoscaling/karpenter-nodes-are-launching", "Wait for the new nodes of the NodePool h100"),
        ("autoscaling/topology-hides-the-job-from-karpenter", "keep enough nodes in the NodePool h100"),
        ("dra/driver-published-nothing", "DeviceClass gpu.nvidia.com"),
        ("dra/pool-half-published", "gpu.nvidia.com for its pool h100-1"),
        ("priority/nominee-waits-for-its-victim", "preempted pods on h100-1"),
    ],
)
def test_the_advice_names_its_object(case, words):
    report = recorded_report(case)
    assert words in fixes_for(report, report.verdicts[0].job)[0].summary


def test_a_search_that_many_jobs_share_still_points_to_the_workers(monkeypatch):
    monkeypatch.setattr(many, "WORK_FOR_A_SEARCH_EACH", 0)
    report = recorded_report("multikueue/quota-in-use-on-every-worker")
    (_, fixes), _ = many.fixes_for_all(report, report.verdicts * 2)
    assert fixes[0].summary.startswith("Find the cause on east and west")
