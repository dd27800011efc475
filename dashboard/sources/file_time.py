"""When a file was made. It lists its kinds at different times, and its timestamps come from many clocks."""

from collections.abc import Iterator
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
    newest = max(filter(None, _by_the_control_plane(snapshot)), default=None)
    by_nodes = filter(None, _by_nodes(snapshot))
    if renewed := _last_renewal(snapshot):
        newest = max(newest or renewed, renewed)
        by_nodes = filter((newest + _BETWEEN_RENEWALS).__ge__, by_nodes)
    return max(filter(None, (newest, max(by_nodes, default=None))), default=None)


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


def _by_the_control_plane(snapshot: Snapshot) -> Iterator[datetime | None]:
    for kind, objects in snapshot.objects.items():
        if kind is Event:
            continue
        for obj in objects.values():
            yield obj.metadata.creation_timestamp
            if kind is not Pod and kind is not Node:
                for condition in obj.conditions:
                    yield condition.last_transition_time
    for event in snapshot.all(Event):
        yield event.created
        if not _is_a_kubelets(event):
            yield from (event.last_timestamp, event.event_time)
    for pod in snapshot.all(Pod):
        if scheduled := pod.status.condition("PodScheduled"):
            yield scheduled.last_transition_time


def _by_nodes(snapshot: Snapshot) -> Iterator[datetime | None]:
    for obj in (*snapshot.all(Node), *snapshot.all(Pod)):
        for condition in obj.conditions:
            yield condition.last_transition_time
    for event in filter(_is_a_kubelets, snapshot.all(Event)):
        yield from (event.last_timestamp, event.event_time)
    yield from _renewals(snapshot, nodes=None)


def _is_a_kubelets(event: Event) -> bool:
    return "kubelet" in (event.source.component, event.reporting_component)
