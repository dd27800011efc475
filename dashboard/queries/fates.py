"""What a stack of changes would bring about: the fate of each job, and the commands that would make it real."""

from collections.abc import Iterator, Sequence
from enum import StrEnum

from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report
from dashboard.queries.answer import View
from dashboard.queries.scope import Scope
from dashboard.queries.verdicts import JobName, VerdictView, job_name, verdict_view
from dashboard.queries.whatif import WhatIfAnswer, whatif_answer
from dashboard.whatif.cache import cached
from dashboard.whatif.compare import MOST_CACHED, WhatIf, becomes_stuck, what_if
from dashboard.whatif.counterparts import counterpart
from dashboard.whatif.stack.changes import Change
from dashboard.whatif.stack.draft import Draft, draft_of
from dashboard.whatif.stack.kubectl import diffs_of, script_of


class Fate(StrEnum):
    """The worst first."""

    LOST = "lost"
    EVICTS = "evicts"
    STUCK = "stuck"
    """It was waiting, and would now never start."""
    NEW = "new"
    """A new job that does not start."""
    STARTS = "starts"
    ADMITS = "admits"
    PENDING = "pending"
    """It still waits, with a changed cause."""
    ENDED = "ended"


class JobState(View, frozen=True):
    progress: Progress
    verdict: VerdictView | None


class JobFate(View, frozen=True):
    job: JobName
    before: JobState | None
    """None for a job that is not submitted yet."""
    after: JobState | None
    """None for a job that is gone."""


class Script(View, frozen=True):
    commands: tuple[str, ...]
    diffs: tuple[str, ...]
    notes: tuple[str, ...]
    managed: bool
    """A tool would revert the commands, so the diffs should lead."""


class StackOutcome(View, frozen=True):
    answer: WhatIfAnswer
    fates: dict[Fate, tuple[JobFate, ...]]
    """Each changed job once, under those fates that any job has."""
    script: Script


def stack_outcome(report: Report, scope: Scope, changes: Sequence[Change]) -> StackOutcome:
    key = scope, tuple(changes)
    return cached(report, "stack", MOST_CACHED, key, lambda: _outcome(scope, draft_of(report, changes)))


def _outcome(scope: Scope, draft: Draft) -> StackOutcome:
    result, fix = what_if(draft.report, draft.edit), script_of(draft)
    seen = ((fate, [job for job in jobs if scope.sees(job.namespace)]) for fate, jobs in _by_fate(result))
    diffs = (diff for diff in diffs_of(draft) if not (scope.is_tenant and "namespaceSelector" in diff))
    return StackOutcome(
        whatif_answer(scope, result),
        {fate: tuple(_job_fate(scope, result, job) for job in jobs) for fate, jobs in seen if jobs},
        Script(tuple(fix.script), tuple(diffs), fix.notes, bool(fix.manager)),
    )


def _by_fate(result: WhatIf) -> Iterator[tuple[Fate, Sequence[Job]]]:
    before, after = result.before.index, result.after.index

    def known(job: Job) -> Job:
        """The job as it was before or, if it is new, as it is afterwards."""
        return counterpart(before, job) or counterpart(after, job) or job

    moved = set(map(known, (*result.starts, *result.admits, *result.evicts)))
    changed = {known((change.before or change.latest).job): change for change in result.jobs}
    rest = {job: change for job, change in changed.items() if job not in moved}
    told = {*result.starts, *result.admits, *result.lost, *result.ended}
    waiting = {job: change for job, change in rest.items() if change.after}
    new = {job: None for job in waiting if job not in before.progress}
    stuck = {job: None for job, change in waiting.items() if job not in new and becomes_stuck(change)}
    yield Fate.LOST, list(result.lost)
    yield Fate.EVICTS, [job for job in result.evicts if job not in told]
    yield Fate.STUCK, list(stuck)
    yield Fate.NEW, list(new)
    yield Fate.STARTS, result.starts
    yield Fate.ADMITS, result.admits
    yield Fate.PENDING, [job for job in waiting if job not in new and job not in stuck]
    yield Fate.ENDED, [*result.ended, *(job for job in rest if job not in waiting)]


def _job_fate(scope: Scope, result: WhatIf, job: Job) -> JobFate:
    def state(report: Report) -> JobState | None:
        found = counterpart(report.index, job)
        if found is None:
            return None
        verdict = report.verdict_of.get(found)
        return JobState(report.index.progress[found], verdict_view(scope, verdict) if verdict else None)

    return JobFate(job_name(counterpart(result.before.index, job) or job), state(result.before), state(result.after))
