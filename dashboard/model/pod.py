"""Pods and pod templates. Environment values, commands and arguments have no field, so they are never read."""

from msgspec.structs import force_setattr

from dashboard.model.messages import WAITING_REASONS, trim_message
from dashboard.model.meta import LabelSelector, Named, Object, ObjectMeta, Record, Requirement, Status, Time
from dashboard.model.quantity import Quantities

DEFAULT_SCHEDULER = "default-scheduler"
DEFAULT_TOLERATIONS = "scheduler.alpha.kubernetes.io/defaultTolerations"
"""A Namespace's annotation, which holds a JSON list."""
_FINISHED = ("Succeeded", "Failed")


class Resources(Record, frozen=True):
    requests: Quantities = {}
    limits: Quantities = {}


class ContainerPort(
    Record, frozen=True, rename={"container_port": "containerPort", "host_port": "hostPort", "host_ip": "hostIP"}
):
    container_port: int = 0
    host_port: int = 0
    host_ip: str = ""
    protocol: str = "TCP"


class Container(Record, frozen=True):
    name: str = ""
    image: str = ""
    image_pull_policy: str = ""
    resources: Resources = Resources()
    ports: tuple[ContainerPort, ...] = ()
    restart_policy: str = ""

    @property
    def is_sidecar(self) -> bool:
        """Meaningful for an init container."""
        return self.restart_policy == "Always"


class Taint(Record, frozen=True):
    key: str = ""
    value: str = ""
    effect: str = ""

    @property
    def hard(self) -> bool:
        return self.effect in ("NoSchedule", "NoExecute")

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


class Toleration(Record, frozen=True):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        """Mirrors k8s.io/api v0.36.3 `Toleration.ToleratesTaint`."""
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("Gt", "Lt"):
            return Requirement(taint.key, self.operator, (self.value,)).matches({taint.key: taint.value})
        return self.operator == "Exists" or self.value == taint.value


class NodeSelectorTerm(Record, frozen=True):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()


class NodeSelector(Record, frozen=True):
    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()


_REQUIRED = {"required": "requiredDuringSchedulingIgnoredDuringExecution"}


class NodeAffinity(Record, frozen=True, rename=_REQUIRED):
    required: NodeSelector | None = None


class PodAffinityTerm(Record, frozen=True):
    label_selector: LabelSelector | None = None
    topology_key: str = ""
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


class PodAffinity(Record, frozen=True, rename=_REQUIRED):
    required: tuple[PodAffinityTerm, ...] = ()


class Affinity(Record, frozen=True):
    node_affinity: NodeAffinity = NodeAffinity()
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()


class TopologySpreadConstraint(Record, frozen=True):
    max_skew: int = 1
    topology_key: str = ""
    when_unsatisfiable: str = ""
    label_selector: LabelSelector | None = None
    min_domains: int | None = None
    node_affinity_policy: str = "Honor"
    node_taints_policy: str = "Ignore"
    match_label_keys: tuple[str, ...] = ()


class ClaimSource(Record, frozen=True):
    claim_name: str = ""


class ClaimSpec(Record, frozen=True):
    storage_class_name: str | None = None
    volume_name: str = ""
    access_modes: tuple[str, ...] = ()
    volume_mode: str = "Filesystem"
    resources: Resources = Resources()
    selector: LabelSelector | None = None


class ClaimTemplate(Record, frozen=True):
    spec: ClaimSpec = ClaimSpec()


class EphemeralSource(Record, frozen=True):
    volume_claim_template: ClaimTemplate = ClaimTemplate()


class Volume(Record, frozen=True):
    persistent_volume_claim: ClaimSource | None = None
    config_map: Named | None = None
    ephemeral: EphemeralSource | None = None
    name: str = ""
    """Kept only for an ephemeral volume. Every pod has one with a random name, which would make no two alike."""

    def __post_init__(self) -> None:
        if self.ephemeral is None:
            force_setattr(self, "name", "")


class WorkloadReference(Record, frozen=True):
    name: str = ""
    pod_group: str = ""
    pod_group_replica_key: str = ""


class SchedulingGroup(Record, frozen=True):
    pod_group_name: str = ""


class PodResourceClaim(Record, frozen=True):
    name: str = ""
    resource_claim_name: str = ""
    resource_claim_template_name: str = ""


class PodSpec(Record, frozen=True):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Resources | None = None
    overhead: Quantities = {}
    runtime_class_name: str = ""
    host_network: bool = False
    node_name: str = ""
    node_selector: dict[str, str] = {}
    affinity: Affinity = Affinity()
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[TopologySpreadConstraint, ...] = ()
    volumes: tuple[Volume, ...] = ()
    resource_claims: tuple[PodResourceClaim, ...] = ()
    scheduler_name: str = DEFAULT_SCHEDULER
    scheduling_gates: tuple[Named, ...] = ()
    active_deadline_seconds: int | None = None
    priority: int | None = None
    priority_class_name: str = ""
    preemption_policy: str = ""
    workload_ref: WorkloadReference | None = None
    scheduling_group: SchedulingGroup | None = None


class PodTemplate(Record, frozen=True):
    metadata: ObjectMeta = ObjectMeta()
    spec: PodSpec = PodSpec()


class Waiting(Record, frozen=True):
    reason: str = ""
    message: str = ""

    def __post_init__(self) -> None:
        trim_message(self, self.message, self.reason in WAITING_REASONS)


class Terminated(Record, frozen=True):
    finished_at: Time | None = None


class ContainerState(Record, frozen=True):
    waiting: Waiting | None = None
    terminated: Terminated | None = None


class ContainerStatus(Record, frozen=True):
    name: str = ""
    state: ContainerState = ContainerState()
    restart_count: int = 0
    resources: Resources | None = None
    allocated_resources: Quantities | None = None


class PodStatus(Status, frozen=True):
    phase: str = "Pending"
    reason: str = ""
    message: str = ""
    qos_class: str = ""
    nominated_node_name: str = ""
    start_time: Time | None = None
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    resources: Resources | None = None
    allocated_resources: Quantities | None = None
    resource_claim_statuses: tuple[PodResourceClaim, ...] = ()

    def __post_init__(self) -> None:
        if self.message:
            trim_message(self, self.message)


class Pod(Object, frozen=True):
    KIND, PLURAL = "Pod", "pods"

    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()

    @property
    def bound(self) -> bool:
        return bool(self.spec.node_name)

    @property
    def finished(self) -> bool:
        return self.status.phase in _FINISHED

    @property
    def started(self) -> bool:
        return self.status.phase in ("Running", "Succeeded")

    @property
    def holds_room(self) -> bool:
        """A terminating pod still does."""
        return bool(self.spec.node_name) and self.status.phase not in _FINISHED

    @property
    def generated_claims(self) -> dict[str, str]:
        """The name of the ResourceClaim that was made from each entry's template."""
        return {each.name: each.resource_claim_name for each in self.status.resource_claim_statuses}

    @property
    def waiting(self) -> tuple[Waiting, ...]:
        statuses = (*self.status.init_container_statuses, *self.status.container_statuses)
        return tuple(status.state.waiting for status in statuses if status.state.waiting)
