"""What each Volcano queue deserves, holds and may have, and which of those numbers cannot be known."""

from msgspec import Struct

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.schedulers.volcano.derivation import explain_deserved
from dashboard.diagnosis.schedulers.volcano.state import (
    allocated_to,
    sees_all_usage,
    shares_of,
)
from dashboard.diagnosis.verdict import Unchecked
from dashboard.model.core import Node
from dashboard.model.pod import Pod
from dashboard.model.snapshot import State
from dashboard.model.volcano import VolcanoJob, VolcanoPodGroup, VolcanoQueue
from dashboard.quota.volcano.shares import Share
from dashboard.quota.volcano.tree import ROOT, QueueTree


class QueueShare(Struct, frozen=True):
    """One queue and resource, in scheduler units. None is not known, unless the field says otherwise."""

    queue: str
    resource: str
    deserved: Share | None
    allocated: int | None
    limit: int | None
    """Upstream's `realCapability`. Also None where `unlimited`."""
    unlimited: bool
    reserved: int | None
    """Booked by groups that have passed the enqueue gates: upstream's `inqueue`."""
    request: int | None
    borrowed: Share | None
    """Allocated above deserved. The root of a hierarchy has nobody to borrow from."""
    capability: int | None
    """None where it has none."""
    guarantee: int


class VolcanoQueues(Struct, frozen=True):
    rows: tuple[QueueShare, ...] = ()
    """By name, each parent before its children."""
    resources: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()


@per_index
def volcano_queues(index: Index) -> VolcanoQueues:
    snapshot = index.snapshot
    if not snapshot.all(VolcanoQueue):
        in_use = bool(snapshot.all(VolcanoPodGroup)) or bool(snapshot.all(VolcanoJob))
        expected = in_use or snapshot.coverage(VolcanoQueue).state is not State.NOT_IN_INPUT
        gap = unread(snapshot, "the list of Volcano queues", VolcanoQueue) if expected else None
        return VolcanoQueues(unchecked=(gap,) if gap else ())
    tree = shares_of(index).tree
    resources = _resources(tree)
    names = sorted((queue.name for queue in snapshot.all(VolcanoQueue)), key=lambda name: tree.path(name)[::-1])
    gaps = (
        unread(snapshot, "a Volcano queue's limit", Node, VolcanoQueue),
        unread(snapshot, "a Volcano queue's use", Pod, VolcanoPodGroup),
    )
    return VolcanoQueues(
        tuple(_row(index, name, resource) for name in names for resource in resources),
        resources,
        (*tree.settings.notes, *_status_note(index)),
        tuple(filter(None, gaps)),
    )


def why_deserved(index: Index, row: QueueShare) -> str:
    shares = shares_of(index)
    if row.deserved is None and shares.tree.settings.share_plugin:
        return "Its deserved share depends on Nodes, Pods, PodGroups and Queues, which were not all read."
    return explain_deserved(shares, row.queue, row.resource)


def _status_note(index: Index) -> tuple[str, ...]:
    if sees_all_usage(index) or not any(queue.status.allocated for queue in index.snapshot.all(VolcanoQueue)):
        return ()
    return ("Pods were not all read, so what each Volcano queue has allocated is taken from its status.",)


def _resources(tree: QueueTree) -> tuple[str, ...]:
    """Those that nodes offer; without Nodes, those that the queues name."""
    if tree.total is not None:
        others = {resource for resource, amount in tree.total.items() if amount}
    else:
        specs = [queue.spec for queue in tree.queues.values()]
        others = {name for spec in specs for name in (*spec.capability, *spec.deserved, *spec.guarantee.resource)}
    return ("cpu", "memory", *sorted(others - {"cpu", "memory", "pods"}))


def _row(index: Index, queue: str, resource: str) -> QueueShare:
    shares = shares_of(index)
    tree, settings, sums = shares.tree, shares.tree.settings, shares.usage[queue]
    limit, counted_all, held = tree.limit(queue, resource), sees_all_usage(index), allocated_to(index, queue)
    limit_known = index.snapshot.complete(VolcanoQueue) and (tree.total is not None or not tree.limits_need_nodes)
    follows_requests = settings.share_plugin == "proportion" or (
        settings.version < (1, 12, 0) and not settings.hierarchy
    )
    is_root = settings.hierarchy and queue == ROOT
    share_known = (limit_known or (settings.hierarchy and not is_root)) and (counted_all or not follows_requests)
    deserved = shares.deserved(queue, resource) if share_known else None
    allocated = None if held is None else held.get(resource, 0)
    return QueueShare(
        queue,
        resource,
        deserved,
        allocated,
        limit=limit.amount if limit_known and settings.share_plugin else None,
        unlimited=not settings.share_plugin or (limit_known and limit.amount is None),
        reserved=sums.inqueue.get(resource, 0) if counted_all else None,
        request=sums.request.get(resource, 0) if counted_all else None,
        borrowed=None if allocated is None or deserved is None else 0 if is_root else max(allocated - deserved, 0),
        capability=limit.capability,
        guarantee=limit.guarantee,
    )
