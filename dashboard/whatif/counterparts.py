"""Finds a job again in another Snapshot, where it may have gained a Workload or been resubmitted."""

from itertools import chain

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job, JobId


def counterpart(index: Index, job: Job) -> Job | None:
    if job in index.progress:
        return job
    # An elastic job's new slice takes the job's id once it is admitted, but until then that id is the old slice's.
    growth = [JobId.of(job.workload)] if job.workload and job.workload.replaces else []
    return next(filter(None, map(index.find, chain(growth, job.ids()))), None)
