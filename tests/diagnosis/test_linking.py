"""Each kind of owner is one job with its Workload, PodGroup and pods, and has the right progress."""

import pytest

from dashboard.diagnosis.progress import Progress
from tests.support.build import batch_job, condition, index_of, listing, node, obj, paste, pod, pod_spec, verdict_for
from tests.support.gang import GROUP_LABEL, codes, gang, member, pod_group

TEMPLATE = {"template": {"spec": pod_spec(cpu=1)}}
NODE = node("a", cpu=8)
LWS = obj("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "llm", "team")


def workload(name, owner=None, *, admitted=True, conditions=(), status=None, age=10, **counts):
    sets = [{"name": role, "count": count, **TEMPLATE} for role, count in (counts or {"main": 1}).items()]
    state = {"conditions": list(conditions), **(status or {})}
    if admitted:
        state["conditions"] += [condition("QuotaReserved"), condition("Admitted")]
        state["admission"] = {"clusterQueue": "cq", "podSetAssignments": [{"name": s["name"]} for s in sets]}
    api = "kueue.x-k8s.io/v1beta2"
    return obj(api, "Workload", name, "team", owner=owner, age=age, spec={"podSets": sets}, status=state)


def child_job(name, owner, count=1):
    return batch_job(name, count=count, meta={"owner": owner}, cpu=1)


def pod_of(owner, name, labels=None, **rest):
    return pod(name, meta={"owner": owner, "labels": labels}, **{"cpu": 1, **rest})


def jobs_of(*objects):
    return index_of(listing(*objects)).jobs


def job_set(owner=None):
    spec = {"replicatedJobs": [{"name": "workers", "replicas": 2, "template": {"spec": TEMPLATE}}]}
    top = obj("jobset.x-k8s.io/v1alpha2", "JobSet", "train", "team", owner=owner, spec=spec)
    children = [child_job(f"train-{i}", top) for i in range(2)]
    return [top, *children, *(pod_of(child, f"p{i}") for i, child in enumerate(children))]


def train_job():
    top = obj("trainer.kubeflow.org/v1alpha1", "TrainJob", "train", "team")
    return [top, *job_set(top)]


def mpi_job():
    spec = {"mpiReplicaSpecs": {"Launcher": TEMPLATE, "Worker": TEMPLATE}}
    top = obj("kubeflow.org/v2beta1", "MPIJob", "train", "team", spec=spec)
    launcher = child_job("train-launcher", top)
    worker = pod_of(top, "p1", {"training.kubeflow.org/job-role": "worker"})
    return [top, worker, launcher, pod_of(launcher, "p0")]


def pytorch_job():
    spec = {"pytorchReplicaSpecs": {"Master": TEMPLATE, "Worker": TEMPLATE}}
    top = obj("kubeflow.org/v1", "PyTorchJob", "train", "team", spec=spec)
    return [top, pod_of(top, "p0"), pod_of(top, "p1")]


def ray_job():
    spec = {"headGroupSpec": TEMPLATE, "workerGroupSpecs": [{"groupName": "gpu", **TEMPLATE}]}
    top = obj("ray.io/v1", "RayJob", "train", "team", spec={"rayClusterSpec": spec})
    cluster = obj("ray.io/v1", "RayCluster", "train-x", "team", owner=top, spec=spec)
    return [top, cluster, pod_of(cluster, "p0"), pod_of(cluster, "p1")]


@pytest.mark.parametrize("build", [job_set, train_job, mpi_job, pytorch_job, ray_job])
@pytest.mark.parametrize("under_kueue", [False, True])
def test_an_owner_and_all_below_it_are_one_job(build, under_kueue):
    objects = build()
    (job,) = jobs_of(*objects, *[workload("w", objects[0], main=2)] * under_kueue)
    assert job.refs == (f"{objects[0]['kind']}/team/train", *["Workload/team/w"] * under_kueue)
    assert (job.name, job.minimum, [each.name for each in job.pods]) == ("train", 2, ["p0", "p1"])


def test_a_ray_jobs_submitter_is_not_waited_for():
    objects = ray_job()
    (job,) = jobs_of(*objects, workload("w", objects[0], head=1, gpu=1, submitter=1))
    assert job.minimum == 2


def test_an_unknown_owner_works_through_its_workload():
    wrapper = obj("workload.codeflare.dev/v1beta2", "AppWrapper", "train", "team")
    inner = child_job("inner", wrapper)
    (job,) = jobs_of(workload("w", wrapper, main=2), inner, pod_of(inner, "p0"), pod_of(wrapper, "p1"))
    assert (job.name, len(job.pods)) == ("train", 2)
    assert job.refs == ("AppWrapper/team/train", "Job/team/inner", "Workload/team/w")


def test_each_group_of_a_leader_worker_set_is_a_job_with_its_own_name():
    leaders = obj("apps/v1", "StatefulSet", "llm", "team", owner=LWS, spec={"replicas": 3, **TEMPLATE})
    objects = [LWS, leaders, workload("w2", LWS, admitted=False, main=2)]
    for number in "01":
        labels = {"kueue.x-k8s.io/pod-group-name": f"w{number}", "leaderworkerset.sigs.k8s.io/group-index": number}
        leader = pod_of(leaders, f"llm-{number}", labels)
        workers = obj("apps/v1", "StatefulSet", f"llm-{number}", "team", owner=leader, spec=TEMPLATE)
        objects += [leader, workers, pod_of(workers, f"llm-{number}-1", labels), workload(f"w{number}", LWS, main=2)]
    jobs = jobs_of(*objects)
    assert sorted((job.name, len(job.pods), job.minimum) for job in jobs) == [
        ("llm-0", 2, 2),
        ("llm-1", 2, 2),
        ("w2", 0, 2),
    ]
    assert {(job.refs[0], job.roles) for job in jobs} == {("LeaderWorkerSet/team/llm", ())}


def test_a_kueue_pod_group_is_one_job_before_it_has_a_workload():
    meta = {
        "labels": {"kueue.x-k8s.io/pod-group-name": "train"},
        "annotations": {"kueue.x-k8s.io/pod-group-total-count": "3"},
    }
    (job,) = jobs_of(pod("p1", meta=meta), pod("p0", meta=meta))
    assert (job.name, job.refs, job.minimum) == ("train", ("Pod/team/p0",), 3)


def test_each_replica_of_a_native_workloads_group_is_its_own_gang():
    spec = {"podGroups": [{"name": "workers", "policy": {"gang": {"minCount": 2}}}]}
    refs = [{"name": "train", "podGroup": "workers", "podGroupReplicaKey": key} for key in "aab"]
    pods = [pod(f"p{i}", spec={"workloadRef": ref}) for i, ref in enumerate(refs)]
    jobs = jobs_of(obj("scheduling.k8s.io/v1alpha1", "Workload", "train", "team", spec=spec), *pods)
    assert [(job.name, len(job.pods), job.minimum) for job in jobs] == [("train-a", 2, 2), ("train-b", 1, 2)]


def test_a_cron_jobs_runs_are_separate_jobs():
    cron = obj("batch/v1", "CronJob", "nightly", "team")
    assert [job.name for job in jobs_of(child_job("run-1", cron), child_job("run-2", cron))] == ["run-1", "run-2"]


@pytest.mark.parametrize(("reason", "count"), [("TopologyAffinityError", 1), ("Evicted", 3)])
def test_a_deployments_pods_are_separate_jobs_unless_they_are_rejected_copies(reason, count):
    deployment = obj("apps/v1", "Deployment", "web", "team", spec=TEMPLATE)
    replicas = obj("apps/v1", "ReplicaSet", "web-1", "team", owner=deployment, spec=TEMPLATE)
    pods = [pod_of(replicas, f"p{i}", on="a", phase="Failed", status={"reason": reason}) for i in range(3)]
    assert len(jobs_of(deployment, replicas, *pods)) == count


def test_rejected_copies_of_an_unread_owner_are_made_good_by_one_that_runs():
    replicas = obj("apps/v1", "ReplicaSet", "web-1", "team")
    copies = [pod_of(replicas, f"p{i}", phase="Failed", status={"reason": "TopologyAffinityError"}) for i in range(3)]
    assert len(index_of(listing(*copies)).pending) == 1
    assert index_of(listing(*copies, pod_of(replicas, "new", on="a"))).pending == ()


def test_a_workload_of_an_earlier_job_of_the_same_name_is_not_joined():
    job, earlier = batch_job("train"), batch_job("train")
    earlier["metadata"]["uid"] = "earlier"
    assert sorted(len(each.refs) for each in jobs_of(job, workload("w", earlier))) == [1, 2]


def test_owners_in_a_circle_end():
    first = batch_job("a", meta={"owner": batch_job("b")})
    assert sum(len(job.pods) for job in jobs_of(first, child_job("b", first), pod_of(first, "p"))) == 1


@pytest.mark.parametrize(("both", "code"), [(False, "gang/members-missing"), (True, "unknown/cannot-tell")])
def test_two_workloads_in_one_pod_group_wait_for_each_others_pods(both, code):
    first, second = (batch_job(name, pod_meta={"labels": {GROUP_LABEL: "train"}}) for name in ("ps", "workers"))
    objects = [pod_group(minimum=2), first, workload("w1", first), member("p0", meta={"owner": first}), NODE]
    objects += [second, workload("w2", second, admitted=both), *[member("p1", meta={"owner": second})] * both]
    assert [job.shares_group for job in jobs_of(*objects)] == [True, True]
    assert codes(verdict_for(listing(*objects), "ps")) == [code]


JOB = batch_job("train")
CRASHING = {"containerStatuses": [{"state": {"waiting": {"reason": "CrashLoopBackOff"}}}]}


@pytest.mark.parametrize(
    ("objects", "progress"),
    [
        ([JOB, pod_of(JOB, "p")], Progress.PENDING),
        ([JOB, pod_of(JOB, "p", on="a")], Progress.RUNNING),
        ([*gang(1, on="a"), member("spare")], Progress.RUNNING),
        ([JOB | {"status": {"succeeded": 1}}], Progress.RUNNING),
        ([JOB, pod_of(JOB, "p", on="a", status=CRASHING)], Progress.CRASH_LOOPING),
        ([JOB | {"status": {"conditions": [condition("Failed")]}}], Progress.ENDED),
        ([pod("p", on="a", phase="Failed")], Progress.ENDED),
        ([batch_job("train", suspend=True)], Progress.SUSPENDED),
        ([batch_job("train", suspend=True, meta={"labels": {"kueue.x-k8s.io/queue-name": "q"}})], Progress.PENDING),
        ([JOB, workload("w", JOB, conditions=[condition("Evicted")])], Progress.EVICTED),
        ([JOB, workload("w", JOB, admitted=False, conditions=[condition("Evicted")])], Progress.PENDING),
        ([workload("w")], Progress.OWNERLESS),
        ([workload("w", JOB)], Progress.OWNERLESS),
        ([JOB, workload("w", JOB, status={"clusterName": "east"})], Progress.ELSEWHERE),
    ],
)
def test_progress_in_a_listing(objects, progress):
    assert list(index_of(listing(*objects)).progress.values()) == [progress]


@pytest.mark.parametrize(
    ("objects", "progress"),
    [
        ([workload("w", JOB)], Progress.UNSEEN),
        ([workload("w", JOB, conditions=[condition("PodsReady")])], Progress.RUNNING),
        ([workload("w", JOB, conditions=[condition("PodsReady", "False")])], Progress.PENDING),
        ([JOB | {"status": {"ready": 1}}], Progress.RUNNING),
        ([JOB | {"status": {"ready": 0}}], Progress.PENDING),
        ([pod_group(minimum=2) | {"status": {"phase": "Running"}}, member("p", on="a")], Progress.RUNNING),
        ([pod_group(minimum=2), member("p")], Progress.PENDING),
    ],
)
def test_progress_with_few_or_none_of_the_pods(objects, progress):
    assert list(index_of(paste(*objects)).progress.values()) == [progress]


@pytest.mark.parametrize(("policy", "pending"), [({"basic": {}}, 1), ({"gang": {"minCount": 1}}, 0)])
def test_a_native_group_without_a_gang_waits_for_every_pod(policy, pending):
    group = obj("scheduling.k8s.io/v1alpha2", "PodGroup", "train", "team", spec={"schedulingPolicy": policy})
    spec = {"schedulingGroup": {"podGroupName": "train"}}
    assert len(index_of(listing(group, pod("p0", on="a", spec=spec), pod("p1", spec=spec))).pending) == pending
    assert len(index_of(listing(group)).pending) == 1 - pending
