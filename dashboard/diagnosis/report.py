"""Everything that queuelens concludes from one Snapshot. Pure: no clock, network or disk."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct

from dashboard.diagnosis import manifest_findings
from dashboard.diagnosis.checks import unseen_jobs
from dashboard.diagnosis.codes import Severity
from dashboard.diagnosis.diagnose import Verdict, diagnose
from dashboard.diagnosis.gang import findings as gang_findings
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.lookups import Lookups
from dashboard.diagnosis.nodefit import findings as node_findings
from dashboard.diagnosis.nodefit.autoscalers import findings as pool_findings
from dashboard.diagnosis.nodefit.devices import findings as device_findings
from dashboard.diagnosis.numa import findings as numa_findings
from dashboard.diagnosis.reader import follow
from dashboard.diagnosis.schedulers.kueue.quotas import KueueQuotas, kueue_quotas
from dashboard.diagnosis.schedulers.registry import SCHEDULERS
from dashboard.diagnosis.schedulers.volcano.queues import VolcanoQueues, volcano_queues
from dashboard.diagnosis.verdict import Cause, Finding, Unchecked
from dashboard.model.groups import PluginsPodGroup
from dashboard.model.kueue import ClusterQueue, Workload
from dashboard.model.memo import memoised
from dashboard.model.meta import Object
from dashboard.model.owners import BatchJob
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Origin, Snapshot
from dashboard.model.volcano import VolcanoJob, VolcanoPodGroup, VolcanoQueue


class Findings(Struct, frozen=True):
    found: tuple[Finding, ...]
    """The most severe first."""
    unchecked: tuple[Unchecked, ...]


class Report:
    """Each part is computed when it is first read, so that a command pays only for what it prints."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.index = Index(snapshot, SCHEDULERS)
        self.memo: dict[Hashable, Any] = {}

    def __del__(self) -> None:
        """A live cluster makes a Report a second, and they must not pile up until the collector walks them."""
        if self.index.follows:
            self.index.release()
            self.index.memo = {}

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
        return unseen_jobs(snapshot, kinds)

    @cached_property
    def kueue(self) -> KueueQuotas:
        return kueue_quotas(self.index)

    @cached_property
    def volcano(self) -> VolcanoQueues:
        return volcano_queues(self.index)

    @cached_property
    def findings(self) -> Findings:
        makers = (
            *(scheduler.findings for scheduler in SCHEDULERS),
            node_findings.findings,
            gang_findings.findings,
            device_findings.findings,
            pool_findings.findings,
            numa_findings.findings,
            manifest_findings.findings,
        )
        results = [result for make in makers for result in _results(self.index, make)]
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
        if isinstance(self.index.memo, Lookups):
            self.index.memo.settle()
        return self


per_report = memoised
"""For a function whose first argument is the Report. As a key of its own Index, a Report would keep itself alive."""


@per_index
def _results(index: Index, make: Callable[[Index], Iterable[Finding | Unchecked]]) -> Sequence[Finding | Unchecked]:
    return tuple(make(index))


def analyse(snapshot: Snapshot, earlier: Report | None = None) -> Report:
    """With an `earlier` Report of the same cluster, only what a change can reach is worked out again."""
    report = Report(snapshot)
    if earlier:
        follow(report.index, earlier.index)
    return report
