"""Kueue as a Scheduler. It admits a job, and then hands it to the scheduler of its pods."""

from collections.abc import Iterable, Iterator

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.liveness import SchedulerHealth
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.progress import held_by_kueue
from dashboard.diagnosis.scheduler import Scheduler
from dashboard.diagnosis.schedulers.kueue import checks, findings, handover, order
from dashboard.diagnosis.schedulers.kueue.case import case_of
from dashboard.diagnosis.schedulers.kueue.evidence import against_kueue_causes
from dashboard.diagnosis.schedulers.kueue.health import kueue_health
from dashboard.diagnosis.schedulers.kueue.node_fit import fit_of
from dashboard.diagnosis.schedulers.kueue.topology.pins import stale_topology_pin
from dashboard.diagnosis.schedulers.kueue.topology.remainder import slice_remainder
from dashboard.diagnosis.schedulers.kueue.topology.replacement import awaiting_node_replacement
from dashboard.diagnosis.verdict import Cause, Evidence, Finding, Outcome, Unchecked
from dashboard.model.kueue import QUEUE_NAME, ClusterQueue, LocalQueue

NAME = "kueue"


class Kueue(Scheduler):
    TITLE = "Kueue"
    QUEUE_KIND = ClusterQueue

    def holds(self, index: Index, job: Job) -> bool:
        return held_by_kueue(index.snapshot, job)

    def checks(self, index: Index, job: Job) -> Iterator[Outcome]:
        return checks.in_order(index, job)

    def after_release(self, index: Index, job: Job) -> Iterator[Outcome]:
        if job.workload and job.workload.topology_assignments and not job.suspended:
            yield from awaiting_node_replacement(case_of(index, job))
            yield from slice_remainder(job.workload)
        yield from handover.after_admission(index, job)
        if job.workload:
            yield from stale_topology_pin(job)

    def evidence_against(self, index: Index, job: Job, cause: Cause) -> Iterator[Evidence]:
        return against_kueue_causes(index, job, cause)

    def fit(self, index: Index, job: Job) -> NodeFit:
        """The pods that its Workload stands for, on the flavors that they would get."""
        case = case_of(index, job)
        return fit_of(case, case.sized)

    def name(self, job: Job) -> str:
        return NAME

    def queue(self, index: Index, job: Job) -> str:
        """Its ClusterQueue, or the LocalQueue that leads to none."""
        if job.workload and job.workload.status.admission:
            return job.workload.status.admission.cluster_queue
        submitted = job.owner or next(iter(job.pods), None)
        local = job.workload.spec.queue_name if job.workload else submitted and submitted.labels.get(QUEUE_NAME)
        queue = index.snapshot.get(LocalQueue, local, job.namespace) if local else None
        return queue.spec.cluster_queue if queue else local or ""

    def position(self, index: Index, job: Job) -> int | None:
        return order.position(index, job)

    def messages(self, index: Index, job: Job) -> Iterator[str]:
        workload = job.workload
        if workload is None:
            yield from super().messages(index, job)
        elif workload.reserved:
            yield from (check.message for check in workload.status.admission_checks if check.state != "Ready")
        else:
            first = ("Evicted",) if not workload.active or workload.status.requeue_state else ()
            conditions = filter(None, map(workload.status.condition, (*first, "QuotaReserved")))
            yield from (condition.message for condition in conditions)
            yield from (event.message for event in reversed(index.events_of(workload)) if event.type == "Warning")

    def installed(self, index: Index) -> Iterable[str]:
        return [NAME] if index.snapshot.all(ClusterQueue) else []

    def health(self, index: Index, name: str) -> SchedulerHealth:
        return kueue_health(index, name)

    def findings(self, index: Index) -> Iterable[Finding | Unchecked]:
        return findings.findings(index)


KUEUE = Kueue()
