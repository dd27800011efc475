"""Each kind of owner at the healthy moments of its life, and at those where it has stalled."""

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.queries.lifecycle import state_of
from tests.support.build import ago, condition, finding_refs, listing, node, obj, pod, pod_spec
from tests.support.gang import GROUP_LABEL, event, gang, member, pod_group
from tests.support.kueue import holder, pod_set

NODE = node("a", cpu=8)
TEMPLATE = {"template": {"spec": pod_spec(cpu=1)}}
NOWHERE = {"nodeSelector": {"pool": "gone"}}
OLD = 3600
UNREADY = {"conditions": [condition("Ready", "False", age=OLD)]}
UNSCHEDULABLE = {"conditions": [condition("PodScheduled", "False", age=OLD)]}
MISSING, FITS = "gang/members-missing", "unknown/should-fit"


def owner(api, kind, name="train", *, status=None, above=None, age=OLD, **spec):
    return obj(api, kind, name, "team", owner=above, age=age, spec=spec, status=status or {})


def job(parallelism, completions, *, name="train", above=None, suspend=False, age=OLD, **status):
    spec = {"parallelism": parallelism, "completions": completions, "suspend": suspend, **TEMPLATE}
    return owner("batch/v1", "Job", name, status=status, above=above, age=age, **spec)


def pods(maker, *phases, role="", age=OLD, labels=None, **rest):
    """One for each phase. All but the Pending ones are on the node."""
    labels = {**({"kueue.x-k8s.io/podset": role} if role else {}), **(labels or {})}
    meta = {"owner": maker, "age": age, "labels": labels}
    stem = f"{maker['metadata']['name']}-{role}"
    return [
        pod(f"{stem}-{phase.lower()}{i}", on=None if phase == "Pending" else "a", phase=phase, meta=meta, cpu=1, **rest)
        for i, phase in enumerate(phases)
    ]


def deleted(obj, seconds):
    return obj | {"metadata": obj["metadata"] | {"deletionTimestamp": ago(seconds)}}


def admitted(top, **counts):
    assignments = [{"name": name, "count": count} for name, count in counts.items()]
    workload = holder("w", "q", 0, since=OLD, age=OLD, owner=top, pod_sets=[pod_set(*c, cpu=1) for c in counts.items()])
    workload["status"]["admission"]["podSetAssignments"] = assignments
    return workload


def answer(*objects):
    """The one job's cause and outlook if it is pending, and otherwise its state."""
    report = analyse(listing(NODE, *objects))
    (state,) = report.index.progress.values()
    return next(((verdict.cause.code, verdict.outlook) for verdict in report.verdicts), state)


@pytest.mark.parametrize(
    ("top", "phases", "want"),
    [
        (job(4, 10, succeeded=8), ["Running", "Running"], "running"),
        (job(4, 10, succeeded=1), ["Succeeded", "Running", "Pending"], "running"),
        (job(3, None, succeeded=1), ["Succeeded", "Running"], "running"),
        (job(4, 4, failed=2, failedIndexes="0,3"), ["Running", "Running"], "running"),
        (job(4, 4, failed=3, succeeded=1, failedIndexes="0-2"), [], "running"),
        (job(4, 4, conditions=[condition("SuccessCriteriaMet")]), ["Running"], "ended"),
        (job(4, 4, conditions=[condition("FailureTarget")]), ["Failed"], "ended"),
        (job(2, 2, failed=1), ["Running"], ("unknown/cannot-tell", "unknown")),
        (job(2, 2), ["Running"], (MISSING, "stuck")),
        (job(2, 2, age=60), [], (FITS, "unknown")),
    ],
)
def test_a_batch_job(top, phases, want):
    assert answer(top, *pods(top, *phases)) == want


@pytest.mark.parametrize("in_a_gang", [False, True])
def test_a_later_wave_that_cannot_be_placed_is_listed_from_the_time_of_its_pods(in_a_gang):
    top, labels = job(2, 10, succeeded=2), {GROUP_LABEL: "train"} if in_a_gang else {}
    group = [pod_group(minimum=2) | {"status": {"phase": "Finished"}}] * in_a_gang
    waves = [
        *pods(top, "Succeeded", "Succeeded", labels=labels),
        *pods(top, "Pending", age=9, labels=labels, spec=NOWHERE),
    ]
    report = analyse(listing(NODE, top, *group, *waves))
    (verdict,) = report.verdicts
    assert (verdict.cause.code, (report.snapshot.now - verdict.since).seconds) == ("node/selector-mismatch", 9)


