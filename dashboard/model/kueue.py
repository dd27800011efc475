"""Kueue's kinds, v1alpha1 to v1beta2. Fields keep their version's name; properties hide the difference."""

from dashboard.model.messages import trim_message
from dashboard.model.meta import LabelSelector, Named, Object, Record, Status, Time
from dashboard.model.pod import PodTemplate, Taint, Toleration
from dashboard.model.quantity import Quantities, Quantity

QUEUE_NAME = "kueue.x-k8s.io/queue-name"
PRIORITY_CLASS = "kueue.x-k8s.io/priority-class"
POD_GROUP_NAME = "kueue.x-k8s.io/pod-group-name"
POD_GROUP_TOTAL_COUNT = "kueue.x-k8s.io/pod-group-total-count"
MAX_EXEC_TIME = "kueue.x-k8s.io/max-exec-time-seconds"
ADMISSION_GATE = "kueue.x-k8s.io/admission"
ELASTIC_GATE = "kueue.x-k8s.io/elastic-job"
TOPOLOGY_GATE = "kueue.x-k8s.io/topology"
MULTIKUEUE = "kueue.x-k8s.io/multikueue"
REQUIRED_TOPOLOGY = "kueue.x-k8s.io/podset-required-topology"
PREFERRED_TOPOLOGY = "kueue.x-k8s.io/podset-preferred-topology"
UNCONSTRAINED_TOPOLOGY = "kueue.x-k8s.io/podset-unconstrained-topology"
POD_SET_GROUP = "kueue.x-k8s.io/podset-group-name"
SLICE_TOPOLOGY = "kueue.x-k8s.io/podset-slice-required-topology"
SLICE_SIZE = "kueue.x-k8s.io/podset-slice-size"
SLICE_CONSTRAINTS = "kueue.x-k8s.io/podset-slice-required-topology-constraints"


class KueueObject(Object, frozen=True):
    GROUP, NAMESPACED = "kueue.x-k8s.io", False


