"""MultiKueue's workers: what each makes of one job, and how they stand for a queue."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from types import MappingProxyType

from msgspec.structs import replace

from dashboard.diagnosis.job import Job
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.multikueue.offers import offers_of
from dashboard.diagnosis.schedulers.kueue.multikueue.workers import followed
from dashboard.diagnosis.verdict import Cause
from dashboard.model.kueue import ClusterQueue, Workload
from dashboard.model.multikueue import MultiKueueCluster, MultiKueueConfig
from dashboard.queries.answer import View
from dashboard.queries.errors import not_found
from dashboard.queries.gate import ask
from dashboard.queries.lifecycle import state_of
from dashboard.queries.lookup import one_job
from dashboard.queries.scope import Scope
from dashboard.queries.verdicts import WorkerView, cause_view, verdict_view
from dashboard.quota.kueue.multikueue import configured_workers, inactive_workers, multikueue_check, worker_of

Workers = Mapping[str, Report]
"""By the name of each one's MultiKueueCluster on the manager. Any that a job cannot use are passed over."""
NO_WORKERS: Workers = MappingProxyType({})


class QueueWorker(View, frozen=True):
    cluster: str
    active: bool | None
    """None where its MultiKueueCluster was not read."""
    reason: str | None
    """Why it is not active, as a clause."""
    admitted: int
    offered: int
    """Like `admitted`, a count of the queue's jobs. One job may be on offer to several workers."""

    @property
    def state(self) -> str:
        return {True: "active", False: "inactive", None: "not read"}[self.active]


def on_workers(
    report: Report, scope: Scope, job: Job, workers: Workers, *, fixes: bool = False
) -> tuple[WorkerView, ...]:
    """What each worker at hand makes of the manager's job. Once one has admitted it, only that one is listed."""
    offers = offers_of(report.index, job) if workers else None
    if offers is None:
        return ()
    found = {name: followed(job, offers, name, workers[name].index) for name in offers.workers if name in workers}
    # Only the worker's own Report knows which of the names in its sentences are another tenant's.
    return tuple(
        ask(partial(_view, name=name, found=each, fixes=fixes), workers[name], scope)
        for name, each in found.items()
        if each
    )


def job_on_workers(report: Report, scope: Scope, name: str, *, workers: Workers) -> tuple[WorkerView, ...]:
    """`on_workers` for the job of this name. Raises NotFound, or QueryError if several jobs have the name."""
    return on_workers(report, scope, one_job(report, scope, name), workers)


def worker_names(manager: Report) -> set[str]:
    return {name for config in manager.snapshot.all(MultiKueueConfig) for name in config.spec.clusters}


def check_worker_names(report: Report, scope: Scope, names: Iterable[str]) -> None:
    """Raises NotFound for a name that is no worker of this manager, since its dump would be passed over in silence."""
    snapshot, known = report.snapshot, worker_names(report)
    for name in names:
        if name not in known and snapshot.lacks(MultiKueueCluster, name) and not _may_be_unlisted(report):
            raise not_found("MultiKueue worker", name, known)


def _may_be_unlisted(report: Report) -> bool:
    """A manager's dump may have been made without MultiKueue's own kinds."""
    queues = report.snapshot.all(ClusterQueue)
    return not report.snapshot.all(MultiKueueCluster) and any(multikueue_check(report.snapshot, q) for q in queues)


def workers_of_queue(report: Report, scope: Scope, name: str) -> tuple[QueueWorker, ...]:
    """Empty for a ClusterQueue whose jobs run in this cluster."""
    snapshot = report.snapshot
    names = configured_workers(snapshot, multikueue_check(snapshot, snapshot.get(ClusterQueue, name)))
    held = [
        workload
        for workload in (snapshot.all(Workload) if names else ())
        if workload.reserved and workload.status.admission and workload.status.admission.cluster_queue == name
        if scope.sees(workload.namespace)
    ]
    admitted = Counter(map(worker_of, held))
    every_offer = filter(None, (offers_of(report.index, report.index.job_of(workload)) for workload in held))
    offered = Counter(worker for offers in every_offer for worker in offers.nominated)
    inactive = inactive_workers(snapshot, names)
    return tuple(
        QueueWorker(
            worker,
            False if worker in inactive else True if snapshot.get(MultiKueueCluster, worker) else None,
            inactive.get(worker),
            admitted[worker],
            offered[worker],
        )
        for worker in names
    )


def _view(worker: Report, scope: Scope, name: str, found: Cause | Job, fixes: bool) -> WorkerView:
    read_at = worker.snapshot.now
    if isinstance(found, Cause):
        return WorkerView(name, read_at, found.summary, found.outlook, cause_view(scope, found))
    if (verdict := worker.verdict_of.get(found)) is None:
        return WorkerView(name, read_at, state_of(worker.index, found), ref=found.ref)
    seen = verdict_view(scope, verdict)
    view = WorkerView(
        name, read_at, seen.cause.summary, seen.outlook, seen.cause, found.ref, seen.also, seen.scheduler_said
    )
    if not fixes:
        return view
    from dashboard.queries.fixes import fixes_on_worker

    return replace(view, fixes=fixes_on_worker(worker, scope, found))
