"""Whether a pod's PersistentVolumeClaims let it be scheduled. Mirrors kube-scheduler v1.36.0 `VolumeBinding`."""

from dataclasses import dataclass

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.verdict import Unchecked
from dashboard.model.core import PersistentVolume, PersistentVolumeClaim, StorageClass
from dashboard.model.meta import Object
from dashboard.model.pod import NodeSelector, PodSpec


@dataclass(frozen=True, slots=True)
class ClaimState:
    problem: str = ""
    """Follows the claim's name: `does not exist`."""
    reach: NodeSelector | None = None
    """The nodes that can mount its volume."""
    unchecked: Unchecked | None = None


def claims_of(index: Index, namespace: str, spec: PodSpec) -> dict[str, ClaimState]:
    names = (volume.persistent_volume_claim.claim_name for volume in spec.volumes if volume.persistent_volume_claim)
    return {name: _state(index, namespace, name) for name in names}


def volume_reach(index: Index, namespace: str, spec: PodSpec) -> tuple[NodeSelector, ...]:
    return tuple(state.reach for state in claims_of(index, namespace, spec).values() if state.reach)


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
        return ClaimState(reach=volume.spec.node_affinity.required) if volume else _unread(index, PersistentVolume)
    if not claim.uid:
        return ClaimState(unchecked=Unchecked("a claim that was never applied may or may not get a volume"))
    if (class_name := claim.spec.storage_class_name) and not claim.spec.volume_name:
        storage = snapshot.get(StorageClass, class_name)
        if storage is None:
            missing = snapshot.lacks(StorageClass, class_name)
            problem = f"is not bound, and its StorageClass {class_name} does not exist"
            return ClaimState(problem) if missing else _unread(index, StorageClass)
        if storage.volume_binding_mode == "WaitForFirstConsumer":
            return ClaimState()
    return ClaimState("is not bound to a volume")


def _unread(index: Index, kind: type[Object]) -> ClaimState:
    return ClaimState(unchecked=unread(index.snapshot, "checking its volumes", kind))
