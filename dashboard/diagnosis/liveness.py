"""Whether a scheduler is alive. A missing Lease proves nothing, so that is neither up nor down."""

from collections.abc import Collection
from dataclasses import dataclass

from dashboard.diagnosis.index import LONG_AGO, Index
from dashboard.model.core import Lease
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


def lapsed_lease(index: Index, names: Collection[str]) -> Lease | None:
    """The last renewed of the Leases with these names, if none of them is held any more."""
    leases = _leases(index, names)
    return leases[-1] if leases and all(lease.lapsed(index.snapshot.current_at(Lease)) for lease in leases) else None


def unrenewed_for(index: Index, lease: Lease) -> str:
    now = index.snapshot.current_at(Lease)
    return duration(now - (lease.spec.renew_time or now))


def lease_health(index: Index, name: str, lease_names: Collection[str]) -> SchedulerHealth:
    if lease := lapsed_lease(index, lease_names):
        evidence = f"Its Lease was last renewed {unrenewed_for(index, lease)} ago"
        return SchedulerHealth(name, False, evidence, lease=lease.ref)
    if renewed := [lease for lease in _leases(index, lease_names) if lease.spec.renew_time]:
        return SchedulerHealth(name, True, "Its Lease is current", lease=renewed[-1].ref)
    known = index.snapshot.known(Lease)
    return SchedulerHealth(name, None, "It has no Lease to judge by" if known else "Leases were not read")


def _leases(index: Index, names: Collection[str]) -> list[Lease]:
    named = (lease for lease in index.snapshot.all(Lease) if lease.name in names)
    return sorted(named, key=lambda lease: lease.spec.renew_time or LONG_AGO)
