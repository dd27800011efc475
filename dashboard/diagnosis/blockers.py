"""Describes the jobs that are in another's way."""

import heapq
from collections.abc import Mapping

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.verdict import Blocker, Blockers
from dashboard.model import volcano
from dashboard.model.groups import KaiPodGroup
from dashboard.model.kueue import QUEUE_NAME, LocalQueue
from dashboard.model.quantity import Amounts

MOST_BLOCKERS = 10


def queue_of(index: Index, job: Job) -> str:
    """Its ClusterQueue (or the LocalQueue that leads to none), else its Volcano or KAI queue."""
    if job.workload and job.workload.status.admission:
        return job.workload.status.admission.cluster_queue
    submitted = job.owner or next(iter(job.pods), None)
    local = job.workload.spec.queue_name if job.workload else submitted and submitted.labels.get(QUEUE_NAME)
    if local:
        queue = index.snapshot.get(LocalQueue, local, job.namespace)
        return queue.spec.cluster_queue if queue else local
    if isinstance(job.group, KaiPodGroup):
        return job.group.spec.queue
    return volcano_queue_of(job) if job.on_volcano else ""


def volcano_queue_of(job: Job) -> str:
    if isinstance(job.group, volcano.VolcanoPodGroup):
        return job.group.queue
    if isinstance(job.owner, volcano.VolcanoJob):
        return job.owner.queue
    metas = [*(pod.metadata for pod in job.pods), *(role.template.metadata for role in job.roles)]
    return next((name for meta in metas if (name := meta.annotations.get(volcano.QUEUE_NAME))), "default")


def blocker(index: Index, job: Job, holds: Amounts | None = None) -> Blocker:
    reserved = job.workload.status.condition("QuotaReserved") if job.workload and job.workload.reserved else None
    idle = index.progress[job] not in (Progress.RUNNING, Progress.ELSEWHERE, Progress.UNSEEN)
    return Blocker(
        job,
        queue_of(index, job),
        since=reserved.last_transition_time if reserved else job.created,
        holds=holds or {},
        runs_nothing=idle and not any(pod.status.phase == "Running" and not pod.terminating for pod in job.pods),
    )


def largest_blockers(index: Index, resource: str, held: Mapping[Job, int], besides: Job | None = None) -> Blockers:
    """Of the jobs that hold some of a resource, those that hold the most."""
    holders = [job for job, amount in held.items() if amount > 0 and job is not besides]
    largest = heapq.nsmallest(MOST_BLOCKERS, holders, key=lambda job: (-held[job], job.ref))
    return Blockers(tuple(blocker(index, job, {resource: held[job]}) for job in largest), len(holders))
