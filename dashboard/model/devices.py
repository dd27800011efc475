"""Dynamic resource allocation (DRA): the kinds of resource.k8s.io, from v1alpha3 to v1."""

from collections.abc import Mapping

from dashboard.model.meta import Object, Record
from dashboard.model.pod import NodeSelector, Taint, Toleration
from dashboard.model.quantity import Quantity, parse_quantity

RESOURCE_GROUP = "resource.k8s.io"
QUOTA_SUFFIX = ".deviceclass.resource.k8s.io/devices"
"""Follows a class's name in a ResourceQuota."""
IMPLICIT_RESOURCE = "deviceclass.resource.kubernetes.io/"
"""Precedes a class's name in the extended resource that every class serves."""
CLAIM_COUNT = "count/resourceclaims.resource.k8s.io"
MOST_PER_CLAIM = 32
_NUMA_ATTRIBUTES = ("numaNode", "numa", "numaNodeID")


class Unread(Record, frozen=True):
    """Only its presence matters. A driver's parameters, for one, may hold anything."""


class CelExpression(Record, frozen=True):
    expression: str = ""


class DeviceSelector(Record, frozen=True):
    cel: CelExpression = CelExpression()


class DeviceClassSpec(Record, frozen=True):
    selectors: tuple[DeviceSelector, ...] = ()
    extended_resource_name: str = ""


class DeviceClass(Object, frozen=True):
    GROUP, KIND, PLURAL, NAMESPACED = RESOURCE_GROUP, "DeviceClass", "deviceclasses", False

    spec: DeviceClassSpec = DeviceClassSpec()


class DeviceAttribute(Record, frozen=True, rename={"number": "int", "flag": "bool"}):
    """One field is set, or none where the attribute is a list."""

    number: int | None = None
    flag: bool | None = None
    string: str | None = None
    version: str | None = None

    def __str__(self) -> str:
        if self.flag is not None:
            return str(self.flag).lower()
        return next((str(value) for value in (self.number, self.string, self.version) if value is not None), "a list")


class DeviceCapacity(Record, frozen=True):
    value: Quantity


class DeviceDetails(Record, frozen=True):
    attributes: dict[str, DeviceAttribute] = {}
    capacity: dict[str, DeviceCapacity | str] = {}
    """v1alpha3 has the bare quantity."""
    taints: tuple[Taint, ...] = ()
    node_name: str = ""
    node_selector: NodeSelector | None = None
    all_nodes: bool = False
    consumes_counters: tuple[Unread, ...] = ()
    allow_multiple_allocations: bool = False
    node_allocatable_resource_mappings: Unread | None = None

    def attribute(self, driver: str, name: str) -> DeviceAttribute | None:
        """By its name with a domain. One that is written without a domain is in its driver's."""
        return self.attributes.get(name) or self.attributes.get(name.removeprefix(f"{driver}/"))

    def quantity(self, driver: str, name: str) -> Quantity | None:
        """Raises ValueError for a bare one that is not a quantity."""
        found = self.capacity.get(name) or self.capacity.get(name.removeprefix(f"{driver}/"))
        return found.value if isinstance(found, DeviceCapacity) else parse_quantity(found) if found else None

    @property
    def numa_zone(self) -> int | None:
        """Where the driver says so. Each driver has its own name for the attribute."""
        zones = (value.number for name, value in self.attributes.items() if is_numa_attribute(name))
        return next((zone for zone in zones if zone is not None and zone >= 0), None)


class PublishedDevice(DeviceDetails, frozen=True):
    name: str = ""
    basic: DeviceDetails | None = None
    """Before v1beta2, everything but the name is in here."""

    @property
    def details(self) -> DeviceDetails:
        return self.basic or self


class ResourcePool(Record, frozen=True):
    name: str = ""
    generation: int = 0
    resource_slice_count: int = 0


class ResourceSliceSpec(Record, frozen=True):
    driver: str = ""
    pool: ResourcePool = ResourcePool()
    node_name: str = ""
    node_selector: NodeSelector | None = None
    all_nodes: bool = False
    per_device_node_selection: bool = False
    devices: tuple[PublishedDevice, ...] = ()


class ResourceSlice(Object, frozen=True):
    GROUP, KIND, PLURAL, NAMESPACED = RESOURCE_GROUP, "ResourceSlice", "resourceslices", False

    spec: ResourceSliceSpec = ResourceSliceSpec()


