"""Whether each scheduler is alive. A missing Lease or Deployment proves nothing, so that is neither up nor down."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from dashboard.diagnosis.codes import Trait
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.nodefit.profile import profile_of, profiles
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.submission_checks import LEASE as KUEUE_LEASE
from dashboard.diagnosis.schedulers.volcano.health import volcano_health
from dashboard.model.core import Lease
from dashboard.model.kueue import ClusterQueue
from dashboard.model.pod import DEFAULT_SCHEDULER
from dashboard.model.words import duration


@dataclass(frozen=True, slots=True)
class SchedulerHealth:
    name: str
    """As in `Verdict.scheduler`."""
    up: bool | None
    evidence: str
    pending: int = 0


def scheduler_health(report: Report) -> list[SchedulerHealth]:
    """Of every scheduler that is configured or that a pending job names. Those that are down come first."""
    index = report.index
    pending = Counter(verdict.scheduler for verdict in report.verdicts)
    faults = {v.scheduler: v.cause.type for v in report.verdicts if v.cause.has(Trait.OUTAGE)}
    found = []
    configured = list(_configured(index))
    for name in dict.fromkeys([*configured, *pending]):
        health = _own_signs(index, name)
        if name in faults and health.up is not False:
            # A name that only pods know may be a typing mistake, which is no outage.
            real = name in (*configured, DEFAULT_SCHEDULER)
            health = SchedulerHealth(name, False if real else None, faults[name].title)
        found.append(replace(health, pending=pending[name]))
    return sorted(found, key=lambda health: health.up is not False)


def _configured(index: Index) -> Iterator[str]:
    snapshot = index.snapshot
    if snapshot.all(ClusterQueue):
        yield "kueue"
    if volcano_health(index):
        yield "volcano"
    yield from profiles(index)
    if any(lease.name == "kube-scheduler" for lease in snapshot.all(Lease)):
        yield DEFAULT_SCHEDULER


@per_index
def _own_signs(index: Index, name: str) -> SchedulerHealth:
    if name == "volcano":
        return _volcano(index)
    profile = profile_of(index, name)
    wanted = {"kueue": KUEUE_LEASE, DEFAULT_SCHEDULER: "kube-scheduler"}.get(name, profile.lease if profile else name)
    snapshot, now = index.snapshot, index.snapshot.current_at(Lease)
    renewals = {lease.spec.renew_time: lease for lease in snapshot.all(Lease) if lease.name == wanted}
    renewed = max(filter(None, renewals), default=None)
    if renewed is None:
        return SchedulerHealth(
            name, None, "It has no Lease to judge by" if snapshot.known(Lease) else "Leases were not read"
        )
    if renewals[renewed].lapsed(now):
        return SchedulerHealth(name, False, f"Its Lease was last renewed {duration(now - renewed)} ago")
    return SchedulerHealth(name, True, "Its Lease is current")


def _volcano(index: Index) -> SchedulerHealth:
    health = volcano_health(index)
    if health and health.problem:
        return SchedulerHealth("volcano", False, health.problem)
    if health and health.scheduler_ready:
        return SchedulerHealth("volcano", True, "Its scheduler is Ready")
    if health and health.heartbeat:
        return SchedulerHealth("volcano", True, "It keeps writing about its waiting groups")
    return SchedulerHealth("volcano", None, "No pod or Deployment of its scheduler was seen")
