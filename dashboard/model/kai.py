"""KAI Scheduler's Queue and PodGroup."""

from fractions import Fraction

from dashboard.model.groups import Group
from dashboard.model.messages import trim_message
from dashboard.model.meta import Object, ObjectMeta, Record
from dashboard.model.quantity import NANO, Quantities, is_cpu, parse_quantity

SCHEDULER_NAME = "kai-scheduler"
GPU = "nvidia.com/gpu"
_UNLIMITED = -1


def gpu_fraction(meta: ObjectMeta) -> Fraction:
    """The part of one GPU that a pod asks for by annotation. KAI's webhook refuses one that is not a number."""
    try:
        return Fraction(parse_quantity(meta.annotations.get("gpu-fraction", "0")).nano, NANO)
    except ValueError:
        return Fraction(0)


class KaiBounds(Record, frozen=True):
    quota: float = 0
    limit: float = 0


class KaiResources(Record, frozen=True):
    """In GPUs, millicores and megabytes."""

    gpu: KaiBounds = KaiBounds()
    cpu: KaiBounds = KaiBounds()
    memory: KaiBounds = KaiBounds()


class KaiQueueSpec(Record, frozen=True):
    parent_queue: str = ""
    resources: KaiResources = KaiResources()


class KaiQueueStatus(Record, frozen=True):
    allocated: Quantities = {}


class KaiQueue(Object, frozen=True):
    GROUP, KIND, PLURAL, NAMESPACED = "scheduling.run.ai", "Queue", "queues", False

    spec: KaiQueueSpec = KaiQueueSpec()
    status: KaiQueueStatus = KaiQueueStatus()

    def bounds(self, field: str) -> dict[str, Fraction]:
        """Each resource's `quota` or `limit` in scheduler units, without those that are unlimited."""
        each = self.spec.resources
        return {
            resource: Fraction(str(value)) * unit
            for resource, bounds, unit in ((GPU, each.gpu, 1), ("cpu", each.cpu, 1), ("memory", each.memory, 10**6))
            if (value := getattr(bounds, field)) != _UNLIMITED
        }

    def allocated(self, resource: str) -> Fraction:
        """In scheduler units, and not rounded, as GPUs are shared in fractions."""
        quantity = self.status.allocated.get(resource)
        return Fraction(quantity.nano if quantity else 0, 10**6 if is_cpu(resource) else NANO)


class KaiSpec(Record, frozen=True):
    min_member: int = 1
    queue: str = ""


class KaiReason(Record, frozen=True):
    reason: str = ""
    message: str = ""

    def __post_init__(self) -> None:
        trim_message(self, self.message)


class KaiCondition(Record, frozen=True):
    message: str = ""
    reasons: tuple[KaiReason, ...] = ()

    def __post_init__(self) -> None:
        trim_message(self, self.message)


class KaiStatus(Record, frozen=True):
    scheduling_conditions: tuple[KaiCondition, ...] = ()


class KaiPodGroup(Group, frozen=True):
    GROUP, NAMED_BY_ANNOTATION = "scheduling.run.ai", "pod-group-name"

    spec: KaiSpec = KaiSpec()
    status: KaiStatus = KaiStatus()

    @property
    def min_member(self) -> int:
        return self.spec.min_member

    @property
    def was_examined(self) -> bool:
        return bool(self.status.scheduling_conditions)

    @property
    def reasons(self) -> set[str]:
        return {each.reason for condition in self.status.scheduling_conditions for each in condition.reasons}