class ResourceFlavorSpec(Record, frozen=True):
    node_labels: dict[str, str] = {}
    node_taints: tuple[Taint, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    topology_name: str = ""


class ResourceFlavor(KueueObject, frozen=True):
    KIND, PLURAL = "ResourceFlavor", "resourceflavors"

    spec: ResourceFlavorSpec = ResourceFlavorSpec()


class Quota(Record, frozen=True):
    """An absent limit is unlimited; 0 is zero."""

    name: str
    nominal_quota: Quantity
    borrowing_limit: Quantity | None = None
    lending_limit: Quantity | None = None


class FlavorQuotas(Record, frozen=True):
    name: str
    resources: tuple[Quota, ...] = ()


class ResourceGroup(Record, frozen=True):
    covered_resources: tuple[str, ...] = ()
    flavors: tuple[FlavorQuotas, ...] = ()


class FairSharing(Record, frozen=True):
    weight: Quantity | None = None


class BorrowWithinCohort(Record, frozen=True):
    policy: str = "Never"
    max_priority_threshold: int | None = None


class Preemption(Record, frozen=True):
    """None is unwritten, which Kueue reads as Never. A guarded patch needs the difference."""

    within_cluster_queue: str | None = None
    reclaim_within_cohort: str | None = None
    borrow_within_cohort: BorrowWithinCohort | None = None


class FlavorFungibility(Record, frozen=True):
    when_can_borrow: str = "MayStopSearch"
    when_can_preempt: str = "TryNextFlavor"
    preference: str = ""


class AdmissionCheckRule(Record, frozen=True):
    name: str = ""
    on_flavors: tuple[str, ...] = ()


class AdmissionChecksStrategy(Record, frozen=True):
    admission_checks: tuple[AdmissionCheckRule, ...] = ()


class AdmissionScope(Record, frozen=True):
    admission_mode: str = ""


class ClusterQueueSpec(Record, frozen=True):
    cohort: str = ""
    cohort_name: str = ""
    resource_groups: tuple[ResourceGroup, ...] = ()
    queueing_strategy: str | None = None
    namespace_selector: LabelSelector | None = None
    stop_policy: str | None = None
    preemption: Preemption | None = None
    flavor_fungibility: FlavorFungibility = FlavorFungibility()
    fair_sharing: FairSharing = FairSharing()
    admission_checks: tuple[str, ...] = ()
    admission_checks_strategy: AdmissionChecksStrategy = AdmissionChecksStrategy()
    admission_scope: AdmissionScope = AdmissionScope()


class ResourceUsage(Record, frozen=True):
    name: str
    total: Quantity | None = None


class FlavorUsage(Record, frozen=True):
    name: str
    resources: tuple[ResourceUsage, ...] = ()


class ClusterQueueStatus(Status, frozen=True):
    flavors_reservation: tuple[FlavorUsage, ...] = ()
    reserving_workloads: int = 0
    pending_workloads: int = 0


class ClusterQueue(KueueObject, frozen=True):
    KIND, PLURAL = "ClusterQueue", "clusterqueues"

    spec: ClusterQueueSpec = ClusterQueueSpec()
    status: ClusterQueueStatus = ClusterQueueStatus()

    @property
    def parent(self) -> str:
        return self.spec.cohort_name or self.spec.cohort

    @property
    def stopped(self) -> bool:
        return self.spec.stop_policy in ("Hold", "HoldAndDrain")

    @property
    def strict_fifo(self) -> bool:
        return self.spec.queueing_strategy == "StrictFIFO"

    @property
    def admission_checks(self) -> tuple[AdmissionCheckRule, ...]:
        return (
            *map(AdmissionCheckRule, self.spec.admission_checks),
            *self.spec.admission_checks_strategy.admission_checks,
        )


class CohortSpec(Record, frozen=True):
    parent: str = ""
    parent_name: str = ""
    resource_groups: tuple[ResourceGroup, ...] = ()
    fair_sharing: FairSharing = FairSharing()


class Cohort(KueueObject, frozen=True):
    KIND, PLURAL = "Cohort", "cohorts"

    spec: CohortSpec = CohortSpec()

    @property
    def parent(self) -> str:
        return self.spec.parent_name or self.spec.parent


class LocalQueueSpec(Record, frozen=True):
    cluster_queue: str = ""
    stop_policy: str | None = None
    fair_sharing: FairSharing = FairSharing()


class AdmissionFairSharingStatus(Record, frozen=True):
    consumed_resources: Quantities = {}


class FairSharingStatus(Record, frozen=True):
    admission_fair_sharing_status: AdmissionFairSharingStatus = AdmissionFairSharingStatus()


class LocalQueueStatus(Status, frozen=True):
    fair_sharing: FairSharingStatus = FairSharingStatus()


class LocalQueue(KueueObject, frozen=True):
    KIND, PLURAL, NAMESPACED = "LocalQueue", "localqueues", True

    spec: LocalQueueSpec = LocalQueueSpec()
    status: LocalQueueStatus = LocalQueueStatus()

    @property
    def stopped(self) -> bool:
        return self.spec.stop_policy in ("Hold", "HoldAndDrain")


class AdmissionCheckSpec(Record, frozen=True):
    controller_name: str = ""
    parameters: Named | None = None


class AdmissionCheck(KueueObject, frozen=True):
    KIND, PLURAL = "AdmissionCheck", "admissionchecks"

    spec: AdmissionCheckSpec = AdmissionCheckSpec()
    status: Status = Status()


class TopologyLevel(Record, frozen=True):
    node_label: str = ""


class TopologySpec(Record, frozen=True):
    levels: tuple[TopologyLevel, ...] = ()


class Topology(KueueObject, frozen=True):
    KIND, PLURAL = "Topology", "topologies"

    spec: TopologySpec = TopologySpec()

    @property
    def levels(self) -> tuple[str, ...]:
        """Node label keys, from the widest domain to the narrowest."""
        return tuple(level.node_label for level in self.spec.levels)


class WorkloadPriorityClass(KueueObject, frozen=True):
    KIND, PLURAL = "WorkloadPriorityClass", "workloadpriorityclasses"

    value: int = 0


class SliceLayer(Record, frozen=True):
    topology: str = ""
    size: int = 0


class TopologyRequest(Record, frozen=True):
    required: str = ""
    preferred: str = ""
    unconstrained: bool = False
    pod_set_group_name: str = ""
    pod_set_slice_required_topology: str = ""
    pod_set_slice_size: int = 0
    podset_slice_required_topology_constraints: tuple[SliceLayer, ...] = ()

    @property
    def layers(self) -> tuple[SliceLayer, ...]:
        """Of slices, the widest first."""
        single = SliceLayer(self.pod_set_slice_required_topology, self.pod_set_slice_size)
        return self.podset_slice_required_topology_constraints or ((single,) if single.topology else ())

    @property
    def levels(self) -> tuple[str, ...]:
        """All that it names."""
        return tuple(filter(None, (self.level, *(layer.topology for layer in self.layers))))

    @property
    def level(self) -> str:
        return self.required or self.preferred

    @property
    def explicit(self) -> bool:
        """Kueue also writes a request that holds only the names of index labels."""
        return bool(self.level or self.unconstrained or self.layers)


class PodSet(Record, frozen=True):
    name: str = "main"
    count: int = 1
    min_count: int | None = None
    template: PodTemplate = PodTemplate()
    topology_request: TopologyRequest | None = None


class WorkloadSpec(Record, frozen=True):
    queue_name: str = ""
    active: bool | None = None
    priority: int = 0
    pod_sets: tuple[PodSet, ...] = ()
    preemption_gates: tuple[Named, ...] = ()
    maximum_execution_time_seconds: int | None = None


class TopologyDomain(Record, frozen=True):
    values: tuple[str, ...] = ()
    count: int = 0


class IndividualValues(Record, frozen=True):
    prefix: str = ""
    suffix: str = ""
    roots: tuple[str, ...] = ()


class LevelValues(Record, frozen=True):
    universal: str = ""
    individual: IndividualValues = IndividualValues()

    def at(self, place: int) -> str:
        each = self.individual
        return f"{each.prefix}{each.roots[place]}{each.suffix}" if place < len(each.roots) else self.universal


class PodCounts(Record, frozen=True):
    universal: int = 0
    individual: tuple[int, ...] = ()


class TopologySlice(Record, frozen=True):
    values_per_level: tuple[LevelValues, ...] = ()
    pod_counts: PodCounts = PodCounts()

    @property
    def domains(self) -> tuple[TopologyDomain, ...]:
        size = max((len(level.individual.roots) for level in self.values_per_level), default=0) or 1
        counts = self.pod_counts.individual or (self.pod_counts.universal,) * size
        return tuple(
            TopologyDomain(tuple(level.at(place) for level in self.values_per_level), count)
            for place, count in enumerate(counts)
        )


class TopologyAssignment(Record, frozen=True):
    levels: tuple[str, ...] = ()
    domains: tuple[TopologyDomain, ...] = ()
    slices: tuple[TopologySlice, ...] = ()

    @property
    def all_domains(self) -> tuple[TopologyDomain, ...]:
        return (*self.domains, *(domain for part in self.slices for domain in part.domains))


class PodSetAssignment(Record, frozen=True):
    name: str = "main"
    count: int | None = None
    flavors: dict[str, str] = {}
    resource_usage: Quantities = {}
    topology_assignment: TopologyAssignment | None = None
    delayed_topology_request: str = ""


class Admission(Record, frozen=True):
    cluster_queue: str = ""
    pod_set_assignments: tuple[PodSetAssignment, ...] = ()


class AdmissionCheckState(Record, frozen=True):
    name: str = ""
    state: str = ""
    message: str = ""
    last_transition_time: Time | None = None

    def __post_init__(self) -> None:
        trim_message(self, self.message)


class ReclaimablePods(Record, frozen=True):
    name: str = ""
    count: int = 0


class RequeueState(Record, frozen=True):
    count: int = 0
    requeue_at: Time | None = None


class PodSetRequest(Record, frozen=True):
    name: str = ""
    resources: Quantities = {}


class WorkloadStatus(Status, frozen=True):
    admission: Admission | None = None
    admission_checks: tuple[AdmissionCheckState, ...] = ()
    reclaimable_pods: tuple[ReclaimablePods, ...] = ()
    requeue_state: RequeueState | None = None
    resource_requests: tuple[PodSetRequest, ...] = ()
    unhealthy_nodes: tuple[Named, ...] = ()
    cluster_name: str = ""
    nominated_cluster_names: tuple[str, ...] = ()
    accumulated_past_execution_time_seconds: int = 0
    accumulated_past_exexcution_time_seconds: int = 0
    """So v1beta1 spells it."""

    @property
    def past_execution_seconds(self) -> int:
        """How long it was admitted before its last admission."""
        return self.accumulated_past_execution_time_seconds or self.accumulated_past_exexcution_time_seconds


class Workload(KueueObject, frozen=True):
    KIND, PLURAL, NAMESPACED = "Workload", "workloads", True

    spec: WorkloadSpec = WorkloadSpec()
    status: WorkloadStatus = WorkloadStatus()

    @property
    def active(self) -> bool:
        return self.spec.active is not False

    @property
    def finished(self) -> bool:
        return self.status.is_true("Finished")

    @property
    def admitted(self) -> bool:
        return self.status.is_true("Admitted")

    @property
    def evicted(self) -> bool:
        return self.status.is_true("Evicted")

    @property
    def topology_assignments(self) -> dict[str, TopologyAssignment]:
        """By pod set, while it holds its quota."""
        parts = self.status.admission.pod_set_assignments if self.status.admission else ()
        found = {each.name: each.topology_assignment for each in parts if each.topology_assignment}
        return found if found and self.reserved else {}

    @property
    def awaits_topology(self) -> bool:
        """It has its quota, and gets its domains once its admission checks have passed."""
        parts = self.status.admission.pod_set_assignments if self.status.admission and self.reserved else ()
        return any(each.delayed_topology_request == "Pending" for each in parts)

    @property
    def unhealthy_nodes(self) -> tuple[str, ...]:
        """Those of its topology assignment that Kueue has yet to replace."""
        names = tuple(each.name for each in self.status.unhealthy_nodes)
        return names if names and self.admitted and not self.evicted else ()

    @property
    def replaces(self) -> str:
        """For the new slice of an elastic job, the old one as `namespace/name`."""
        return self.annotations.get("kueue.x-k8s.io/workload-slice-replacement-for", "")

    @property
    def reserved(self) -> bool:
        """It has a quota reservation and has not finished; a finished one keeps its `status.admission`."""
        return self.status.admission is not None and self.status.is_true("QuotaReserved") and not self.finished
