"""A file does not say which kinds were listed, so that is inferred from its objects."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial

from dashboard.model.core import Event, Lease, Namespace, Node
from dashboard.model.devices import DEVICE_KINDS
from dashboard.model.groups import Group, NativePodGroup
from dashboard.model.kinds import KINDS
from dashboard.model.kueue import MULTIKUEUE, ClusterQueue, Cohort, LocalQueue, ResourceFlavor, Workload
from dashboard.model.meta import Object
from dashboard.model.owners import BatchJob, Owner, Replicated
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Coverage, Malformed, Snapshot, Source, State, by_key
from dashboard.model.volcano import VolcanoQueue
from dashboard.sources.file_time import leases_listed_at, newest_time

NO_TIME = datetime.fromtimestamp(0, UTC)
"""`now` for manifests, which hold no timestamp."""

_READ = Coverage(State.READ)
_UNKNOWN = Coverage(State.NOT_IN_INPUT)
_ONE_PAGE = Coverage(
    State.PARTIAL, note="The input holds a page of a longer list (metadata.continue is set); `kubectl get` joins them."
)


def infer_snapshot(
    objects: Iterable[Object], source: Source, malformed: Iterable[Malformed] = (), paged: Collection[type[Object]] = ()
) -> Snapshot:
    """`paged` are the kinds that came in a page of a longer list."""
    snapshot = Snapshot(NO_TIME, source, by_key(objects), {}, tuple(malformed))
    devices_left_out = cache(partial(_devices_were_left_out, snapshot))
    kinds = {kind: _ONE_PAGE if kind in paged else _coverage(snapshot, kind, devices_left_out) for kind in KINDS}
    now = newest_time(snapshot) or NO_TIME
    if (listed := leases_listed_at(snapshot, now)) < now:
        kinds[Lease] = replace(kinds[Lease], stale_since=listed)
    return replace(snapshot, now=now, kinds=kinds)


def _coverage(snapshot: Snapshot, kind: type[Object], devices_left_out: Callable[[], bool]) -> Coverage:
    listing = snapshot.get(Namespace, "kube-system") is not None
    if snapshot.all(kind) or any(bad.kind is kind for bad in snapshot.malformed):
        if kind is Pod and not listing:
            return Coverage(State.PARTIAL, note="The input is not a listing of the whole cluster.")
        if kind is Workload and _workloads_are_missing(snapshot):
            namespaces = frozenset(workload.namespace for workload in snapshot.all(Workload) if listing)
            return Coverage(State.PARTIAL, namespaces, "Queues count more Workloads than the input holds.")
        return _READ
    if not listing or kind in (ClusterQueue, LocalQueue, ResourceFlavor, VolcanoQueue):
        return _UNKNOWN
    if kind in DEVICE_KINDS:
        return _UNKNOWN if devices_left_out() else _READ
    if kind is Pod:
        return _UNKNOWN if _something_shows_pods(snapshot) else _READ
    if kind is Node:
        return _READ if _schedulers_see_no_node(snapshot) else _UNKNOWN
    if kind is Workload and _workloads_are_missing(snapshot):
        return _UNKNOWN
    if kind is Cohort and any(queue.parent for queue in snapshot.all(ClusterQueue)):
        return Coverage(State.READ, note="The input has no Cohort objects, so every cohort is taken as implicit.")
    return _READ


def _workloads_are_missing(snapshot: Snapshot) -> bool:
    held: dict[str, int] = {}
    for workload in snapshot.all(Workload):
        if workload.reserved and (admission := workload.status.admission):
            held[admission.cluster_queue] = held.get(admission.cluster_queue, 0) + 1
    return any(queue.status.reserving_workloads > held.get(queue.name, 0) for queue in snapshot.all(ClusterQueue))


def _devices_were_left_out(snapshot: Snapshot) -> bool:
    """Something shows resource claims, and yet the input has no object of their API group."""
    if any(snapshot.all(kind) for kind in DEVICE_KINDS):
        return False
    owners = (owner for kind in KINDS if issubclass(kind, Owner) for owner in snapshot.all(kind))
    waiting = [pod for pod in snapshot.all(Pod) if not pod.spec.node_name]
    return (
        any(pod.spec.resource_claims for pod in snapshot.all(Pod))
        or any(each.template.spec.resource_claims for w in snapshot.all(Workload) for each in w.spec.pod_sets)
        or any(role.template.spec.resource_claims for owner in owners for role in owner.roles)
        or any("allocate all claims" in condition.message for pod in waiting for condition in pod.conditions)
    )


def _something_shows_pods(snapshot: Snapshot) -> bool:
    return any(_shows_pods(obj) for objects in snapshot.objects.values() for obj in objects.values())


def _shows_pods(obj: Object) -> bool:
    match obj:
        case BatchJob():
            return obj.status.active > 0 and obj.spec.managed_by != MULTIKUEUE
        case Replicated():
            return obj.status.replicas > 0
        case NativePodGroup():
            return bool(obj.conditions)
        case Group():
            return obj.phase in ("Scheduling", "Running", "Unknown")
        case Event():
            return obj.involved_object.kind == "Pod" or obj.reason == "SuccessfulCreate"
    return False


def _schedulers_see_no_node(snapshot: Snapshot) -> bool:
    pods = snapshot.all(Pod)
    if any(pod.bound for pod in pods) or (not pods and _something_shows_pods(snapshot)):
        return False
    return any("no nodes available to schedule pods" in c.message for pod in pods for c in pod.conditions) or any(
        "resource in cluster is overused" in event.message for event in snapshot.all(Event)
    )
