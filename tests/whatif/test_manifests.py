import pytest

from dashboard.diagnosis.report import analyse
from dashboard.model.codec import from_builtins
from dashboard.model.kinds import kind_of
from dashboard.model.kueue import QUEUE_NAME, ClusterQueue
from dashboard.whatif.compare import what_if
from dashboard.whatif.manifests import apply_manifests
from tests.support import volcano
from tests.support.build import batch_job, node, obj, pod, pod_spec
from tests.support.kueue import cluster_queue, configuration, group, kueue_cluster
from tests.support.recordings import raw_objects, recorded_report

QUEUED = {"labels": {QUEUE_NAME: "a"}}
TEMPLATE = {"spec": pod_spec(cpu=2)}
THREE = {"replicas": 3, "template": TEMPLATE}
ONE, TWO = THREE | {"replicas": 1}, THREE | {"replicas": 2}
RAY = {"headGroupSpec": {"template": TEMPLATE}, "workerGroupSpecs": [TWO | {"groupName": "w"}]}
FRAMEWORKS = [
    *("batch/job", "pod", "jobset.x-k8s.io/jobset", "kubeflow.org/mpijob", "kubeflow.org/pytorchjob", "ray.io/rayjob"),
    *("ray.io/raycluster", "statefulset", "deployment", "leaderworkerset.x-k8s.io/leaderworkerset"),
]


def queued(api_version, kind, **spec):
    return obj(api_version, kind, "job", "team", spec=spec, **QUEUED)


def applied(report, *manifests, base=()):
    new, old = ([from_builtins(kind_of(o["apiVersion"], o["kind"]), o) for o in each] for each in (manifests, base))
    return what_if(report, apply_manifests(report, new, old))


def cluster(cpu, *more, frameworks=FRAMEWORKS):
    queue = cluster_queue("a", groups=[group(default=cpu), group(resource="memory", spare="1Gi")])
    others = obj(queue["apiVersion"], "ResourceFlavor", "spare"), configuration(integrations={"frameworks": frameworks})
    return analyse(kueue_cluster(queue, node("n", cpu=64, memory="8Gi"), *others, *more))


@pytest.mark.parametrize(
    ("manifest", "millicores"),
    [
        (batch_job("job", count=3, cpu=2, meta=QUEUED), 6000),
        (pod("job", cpu=6, meta=QUEUED), 6000),
        (
            queued(
                "jobset.x-k8s.io/v1alpha2",
                "JobSet",
                replicatedJobs=[{"name": "w", "replicas": 3, "template": {"spec": {"template": TEMPLATE}}}],
            ),
            6000,
        ),
        (queued("kubeflow.org/v2beta1", "MPIJob", mpiReplicaSpecs={"Launcher": ONE, "Worker": TWO}), 6000),
        (queued("kubeflow.org/v1", "PyTorchJob", pytorchReplicaSpecs={"Master": ONE, "Worker": TWO}), 6000),
        (queued("ray.io/v1", "RayJob", rayClusterSpec=RAY), 6500),
        (queued("ray.io/v1", "RayCluster", **RAY), 6000),
        (queued("apps/v1", "StatefulSet", **THREE), 6000),
        (queued("apps/v1", "Deployment", **ONE), 2000),
        (
            queued(
                "leaderworkerset.x-k8s.io/v1",
                "LeaderWorkerSet",
                leaderWorkerTemplate={"size": 3, "workerTemplate": TEMPLATE},
            ),
            6000,
        ),
    ],
    ids=lambda value: value["kind"] if isinstance(value, dict) else "",
)
def test_a_new_job_is_charged_for_all_its_pods(manifest, millicores):
    assert len(applied(cluster(f"{millicores}m"), manifest).starts) == 1
    refused = applied(cluster(f"{millicores - 1}m"), manifest)
    assert not refused.starts
    assert [change.after.cause.code for change in refused.jobs] == ["kueue/exceeds-max-quota"]


def test_a_job_of_a_kind_that_kueue_ignores_runs_outside_quota():
    manifest = queued("kubeflow.org/v1", "PyTorchJob", pytorchReplicaSpecs={"Worker": TWO})
    result = applied(cluster(0, frameworks=["batch/job"]), manifest)
    assert ([job.ref for job in result.starts], result.quotas) == (["PyTorchJob/team/job"], ())


def test_a_job_whose_templates_are_elsewhere_cannot_be_told():
    result = applied(
        cluster(8, frameworks=["trainer.kubeflow.org/trainjob"]), queued("trainer.kubeflow.org/v1alpha1", "TrainJob")
    )
    assert [change.after.cause.code for change in result.jobs] == ["unknown/cannot-tell"]


def test_manifests_with_one_generate_name_are_separate_jobs_in_order():
    manifest = batch_job("", cpu=2, meta=QUEUED)
    manifest["metadata"] = {"generateName": "sweep-", "namespace": "team", **QUEUED}
    result = applied(cluster(4), manifest, manifest, manifest)
    assert [job.name for job in result.starts] == ["sweep-00000", "sweep-00001"]


@pytest.mark.parametrize(("count", "pending"), [(2, []), (3, ["volcano/exceeds-capability"])])
def test_a_new_volcano_job_gets_its_pod_group(count, pending):
    report = analyse(volcano.cluster(volcano.queue("q", capability={"cpu": "4"})))
    result = applied(report, volcano.vcjob("job", "q", count=count, cpu=2))
    assert (len(result.starts), [change.after.cause.code for change in result.jobs]) == (1 - len(pending), pending)


def test_applying_what_is_there_changes_nothing():
    manifests = [o for o in raw_objects("mixed/showcase") if o["kind"] in ("ClusterQueue", "Cohort", "Queue", "Job")]
    report = recorded_report("mixed/showcase")
    records = [from_builtins(kind_of(o["apiVersion"], o["kind"]), o | {"status": None}) for o in manifests]
    assert not apply_manifests(report, records)


def test_a_changed_queue_keeps_its_status():
    report = recorded_report("kueue/borrowing-limit")
    result = applied(report, cluster_queue("team-a", groups=[group(standard=99)]))
    before, after = (each.snapshot.get(ClusterQueue, "team-a") for each in (report, result.after))
    assert (after.status, after.uid) == (before.status, before.uid)
    assert after.spec != before.spec


def test_a_job_that_is_gone_from_the_manifests_takes_its_pods_and_quota_with_it():
    (holder,) = (
        o for o in raw_objects("kueue/borrowing-limit") if (o["kind"], o["metadata"]["name"]) == ("Job", "train-1")
    )
    result = applied(recorded_report("kueue/borrowing-limit"), base=[holder])
    assert [[job.name for job in jobs] for jobs in (result.starts, result.evicts)] == [["train-2"], ["train-1"]]


@pytest.mark.parametrize(
    "manifest",
    [batch_job("job", count=10**9), obj("apps/v1", "Deployment", "job", "team", spec=THREE | {"replicas": 10**9})],
    ids=["Job", "Deployment"],
)
def test_more_pods_than_a_replay_makes_are_not_checked(manifest):
    result = applied(cluster(0), manifest)
    assert not result.starts
    assert "makes at most" in result.unchecked[0].reason
