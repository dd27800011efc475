"""Why kube-scheduler, alone or with scheduler-plugins, has not started a gang."""

from collections.abc import Iterator
from itertools import chain

from dashboard.diagnosis.gang.checks import pod_checks
from dashboard.diagnosis.gang.members import still_to_bind
from dashboard.diagnosis.gang.resource_quota import resource_quota
from dashboard.diagnosis.gang.scheduler import scheduler_absent
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.devices.checks import device_claims
from dashboard.diagnosis.nodefit.eligibility import narrowing, volumes
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.preemption import with_preemption
from dashboard.diagnosis.nodefit.profile import profiles
from dashboard.diagnosis.nodefit.shortage import room
from dashboard.diagnosis.numa.narrowing import narrow_by_zones
from dashboard.diagnosis.numa.shortage import place_in_zones
from dashboard.diagnosis.schedulers.kube.coscheduling import min_resources_unmet, permit_timeout
from dashboard.diagnosis.schedulers.kube.elastic_quota import HELM_SCHEDULER, elastic_quota
from dashboard.diagnosis.schedulers.kube.native_groups import beyond_the_model
from dashboard.diagnosis.verdict import Cause, Outcome, Unchecked
from dashboard.model.groups import PluginsPodGroup
from dashboard.model.pod import DEFAULT_SCHEDULER


def in_order(fit: NodeFit) -> Iterator[Outcome]:
    if unmodelled := beyond_the_model(fit.job):
        yield unmodelled
        if unmodelled.final:
            return
    passed = True
    for outcome in chain(pod_checks(fit), _placing(fit) if fit.members else ()):
        passed = passed and not isinstance(outcome, Cause)
        yield outcome
    if passed:
        yield from permit_timeout(fit)
    yield from _other_scheduler(fit.index, fit.job)


def ahead(fit: NodeFit) -> Iterator[Outcome]:
    yield from scheduler_absent(fit.index, fit.job)
    yield from resource_quota(fit.index, fit.job)
    yield from _placing(fit)


def _other_scheduler(index: Index, job: Job) -> Iterator[Outcome]:
    """What passes the scheduler-neutral checks may still be held by rules that are not modelled."""
    if not still_to_bind(job):
        return
    name = job.scheduler_name
    if name == "koord-scheduler" or (job.membership and job.membership.kind is None):
        yield Unchecked("Koordinator's queues and elastic quotas are not modelled")
    elif name not in (DEFAULT_SCHEDULER, HELM_SCHEDULER, *profiles(index)):
        known = isinstance(job.group, PluginsPodGroup)
        yield Unchecked(f"the {'settings' if known else 'rules'} of the scheduler {name} are not known")
    if job.shares_group:
        yield Unchecked("it shares its PodGroup with another job, and only its own pods were fitted to the nodes")


def _placing(fit: NodeFit) -> Iterator[Outcome]:
    for outcome in device_claims(fit):
        yield outcome
        if outcome.final:
            return
    yield from volumes(fit)
    yield from elastic_quota(fit)
    yield from narrowing(fit)
    too_small, fit = narrow_by_zones(fit)
    yield from too_small
    yield from with_preemption(fit, room(fit))
    yield from place_in_zones(fit)
    yield from min_resources_unmet(fit)
