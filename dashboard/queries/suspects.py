"""The changes that made pending jobs' verdicts worse, with their proof and their undoing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import structs

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Outlook
from dashboard.history.errors import HistoryError, NoHistory
from dashboard.history.finding import OpenHistory
from dashboard.history.gain import Gain
from dashboard.history.records import SETTING_CHANGES, Change, Selection
from dashboard.history.suspects import Suspect, earliest_suspect, find_suspects
from dashboard.history.undo_fix import undo_fix
from dashboard.model.sentence import Sentence, say
from dashboard.model.words import clock_time, plural
from dashboard.queries.answer import View
from dashboard.queries.change_views import SuspectView, as_told, change_view
from dashboard.queries.fixes import fix_views
from dashboard.queries.lookup import one_job
from dashboard.queries.periods import WRITE_LAG
from dashboard.queries.scope import Scope
from dashboard.queries.verdicts import FixView, JobName, VerdictView, job_name

if TYPE_CHECKING:
    from dashboard.history.store.reader import History

_MOST_READ, _MOST_SUSPECTS, _MOST_CHANGES, _MOST_NAMED = 3000, 3, 10, 5
_PROOFS = {
    Gain.NO_CAUSE_LEFT: "no check holds the job back",
    Gain.NO_LONGER_STUCK: "the job is no longer stuck",
    Gain.CAUSE_GONE: "this cause is gone",
    Gain.SMALLER_SHORTAGE: "the job lacks less",
}


class JobSuspects(View, frozen=True):
    suspects: tuple[SuspectView, ...]
    """The likeliest first."""
    undo: FixView | None
    """The undoing of the likeliest."""
    notes: tuple[str, ...]
    """Why a suspect may be missing."""


NO_SUSPECTS = JobSuspects((), None, ())


class SharedSuspect(View, frozen=True):
    change: SuspectView
    what: str
    """A sentence that says what was changed and when."""
    job_count: int
    stuck_count: int
    jobs: tuple[JobName, ...]
    """The first few."""


def with_suspects(
    report: Report, scope: Scope, history: "History", verdicts: Sequence[Verdict], views: Sequence[VerdictView]
) -> tuple[list[VerdictView], tuple[str, ...]]:
    """Returns the verdicts' views with their suspects, and the notes. A view that has fixes gains the undoing."""
    found, notes = suspects_of(report, scope, history, verdicts)
    filled = []
    for verdict, view in zip(verdicts, views, strict=True):
        if suspects := found.get(verdict.job):
            view = structs.replace(view, suspects=suspect_views(report, scope, verdict, suspects))
            if view.fixes:
                view = structs.replace(view, fixes=with_undo(_undo(report, scope, verdict, suspects[0]), view.fixes))
        filled.append(view)
    return filled, notes


def with_undo(undo: FixView | None, fixes: Sequence[FixView]) -> tuple[FixView, ...]:
    """The undoing leads, since it mends what was broken. A fix that does the same is left out."""
    if undo is None:
        return tuple(fixes)
    others = [fix for fix in fixes if not (undo.checked and undo.commands and fix.commands == undo.commands)]
    return (undo, *others)


def job_suspects(report: Report, scope: Scope, history: OpenHistory, name: str) -> JobSuspects:
    """A fault of history becomes a note."""
    verdict = report.verdict_of.get(one_job(report, scope, name))
    try:
        found, notes = suspects_of(report, scope, history(), [verdict] if verdict else [])
    except HistoryError as error:
        return NO_SUSPECTS if isinstance(error, NoHistory) else JobSuspects((), None, (f"History is off. {error}",))
    if not (verdict and (own := found.get(verdict.job))):
        return JobSuspects((), None, notes)
    return JobSuspects(suspect_views(report, scope, verdict, own), _undo(report, scope, verdict, own[0]), notes)


