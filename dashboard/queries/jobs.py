"""Every job, whether pending, running or finished, as one row each."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from enum import StrEnum

from msgspec.structs import replace

from dashboard.diagnosis.gang.members import templates_of
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.lookup import Pasted, match_names
from dashboard.diagnosis.namespaces import NamespaceJobs, per_namespace
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report, per_report
from dashboard.diagnosis.verdict import Outlook
from dashboard.model.kueue import QUEUE_NAME, LocalQueue
from dashboard.model.meta import make_ref
from dashboard.model.quantity import scaled, total
from dashboard.model.volcano import VolcanoQueue
from dashboard.placement.requests import pod_requests
from dashboard.queries.amount import Amount, amounts_of
from dashboard.queries.answer import Answer, View, header
from dashboard.queries.gate import as_shown
from dashboard.queries.scope import Scope


class JobState(StrEnum):
    PENDING = "pending"
    """It has yet to start. That includes a job that its owner has suspended, which has no cause."""
    RUNNING = "running"
    """It holds nodes or quota."""
    FINISHED = "finished"


class JobRow(View, frozen=True):
    ref: str
    refs: tuple[str, ...]
    namespace: str
    name: str
    state: JobState
    progress: Progress
    """A finer word than `state`, such as `crash-looping`."""
    queue: str | None
    queue_refs: tuple[str, ...]
    """The queue that `queue` names, then the others that it goes through. They need not exist."""
    scheduler: str
    priority: int
    since: datetime | None
    """When it came into its state or, where no object says that, when it was created."""
    requests: dict[str, Amount]
    """Of all its pods together."""
    flavors: tuple[str, ...]
    nodes: tuple[str, ...]
    cause: str | None = None
    cause_title: str | None = None
    summary: str | None = None
    root: str | None = None
    outlook: Outlook | None = None
    position: int | None = None

    @property
    def title(self) -> str:
        return f"{self.namespace}/{self.name}"


class JobsAnswer(Answer, frozen=True):
    jobs: tuple[JobRow, ...]
    """The pending in the order of `why`, then the running, then the finished."""


_STATES = {Progress.PENDING: JobState.PENDING, Progress.SUSPENDED: JobState.PENDING, Progress.ENDED: JobState.FINISHED}
_ENTERED_BY = {JobState.RUNNING: ("Admitted", "PodScheduled"), JobState.FINISHED: ("Finished", "Complete", "Failed")}

FACETS: Mapping[str, Callable[[JobRow], Iterable[str | None]]] = {
    "outlook": lambda row: (row.outlook,),
    "namespace": lambda row: (row.namespace,),
    "queue": lambda row: (row.queue,),
    "cause": lambda row: (row.cause,),
    "scheduler": lambda row: (row.scheduler,),
    "priority": lambda row: (str(row.priority),),
    "resource": lambda row: row.requests,
    "flavor": lambda row: row.flavors,
    "node": lambda row: row.nodes,
    "root": lambda row: (row.root,),
}
"""What the list can be narrowed by, and the values that a job has for each."""


def jobs(
    report: Report,
    scope: Scope,
    states: Collection[JobState] = (),
    filters: Mapping[str, Collection[str]] | None = None,
    *,
    words: str = "",
    older_than: timedelta | None = None,
    namespace: str | None = None,
) -> JobsAnswer:
    """A job must have one of the values of each filter, and all of the words. With no states, any will do."""
    rows = _visible(report, scope.within(namespace), states)
    if words or filters:
        # Whether a row matches would tell what its summary and its root say of other tenants.
        rows = as_shown(report, scope, rows)
    for facet, chosen in (filters or {}).items():
        if wanted := set(chosen):
            values = _queue_names if facet == "queue" else FACETS[facet]
            rows = [row for row in rows if not wanted.isdisjoint(values(row))]
    if older_than:
        rows = [row for row in rows if row.since and report.snapshot.now - row.since >= older_than]
    for word in words.casefold().split():
        named = _with_object_named(report.index, word)
        rows = [row for row in rows if row.ref in named or word in _searchable(row)]
    return JobsAnswer(**header(report.snapshot, report.unseen), jobs=tuple(rows))


def facet_values(report: Report, scope: Scope, states: Collection[JobState], facet: str) -> set[str]:
    """The values that the filter can offer."""
    chosen = (state for state in JobState if not states or state in states)
    return {value for state in chosen for value in _facet_values(report, scope, state, facet)}


@per_report
def _facet_values(report: Report, scope: Scope, state: JobState, facet: str) -> set[str]:
    values = FACETS[facet]
    return {value for row in _visible(report, scope, [state]) for value in values(row) if value}


def state_counts(report: Report, scope: Scope) -> dict[JobState, int]:
    seen = [_by_state(each) for name, each in report.index.namespaces.items() if scope.sees(name)]
    return {state: sum(len(each[state]) for each in seen) for state in JobState}


def state_of(progress: Progress) -> JobState:
    return _STATES.get(progress, JobState.RUNNING)


def job_row(report: Report, job: Job) -> JobRow:
    index = report.index
    progress, verdict = index.progress[job], report.verdict_of.get(job)
    state = state_of(progress)
    admission = job.workload.status.admission if job.workload else None
    assignments = admission.pod_set_assignments if admission else ()
    queue = index.queue_of(job)
    placed = (pod for pod in job.pods if (pod.bound if state is JobState.FINISHED else pod.holds_room))
    row = JobRow(
        job.ref,
        job.refs,
        job.namespace,
        job.name,
        state,
        progress,
        queue or None,
        queue_refs(index, job, queue) if queue else (),
        verdict.scheduler if verdict else "kueue" if job.workload else index.binder_of(job).name(job),
        job.priority,
        verdict.since if verdict else _since(job, state),
        _requests(index, job, state),
        flavors=tuple(sorted({flavor for each in assignments for flavor in each.flavors.values()})),
        nodes=tuple(sorted({pod.spec.node_name for pod in placed})),
    )
    if verdict is None:
        return row
    cause = verdict.cause
    return replace(
        row,
        cause=cause.code,
        cause_title=cause.type.title,
        summary=cause.summary,
        root=cause.root or None,
        outlook=verdict.outlook,
        position=verdict.position,
    )


def _visible(report: Report, scope: Scope, states: Collection[JobState]) -> list[JobRow]:
    chosen = (state for state in JobState if not states or state in states)
    return [row for state in chosen for row in _rows(report, state) if scope.sees(row.namespace)]


@per_report
def _rows(report: Report, state: JobState) -> Sequence[JobRow]:
    index = report.index
    if state is JobState.RUNNING:
        return [row for each in index.namespaces.values() for row in _running_rows(report, each)]
    found = [job for each in index.namespaces.values() for job in _by_state(each)[state]]
    if state is JobState.PENDING:
        found = list(dict.fromkeys([*report.verdict_of, *found]))
    return [job_row(report, job) for job in found]


def _running_rows(report: Report, jobs: NamespaceJobs) -> Iterator[JobRow]:
    """Most of a large cluster's jobs run. A row that was read from its job alone is kept for the next Report."""
    kept = _kept_rows(jobs)
    for job in _by_state(jobs)[JobState.RUNNING]:
        if (row := kept.get(job)) is None:
            row = job_row(report, job)
            # Without pods its requests depend on LimitRanges, and without an admission its queue on a LocalQueue.
            admitted = job.workload and job.workload.status.admission
            if row.nodes and (admitted or not any(ref.startswith("LocalQueue/") for ref in row.queue_refs)):
                kept[job] = row
        yield row


