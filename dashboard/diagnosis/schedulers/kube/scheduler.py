"""kube-scheduler as a Scheduler. It also stands in for any `schedulerName` that is not modelled."""

from collections.abc import Iterable, Iterator, Mapping

from dashboard.diagnosis.gang.scheduler import KUBE_LEASE, lease_names
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.liveness import SchedulerHealth, last_bound_at, lease_health
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.profile import profiles
from dashboard.diagnosis.numa.evidence import against_zone_causes
from dashboard.diagnosis.numa.zone_fit import ZoneFit, zone_fit_applies
from dashboard.diagnosis.scheduler import PodScheduler
from dashboard.diagnosis.schedulers.kube import checks, findings
from dashboard.diagnosis.verdict import Cause, Evidence, Finding, Outcome, Unchecked
from dashboard.model.core import Lease
from dashboard.model.pod import DEFAULT_SCHEDULER
from dashboard.placement.numa.topology import NodeTopology
from dashboard.placement.packing import Packing


class KubeScheduler(PodScheduler):
    TITLE = "kube-scheduler"

    def holds(self, index: Index, job: Job) -> bool:
        return True

    def checks(self, index: Index, job: Job) -> Iterator[Outcome]:
        return checks.in_order(self.fit(index, job))

    def checks_ahead(self, fit: NodeFit) -> Iterator[Outcome]:
        return checks.ahead(fit)

    def evidence_against(self, index: Index, job: Job, cause: Cause) -> Iterator[Evidence]:
        yield from against_zone_causes(index, job, cause)
        yield from super().evidence_against(index, job, cause)

    def place(self, fit: NodeFit, zones: Mapping[str, NodeTopology] | None = None) -> Packing:
        if not zone_fit_applies(fit.index, fit.job):
            return fit.packing
        return ZoneFit(fit, fit.usage, fit.demands, rules=True, instead=zones).packing

    def installed(self, index: Index) -> Iterable[str]:
        yield from profiles(index)
        if any(lease.name == KUBE_LEASE for lease in index.snapshot.all(Lease)):
            yield DEFAULT_SCHEDULER

    def health(self, index: Index, name: str) -> SchedulerHealth:
        return lease_health(index, name, lease_names(index, name), lambda: last_bound_at(index, name))

    def findings(self, index: Index) -> Iterable[Finding | Unchecked]:
        return findings.findings(index)


KUBE = KubeScheduler()
