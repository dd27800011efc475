"""Look-ups over one Snapshot, each built once and only when a rule first asks for it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

from msgspec.structs import replace

from dashboard.diagnosis.admission import admitted
from dashboard.diagnosis.job import Job, JobId
from dashboard.diagnosis.namespaces import Namespaces, link_namespaces, rejudged, relink, with_stalls
from dashboard.diagnosis.progress import Progress, progress_carries_over
from dashboard.diagnosis.stalls import has_stalled
from dashboard.diagnosis.verdict import Outcome
from dashboard.model.core import Event, LimitRange, RuntimeClass
from dashboard.model.derived import Derived
from dashboard.model.memo import memoised
from dashboard.model.meta import Object
from dashboard.model.pod import PodSpec, PodTemplate
from dashboard.model.snapshot import Snapshot
from dashboard.placement.requests import Members, spec_requests, with_defaults
from dashboard.placement.usage import Occupant

if TYPE_CHECKING:
    from dashboard.diagnosis.scheduler import PodScheduler, Scheduler

O = TypeVar("O", bound=Object)  # noqa: E741
T = TypeVar("T")

LONG_AGO = datetime.min.replace(tzinfo=UTC)


class Index:
    follows = False
    """It follows an earlier Index of a live cluster, so it pays to cut a look-up into parts that carry over."""

    def __init__(self, snapshot: Snapshot, schedulers: Sequence["Scheduler"]) -> None:
        self.snapshot = snapshot
        self.schedulers = schedulers
        self.memo: dict[Hashable, Any] = {}
        self.derived: dict[Hashable, Derived] = {}

    @property
    def origin(self) -> "Index":
        """That of the cluster as it was read, before any what-if."""
        return self

    def derive(self, compute: Callable[..., T], *args: object) -> T:
        """`compute(snapshot, *args)`. A what-if reuses it while `args` and every kind that it read are unchanged."""
        return cast("T", self.derivation(compute, args).result)

    def derivation(self, compute: Callable[..., object], args: tuple[object, ...]) -> Derived:
        known = self.derived.get(compute)
        if known is None or not known.holds_for(self.snapshot, args):
            known = self.derived[compute] = Derived(self.snapshot, compute, args)
        return known

    def step(self, compute: Callable[..., Iterable[T]], *args: Hashable) -> Iterator[T]:
        """`compute(index, *args)`, as a part of a diagnosis that can carry over to the next Report by itself."""
        return iter(compute(self, *args))

    def inherit(self, earlier: "Index", changed: Collection[str]) -> None:
        """Links only the `changed` namespaces, and shares the rest. Call it before any look-up."""
        namespaces = relink(earlier.linked, self.snapshot, changed)
        carries_over = progress_carries_over(earlier.snapshot, self.snapshot)
        self.linked = namespaces if carries_over else rejudged(namespaces, self.snapshot)

    def release(self) -> None:
        """For one that is finished with. Its look-ups refer back to it, so they would wait for the collector."""
        self.memo.clear()
        self.derived.clear()

    @cached_property
    def linked(self) -> Namespaces:
        """What does not depend on the time or on Events, and so can be inherited."""
        return link_namespaces(self.snapshot)

    @cached_property
    def namespaces(self) -> Namespaces:
        return {name: with_stalls(jobs, partial(has_stalled, self)) for name, jobs in self.linked.items()}

    @cached_property
    def jobs(self) -> tuple[Job, ...]:
        return tuple(self.progress)

    @cached_property
    def progress(self) -> Mapping[Job, Progress]:
        progress: dict[Job, Progress] = {}
        for jobs in self.namespaces.values():
            progress.update(jobs.progress)
        return progress

    @cached_property
    def pending(self) -> tuple[Job, ...]:
        return tuple(job for jobs in self.namespaces.values() for job in jobs.pending)

    def job_of(self, obj: Object) -> Job:
        """The job of one of this Snapshot's own pods, Workloads or PodGroups."""
        return self.namespaces[obj.metadata.namespace].job_by_identity[id(obj)]

    def occupants_of(self, job: Job) -> Sequence[Occupant]:
        return self.namespaces[job.namespace].occupants[job]

    def find(self, job_id: JobId) -> Job | None:
        """The job with this id, or else the one that its object has become a part of."""
        jobs = self.namespaces.get(job_id.namespace)
        return (jobs.job_by_id.get(job_id) or jobs.job_by_other_id.get(job_id)) if jobs else None

    def holder_of(self, job: Job) -> "Scheduler":
        """The scheduler that has the job now."""
        return next(each for each in self.schedulers if each.holds(self, job))

    def binder_of(self, job: Job) -> "PodScheduler":
        """The scheduler that binds its pods, whether or not the job has reached it."""
        return cast("PodScheduler", next(each for each in self.schedulers if each.BINDS and each.holds(self, job)))

    def checks(self, job: Job) -> Iterator[Outcome]:
        """What the checks of the scheduler that holds it find, lazily. `diagnose.outcomes` weighs the evidence too."""
        for scheduler in self.schedulers:
            if scheduler.holds(self, job):
                yield from scheduler.checks(self, job)
                return
            for outcome in scheduler.after_release(self, job):
                yield outcome
                if outcome.final:
                    return

    def queue_of(self, job: Job) -> str:
        """The first queue that it goes through, or an empty string."""
        binder = self.binder_of(job)
        return next(filter(None, (s.queue(self, job) for s in self.schedulers if s is binder or not s.BINDS)), "")

    def in_namespace(self, kind: type[O], namespace: str) -> Sequence[O]:
        return _by_namespace(self, kind).get(namespace, ())

    def events_of(self, obj: Object) -> Sequence[Event]:
        """Oldest first. Matched by uid, so those of an earlier object of the same name are left out."""
        return self._events.get(obj.uid, ())

    def older_than(self, moment: datetime | None, seconds: int) -> bool:
        return moment is not None and self.snapshot.now - moment > timedelta(seconds=seconds)

    def defaulted(self, namespace: str, spec: PodSpec, *, limits_first: bool = True) -> PodSpec:
        runtime_class = self.snapshot.get(RuntimeClass, spec.runtime_class_name)
        return with_defaults(spec, self.in_namespace(LimitRange, namespace), runtime_class, limits_first=limits_first)

    def members_from(self, namespace: str, role: str, template: PodTemplate, count: int) -> Members:
        """The pods that a template will make."""
        spec = self.defaulted(namespace, admitted(self, namespace, template.spec))
        return Members(role, namespace, replace(template, spec=spec), spec_requests(spec), count)

    @cached_property
    def _events(self) -> dict[str, list[Event]]:
        events = defaultdict(list)
        for event in sorted(self.snapshot.all(Event), key=lambda event: event.time or LONG_AGO):
            if event.involved_object.uid:
                events[event.involved_object.uid].append(event)
        return events


per_index = memoised
"""For a function whose first argument is the Index. On a live cluster, its result carries over until something that
it read has changed, so a look-up with a small result shields its callers from the large ones that it reads."""


@per_index
def _by_namespace(index: Index, kind: type[Object]) -> Mapping[str, Sequence[Any]]:
    return index.snapshot.by_namespace(kind)
