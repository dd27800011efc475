"""Finds the queues that a name stands for, and those that a namespace uses."""

from collections.abc import Iterator

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.lookup import Pasted
from dashboard.diagnosis.schedulers.kueue.state import tree_of
from dashboard.diagnosis.schedulers.volcano.case import volcano_queue_of
from dashboard.model.kueue import Cohort, LocalQueue
from dashboard.model.meta import Object, make_ref
from dashboard.model.volcano import VolcanoQueue
from dashboard.queries.errors import QueryError
from dashboard.queries.scope import Scope


def known_refs(index: Index, scope: Scope, *kinds: type[Object], name: str | None = None) -> list[str]:
    """The refs of the objects of these kinds, or of those that have the name, however it was pasted."""
    pasted = None if name is None else Pasted.of(name)
    return [
        make_ref(kind.KIND, namespace, own)
        for kind in kinds
        for namespace, own in _names(index, kind)
        if scope.sees(namespace)
        and (pasted is None or (pasted.name == own.lower() and pasted.allows(kind.KIND, kind.GROUP, namespace)))
    ]


def through_local_queue(index: Index, scope: Scope, name: str) -> dict[str, str]:
    """By the ref of each LocalQueue of that name, the ref of the ClusterQueue to which they all lead."""
    refs = set(known_refs(index, scope, LocalQueue, name=name))
    found = {q.ref: f"ClusterQueue/{q.spec.cluster_queue}" for q in index.snapshot.all(LocalQueue) if q.ref in refs}
    if len(set(found.values())) > 1:
        example = next(iter(found)).partition("/")[2]
        raise QueryError(f"{len(found):,} LocalQueues are named {name!r}. Give the namespace too, as in {example}.")
    return found


def used_by(index: Index, scope: Scope) -> set[str]:
    """The ClusterQueues and Volcano Queues to which the namespaces of the Scope send jobs."""
    local = (queue for queue in index.snapshot.all(LocalQueue) if scope.sees(queue.namespace))
    gangs = (job for job in index.jobs if scope.sees(job.namespace) and index.binder_of(job).QUEUE_KIND is VolcanoQueue)
    return {f"ClusterQueue/{q.spec.cluster_queue}" for q in local} | {f"Queue/{volcano_queue_of(job)}" for job in gangs}


def _names(index: Index, kind: type[Object]) -> Iterator[tuple[str, str]]:
    if kind is Cohort:
        return (("", name) for name in tree_of(index).cohorts)
    return ((obj.namespace, obj.name) for obj in index.snapshot.all(kind))
