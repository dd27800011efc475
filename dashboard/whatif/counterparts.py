"""Finds a job again in another Snapshot, where it may have gained a Workload or been resubmitted."""

from collections.abc import Hashable, Iterator, Mapping

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.namespaces import NamespaceJobs, per_namespace
from dashboard.model.owners import LeaderWorkerSet, Replicated


def counterpart(index: Index, job: Job) -> Job | None:
    if job in index.progress:
        return job
    jobs = index.namespaces.get(job.namespace)
    anchored = _anchored(jobs) if jobs else {}
    return next((anchored[anchor] for anchor in _anchors(job) if anchor in anchored), None)


@per_namespace
def _anchored(jobs: NamespaceJobs) -> Mapping[Hashable, Job]:
    return {anchor: job for job in jobs.progress for anchor in _anchors(job)}


def _anchors(job: Job) -> Iterator[Hashable]:
    """The surest first. A service's pods can be in many jobs, so it stands only for the one with a PodGroup."""
    if job.workload:
        yield "Workload", job.workload.name
    for owner in job.owners:
        if not isinstance(owner, Replicated | LeaderWorkerSet) or (job.on_volcano and not job.workload):
            yield type(owner), owner.name
    if (gang := job.membership or job.group) and not job.shares_group:
        yield "PodGroup", gang.name, job.membership.part if job.membership else ("", "")
    if job.pods:
        yield "Pod", job.pods[0].name
