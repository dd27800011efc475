"""The devices that drivers publish for resource claims: how many each node has in use, and who holds each."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.nodefit.devices.use import DeviceState as DeviceState
from dashboard.diagnosis.nodefit.devices.use import device_counts, device_states, devices_on
from dashboard.diagnosis.report import Report
from dashboard.queries.answer import View
from dashboard.queries.scope import Scope
from dashboard.queries.verdicts import JobName, job_names

_MODEL_ATTRIBUTES = ("productName", "model", "profile", "ifName")

States = Counter[DeviceState]


class DeviceView(View, frozen=True):
    name: str
    driver: str
    pool: str
    model: str | None
    zone: str | None
    """Its NUMA zone, where the driver says so."""
    state: DeviceState
    claim: str | None
    """The ref of the ResourceClaim that holds it, if the viewer may see that."""
    holders: tuple[JobName, ...]


def device_views(index: Index, scope: Scope, node: str) -> tuple[DeviceView, ...]:
    return tuple(
        DeviceView(
            device.name,
            device.driver,
            device.pool,
            next((str(value) for name, value in device.details.attributes.items() if _names_model(name)), None),
            _zone_name(device.details.numa_zone),
            state,
            claim.ref if claim and scope.sees(claim.namespace) else None,
            job_names(scope, jobs),
        )
        for device, state, claim, jobs in devices_on(index, node)
    )


def device_holders(report: Report, scope: Scope) -> Mapping[tuple[str, str], Sequence[str]]:
    """The titles of the jobs that hold devices, by node and NUMA zone. An empty zone stands for the whole node."""
    return _device_holders(report.index, scope)


@per_index
def _device_holders(index: Index, scope: Scope) -> Mapping[tuple[str, str], Sequence[str]]:
    titles: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for node in {node for nodes in device_counts(index).values() for node in nodes}:
        for use in devices_on(index, node):
            for zone in {"", _zone_name(use.device.details.numa_zone) or ""}:
                titles[node, zone] |= dict.fromkeys(job.title for job in job_names(scope, use.jobs))
    return {place: list(found) for place, found in titles.items() if found}


def states_on(index: Index, node: str) -> Iterator[tuple[str, States]]:
    """For each kind of device that the node has."""
    return ((kind, nodes[node]) for kind, nodes in sorted(device_counts(index).items()) if node in nodes)


@per_index
def states_by_zone(index: Index) -> Mapping[str, Mapping[str, Mapping[str, States]]]:
    """By node, NUMA zone and kind, for the devices whose driver gives their zone."""
    found: dict[str, dict[str, dict[str, States]]] = {}
    for device, state in device_states(index).items():
        if len(device.nodes) == 1 and (zone := _zone_name(device.details.numa_zone)):
            kinds = found.setdefault(next(iter(device.nodes)), {}).setdefault(zone, {})
            kinds.setdefault(device.kind, Counter())[state] += 1
    return found


def _names_model(attribute: str) -> bool:
    return attribute.rpartition("/")[2] in _MODEL_ATTRIBUTES


def _zone_name(zone: int | None) -> str | None:
    """As a NodeResourceTopology names it."""
    return None if zone is None else f"node-{zone}"
