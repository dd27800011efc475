"""Why Kueue holds a job back. The rows are in its own order: its job and Workload reconcilers, then its scheduler."""

from collections.abc import Iterator
from dataclasses import replace

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.kueue import after_quota, order, queue_rows, quota_rows, request_rows, submission_rows
from dashboard.diagnosis.kueue.case import Case, case_of
from dashboard.diagnosis.kueue.nodes import node_fit
from dashboard.diagnosis.kueue.topology import topology_no_fit
from dashboard.diagnosis.ladder import Row, climb
from dashboard.diagnosis.verdict import Cause, Outcome

_WITHOUT_WORKLOAD: tuple[Row[Case], ...] = (
    submission_rows.workload_unread,
    submission_rows.job_not_managed,
    submission_rows.priority_class_missing,
    submission_rows.group_incomplete,
    submission_rows.no_workload,
)
_QUEUEING: tuple[Row[Case], ...] = (
    queue_rows.deactivated,
    queue_rows.backing_off,
    queue_rows.local_queue_missing,
    queue_rows.local_queue_stopped,
    queue_rows.cluster_queue_missing,
    queue_rows.cluster_queue_stopped,
    queue_rows.cluster_queue_inactive,
    queue_rows.admission_gated,
    queue_rows.cohort_cycle,
)
_REQUEST: tuple[Row[Case], ...] = (
    queue_rows.namespace_not_selected,
    request_rows.unmodelled,
    request_rows.invalid_requests,
    request_rows.resource_not_covered,
    request_rows.flavor_mismatch,
)
_SCHEDULING: tuple[Row[Case], ...] = (
    order.behind_head,
    *_REQUEST,
    quota_rows.exceeds_max_quota,
    quota_rows.awaiting_preemption,
    quota_rows.quota_short,
    topology_no_fit,
    after_quota.held_for_peer,
    after_quota.waiting_for_pods_ready,
)
_WITH_QUOTA: tuple[Row[Case], ...] = (after_quota.admission_check_pending,)


def ladder(index: Index, job: Job) -> Iterator[Outcome]:
    case = case_of(index, job)
    found = []
    for outcome in climb((*_entry(job), *(_WITH_QUOTA if case.workload.reserved else _SCHEDULING)), case):
        found.append(outcome)
        yield _with_warning(case, outcome) if len(found) == 1 else outcome
    if not found:
        yield from after_quota.not_retried(case)
    elif any(isinstance(outcome, Cause) for outcome in found):
        yield from node_fit(case)


def standing(index: Index, job: Job) -> Iterator[Outcome]:
    """Only the rows that do not depend on usage or on other jobs."""
    return climb((*_entry(job), *_REQUEST), case_of(index, job))


def after_admission(index: Index, job: Job) -> Iterator[Outcome]:
    return after_quota.not_unsuspended(index, job)


def _with_warning(case: Case, outcome: Outcome) -> Outcome:
    if isinstance(outcome, Cause) and case.workload.active and queue_rows.is_forgotten(case.workload):
        note = "It was reactivated, and Kueue 0.19 never queues such a Workload again: delete the Workload too."
        return replace(outcome, notes=(*outcome.notes, note))
    return outcome


def _entry(job: Job) -> tuple[Row[Case], ...]:
    return submission_rows.controller_down, *(() if job.workload else _WITHOUT_WORKLOAD), *_QUEUEING
