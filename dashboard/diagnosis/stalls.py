"""Whether a step that a controller takes in passing has lasted too long: the part of progress that needs a clock."""

from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING

from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.sizing import batch_jobs, is_live
from dashboard.model.core import Event
from dashboard.model.pod import Pod
from dashboard.model.volcano import VolcanoJob

if TYPE_CHECKING:
    from dashboard.diagnosis.index import Index

PATIENCE_SECONDS = 60
"""How long a working controller may take over one step."""
LINGER_SECONDS = 600
"""How long pods may take to stop, and quota to be given back."""


def has_stalled(index: "Index", job: Job, progress: Progress) -> bool:
    """Whether a job that was evicted or is replacing pods has become a pending one."""
    if progress is Progress.EVICTED:
        return eviction_stalled(index, job)
    # No time passes in a what-if, so a job that one has changed goes straight to its next pods.
    edited = index.origin is not index and job not in index.origin.progress
    return edited or creation_refusal(index, job) is not None or is_overdue(index, job)


def eviction_stalled(index: "Index", job: Job) -> bool:
    """Its pods have stopped and it waits to run again, but its Workload has kept the quota."""
    workload = job.workload
    evicted = workload.status.condition("Evicted") if workload and workload.reserved and workload.evicted else None
    if not (workload and evicted and index.older_than(evicted.last_transition_time, LINGER_SECONDS)):
        return False
    requeue = workload.status.requeue_state
    ahead = [pod.metadata.deletion_timestamp for pod in job.pods] + [requeue.requeue_at if requeue else None]
    live = list(filter(is_live, job.pods))
    return (
        bool(job.owners or live or (job.absent_owner and job.owner_is_unread))
        and index.snapshot.complete(Pod, job.namespace)
        and all(pod.spec.scheduling_gates for pod in live)
        and not any(moment and moment > index.snapshot.now for moment in ahead)
    )


def creation_refusal(index: "Index", job: Job) -> Event | None:
    """The newest report that a pod or a child Job could not be created, unless a pod has been created since."""
    events = (event for owner in (*job.owners, *job.children) for event in index.events_of(owner))
    newest_pod = max(filter(None, (pod.created for pod in job.pods)), default=None)
    refusals = [
        (event.time, event)
        for event in events
        if event.reason in ("FailedCreate", "JobCreationFailed") and event.time
        if newest_pod is None or event.time >= newest_pod
    ]
    return max(refusals, key=lambda pair: pair[0])[1] if refusals else None


def is_overdue(index: "Index", job: Job) -> bool:
    """Whether nothing has happened to the job for longer than its owner waits before it creates a pod."""
    return index.older_than(last_activity(job), PATIENCE_SECONDS + _back_off_seconds(job))


def last_activity(job: Job) -> datetime | None:
    """It lies ahead while a pod is within its grace period."""
    return max(filter(None, _moments(job)), default=None)


def failures(job: Job) -> int:
    """How many pods of its batch Jobs have failed. One that was evicted or deleted leaves only this count."""
    batches = batch_jobs(job)
    seen = sum(pod.status.phase == "Failed" for pod in job.pods) if batches else 0
    return max(sum(batch.status.failed for batch in batches), seen)


def _back_off_seconds(job: Job) -> int:
    """The Job controller waits 10 s after a failure, and twice as long after each further one, up to 10 minutes."""
    failed = failures(job)
    return failed and min(10 << min(failed - 1, 6), 600)


def _moments(job: Job) -> Iterator[datetime | None]:
    for obj in job.objects:
        yield from (obj.created, obj.metadata.deletion_timestamp)
        # A scheduler renews the conditions of a waiting group as a heartbeat.
        if obj is not job.group:
            yield from (condition.last_transition_time for condition in obj.conditions)
    for pod in job.pods:
        states = (status.state.terminated for status in pod.status.container_statuses)
        yield from (state.finished_at for state in states if state)
    if isinstance(job.owner, VolcanoJob):
        yield job.owner.status.state.last_transition_time
