"""Which queues send their jobs to other clusters, to which ones, and where a Workload has gone."""

import re
from collections.abc import Iterable

from dashboard.model.kueue import MULTIKUEUE, AdmissionCheck, ClusterQueue, Workload
from dashboard.model.multikueue import MultiKueueCluster, MultiKueueConfig
from dashboard.model.snapshot import Snapshot

_TAKEN_BY = re.compile(r'The workload (?:got reservation|was admitted) on "([^"]+)"')
"""Before `status.clusterName`, only the check's message named the worker."""


def multikueue_check(snapshot: Snapshot, subject: ClusterQueue | Workload | None) -> AdmissionCheck | None:
    """The queue's MultiKueue check, or the one that a Workload has been given."""
    if subject is None:
        return None
    named = subject.admission_checks if isinstance(subject, ClusterQueue) else subject.status.admission_checks
    checks = (snapshot.get(AdmissionCheck, each.name) for each in named)
    return next((check for check in checks if check and check.spec.controller_name == MULTIKUEUE), None)


def configured_workers(snapshot: Snapshot, check: AdmissionCheck | None) -> tuple[str, ...]:
    """Empty where the check's MultiKueueConfig is not at hand."""
    config = snapshot.get(MultiKueueConfig, check.spec.parameters.name) if check and check.spec.parameters else None
    return config.spec.clusters if config else ()


def inactive_workers(snapshot: Snapshot, names: Iterable[str]) -> dict[str, str]:
    """Of these workers, those that the manager cannot use, each with a clause that says why."""
    return {name: why for name in names if (why := _why_inactive(snapshot, name))}


def worker_of(workload: Workload) -> str:
    """The worker that has taken it, or an empty string."""
    if not workload.reserved:
        return ""
    said = (_TAKEN_BY.match(check.message) for check in workload.status.admission_checks if check.state != "Retry")
    return workload.status.cluster_name or next((found[1] for found in said if found), "")


def is_dispatched(snapshot: Snapshot, workload: Workload | None) -> bool:
    """Whether it is admitted, and its pods are a worker's to make."""
    if workload is None or not (workload.status.admission_checks or workload.status.cluster_name):
        return False
    return (
        workload.admitted and not workload.evicted and bool(worker_of(workload) or multikueue_check(snapshot, workload))
    )


def is_copy(workload: Workload | None) -> bool:
    """Whether a manager made it in this cluster. It gets its owner only once it is admitted."""
    return workload is not None and "kueue.x-k8s.io/multikueue-origin" in workload.labels


def runs_unreported(workload: Workload) -> bool:
    """Mirrors Kueue v0.15.0 `KeepAdmissionCheckPending`, which keeps the manager from running a worker's job too."""
    checks = workload.status.admission_checks if workload.reserved else ()
    return any(check.state == "Pending" and _TAKEN_BY.match(check.message) for check in checks)


def _why_inactive(snapshot: Snapshot, name: str) -> str:
    cluster = snapshot.get(MultiKueueCluster, name)
    if cluster is None:
        # A dump that left the kind out must not make every worker look deleted.
        is_gone = snapshot.all(MultiKueueCluster) and snapshot.lacks(MultiKueueCluster, name)
        return "it has no MultiKueueCluster" if is_gone else ""
    # A manifest that was never applied has no status to judge.
    if not cluster.created or cluster.status.is_true("Active"):
        return ""
    state = cluster.status.condition("Active")
    return f"Kueue reports {state.reason}" if state and state.reason else "Kueue has not connected to it"
