"""What every Kubernetes object shares. A field that no record names is dropped while decoding."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct, field

from dashboard.model.messages import CONDITION_TYPES, trim_message
from dashboard.model.sentence import Mention

Time = Annotated[datetime, Meta(tz=True)]

# An allow-list, because tools copy whole manifests into annotations, environment values included.
ANNOTATIONS_IN_USE = (
    "batch.kubernetes.io/job-index-failure-count",
    "kueue.x-k8s.io/",
    "volcano.sh/",
    "scheduling.volcano.sh/",
    "scheduling.k8s.io/",
    "gang.scheduling.koordinator.sh/",
    "pod-group-name",
    "gpu-fraction",
    "nvidia.com/use-gputype",
    "nvidia.com/nouse-gputype",
    "topology.node.k8s.io/",
    "k8stopoawareschedwg/",
    "argocd.argoproj.io/tracking-id",
    "meta.helm.sh/",
    "sla-waiting-time",
    "scheduler.alpha.kubernetes.io/",
    "openshift.io/node-selector",
    "queuelens/",
)


class Record(Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    """Immutable, and encoded under upstream's field names. Never mutate a record's dictionaries."""


def make_ref(kind: str, namespace: str, name: str) -> str:
    return f"{kind}/{namespace}/{name}" if namespace else f"{kind}/{name}"


class OwnerReference(Record, frozen=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]


class ObjectMeta(Record, frozen=True):
    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: tuple[OwnerReference, ...] = ()

    def __post_init__(self) -> None:
        if self.annotations:
            for key in [key for key in self.annotations if not key.startswith(ANNOTATIONS_IN_USE)]:
                del self.annotations[key]


class Condition(Record, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: Time | None = None

    def __post_init__(self) -> None:
        if self.message:
            trim_message(self, self.message, self.type in CONDITION_TYPES)


class Status(Record, frozen=True):
    conditions: tuple[Condition, ...] = ()

    def condition(self, name: str) -> Condition | None:
        for condition in self.conditions:
            if condition.type == name:
                return condition
        return None

    def is_true(self, name: str) -> bool:
        for condition in self.conditions:
            if condition.type == name:
                return condition.status == "True"
        return False


class Flaw(Record, frozen=True):
    """What is wrong with a manifest, in a way that its record could not show."""

    type: Literal["invalid", "unknown", "conflict"]
    detail: str


class FieldManager(Record, frozen=True):
    """What is kept of one entry of `managedFields`."""

    name: str
    fields: tuple[str, ...]
    """The parts in which it owns a field, such as `spec.resourceGroups` or `metadata.labels`."""
    time: Time | None = None


class _Annotated(Record, frozen=True, kw_only=True):
    """A base of their own makes these fields keyword-only, so that a kind's `spec` still follows `metadata`."""

    flaws: tuple[Flaw, ...] = field(default=(), name="queuelensFlaws")
    """Found while its manifest was read. They stay with the record in links and snapshots, and are never applied."""
    managers: tuple[FieldManager, ...] = field(default=(), name="queuelensManagers")
    """Only settings have them, for the change log. They stay in snapshots, and are never applied."""


class Object(_Annotated, frozen=True):
    """One subclass per API group and kind, covering all its versions."""

    GROUP: ClassVar[str] = ""
    KIND: ClassVar[str]
    PLURAL: ClassVar[str]
    NAMESPACED: ClassVar[bool] = True

    api_version: str = ""
    metadata: ObjectMeta = ObjectMeta()

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def namespace(self) -> str:
        return self.metadata.namespace

    @property
    def uid(self) -> str:
        return self.metadata.uid

    @property
    def labels(self) -> Mapping[str, str]:
        return self.metadata.labels

    @property
    def annotations(self) -> Mapping[str, str]:
        return self.metadata.annotations

    @property
    def created(self) -> datetime | None:
        return self.metadata.creation_timestamp

    @property
    def terminating(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    @property
    def ref(self) -> str:
        return make_ref(self.KIND, self.metadata.namespace, self.metadata.name)

    @property
    def mention(self) -> Mention:
        """Its name, after its namespace if it has one, for a sentence."""
        return Mention(self.ref, self.ref.partition("/")[2])

    @property
    def controller(self) -> OwnerReference | None:
        for owner in self.metadata.owner_references:
            if owner.controller:
                return owner
        return None

    @property
    def conditions(self) -> tuple[Condition, ...]:
        status = getattr(self, "status", None)
        return status.conditions if isinstance(status, Status) else ()


class Named(Record, frozen=True):
    name: str = ""


class Requirement(Record, frozen=True):
    """One expression of a label selector or of a node selector term."""

    key: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        """Mirrors apimachinery v0.30.12 `Requirement.Matches`."""
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt" if value is not None and len(self.values) == 1:
                try:
                    have, bound = int(value), int(self.values[0])
                except ValueError:
                    return False
                return have > bound if self.operator == "Gt" else have < bound
        return False


class LabelSelector(Record, frozen=True):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[Requirement, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        return self.match_labels.items() <= labels.items() and all(e.matches(labels) for e in self.match_expressions)
