"""The Snapshot's devices, and the jobs that hold them."""

from collections import Counter
from collections.abc import Iterable, Mapping

from dashboard.diagnosis.index import LONG_AGO, Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.nodes import fleet, stays
from dashboard.model.devices import IMPLICIT_RESOURCE, DeviceClass, DeviceTaintRule, ResourceSlice
from dashboard.model.snapshot import Snapshot
from dashboard.placement.devices.inventory import Device, Inventory
from dashboard.placement.devices.ledger import Holding, Ledger
from dashboard.placement.fleet import Fleet


@per_index
def inventory(index: Index) -> Inventory:
    return index.derive(_read_inventory, fleet(index))


@per_index
def ledger(index: Index) -> Ledger:
    return Ledger(inventory(index), index.snapshot)


@per_index
def served_resources(index: Index) -> Mapping[str, str]:
    """The class that serves each extended resource. Of two that name one, the newer wins, and then the first."""
    classes = sorted(index.snapshot.all(DeviceClass), key=lambda each: each.created or LONG_AGO, reverse=True)[::-1]
    named = {each.spec.extended_resource_name: each.name for each in classes if each.spec.extended_resource_name}
    return named | {IMPLICIT_RESOURCE + each.name: each.name for each in classes}


def jobs_holding(index: Index, holding: Holding) -> list[Job]:
    """Without the pods that stay when every job has ended."""
    return list(dict.fromkeys(index.job_of(pod) for pod in holding.pods if not stays(pod)))


def held_by_jobs(index: Index, devices: Iterable[Device]) -> Mapping[Job, int]:
    holdings = ledger(index).holdings
    return Counter(job for device in devices if device in holdings for job in jobs_holding(index, holdings[device]))


def _read_inventory(snapshot: Snapshot, nodes: Fleet) -> Inventory:
    return Inventory(nodes, snapshot.all(ResourceSlice), snapshot.all(DeviceClass), snapshot.all(DeviceTaintRule))
