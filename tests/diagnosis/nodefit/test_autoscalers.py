"""Autoscalers, beyond what the recordings show. Each expected value was worked out by hand from upstream's rules."""

from dataclasses import replace

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.model.autoscaling import NodeClaim, NodePool
from dashboard.model.snapshot import Coverage, State
from dashboard.sources.files import read_files
from dashboard.sources.redaction import redacted_bytes
from tests.support.autoscalers import (
    EKS_GROUP,
    EKS_LABEL,
    INSTANCE_TYPE,
    POOL_LABEL,
    autoscaler_status,
    karpenter_refusal,
    node_claim,
    node_group,
    node_pool,
    pool_node,
)
from tests.support.build import ago, condition, lease, listing, node, pod, verdict_for
from tests.support.gang import codes, event, node_affinity, taint
from tests.support.recordings import FAULTS, recorded_snapshot

ZONE = "topology.kubernetes.io/zone"
SYSTEM = node("system", cpu=4)
POD = pod("train", spec={"nodeSelector": {"tier": "gpu"}}, gpu=8)
EKS_POD = pod("train", spec={"nodeSelector": {EKS_LABEL: "gpu"}}, gpu=8)
LARGE = (INSTANCE_TYPE, "In", "large")
MISMATCH, NO_POOL = "node/selector-mismatch", "autoscaler/no-pool-fits"
COMING, FAILING, AT_LIMIT = "autoscaler/scaling-up", "autoscaler/launch-failing", "autoscaler/at-limit"


def gpu_pool(**settings):
    return node_pool(labels={"tier": "gpu"}, **settings)


def refused(reasons):
    return event(EKS_POD, "NotTriggerScaleUp", f"pod didn't trigger scale-up: {reasons}")


def readable_status(scale_up, target, most):
    times = "               LastProbeTime:      2026-01-01 00:00:00 +0000 UTC\n" * 2
    return autoscaler_status(
        text="Cluster-autoscaler status at 2026-01-01 00:00:00 +0000 UTC:\nCluster-wide:\n"
        f"  Health:      Healthy (ready=1 unready=0 notStarted=0 registered=1)\n{times}\nNodeGroups:\n"
        f"  Name:        {EKS_GROUP}\n  Health:      Healthy (ready=0 unready=0 (resourceUnready=0) notStarted=0 "
        f"longNotStarted=0 registered=0 longUnregistered=0 cloudProviderTarget={target} (minSize=0, maxSize={most}))\n"
        f"{times}  ScaleUp:     {scale_up} (ready=0 cloudProviderTarget={target})\n{times}"
    )


def claim_with(**metadata):
    claim = node_claim(gpu=8)
    return claim | {"metadata": claim["metadata"] | metadata}


