"""One job as Kueue sees it."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from msgspec import DecodeError, Struct, json
from msgspec.structs import replace

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.devices.sources import claim_sources, served_sources
from dashboard.diagnosis.nodefit.devices.state import served_resources
from dashboard.diagnosis.schedulers.kueue.slices import as_growth
from dashboard.diagnosis.schedulers.kueue.state import queue_named, settings_of, usage_around
from dashboard.model import kueue
from dashboard.model.codec import to_json
from dashboard.model.core import PriorityClass
from dashboard.model.kueue import LocalQueue, PodSet, TopologyRequest, Workload, WorkloadPriorityClass, WorkloadSpec
from dashboard.model.meta import Object
from dashboard.model.owners import Role
from dashboard.model.pod import PodSpec, PodTemplate
from dashboard.placement.requests import spec_requests
from dashboard.quota.kueue.admission import Attempt, Flavors, attempt
from dashboard.quota.kueue.applicant import Applicant, ask_of
from dashboard.quota.kueue.devices import NO_DEVICES, DeviceCharge, device_charge
from dashboard.quota.kueue.request import pod_request
from dashboard.quota.kueue.shortage import Nearest, nearest
from dashboard.quota.kueue.usage import pods_left
from dashboard.quota.kueue.victims import queued_at


class Sized(Struct, frozen=True, gc=False):
    """A pod set at the size and on the flavors that it has, would get, or comes nearest to getting."""

    pod_set: PodSet
    count: int
    flavors: tuple[str, ...]


class KueueCase:
    def __init__(self, index: Index, job: Job) -> None:
        self.index, self.job, self.snapshot = index, job, index.snapshot
        self.settings = settings_of(index)
        self.workload = job.workload or _expected_workload(index, job)
        """Where it has none, the one that Kueue would make."""
        self.local_queue = self.snapshot.get(LocalQueue, self.workload.spec.queue_name, job.namespace)
        admission = self.workload.status.admission if self.workload.reserved else None
        named = admission or (self.local_queue and self.local_queue.spec)
        self.queue_name = named.cluster_queue if named else ""
        self.queue = queue_named(index, self.queue_name)

    @cached_property
    def pod_sets(self) -> tuple[PodSet, ...]:
        """With the defaults that Kueue applies in memory."""
        return tuple(
            replace(each, template=PodTemplate(each.template.metadata, spec))
            for each in self.workload.spec.pod_sets
            for spec in [self.index.defaulted(self.job.namespace, each.template.spec, limits_first=False)]
        )

    @cached_property
    def applicant(self) -> Applicant | None:
        """None without a ClusterQueue."""
        if self.queue is None:
            return None
        workload, left, asks = self.workload, pods_left(self.workload), []
        for each in self.pod_sets:
            request = pod_request(
                self.settings, workload, each, each.template.spec, left[each.name], self.devices_of(each)
            )
            asks.append(ask_of(self.snapshot, self.settings, self.queue, each, request, left[each.name]))
        by_age = self.queue.within_policy == "LowerOrNewerEqualPriority"
        queued = queued_at(self.settings, workload) if by_age else None
        return as_growth(self.index, workload, Applicant(self.queue, workload.spec.priority, queued, tuple(asks)))

    def devices_of(self, pod_set: PodSet) -> DeviceCharge:
        namespace, spec = self.job.namespace, pod_set.template.spec
        if not (spec.resource_claims or served_resources(self.index)):
            return NO_DEVICES
        claims = [source.spec for source in claim_sources(self.snapshot, namespace, spec)]
        served = {s.entry.name: s.spec for s in served_sources(self.index, namespace, spec_requests(spec))}
        return device_charge(self.settings, claims, served)

    @cached_property
    def attempt(self) -> Attempt | None:
        return (
            attempt(self.settings, usage_around(self.index, self.queue), self.applicant)
            if self.queue and self.applicant
            else None
        )

    @cached_property
    def sized(self) -> tuple[Sized, ...]:
        flavors: Flavors = {}
        counts = {each.name: each.min_count or each.count for each in self.workload.spec.pod_sets}
        if self.workload.reserved and (admission := self.workload.status.admission):
            flavors = {each.name: each.flavors for each in admission.pod_set_assignments}
            counts |= {each.name: each.count for each in admission.pod_set_assignments if each.count is not None}
        elif self.attempt and self.attempt.succeeds:
            flavors, counts = self.attempt.flavors, dict(self.attempt.counts)
        elif self.applicant:
            flavors = nearest_of(self.index, self.applicant).flavors
            counts = {ask.name: ask.min_count for ask in self.applicant.asks}
        return self.sized_as(flavors, counts)

    def sized_as(self, flavors: Flavors, counts: Mapping[str, int]) -> tuple[Sized, ...]:
        return tuple(
            Sized(each, counts[each.name], tuple(dict.fromkeys(flavors.get(each.name, {}).values())))
            for each in self.workload.spec.pod_sets
        )

    @property
    def refusal(self) -> str:
        """What Kueue last wrote on refusing it quota."""
        written = self.workload.status.condition("QuotaReserved")
        return written.message if written and written.status == "False" else ""


def case_of(index: Index, job: Job) -> KueueCase:
    """A case reads its Index as it goes. As a `per_index` result, it would keep any verdict from carrying over."""
    if (key := (case_of, job)) not in index.memo:
        index.memo[key] = KueueCase(index, job)
    case: KueueCase = index.memo[key]
    return case


@per_index
def nearest_of(index: Index, applicant: Applicant) -> Nearest:
    return nearest(usage_around(index, applicant.queue), applicant)


def submitted(job: Job) -> Object:
    """The object that carries the queue's name, for a job with no Workload."""
    return job.owner or job.pods[0]


