"""Whether Kueue's controller is at work."""

from datetime import datetime

from msgspec import Struct

from dashboard.diagnosis.index import LONG_AGO, Index, per_index
from dashboard.diagnosis.liveness import SchedulerHealth, lapsed_lease, lease_health, lease_is_held, unrenewed_for
from dashboard.diagnosis.schedulers.kueue.state import settings_of
from dashboard.model.core import Lease
from dashboard.model.kueue import Workload
from dashboard.model.owners import Deployment
from dashboard.model.settings import LeaderElection
from dashboard.quota.kueue.releases import is_controller

STOCK_LEASE = "c1f6bfd2.kueue.x-k8s.io"


class Outage(Struct, frozen=True):
    subject: Lease | Deployment
    clause: str


@per_index
def outage(index: Index) -> Outage | None:
    names, controllers = _lease_names(index), _controllers(index)
    ready = any(controller.status.ready_replicas for controller in controllers)
    # A leader that loses its Lease exits, so one that stays Ready is likely to have leader election off.
    elects = not (ready and settings_of(index).assumed)
    if elects and (lease := lapsed_lease(index, names, lambda: _last_act(index.origin))):
        return Outage(lease, f"it has not renewed its Lease in {lease.namespace} for {unrenewed_for(index, lease)}")
    for controller in () if ready or lease_is_held(index, names) else controllers:
        # One that is scaled to zero may be a leftover of a controller whose Lease was not read.
        if controller.status.replicas or (controller.created and not controller.spec.replicas and not names):
            return Outage(controller, f"its Deployment in {controller.namespace} has no ready replica")
    return None


def kueue_health(index: Index, name: str) -> SchedulerHealth:
    found = outage(index)
    if found and isinstance(found.subject, Deployment):
        return SchedulerHealth(name, False, "Its Deployment has no ready replica")
    by_lease = lease_health(index, name, _lease_names(index), lambda: _last_act(index.origin))
    if not found and not by_lease.up and any(each.status.ready_replicas for each in _controllers(index)):
        return SchedulerHealth(name, True, "Its controller is Ready")
    return by_lease


def _lease_names(index: Index) -> set[str]:
    """None without leader election, when any Lease is a leftover."""
    election = settings_of(index).config.leader_election or LeaderElection()
    return {election.resource_name or STOCK_LEASE} if election.leader_elect else set()


def _controllers(index: Index) -> list[Deployment]:
    return [each for each in index.snapshot.all(Deployment) if is_controller(each.metadata, each.spec.template.spec)]


@per_index
def _last_act(index: Index) -> datetime:
    """When Kueue last gave or refused quota, or made a Workload. The API server's clock dates the latter."""
    times = []
    for workload in index.snapshot.all(Workload):
        if judged := workload.status.condition("QuotaReserved"):
            times += [judged.last_transition_time, workload.created]
    return max(filter(None, times), default=LONG_AGO)
