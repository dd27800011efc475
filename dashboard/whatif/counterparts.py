"""Finds a job again in another Snapshot, where it may have gained a Workload or been resubmitted."""

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job


def counterpart(index: Index, job: Job) -> Job | None:
    return job if job in index.progress else next(filter(None, map(index.find, job.ids())), None)
