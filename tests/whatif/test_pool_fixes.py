"""Fixes and headroom where an autoscaler owns the nodes."""

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.model.autoscaling import NodePool
from dashboard.model.core import Node
from dashboard.model.kueue import ClusterQueue
from dashboard.model.pod import Toleration
from dashboard.whatif.compare import what_if
from dashboard.whatif.fixes.search import fixes_for
from dashboard.whatif.headroom import headroom
from dashboard.whatif.patches import patch
from tests.support.autoscalers import karpenter_refusal, node_pool, pool_node
from tests.support.build import GPU, listing, node, pod
from tests.support.cli import run_json
from tests.support.recordings import dump_path, recorded_report


def first_fixes(report):
    return fixes_for(report, report.verdicts[0].job)


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("karpenter-pool-at-its-gpu-limit", "Raise the limit of the NodePool h100 to 16 GPUs"),
        ("group-at-max-size", "from 2 to 3"),
        ("karpenter-pool-taint-not-tolerated", "nvidia.com/gpu=true:NoSchedule; then wait for Karpenter"),
        ("topology-hides-the-job-from-karpenter", "NodePool h100 start 2 nodes"),
    ],
)
def test_the_fix_goes_through_the_pool_and_adds_no_node_by_hand(case, words):
    fixes = first_fixes(recorded_report(f"autoscaling/{case}"))
    assert [fix.checked for fix in fixes if words in fix.summary] == [False]
    assert not [fix.summary for fix in fixes if "Add " in fix.summary]


def test_a_mistyped_selector_is_still_mended_under_an_autoscaler():
    mistyped = pod("train", spec={"nodeSelector": {"karpenter.sh/nodepool": "training-gpus"}}, gpu=1)
    report = analyse(listing(node_pool("training-gpu"), pool_node("a", "training-gpu", gpu=8), mistyped))
    assert report.verdicts[0].cause.code == "autoscaler/no-pool-fits"
    best = first_fixes(report)[0]
    assert best.checked
    assert "karpenter.sh/nodepool=training-gpu" in best.summary


def test_headroom_says_what_the_pool_may_add():
    # The limit of 32 GPUs leaves three machines of 8, each for two pods.
    report = recorded_report("autoscaling/healthy-quota-above-todays-nodes")
    queue = next(iter(report.snapshot.all(ClusterQueue)))
    (machine,) = (each for each in report.snapshot.all(Node) if GPU in each.status.allocatable)
    tolerations = [Toleration(taint.key, "Exists") for taint in machine.spec.taints]
    found = headroom(report, queue, {GPU: 4}, tolerations=tolerations)
    assert "The NodePool h100 may add 3 nodes, for up to 6 more such pods. They are not counted." in found.notes


def test_a_flavor_shows_its_pool_beside_its_quota():
    answer = run_json("queues", "--from", dump_path("autoscaling/karpenter-pool-at-its-gpu-limit"))
    (flavor,) = (each for each in answer["flavors"] if each["ref"] == "ResourceFlavor/h100")
    assert (flavor["quota"][GPU], flavor["poolLimit"][GPU], flavor["autoscaled"]) == ("16", "8", False)
    assert [(pool["name"], pool["nodes"], pool["state"]) for pool in answer["pools"]] == [("h100", 1, "at its limit")]


def test_a_what_if_that_raises_the_limit_disregards_the_old_refusal():
    waiting, pool = pod("train", gpu=8), node_pool(limits={"cpu": 100})
    refusal = karpenter_refusal(waiting, "all available instance types exceed limits for nodepool (NodePool=gpu)")
    report = analyse(listing(node("system", cpu=4), waiting, pool, refusal))
    after = what_if(report, patch(report.snapshot.get(NodePool, "gpu"), {"/spec/limits/cpu": "200"})).after
    assert [each.verdicts[0].outlook for each in (report, after)] == ["stuck", "unknown"]