IN_ZONE_B = pod("train", spec={"nodeSelector": {ZONE: "b"}}, gpu=8)
NO_OFFERING = karpenter_refusal(POD, "no instance type has the required offering")
OVER_LIMIT = "all available instance types exceed limits for nodepool"
GKE_GROUP = "https://www.googleapis.com/compute/v1/projects/p/zones/z/instanceGroups/gke-prod-a100-1a2b3c4d-grp"
GKE_POD = pod("train", spec={"nodeSelector": {"cloud.google.com/gke-nodepool": "a100"}}, gpu=8)
CASES = {
    "a pool below its limit may yet grow": ([POD, gpu_pool()], [MISMATCH], "unknown"),
    "a Nominated event alone shows no node": (
        [POD, gpu_pool(), event(POD, "Nominated", "Pod should schedule on: nodeclaim/gpu-abcde")],
        [MISMATCH],
        "unknown",
    ),
    "Karpenter has no machine for it": (
        [POD, gpu_pool(), karpenter_refusal(POD, "no instance type has enough resources")],
        [MISMATCH],
        "stuck",
    ),
    "the node is there without its GPUs": (
        [pod("train", gpu=8), gpu_pool(), pool_node("new", cpu=8), node_claim(cpu=8, gpu=8)],
        [COMING],
        "waiting",
    ),
    "the coming node is too small": ([POD, gpu_pool(), node_claim(gpu=1)], [MISMATCH], "unknown"),
    "another pool's node is coming": ([POD, node_pool("cpu"), node_claim("cpu-abcde", gpu=8)], [NO_POOL], "stuck"),
    "the coming node is in its zone": (
        [IN_ZONE_B, node_pool(), claim_with(labels={POOL_LABEL: "gpu", ZONE: "b"})],
        [COMING],
        "waiting",
    ),
    "the coming node is in another zone": (
        [IN_ZONE_B, node_pool(), claim_with(labels={POOL_LABEL: "gpu", ZONE: "a"})],
        [MISMATCH],
        "unknown",
    ),
    "the node has been coming for hours": (
        [POD, gpu_pool(), claim_with(creationTimestamp=ago(7200))],
        [COMING],
        "unknown",
    ),
    "no machine is on offer": ([POD, gpu_pool(), NO_OFFERING], [FAILING], "unknown"),
    "none is on offer in a pool that would not suit": ([POD, node_pool("cpu"), NO_OFFERING], [NO_POOL], "stuck"),
    "events: none is on offer": ([POD, NO_OFFERING], [MISMATCH, FAILING], "unknown"),
    "the limit that it blames is gone": (
        [POD, gpu_pool(), karpenter_refusal(POD, f"{OVER_LIMIT} (NodePool=gpu)")],
        [MISMATCH],
        "unknown",
    ),
    "the group's maximum was raised": (
        [EKS_POD, autoscaler_status(node_group(most=4)), refused("1 max node group size reached")],
        [MISMATCH],
        "unknown",
    ),
    "the launch failed": ([POD, gpu_pool(), node_claim(launched=("Unknown", "LaunchFailed"))], [FAILING], "unknown"),
    "the node class is not ready": (
        [POD, gpu_pool(status={"conditions": [condition("NodeClassReady", "False", "NodeClassNotReady")]})],
        [FAILING],
        "unknown",
    ),
    "the limit is below the pod": ([POD, gpu_pool(limits={"gpu": 4})], [AT_LIMIT], "stuck"),
    "the limit is below one machine": (
        [POD, gpu_pool(limits={"cpu": 100}), karpenter_refusal(POD, f"{OVER_LIMIT} (NodePool=gpu)")],
        [AT_LIMIT],
        "stuck",
    ),
    "the pool over its limit would not suit": (
        [POD, node_pool("cpu", limits={"cpu": 1}), karpenter_refusal(POD, f'{OVER_LIMIT}: "cpu"')],
        [NO_POOL],
        "stuck",
    ),
    "a second pool has room": (
        [POD, gpu_pool(limits={"nodes": 0}), node_pool("spare", labels={"tier": "gpu"})],
        [MISMATCH],
        "unknown",
    ),
    "a static pool does not grow": ([POD, gpu_pool(replicas=0)], [MISMATCH], "stuck"),
    "its only machine is too small": (
        [pod("train", gpu=8), node_pool(requirements=[LARGE]), pool_node("a", gpu=4)],
        ["node/pod-too-large"],
        "stuck",
    ),
    "the NodePools were left out": ([POD, pool_node("a", gpu=8)], [MISMATCH], "unknown"),
    "a group grows from zero": (
        [EKS_POD, autoscaler_status(node_group(target=1, scale_up="InProgress"))],
        [COMING],
        "waiting",
    ),
    "the status of a stopped autoscaler": (
        [EKS_POD, autoscaler_status(node_group(target=1, scale_up="InProgress")), lease("cluster-autoscaler", 600)],
        [MISMATCH],
        "stuck",
    ),
    "a GKE group": ([GKE_POD, autoscaler_status(node_group(GKE_GROUP, scale_up="Backoff"))], [FAILING], "unknown"),
    "only the event ties it to a group": (
        [
            POD,
            autoscaler_status(node_group("workers-7", target=1, scale_up="InProgress")),
            event(POD, "TriggeredScaleUp", "pod triggered scale-up: [{workers-7 0->1 (max: 4)}]"),
        ],
        [COMING],
        "waiting",
    ),
    "a group at zero may have any label": ([POD, autoscaler_status(node_group())], [MISMATCH], "unknown"),
    "no group suits": (
        [EKS_POD, autoscaler_status(node_group("aks-cpu-123-vmss")), refused("1 node(s) didn't match")],
        [NO_POOL],
        "stuck",
    ),
    "a limit on the cluster": (
        [EKS_POD, autoscaler_status(node_group()), refused("1 max cluster cpu, memory limit reached")],
        [AT_LIMIT],
        "stuck",
    ),
    "old status, growing": ([EKS_POD, readable_status("InProgress", 2, 4)], [COMING], "waiting"),
    "old status, in back-off": ([EKS_POD, readable_status("Backoff", 0, 4)], [FAILING], "unknown"),
    "old status, full": ([EKS_POD, readable_status("NoActivity", 0, 0)], [AT_LIMIT], "stuck"),
    "events: triggered": ([EKS_POD, event(EKS_POD, "TriggeredScaleUp")], [MISMATCH, COMING], "waiting"),
    "events: long ago": ([EKS_POD, event(EKS_POD, "TriggeredScaleUp", age=1000)], [MISMATCH, FAILING], "unknown"),
    "events: back-off": ([EKS_POD, refused("1 in backoff after failed scale-up")], [MISMATCH, FAILING], "unknown"),
    "events: full": ([EKS_POD, refused("1 max node group size reached")], [MISMATCH, AT_LIMIT], "stuck"),
    "events: the newest counts": (
        [EKS_POD, event(EKS_POD, "TriggeredScaleUp", age=60), refused("1 Insufficient cpu")],
        [MISMATCH, NO_POOL],
        "stuck",
    ),
}


