"""Each finding fires, and a near miss does not."""

import pytest

from dashboard.diagnosis.codes import FindingType
from dashboard.diagnosis.report import analyse
from dashboard.diagnosis.schedulers.kueue import capacity, job_findings, spec_findings, tree_findings
from tests.support.build import batch_job, condition, finding_refs, node, paste, pod
from tests.support.kueue import (
    admission_check,
    cluster_queue,
    cohort,
    flavor,
    group,
    holder,
    kueue_cluster,
    local_queue,
)
from tests.support.recordings import recorded_report

QUEUE = {"kueue.x-k8s.io/queue-name": "a"}
A = cluster_queue("a", 4)
POOL = flavor(nodeLabels={"pool": "x"})
TAINT = {"key": "gpu", "effect": "NoSchedule"}
CORDONED = node("n", cordoned=True, taints=[{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}])
OWNER = batch_job("j", cpu=1)
QUEUE_A, FLAVOR = "ClusterQueue/a", "ResourceFlavor/default"


def member(selector):
    running = pod("p", on="n", cpu=1, spec={"nodeSelector": selector}, meta={"owner": OWNER})
    return [A, POOL, OWNER, holder("w", "a", 1, owner=OWNER), running]


def lending(**spec):
    return [cluster_queue("a", 4, "org", **spec), cluster_queue("b", 0, "org"), holder("w", "b", 1)]


def evicted(age):
    return [A, OWNER, holder("w", "a", 1, since=999, owner=OWNER, conditions=[condition("Evicted", age=age)])]