@pytest.mark.parametrize(("failures", "seconds", "retrying"), [(1, 70, True), (1, 71, False), (9, 660, True)])
def test_a_job_retries_for_as_long_as_its_back_off_lasts(failures, seconds, retrying):
    top = job(1, 1, failed=failures)
    status = {"containerStatuses": [{"state": {"terminated": {"finishedAt": ago(seconds)}}}]}
    want = "retrying" if retrying else ("unknown/cannot-tell", "unknown")
    assert answer(top, *pods(top, "Failed", status=status)) == want


@pytest.mark.parametrize(("message", "outlook"), [("denied by a webhook", "stuck"), ("exceeded quota: q", "unknown")])
def test_a_refusal_to_create_a_pod_needs_no_patience(message, outlook):
    top = job(1, 1, failed=1)
    assert answer(top, *pods(top, "Failed", age=9), event(top, "FailedCreate", message)) == (MISSING, outlook)
    assert answer(top, *pods(top, "Failed", age=4), event(top, "FailedCreate", message)) == "retrying"


@pytest.mark.parametrize(("seconds", "want"), [(-20, "retrying"), (61, (MISSING, "stuck"))])
def test_a_job_that_waits_for_a_pod_to_stop_before_it_replaces_it(seconds, want):
    top = job(1, 1)
    assert answer(top, deleted(*pods(top, "Running"), seconds)) == want


@pytest.mark.parametrize(("seconds", "outlook"), [(3, "unknown"), (4, "stuck")])
def test_members_that_nothing_owns_may_still_be_arriving(seconds, outlook):
    assert answer(*gang(2, minimum=3, meta={"age": seconds})) == (MISSING, outlook)


def job_set(**staging):
    second = {"dependsOn": [{"name": "init", "status": staging["until"]}]} if "until" in staging else {}
    size = {"parallelism": 2, "completions": 2, **TEMPLATE}
    jobs = [{"name": "init", "template": {"spec": TEMPLATE}}, {"name": "node", "template": {"spec": size}, **second}]
    policy = {"startupPolicyOrder": staging.get("order", "AnyOrder")}
    return owner("jobset.x-k8s.io/v1alpha2", "JobSet", replicatedJobs=jobs, startupPolicy=policy)


@pytest.mark.parametrize("under_kueue", [False, True])
def test_a_job_sets_later_stage_is_due_once_the_earlier_is_complete(under_kueue):
    top = job_set(until="Complete")
    objects = [top, *[admitted(top, init=1, node=2)] * under_kueue]
    first = job(1, 1, name="train-init-0", above=top)
    assert answer(*objects, first, *pods(first, "Running", role="init")) == "running"
    first["status"] = {"succeeded": 1, "conditions": [condition("Complete", age=OLD)]}
    objects += [first, *pods(first, "Succeeded", role="init")]
    assert answer(*objects) == (MISSING, "stuck")
    second = job(2, 2, name="train-node-0", above=top)
    assert answer(*objects, second, *pods(second, "Running", "Running", role="node")) == "running"
    waiting = pods(second, "Running", "Pending", role="node", spec=NOWHERE, status=UNSCHEDULABLE)
    assert answer(*objects, second, *waiting) == ("node/selector-mismatch", "stuck")


@pytest.mark.parametrize(("status", "want"), [(UNREADY, "running"), (None, (MISSING, "stuck"))])
def test_a_job_set_in_order_keeps_later_jobs_suspended_until_the_earlier_are_ready(status, want):
    top = job_set(order="InOrder")
    first, second = job(1, 1, name="train-init-0", above=top), job(2, 2, name="train-node-0", above=top, suspend=True)
    assert answer(top, first, second, *pods(first, "Running", role="init", status=status)) == want


@pytest.mark.parametrize(("status", "want"), [(UNREADY, "running"), (None, (MISSING, "stuck"))])
def test_a_launcher_is_due_once_its_workers_are_ready(status, want):
    roles = {"Launcher": TEMPLATE, "Worker": TEMPLATE}
    top = owner("kubeflow.org/v2beta1", "MPIJob", mpiReplicaSpecs=roles, launcherCreationPolicy="WaitForWorkersReady")
    assert answer(top, *pods(top, "Running", role="worker", status=status)) == want


