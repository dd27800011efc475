"""Each node's devices and who holds them, for the views."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.devices.faults import spec_fault
from dashboard.diagnosis.nodefit.devices.needs import pod_claims, with_devices
from dashboard.diagnosis.nodefit.devices.state import inventory, ledger
from dashboard.diagnosis.nodefit.nodes import fleet
from dashboard.model.cel.selector import CannotEvaluate
from dashboard.model.devices import ResourceClaim, ResourceClaimTemplate, ResourceSlice
from dashboard.placement.devices.claims import resolved
from dashboard.placement.devices.inventory import Device
from dashboard.placement.fleet import Nodes
from dashboard.placement.requests import Members


class DeviceState(StrEnum):
    FREE = "free"
    HELD = "held"
    TAINTED = "tainted"
    UNKNOWN = "unknown"
    """A partition or a shared device that no claim holds whole, or any device while some claims are unread."""


class DeviceUse(NamedTuple):
    device: Device
    state: DeviceState
    claim: ResourceClaim | None
    jobs: Sequence[Job]


def devices_on(index: Index, node: str) -> list[DeviceUse]:
    """Also those on the network that the node can reach."""
    holdings, found = ledger(index).holdings, []
    for device in inventory(index).on.get(node, ()):
        holding = holdings.get(device)
        jobs = list(dict.fromkeys(map(index.job_of, holding.pods))) if holding else []
        found.append(DeviceUse(device, device_states(index)[device], holding.claim if holding else None, jobs))
    return found


@per_index
def device_states(index: Index) -> Mapping[Device, DeviceState]:
    if not index.snapshot.all(ResourceSlice):
        return {}
    devices, holdings = inventory(index), ledger(index).holdings
    known = index.snapshot.complete(ResourceClaim)
    try:
        tainted = {device for device, taints in devices.taints.items() if any(taint.hard for taint in taints)}
    except CannotEvaluate:
        known, tainted = False, set()

    def state(device: Device) -> DeviceState:
        if device in holdings:
            return DeviceState.HELD
        if device in tainted:
            return DeviceState.TAINTED
        return DeviceState.FREE if known and not device.unmodelled else DeviceState.UNKNOWN

    return {device: state(device) for device in devices.devices}


@per_index
def device_counts(index: Index) -> Mapping[str, Mapping[str, Counter[DeviceState]]]:
    """By `Device.kind` and node. Devices on the network are left out, as they are no one node's."""
    counts: dict[str, dict[str, Counter[DeviceState]]] = defaultdict(lambda: defaultdict(Counter))
    for device, state in device_states(index).items():
        if len(device.nodes) == 1:
            counts[device.kind][next(iter(device.nodes))][state] += 1
    return {kind: dict(nodes) for kind, nodes in counts.items()}


def devices_wanted(index: Index, members: Members, kind: str) -> tuple[int, Nodes]:
    """How many of a `Device.kind` these pods wait for, and the nodes that have such. A first choice stands for all.

    Of a claim that no device suits, only a class with the kind's own name counts.
    """
    need = with_devices(index, members).devices
    if need is None:
        return 0, fleet(index).names
    wanted = 0
    for source in pod_claims(index, members).unallocated:
        pods = 1 if source.entry.resource_claim_name else members.count
        if spec_fault(index, source.spec):
            firsts = (next(iter(request.alternatives.values())) for request in source.spec.requests)
            wanted += pods * sum(each.count for each in firsts if each.device_class_name == kind)
            continue
        for alternatives in resolved(inventory(index), source.spec).requests:
            ask = next(each for each in alternatives if each.candidates.usable)
            if ask.candidates.matching[0].kind == kind and not ask.request.admin_access:
                wanted += pods * ask.count_on(ask.offering)
    return wanted, need.reach.offering


@per_index
def class_sizes(index: Index, names: tuple[str, ...]) -> Mapping[str, int]:
    """By node, the devices that are in any of these classes.

    Until a cluster has a claim no selector is evaluated, and a class is taken for the kind that has its name.
    """
    snapshot, devices = index.snapshot, inventory(index)
    if any(snapshot.all(kind) for kind in (ResourceClaim, ResourceClaimTemplate)):
        found = {device for name in names if name in devices.classes for device in devices.of_class(name)}
    else:
        found = {device for device in devices.devices if device.kind in names}
    return Counter(next(iter(device.nodes)) for device in found if len(device.nodes) == 1)