def shared_suspect(report: Report, scope: Scope, history: "History") -> SharedSuspect | None:
    """Returns the likeliest suspect of the most jobs, if several have it or it has one stuck."""
    found, _ = suspects_of(report, scope, history, [v for v in report.verdicts if scope.sees(v.job.namespace)])
    hit = [verdict for verdict in report.verdicts if found.get(verdict.job)]
    counts = Counter(id(change) for verdict in hit for change in found[verdict.job][0].changes)
    if not counts:
        return None
    most = counts.most_common(1)[0][0]
    sharing = [verdict for verdict in hit if most in map(id, found[verdict.job][0].changes)]
    stuck = sum(verdict.outlook is Outlook.STUCK for verdict in sharing)
    if len(sharing) < 2 and not stuck:
        return None
    first, suspect = sharing[0], found[sharing[0].job][0]
    view = suspect_views(report, scope, first, [suspect])[0]
    names = tuple(job_name(verdict.job) for verdict in sharing[:_MOST_NAMED])
    return SharedSuspect(view, _what(report, scope, suspect) + ".", len(sharing), stuck, names)


def suspects_of(
    report: Report, scope: Scope, history: "History", verdicts: Sequence[Verdict]
) -> tuple[Mapping[Job, Sequence[Suspect]], tuple[str, ...]]:
    """Returns each job's suspects, and the sentences that say why one may be missing."""
    now = report.snapshot.now
    if not verdicts:
        return {}, ()
    since = min(earliest_suspect(verdict, now) for verdict in verdicts)
    changes = history.changes(Selection(since, types=SETTING_CHANGES), _MOST_READ)
    suspicion = find_suspects(report, verdicts, changes)
    notes = []
    if now - history.until > WRITE_LAG:
        notes.append(f"History ends at {clock_time(history.until, now)}, so no later change is among the suspects.")
    if suspicion.untried or len(changes) == _MOST_READ:
        notes.append("There were too many changes to try them all, so a suspect may be missing.")
    visible = {
        job: [each for each in suspects if all(scope.sees_ref(change.ref) for change in each.changes)]
        for job, suspects in suspicion.suspects.items()
    }
    return visible, tuple(notes)


def suspect_views(
    report: Report, scope: Scope, verdict: Verdict, suspects: Sequence[Suspect]
) -> tuple[SuspectView, ...]:
    return tuple(
        SuspectView(
            **structs.asdict(change_view(scope, change)),
            blame=_blame(report, scope, verdict, suspect),
            proof=_proof(suspect),
        )
        for suspect in suspects[:_MOST_SUSPECTS]
        for change in suspect.changes[:_MOST_CHANGES]
    )


def _undo(report: Report, scope: Scope, verdict: Verdict, suspect: Suspect) -> FixView:
    fix = undo_fix(report, verdict, suspect.changes, _when(suspect.changes[0], report.snapshot.now))
    return fix_views(report, scope, verdict.job, [fix])[0]


def _what(report: Report, scope: Scope, suspect: Suspect) -> Sentence:
    first = as_told(scope, suspect.changes[0])
    others = f", along with {plural(len(suspect.changes) - 1, 'more change')}" if suspect.changes[1:] else ""
    return say(*first.parts[:-1], f" {_when(first, report.snapshot.now)}{others}")


def _blame(report: Report, scope: Scope, verdict: Verdict, suspect: Suspect) -> Sentence:
    what = _what(report, scope, suspect)
    if suspect.gain is Gain.NO_CAUSE_LEFT:
        return say("It has waited since ", what, ".")
    if verdict.outlook is Outlook.STUCK and suspect.gain is Gain.NO_LONGER_STUCK:
        return say("It has been stuck since ", what, ".")
    return say("Its wait has been worse since ", what, ".")


def _proof(suspect: Suspect) -> Sentence:
    rest = say(" It would then be held by this: ", suspect.otherwise.summary) if suspect.otherwise else ""
    if suspect.otherwise and suspect.otherwise.outlook is Outlook.STUCK and suspect.gain is Gain.NO_LONGER_STUCK:
        rest = ""  # that is only the work that a stopped scheduler has left undone
    return say(f"Diagnosed again with that undone, {_PROOFS[suspect.gain]}.", rest)


def _when(change: Change, now: datetime) -> str:
    if change.gap:
        return f"between {clock_time(change.gap.began, now)} and {clock_time(change.gap.ended, now)}"
    return f"at {clock_time(change.at, now)}"