def told(verdict):
    """Its cause, and what else it says of autoscalers."""
    first, *others = codes(verdict)
    return [first, *(code for code in others if code.startswith("autoscaler/"))], verdict.outlook


@pytest.mark.parametrize("case", CASES)
def test_the_verdict_holds_also_when_redacted(case, tmp_path):
    objects, wanted, outlook = CASES[case]
    snapshot = listing(SYSTEM, *objects)
    assert told(verdict_for(snapshot, "train")) == (wanted, outlook)
    (tmp_path / "redacted.json.gz").write_bytes(redacted_bytes(snapshot))
    (redacted,) = analyse(read_files([str(tmp_path / "redacted.json.gz")])).verdicts
    assert told(redacted) == (wanted, outlook)


@pytest.mark.parametrize(
    ("offered", "asked", "suits"),
    [
        ([], (ZONE, "In", "a"), True),
        ([], ("tier", "In", "a"), False),
        ([(ZONE, "In", "a", "b")], (ZONE, "NotIn", "a"), True),
        ([(ZONE, "In", "a")], ("failure-domain.beta.kubernetes.io/zone", "In", "b"), False),
        ([("tier", "Exists")], ("tier", "In", "a"), True),
        ([("tier", "Gt", "4")], ("tier", "Lt", "6"), True),
        ([("tier", "Gt", "4")], ("tier", "Lt", "5"), False),
        ([("tier", "Gte", "4")], ("tier", "Lt", "5"), True),
    ],
)
def test_a_node_pool_suits_where_some_value_meets_both_sides(offered, asked, suits):
    objects = pod("train", spec=node_affinity([asked]), gpu=8), node_pool(requirements=offered), node_claim(gpu=8)
    assert verdict_for(listing(SYSTEM, *objects), "train").cause.code == (COMING if suits else NO_POOL)


def test_the_nearest_pool_fails_only_on_a_taint():
    cause = verdict_for(listing(SYSTEM, POD, node_pool("cpu"), gpu_pool(taints=[taint("team")])), "train").cause
    assert cause.facts.strings() == {"pool": "gpu", "taint": "team"}
    assert verdict_for(listing(SYSTEM, POD, node_pool("cpu")), "train").cause.facts.key == "tier"


@pytest.mark.parametrize(("limit", "also"), [(15, [AT_LIMIT]), (16, [])])
def test_a_whole_machine_must_fit_under_the_limit(limit, also):
    pool = node_pool(requirements=[LARGE], limits={"gpu": limit}, used={"gpu": 8})
    snapshot = listing(pool, pool_node("a", gpu=8), pod("holder", on="a", gpu=8), pod("train", gpu=1))
    assert told(verdict_for(snapshot, "train")) == (["node/insufficient-free", *also], "waiting")


def test_without_the_right_to_read_pools_only_the_outlook_is_in_doubt():
    snapshot = listing(SYSTEM, POD)
    forbidden = dict.fromkeys((NodePool, NodeClaim), Coverage(State.FORBIDDEN))
    verdict = verdict_for(replace(snapshot, kinds={**snapshot.kinds, **forbidden}), "train")
    assert told(verdict) == ([MISMATCH], "unknown")
    assert "NodePool objects, which may not be read" in verdict.cause.notes[-1]


def test_without_the_right_to_read_pools_quota_above_the_nodes_is_no_finding():
    snapshot = recorded_snapshot("autoscaling/healthy-quota-above-todays-nodes")
    objects, kinds = {**snapshot.objects, NodePool: {}}, {**snapshot.kinds, NodePool: Coverage(State.FORBIDDEN)}
    findings = analyse(replace(snapshot, objects=objects, kinds=kinds)).findings
    assert not findings.found
    assert any("flavor h100 has more quota than nodes" in gap.reason for gap in findings.unchecked)


def test_a_stock_out_on_gke_is_quoted_and_is_not_stuck():
    (verdict,) = analyse(read_files([str(FAULTS / "pool-at-zero-stockout.json.gz")])).verdicts
    assert told(verdict) == ([MISMATCH, FAILING], "unknown")
    assert "GCE out of resources" in verdict.cause.notes[-1]


def test_with_no_sign_of_an_autoscaler_the_verdict_stands_and_says_so():
    (verdict,) = analyse(read_files([str(FAULTS / "pool-at-zero-no-event.json.gz")])).verdicts
    assert told(verdict) == ([MISMATCH], "stuck")
    assert "scaled to zero would look the same" in verdict.cause.notes[-1]
