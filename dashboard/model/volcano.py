"""Volcano's kinds."""

import re
from datetime import datetime

from dashboard.model.groups import Group, GroupStatus
from dashboard.model.meta import LabelSelector, Named, Object, Record, Time
from dashboard.model.owners import Dependency, Owner, Role
from dashboard.model.pod import PodTemplate
from dashboard.model.quantity import Quantities

SCHEDULER_NAME = "volcano"
GROUP_NAME = "scheduling.k8s.io/group-name"
QUEUE_NAME = "scheduling.volcano.sh/queue-name"
TASK_SPEC = "volcano.sh/task-spec"
GROUP_MIN_MEMBER = "scheduling.volcano.sh/group-min-member"
ALLOCATION_GATE = "scheduling.volcano.sh/queue-allocation-gate"
"""Volcano keeps it on a pod until the queue has room, so that no autoscaler adds a node for that pod."""
NUMA_POLICY = "volcano.sh/numa-topology-policy"


class NetworkTopology(Record, frozen=True):
    mode: str = "hard"
    highest_tier_allowed: int | None = None
    highest_tier_name: str = ""


class DependsOn(Record, frozen=True):
    name: tuple[str, ...] = ()


class PartitionPolicy(Record, frozen=True):
    partition_size: int = 0
    min_partitions: int = 0


class Task(Record, frozen=True):
    name: str = ""
    replicas: int = 0
    min_available: int | None = None
    depends_on: DependsOn | None = None
    topology_policy: str = ""
    partition_policy: PartitionPolicy | None = None
    template: PodTemplate = PodTemplate()

    @property
    def minimum(self) -> int:
        """With the default of Volcano v1.15.1 `mutateSpec`, for a manifest that was never applied."""
        if self.min_available is not None:
            return self.min_available
        policy = self.partition_policy
        return policy.min_partitions * policy.partition_size if policy and policy.min_partitions else self.replicas


class VolcanoJobSpec(Record, frozen=True):
    queue: str = ""
    scheduler_name: str = SCHEDULER_NAME
    min_available: int = 0
    priority_class_name: str = ""
    network_topology: NetworkTopology | None = None
    tasks: tuple[Task, ...] = ()


class JobPhase(Record, frozen=True):
    phase: str = ""
    last_transition_time: Time | None = None


class VolcanoJobStatus(Record, frozen=True):
    state: JobPhase = JobPhase()


class VolcanoJob(Owner, frozen=True):
    GROUP, KIND, PLURAL = "batch.volcano.sh", "Job", "jobs"

    spec: VolcanoJobSpec = VolcanoJobSpec()
    status: VolcanoJobStatus = VolcanoJobStatus()

    @property
    def roles(self) -> tuple[Role, ...]:
        return tuple(
            Role(task.name, task.replicas, task.template, f"/spec/tasks/{i}/template", after)
            for i, task in enumerate(self.spec.tasks)
            for after in [tuple(map(Dependency, task.depends_on.name)) if task.depends_on else ()]
        )

    @property
    def ended(self) -> bool:
        phase = self.status.state.phase
        return phase in ("Completing", "Completed", "Terminating", "Terminated", "Aborting", "Aborted", "Failed")

    @property
    def ended_at(self) -> datetime | None:
        return self.status.state.last_transition_time if self.ended else None

    @property
    def queue(self) -> str:
        return self.spec.queue or "default"

    @property
    def min_available(self) -> int:
        """With the webhook's default, for a manifest that was never applied."""
        return self.spec.min_available or sum(task.minimum for task in self.spec.tasks)


class VolcanoPodGroupSpec(Record, frozen=True):
    min_member: int = 0
    min_task_member: dict[str, int] = {}
    min_resources: Quantities | None = None
    queue: str = ""
    priority_class_name: str = ""
    network_topology: NetworkTopology | None = None
    sub_group_policy: tuple[Named, ...] = ()


class VolcanoPodGroup(Group, frozen=True):
    GROUP, NAMED_BY_ANNOTATION = "scheduling.volcano.sh", GROUP_NAME

    spec: VolcanoPodGroupSpec = VolcanoPodGroupSpec()
    status: GroupStatus = GroupStatus()

    @property
    def min_member(self) -> int:
        return self.spec.min_member

    @property
    def phase(self) -> str:
        return self.status.phase

    @property
    def queue(self) -> str:
        return self.spec.queue or "default"


class QueueGuarantee(Record, frozen=True):
    resource: Quantities = {}


class QueueSpec(Record, frozen=True):
    """None is unwritten: weight 1, reclaimable."""

    weight: int | None = None
    reclaimable: bool | None = None
    capability: Quantities = {}
    deserved: Quantities = {}
    guarantee: QueueGuarantee = QueueGuarantee()
    priority: int = 0
    parent: str = ""


class QueueStatus(Record, frozen=True):
    state: str = ""
    allocated: Quantities = {}


class VolcanoQueue(Object, frozen=True):
    GROUP, KIND, PLURAL, NAMESPACED = "scheduling.volcano.sh", "Queue", "queues", False

    spec: QueueSpec = QueueSpec()
    status: QueueStatus = QueueStatus()


class NumaResource(Record, frozen=True):
    allocatable: str = ""
    capacity: int = 0


class CpuDetail(Record, frozen=True):
    numa: int = 0
    socket: int = 0
    core: int = 0


class NumatopologySpec(Record, frozen=True):
    policies: dict[str, str] = {}
    numares: dict[str, NumaResource] = {}
    cpu_detail: dict[str, CpuDetail] = {}
    res_reserved: Quantities = {}


class Numatopology(Object, frozen=True):
    GROUP, KIND, PLURAL, NAMESPACED = "nodeinfo.volcano.sh", "Numatopology", "numatopologies", False

    spec: NumatopologySpec = NumatopologySpec()


class RegexMatch(Record, frozen=True):
    pattern: str = ""

    def compiled(self) -> re.Pattern[str]:
        """Raises ValueError for a pattern that could backtrack for ever: Go matches in linear time, Python does not."""
        pattern = self.pattern
        problem = f"the HyperNode pattern {pattern!r} is beyond what queuelens evaluates"
        repeats, groups = sum(map(pattern.count, "*+?,")), pattern.count("(")
        if repeats > 4 or groups > 8 or re.search(r"\)[*+{]", pattern) or "[:" in pattern:
            raise ValueError(problem)
        try:
            return re.compile(pattern)
        except (re.error, OverflowError) as error:
            raise ValueError(problem) from error


class MemberSelector(Record, frozen=True):
    exact_match: Named | None = None
    regex_match: RegexMatch | None = None
    label_match: LabelSelector | None = None


class HyperNodeMember(Record, frozen=True):
    type: str = ""
    selector: MemberSelector = MemberSelector()


class HyperNodeSpec(Record, frozen=True):
    tier: int = 0
    tier_name: str = ""
    members: tuple[HyperNodeMember, ...] = ()


class HyperNode(Object, frozen=True):
    GROUP, KIND, PLURAL, NAMESPACED = "topology.volcano.sh", "HyperNode", "hypernodes", False

    spec: HyperNodeSpec = HyperNodeSpec()
