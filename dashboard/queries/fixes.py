"""The changes that would start a pending job. Importing this loads the replay, which most commands never need."""

import math
from collections.abc import Callable, Sequence

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.report import Report
from dashboard.queries.lookup import one_job
from dashboard.queries.scope import Scope
from dashboard.queries.tenant.fixes import for_a_tenant
from dashboard.queries.verdicts import FixView, PatchView, job_names
from dashboard.whatif.edit import Target
from dashboard.whatif.fixes.budget import Budget
from dashboard.whatif.fixes.fix import Fix
from dashboard.whatif.fixes.many import fixes_for_all
from dashboard.whatif.fixes.search import fixes_for
from dashboard.whatif.link import to_token


def fixes(report: Report, scope: Scope, name: str, seconds: float = math.inf) -> tuple[FixView, ...]:
    """The best first. A pending job has at least advice, and any other has none. A note says if the time ran out."""
    job = one_job(report, scope, name)
    return fix_views(report, scope, job, fixes_for(report, job, Budget(seconds)))


def fixes_of_all(
    report: Report, scope: Scope, verdicts: Sequence[Verdict], progress: Callable[[int, int], None]
) -> dict[Job, tuple[FixView, ...]]:
    """`progress` is told how many jobs are done, and of how many."""
    views: dict[Job, tuple[FixView, ...]] = {}
    progress(0, len(verdicts))
    for job, found in fixes_for_all(report, verdicts):
        views[job] = fix_views(report, scope, job, found)
        progress(len(views), len(verdicts))
    return views


def fixes_on_worker(worker: Report, scope: Scope, copy: Job) -> tuple[FixView, ...]:
    """Without those that change the job: it is only a copy there, which MultiKueue would put back."""
    own = set(map(Target.of, copy.objects))
    return fix_views(worker, scope, copy, [fix for fix in fixes_for(worker, copy) if own.isdisjoint(fix.edit.targets)])


def fix_views(report: Report, scope: Scope, job: Job, found: Sequence[Fix]) -> tuple[FixView, ...]:
    """A tenant gets those that it can make first, and the rest as requests to the platform team."""
    if not scope.is_tenant:
        return tuple(_view(scope, fix) for fix in found)
    if not found:
        return ()
    verdict = report.verdict_of[job]
    told = [fix for fix in found if all(map(scope.sees, fix.tells_of))] or [Fix(verdict.cause.type.advice)]
    views = (for_a_tenant(report, scope, verdict, fix, _view(scope, fix)) for fix in told)
    return tuple(sorted(views, key=lambda view: bool(view.request)))


def _view(scope: Scope, fix: Fix) -> FixView:
    started, evicted = job_names(scope, fix.starts), job_names(scope, fix.evicts)
    return FixView(
        fix.summary,
        fix.checked,
        starts=tuple(job.ref for job in started),
        evicts=tuple(job.ref for job in evicted),
        started_jobs=started,
        evicted_jobs=evicted,
        patches=tuple(
            PatchView(p.obj.api_version, p.obj.KIND, p.obj.namespace or None, p.obj.name, p.json_patch)
            for p in fix.patches
        ),
        manifests=fix.manifests,
        commands=fix.commands,
        diff=fix.diff or None,
        managed_by=fix.manager or None,
        shrinks=fix.shrinks,
        notes=(*fix.notes, fix.cluster_note) if fix.cluster_note else fix.notes,
        cluster_note=fix.cluster_note or None,
        edit=to_token(fix.edit) if fix.edit else None,
    )
