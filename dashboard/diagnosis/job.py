"""A job as people know it: an owner, its Workload, its PodGroup and its pods, whichever of them exist."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from dashboard.diagnosis.roles import roles_of
from dashboard.diagnosis.sizing import is_live, minimum_of
from dashboard.model import kueue, volcano
from dashboard.model.groups import (
    CoschedulingGroup,
    Group,
    NativePodGroup,
    NativeWorkload,
    PluginsPodGroup,
    SigsPodGroup,
)
from dashboard.model.kinds import KINDS, kind_of
from dashboard.model.meta import Object, ObjectMeta, OwnerReference, make_ref
from dashboard.model.owners import BatchJob, LeaderWorkerSet, Owner, Replicated, Role
from dashboard.model.pod import DEFAULT_SCHEDULER, Pod, PodSpec
from dashboard.model.sentence import Mention

PLUGINS_LABEL = "scheduling.x-k8s.io/pod-group"
SIGS_LABEL = "pod-group.scheduling.sigs.k8s.io"
GROUP_LABELS: dict[type[CoschedulingGroup], str] = {PluginsPodGroup: PLUGINS_LABEL, SigsPodGroup: SIGS_LABEL}
KOORDINATOR_NAME = "gang.scheduling.koordinator.sh/name"
GROUP_INDEX = "leaderworkerset.sigs.k8s.io/group-index"
KUBELET_REJECTIONS = ("TopologyAffinityError", "SMTAlignmentError", "UnexpectedAdmissionError")
_NAMED_BY_ANNOTATION = [kind for kind in KINDS if issubclass(kind, Group) and kind.NAMED_BY_ANNOTATION]


class Membership(Struct, frozen=True):
    """The gang that a pod or a template names, whether or not it exists."""

    kind: type[Group] | None
    """None for a Koordinator gang that is declared by annotations alone."""
    name: str
    part: tuple[str, str] = ("", "")
    """In Kubernetes 1.35, the pod group and replica key within the Workload."""


def membership_of(meta: ObjectMeta, spec: PodSpec) -> Membership | None:
    for kind in _NAMED_BY_ANNOTATION if meta.annotations else ():
        if name := meta.annotations.get(kind.NAMED_BY_ANNOTATION):
            return Membership(kind, name)
    if name := meta.labels.get(PLUGINS_LABEL):
        return Membership(PluginsPodGroup, name)
    if name := meta.labels.get(SIGS_LABEL):
        return Membership(SigsPodGroup, name)
    if name := meta.annotations.get(KOORDINATOR_NAME):
        return Membership(None, name)
    if spec.scheduling_group:
        return Membership(NativePodGroup, spec.scheduling_group.pod_group_name)
    if ref := spec.workload_ref:
        return Membership(NativeWorkload, ref.name, (ref.pod_group, ref.pod_group_replica_key))
    return None


def counts_in(group: CoschedulingGroup, meta: ObjectMeta) -> bool:
    return GROUP_LABELS[type(group)] in meta.labels or KOORDINATOR_NAME in meta.annotations


def kueue_group_name(pod: Pod) -> str:
    meta = pod.metadata
    return meta.labels.get(kueue.POD_GROUP_NAME) or meta.annotations.get(kueue.POD_GROUP_NAME, "")


def was_rejected(pod: Pod) -> bool:
    return pod.status.phase == "Failed" and pod.status.reason in KUBELET_REJECTIONS


def _is_owned_by(obj: Object, owner: Object) -> bool:
    return any(each.uid == owner.uid for each in obj.metadata.owner_references)


class JobId(NamedTuple):
    """Names one job in every Snapshot of a cluster. It holds no uid, so a job that is submitted again keeps it."""

    namespace: str
    kind: str
    """With its API group, as in `Job.batch`."""
    name: str

    @classmethod
    def of(cls, obj: Object) -> "JobId":
        return cls(obj.namespace, f"{obj.KIND}.{obj.GROUP}".rstrip("."), obj.name)

    @classmethod
    def of_owner(cls, namespace: str, owner: OwnerReference) -> "JobId":
        return cls(namespace, f"{owner.kind}.{owner.api_version.rpartition('/')[0]}".rstrip("."), owner.name)

    def __str__(self) -> str:
        return make_ref(self.kind, self.namespace, self.name)


class Job(Struct, frozen=True, eq=False, gc=False):
    """One job in one Snapshot, equal only to itself. Its `id` finds it in another."""

    namespace: str
    owners: tuple[Owner, ...] = ()
    """The top owners at hand. Several where separate Jobs share one PodGroup."""
    children: tuple[Owner, ...] = ()
    """Owners below those, such as an MPIJob's launcher Job."""
    absent_owner: OwnerReference | None = None
    """The Workload's or PodGroup's owner, where it is gone, unread or of a kind that we do not know."""
    workload: kueue.Workload | None = None
    group: Group | None = None
    membership: Membership | None = None
    pods: tuple[Pod, ...] = ()
    """By name, finished ones included."""
    shares_group: bool = False
    """Another Workload's pods are in the same PodGroup, so `pods` are not all its members."""
    shares_owner: bool = False
    """Its owner has other jobs too, as a JobSet with several PodGroups does."""

    @property
    def id(self) -> JobId:
        """What its submitter made, so it does not change when a controller adds a Workload, a PodGroup or pods."""
        return next(self.ids())

    def ids(self) -> Iterator[JobId]:
        """Its `id`, then those that it has in a Snapshot where its objects are grouped otherwise."""
        owners = [JobId.of(owner) for owner in self.owners]
        if self.absent_owner:
            owners.insert(0, JobId.of_owner(self.namespace, self.absent_owner))
        # A service outlives the jobs that Kueue makes of its pods.
        if isinstance(self.owner, LeaderWorkerSet) or (self.workload and isinstance(self.owner, Replicated)):
            owners = []
        if self.pods and (name := kueue_group_name(self.pods[0])):
            yield JobId(self.namespace, f"Workload.{kueue.Workload.GROUP}", name)
        elif len(owners) == 1 and not self.shares_owner:
            yield owners[0]
        elif (made := self.workload or self.group) and len(self.pods) == 1 and _is_owned_by(made, self.pods[0]):
            yield JobId.of(self.pods[0])
        if self.workload:
            yield JobId.of(self.workload)
        if (gang := self.membership or self.group) and not self.shares_group:
            part = self.membership.part if self.membership else ()
            yield JobId(self.namespace, "PodGroup", "/".join(filter(None, (gang.name, *part))))
        yield from map(JobId.of, self.pods[:1])
        yield from owners

    @property
    def owner(self) -> Owner | None:
        return self.owners[0] if self.owners else None

    @property
    def is_lone_pod(self) -> bool:
        linked = self.owners or self.workload or self.group or self.membership
        return not linked and len(self.pods) == 1 and not kueue_group_name(self.pods[0])

    @property
    def members(self) -> tuple[Pod, ...]:
        """The pods that its group counts: not those that carry the label of scheduler-plugins' other API group."""
        if not isinstance(self.group, CoschedulingGroup):
            return self.pods
        return tuple(pod for pod in self.pods if counts_in(self.group, pod.metadata))

    @property
    def objects(self) -> tuple[Object, ...]:
        return (*self.owners, *self.children, *filter(None, (self.workload, self.group)), *self.pods)

    @property
    def refs(self) -> tuple[str, ...]:
        """The owner, its Workload and its PodGroup; with none of these, its first Pod by name."""
        refs = [owner.ref for owner in self.owners]
        if self.absent_owner:
            refs.insert(0, make_ref(self.absent_owner.kind, self.namespace, self.absent_owner.name))
        scheduled = [obj.ref for obj in (self.workload, self.group) if obj]
        if not scheduled and isinstance(self.owner, Replicated):
            # A Deployment is not a job, so the ReplicaSet and the pod say which of its pods are meant.
            return (*refs, *(obj.ref for obj in (*self.children, *self.pods[:1])))
        return (*refs, *scheduled) or (self.pods[0].ref,)

    @property
    def ref(self) -> str:
        """The one ref that stands for the job: its Workload, else its PodGroup, else its owner or first Pod."""
        return (self.workload or self.group or self.owner or self.pods[0]).ref

    @property
    def name(self) -> str:
        """What its submitter calls it. Where one object stands for several gangs, the name tells them apart."""
        if isinstance(self.owner, LeaderWorkerSet):
            # As its leader pod is named.
            if number := next((pod.labels[GROUP_INDEX] for pod in self.pods if GROUP_INDEX in pod.labels), None):
                return f"{self.owner.name}-{number}"
            return (self.workload or self.group or self.owner).name
        sole_owner = self.owner if len(self.owners) == 1 else None
        named = self.absent_owner or sole_owner or self.workload or self.group or self.membership or self.owner
        if named is None:
            return kueue_group_name(self.pods[0]) or self.pods[0].name
        if isinstance(self.group, NativeWorkload) and self.membership:
            part, replica = self.membership.part
            return "-".join(filter(None, (named.name, part if self.group.spec.pod_groups[1:] else "", replica)))
        return named.name

    @property
    def title(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def mention(self) -> Mention:
        """Its title, for a sentence about another job."""
        return Mention(self.ref, self.title)

    @property
    def created(self) -> datetime | None:
        """A service is older than the jobs that it is made of, and an elastic job than its request to grow."""
        outlives = isinstance(self.owner, Replicated | LeaderWorkerSet) or (self.shares_owner and self.workload)
        made = self.workload or self.group or next(iter(self.pods), None)
        first = made if outlives or self.owner is None else self.owner
        return (first or self.owners[0]).created

    @property
    def waiting_since(self) -> datetime | None:
        """Its eviction; if it has run, the oldest of the pods that have come since; else its creation."""
        if self.workload and self.workload.evicted and (evicted := self.workload.status.condition("Evicted")):
            return evicted.last_transition_time or self.created
        waiting = (pod.created for pod in self.pods if is_live(pod) and not pod.started)
        return min(filter(None, waiting), default=self.created) if self._has_run() else self.created

    @property
    def roles(self) -> tuple[Role, ...]:
        """The pods that its owners want, but for those meant for another gang."""
        if isinstance(self.owner, LeaderWorkerSet):
            return ()  # its StatefulSets cut across its groups
        roles = roles_of(self)
        if self.workload or len(roles) < 2:
            return tuple(roles)
        ours = [r for r in roles if membership_of(r.template.metadata, r.template.spec) in (None, self.membership)]
        return tuple(ours or roles)

    @property
    def suspended(self) -> bool:
        return any(owner.suspended for owner in self.owners)

    @property
    def kueue_gated(self) -> bool:
        return any(gate.name == kueue.ADMISSION_GATE for pod in self.pods for gate in pod.spec.scheduling_gates)

    @property
    def scheduler_name(self) -> str:
        """Of the scheduler that binds its pods."""
        if isinstance(self.owner, volcano.VolcanoJob) and not self.pods:
            return self.owner.spec.scheduler_name
        spec = self._sample_spec()
        return spec.scheduler_name if spec else DEFAULT_SCHEDULER

    @property
    def priority(self) -> int:
        if self.workload:
            return self.workload.spec.priority
        spec = self._sample_spec()
        return (spec and spec.priority) or 0

    @property
    def minimum(self) -> int:
        """How many pods must run, or have succeeded, for the job to count as started."""
        return minimum_of(self)

    @property
    def has_pod_maker(self) -> bool:
        """Whether some controller replaces a pod of it that has gone."""
        return bool(self.owners or self.absent_owner or any(pod.controller for pod in self.pods))

    @property
    def owner_is_unread(self) -> bool:
        """Whether its top owner is of a kind that is never read, so that its plans and its end cannot be seen."""
        return self.absent_owner is not None and kind_of(self.absent_owner.api_version, self.absent_owner.kind) is None

    def _has_run(self) -> bool:
        ready = self.workload.status.condition("PodsReady") if self.workload else None
        return bool(ready and ready.reason == "WaitForRecovery") or any(
            p.status.phase == "Succeeded" for p in self.pods
        )

    def _sample_spec(self) -> PodSpec | None:
        if self.pods:
            return next((pod for pod in self.pods if not pod.bound), self.pods[0]).spec
        if len(self.owners) == 1 and isinstance(self.owners[0], BatchJob):
            return self.owners[0].spec.template.spec  # most waiting jobs, and each is asked a dozen times
        templates = [role.template for role in self.roles] or [
            pod_set.template for pod_set in (self.workload.spec.pod_sets if self.workload else ())
        ]
        return templates[0].spec if templates else None
