"""Kubernetes' own kinds, other than pods and the objects that own them."""

from datetime import datetime, timedelta
from typing import TypeVar

from msgspec.structs import force_setattr

from dashboard.model.messages import EVENT_REASONS, SCHEDULING_KINDS, trim_message
from dashboard.model.meta import Object, Record, Requirement, Status, Time, make_ref
from dashboard.model.pod import ClaimSpec, NodeSelector, Taint, Toleration
from dashboard.model.quantity import Quantities
from dashboard.model.settings import SettingsFile
from dashboard.model.settings_text import parse_settings, settings_key, trimmed_data

S = TypeVar("S", bound=SettingsFile)

NO_PROVISIONER = "kubernetes.io/no-provisioner"


class Namespace(Object, frozen=True):
    KIND, PLURAL, NAMESPACED = "Namespace", "namespaces", False


class NodeSpec(Record, frozen=True):
    taints: tuple[Taint, ...] = ()
    unschedulable: bool = False


class NodeStatus(Status, frozen=True):
    capacity: Quantities = {}
    allocatable: Quantities = {}


class Node(Object, frozen=True):
    KIND, PLURAL, NAMESPACED = "Node", "nodes", False

    spec: NodeSpec = NodeSpec()
    status: NodeStatus = NodeStatus()

    @property
    def ready(self) -> bool:
        """A Node that reports no readiness, as in a manifest, counts as ready."""
        condition = self.status.condition("Ready")
        return condition is None or condition.status == "True"


class ObjectReference(Record, frozen=True):
    api_version: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""

    @property
    def ref(self) -> str:
        return make_ref(self.kind, self.namespace, self.name)


class EventSource(Record, frozen=True):
    component: str = ""


class EventSeries(Record, frozen=True):
    count: int = 0
    last_observed_time: Time | None = None


class Event(Object, frozen=True):
    KIND, PLURAL = "Event", "events"

    involved_object: ObjectReference = ObjectReference()
    type: str = ""
    reason: str = ""
    message: str = ""
    count: int = 1
    last_timestamp: Time | None = None
    event_time: Time | None = None
    series: EventSeries | None = None
    source: EventSource = EventSource()
    reporting_component: str = ""

    def __post_init__(self) -> None:
        trim_message(self, self.message, self.reason in EVENT_REASONS or self.involved_object.kind in SCHEDULING_KINDS)

    @property
    def time(self) -> datetime | None:
        return (
            (self.series and self.series.last_observed_time) or self.last_timestamp or self.event_time or self.created
        )


class LeaseSpec(Record, frozen=True):
    renew_time: Time | None = None
    lease_duration_seconds: int = 0


class Lease(Object, frozen=True):
    GROUP, KIND, PLURAL = "coordination.k8s.io", "Lease", "leases"

    spec: LeaseSpec = LeaseSpec()

    def lapsed(self, at: datetime) -> bool:
        """Pass `Snapshot.current_at(Lease)`, so that a broken watch does not look like a dead controller."""
        renewed = self.spec.renew_time
        return renewed is not None and at - renewed > timedelta(seconds=self.spec.lease_duration_seconds)


class ConfigMap(Object, frozen=True):
    """Its data is only the schedulers' settings files, each trimmed to the settings in use."""

    KIND, PLURAL = "ConfigMap", "configmaps"

    data: dict[str, str] = {}

    def __post_init__(self) -> None:
        force_setattr(self, "data", trimmed_data(self.data))

    def key_of(self, file: type[SettingsFile]) -> str | None:
        return settings_key(self.data, file)

    def settings(self, file: type[S]) -> S:
        """All defaults if it holds no such file. Raises ValueError where the settings are not valid."""
        return parse_settings(self.data.get(self.key_of(file) or "", ""), file)


class LimitRangeItem(Record, frozen=True):
    type: str = ""
    default: Quantities = {}
    default_request: Quantities = {}
    min: Quantities = {}
    max: Quantities = {}


class LimitRangeSpec(Record, frozen=True):
    limits: tuple[LimitRangeItem, ...] = ()


class LimitRange(Object, frozen=True):
    KIND, PLURAL = "LimitRange", "limitranges"

    spec: LimitRangeSpec = LimitRangeSpec()


class ScopeRequirement(Record, frozen=True):
    scope_name: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()


class ScopeSelector(Record, frozen=True):
    match_expressions: tuple[ScopeRequirement, ...] = ()


class ResourceQuotaSpec(Record, frozen=True):
    hard: Quantities = {}
    scopes: tuple[str, ...] = ()
    scope_selector: ScopeSelector = ScopeSelector()


class ResourceQuotaStatus(Record, frozen=True):
    hard: Quantities = {}
    used: Quantities = {}


class ResourceQuota(Object, frozen=True):
    KIND, PLURAL = "ResourceQuota", "resourcequotas"

    spec: ResourceQuotaSpec = ResourceQuotaSpec()
    status: ResourceQuotaStatus = ResourceQuotaStatus()


class ClaimStatus(Record, frozen=True):
    phase: str = "Pending"


class PersistentVolumeClaim(Object, frozen=True):
    KIND, PLURAL = "PersistentVolumeClaim", "persistentvolumeclaims"

    spec: ClaimSpec = ClaimSpec()
    status: ClaimStatus = ClaimStatus()


class VolumeNodeAffinity(Record, frozen=True):
    required: NodeSelector | None = None


class VolumeSpec(Record, frozen=True):
    node_affinity: VolumeNodeAffinity = VolumeNodeAffinity()
    storage_class_name: str = ""
    capacity: Quantities = {}
    access_modes: tuple[str, ...] = ()
    volume_mode: str = "Filesystem"
    claim_ref: ObjectReference | None = None


class PersistentVolume(Object, frozen=True):
    KIND, PLURAL, NAMESPACED = "PersistentVolume", "persistentvolumes", False

    spec: VolumeSpec = VolumeSpec()
    status: ClaimStatus = ClaimStatus()


class TopologyTerm(Record, frozen=True):
    match_label_expressions: tuple[Requirement, ...] = ()


class StorageClass(Object, frozen=True):
    GROUP, KIND, PLURAL, NAMESPACED = "storage.k8s.io", "StorageClass", "storageclasses", False

    volume_binding_mode: str = "Immediate"
    provisioner: str = ""
    allowed_topologies: tuple[TopologyTerm, ...] = ()

    def __post_init__(self) -> None:
        # Only the lack of a provisioner counts, and a vendor's name is nothing that a rule needs.
        if self.provisioner != NO_PROVISIONER:
            force_setattr(self, "provisioner", "")


class PriorityClass(Object, frozen=True):
    GROUP, KIND, PLURAL, NAMESPACED = "scheduling.k8s.io", "PriorityClass", "priorityclasses", False

    value: int = 0
    global_default: bool = False


class Overhead(Record, frozen=True):
    pod_fixed: Quantities = {}


class RuntimeScheduling(Record, frozen=True):
    node_selector: dict[str, str] = {}
    tolerations: tuple[Toleration, ...] = ()


class RuntimeClass(Object, frozen=True):
    GROUP, KIND, PLURAL, NAMESPACED = "node.k8s.io", "RuntimeClass", "runtimeclasses", False

    overhead: Overhead = Overhead()
    scheduling: RuntimeScheduling = RuntimeScheduling()
