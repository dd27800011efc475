"""Faults in the lives of jobs, whatever schedules them."""

from collections.abc import Iterator

from dashboard.diagnosis.gang.leftovers import ended_job_holds_resources
from dashboard.diagnosis.gang.resource_quota import replicas_exceed_resource_quota
from dashboard.diagnosis.gang.spare_pods import spare_pods_pending
from dashboard.diagnosis.gang.staged_start import staged_start_in_gang
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.namespaces import NamespaceJobs
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.verdict import Finding
from dashboard.model.volcano import VolcanoJob


def findings(index: Index) -> Iterator[Finding]:
    for jobs in index.namespaces.values():
        yield from index.step(_findings_in, jobs)
    for vcjob in index.snapshot.all(VolcanoJob):
        yield from replicas_exceed_resource_quota(index, vcjob)


def _findings_in(index: Index, jobs: NamespaceJobs) -> Iterator[Finding]:
    for job, progress in jobs.progress.items():
        if progress is Progress.ENDED:
            yield from ended_job_holds_resources(index, job)
        elif progress is Progress.PENDING:
            yield from staged_start_in_gang(job)
        elif progress is Progress.RUNNING and len(job.pods) > max(len(jobs.occupants[job]), 1):
            yield from spare_pods_pending(index, job)
