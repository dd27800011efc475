"""The figures behind the alerts for a stall, which no single verdict shows."""

from collections.abc import Mapping
from datetime import datetime

from dashboard.diagnosis.codes import Stage
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import JobId
from dashboard.diagnosis.namespaces import NamespaceJobs, per_namespace
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.responsibility import responsibility
from dashboard.diagnosis.verdict import Outlook
from dashboard.model.core import Node
from dashboard.model.pod import Pod

_MOST_PLACED = 50


def stall_seconds(report: Report, logged_start: datetime | None) -> float | None:
    """Returns for how long no job has started while one waits for which the nodes have room, or None if unknown.

    Stuck jobs have alerts of their own. Plain pods are left out of the starts, or any CronJob would hide a stall.
    """
    snapshot, index = report.snapshot, report.index
    if not (snapshot.complete(Node) and snapshot.complete(Pod)):
        return None
    waiting = (
        v for v in report.verdicts if v.outlook is not Outlook.STUCK and not responsibility(report, v).deliberate
    )
    oldest = sorted(((v.since, v) for v in waiting if v.since), key=lambda pair: pair[0])[:_MOST_PLACED]
    since = next((since for since, verdict in oldest if _has_room(index, verdict)), None)
    if since is None:
        return 0
    last = max(filter(None, (since, logged_start, *map(_last_start, index.namespaces.values()))))
    return max((snapshot.now - last).total_seconds(), 0)


def unknown_seconds(report: Report, unknown_since: Mapping[JobId, datetime]) -> dict[str, float]:
    """Returns, by queue, the longest time for which one job's outlook has been unknown."""
    longest: dict[str, float] = {}
    for verdict in report.verdicts:
        if verdict.outlook is Outlook.UNKNOWN and (since := unknown_since.get(verdict.job.id)):
            longest[verdict.queue] = max(longest.get(verdict.queue, 0), (report.snapshot.now - since).total_seconds())
    return longest


def _has_room(index: Index, verdict: Verdict) -> bool:
    """The verdict knows the nodes of the job's flavor, but says nothing of nodes where an earlier check ended it."""
    if any(cause.type.stage in (Stage.NODES, Stage.ZONES) for cause in (verdict.cause, *verdict.also)):
        return False
    binder = index.binder_of(verdict.job)
    packing = binder.place(binder.fit(index, verdict.job))
    return packing.fits and packing.needed > 0


@per_namespace
def _last_start(jobs: NamespaceJobs) -> datetime | None:
    queued = (job for job in jobs.progress if job.workload or job.group)
    return max(filter(None, (pod.status.start_time for job in queued for pod in job.pods if pod.started)), default=None)
