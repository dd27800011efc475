"""Why jobs are pending: every one in brief, or those of one name in full."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from msgspec import UNSET
from msgspec.structs import replace

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report
from dashboard.history.errors import HistoryError, NoHistory
from dashboard.history.finding import OpenHistory, no_history
from dashboard.queries.answer import Answer, View, header, reasons
from dashboard.queries.change_views import ChangeView
from dashboard.queries.errors import NotFound
from dashboard.queries.findings import FindingView, finding_views
from dashboard.queries.lifecycle import state_of
from dashboard.queries.lookup import named_jobs
from dashboard.queries.past import JobPast, evictions_of, pasts
from dashboard.queries.scope import Scope
from dashboard.queries.start import start_views
from dashboard.queries.verdicts import VerdictView, WorkerView, verdict_view, verdict_views
from dashboard.queries.workers import NO_WORKERS, Workers, on_workers

if TYPE_CHECKING:
    from dashboard.history.store.reader import History


class NotPendingView(View, frozen=True):
    refs: tuple[str, ...]
    title: str
    state: Progress
    summary: str
    findings: tuple[FindingView, ...]
    evictions: tuple[ChangeView, ...] = ()
    workers: tuple[WorkerView, ...] = ()


class WhyAnswer(Answer, frozen=True):
    jobs: tuple[VerdictView, ...]
    """Stuck jobs first, and among those the longest wait."""
    not_pending: tuple[NotPendingView, ...]
    """The jobs of the given name that are not pending."""
    complete: bool
    """No pending job can have been missed."""
    caveats: tuple[str, ...]
    """Those of the source's unchecked clauses that are worth a line of their own."""
    finding_count: int | None
    """The findings are counted only where no job is pending."""
    pasts: tuple[JobPast, ...] = ()
    """What history has of the jobs of the given name, which may be gone."""
    history_notes: tuple[str, ...] = ()
    """Why history is off, or why a suspect may be missing."""


def why(
    report: Report,
    scope: Scope,
    name: str | None = None,
    *,
    namespace: str | None = None,
    fixes: bool | None = None,
    start: bool = True,
    history: OpenHistory = no_history,
    workers: Workers = NO_WORKERS,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> WhyAnswer:
    """By default only a named job gets its fixes. A fault of history costs only what history would have added."""
    fixes = bool(name) if fixes is None else fixes
    try:
        opened = history() if name or report.verdicts else None
        return _why(report, scope, name, namespace, fixes, start, opened, workers, progress)
    except HistoryError as error:
        notes = () if isinstance(error, NoHistory) else (f"History is off. {error}",)
        answer = _why(report, scope, name, namespace, fixes, start, None, workers, progress)
        return replace(answer, history_notes=notes)


def _why(
    report: Report,
    scope: Scope,
    name: str | None,
    namespace: str | None,
    fixes: bool,
    start: bool,
    history: "History | None",
    workers: Workers,
    progress: Callable[[int, int], None],
) -> WhyAnswer:
    past = pasts(report, scope, history, name, namespace) if history and name else ()
    try:
        named = named_jobs(report, scope, name, namespace) if name else []
    except NotFound:
        if not past:
            raise
        named = []
    shown = scope.within(namespace)
    verdicts = [v for v in report.verdicts if (v.job in named if name else shown.sees(v.job.namespace))]
    views = [_in_full(report, scope, v) for v in verdicts] if name else verdict_views(scope, verdicts)
    if fixes:
        from dashboard.queries.fixes import fixes_of_all

        found = fixes_of_all(report, scope, verdicts, progress)
        views = [replace(view, fixes=found[v.job]) for view, v in zip(views, verdicts, strict=True)]
    notes: tuple[str, ...] = ()
    if history:
        from dashboard.queries.suspects import with_suspects

        views, notes = with_suspects(report, scope, history, verdicts, views)
    others = [job for job in named if job not in report.verdict_of]
    evictions = evictions_of(report, scope, history, [*(verdict.job for verdict in verdicts), *others])
    starts = start_views(report, history, verdicts) if start else {}
    followed = partial(on_workers, report, scope, workers=workers, fixes=fixes)
    views = [
        replace(view, start=starts.get(v.job, UNSET), evictions=evictions[v.job], workers=followed(v.job))
        for view, v in zip(views, verdicts, strict=True)
    ]
    # A job that gets no cause has all its skipped checks in its sentence already.
    unsaid = [check for v in verdicts if v.cause.code != "unknown/cannot-tell" for check in v.unchecked]
    return WhyAnswer(
        **header(report.snapshot, [*report.unseen, *(check for v in verdicts for check in v.unchecked)]),
        jobs=tuple(views),
        not_pending=tuple(
            replace(_not_pending(report, scope, job), evictions=evictions[job], workers=followed(job)) for job in others
        ),
        complete=not report.unseen,
        caveats=reasons(unsaid if name else [*report.unseen, *(check for check in unsaid if check.kinds)]),
        finding_count=None if name or verdicts else len(finding_views(scope, report.findings.found)),
        pasts=past,
        history_notes=notes,
    )


def _in_full(report: Report, scope: Scope, verdict: Verdict) -> VerdictView:
    findings = (*report.findings_behind(verdict.cause), *report.findings_about(verdict.job))
    return replace(verdict_view(scope, verdict), findings=finding_views(scope, findings))


def _not_pending(report: Report, scope: Scope, job: Job) -> NotPendingView:
    findings = finding_views(scope, report.findings_about(job))
    return NotPendingView(job.refs, job.title, report.index.progress[job], state_of(report.index, job), findings)
