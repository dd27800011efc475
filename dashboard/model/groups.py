"""Gangs outside Volcano. Five projects have a PodGroup, so each is told apart by its API group."""

from typing import ClassVar

from dashboard.model.meta import Named, Object, Record, Status
from dashboard.model.quantity import Quantities


class Group(Object, frozen=True):
    """Pods that start together or not at all."""

    KIND, PLURAL = "PodGroup", "podgroups"
    NAMED_BY_ANNOTATION: ClassVar[str] = ""
    """The annotation in which a pod names a group of this kind, if that is how it joins one."""

    @property
    def min_member(self) -> int:
        raise NotImplementedError

    @property
    def phase(self) -> str:
        return ""

    @property
    def was_examined(self) -> bool:
        """Whether a scheduler has written anything about it."""
        return bool(self.conditions)


class CoschedulingSpec(Record, frozen=True):
    min_member: int = 1
    min_resources: Quantities = {}
    schedule_timeout_seconds: int | None = None


class GroupStatus(Status, frozen=True):
    phase: str = ""


class CoschedulingGroup(Group, frozen=True):
    spec: CoschedulingSpec = CoschedulingSpec()
    status: GroupStatus = GroupStatus()

    @property
    def min_member(self) -> int:
        return self.spec.min_member

    @property
    def phase(self) -> str:
        return self.status.phase


class PluginsPodGroup(CoschedulingGroup, frozen=True):
    """scheduler-plugins from 0.25."""

    GROUP = "scheduling.x-k8s.io"


class SigsPodGroup(CoschedulingGroup, frozen=True):
    """scheduler-plugins to 0.24, and Koordinator."""

    GROUP = "scheduling.sigs.k8s.io"


class ElasticQuotaSpec(Record, frozen=True):
    min: Quantities = {}
    max: Quantities | None = None


class ElasticQuota(Object, frozen=True):
    GROUP, KIND, PLURAL = "scheduling.x-k8s.io", "ElasticQuota", "elasticquotas"

    spec: ElasticQuotaSpec = ElasticQuotaSpec()


class GangPolicy(Record, frozen=True):
    min_count: int = 1


class SchedulingPolicy(Record, frozen=True):
    """Without `gang` the policy is `basic`: the pods are scheduled one by one, and there is no minimum."""

    gang: GangPolicy | None = None

    @property
    def min_count(self) -> int:
        return self.gang.min_count if self.gang else 0


class TopologyConstraint(Record, frozen=True):
    key: str = ""


class SchedulingConstraints(Record, frozen=True):
    topology: tuple[TopologyConstraint, ...] = ()


class NativePodGroupSpec(Record, frozen=True):
    scheduling_policy: SchedulingPolicy = SchedulingPolicy()
    scheduling_constraints: SchedulingConstraints = SchedulingConstraints()
    parent_composite_pod_group_name: str = ""
    resource_claims: tuple[Named, ...] = ()


class NativePodGroup(Group, frozen=True):
    """Kubernetes' own, from 1.36."""

    GROUP = "scheduling.k8s.io"

    spec: NativePodGroupSpec = NativePodGroupSpec()
    status: Status = Status()

    @property
    def min_member(self) -> int:
        return self.spec.scheduling_policy.min_count


class InlinePodGroup(Record, frozen=True):
    name: str = ""
    policy: SchedulingPolicy = SchedulingPolicy()


class NativeWorkloadSpec(Record, frozen=True):
    pod_groups: tuple[InlinePodGroup, ...] = ()


class NativeWorkload(Group, frozen=True):
    """Kubernetes 1.35 lists its gangs here. From 1.36 it is only a template, and `pod_groups` is empty."""

    GROUP, KIND, PLURAL = "scheduling.k8s.io", "Workload", "workloads"

    spec: NativeWorkloadSpec = NativeWorkloadSpec()

    @property
    def min_member(self) -> int:
        return sum(group.policy.min_count for group in self.spec.pod_groups)