CASES = {
    "cohort-quota-is-additive": (
        "Cohort/org",
        [cohort("org", 4), cluster_queue("a", 2, "org")],
        [cohort("org", 4), cluster_queue("a", 0, "org")],
    ),
    "quota-far-below-capacity": (QUEUE_A, [A, node("n", cpu=40)], [A, node("n", cpu=39)]),
    "quota-exceeds-capacity": (FLAVOR, [A, node("n", cpu=3)], [A, node("n", cpu=4)]),
    "quota-exceeds-capacity made-up resource": (
        FLAVOR,
        [cluster_queue("a", groups=[group(default=2, resource="x/y")]), node("n", **{"x/y": 1})],
        [cluster_queue("a", groups=[group(default=2, resource="x/y")]), node("n", cpu=1)],
    ),
    "flavor-matches-no-node": (FLAVOR, [A, POOL, node("n")], [cluster_queue("a", 0), POOL, node("n")]),
    "flavor-taint-undeclared": (FLAVOR, [A, node("n", taints=[TAINT])], [A, node("n", taints=[TAINT]), node("m")]),
    "flavor-taint-undeclared listed": (
        FLAVOR,
        [A, node("n", taints=[TAINT]), flavor(nodeTaints=[TAINT | {"key": "other"}])],
        [A, node("n", taints=[TAINT]), flavor(nodeTaints=[TAINT])],
    ),
    "flavor-taint-undeclared cordoned": (FLAVOR, [A, CORDONED], [A, CORDONED, node("m")]),
    "dangling-reference": ("LocalQueue/team/x", [A, local_queue("x", "b")], [A, local_queue("x", "a")]),
    "dangling-reference cohort": (
        "Cohort/org",
        [cohort("org", resourceGroups=[group(gone=1)])],
        [cohort("org", resourceGroups=[group(default=1)])],
    ),
    "namespace-selector-unset": (QUEUE_A, [cluster_queue("a", namespaceSelector=None)], [A]),
    "cohort-cycle": ("Cohort/x", [cohort("x", parent="x"), cohort("below", parent="x")], [cohort("x", parent="y")]),
    "cohort-name-typo": (
        QUEUE_A,
        [cohort("research"), cluster_queue("a", 1, "reserach")],
        [cohort("research"), cluster_queue("a", 1, "reseller")],
    ),
    "queue-name-annotation": (
        "Job/team/j",
        [A, batch_job("j", meta={"annotations": QUEUE})],
        [A, batch_job("j", meta={"annotations": QUEUE, "labels": QUEUE})],
    ),
    "holder-runs-nothing": (
        "Workload/team/w",
        [A, holder("w", "a", 1, since=601)],
        [A, holder("w", "a", 1, since=600)],
    ),
    "holder-runs-nothing evicted": ("Workload/team/w", evicted(601), evicted(9)),
    "guarantee-not-reclaimable": (QUEUE_A, lending(), lending(preemption={"reclaimWithinCohort": "Any"})),
    "pod-missing-flavor-selector": ("Pod/team/p", member({}), member({"pool": "x"})),
    "pod-missing-flavor-selector other value": ("Pod/team/p", member({"pool": "y"}), member({"pool": "x", "a": "b"})),
    "webhook-would-refuse negative": (QUEUE_A, [cluster_queue("a", -1)], [cluster_queue("a", 0)]),
    "webhook-would-refuse no parent": (QUEUE_A, [cluster_queue("a", borrow=0)], [cluster_queue("a", 0, "x", borrow=0)]),
    "webhook-would-refuse lending": (
        QUEUE_A,
        [cluster_queue("a", 1, "x", lend=2)],
        [cluster_queue("a", 1, "x", lend=1), cohort("x", 1, "y", lend=2)],
    ),
    "webhook-would-refuse flavor twice": (
        QUEUE_A,
        [cluster_queue("a", groups=[group(default=1), group(default=1, resource="memory")])],
        [cluster_queue("a", groups=[group(default=1), group(other=1, resource="memory")])],
    ),
    "webhook-would-refuse resource twice": (
        QUEUE_A,
        [cluster_queue("a", groups=[group(default=1), group(other=1)])],
        [cluster_queue("a", groups=[group(default=1, other=1)])],
    ),
    "webhook-would-refuse uncovered": (
        QUEUE_A,
        [cluster_queue("a", groups=[group(default=1) | {"coveredResources": ["cpu", "memory"]}])],
        [A],
    ),
    "webhook-would-refuse borrowWithinCohort": (
        QUEUE_A,
        lending(preemption={"borrowWithinCohort": {"policy": "LowerPriority"}}),
        lending(preemption={"borrowWithinCohort": {"policy": "LowerPriority"}, "reclaimWithinCohort": "Any"}),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_fires_and_a_near_miss_does_not(name):
    code, (ref, fires, misses) = f"config/{name.split()[0]}", CASES[name]
    assert finding_refs(kueue_cluster(*fires), code) == [ref]
    assert finding_refs(kueue_cluster(*misses), code) == []


def test_every_finding_has_a_case():
    defined = [v for module in (capacity, job_findings, spec_findings, tree_findings) for v in vars(module).values()]
    assert {f"config/{name.split()[0]}" for name in CASES} == {v.code for v in defined if isinstance(v, FindingType)}


def test_sound_manifests_that_were_never_applied_raise_nothing():
    objects = [POOL, cluster_queue("a", 4, "org", admissionChecks=["c"]), local_queue("a"), admission_check("c")]
    manifests = [o | {"metadata": {"name": o["metadata"]["name"]}, "status": None} for o in objects]
    assert analyse(paste(*manifests)).findings.found == ()


def finding(case, code):
    (found,) = [each for each in recorded_report(case).findings.found if each.code == code]
    return found


def test_the_cohort_of_4_that_ran_6_is_shown_the_sum_and_the_way_to_4():
    found = finding("quota/additive-0.11.4", "config/cohort-quota-is-additive")
    assert found.summary.endswith("4 of the Cohort itself + 2 of team-a-cq + 2 of team-b-cq = 8 CPUs.")
    assert "set the Cohort's own nominalQuota for cpu to 0" in found.fix


def test_the_stray_launcher_is_named_with_its_node_and_the_operator_bug():
    found = finding("kueue/v08-mpi-launcher-without-selector", "config/pod-missing-flavor-selector")
    assert "pi-launcher-7dq7q" in found.summary
    assert "gke-default-1, outside the flavor" in found.summary
    assert "mpi-operator" in found.evidence[-1]
    assert "v0.8.0" in found.fix


def test_nobody_is_told_to_tolerate_a_cordon():
    found = analyse(kueue_cluster(A, CORDONED)).findings.found
    (fix,) = [each.fix for each in found if each.code == "config/flavor-taint-undeclared"]
    assert fix.startswith("Uncordon")
