"""Hand-overs with Kueue that have stalled, beside those that only take their time, and elastic jobs that grow."""

from dataclasses import replace
from datetime import timedelta

import pytest

from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import analyse
from dashboard.whatif.fixes import fixes_for
from tests.support.build import ago, batch_job, condition, finding_refs, node, obj, pod, pod_spec, verdict_for
from tests.support.handovers import LABELS, QUEUE, admitted_while_gated, child_suspended, evicted_and_stopped, gated
from tests.support.kueue import cluster_queue, group, holder, kueue_cluster, pod_set, workload

NODE = node("n", cpu=16)


def answer(*objects):
    verdict = verdict_for(kueue_cluster(NODE, *objects), "job")
    return verdict.cause.code, verdict.outlook


def states(*objects):
    return list(analyse(kueue_cluster(NODE, *objects)).index.progress.values())


@pytest.mark.parametrize("gate", ["admission", "topology", "elastic-job"])
def test_each_of_kueues_gates_is_stuck_only_after_a_minute(gate):
    assert answer(*admitted_while_gated(61, gate)) == ("kueue/not-ungated", "stuck")
    assert answer(*admitted_while_gated(60, gate)) == ("gang/scheduling-gated", "unknown")


def test_a_pod_for_which_the_topology_has_no_place_is_not_overlooked_by_kueue():
    assigned = {"topologyAssignment": {"levels": ["kubernetes.io/hostname"], "domains": []}}
    assert answer(*admitted_while_gated(61, "topology", assigned=assigned))[0] != "kueue/not-ungated"


def test_an_eviction_stalls_with_the_time_alone_so_an_earlier_report_must_not_settle_it():
    objects = evicted_and_stopped(600)
    earlier = analyse(kueue_cluster(*objects))
    assert list(earlier.index.progress.values()) == [Progress.EVICTED]
    later = replace(earlier.snapshot, now=earlier.snapshot.now + timedelta(seconds=1))
    assert [verdict.cause.code for verdict in analyse(later, earlier).verdicts] == ["kueue/eviction-stalled"]


def test_an_eviction_has_not_stalled_while_a_pod_runs_or_a_retry_is_ahead():
    _, job, _ = objects = evicted_and_stopped(700)
    assert states(*objects, pod("p", on="n", meta={"owner": job})) == [Progress.EVICTED]
    assert states(*evicted_and_stopped(700, status={"requeueState": {"requeueAt": ago(-60)}})) == [Progress.EVICTED]


def test_deleting_the_workload_of_a_stalled_eviction_starts_the_job():
    report = analyse(kueue_cluster(NODE, *evicted_and_stopped(700)))
    fix, *_ = fixes_for(report, report.verdicts[0].job)
    assert fix.checked
    assert fix.summary.startswith("Delete Workload/team/w")


def test_a_child_is_given_a_minute_and_without_kueue_to_blame_its_pods_are_missing():
    assert answer(*child_suspended(True, 60))[1] == "unknown"
    assert answer(*child_suspended(False)) == ("gang/members-missing", "stuck")


@pytest.mark.parametrize(("seconds", "want"), [(61, "kueue/workload-missing"), (60, "unknown/cannot-tell")])
def test_a_suspended_job_whose_workload_has_finished_is_listed(seconds, want):
    job = batch_job("job", suspend=True, meta={"labels": LABELS}, cpu=1)
    over = holder("w", "a", 1, owner=job, conditions=[condition("Finished", reason="FailedToStart", age=seconds)])
    assert answer(QUEUE, job, over)[0] == want
    assert states(QUEUE, job | {"status": {"conditions": [condition("Failed")]}}, over) == [Progress.ENDED]


@pytest.mark.parametrize(("seconds", "refs"), [(601, ["Workload/team/w"]), (600, [])])
def test_an_ended_job_whose_workload_keeps_its_quota(seconds, refs):
    job = batch_job("job", cpu=1) | {"status": {"conditions": [condition("Complete", age=seconds)]}}
    snapshot = kueue_cluster(QUEUE, job, holder("w", "a", 1, owner=job))
    assert finding_refs(snapshot, "config/ended-job-holds-resources") == refs


def test_a_stateful_set_that_is_scaled_to_zero_waits_for_nothing():
    top = obj("apps/v1", "StatefulSet", "job", "team", spec={"replicas": 0, "template": {"spec": pod_spec(cpu=1)}})
    on_hold = workload("w", "a", owner=top, conditions=[condition("QuotaReserved", "False", "OnHold")])
    assert states(QUEUE, top, on_hold) == [Progress.SUSPENDED]


def growing(size):
    """A Job that runs two pods of 1 CPU on its admitted slice, and asks for `size`."""
    job = batch_job("job", count=size, meta={"labels": LABELS}, cpu=1)
    old = holder("old", "a", 2, owner=job, age=99, assigned={"count": 2}, pod_sets=[pod_set(count=2, cpu=1)])
    replaces = {"kueue.x-k8s.io/workload-slice-replacement-for": "team/old"}
    new = workload("new", "a", owner=job, annotations=replaces, pod_sets=[pod_set(count=size, cpu=1)])
    running = [pod(f"p{i}", on="n", meta={"owner": job}, cpu=1) for i in range(2)]
    return [job, old, new, *running, *(gated(f"p{i}", "elastic-job", owner=job) for i in range(2, size))]


@pytest.mark.parametrize(
    ("size", "others", "code", "short_by"),
    [(4, 0, "unknown/should-fit", None), (4, 1, "kueue/quota-in-use", "1"), (5, 0, "kueue/exceeds-max-quota", "1")],
)
def test_a_slice_needs_only_what_it_adds_while_the_job_runs_on(size, others, code, short_by):
    report = analyse(kueue_cluster(NODE, QUEUE, *growing(size), holder("other", "a", others)))
    (verdict,) = report.verdicts
    assert (verdict.job.ref, verdict.cause.code) == ("Workload/team/new", code)
    assert verdict.cause.facts.strings().get("short_by") == short_by
    (running,) = [job for job, state in report.index.progress.items() if state is Progress.RUNNING]
    assert (running.ref, str(running.id), len(running.pods)) == ("Workload/team/old", "Job.batch/team/job", 2)


def test_a_slice_cannot_move_to_another_flavor():
    queue = cluster_queue("a", groups=[group(default=4, spare=9)])
    spare = obj("kueue.x-k8s.io/v1beta2", "ResourceFlavor", "spare")
    assert answer(queue, spare, *growing(5)) == ("kueue/exceeds-max-quota", "stuck")


def test_the_quota_that_a_slice_lacks_is_all_that_its_fix_adds():
    report = analyse(kueue_cluster(NODE, QUEUE, *growing(5)))
    fix = next(fix for fix in fixes_for(report, report.verdicts[0].job) if fix.checked)
    assert "from 4 to 5" in fix.summary
