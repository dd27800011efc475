"""Resource claims in a replay: allocated as their pods are bound, and released as those go."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.devices.needs import pod_claims
from dashboard.diagnosis.nodefit.devices.quota import counts_claims
from dashboard.diagnosis.nodefit.devices.sources import ClaimSource, claim_sources
from dashboard.model.core import ResourceQuota
from dashboard.model.devices import (
    RESOURCE_GROUP,
    AllocatedDevice,
    AllocatedDevices,
    AllocationResult,
    ClaimConsumer,
    ResourceClaim,
    ResourceClaimSpec,
    ResourceClaimStatus,
)
from dashboard.model.meta import ObjectMeta, OwnerReference, Requirement
from dashboard.model.pod import NodeSelector, NodeSelectorTerm, Pod, PodResourceClaim
from dashboard.model.snapshot import Snapshot
from dashboard.placement.devices.claims import Ask
from dashboard.placement.devices.inventory import Device
from dashboard.placement.devices.room import allocations
from dashboard.placement.packing import Packing
from dashboard.placement.requests import Members
from dashboard.placement.usage import NodeUsage, Occupant
from dashboard.whatif.edit import Edit, create, delete
from dashboard.whatif.submission import UID_PREFIX


def with_claims(
    index: Index, usage: NodeUsage, packing: Packing, bound: Sequence[tuple[Members, Pod]]
) -> tuple[list[Occupant], list[ResourceClaim]] | None:
    """The pods on their nodes with their devices, and their claims as allocated. None if one gets no devices."""
    if not any(members.devices for members, _ in bound):
        return [Occupant.of(pod) for _, pod in bound], []
    given = defaultdict(list)
    for members, node, allocation in allocations(usage, packing.placement):
        given[members, node].append(allocation)
    occupants, claims = [], dict[str, ResourceClaim]()
    for members, pod in bound:
        if not given[members, pod.spec.node_name] or (members.devices and not members.devices.whole):
            return None
        wanted = pod_claims(index, members).unallocated if members.devices else ()
        picks = dict(zip((each.entry for each in wanted), given[members, pod.spec.node_name].pop(0), strict=True))
        own = {source.entry: source for source in claim_sources(index.snapshot, pod.namespace, pod.spec, pod)}
        generated = []
        for entry, source in ({each.entry: each for each in wanted} | own).items():
            claim = _claim_for(pod, source)
            claims[claim.name] = _reserved(claims.get(claim.name, claim), pod, picks.get(entry, ()))
            if entry.resource_claim_template_name:
                generated.append(PodResourceClaim(entry.name, claim.name))
        pod = replace(pod, status=replace(pod.status, resource_claim_statuses=tuple(generated)))
        held = tuple(device for each in picks.values() for ask, device in each if not ask.request.admin_access)
        occupants.append(replace(Occupant.of(pod), devices=held))
    return occupants, list(claims.values())


def needs_fresh_claims(index: Index, job: Job) -> bool:
    """Shared claims and quotas on claims are read from an Index, which has yet to see this round's."""
    entries = [entry for pod in job.pods for entry in pod.spec.resource_claims]
    quotas = index.in_namespace(ResourceQuota, job.namespace) if entries else ()
    return any(entry.resource_claim_name for entry in entries) or any(map(counts_claims, quotas))


def released_claims(before: Index, after: Snapshot, pods: Sequence[Pod]) -> Edit:
    """What the claim controller and the garbage collector do once some of these pods have gone or been replaced."""
    if not after.all(ResourceClaim):
        return Edit()
    gone = [pod for pod in pods if not _stays(pod, after.get(Pod, pod.name, pod.namespace))]
    names = {(pod.namespace, name) for pod in gone for name in _claims_by_pod(before, pod.namespace).get(pod.name, ())}
    leaving = {(pod.namespace, pod.name) for pod in gone}
    deleted, changed = [], []
    for claim in filter(None, (after.get(ResourceClaim, name, namespace) for namespace, name in sorted(names))):
        left = tuple(each for each in claim.status.reserved_for if (claim.namespace, each.name) not in leaving)
        if claim.controller and claim.controller.kind == "Pod" and (claim.namespace, claim.controller.name) in leaving:
            deleted.append(claim)
        else:
            changed.append(replace(claim, status=ResourceClaimStatus(claim.status.allocation if left else None, left)))
    return delete(deleted) + create(changed)


def _stays(pod: Pod, later: Pod | None) -> bool:
    return later is not None and later.uid == pod.uid and (later.holds_room or not pod.holds_room)


@per_index
def _claims_by_pod(index: Index, namespace: str) -> dict[str, list[str]]:
    names = defaultdict(list)
    for claim in index.in_namespace(ResourceClaim, namespace):
        owners = (owner.name for owner in claim.metadata.owner_references if owner.kind == "Pod")
        for pod in (*owners, *(consumer.name for consumer in claim.status.reserved_for)):
            names[pod].append(claim.name)
    return names


def _claim_for(pod: Pod, source: ClaimSource) -> ResourceClaim:
    if isinstance(source.found, ResourceClaim):
        return source.found
    name = f"{pod.name}-{source.entry.name.replace('/', '-')}-whatif"
    meta = ObjectMeta(
        name,
        namespace=pod.namespace,
        uid=UID_PREFIX + name,
        owner_references=(OwnerReference("v1", Pod.KIND, pod.name, pod.uid, controller=True),),
    )
    return ResourceClaim(api_version=f"{RESOURCE_GROUP}/v1", metadata=meta, spec=ResourceClaimSpec(source.spec))


def _reserved(claim: ResourceClaim, pod: Pod, picks: Sequence[tuple[Ask, Device]]) -> ResourceClaim:
    results = tuple(AllocatedDevice(ask.name, *device.id, ask.request.admin_access) for ask, device in picks)
    allocation = claim.status.allocation or AllocationResult(AllocatedDevices(results), _reach(picks))
    consumers = dict.fromkeys((*claim.status.reserved_for, ClaimConsumer("pods", pod.name, pod.uid)))
    return replace(claim, status=ResourceClaimStatus(allocation, tuple(consumers)))


def _reach(picks: Sequence[tuple[Ask, Device]]) -> NodeSelector | None:
    if not picks:
        return None
    nodes = tuple(sorted(frozenset.intersection(*(device.nodes for _, device in picks))))
    return NodeSelector((NodeSelectorTerm(match_fields=(Requirement("metadata.name", "In", nodes),)),))
