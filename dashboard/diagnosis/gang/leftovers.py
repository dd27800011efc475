"""Jobs that have ended and still keep quota or room from others."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from dashboard.diagnosis.codes import FindingType, Severity
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.stalls import LINGER_SECONDS, last_activity
from dashboard.diagnosis.verdict import Finding
from dashboard.model.owners import RayJob
from dashboard.model.quantity import total
from dashboard.model.words import duration, human, listed, plural
from dashboard.placement.requests import devices_first, pod_requests

ENDED_JOB_HOLDS_RESOURCES = FindingType(
    code="config/ended-job-holds-resources",
    title="An ended job still holds resources",
    meaning="A job that is over still counts against its queue or its nodes, so waiting for it to end helps nobody.",
    detected=(
        "Its owner ended, was deleted or was scaled to zero over 10 minutes ago, yet it has pods on nodes, its "
        "PodGroup is Inqueue, or its Workload holds quota."
    ),
    fix=(
        "Delete what is left. For later jobs, set a RayJob's `shutdownAfterJobFinishes`, or a Kubeflow job's "
        "`runPolicy.cleanPodPolicy`."
    ),
    limits="Pods may be kept on purpose, for debugging. The end of an owner of a kind that is not read is not seen.",
    severity=Severity.WARNING,
)


def ended_job_holds_resources(index: Index, job: Job) -> Iterator[Finding]:
    """For a job that has ended."""
    pods = [pod for pod in job.pods if pod.holds_room]
    booking = job.group if job.group and job.group.phase == "Inqueue" else None
    reservation = job.workload if job.workload and job.workload.reserved else None
    since = _ended_at(job) if pods or booking or reservation else None
    if since is None or not index.older_than(since + _kept_for(job), LINGER_SECONDS):
        return
    held, fix = [], ""
    if pods:
        requests = total(map(pod_requests, pods))
        amounts = [human(resource, requests[resource]) for resource in sorted(requests, key=devices_first)[:2]]
        held.append(f"{plural(len(pods), 'pod')} on nodes" + (f" ({', '.join(amounts)})" if amounts else ""))
    if booking:
        held.append(f"the room that its PodGroup books in queue {index.queue_of(job)}")
        fix = f"Delete {booking.ref}."
    if reservation:
        held.append(f"its quota in {index.queue_of(job)}")
        fix = f"Delete {reservation.ref}, and see why Kueue has not finished it."
    if pods and all(pod.terminating for pod in pods):
        fix = f"{listed([pod.name for pod in pods])} never stopped: look at the nodes and finalizers."
    elif pods and isinstance(job.owner, RayJob):
        fix = f"Delete {job.owner.ref}, and give later RayJobs shutdownAfterJobFinishes: true."
    yield ENDED_JOB_HOLDS_RESOURCES(
        job.group or reservation or job.owner or pods[0],
        f"{job.name} ended {duration(index.snapshot.now - since)} ago, but still has {listed(held)}.",
        fix=fix,
    )


def _ended_at(job: Job) -> datetime | None:
    """Where no owner says when, the job's last sign of life stands in."""
    ends = (owner.metadata.deletion_timestamp or owner.ended_at for owner in job.owners)
    return max(filter(None, ends), default=None) or last_activity(job)


def _kept_for(job: Job) -> timedelta:
    """How long its submitter asked for its pods to stay."""
    spec = job.owner.spec if isinstance(job.owner, RayJob) else None
    return timedelta(seconds=spec.ttl_seconds_after_finished if spec and spec.shutdown_after_job_finishes else 0)
