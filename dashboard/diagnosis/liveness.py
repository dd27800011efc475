"""Whether a scheduler is alive. A missing Lease proves nothing, so that is neither up nor down."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

from dashboard.diagnosis.index import LONG_AGO, Index, per_index
from dashboard.model.core import Lease, Node
from dashboard.model.pod import Pod
from dashboard.model.words import duration


@dataclass(frozen=True, slots=True)
class SchedulerHealth:
    name: str
    """As in `Verdict.scheduler`."""
    up: bool | None
    evidence: str
    pending: int = 0
    lease: str = ""
    """The ref of the Lease that it is judged by, if any."""


LastAct = Callable[[], datetime]
"""When a scheduler last did something. It is slow to find, and needed only for a Lease that seems to have lapsed."""


def lapsed_lease(index: Index, names: Collection[str], last_act: LastAct) -> Lease | None:
    """The last renewed of the Leases with these names, if none is held and the scheduler has done nothing since.

    One that has acted since runs without leader election or on a slow clock, or its Lease was read too early.
    """
    leases = _leases(index, names)
    if not leases or not all(lease.lapsed(index.snapshot.current_at(Lease)) for lease in leases):
        return None
    return None if leases[-1].lapsed(last_act()) else leases[-1]


def lease_is_held(index: Index, names: Collection[str]) -> bool:
    at = index.snapshot.current_at(Lease)
    return any(lease.spec.renew_time and not lease.lapsed(at) for lease in _leases(index, names))


def last_bound_at(index: Index, scheduler: str) -> datetime:
    """When the scheduler of this name last bound a pod. What a replay binds does not count."""
    return _last_bindings(index.origin).get(scheduler, LONG_AGO)


@per_index
def _last_bindings(index: Index) -> Mapping[str, datetime]:
    last: dict[str, datetime] = {}
    for pod in index.snapshot.all(Pod):
        scheduled = pod.status.condition("PodScheduled") if pod.spec.node_name else None
        time, owner = scheduled and scheduled.last_transition_time, pod.controller
        # The kubelet writes that condition too, on a static pod.
        if time and time > last.get(pod.spec.scheduler_name, LONG_AGO) and not (owner and owner.kind == Node.KIND):
            last[pod.spec.scheduler_name] = time
    return last


def unrenewed_for(index: Index, lease: Lease) -> str:
    now = index.snapshot.current_at(Lease)
    return duration(now - (lease.spec.renew_time or now))


def lease_health(index: Index, name: str, lease_names: Collection[str], last_act: LastAct) -> SchedulerHealth:
    if lease := lapsed_lease(index, lease_names, last_act):
        evidence = f"Its Lease was last renewed {unrenewed_for(index, lease)} ago"
        return SchedulerHealth(name, False, evidence, lease=lease.ref)
    if renewed := [lease for lease in _leases(index, lease_names) if lease.spec.renew_time]:
        if not lease_is_held(index, lease_names):
            return SchedulerHealth(name, None, "Its Lease is old, but it has been at work since")
        return SchedulerHealth(name, True, "Its Lease is current", lease=renewed[-1].ref)
    known = index.snapshot.known(Lease)
    return SchedulerHealth(name, None, "It has no Lease to judge by" if known else "Leases were not read")


def _leases(index: Index, names: Collection[str]) -> list[Lease]:
    named = (lease for lease in index.snapshot.all(Lease) if lease.name in names)
    return sorted(named, key=lambda lease: lease.spec.renew_time or LONG_AGO)
