"""Where no fix can be checked, the advice names what to change or to wait for."""

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.diagnosis.schedulers.volcano.room_checks import SHARE_NOT_RECLAIMED
from dashboard.whatif.fixes import many
from dashboard.whatif.fixes.search import fixes_for
from tests.support.build import listing
from tests.support.recordings import raw_objects, recorded_report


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
        ("reports/provisioning-refused-with-room", "Take the check capacity off ClusterQueue evals"),
    ],
)
def test_the_advice_names_its_object(case, words):
    report = recorded_report(case)
    assert words in fixes_for(report, report.verdicts[0].job)[0].summary


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({}, "raise the maximum size of a node group"),
        ({"status": {}}, "Run an autoscaler that serves the class best-effort-atomic-scale-up"),
        (
            {"spec": {"provisioningClassName": "check-capacity.autoscaling.x-k8s.io"}},
            "ProvisioningRequestConfig atomic",
        ),
    ],
)
def test_without_room_the_advice_keeps_the_provisioning_check(change, words):
    objects = [each for each in raw_objects("reports/provisioning-refused-with-room") if each["kind"] != "Node"]
    report = analyse(listing(*(each | change if each["kind"] == "ProvisioningRequest" else each for each in objects)))
    assert words in fixes_for(report, report.verdicts[0].job)[0].summary


@pytest.mark.parametrize("case", ["multikueue/quota-in-use-on-every-worker", "reports/provisioning-refused-with-room"])
def test_advice_is_plain_text(case):
    report = recorded_report(case)
    fixes = fixes_for(report, report.verdicts[0].job)
    assert fixes
    assert "`" not in "".join(text for fix in fixes for text in (fix.summary, *fix.notes))


def test_the_catalogue_gives_its_advice_as_plain_text():
    assert SHARE_NOT_RECLAIMED.advice.startswith("Add reclaim to the scheduler's actions")


def test_a_search_that_many_jobs_share_still_points_to_the_workers(monkeypatch):
    monkeypatch.setattr(many, "WORK_FOR_A_SEARCH_EACH", 0)
    report = recorded_report("multikueue/quota-in-use-on-every-worker")
    (_, fixes), _ = many.fixes_for_all(report, report.verdicts * 2)
    assert fixes[0].summary.startswith("Find the cause on east and west")
