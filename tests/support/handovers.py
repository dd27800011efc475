"""Builders of jobs named `job` whose hand-over with Kueue has lasted for some seconds."""

from tests.support.build import batch_job, condition, obj, pod, pod_spec
from tests.support.kueue import cluster_queue, configuration, holder

QUEUE = cluster_queue("a", 4)
LABELS = {"kueue.x-k8s.io/queue-name": "a"}


def gated(name, gate="admission", **meta):
    return pod(name, spec={"schedulingGates": [{"name": f"kueue.x-k8s.io/{gate}"}]}, meta=meta, cpu=1)


def admitted_while_gated(seconds, gate="admission", **workload):
    job = batch_job("job", meta={"age": 900}, cpu=1)
    return [QUEUE, job, holder("w", "a", 1, since=900, owner=job, **workload), gated("p", gate, owner=job, age=seconds)]


def prebuilt(seconds):
    labels = {**LABELS, "kueue.x-k8s.io/prebuilt-workload-name": "w"}
    return batch_job("job", suspend=True, meta={"labels": labels, "age": seconds}, cpu=1)


def evicted_and_stopped(seconds, **workload):
    job = batch_job("job", suspend=True, meta={"labels": LABELS, "age": 9000}, cpu=1)
    evicted = condition("Evicted", reason="Preempted", age=seconds)
    return [QUEUE, job, holder("w", "a", 1, since=9000, owner=job, conditions=[evicted], **workload)]


def child_suspended(manages_all, seconds=61):
    """An MPIJob whose worker runs, and whose launcher Job is suspended."""
    template = {"template": {"spec": pod_spec(cpu=1)}}
    spec = {"mpiReplicaSpecs": {"Launcher": template, "Worker": template}}
    top = obj("kubeflow.org/v2beta1", "MPIJob", "job", "team", age=seconds, spec=spec)
    launcher = batch_job("job-launcher", suspend=True, meta={"owner": top, "age": seconds}, cpu=1)
    worker = pod("job-worker-0", on="n", meta={"owner": top, "age": seconds}, cpu=1)
    return [QUEUE, configuration(manageJobsWithoutQueueName=manages_all), top, launcher, worker]