def queue_name(index: Index, obj: Object) -> str:
    annotated = "" if settings_of(index).since(15) else obj.annotations.get(kueue.QUEUE_NAME, "")
    return obj.labels.get(kueue.QUEUE_NAME) or annotated


def priority_class(job: Job) -> tuple[type[WorkloadPriorityClass | PriorityClass], str]:
    """Mirrors Kueue v0.19.2 `ExtractPriority`. The name is empty where it asks for none."""
    if name := submitted(job).labels.get(kueue.PRIORITY_CLASS):
        return WorkloadPriorityClass, name
    names = (role.template.spec.priority_class_name for role in _roles(job))
    return PriorityClass, next(filter(None, names), "")


def _roles(job: Job) -> tuple[Role, ...]:
    if job.kueue_gated:
        return tuple(Role(pod.name, 1, PodTemplate(pod.metadata, pod.spec), "") for pod in job.pods if not pod.finished)
    return job.roles


def _expected_workload(index: Index, job: Job) -> Workload:
    obj = submitted(job)
    kind, name = priority_class(job)
    named = index.snapshot.get(kind, name)
    priority = named.value if isinstance(named, WorkloadPriorityClass | PriorityClass) else 0
    pod_sets = tuple(PodSet(r.name, r.count, None, r.template, _topology_request(r.template)) for r in _roles(job))
    pod_sets = _by_shape(pod_sets) if job.kueue_gated else pod_sets
    # An annotation that Kueue ignores still shows the queue that the job is meant for.
    meant = "" if settings_of(index).config.manage_jobs_without_queue_name else obj.annotations.get(kueue.QUEUE_NAME)
    queue = queue_name(index, obj) or meant or ""
    limit = obj.labels.get(kueue.MAX_EXEC_TIME, "")
    seconds = int(limit) if limit.isdecimal() and len(limit) <= 10 else None
    spec = WorkloadSpec(queue, None, priority, pod_sets, maximum_execution_time_seconds=seconds)
    return Workload(metadata=obj.metadata, spec=spec)


def _by_shape(pods: Sequence[PodSet]) -> tuple[PodSet, ...]:
    """Kueue makes one pod set of a group's equal pods. That matters only where they ask to share a domain."""
    alike: dict[object, list[PodSet]] = {}
    for each in pods:
        request, spec = each.topology_request, each.template.spec
        shape = (
            (request, shape_of(spec), to_json((spec.node_selector, spec.affinity, spec.tolerations)))
            if request and request.explicit
            else each.name
        )
        alike.setdefault(shape, []).append(each)
    return tuple(replace(first, count=1 + len(rest)) for first, *rest in alike.values())


def shape_of(spec: PodSpec) -> bytes:
    """The part of Kueue's role hash that admission leaves alone."""
    return to_json([container.resources for container in (*spec.init_containers, *spec.containers)])


def _topology_request(template: PodTemplate) -> TopologyRequest:
    """Mirrors Kueue v0.19.2 `podSetTopologyRequestBuilder.Build`. Slices that cannot be read get the size 0."""
    written = template.metadata.annotations
    required = written.get(kueue.REQUIRED_TOPOLOGY, "")
    preferred = "" if required else written.get(kueue.PREFERRED_TOPOLOGY, "")
    size = written.get(kueue.SLICE_SIZE, "")
    try:
        layers = json.decode(written.get(kueue.SLICE_CONSTRAINTS, "[]"), type=tuple[kueue.SliceLayer, ...])
    except DecodeError:
        layers = (kueue.SliceLayer(),)
    return TopologyRequest(
        required,
        preferred,
        written.get(kueue.UNCONSTRAINED_TOPOLOGY) == "true",
        written.get(kueue.POD_SET_GROUP, "") if required or preferred else "",
        written.get(kueue.SLICE_TOPOLOGY, ""),
        int(size) if size.isdecimal() and len(size) <= 10 else 0,
        layers,
    )