@pytest.mark.parametrize(
    "top",
    [
        job_set(until="Ready"),
        job_set(order="InOrder"),
        owner("apps/v1", "StatefulSet", replicas=3, **TEMPLATE),
        owner("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", startupPolicy="LeaderReady"),
    ],
)
def test_a_staged_start_inside_a_gang_is_stuck_at_once(top):
    def cluster(minimum):
        group = obj("scheduling.x-k8s.io/v1alpha1", "PodGroup", "train", "team", owner=top, spec={"minMember": minimum})
        return [top, group, member("p", meta={"owner": top}, cpu=1)]

    assert answer(*cluster(3)) == (MISSING, "stuck")
    assert finding_refs(listing(NODE, *cluster(3)), "config/staged-start-in-gang") == [f"{top['kind']}/team/train"]
    assert finding_refs(listing(NODE, *cluster(1)), "config/staged-start-in-gang") == []


@pytest.mark.parametrize(
    ("kind", "field"), [("TFJob", "tf"), ("XGBoostJob", "xgb"), ("PaddleJob", "paddle"), ("JAXJob", "jax")]
)
def test_the_other_kubeflow_jobs_count_their_replicas_and_end(kind, field):
    top = owner("kubeflow.org/v1", kind, **{f"{field}ReplicaSpecs": {"Worker": {"replicas": 2, **TEMPLATE}}})
    assert answer(top, *pods(top, "Running", "Running")) == "running"
    assert answer(top, *pods(top, "Running")) == (MISSING, "stuck")
    assert answer(top | {"status": {"conditions": [condition("Succeeded")]}}) == "ended"


@pytest.mark.parametrize(("fewest", "pending"), [(2, False), (3, True)])
def test_an_elastic_pytorch_job_runs_with_its_fewest_workers(fewest, pending):
    roles = {"Worker": {"replicas": 3, **TEMPLATE}}
    top = owner("kubeflow.org/v1", "PyTorchJob", pytorchReplicaSpecs=roles, elasticPolicy={"minReplicas": fewest})
    assert (answer(top, *pods(top, "Running", "Running", "Pending")) != "running") == pending


def ray(**group):
    return {"headGroupSpec": TEMPLATE, "workerGroupSpecs": [{"groupName": "gpu", **TEMPLATE, **group}]}


@pytest.mark.parametrize(
    ("group", "workers"),
    [
        ({"replicas": 4, "maxReplicas": 2}, 2),
        ({"replicas": 0, "minReplicas": 1, "numOfHosts": 2}, 2),
        ({"replicas": 3, "suspend": True}, 0),
    ],
)
def test_a_ray_group_has_the_pods_that_kuberay_makes(group, workers):
    top = owner("ray.io/v1", "RayCluster", **ray(**group))
    assert answer(top, *pods(top, *["Running"] * (workers + 1))) == "running"
    assert answer(top, *pods(top, *["Running"] * workers)) == (MISSING, "stuck")


@pytest.mark.parametrize("under_kueue", [False, True])
def test_a_ray_job_follows_its_autoscaled_cluster_and_waits_for_its_submitter(under_kueue):
    top = owner("ray.io/v1", "RayJob", rayClusterSpec=ray(replicas=4))
    cluster, submitter = owner("ray.io/v1", "RayCluster", "c", above=top, **ray(replicas=0)), job(1, 1, above=top)
    objects = [top, cluster, *pods(cluster, "Running"), *[admitted(top, head=1, gpu=4, submitter=1)] * under_kueue]
    assert answer(*objects) == "running"
    waiting = pods(submitter, "Pending", spec=NOWHERE, status=UNSCHEDULABLE)
    assert answer(*objects, submitter, *waiting) == ("node/selector-mismatch", "stuck")


@pytest.mark.parametrize("read", [False, True])
def test_a_spark_driver_makes_executors_as_it_needs_them(read):
    top = owner("sparkoperator.k8s.io/v1beta2", "SparkApplication")
    (driver,) = pods(top, "Running")
    objects = [*[top] * read, admitted(top, driver=1, executor=5), driver]
    assert answer(*objects) == answer(*objects, *pods(driver, "Running", "Running")) == "running"
    waiting = pods(driver, "Pending", spec=NOWHERE, status=UNSCHEDULABLE)
    assert answer(*objects, *waiting) == ("node/selector-mismatch", "stuck")


def test_a_wrapper_that_is_not_read_may_have_paused_so_its_missing_pods_are_not_stuck():
    wrapper = owner("workload.codeflare.dev/v1beta2", "AppWrapper")
    assert answer(admitted(wrapper, main=2)) == (MISSING, "unknown")