class TaintedDevices(Record, frozen=True):
    """An empty field matches every device. The last two were dropped in Kubernetes 1.35."""

    driver: str = ""
    pool: str = ""
    device: str = ""
    device_class_name: str = ""
    selectors: tuple[DeviceSelector, ...] = ()


class DeviceTaintRuleSpec(Record, frozen=True):
    device_selector: TaintedDevices | None = None
    taint: Taint = Taint()


class DeviceTaintRule(Object, frozen=True):
    GROUP, KIND, PLURAL, NAMESPACED = RESOURCE_GROUP, "DeviceTaintRule", "devicetaintrules", False

    spec: DeviceTaintRuleSpec = DeviceTaintRuleSpec()


class ExactRequest(Record, frozen=True):
    """A request's `exactly`, or one of its `firstAvailable`, which has a name."""

    name: str = ""
    device_class_name: str = ""
    selectors: tuple[DeviceSelector, ...] = ()
    allocation_mode: str = "ExactCount"
    count: int = 1
    admin_access: bool = False
    tolerations: tuple[Toleration, ...] = ()
    capacity: Unread | None = None

    @property
    def wants_all(self) -> bool:
        return self.allocation_mode == "All"


class DeviceRequest(ExactRequest, frozen=True):
    """Before v1beta2, the fields of `exactly` are in the request itself."""

    exactly: ExactRequest | None = None
    first_available: tuple[ExactRequest, ...] = ()

    @property
    def alternatives(self) -> Mapping[str, ExactRequest]:
        """By the name that constraints and allocations use: `REQUEST`, or `REQUEST/ALTERNATIVE`."""
        return {f"{self.name}/{each.name}": each for each in self.first_available} or {self.name: self.exactly or self}


class DeviceConstraint(Record, frozen=True):
    requests: tuple[str, ...] = ()
    match_attribute: str = ""
    distinct_attribute: str = ""

    def covers(self, alternative: str) -> bool:
        return not self.requests or alternative in self.requests or alternative.partition("/")[0] in self.requests


class DeviceClaim(Record, frozen=True):
    requests: tuple[DeviceRequest, ...] = ()
    constraints: tuple[DeviceConstraint, ...] = ()
    config: tuple[Unread, ...] = ()

    @property
    def alternatives(self) -> list[ExactRequest]:
        return [each for request in self.requests for each in request.alternatives.values()]


class ResourceClaimSpec(Record, frozen=True):
    devices: DeviceClaim = DeviceClaim()


class AllocatedDevice(Record, frozen=True):
    request: str = ""
    driver: str = ""
    pool: str = ""
    device: str = ""
    admin_access: bool = False


class AllocatedDevices(Record, frozen=True):
    results: tuple[AllocatedDevice, ...] = ()


class AllocationResult(Record, frozen=True):
    devices: AllocatedDevices = AllocatedDevices()
    node_selector: NodeSelector | None = None


class ClaimConsumer(Record, frozen=True):
    resource: str = ""
    name: str = ""
    uid: str = ""


class ResourceClaimStatus(Record, frozen=True):
    allocation: AllocationResult | None = None
    reserved_for: tuple[ClaimConsumer, ...] = ()


class ResourceClaim(Object, frozen=True):
    GROUP, KIND, PLURAL = RESOURCE_GROUP, "ResourceClaim", "resourceclaims"

    spec: ResourceClaimSpec = ResourceClaimSpec()
    status: ResourceClaimStatus = ResourceClaimStatus()

    @property
    def pin(self) -> NodeSelector | None:
        """The nodes that can reach its devices, once it has some that not every node can."""
        return self.status.allocation.node_selector if self.status.allocation else None


class ResourceClaimTemplateSpec(Record, frozen=True):
    spec: ResourceClaimSpec = ResourceClaimSpec()


class ResourceClaimTemplate(Object, frozen=True):
    GROUP, KIND, PLURAL = RESOURCE_GROUP, "ResourceClaimTemplate", "resourceclaimtemplates"

    spec: ResourceClaimTemplateSpec = ResourceClaimTemplateSpec()


DEVICE_KINDS: tuple[type[Object], ...] = (
    DeviceClass,
    ResourceSlice,
    DeviceTaintRule,
    ResourceClaim,
    ResourceClaimTemplate,
)


def is_numa_attribute(name: str) -> bool:
    return name.rpartition("/")[2] in _NUMA_ATTRIBUTES


def is_claim_quota(key: str) -> bool:
    """Whether claims count under this key of a ResourceQuota."""
    return key == CLAIM_COUNT or key.endswith(QUOTA_SUFFIX)
