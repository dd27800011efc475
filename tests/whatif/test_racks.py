"""Replays, fixes and headroom in blocks and racks, on clusters small enough to work out by hand."""

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.model.core import Node
from dashboard.model.kueue import (
    POD_GROUP_NAME,
    POD_GROUP_TOTAL_COUNT,
    QUEUE_NAME,
    REQUIRED_TOPOLOGY,
    SLICE_CONSTRAINTS,
    ClusterQueue,
)
from dashboard.model.pod import Pod
from dashboard.whatif.edit import delete
from dashboard.whatif.edits import add_nodes, drain_nodes, finish_job
from dashboard.whatif.fixes.search import fixes_for
from dashboard.whatif.headroom import headroom
from dashboard.whatif.manifests import apply_manifests
from dashboard.whatif.outcome import outcome_of
from tests.support.build import batch_job, paste, pod, verdict_for
from tests.support.kueue import cluster_queue, configuration
from tests.support.racks import HOST, admitted, gang, host, outsider, owned, rack_cluster, racks
from tests.support.recordings import CASES, recorded_report

PREEMPTS = {"preemption": {"withinClusterQueue": "LowerPriority"}}
TAINT = {"key": "repair", "effect": "NoSchedule"}
ONE, TWO = gang(1, required="rack"), gang(2, required="rack")


def names(jobs):
    return sorted(job.name for job in jobs)


def hosts(outcome, name="job"):
    (job,) = [job for job in outcome.index.jobs if job.name == name]
    return sorted(pod.spec.node_name for pod in job.pods if pod.bound)


def without_pod(snapshot, on):
    return outcome_of(analyse(snapshot), delete([snapshot.get(Pod, f"on-{on}", "other")]))


def submitting(snapshot, count, annotations):
    labels = {QUEUE_NAME: "a"}
    job = batch_job("job", count=count, pod_meta={"annotations": annotations}, meta={"labels": labels}, cpu=8)
    report = analyse(snapshot)
    return outcome_of(
        report, apply_manifests(report, [each for kind in paste(job).objects.values() for each in kind.values()])
    )


def drained(snapshot, *nodes):
    return outcome_of(analyse(snapshot), drain_nodes(snapshot, [snapshot.get(Node, name) for name in nodes]))


def in_queue(queue, objects):
    job, held, *pods = objects
    job["metadata"]["labels"][QUEUE_NAME] = held["spec"]["queueName"] = queue
    return [job, held, *pods]


def fixes(*objects, **options):
    report = analyse(rack_cluster(*objects, **options))
    (job,) = [verdict.job for verdict in report.verdicts if verdict.job.name == "job"]
    return [fix.summary for fix in fixes_for(report, job) if fix.checked]


def test_one_rack_goes_to_one_of_two_jobs():
    jobs = *owned(TWO, "first", age=20), *owned(TWO, "second")
    outcome = without_pod(rack_cluster(*racks(b1_r1=2, b1_r2=1), outsider("b1-r1-1"), *jobs), "b1-r1-1")
    assert (names(outcome.starts), hosts(outcome, "first"), outcome.races) == (["first"], ["b1-r1-1", "b1-r1-2"], ())


def test_two_queues_without_a_cohort_race_for_one_rack():
    jobs = *owned(TWO, "first", age=20), *in_queue("b", owned(TWO, "second"))
    snapshot = rack_cluster(*racks(b1_r1=2), outsider("b1-r1-1"), cluster_queue("b", 99), *jobs)
    outcome = without_pod(snapshot, "b1-r1-1")
    assert (len(outcome.starts), names(outcome.races)) == (1, ["first", "second"])


def test_two_heads_of_one_cycle_get_a_rack_each():
    jobs = *owned(TWO, "first", age=20), *in_queue("b", owned(TWO, "second"))
    full = [outsider("b1-r1-1"), outsider("b1-r2-1")]
    snapshot = rack_cluster(*racks(b1_r1=2, b1_r2=2), *full, cluster_queue("b", 99, "c"), *jobs, parent="c")
    outcome = outcome_of(analyse(snapshot), delete(snapshot.all(Pod)))
    assert (hosts(outcome, "first"), hosts(outcome, "second")) == (["b1-r1-1", "b1-r1-2"], ["b1-r2-1", "b1-r2-2"])


def test_a_job_that_finds_no_rack_does_not_park_one_of_its_size_that_only_prefers_one():
    jobs = *owned(TWO, "strict", age=20), *owned(gang(2, preferred="rack"))
    outcome = without_pod(rack_cluster(*racks(b1_r1=1, b1_r2=1), outsider("b1-r1-1"), *jobs), "b1-r1-1")
    assert names(outcome.starts) == ["job"]


