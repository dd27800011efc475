"""Describes the jobs that are in another's way."""

import heapq
from collections.abc import Mapping

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.verdict import Blocker, Blockers
from dashboard.model.quantity import Amounts

MOST_BLOCKERS = 10


def blocker(index: Index, job: Job, holds: Amounts | None = None) -> Blocker:
    reserved = job.workload.status.condition("QuotaReserved") if job.workload and job.workload.reserved else None
    idle = index.progress[job] not in (Progress.RUNNING, Progress.ELSEWHERE, Progress.UNSEEN)
    return Blocker(
        job,
        index.queue_of(job),
        since=reserved.last_transition_time if reserved else job.created,
        holds=holds or {},
        runs_nothing=idle and not any(pod.status.phase == "Running" and not pod.terminating for pod in job.pods),
    )


def largest_blockers(index: Index, resource: str, held: Mapping[Job, int], besides: Job | None = None) -> Blockers:
    """Of the jobs that hold some of a resource, those that hold the most."""
    holders = [job for job, amount in held.items() if amount > 0 and job is not besides]
    largest = heapq.nsmallest(MOST_BLOCKERS, holders, key=lambda job: (-held[job], job.ref))
    return Blockers(tuple(blocker(index, job, {resource: held[job]}) for job in largest), len(holders))
