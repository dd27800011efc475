"""Why a ClusterQueue admits nothing, worked out from the objects: its own `Active` condition can be wrong or old."""

from collections.abc import Iterator

from msgspec import Struct

from dashboard.model.kueue import MULTIKUEUE, AdmissionCheck, ClusterQueue, ResourceFlavor, Topology
from dashboard.model.meta import Object
from dashboard.model.snapshot import Snapshot
from dashboard.quota.kueue.settings import KueueSettings

PROVISIONING = "kueue.x-k8s.io/provisioning-request"

_REASON_ABOUT: dict[str, type[Object]] = {"Flavor": ResourceFlavor, "Check": AdmissionCheck, "Topology": Topology}


class Fault(Struct, frozen=True):
    clause: str
    """Follows `because`: `its ResourceFlavor spot does not exist`."""
    reference: str = ""
    """The ref of the absent or inactive object."""


def flavor_names(queue: ClusterQueue) -> list[str]:
    return [flavor.name for group in queue.spec.resource_groups for flavor in group.flavors]


def faults(snapshot: Snapshot, settings: KueueSettings, queue: ClusterQueue) -> Iterator[Fault]:
    """Mirrors Kueue v0.19.2 `inactiveReason`, apart from `stopPolicy`."""
    if queue.terminating:
        yield Fault("it is being deleted")
    for name in flavor_names(queue):
        flavor = snapshot.get(ResourceFlavor, name)
        if flavor is None and snapshot.lacks(ResourceFlavor, name):
            yield Fault(f"its ResourceFlavor {name} does not exist", f"ResourceFlavor/{name}")
        topology = flavor.spec.topology_name if flavor and settings.gates["TopologyAwareScheduling"] else ""
        if topology and snapshot.lacks(Topology, topology):
            yield Fault(f"the Topology {topology} of its flavor {name} does not exist", f"Topology/{topology}")
    yield from _check_faults(snapshot, queue)
    active = queue.status.condition("Active")
    if active and active.status == "False":
        unread = [word for word, kind in _REASON_ABOUT.items() if not snapshot.complete(kind)]
        if any(word in active.reason for word in unread):
            yield Fault(f"Kueue reports {active.reason} ({active.message.rstrip('.')})")


def _check_faults(snapshot: Snapshot, queue: ClusterQueue) -> Iterator[Fault]:
    controllers = []
    for name in dict.fromkeys(rule.name for rule in queue.admission_checks):
        check = snapshot.get(AdmissionCheck, name)
        if check is None:
            if snapshot.lacks(AdmissionCheck, name):
                yield Fault(f"its AdmissionCheck {name} does not exist", f"AdmissionCheck/{name}")
            continue
        controllers.append(check.spec.controller_name)
        # A manifest that was never applied has no status to judge.
        if check.created and not check.status.is_true("Active"):
            state = check.status.condition("Active")
            why = state.message.rstrip(".") if state and state.message else "no controller has marked it active"
            yield Fault(f"its AdmissionCheck {name} is not active ({why})", check.ref)
    if controllers.count(MULTIKUEUE) > 1:
        yield Fault("it has more than one MultiKueue check")
    elif MULTIKUEUE in controllers and PROVISIONING in controllers:
        yield Fault("it combines a MultiKueue check with a provisioning check")