@pytest.mark.parametrize("fair", [[], [configuration(fairSharing={"preemptionStrategies": ["LessThanInitialShare"]})]])
def test_kueue_preempts_only_those_that_clear_one_rack(fair):
    # Equals go in the order of their uids. r2 is clear once a, b and c have gone, and a is then put back.
    low = [("a", "b1-r1-1"), ("b", "b1-r2-1"), ("c", "b1-r2-2"), ("d", "b1-r1-2")]
    running = [each for name, at in low for each in admitted(ONE, [at], name)]
    nodes = *racks(b1_r1=3, b1_r2=3), outsider("b1-r1-3"), outsider("b1-r2-3")
    snapshot = rack_cluster(*nodes, *running, *fair, *owned(gang(3, required="rack"), priority=9), **PREEMPTS)
    outcome = without_pod(snapshot, "b1-r2-3")
    assert (names(outcome.starts), names(outcome.evicts)) == (["job"], ["b", "c", "on-b1-r2-3"])
    assert hosts(outcome) == ["b1-r2-1", "b1-r2-2", "b1-r2-3"]


def test_partial_admission_shrinks_a_job_to_its_rack():
    full = map(outsider, ("b1-r1-1", "b1-r1-2", "b1-r1-3"))
    snapshot = rack_cluster(*racks(b1_r1=3), *full, *owned(gang(5, least=2, required="rack")))
    outcome = outcome_of(analyse(snapshot), delete(snapshot.all(Pod)))
    (job,) = outcome.index.jobs
    assert [each.count for each in job.workload.status.admission.pod_set_assignments] == [3]


@pytest.mark.parametrize(
    ("strategy", "code"), [("StrictFIFO", "kueue/quota-held-for-peer"), ("BestEffortFIFO", "unknown/should-fit")]
)
def test_a_strict_head_that_waits_for_a_rack_keeps_its_quota_from_a_borrower(strategy, code):
    lender = cluster_queue("a", 24, "c", queueingStrategy=strategy)
    jobs = *admitted(ONE, ["b1-r1-1"], "running"), *owned(TWO, "head"), *in_queue("b", owned(ONE))
    assert (
        verdict_for(rack_cluster(*racks(b1_r1=2), lender, cluster_queue("b", 0, "c"), *jobs), "job").cause.code == code
    )


@pytest.mark.parametrize(
    ("count", "annotations", "started"),
    [
        (3, {REQUIRED_TOPOLOGY: "rack"}, 3),
        (4, {REQUIRED_TOPOLOGY: "rack"}, 0),
        (4, {SLICE_CONSTRAINTS: '[{"topology": "rack", "size": 2}]'}, 4),
        (6, {SLICE_CONSTRAINTS: '[{"topology": "rack", "size": 2}]'}, 0),
        (2, {SLICE_CONSTRAINTS: "not JSON"}, 0),
    ],
)
def test_a_manifest_asks_by_its_annotations(count, annotations, started):
    assert len(hosts(submitting(rack_cluster(*racks(b1_r1=3, b1_r2=3)), count, annotations))) == started


@pytest.mark.parametrize(
    ("sizes", "started"), [((8, 8), 2), ((8, 8, 8), 0), ((8, 8, 4, 4, 4), 5), ((8, 4, 4, 4, 4, 4), 0)]
)
def test_the_equal_pods_of_a_new_pod_group_share_one_rack(sizes, started):
    meta = {
        "labels": {QUEUE_NAME: "a", POD_GROUP_NAME: "job"},
        "annotations": {POD_GROUP_TOTAL_COUNT: str(len(sizes)), REQUIRED_TOPOLOGY: "rack"},
    }
    pods = paste(*(pod(f"p{n}", cpu=cpu, meta=meta) for n, cpu in enumerate(sizes))).all(Pod)
    report = analyse(rack_cluster(*racks(b1_r1=2, b1_r2=2)))
    assert len(hosts(outcome_of(report, apply_manifests(report, list(pods))))) == started


