"""Problems in Kueue's configuration. None needs a pending job."""

from collections.abc import Iterator

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.schedulers.kueue.autoscaling import stalled_provisioning
from dashboard.diagnosis.schedulers.kueue.capacity import capacity_findings
from dashboard.diagnosis.schedulers.kueue.job_findings import job_findings
from dashboard.diagnosis.schedulers.kueue.quotas import uses_kueue
from dashboard.diagnosis.schedulers.kueue.spec_findings import dangling_references, webhook_refusals
from dashboard.diagnosis.schedulers.kueue.topology.findings import nodes_outside_topology
from dashboard.diagnosis.schedulers.kueue.tree_findings import tree_findings
from dashboard.diagnosis.verdict import Finding, Unchecked
from dashboard.model.kueue import ClusterQueue


def findings(index: Index) -> Iterator[Finding | Unchecked]:
    if uses_kueue(index) and (unchecked := unread(index.snapshot, "checking Kueue's queues", ClusterQueue)):
        yield unchecked
    for family in (
        webhook_refusals,
        dangling_references,
        tree_findings,
        capacity_findings,
        job_findings,
        stalled_provisioning,
        nodes_outside_topology,
    ):
        yield from family(index)
