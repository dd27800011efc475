"""Sorts a Snapshot's objects into jobs. Links follow ownerReferences by uid and group labels, never names."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any, TypeVar

from msgspec import Struct

from dashboard.diagnosis.job import Job, Membership, kueue_group_name, membership_of, was_rejected
from dashboard.model.core import Node
from dashboard.model.groups import CoschedulingGroup, Group, NativeWorkload, PluginsPodGroup, SigsPodGroup
from dashboard.model.kinds import KINDS, kind_of
from dashboard.model.kueue import ELASTIC_GATE, Workload
from dashboard.model.meta import Named, Object, OwnerReference, make_ref
from dashboard.model.owners import LeaderWorkerSet, Owner, Replicated, SparkApplication
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Snapshot

T = TypeVar("T", bound=Object)

JOB_KINDS = (Owner, Workload, Group, Pod)
LINKED_KINDS = tuple(kind for kind in KINDS if issubclass(kind, JOB_KINDS))
_OWNER_KINDS = tuple(kind for kind in KINDS if issubclass(kind, Owner))
_GROUP_KINDS = tuple(kind for kind in KINDS if issubclass(kind, Group))
_NAME = attrgetter("metadata.name")
_SERVICES = (Replicated, LeaderWorkerSet, SparkApplication)
"""Their pods are scheduled one by one, and are one job only in a Workload or a PodGroup."""


def link_jobs(snapshot: Snapshot, only: Collection[str] | None = None) -> Iterator[tuple[str, tuple[Job, ...]]]:
    """Each namespace's jobs, whatever their state. Each pod and each Workload is in exactly one.

    Namespaces are linked one by one, so not even an owner that has none, such as a Node, joins pods of two.
    """
    found: dict[str, dict[type[Object], Sequence[Object]]] = defaultdict(dict)
    for kind in LINKED_KINDS:
        for namespace, objects in snapshot.by_namespace(kind).items():
            if only is None or namespace in only:
                found[namespace][kind] = objects
    for namespace, by_kind in found.items():
        yield namespace, _Linker(snapshot, by_kind).jobs()


class _Lineage(Struct, frozen=True, gc=False):
    owners: tuple[Owner, ...] = ()
    """Those at hand, nearest first."""
    beyond: OwnerReference | None = None
    """Where the chain leaves the objects at hand."""
    uids: tuple[str, ...] = ()


_NO_LINEAGE = _Lineage()


class _Draft(Struct, gc=False):
    namespace: str
    workload: Workload | None = None
    group: Group | None = None
    membership: Membership | None = None
    absent_owner: OwnerReference | None = None
    owners: dict[str, Owner] = {}
    children: dict[str, Owner] = {}
    pods: list[Pod] = []
    adopted: _Lineage = _NO_LINEAGE
    grows: bool = False
    """Its Workload is the pending slice of an elastic job that runs."""

    @property
    def tops(self) -> Collection[str]:
        absent = self.absent_owner
        return [make_ref(absent.kind, self.namespace, absent.name)] if absent else self.owners

    def adopt(self, lineage: _Lineage) -> None:
        # An owner's pods all share one lineage, and come one after another.
        if lineage.owners and lineage is not self.adopted:
            self.adopted = lineage
            *children, top = lineage.owners
            self.owners[top.ref] = top
            for child in children:
                self.children[child.ref] = child


class _Linker:
    def __init__(self, snapshot: Snapshot, objects: Mapping[type[Object], Sequence[Any]]) -> None:
        """`objects` are those of one namespace."""
        self._snapshot, self._objects = snapshot, objects
        self._drafts: dict[Hashable, _Draft] = {}
        self._lineages: dict[tuple[str, OwnerReference], _Lineage] = {}
        self._own_lineages: dict[int, _Lineage] = {}
        self._workload_of: dict[str, _Draft] = {}
        self._groups_of: dict[str, list[Membership]] = defaultdict(list)
        self._homes: dict[Hashable, _Draft] = {}
        makers = (pod.controller for pod in self._all(Pod) if was_rejected(pod))
        # A Node's static pods are no replicas of each other.
        self._rejecting = {maker.uid for maker in makers if maker and maker.kind != Node.KIND}

    def jobs(self) -> tuple[Job, ...]:
        groups = self._all(*_GROUP_KINDS)
        for group in groups:
            if (owner := _first_owner(group)) and not isinstance(group, NativeWorkload):
                self._groups_of[owner.uid].append(Membership(type(group), group.name))
        self._add_workloads()
        # Kueue's jobs claim their PodGroups first, so that the rest of a group's pods join the same job.
        owners = [owner for owner in self._all(*_OWNER_KINDS) if not self._add_to_workload(owner)]
        pods = [pod for pod in self._all(Pod) if not self._add_pod_to_workload(pod)]
        for pod in pods:
            self._add_pod(pod)
        joined: dict[int, list[_Draft]] = defaultdict(list)
        for draft in self._drafts.values():
            for top in draft.owners.values():
                joined[id(top)].append(draft)
        for other in owners:
            self._add_owner(other, joined)
        self._add_groups(groups)
        self._split_slices()
        claims = Counter(id(draft.group) for draft in self._drafts.values() if draft.workload)
        tops = Counter(top for draft in self._drafts.values() if not draft.grows for top in draft.tops)
        shared = {top for top, count in tops.items() if count > 1}
        return tuple(
            _finish(d, d.group is not None and claims[id(d.group)] > 1, d.grows or not shared.isdisjoint(d.tops))
            for d in self._drafts.values()
        )

    def _all(self, *kinds: type[T]) -> list[T]:
        return [obj for kind in kinds for obj in self._objects.get(kind, ())]

    def _add_workloads(self) -> None:
        # An owner that has several is joined to the newest that has not finished.
        for workload in sorted(self._all(Workload), key=_staleness):
            draft = self._draft(workload.ref, workload.namespace)
            draft.workload = workload
            for owner in workload.metadata.owner_references:
                if owner.kind == "Pod":
                    self._workload_of[owner.uid or make_ref(owner.kind, draft.namespace, owner.name)] = draft
                elif owner == _first_owner(workload) or owner.kind == LeaderWorkerSet.KIND:
                    self._link_owner(draft, owner)

    def _split_slices(self) -> None:
        """An elastic job runs on its admitted slice while a larger one waits. Only the gated pods wait with that."""
        for workload in self._all(Workload):
            if workload.replaces and not workload.reserved and not workload.finished:
                new, old = self._drafts[workload.ref], self._drafts.get(f"Workload/{workload.replaces}")
                if old and old.workload and old.workload.reserved:
                    old.owners, old.children, new.grows = dict(new.owners), dict(new.children), True
                    old.group, old.membership, new.group, new.membership = new.group, new.membership, None, None
                    gated = {id(pod) for pod in new.pods if Named(ELASTIC_GATE) in pod.spec.scheduling_gates}
                    old.pods += [pod for pod in new.pods if id(pod) not in gated]
                    new.pods = [pod for pod in new.pods if id(pod) in gated]

    def _link_owner(self, draft: _Draft, owner: OwnerReference) -> None:
        lineage = self._lineage(draft.namespace, owner)
        if not lineage.owners:
            draft.absent_owner = owner
        if owner.kind == LeaderWorkerSet.KIND:
            draft.adopt(lineage)  # it has a Workload for each group, and its pods say which is theirs
        else:
            self._workload_of[lineage.uids[0]] = draft

    def _add_to_workload(self, owner: Owner) -> bool:
        lineage = self._own_lineages.get(id(owner)) or self._own_lineage(owner)
        draft = self._workload_in(lineage)
        if draft:
            draft.adopt(lineage)
            for membership in self._named_by(owner, lineage):
                self._join(draft, membership)
        return draft is not None

    def _add_pod_to_workload(self, pod: Pod) -> bool:
        lineage = self._lineage_above(pod)
        if name := kueue_group_name(pod):
            draft: _Draft | None = self._draft(f"Workload/{pod.namespace}/{name}", pod.namespace)
        else:
            draft = self._workload_of.get(pod.metadata.uid or pod.ref) or self._workload_in(lineage)
            if draft is None and (driver := self._pod_above(pod.namespace, lineage)):
                draft = self._workload_in(self._lineage_above(driver))
        if draft:
            draft.pods.append(pod)
            if lineage.owners and isinstance(lineage.owners[-1], LeaderWorkerSet):
                draft.adopt(lineage)
            if membership := membership_of(pod.metadata, pod.spec):
                self._join(draft, membership)
        return draft is not None

    def _add_pod(self, pod: Pod) -> None:
        lineage = self._lineage_above(pod)
        membership = membership_of(pod.metadata, pod.spec) or self._only_group_in(lineage)
        draft = self._gang(pod.namespace, membership) if membership else None
        if draft is None:
            top = lineage.owners[-1] if lineage.owners else None
            if top and (membership or not isinstance(top, _SERVICES) or lineage.uids[0] in self._rejecting):
                key: Hashable = (top.GROUP, top.ref)
            elif lineage.beyond and (membership or lineage.beyond.uid in self._rejecting):
                key = lineage.beyond.uid
            elif membership:
                key = (pod.namespace, membership)
            else:
                key, lineage = pod.ref, _NO_LINEAGE
            draft = self._draft(key, pod.namespace)
            draft.membership = draft.membership or membership
        draft.pods.append(pod)
        draft.adopt(lineage)

    def _add_owner(self, owner: Owner, joined: dict[int, list[_Draft]]) -> None:
        """`joined` has the gangs that each owner's pods are in, which its templates need not name."""
        lineage = self._own_lineage(owner)
        top = lineage.owners[-1]
        if isinstance(top, _SERVICES) and not top.suspended:
            return  # it joins a job only through its pods or its PodGroup
        named = list(self._named_by(owner, lineage))
        gangs = [gang for membership in named if (gang := self._gang(owner.namespace, membership))]
        if not gangs:
            gangs = joined.get(id(top)) or [self._draft((top.GROUP, top.ref), owner.namespace)]
        for draft in gangs:
            draft.adopt(lineage)
            draft.membership = draft.membership or next(iter(named), None)

    def _add_groups(self, groups: list[Group]) -> None:
        claimed = {id(draft.group): draft for draft in self._drafts.values()}
        for group in groups:
            if isinstance(group, NativeWorkload) and not group.spec.pod_groups:
                continue
            owner = _first_owner(group)
            lineage = self._lineage(group.namespace, owner) if owner else _NO_LINEAGE
            draft = claimed.get(id(group)) or self._workload_in(lineage)
            if draft is None or draft.group not in (None, group):
                draft = self._draft((group.GROUP, group.ref), group.namespace)
            draft.group = group
            if not draft.owners and not draft.workload:
                draft.adopt(lineage)
                if not lineage.owners and owner and owner.kind not in ("Pod", "Workload"):
                    draft.absent_owner = owner

    def _draft(self, key: Hashable, namespace: str) -> _Draft:
        return self._drafts.get(key) or self._drafts.setdefault(key, _Draft(namespace))

    def _gang(self, namespace: str, membership: Membership) -> _Draft | None:
        """The job of that gang, or None if its PodGroup is not at hand."""
        group = self._group(namespace, membership)
        if group is None and membership.kind is not None:
            return None
        key = _gang_key(namespace, membership, group)
        home = self._homes.get(key)
        if home is None:
            home = self._draft(key, namespace)
            self._join(home, membership)
        return home

    def _join(self, draft: _Draft, membership: Membership) -> None:
        group = self._group(draft.namespace, membership)
        if draft.group is None:
            draft.membership, draft.group = membership, group
        if group or membership.kind is None:
            self._homes.setdefault(_gang_key(draft.namespace, membership, group), draft)

    def _group(self, namespace: str, membership: Membership) -> Group | None:
        if membership.kind is None:
            return None
        kinds: list[type[Group]] = [membership.kind]
        if issubclass(membership.kind, CoschedulingGroup):
            # Pods that carry the label of scheduler-plugins' other API group are meant for this group all the same.
            kinds += [PluginsPodGroup, SigsPodGroup]
        return next((g for kind in kinds if (g := self._snapshot.get(kind, membership.name, namespace))), None)

    def _named_by(self, owner: Owner, lineage: _Lineage) -> Iterator[Membership]:
        for role in owner.roles:
            if membership := membership_of(role.template.metadata, role.template.spec):
                yield membership
        for uid in lineage.uids:
            yield from self._groups_of.get(uid, ())

    def _only_group_in(self, lineage: _Lineage) -> Membership | None:
        owned = [membership for uid in lineage.uids for membership in self._groups_of.get(uid, ())]
        return owned[0] if len(owned) == 1 else None

    def _workload_in(self, lineage: _Lineage) -> _Draft | None:
        for uid in lineage.uids:
            if draft := self._workload_of.get(uid):
                return draft
        return None

    def _pod_above(self, namespace: str, lineage: _Lineage) -> Pod | None:
        """The pod that controls the top of this lineage, as a Spark driver does its executors."""
        ref = lineage.beyond
        pod = self._snapshot.get(Pod, ref.name, namespace) if ref and ref.kind == Pod.KIND else None
        return pod if ref and pod and pod.uid == ref.uid else None

    def _own_lineage(self, owner: Owner) -> _Lineage:
        above = self._lineage_above(owner)
        return _Lineage((owner, *above.owners), above.beyond, (owner.uid or owner.ref, *above.uids))

    def _lineage_above(self, obj: Object) -> _Lineage:
        controller = obj.controller
        return self._lineage(obj.metadata.namespace, controller) if controller else _NO_LINEAGE

    def _lineage(self, namespace: str, ref: OwnerReference) -> _Lineage:
        key = (namespace, ref)
        if (lineage := self._lineages.get(key)) is None:
            # Stored before the walk, which ends a circle of owners.
            lineage = self._lineages[key] = _Lineage((), ref, (ref.uid,))
            kind = kind_of(ref.api_version, ref.kind)
            owner = self._snapshot.get(kind, ref.name, namespace) if kind else None
            if isinstance(owner, Owner) and owner.uid == ref.uid:
                lineage = self._lineages[key] = self._own_lineages[id(owner)] = self._own_lineage(owner)
        return lineage


def _gang_key(namespace: str, membership: Membership, group: Group | None) -> Hashable:
    return namespace, group.GROUP if group else "", membership.name, membership.part


def _first_owner(obj: Object) -> OwnerReference | None:
    return obj.controller or next(iter(obj.metadata.owner_references), None)


def _staleness(workload: Workload) -> tuple[bool, float]:
    created = workload.created
    return not workload.finished, created.timestamp() if created else 0


def _by_ref(owners: dict[str, Owner]) -> tuple[Owner, ...]:
    return tuple(owners.values() if len(owners) < 2 else map(owners.__getitem__, sorted(owners)))


def _finish(draft: _Draft, shares_group: bool, shares_owner: bool) -> Job:
    return Job(
        draft.namespace,
        _by_ref(draft.owners),
        _by_ref(draft.children),
        draft.absent_owner,
        draft.workload,
        draft.group,
        draft.membership,
        tuple(sorted(draft.pods, key=_NAME)),
        shares_group,
        shares_owner,
    )
