"""Workers that are lost while the queues that use them carry on."""

from collections.abc import Iterator

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import FindingType, Severity
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.verdict import Finding, Unchecked
from dashboard.model.kueue import MULTIKUEUE, AdmissionCheck
from dashboard.model.multikueue import MultiKueueCluster, MultiKueueConfig
from dashboard.quota.kueue.multikueue import configured_workers, inactive_workers

WORKER_CLUSTER_INACTIVE = FindingType(
    code="config/worker-cluster-inactive",
    title="Worker cluster is not connected",
    meaning="MultiKueue offers jobs only to the other workers, so capacity is lost and no queue says so.",
    detected=(
        "A worker of an active MultiKueue check has no MultiKueueCluster, or one without `Active=True`. With no "
        "worker left the check is inactive, and its jobs get `kueue/cluster-queue-inactive` instead."
    ),
    fix=(
        "Restore the manager's access to the worker, or take the worker out of the MultiKueueConfig. Then annotate "
        "the waiting Workloads, which Kueue offers to a returning worker only when they change."
    ),
    limits="The worker's kubeconfig is never read, so only Kueue's own message says what is wrong with it.",
    severity=Severity.WARNING,
)


def inactive_worker_findings(index: Index) -> Iterator[Finding | Unchecked]:
    snapshot = index.snapshot
    checks = [check for check in snapshot.all(AdmissionCheck) if check.spec.controller_name == MULTIKUEUE]
    if checks and (gap := unread(snapshot, "MultiKueue's workers", MultiKueueConfig, MultiKueueCluster)):
        yield gap
    check_of = {
        name: check
        for check in checks
        if check.status.is_true("Active")
        for name in configured_workers(snapshot, check)
    }
    for name, why in inactive_workers(snapshot, check_of).items():
        cluster = snapshot.get(MultiKueueCluster, name)
        state = cluster.status.condition("Active") if cluster else None
        yield WORKER_CLUSTER_INACTIVE(
            cluster or check_of[name],
            f"The worker cluster {name} gets no jobs, because {why}. The check {check_of[name].name} stays active.",
            (f"Kueue says: {state.message}",) if state and state.message else (),
        )
