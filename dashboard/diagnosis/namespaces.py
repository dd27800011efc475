"""Each namespace's jobs. No link crosses a namespace, so they hold for every Snapshot in which it is unchanged."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from dashboard.diagnosis.job import Job, JobId
from dashboard.diagnosis.linking import LINKED_KINDS, link_jobs
from dashboard.diagnosis.progress import Progress, progress_of
from dashboard.model.memo import Call, memoised
from dashboard.model.objects import Objects, changed_keys
from dashboard.model.snapshot import Snapshot
from dashboard.placement.usage import Occupant

P = ParamSpec("P")
T = TypeVar("T")

_IN_PASSING = (Progress.EVICTED, Progress.RETRYING)


class _ByJob(NamedTuple):
    """The results of `per_job` functions, for these jobs and for those before the namespace last changed."""

    now: dict[Call, Mapping[Job, Sequence[Any]]]
    before: Mapping[Call, Mapping[Job, Sequence[Any]]]


class NamespaceJobs:
    """It refers to no Snapshot, so a later Index keeps no earlier one alive by sharing it."""

    def __init__(
        self, progress: Mapping[Job, Progress], occupants: Mapping[Job, Sequence[Occupant]], by_job: _ByJob
    ) -> None:
        self.progress = progress
        self.occupants = occupants
        """Each job's bound pods that have not finished."""
        self.pending = [job for job, state in progress.items() if state is Progress.PENDING]
        self.in_passing = [job for job, state in progress.items() if state in _IN_PASSING]
        """Those that become pending if their state lasts."""
        self.memo: dict[Hashable, Any] = {}
        self.by_job = by_job

    @cached_property
    def job_by_identity(self) -> Mapping[int, Job]:
        return {id(obj): job for job in self.progress for obj in job.objects}

    @cached_property
    def job_by_id(self) -> Mapping[JobId, Job]:
        return {job.id: job for job in self.progress}

    @cached_property
    def job_by_other_id(self) -> Mapping[JobId, Job]:
        return {other: job for job in self.progress for other in (*job.ids(), *map(JobId.of, job.pods))}


Namespaces = Mapping[str, NamespaceJobs]
"""In the order of their names."""

per_namespace = memoised
"""For a function whose first argument is a NamespaceJobs. Its other arguments must come from a small set."""

_EMPTY = NamespaceJobs({}, {}, _ByJob({}, {}))


def per_job(
    compute: Callable[Concatenate[Job, Sequence[Occupant], P], Iterable[T]],
) -> Callable[Concatenate[NamespaceJobs, P], Sequence[T]]:
    """Makes a `per_namespace` function that joins what `compute` gives for each job and its occupants.

    When the namespace changes, only the jobs that changed are asked again.
    """

    @per_namespace
    def of_each(jobs: NamespaceJobs, /, *args: P.args, **kwargs: P.kwargs) -> Sequence[T]:
        call = (compute, *args, *kwargs.items())
        known = jobs.by_job.before.get(call, {})
        found = jobs.by_job.now[call] = {
            job: known[job] if job in known else tuple(compute(job, occupants, *args, **kwargs))
            for job, occupants in jobs.occupants.items()
        }
        return list(chain.from_iterable(found.values()))

    return of_each


def link_namespaces(snapshot: Snapshot) -> Namespaces:
    return _in_order({name: _namespace(snapshot, jobs, _EMPTY) for name, jobs in link_jobs(snapshot)})


def relink(earlier: Namespaces, snapshot: Snapshot, changed: Collection[str]) -> Namespaces:
    """Equal to `link_namespaces`, where only the `changed` namespaces differ from the earlier Snapshot's."""
    namespaces = {name: jobs for name, jobs in earlier.items() if name not in changed}
    for name, linked in link_jobs(snapshot, changed) if changed else ():
        namespaces[name] = _namespace(snapshot, linked, earlier.get(name, _EMPTY))
    return _in_order(namespaces)


def rejudged(earlier: Namespaces, snapshot: Snapshot) -> Namespaces:
    """The same jobs, after a change in something else that their progress depends on."""
    return {
        name: NamespaceJobs({job: progress_of(snapshot, job) for job in jobs.progress}, jobs.occupants, jobs.by_job)
        for name, jobs in earlier.items()
    }


def with_stalls(jobs: NamespaceJobs, has_stalled: Callable[[Job, Progress], bool]) -> NamespaceJobs:
    """The same jobs, with those that have stalled as pending."""
    stalled = {job: Progress.PENDING for job in jobs.in_passing if has_stalled(job, jobs.progress[job])}
    return NamespaceJobs({**jobs.progress, **stalled}, jobs.occupants, jobs.by_job) if stalled else jobs


def changed_namespaces(before: Snapshot, after: Snapshot) -> set[str]:
    """Those in which an object of a job is not the very same. On the way, `after` takes over the earlier groupings."""
    changed: set[str] = set()
    for kind in LINKED_KINDS:
        old, new = before.of_kind(kind), after.of_kind(kind)
        keys = changed_keys(old, new)
        changed.update(namespace for namespace, _ in keys)
        if keys and isinstance(old, Objects) and isinstance(new, Objects):
            new.take_groups(old, keys)
    return changed


def _in_order(namespaces: Namespaces) -> Namespaces:
    return {name: namespaces[name] for name in sorted(namespaces)}


def _namespace(snapshot: Snapshot, jobs: Sequence[Job], earlier: NamespaceJobs) -> NamespaceJobs:
    """A job whose objects are the very same stays the same Job, so that what is known of it still holds."""
    known = {_identity(job): job for job in earlier.progress}
    progress, occupants = {}, {}
    for job in jobs:
        if known and (same := known.get(_identity(job))):
            progress[same], occupants[same] = earlier.progress[same], earlier.occupants[same]
        else:
            progress[job] = progress_of(snapshot, job)
            occupants[job] = tuple([Occupant.of(pod) for pod in job.pods if pod.holds_room])
    return NamespaceJobs(progress, occupants, _ByJob({}, earlier.by_job.now))


def _identity(job: Job) -> tuple[object, ...]:
    return job.shares_group, job.shares_owner, job.membership, job.absent_owner, *map(id, job.objects)
