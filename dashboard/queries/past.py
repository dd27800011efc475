"""A job's past: each wait with its causes, each run and each eviction, also once the job is gone."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from dashboard.diagnosis.evictions import SAME_EVICTION
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.lookup import find_jobs
from dashboard.diagnosis.report import Report
from dashboard.history.evictions import evictions_in_objects, subject_ref
from dashboard.history.records import SETTING_CHANGES, Change, ChangeType, Phase, Selection, Spell
from dashboard.queries.answer import View
from dashboard.queries.change_views import ChangeView, Period, change_view
from dashboard.queries.lookup import one_job
from dashboard.queries.periods import gaps_in
from dashboard.queries.scope import Scope

if TYPE_CHECKING:
    from dashboard.history.store.reader import History

_MOST_SPELLS, _MOST_CHANGES, _MOST_EVICTIONS, _MOST_JOBS = 50, 500, 10_000, 5
_OF_JOBS = tuple(kind for kind in ChangeType if kind not in SETTING_CHANGES)


class SpellView(View, frozen=True):
    phase: Phase
    since: datetime
    until: datetime | None
    """None while it lasts."""
    outcome: str | None
    changes: tuple[ChangeView, ...]
    """Of a wait, its causes and its admission. Of a run, its evictions. The last also has the job's end."""


class JobPast(View, frozen=True):
    ref: str
    spells: tuple[SpellView, ...]
    """The oldest first."""
    gaps: tuple[Period, ...]
    """The times within those that were not observed."""


def pasts(
    report: Report, scope: Scope, history: "History", name: str, namespace: str | None = None
) -> tuple[JobPast, ...]:
    """Returns the past of each job of this name: of those that there are or, failing that, of those that there were."""
    from dashboard.queries.changes import refs_named

    jobs = [job for job in find_jobs(report.index, name, namespace) if scope.sees(job.namespace)]
    refs = [subject_ref(report.index, job) for job in jobs] or refs_named(
        history, scope, name, [namespace] if namespace else ()
    )
    found = (_past(history, scope, ref) for ref in list(dict.fromkeys(refs))[:_MOST_JOBS])
    return tuple(past for past in found if past.spells)


def is_a_job(report: Report, scope: Scope, name: str) -> bool:
    """Whether any job that is there now has this name."""
    return any(scope.sees(job.namespace) for job in find_jobs(report.index, name))


def job_evictions(report: Report, scope: Scope, name: str) -> tuple[ChangeView, ...]:
    """Returns those that one job's objects still show."""
    job = one_job(report, scope, name)
    return evictions_of(report, scope, None, [job])[job]


def evictions_of(
    report: Report, scope: Scope, history: "History | None", jobs: Sequence[Job]
) -> dict[Job, tuple[ChangeView, ...]]:
    """Returns, oldest first, those that history has logged and those that only the objects show."""
    logged: defaultdict[str, list[Change]] = defaultdict(list)
    if history and jobs:
        refs = {subject_ref(report.index, job) for job in jobs} if len(jobs) <= _MOST_JOBS else None
        since = min((job.created for job in jobs if job.created), default=None)
        for change in history.changes(Selection(since, types=(ChangeType.EVICTED,), refs=refs), _MOST_EVICTIONS):
            logged[change.ref].append(change)
    found = {}
    for job in jobs:
        # An earlier job of the same name is another job.
        own = (
            [c for c in logged.get(subject_ref(report.index, job), ()) if c.at >= (job.created or c.at)]
            if logged
            else []
        )
        shown = evictions_in_objects(report.index, job)
        own += [each for each in shown if all(abs(each.at - other.at) > SAME_EVICTION for other in own)]
        found[job] = tuple(change_view(scope, change) for change in sorted(own, key=lambda change: change.at))
    return found


def _past(history: "History", scope: Scope, ref: str) -> JobPast:
    spells = history.spells_of(ref, _MOST_SPELLS)
    if not spells:
        return JobPast(ref, (), ())
    changes = history.changes(Selection(spells[0].began, types=_OF_JOBS, refs=[ref]), _MOST_CHANGES)[::-1]
    within: defaultdict[Spell, list[ChangeView]] = defaultdict(list)
    for change in changes:
        if change.type not in (ChangeType.SUBMITTED, ChangeType.STARTED):
            within[_spell_of(change, spells)].append(change_view(scope, change))
    views = (SpellView(s.phase, s.began, s.ended, s.outcome or None, tuple(within[s])) for s in spells)
    until = spells[-1].ended or history.until
    return JobPast(ref, tuple(views), gaps_in(history.observed(None, until), spells[0].began, until))


def _spell_of(change: Change, spells: Sequence[Spell]) -> Spell:
    """An eviction belongs to the run that it ended, though the wait after it begins in the same instant."""
    begun = [spell for spell in spells if spell.began <= change.at] or [spells[0]]
    last = begun[-1]
    ended_a_run = (
        change.type is ChangeType.EVICTED and last.phase is Phase.WAITING and change.at - last.began <= SAME_EVICTION
    )
    admits_to_run = (
        change.type is ChangeType.ADMITTED and last.phase is Phase.RUNNING and change.at - last.began <= SAME_EVICTION
    )
    return begun[-2] if (ended_a_run or admits_to_run) and begun[1:] else last
