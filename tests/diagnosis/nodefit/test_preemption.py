"""kube-scheduler's preemption, and the parts of Kubernetes 1.37's gang API that are not modelled."""

import pytest

from tests.support.build import ago, batch_job, condition, listing, node, obj, pod, verdict_for
from tests.support.recordings import CASES, recorded_report, truth


def leaving(victim):
    victim["metadata"]["deletionTimestamp"] = ago(-30)
    return victim


def nominee():
    return pod("urgent", spec={"priority": 10}, status={"nominatedNodeName": "a"}, gpu=8)


@pytest.mark.parametrize("case", [case for case in CASES if case.startswith(("priority/", "autoscaling/"))])
def test_every_recorded_fact_agrees(case):
    for want in truth(case)["jobs"]:
        (verdict,) = [each for each in recorded_report(case).verdicts if want["ref"] in each.job.refs]
        holders = sorted(blocker.job.ref for blocker in verdict.cause.blockers.largest)
        assert want["facts"].items() <= (verdict.cause.facts.strings() | {"holders": holders}).items()


@pytest.mark.parametrize(("priority", "code"), [(9, "node/awaiting-preemption"), (10, "node/insufficient-free")])
def test_only_a_lower_pod_that_is_stopping_is_a_victim(priority, code):
    victim = leaving(pod("victim", on="a", spec={"priority": priority}, gpu=8))
    assert verdict_for(listing(node("a", gpu=8), victim, nominee()), "urgent").cause.code == code


def test_a_pod_that_merely_stops_beside_the_victim_is_not_blamed():
    preempted = {"conditions": [condition("DisruptionTarget", reason="PreemptionByScheduler")]}
    pods = leaving(pod("bystander", on="a", cpu=1)), leaving(pod("victim", on="a", status=preempted, gpu=8))
    cause = verdict_for(listing(node("a", cpu=8, gpu=8), *pods, nominee()), "urgent").cause
    assert cause.facts.blocked_by == "Pod/team/victim"


def test_a_victim_whose_job_wants_the_room_back_is_no_deadlock():
    job = batch_job("sweep", gpu=8)
    pods = leaving(pod("sweep-1", on="a", meta={"owner": job}, gpu=8)), pod("sweep-2", meta={"owner": job}, gpu=8)
    snapshot = listing(node("a", gpu=8), job, *pods, nominee())
    assert [verdict_for(snapshot, name).outlook for name in ("urgent", "sweep")] == ["waiting", "waiting"]


@pytest.mark.parametrize(("lower", "fact"), [(3, "no-victims"), (4, "")])
def test_victims_must_free_enough_on_one_node(lower, fact):
    held = pod("low", on="a", gpu=lower), pod("peer", on="a", spec={"priority": 5}, gpu=8 - lower)
    snapshot = listing(node("a", gpu=8), *held, pod("train", spec={"priority": 5}, gpu=4))
    assert verdict_for(snapshot, "train").cause.facts.preemption == fact


@pytest.mark.parametrize(
    ("spec", "gpus", "code"),
    [
        ({}, 2, "unknown/should-fit"),
        ({}, 1, "node/insufficient-free"),
        ({"parentCompositePodGroupName": "all"}, 2, "unknown/cannot-tell"),
        ({"parentCompositePodGroupName": "all"}, 1, "node/insufficient-free"),
        ({"resourceClaims": [{"name": "fabric"}]}, 2, "unknown/cannot-tell"),
    ],
)
def test_pod_groups_of_kubernetes_1_37(spec, gpus, code):
    spec = {"schedulingPolicy": {"gang": {"minCount": 2}}, **spec}
    group = obj("scheduling.k8s.io/v1beta1", "PodGroup", "train", "team", spec=spec)
    status = {"conditions": [condition("PodScheduled", "False", "Unschedulable", "pod group is unschedulable")]}
    pods = [pod(f"train-{n}", spec={"schedulingGroup": {"podGroupName": "train"}}, status=status, gpu=1) for n in "01"]
    assert verdict_for(listing(node("a", gpu=gpus), group, *pods), "train").cause.code == code
