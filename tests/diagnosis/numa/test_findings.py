import pytest

from dashboard.diagnosis.report import analyse
from tests.support.build import finding_refs, listing, node, obj, paste, pod
from tests.support.numa import nrt, pinned_pod, two_zones, zone
from tests.support.recordings import recorded_report

A = ["NodeResourceTopology/a"]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (node("b", cpu=32, memory="120Gi"), ["Node/b"]),
        (node("b", cpu=64), []),
        (node("b", cpu=32, gpu=8), []),
        (node("b", cpu=32, labels={"node-role.kubernetes.io/control-plane": ""}), []),
    ],
)
def test_topology_is_missing_only_beside_equal_hardware_that_has_it(other, expected):
    assert finding_refs(listing(*two_zones("a"), other), "config/numa-topology-missing") == expected


def test_stale_needs_a_mismatch_and_all_the_pods():
    running = pinned_pod("p", on="a", cpu=1)
    assert finding_refs(listing(*two_zones("a", counted=[]), running), "config/numa-topology-stale") == A
    assert not finding_refs(listing(*two_zones("a", counted=[running]), running), "config/numa-topology-stale")
    findings = analyse(paste(*two_zones("a", counted=[]), running)).findings
    assert not findings.found
    assert any("NUMA zones needs Pod objects" in check.reason for check in findings.unchecked)


@pytest.mark.parametrize("policy", ["none", "restricted"])
def test_a_policy_matters_only_with_several_zones_and_needs_no_other_object(policy):
    code = f"config/numa-policy-{policy}"
    assert finding_refs(paste(nrt("a", zone(cpu=8), zone(cpu=8), policy=policy)), code) == A
    assert not finding_refs(paste(nrt("a", zone(cpu=8), policy=policy)), code)
    assert not finding_refs(paste(nrt("a", zone(cpu=8), zone(cpu=8), policy="best-effort")), code)


@pytest.mark.parametrize(
    ("free", "pods", "options", "expected"),
    [
        pytest.param((12, 16), 2, {}, A, id="exactly 25 points"),
        pytest.param((13, 16), 2, {}, [], id="19 points"),
        pytest.param((16, 4), 2, {}, [], id="the higher zone is the fuller"),
        pytest.param((4, 16), 1, {}, [], id="one pod"),
        pytest.param((4, 16), 2, {"policy": "none"}, [], id="policy none"),
        pytest.param((4, 16), 2, {"counted": []}, [], id="stale"),
    ],
)
def test_imbalance(free, pods, options, expected):
    running = [pinned_pod(f"p{i}", on="a", cpu=2) for i in range(pods)]
    assert (
        finding_refs(listing(*two_zones("a", *free, **options), *running), "config/numa-zones-imbalanced") == expected
    )


def test_two_pods_on_zone_zero_under_least_allocated_are_explained():
    (finding,) = recorded_report("numa/two-pods-on-zone-zero").findings.found
    assert "node-0 has 10 of 36 CPUs in use and node-1 has 0 of 36 CPUs" in finding.summary
    assert "the scheduler picks only the node" in finding.summary
    assert any("topo-aware-scheduler, LeastAllocated, ranks nodes" in line for line in finding.evidence)
    assert "node-0 takes 5 more pods like pod1 (5 CPUs) before node-1 gets one." in finding.evidence


@pytest.mark.parametrize(
    ("running", "policy", "expected"),
    [
        (pod("p", on="a", cpu=2), "best-effort", ["Pod/team/p"]),
        (pinned_pod("p", on="a", cpu="2500m"), "single-numa-node", ["Pod/team/p"]),
        (pinned_pod("p", on="a", cpu=2), "single-numa-node", []),
        (pod("p", on="a", cpu="1999m"), "single-numa-node", []),
        (pod("p", on="a", cpu=2), "none", []),
    ],
)
def test_a_pod_that_is_not_aligned(running, policy, expected):
    assert finding_refs(listing(*two_zones("a", policy=policy), running), "config/numa-pod-not-aligned") == expected


def test_unaligned_members_are_one_finding_on_their_group():
    group = obj("scheduling.x-k8s.io/v1alpha1", "PodGroup", "etl", "team", spec={"minMember": 2})
    pods = [pod(f"p{i}", on="a", cpu=4, meta={"labels": {"scheduling.x-k8s.io/pod-group": "etl"}}) for i in range(2)]
    assert finding_refs(listing(*two_zones("a"), group, *pods), "config/numa-pod-not-aligned") == ["PodGroup/team/etl"]
