"""When a file was made. It lists its kinds at different times, and its timestamps come from many clocks."""

from datetime import datetime, timedelta
from statistics import median_low

from dashboard.model.core import Event, Lease, Node
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Snapshot

SLOWEST_DUMP = timedelta(minutes=5)
_NODE_LEASES = "kube-node-lease"
_BETWEEN_RENEWALS = timedelta(seconds=15)


def newest_time(snapshot: Snapshot) -> datetime | None:
    """Never `deletionTimestamp` or `requeueAt`, which lie ahead, nor the word of one node whose clock is fast."""
    trusted, by_nodes = _timestamps(snapshot)
    if renewed := _last_renewal(snapshot):
        trusted.append(renewed)
        latest = max(trusted) + _BETWEEN_RENEWALS
        by_nodes = [time for time in by_nodes if time <= latest]
    return max(trusted + by_nodes, default=None)


def leases_listed_at(snapshot: Snapshot, now: datetime) -> datetime:
    """The time at which to judge them. A Lease that is being renewed shows it, but one alone may have lapsed."""
    renewed = _last_renewal(snapshot)
    if renewed is None:
        return now
    borne_out = sum(abs(time - renewed) <= _BETWEEN_RENEWALS for time in _renewals(snapshot, nodes=None)) > 1
    return renewed if borne_out else max(renewed, now - SLOWEST_DUMP)


def _last_renewal(snapshot: Snapshot) -> datetime | None:
    """By the surest clock: the API server's, or that of most nodes, or else the controllers' own."""
    servers = (lease for lease in snapshot.all(Lease) if "apiserver.kubernetes.io/identity" in lease.labels)
    if times := [lease.spec.renew_time for lease in servers if lease.spec.renew_time]:
        return max(times)
    beats = _renewals(snapshot, nodes=True)
    controllers = sorted(_renewals(snapshot, nodes=False))
    # Nodes that are down make the median early, so two controllers that agree count too.
    return max([median_low(beats), *controllers[-2:-1]]) if len(beats) > 1 else max(controllers, default=None)


def _renewals(snapshot: Snapshot, nodes: bool | None) -> list[datetime]:
    leases = (lease for lease in snapshot.all(Lease) if nodes in (None, lease.namespace == _NODE_LEASES))
    return [lease.spec.renew_time for lease in leases if lease.spec.renew_time]


def _timestamps(snapshot: Snapshot) -> tuple[list[datetime], list[datetime]]:
    """Those that the control plane wrote, and those that a node may have."""
    trusted: list[datetime | None] = []
    by_nodes: list[datetime | None] = [*_renewals(snapshot, nodes=None)]
    for kind, objects in snapshot.objects.items():
        trusted += [obj.metadata.creation_timestamp for obj in objects.values()]
        conditions = [condition for obj in objects.values() for condition in obj.conditions]
        if kind is Pod:
            by_nodes += [each.last_transition_time for each in conditions if each.type != "PodScheduled"]
            conditions = [each for each in conditions if each.type == "PodScheduled"]
        (by_nodes if kind is Node else trusted).extend([each.last_transition_time for each in conditions])
    for event in snapshot.all(Event):
        own = "kubelet" in (event.source.component, event.reporting_component)
        (by_nodes if own else trusted).extend((event.last_timestamp, event.event_time))
    return list(filter(None, trusted)), list(filter(None, by_nodes))
