"""MultiKueue as a Scheduler. It has a job from the moment at which a worker admits it."""

from collections.abc import Iterable, Iterator

from dashboard.diagnosis.codes import CauseType, Party, Stage
from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.liveness import SchedulerHealth
from dashboard.diagnosis.progress import ready_on_worker
from dashboard.diagnosis.scheduler import Scheduler
from dashboard.diagnosis.schedulers.kueue.multikueue.findings import inactive_worker_findings
from dashboard.diagnosis.schedulers.kueue.scheduler import KUEUE
from dashboard.diagnosis.verdict import Finding, Outcome, Outlook, Unchecked
from dashboard.model.words import plural
from dashboard.quota.kueue.multikueue import inactive_workers, is_dispatched, worker_of


class OnWorker(Facts, frozen=True, kw_only=True):
    worker: str = ""


PODS_PENDING_ON_WORKER = CauseType(
    code="multikueue/pods-pending-on-worker",
    title="Its pods wait on a worker",
    meaning="A worker cluster has admitted the job, and its pods have not all started there.",
    detected=(
        "The Workload is admitted through MultiKueue. The Job's copied status has fewer ready and succeeded pods "
        "than it needs; for any other owner, `PodsReady` is false."
    ),
    fix="Ask the worker: run `queuelens why` there, or give its dump with `--worker`.",
    limits=(
        "The manager has neither the pods nor the worker's nodes, so a pod that is pulling its image looks like one "
        "that no node takes. Without `waitForPodsReady`, other owners than a Job count as running once admitted."
    ),
    stage=Stage.NODES,
    outlook=Outlook.UNKNOWN,
    party=Party.PLATFORM,
    facts=OnWorker,
)


class MultiKueue(Scheduler):
    TITLE = "MultiKueue"

    def holds(self, index: Index, job: Job) -> bool:
        return is_dispatched(index.snapshot, job.workload) and not KUEUE.holds(index, job)

    def checks(self, index: Index, job: Job) -> Iterator[Outcome]:
        assert job.workload
        worker, ready = worker_of(job.workload), ready_on_worker(job)
        if ready is None:
            pods = "its pods are not all ready there"
        else:
            pods = f"{ready:,} of the {plural(job.minimum, 'pod')} that it needs {'is' if ready == 1 else 'are'} ready"
        lost = [
            f"The manager has lost {worker} ({why}), so this may be out of date. After workerLostTimeout, Kueue "
            "queues the job again."
            for why in inactive_workers(index.snapshot, filter(None, [worker])).values()
        ]
        yield PODS_PENDING_ON_WORKER(
            OnWorker(worker=worker),
            f"{f'The worker cluster {worker}' if worker else 'A worker cluster'} has admitted it, but {pods}.",
            root=f"MultiKueueCluster/{worker}" if worker else "",
            notes=(*lost, "The reason is only in that worker's objects. This cluster's nodes play no part."),
        )

    def name(self, job: Job) -> str:
        return KUEUE.name(job)

    def messages(self, index: Index, job: Job) -> Iterator[str]:
        return (check.message for check in (job.workload.status.admission_checks if job.workload else ()))

    def health(self, index: Index, name: str) -> SchedulerHealth:
        return KUEUE.health(index, name)

    def findings(self, index: Index) -> Iterable[Finding | Unchecked]:
        return inactive_worker_findings(index)


MULTI_KUEUE = MultiKueue()
