"""Why Kueue holds a job back. The checks are in its own order: its job and Workload reconcilers, then its scheduler."""

from collections.abc import Iterator
from dataclasses import replace

from dashboard.diagnosis.checks import Check, run_checks
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.fit import Shape
from dashboard.diagnosis.schedulers.kueue import (
    after_quota,
    claim_checks,
    contention,
    handover,
    order,
    queue_checks,
    quota_checks,
    request_checks,
    submission_checks,
)
from dashboard.diagnosis.schedulers.kueue.autoscaling import topology_or_its_pool
from dashboard.diagnosis.schedulers.kueue.case import KueueCase, case_of
from dashboard.diagnosis.schedulers.kueue.node_fit import shape_ahead
from dashboard.diagnosis.schedulers.kueue.slices import replaced_slice
from dashboard.diagnosis.schedulers.kueue.topology.no_fit import topology_no_fit
from dashboard.diagnosis.verdict import Cause, Outcome

_WITHOUT_WORKLOAD: tuple[Check[KueueCase], ...] = (
    submission_checks.workload_unread,
    submission_checks.job_not_managed,
    handover.workload_missing,
    submission_checks.priority_class_missing,
    submission_checks.group_incomplete,
    submission_checks.no_workload,
)
_QUEUEING: tuple[Check[KueueCase], ...] = (
    claim_checks.claims,
    queue_checks.deactivated,
    queue_checks.backing_off,
    queue_checks.local_queue_missing,
    queue_checks.local_queue_stopped,
    queue_checks.cluster_queue_missing,
    queue_checks.cluster_queue_stopped,
    queue_checks.cluster_queue_inactive,
    queue_checks.admission_gated,
    queue_checks.cohort_cycle,
)
_REQUEST: tuple[Check[KueueCase], ...] = (
    queue_checks.namespace_not_selected,
    request_checks.unmodelled,
    request_checks.invalid_requests,
    request_checks.resource_not_covered,
    request_checks.flavor_mismatch,
)
_SCHEDULING: tuple[Check[KueueCase], ...] = (
    order.behind_head,
    *_REQUEST,
    quota_checks.exceeds_max_quota,
    quota_checks.awaiting_preemption,
    contention.skipped,
    quota_checks.quota_short,
    topology_or_its_pool,
    after_quota.waiting_for_pods_ready,
)
_WITH_QUOTA: tuple[Check[KueueCase], ...] = (topology_no_fit, after_quota.admission_check_pending)


def in_order(index: Index, job: Job) -> Iterator[Outcome]:
    for found in index.step(_up_to_the_nodes, job):
        yield from found.outcomes(index) if isinstance(found, Shape) else (found,)


def _up_to_the_nodes(index: Index, job: Job) -> Iterator[Outcome | Shape]:
    """It ends with the question for the nodes and not their answer, which any pod's coming or going can change."""
    case = case_of(index, job)
    found = []
    for outcome in run_checks((*_entry(job), *(_WITH_QUOTA if case.workload.reserved else _SCHEDULING)), case):
        found.append(outcome)
        yield _with_warning(case, outcome) if len(found) == 1 else outcome
    if not found:
        yield from after_quota.not_retried(case)
    elif any(isinstance(outcome, Cause) for outcome in found):
        yield from shape_ahead(case)


def standing(index: Index, job: Job) -> Iterator[Outcome]:
    """Only the checks that do not depend on usage or on other jobs."""
    return run_checks((*_entry(job), *_REQUEST), case_of(index, job))


def _with_warning(case: KueueCase, outcome: Outcome) -> Outcome:
    if isinstance(outcome, Cause) and case.workload.active and queue_checks.is_forgotten(case.workload):
        note = "It was reactivated, and Kueue 0.19 never queues such a Workload again: delete the Workload too."
        return replace(outcome, notes=(*outcome.notes, note))
    if isinstance(outcome, Cause) and (old := replaced_slice(case.index, case.workload)):
        note = f"The job runs on its admitted slice, the Workload {old.name}. Only its request to grow waits."
        return replace(outcome, notes=(note, *outcome.notes))
    return outcome


def _entry(job: Job) -> tuple[Check[KueueCase], ...]:
    return (
        submission_checks.controller_down,
        *((handover.workload_over,) if job.workload else _WITHOUT_WORKLOAD),
        *_QUEUEING,
    )
