"""Why one job is pending, as every answer gives it."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any

from msgspec import UNSET, UnsetType

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.verdict import Blocker, Blockers, Cause, Outlook
from dashboard.model.volcano import VolcanoPodGroup
from dashboard.queries.amount import Amount, amount_of, amounts_of
from dashboard.queries.answer import View
from dashboard.queries.change_views import ChangeView, SuspectView
from dashboard.queries.findings import FindingView
from dashboard.queries.others import Others, others_among
from dashboard.queries.scope import Scope
from dashboard.queries.start_view import StartView

OUTLOOK_MEANS = {
    Outlook.STUCK: "It will not start unless something is changed",
    Outlook.WAITING: "It can start when other work ends",
    Outlook.UNKNOWN: "The cluster's objects do not say whether it will start",
}


class JobName(View, frozen=True):
    ref: str
    title: str
    """Its namespace, and the name that its submitter knows it by."""


class BlockerView(View, frozen=True):
    """A job that holds what another needs, or stands before it."""

    ref: str
    title: str
    queue: str | None
    queue_ref: str | None
    priority: int
    since: datetime | None
    holds: dict[str, Amount]
    runs_nothing: bool
    protected_by: str | None
    """Why it was not preempted, as a clause."""


class NeedView(View, frozen=True):
    resource: str
    where: str
    needed: Amount
    available: Amount


class FunnelStepView(View, frozen=True):
    step: str
    nodes: int


class CauseView(View, frozen=True):
    code: str
    title: str
    summary: str
    root: str | None
    """The ref of what is at fault, where many jobs can share it."""
    facts: dict[str, str]
    blockers: tuple[str, ...]
    """The refs of the largest few jobs in its way."""
    blocker_count: int
    blocker_details: tuple[BlockerView, ...]
    notes: tuple[str, ...]
    needs: tuple[NeedView, ...]
    funnel: tuple[FunnelStepView, ...]
    others: Others | UnsetType = UNSET
    """For a tenant, those of the largest jobs in its way that `blockers` leaves out."""


class PatchView(View, frozen=True):
    api_version: str
    kind: str
    namespace: str | None
    name: str
    json_patch: tuple[dict[str, Any], ...]


class FixView(View, frozen=True):
    summary: str
    checked: bool
    """The job started in a replay with this change. Otherwise it is advice."""
    starts: tuple[str, ...]
    evicts: tuple[str, ...]
    started_jobs: tuple[JobName, ...]
    evicted_jobs: tuple[JobName, ...]
    patches: tuple[PatchView, ...]
    manifests: tuple[dict[str, Any], ...]
    commands: tuple[str, ...]
    diff: str | None
    managed_by: str | None
    shrinks: bool
    notes: tuple[str, ...]
    cluster_note: str | None
    """Which cluster the commands are for, where they cannot name it. It is the last of the notes too."""
    edit: str | None
    """The change as the `edit` parameter of the What-if page."""
    others_evicted: int | UnsetType = UNSET
    """For a tenant, how many jobs `evicts` leaves out. A note says so too."""
    request: str | UnsetType = UNSET
    """For a tenant that cannot make the fix itself, a message that asks the platform team for it."""

    @property
    def message(self) -> str:
        """The request, with the commands, as it is pasted."""
        return "\n".join([self.request or "", *([""] if self.script else []), *self.script])

    @property
    def script(self) -> tuple[str, ...]:
        """The commands as they are shown, so that the note on their cluster is copied with them."""
        return (f"# {self.cluster_note}", *self.commands) if self.cluster_note else self.commands

    @property
    def remarks(self) -> tuple[str, ...]:
        """The notes that `script` does not carry."""
        return self.notes[:-1] if self.cluster_note else self.notes


class WorkerView(View, frozen=True):
    """What one of MultiKueue's workers makes of a job. Its refs name that cluster's objects."""

    cluster: str
    taken_at: datetime
    summary: str
    outlook: Outlook | None = None
    """Like `cause`, None where the job is not pending there."""
    cause: CauseView | None = None
    ref: str | None = None
    """Of the job's copy there, if it has one."""
    also: tuple[CauseView, ...] = ()
    scheduler_said: str = ""
    fixes: tuple[FixView, ...] | UnsetType = UNSET
    """To be made on that worker."""


