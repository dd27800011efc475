"""Whether a pod's PersistentVolumeClaims let it be scheduled. Mirrors kube-scheduler v1.36.0 `VolumeBinding`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.verdict import Outlook, Unchecked
from dashboard.model.core import NO_PROVISIONER, PersistentVolume, PersistentVolumeClaim, StorageClass
from dashboard.model.meta import Object, Requirement
from dashboard.model.pod import ClaimSpec, NodeSelector, NodeSelectorTerm, Pod, PodSpec
from dashboard.model.sentence import say
from dashboard.placement.requests import Members

PROVISIONING_SECONDS = 300


@dataclass(frozen=True, slots=True)
class ClaimState:
    problem: str = ""
    """Follows the claim's name: `does not exist`."""
    reach: NodeSelector | None = None
    """The nodes that can mount its volume, or on which it can get one."""
    unchecked: Unchecked | None = None
    outlook: Outlook = Outlook.STUCK


def claims_of(index: Index, namespace: str, spec: PodSpec, pod_name: str = "") -> dict[str, ClaimState]:
    """By name. The claim of a generic ephemeral volume is named after its pod, and made from a template."""
    states = {}
    for volume in spec.volumes:
        if volume.persistent_volume_claim:
            name = volume.persistent_volume_claim.claim_name
            states[name] = _state(index, namespace, name)
        elif volume.ephemeral:
            name = f"{pod_name}-{volume.name}" if pod_name else volume.name
            if pod_name and index.snapshot.get(PersistentVolumeClaim, name, namespace):
                states[name] = _state(index, namespace, name)
            else:
                states[name] = _unbound(index, volume.ephemeral.volume_claim_template.spec, None)
    return states


def claims_for(index: Index, members: Members) -> dict[str, ClaimState]:
    return claims_of(index, members.namespace, members.spec, members.template.metadata.name)


def volume_reach(index: Index, members: Members) -> tuple[NodeSelector, ...]:
    return tuple(state.reach for state in claims_for(index, members).values() if state.reach)


@per_index
def _state(index: Index, namespace: str, name: str) -> ClaimState:
    snapshot = index.snapshot
    claim = snapshot.get(PersistentVolumeClaim, name, namespace)
    if claim is None:
        if snapshot.lacks(PersistentVolumeClaim, name, namespace):
            return ClaimState("does not exist")
        return _unread(index, PersistentVolumeClaim)
    if claim.terminating:
        return ClaimState("is being deleted")
    if claim.status.phase == "Lost":
        return ClaimState("has lost its volume")
    if claim.status.phase == "Bound":
        volume = snapshot.get(PersistentVolume, claim.spec.volume_name)
        state = ClaimState(reach=volume.spec.node_affinity.required) if volume else _unread(index, PersistentVolume)
        if "ReadWriteOncePod" in claim.spec.access_modes and (user := _users(index, namespace).get(name)):
            problem = say("only one pod may use at a time, and ", user.mention, " has it")
            return replace(state, problem=problem, outlook=Outlook.WAITING)
        return state
    if not claim.uid:
        return ClaimState(unchecked=Unchecked("a claim that was never applied may or may not get a volume"))
    return _unbound(index, claim.spec, claim)


def _unbound(index: Index, spec: ClaimSpec, claim: PersistentVolumeClaim | None) -> ClaimState:
    """`claim` is None where it has yet to be made."""
    class_name = spec.storage_class_name
    if not class_name or spec.volume_name:
        return ClaimState("is not bound to a volume") if claim else ClaimState()
    storage = index.snapshot.get(StorageClass, class_name)
    if storage is None and not index.snapshot.lacks(StorageClass, class_name):
        return _unread(index, StorageClass)
    volumes = [volume for volume in _free_volumes(index).get(class_name, ()) if _suits(volume, spec, claim)]
    if storage is None:
        # A volume that was made by hand binds at once, whether or not its class exists.
        return (
            ClaimState() if volumes else ClaimState(f"is not bound, and its StorageClass {class_name} does not exist")
        )
    if storage.provisioner == NO_PROVISIONER:
        return _static(index, storage, volumes)
    if storage.volume_binding_mode == "WaitForFirstConsumer":
        return ClaimState(reach=None if volumes else _allowed(storage))
    if claim is None:
        return ClaimState()
    failed = any(event.type == "Warning" for event in index.events_of(claim))
    if failed or not _is_being_provisioned(index, claim):
        return ClaimState("is not bound to a volume")
    return ClaimState("is waiting for its provisioner to make a volume", outlook=Outlook.UNKNOWN)


def _is_being_provisioned(index: Index, claim: PersistentVolumeClaim) -> bool:
    begun = any(event.reason == "Provisioning" for event in index.events_of(claim))
    return begun and not index.older_than(claim.created, PROVISIONING_SECONDS)


def _static(index: Index, storage: StorageClass, volumes: Sequence[PersistentVolume]) -> ClaimState:
    if not index.snapshot.complete(PersistentVolume):
        return _unread(index, PersistentVolume)
    if not volumes:
        return ClaimState(f"no free volume suits, and its StorageClass {storage.name} has no provisioner to make one")
    reaches = [volume.spec.node_affinity.required for volume in volumes]
    terms = tuple(dict.fromkeys(term for reach in reaches if reach for term in reach.node_selector_terms))
    return ClaimState(reach=NodeSelector(terms) if all(reaches) else None)


def _suits(volume: PersistentVolume, spec: ClaimSpec, claim: PersistentVolumeClaim | None) -> bool:
    """Mirrors v1.36.0 `FindMatchingVolume`."""
    size, wanted = volume.spec.capacity.get("storage"), spec.resources.requests.get("storage")
    if (size and wanted and size.nano < wanted.nano) or volume.spec.volume_mode != spec.volume_mode:
        return False
    if kept_for := volume.spec.claim_ref:
        return claim is not None and (kept_for.namespace, kept_for.name) == (claim.namespace, claim.name)
    selected = spec.selector is None or spec.selector.matches(volume.labels)
    return selected and set(spec.access_modes) <= set(volume.spec.access_modes)


def _allowed(storage: StorageClass) -> NodeSelector | None:
    terms = tuple(
        NodeSelectorTerm(tuple(Requirement(each.key, "In", each.values) for each in term.match_label_expressions))
        for term in storage.allowed_topologies
    )
    return NodeSelector(terms) if terms else None


@per_index
def _free_volumes(index: Index) -> Mapping[str, Sequence[PersistentVolume]]:
    """By class."""
    volumes = defaultdict(list)
    for volume in index.snapshot.all(PersistentVolume):
        if volume.status.phase not in ("Released", "Failed") and not volume.terminating:
            volumes[volume.spec.storage_class_name].append(volume)
    return volumes


@per_index
def _users(index: Index, namespace: str) -> Mapping[str, Pod]:
    """By claim, a bound pod that mounts it."""
    pods = (pod for pod in index.in_namespace(Pod, namespace) if pod.holds_room)
    return {claim.claim_name: pod for pod in pods for v in pod.spec.volumes if (claim := v.persistent_volume_claim)}


def _unread(index: Index, kind: type[Object]) -> ClaimState:
    return ClaimState(unchecked=unread(index.snapshot, "checking its volumes", kind))