@pytest.mark.parametrize(
    ("policy", "status", "want"),
    [
        ("OrderedReady", UNREADY, "running"),
        ("OrderedReady", None, (MISSING, "stuck")),
        ("Parallel", UNREADY, (MISSING, "stuck")),
    ],
)
def test_a_stateful_set_owes_its_next_pod_once_those_before_are_ready(policy, status, want):
    top = owner("apps/v1", "StatefulSet", replicas=3, podManagementPolicy=policy, **TEMPLATE)
    assert answer(top, admitted(top, main=3), *pods(top, "Running", status=status)) == want


@pytest.mark.parametrize(("policy", "want"), [("LeaderReady", "running"), ("LeaderCreated", (MISSING, "stuck"))])
def test_a_leader_may_have_to_be_ready_before_its_workers_exist(policy, want):
    top = owner("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", startupPolicy=policy)
    leader = pods(top, "Running", status=UNREADY, labels={"kueue.x-k8s.io/pod-group-name": "w"})
    assert answer(top, admitted(top, leader=1, worker=3), *leader) == want


def test_the_pod_group_that_a_rollout_leaves_behind_is_a_finding_and_no_pending_job():
    top = owner("apps/v1", "Deployment", replicas=2, **TEMPLATE)
    old = owner("apps/v1", "ReplicaSet", "train-1", above=top, replicas=0, **TEMPLATE)
    group = owner(
        "scheduling.volcano.sh/v1beta1", "PodGroup", "pg", above=old, status={"phase": "Inqueue"}, minMember=1
    )
    assert answer(top, old, group) == "ended"
    assert finding_refs(listing(top, old, group), "config/ended-job-holds-resources") == ["PodGroup/team/pg"]


@pytest.mark.parametrize(("ttl", "refs"), [(0, ["RayJob/team/train"]), (OLD, [])])
def test_an_ended_ray_job_may_keep_its_cluster_for_as_long_as_it_asked(ttl, refs):
    status = {"jobDeploymentStatus": "Complete", "endTime": ago(OLD)}
    top = owner("ray.io/v1", "RayJob", status=status, shutdownAfterJobFinishes=True, ttlSecondsAfterFinished=ttl)
    assert finding_refs(listing(NODE, top, *pods(top, "Running")), "config/ended-job-holds-resources") == refs


@pytest.mark.parametrize(("seconds", "refs"), [(601, ["PodGroup/team/train"]), (600, [])])
def test_pods_above_the_minimum_are_told_why_they_wait(seconds, refs):
    spare = member("spare", spec=NOWHERE, meta={"age": seconds}, status=UNSCHEDULABLE)
    snapshot = listing(NODE, *gang(1, on="a"), spare)
    index = analyse(snapshot).index
    assert "node/selector-mismatch" in state_of(index, *index.jobs)
    assert finding_refs(snapshot, "config/spare-pods-pending") == refs


@pytest.mark.parametrize(("hard", "refs"), [(3, []), (4, ["Job/team/train"]), (8, ["Job/team/train"]), (9, [])])
def test_a_volcano_job_whose_minimum_fits_a_resource_quota_and_whose_replicas_do_not(hard, refs):
    top = owner("batch.volcano.sh/v1alpha1", "Job", minAvailable=4, tasks=[{"name": "w", "replicas": 9, **TEMPLATE}])
    quota = owner("v1", "ResourceQuota", "q", hard={"cpu": str(hard)})
    assert finding_refs(listing(top, quota), "config/replicas-exceed-resource-quota") == refs


@pytest.mark.parametrize(("reason", "outlook"), [("PodInitializing", "unknown"), ("ContainerCreating", "stuck")])
def test_an_init_container_may_run_for_long(reason, outlook):
    status = {"containerStatuses": [{"state": {"waiting": {"reason": reason}}}]}
    slow = pod("p", on="a", phase="Pending", status=status, meta={"age": OLD})
    assert answer(slow) == ("gang/pods-not-starting", outlook)


@pytest.mark.parametrize(("phase", "want"), [("Running", (MISSING, "unknown")), ("Restarting", "retrying")])
def test_a_volcano_job_that_has_lost_a_pod_and_runs_the_rest_is_not_stuck(phase, want):
    state = {"state": {"phase": phase, "lastTransitionTime": ago(OLD if phase == "Running" else 5)}}
    top = owner("batch.volcano.sh/v1alpha1", "Job", status=state, tasks=[{"name": "w", "replicas": 2, **TEMPLATE}])
    group = owner("scheduling.volcano.sh/v1beta1", "PodGroup", above=top, status={"phase": "Unknown"}, minMember=2)
    assert answer(top, group, *pods(top, "Running", "Failed")) == want