class VerdictView(View, frozen=True):
    ref: str
    refs: tuple[str, ...]
    namespace: str
    name: str
    scheduler: str
    queue: str | None
    position: int | None
    since: datetime | None
    outlook: Outlook
    cause: CauseView
    also: tuple[CauseView, ...]
    """What would stop it next, in order."""
    unchecked: tuple[str, ...]
    scheduler_said: str
    start: StartView | UnsetType = UNSET
    """When it will start. Only `why` fills it."""
    suspects: tuple[SuspectView, ...] = ()
    """The changes that made this verdict worse, the likeliest first. Only `why` fills it, and only from history."""
    evictions: tuple[ChangeView, ...] = ()
    workers: tuple[WorkerView, ...] = ()
    """Under MultiKueue, each worker at hand that has a part in the job."""
    fixes: tuple[FixView, ...] | UnsetType = UNSET
    findings: tuple[FindingView, ...] | UnsetType = UNSET
    """Those about the job, or about the object that its cause blames. Only a named job has them."""

    @property
    def title(self) -> str:
        return f"{self.namespace}/{self.name}"


def job_name(job: Job) -> JobName:
    return JobName(job.ref, job.title)


def job_names(scope: Scope, jobs: Iterable[Job]) -> tuple[JobName, ...]:
    return tuple(job_name(job) for job in jobs if scope.sees(job.namespace))


def verdict_view(scope: Scope, verdict: Verdict) -> VerdictView:
    return _verdict_view(scope, verdict, _blocker_view)


def verdict_views(scope: Scope, verdicts: Sequence[Verdict]) -> list[VerdictView]:
    """The same few jobs are in the way of many, so each gets one view."""
    known: dict[int, BlockerView] = {}

    def view_of(blocker: Blocker) -> BlockerView:
        return known.get(id(blocker)) or known.setdefault(id(blocker), _blocker_view(blocker))

    return [_verdict_view(scope, verdict, view_of) for verdict in verdicts]


def _verdict_view(scope: Scope, verdict: Verdict, view_of: Callable[[Blocker], BlockerView]) -> VerdictView:
    job = verdict.job
    return VerdictView(
        job.ref,
        job.refs,
        job.namespace,
        job.name,
        verdict.scheduler,
        verdict.queue or None,
        verdict.position,
        verdict.since,
        verdict.outlook,
        cause=_cause_view(scope, verdict.cause, view_of),
        also=tuple(_cause_view(scope, cause, view_of) for cause in verdict.also),
        unchecked=tuple(check.reason for check in verdict.unchecked),
        scheduler_said=verdict.scheduler_said,
    )


def cause_view(scope: Scope, cause: Cause) -> CauseView:
    return _cause_view(scope, cause, _blocker_view)


def _cause_view(scope: Scope, cause: Cause, view_of: Callable[[Blocker], BlockerView]) -> CauseView:
    blockers = tuple(map(view_of, _seen(scope, cause.blockers)))
    return CauseView(
        cause.code,
        cause.type.title,
        cause.summary,
        cause.root or None,
        cause.facts.strings(),
        blockers=tuple([blocker.ref for blocker in blockers]),
        blocker_count=cause.blockers.count,
        blocker_details=blockers,
        notes=cause.notes,
        needs=tuple(
            NeedView(n.resource, n.where, amount_of(n.resource, n.needed), amount_of(n.resource, n.available))
            for n in cause.needs
        ),
        funnel=tuple(FunnelStepView(step.label, step.nodes) for step in cause.funnel),
        others=others_among(scope, cause.blockers),
    )


def blocker_views(scope: Scope, blockers: Blockers) -> tuple[BlockerView, ...]:
    return tuple(map(_blocker_view, _seen(scope, blockers)))


def _seen(scope: Scope, blockers: Blockers) -> list[Blocker]:
    return [blocker for blocker in blockers.largest if scope.sees(blocker.job.namespace)]


def _blocker_view(blocker: Blocker) -> BlockerView:
    job = blocker.job
    queue_kind = "ClusterQueue" if job.workload else "Queue" if isinstance(job.group, VolcanoPodGroup) else None
    return BlockerView(
        job.ref,
        job.title,
        blocker.queue or None,
        f"{queue_kind}/{blocker.queue}" if queue_kind and blocker.queue else None,
        job.priority,
        blocker.since,
        amounts_of(blocker.holds),
        blocker.runs_nothing,
        blocker.protected_by or None,
    )
