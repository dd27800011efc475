"""The Index of a changed Snapshot, which keeps what the change cannot have touched."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property

from dashboard.diagnosis.gang.nodes import fleet, node_usage, occupants_by_pod
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.kueue import state as kueue
from dashboard.diagnosis.linking import link_jobs
from dashboard.diagnosis.numa.topologies import topologies
from dashboard.diagnosis.progress import Progress, progress_of
from dashboard.model.core import ConfigMap, Namespace, Node
from dashboard.model.groups import Group
from dashboard.model.kueue import AdmissionCheck, ClusterQueue, KueueObject, LocalQueue, Workload
from dashboard.model.meta import Object
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.owners import Deployment, Owner
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Key, Snapshot
from dashboard.placement.usage import Occupant
from dashboard.whatif.edit import Target

JOB_KINDS = (Owner, Workload, Group, Pod)
_READS: Mapping[Callable[[Index], object], tuple[type[Object], ...]] = {
    fleet: (Node, Namespace),
    topologies: (NodeResourceTopology,),
}
"""Look-ups that last as long as no object of these kinds changes."""
_KUEUE_READS = (KueueObject, Workload, ConfigMap, Deployment)
_KUEUE_STATE = (kueue.settings_of, kueue.tree_of, kueue.usage_of)
"""They hold each other's parts, so they are kept or dropped together."""


class Successor(Index):
    """No link crosses a namespace, so only those in which a job's object changed are linked again."""

    def __init__(self, previous: Index, snapshot: Snapshot, changed: Collection[Target]) -> None:
        super().__init__(snapshot)
        namespaces = {target.namespace for target in changed if issubclass(target.kind, JOB_KINDS)}
        kept = [job for job in previous.jobs if job.namespace not in namespaces]
        # A job whose objects are the very same stays the same Job, so that what is known of it still holds.
        known = {_identity(job): job for job in previous.jobs if job.namespace in namespaces}
        linked = link_jobs(_within(snapshot, namespaces)) if namespaces else ()
        self.jobs = (*kept, *(known.get(_identity(job), job) for job in linked))
        self._known = previous.progress if _progress_carries_over(previous.snapshot, snapshot, changed) else {}
        self._inherit(previous, changed)

    @cached_property
    def progress(self) -> Mapping[Job, Progress]:
        return {job: self._known.get(job) or progress_of(self.snapshot, job) for job in self.jobs}

    def _inherit(self, previous: Index, changed: Collection[Target]) -> None:
        """Counting every pod again is most of the cost of an Index, so the nodes' usage is carried over and amended."""
        kinds = {target.kind for target in changed}
        for compute, reads in _READS.items():
            if kinds.isdisjoint(reads):
                self._seed(compute, compute(previous))
        if not any(issubclass(kind, _KUEUE_READS) for kind in kinds):
            keys = ((inspect.unwrap(compute),) for compute in _KUEUE_STATE)
            self.memo |= {key: previous.memo[key] for key in keys if key in previous.memo}
        occupants, removed, added = dict(occupants_by_pod(previous)), [], []
        for target in (target for target in changed if target.kind is Pod):
            old, new = (each.get(Pod, target.name, target.namespace) for each in (previous.snapshot, self.snapshot))
            if id(old) in occupants:
                removed.append(occupants.pop(id(old)))
            if new and new.holds_room:
                added.append(occupants.setdefault(id(new), Occupant.of(new)))
        self._seed(occupants_by_pod, occupants)
        if kinds.isdisjoint(_READS[fleet]):
            self._seed(node_usage, node_usage(previous).changed(added, removed))

    def _seed(self, compute: Callable[[Index], object], result: object) -> None:
        self.memo[(inspect.unwrap(compute),)] = result


def _identity(job: Job) -> tuple[object, ...]:
    return job.shares_group, job.membership, job.absent_owner, *map(id, job.objects)


def _within(snapshot: Snapshot, namespaces: Collection[str]) -> Snapshot:
    objects: dict[type[Object], Mapping[Key, Object]] = {
        kind: {key: obj for key, obj in found.items() if key[0] in namespaces}
        for kind, found in snapshot.objects.items()
        if issubclass(kind, JOB_KINDS)
    }
    return replace(snapshot, objects=objects)


def _progress_carries_over(before: Snapshot, after: Snapshot, changed: Collection[Target]) -> bool:
    """Beyond a job's own objects, `progress_of` reads only these."""
    return (
        before.kinds == after.kinds
        and not any(target.kind is AdmissionCheck for target in changed)
        and all(bool(before.all(kind)) == bool(after.all(kind)) for kind in (ClusterQueue, LocalQueue, Workload))
    )
