"""Why kube-scheduler, alone or with scheduler-plugins, has not started a gang."""

from collections.abc import Iterator

from dashboard.diagnosis.gang.members import needed_members, still_to_bind
from dashboard.diagnosis.gang.pods import (
    members_missing,
    pod_group_missing,
    pods_not_starting,
    resource_quota,
    scheduling_gated,
)
from dashboard.diagnosis.gang.scheduler import other_scheduler, scheduler_absent
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.eligibility import narrowing, volumes
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.shortage import room
from dashboard.diagnosis.numa.narrowing import narrow_by_zones
from dashboard.diagnosis.numa.rejected import kubelet_rejected
from dashboard.diagnosis.numa.shortage import place_in_zones
from dashboard.diagnosis.schedulers.kube.coscheduling import min_resources_unmet, permit_timeout
from dashboard.diagnosis.schedulers.kube.elastic_quota import elastic_quota
from dashboard.diagnosis.verdict import Cause, Outcome, Unchecked


def ladder(index: Index, job: Job) -> Iterator[Outcome]:
    fit = NodeFit(index, job, needed_members(index, job))
    passed = True
    for outcome in _checks(index, job, fit):
        passed = passed and not isinstance(outcome, Cause)
        yield outcome
    if passed:
        yield from permit_timeout(fit)
    yield from other_scheduler(index, job)


def _checks(index: Index, job: Job, fit: NodeFit) -> Iterator[Outcome]:
    yield from pod_group_missing(index, job)
    yield from kubelet_rejected(index, job)
    yield from scheduler_absent(index, job)
    yield from resource_quota(index, job)
    yield from members_missing(index, job)
    yield from scheduling_gated(index, job)
    yield from pods_not_starting(index, job)
    if not fit.members:
        if still_to_bind(job):
            yield Unchecked("no pod or template shows what its members request")
        return
    yield from _placing(fit)


def below_kueue(fit: NodeFit) -> Iterator[Outcome]:
    """For a job that Kueue still holds, whose pods and PodGroup are not due yet."""
    yield from scheduler_absent(fit.index, fit.job)
    yield from resource_quota(fit.index, fit.job)
    yield from _placing(fit)


def _placing(fit: NodeFit) -> Iterator[Outcome]:
    yield from volumes(fit)
    yield from elastic_quota(fit)
    yield from narrowing(fit)
    too_small, fit = narrow_by_zones(fit)
    yield from too_small
    yield from room(fit)
    yield from place_in_zones(fit)
    yield from min_resources_unmet(fit)
