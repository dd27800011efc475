"""The Index of a changed Snapshot, which keeps what the change cannot have touched."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.linking import link_jobs
from dashboard.diagnosis.progress import Progress, progress_of
from dashboard.model.groups import Group
from dashboard.model.kueue import AdmissionCheck, ClusterQueue, LocalQueue, Workload
from dashboard.model.meta import Object
from dashboard.model.owners import Owner
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Key, Snapshot
from dashboard.whatif.edit import Target

JOB_KINDS = (Owner, Workload, Group, Pod)


class Successor(Index):
    """No link crosses a namespace, so only those in which a job's object changed are linked again."""

    def __init__(self, previous: Index, snapshot: Snapshot, changed: Collection[Target]) -> None:
        super().__init__(snapshot)
        namespaces = {target.namespace for target in changed if issubclass(target.kind, JOB_KINDS)}
        kept = [job for job in previous.jobs if job.namespace not in namespaces]
        # A job whose objects are the very same stays the same Job, so that what is known of it still holds.
        known = {_identity(job): job for job in previous.jobs if job.namespace in namespaces}
        linked = link_jobs(_within(snapshot, namespaces)) if namespaces else ()
        self.jobs = (*kept, *(known.get(_identity(job), job) for job in linked))
        self._known = previous.progress if _progress_carries_over(previous.snapshot, snapshot, changed) else {}

    @cached_property
    def progress(self) -> Mapping[Job, Progress]:
        return {job: self._known.get(job) or progress_of(self.snapshot, job) for job in self.jobs}


def _identity(job: Job) -> tuple[object, ...]:
    return job.shares_group, job.membership, job.absent_owner, *map(id, job.objects)


def _within(snapshot: Snapshot, namespaces: Collection[str]) -> Snapshot:
    objects: dict[type[Object], Mapping[Key, Object]] = {
        kind: {key: obj for key, obj in found.items() if key[0] in namespaces}
        for kind, found in snapshot.objects.items()
        if issubclass(kind, JOB_KINDS)
    }
    return replace(snapshot, objects=objects)


def _progress_carries_over(before: Snapshot, after: Snapshot, changed: Collection[Target]) -> bool:
    """Beyond a job's own objects, `progress_of` reads only these."""
    return (
        before.kinds == after.kinds
        and not any(target.kind is AdmissionCheck for target in changed)
        and all(bool(before.all(kind)) == bool(after.all(kind)) for kind in (ClusterQueue, LocalQueue, Workload))
    )