@pytest.mark.parametrize(
    ("nodes", "lost", "after"),
    [
        (racks(b1_r1=3, b1_r2=2), ["b1-r1-1"], ["b1-r1-2", "b1-r1-3"]),
        # With no spare in its rack, Kueue evicts it and places it anew.
        (racks(b1_r1=2, b1_r2=2), ["b1-r1-1"], ["b1-r2-1", "b1-r2-2"]),
        (racks(b1_r1=2, b1_r2=1), ["b1-r1-1"], []),
        (racks(b1_r1=4), ["b1-r1-1", "b1-r1-2"], ["b1-r1-3", "b1-r1-4"]),
        (
            [*racks(b1_r1=2, b1_r2=2), configuration(featureGates={"TASFailedNodeReplacementFailFast": False})],
            ["b1-r1-1"],
            ["b1-r1-2"],
        ),
    ],
)
def test_a_drain_replaces_the_node_within_the_rack_or_evicts_the_job(nodes, lost, after):
    assert hosts(drained(rack_cluster(*nodes, *admitted(TWO, ["b1-r1-1", "b1-r1-2"])), *lost)) == after


@pytest.mark.parametrize(
    ("case", "like", "started"),
    [
        ("slices-do-not-fit-the-racks", "r1", False),
        ("slices-do-not-fit-the-racks", "r2", True),
        ("two-pod-sets-want-the-same-rack", "r1", False),
        ("two-pod-sets-want-the-same-rack", "r3", True),
        ("leader-and-workers-need-one-rack", "r2", True),
    ],
)
def test_a_new_node_does_what_it_did_under_the_real_kueue(case, like, started):
    report = recorded_report(f"topology/{case}")
    node = next(each for each in report.snapshot.all(Node) if each.labels.get("example.com/rack") == like)
    outcome = outcome_of(report, add_nodes(report.snapshot, node, 1))
    assert bool(outcome.starts or outcome.admits) == started


@pytest.mark.parametrize(
    ("case", "ended", "evicted"),
    [("failed-node-awaits-replacement", "lab-1", 1), ("preemption-cannot-clear-outside-pods", "shuffle-r1", 2)],
)
def test_the_end_of_a_pod_does_what_it_did_under_the_real_kueue(case, ended, evicted):
    report = recorded_report(f"topology/{case}")
    (job,) = [job for job in report.index.jobs if ended in job.ref]
    outcome = outcome_of(report, finish_job(job))
    assert (names(outcome.starts), len(outcome.evicts)) == (["pretrain"], evicted)


def test_every_recorded_job_whose_pods_were_read_has_a_checked_fix():
    for report in (recorded_report(case) for case in CASES if case.startswith("topology/")):
        for verdict in report.verdicts:
            assert fixes_for(report, verdict.job)[0].checked == report.snapshot.complete(Pod)


@pytest.mark.parametrize(
    ("objects", "fix"),
    [
        ([*racks(b1_r1=1, b1_r2=1), *owned(TWO)], "Resubmit it requiring one block in place of one rack."),
        ([*racks(b1_r1=1, b2_r1=1), *owned(TWO)], "Resubmit it preferring one rack without requiring it."),
        ([*racks(b1_r1=1), host("b1-r1-2", cordoned=True), *owned(TWO)], "Uncordon the node b1-r1-2."),
        ([*racks(b1_r1=1), host("b1-r1-2", taints=[TAINT]), *owned(TWO)], "Resubmit it with a toleration for repair"),
        ([*racks(b1_r1=2), outsider("b1-r1-2"), *owned(TWO)], "other/on-b1-r1-2"),
        ([*racks(b1_r1=2, b1_r2=2), *owned(gang(4, slices=[("rack", 4)]))], "with slices of 2 pods in place of 4"),
        ([*racks(b1_r1=4, b1_r2=3), *owned(gang(8, slices=[("rack", 4)]))], "Add 1 node like b1-r2-1"),
        (
            [*racks(b1_r1=2, b1_r2=2), *admitted(TWO, ["gone", "b1-r1-1"], failed=["gone"]), outsider("b1-r1-2")],
            "places all its pods anew",
        ),
    ],
)
def test_a_checked_fix(objects, fix):
    assert [each for each in fixes(*objects) if fix in each]


def test_headroom_counts_as_kueue_does():
    job, held, first, second = admitted(TWO, ["b1-r1-1", "b1-r1-2"])
    first["status"]["phase"] = "Succeeded"
    snapshot = rack_cluster(*racks(b1_r1=3, b1_r2=2, b2_r1=1), job, held, first, second)
    found = headroom(analyse(snapshot), snapshot.get(ClusterQueue, "a"), {"cpu": 8000})
    assert (found.pods, found.binds) == (1 + 2 + 1, "nodes")
    assert f"3 in one block, 2 in one rack and 1 in one {HOST}" in found.notes[-1]
