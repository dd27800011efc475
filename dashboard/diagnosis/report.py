"""Everything that queuelens concludes from one Snapshot. Pure: no clock, network or disk."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from dashboard.diagnosis import manifest_findings
from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import Severity
from dashboard.diagnosis.diagnose import Verdict, diagnose
from dashboard.diagnosis.gang import findings as gang_findings
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.namespaces import changed_namespaces
from dashboard.diagnosis.nodefit import findings as node_findings
from dashboard.diagnosis.nodefit.autoscalers import findings as pool_findings
from dashboard.diagnosis.nodefit.devices import findings as device_findings
from dashboard.diagnosis.numa import findings as numa_findings
from dashboard.diagnosis.schedulers.kueue.quotas import KueueQuotas, kueue_quotas
from dashboard.diagnosis.schedulers.registry import SCHEDULERS
from dashboard.diagnosis.schedulers.volcano.queues import VolcanoQueues, volcano_queues
from dashboard.diagnosis.verdict import Cause, Finding, Unchecked
from dashboard.model.groups import PluginsPodGroup
from dashboard.model.kueue import ClusterQueue, Workload
from dashboard.model.meta import Object
from dashboard.model.owners import BatchJob
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Origin, Snapshot
from dashboard.model.volcano import VolcanoJob, VolcanoPodGroup, VolcanoQueue


@dataclass(frozen=True, slots=True)
class Findings:
    found: tuple[Finding, ...]
    """The most severe first."""
    unchecked: tuple[Unchecked, ...]


class Report:
    """Each part is computed when it is first read, so that a command pays only for what it prints."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.index = Index(snapshot, SCHEDULERS)

    @cached_property
    def verdicts(self) -> tuple[Verdict, ...]:
        return diagnose(self.index)

    @cached_property
    def verdict_of(self) -> Mapping[Job, Verdict]:
        return {verdict.job: verdict for verdict in self.verdicts}

    @cached_property
    def unseen(self) -> tuple[Unchecked, ...]:
        """Why there may be pending jobs besides those in `verdicts`."""
        snapshot = self.snapshot
        kinds: list[type[Object]] = [Pod]
        if snapshot.source.origin is Origin.CLUSTER:
            kinds += [BatchJob, Workload, VolcanoJob, VolcanoPodGroup, PluginsPodGroup]
        else:
            # A file shows that a scheduler is installed only by its queues.
            kinds += [
                job for queue, job in ((ClusterQueue, Workload), (VolcanoQueue, VolcanoPodGroup)) if snapshot.all(queue)
            ]
        return tuple(filter(None, (unread(snapshot, "finding every pending job", kind) for kind in kinds)))

    @cached_property
    def kueue(self) -> KueueQuotas:
        return kueue_quotas(self.index)

    @cached_property
    def volcano(self) -> VolcanoQueues:
        return volcano_queues(self.index)

    @cached_property
    def findings(self) -> Findings:
        results = [result for scheduler in SCHEDULERS for result in scheduler.findings(self.index)]
        results += node_findings.findings(self.index)
        results += gang_findings.findings(self.index)
        results += device_findings.findings(self.index)
        results += pool_findings.findings(self.index)
        results += numa_findings.findings(self.index)
        results += manifest_findings.findings(self.index)
        order = list(Severity)
        found = [result for result in results if isinstance(result, Finding)]
        found.sort(key=lambda finding: (order.index(finding.type.severity), finding.code, finding.ref))
        return Findings(tuple(found), tuple(dict.fromkeys(r for r in results if isinstance(r, Unchecked))))

    def findings_about(self, job: Job) -> list[Finding]:
        objects = set(map(id, job.objects))
        return [finding for finding in self.findings.found if id(finding.subject) in objects]

    def findings_behind(self, cause: Cause) -> Sequence[Finding]:
        """The open warnings and errors on the object that the cause blames, such as a quota written as a node count."""
        return self._faults_by_ref.get(cause.root, ())

    @cached_property
    def _faults_by_ref(self) -> Mapping[str, Sequence[Finding]]:
        faults = defaultdict(list)
        for finding in self.findings.found:
            if finding.type.severity is not Severity.NOTICE and not finding.acknowledged:
                faults[finding.ref].append(finding)
        return faults

    def complete(self) -> "Report":
        """Computes every part now, for a Report that viewers will share."""
        for name, member in vars(Report).items():
            if isinstance(member, cached_property):
                getattr(self, name)
        return self


def analyse(snapshot: Snapshot, earlier: Report | None = None) -> Report:
    """With an `earlier` Report of the same cluster it is quicker, and gives the same answers."""
    report = Report(snapshot)
    if earlier:
        report.index.inherit(earlier.index, changed_namespaces(earlier.snapshot, snapshot))
    return report