@per_namespace
def _kept_rows(_: NamespaceJobs) -> dict[Job, JobRow]:
    return {}


@per_namespace
def _by_state(jobs: NamespaceJobs) -> Mapping[JobState, Sequence[Job]]:
    found: dict[JobState, list[Job]] = {state: [] for state in JobState}
    for job, progress in jobs.progress.items():
        found[state_of(progress)].append(job)
    return found


def queue_refs(index: Index, job: Job, queue: str) -> tuple[str, ...]:
    submitted = job.owner or next(iter(job.pods), None)
    local = job.workload.spec.queue_name if job.workload else submitted and submitted.labels.get(QUEUE_NAME)
    refs = [make_ref("LocalQueue", job.namespace, local)] if local else []
    if (job.workload and job.workload.status.admission) or index.snapshot.get(LocalQueue, local or "", job.namespace):
        refs.insert(0, f"ClusterQueue/{queue}")
    binder = index.binder_of(job)
    if (kind := binder.QUEUE_KIND) and (own := binder.queue(index, job)):
        # A bare `Queue` is Volcano's, so that of another scheduler carries its API group.
        refs.append(f"Queue/{own}" if kind is VolcanoQueue else f"{kind.KIND}.{kind.GROUP}/{own}")
    return tuple(refs)


def _queue_names(row: JobRow) -> Iterable[str | None]:
    """`team-a`, `ClusterQueue/team-a`, and for its LocalQueue `LocalQueue/ml/main` or `ml/main`."""
    return row.queue, *row.queue_refs, *(ref.partition("/")[2] for ref in row.queue_refs)


def _since(job: Job, state: JobState) -> datetime | None:
    objects = filter(None, (job.workload, job.owner, *job.pods[:1]))
    conditions = (c for obj in objects for c in obj.conditions if c.type in _ENTERED_BY.get(state, ()))
    return next((c.last_transition_time for c in conditions if c.status == "True"), None) or job.created


def _requests(index: Index, job: Job, state: JobState) -> dict[str, Amount]:
    """What the pods of a running job ask for, and otherwise those that it is meant to have."""
    pods = [pod for pod in job.pods if not pod.finished]
    if not (pods and state is JobState.RUNNING) and (templates := templates_of(index, job)):
        asked = total(scaled(members.requests, members.count) for members in templates)
    else:
        asked = total(map(pod_requests, pods or job.pods))
    return amounts_of({resource: units for resource, units in asked.items() if units})


def _searchable(row: JobRow) -> str:
    return f"{row.title} {row.queue or ''} {row.cause or ''} {row.cause_title or ''} {row.summary or ''}".casefold()


def _with_object_named(index: Index, word: str) -> set[str]:
    return {match.job.ref for match in match_names(index, Pasted.of(word), whole=False)}
