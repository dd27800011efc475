"""KAI as a Scheduler."""

from collections.abc import Iterator

from dashboard.diagnosis.gang.checks import pod_checks
from dashboard.diagnosis.gang.members import still_to_bind
from dashboard.diagnosis.gang.resource_quota import resource_quota
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.checks import node_checks
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.scheduler import PodScheduler
from dashboard.diagnosis.schedulers.kai.queue_checks import queue_checks
from dashboard.diagnosis.verdict import Outcome, Unchecked
from dashboard.model.kai import SCHEDULER_NAME, KaiPodGroup, KaiQueue


class Kai(PodScheduler):
    TITLE = "KAI"
    QUEUE_KIND = KaiQueue

    def holds(self, index: Index, job: Job) -> bool:
        return isinstance(job.group, KaiPodGroup) or job.scheduler_name == SCHEDULER_NAME

    def checks(self, index: Index, job: Job) -> Iterator[Outcome]:
        fit = self.fit(index, job)
        yield from pod_checks(fit)
        if fit.members:
            yield from queue_checks(fit)
            yield from node_checks(fit)
        if still_to_bind(job):
            yield Unchecked("the fair shares of KAI Scheduler's queues, and its shared GPUs, are not modelled")

    def checks_ahead(self, fit: NodeFit) -> Iterator[Outcome]:
        yield from resource_quota(fit.index, fit.job)
        yield from node_checks(fit)

    def queue(self, index: Index, job: Job) -> str:
        return job.group.spec.queue if isinstance(job.group, KaiPodGroup) else ""

    def messages(self, index: Index, job: Job) -> Iterator[str]:
        if isinstance(job.group, KaiPodGroup):
            for condition in job.group.status.scheduling_conditions:
                yield " ".join(reason.message for reason in condition.reasons) or condition.message
        yield from super().messages(index, job)


KAI = Kai()
