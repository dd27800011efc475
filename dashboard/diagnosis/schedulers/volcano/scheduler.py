"""Volcano as a Scheduler."""

from collections.abc import Iterable, Iterator, Mapping

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.liveness import SchedulerHealth
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.scheduler import PodScheduler
from dashboard.diagnosis.schedulers.volcano import checks, findings, order, placing
from dashboard.diagnosis.schedulers.volcano.case import VolcanoCase, volcano_queue_of
from dashboard.diagnosis.schedulers.volcano.evidence import against_volcano_causes
from dashboard.diagnosis.schedulers.volcano.health import volcano_health
from dashboard.diagnosis.verdict import Cause, Evidence, Finding, Outcome, Unchecked
from dashboard.model.volcano import SCHEDULER_NAME, VolcanoJob, VolcanoPodGroup, VolcanoQueue
from dashboard.placement.numa.topology import NodeTopology
from dashboard.placement.packing import Packing


class Volcano(PodScheduler):
    TITLE = "Volcano"
    QUEUE_KIND = VolcanoQueue
    TRIES_MEMBERS_BY_PRIORITY = MAKES_POD_GROUPS = True

    def holds(self, index: Index, job: Job) -> bool:
        own_objects = isinstance(job.owner, VolcanoJob) or isinstance(job.group, VolcanoPodGroup)
        return own_objects or job.scheduler_name == SCHEDULER_NAME

    def checks(self, index: Index, job: Job) -> Iterator[Outcome]:
        return checks.in_order(index, job)

    def checks_ahead(self, fit: NodeFit) -> Iterator[Outcome]:
        return checks.ahead(fit)

    def evidence_against(self, index: Index, job: Job, cause: Cause) -> Iterator[Evidence]:
        yield from against_volcano_causes(index, job, cause)
        yield from super().evidence_against(index, job, cause)

    def fit(self, index: Index, job: Job) -> NodeFit:
        return VolcanoCase(index, job).fit

    def place(self, fit: NodeFit, zones: Mapping[str, NodeTopology] | None = None) -> Packing:
        return placing.place(VolcanoCase(fit.index, fit.job, fit), fit.usage)

    def name(self, job: Job) -> str:
        return SCHEDULER_NAME

    def queue(self, index: Index, job: Job) -> str:
        return volcano_queue_of(job)

    def position(self, index: Index, job: Job) -> int | None:
        return order.position(index, job)

    def installed(self, index: Index) -> Iterable[str]:
        return [SCHEDULER_NAME] if volcano_health(index) else []

    def health(self, index: Index, name: str) -> SchedulerHealth:
        health = volcano_health(index)
        if health and health.problem:
            return SchedulerHealth(name, False, health.problem)
        if health and health.scheduler_ready:
            return SchedulerHealth(name, True, "Its scheduler is Ready")
        if health and health.heartbeat:
            return SchedulerHealth(name, True, "It keeps writing about its waiting groups")
        return SchedulerHealth(name, None, "No pod or Deployment of its scheduler was seen")

    def findings(self, index: Index) -> Iterable[Finding | Unchecked]:
        return findings.findings(index)


VOLCANO = Volcano()
