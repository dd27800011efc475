"""How full each node and each of its NUMA zones is, and which pods are on it."""

from collections.abc import Iterable, Sequence

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.nodefit.devices.use import device_counts
from dashboard.diagnosis.numa.findings import by_code, findings, findings_on
from dashboard.diagnosis.numa.topologies import pinned_on
from dashboard.diagnosis.numa.zones import NumaNode, freshness_sentence, numa_nodes
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Finding, Unchecked
from dashboard.model.core import Node
from dashboard.model.devices import ResourceClaim
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.pod import Pod
from dashboard.model.qos import Qos, pod_qos
from dashboard.model.quantity import Amounts, total
from dashboard.model.words import is_gpu
from dashboard.placement.numa.freshness import Freshness as Freshness
from dashboard.placement.numa.topology import Policy, Zone, in_reading_order
from dashboard.placement.requests import pod_requests
from dashboard.queries.amount import Amount, amount_of, amounts_of
from dashboard.queries.answer import View, reasons
from dashboard.queries.cards import CardView, card_views
from dashboard.queries.devices import DeviceState, DeviceView, States, device_views, states_by_zone, states_on
from dashboard.queries.findings import FindingView, finding_views
from dashboard.queries.idle import node_pools
from dashboard.queries.others import Others, is_others, others_holding
from dashboard.queries.scope import Scope
from dashboard.queries.verdicts import JobName, job_name

POLICY_MEANS = {
    Policy.NONE: "The kubelet does not align a pod's CPUs, memory and devices.",
    Policy.BEST_EFFORT: "The kubelet aligns a pod where it can, and runs it either way.",
    Policy.RESTRICTED: "The kubelet fails a pod that would span more NUMA zones than it would on an idle node. "
    "No scheduler checks this.",
    Policy.SINGLE_NUMA_NODE: "The kubelet takes the lowest-numbered NUMA zone that holds everything, or fails the pod.",
}
WHO_PICKS = "The scheduler picks only the node. The kubelet picks the NUMA zone: the lowest-numbered one that fits."
ZONES_FROM_DRIVER = "These NUMA zones are those that a driver gives its devices. Nothing reports their CPUs and memory."
WHAT_COUNTS = "A NUMA zone counts what is pinned there, not load: devices, and Guaranteed pods' whole CPUs and memory."


class Gauge(View, frozen=True):
    """The use of one resource in a NUMA zone or on a whole node. What is None needs Pods that were not read."""

    resource: str
    allocatable: Amount
    used: Amount | None
    free: Amount | None
    share: float | None
    """The part that is used, from 0 to 1. Also None where there is none to give."""

    @property
    def text(self) -> str:
        """`10 of 36 CPUs`."""
        used = "?" if self.used is None else self.used.number(self.resource)
        return f"{used} of {self.allocatable.human(self.resource)}"


class ZoneView(View, frozen=True):
    name: str
    pinned: tuple[Gauge, ...]
    stranded: str | None
    """A sentence on what is free in it and cannot be used."""
    largest_fit: dict[str, Amount] | None
    """The largest pod or container that still fits, where the kubelet refuses one that does not."""


class NodeView(View, frozen=True):
    node: str
    policy: Policy | None
    scope: str | None
    freshness: Freshness
    shared: dict[str, Amount] | None
    """Requested by pods that are pinned nowhere. It fills the node and shows in no NUMA zone."""
    pool: str | None
    """The most specific flavor that selects it, or else what its pool or hardware label says."""
    gpus: int
    idle_gpus: int | None
    """Requested by no pod, and 0 while the node takes none. None where Pods were not all read."""
    flags: tuple[str, ...]
    """What deserves a look: `not ready`, `cordoned`, `stale`, `stranded`."""
    requested: tuple[Gauge, ...]
    """Of the whole node. Empty if the Node was not read."""
    zones: tuple[ZoneView, ...]

    @property
    def settings(self) -> str:
        return f"{self.policy}, {self.scope} scope" if self.policy else ""

    def fullest_zone(self, resource: str = "") -> tuple[ZoneView, Gauge] | None:
        measured = ((zone, gauge) for zone in self.zones if (gauge := fullest(zone.pinned, resource)))
        return max(measured, key=lambda each: each[1].share or 0, default=None)

    def load(self, resource: str = "") -> float | None:
        """The share of the whole node that is requested: of one resource, or of the fullest."""
        gauge = fullest(self.requested, resource)
        return gauge.share if gauge else None

    def zone_load(self, resource: str = "") -> float | None:
        found = self.fullest_zone(resource)
        return found[1].share if found else None


class FleetView(View, frozen=True):
    nodes: tuple[NodeView, ...]
    """In the order of `fullest_first`."""
    resources: tuple[str, ...]
    stranded: dict[str, Amount]
    unchecked: tuple[str, ...]


class PodView(View, frozen=True):
    namespace: str
    name: str
    job: JobName
    qos: Qos
    requests: dict[str, Amount]
    pinned: dict[str, Amount]
    """What it has for itself alone, and so counts in some NUMA zone. No object says which."""


class NodeDetail(View, frozen=True):
    freshness: str
    """A sentence on whether its NUMA zones are current."""
    pods: tuple[PodView, ...]
    """The largest first."""
    has_every_pod: bool
    devices: tuple[DeviceView, ...]
    """Those that a driver publishes for resource claims."""
    cards: tuple[CardView, ...]
    """Those that Volcano shares as vGPUs."""
    others: Others | UnsetType = UNSET
    """For a tenant, the pods that `pods` leaves out."""


def fleet(report: Report, scope: Scope) -> FleetView:
    return _fleet(report.index)


def node_detail(report: Report, scope: Scope, name: str) -> NodeDetail:
    index, topology = report.index, numa_nodes(report.index)[name].topology
    counted = topology.resources if topology else ()
    on_node = [
        (pod, pod_requests(pod), {resource: pinned[resource] for resource in counted if resource in pinned})
        for pod, pinned in pinned_on(index, name)
        if scope.sees(pod.namespace)
    ]
    on_node.sort(key=lambda each: (-each[2].get("cpu", 0), -each[1].get("cpu", 0), each[0].ref))
    pods = (
        PodView(pod.namespace, pod.name, job_name(index.job_of(pod)), pod_qos(pod), _ordered(asked), _ordered(pinned))
        for pod, asked, pinned in on_node
    )
    return NodeDetail(
        freshness_sentence(index, name),
        tuple(pods),
        index.snapshot.complete(Pod),
        device_views(index, scope, name),
        card_views(index, scope, name),
        others_holding([pod_requests(p) for p, _ in pinned_on(index, name) if is_others(scope, p.namespace)], "pod"),
    )


def zone_findings(report: Report, scope: Scope, node: str = "") -> tuple[FindingView, ...]:
    """The findings about NUMA zones, on one node or on all, with those of one code together."""
    found = _findings(report.index)
    kinds = by_code(findings_on(report.index, node, found) if node else found)
    return finding_views(scope, (finding for same in kinds.values() for finding in same))


def fullest(gauges: Iterable[Gauge], resource: str = "") -> Gauge | None:
    """The gauge of that resource, or else the fullest. None where it has no share."""
    measured = (gauge for gauge in gauges if gauge.share is not None and resource in ("", gauge.resource))
    return max(measured, key=lambda gauge: gauge.share or 0, default=None)


def fullest_first(node: NodeView, resource: str = "") -> tuple[bool, float, bool, float, str]:
    """A sort key: the fullest NUMA zone, then stranded capacity, then the fullest node. Those without zones follow."""
    load = node.zone_load(resource)
    return load is None, -(load or 0), "stranded" not in node.flags, -(node.load(resource) or 0), node.node


def emptiest_first(node: NodeView, resource: str = "") -> tuple[bool, bool, float, str]:
    """A sort key: the least requested node. Those whose use is not known, or that take no pods, come last."""
    load = node.load(resource)
    return load is None, not {"not ready", "cordoned"}.isdisjoint(node.flags), load or 0, node.node


def unchecked_nodes(index: Index) -> tuple[Unchecked, ...]:
    checks = (
        unread(index.snapshot, "showing the use of NUMA zones", NodeResourceTopology),
        unread(index.snapshot, "showing each node's size", Node),
        unread(index.snapshot, "counting what is requested on each node", Pod),
    )
    return tuple(filter(None, checks))


@per_index
def _findings(index: Index) -> Sequence[Finding]:
    return [each for each in findings(index) if isinstance(each, Finding)]


@per_index
def _fleet(index: Index) -> FleetView:
    nodes = numa_nodes(index).values()
    pools = {name: pool for pool, names in node_pools(index, "cpu").items() for name in names}
    return FleetView(
        tuple(sorted((_node_view(index, node, pools.get(node.name)) for node in nodes), key=fullest_first)),
        in_reading_order({resource for node in nodes for resource in node.resources} | device_counts(index).keys()),
        _ordered(total(found for node in nodes for found in node.stranded.values())),
        reasons(unchecked_nodes(index)),
    )


def _node_view(index: Index, node: NumaNode, pool: str | None) -> NodeView:
    topology, requested = node.topology, node.requested
    flags = (node.condition, "stale" * (node.freshness is Freshness.STALE), "stranded" * bool(node.stranded))
    whole = tuple(
        _gauge(resource, node.allocatable[resource], None if requested is None else requested.get(resource, 0))
        for resource in node.resources
        if resource in node.allocatable
    ) + _device_gauges(index, states_on(index, node.name))
    gpus = [gauge for gauge in whole if is_gpu(gauge.resource) and gauge.allocatable]
    idle = [gauge.free for gauge in gpus if not node.condition]
    return NodeView(
        node.name,
        topology.policy if topology else None,
        topology.scope if topology else None,
        node.freshness,
        shared=None if node.shared is None else _ordered(node.shared),
        pool=pool,
        gpus=sum(int(gauge.allocatable.value) for gauge in gpus),
        idle_gpus=None if None in idle else sum(int(free.value) for free in idle if free),
        flags=tuple(filter(None, flags)),
        requested=whole,
        zones=_with_devices(index, node.name, [_zone_view(node, zone) for zone in node.zones]),
    )


def _with_devices(index: Index, node: str, zones: Sequence[ZoneView]) -> tuple[ZoneView, ...]:
    """A driver can name a zone that no NodeResourceTopology does."""
    by_name = {zone.name: zone for zone in zones}
    for name, kinds in sorted(states_by_zone(index).get(node, {}).items()):
        zone = by_name.get(name) or ZoneView(name, (), None, None)
        by_name[name] = replace(zone, pinned=zone.pinned + _device_gauges(index, sorted(kinds.items())))
    return tuple(by_name.values())


def _device_gauges(index: Index, kinds: Iterable[tuple[str, States]]) -> tuple[Gauge, ...]:
    """A device that is tainted, or cannot be judged, is neither used nor free."""
    if not index.snapshot.complete(ResourceClaim):
        return tuple(_gauge(kind, states.total(), None) for kind, states in kinds)
    return tuple(
        replace(_gauge(kind, states.total(), states[DeviceState.HELD]), free=amount_of(kind, states[DeviceState.FREE]))
        for kind, states in kinds
    )


def _zone_view(node: NumaNode, zone: Zone) -> ZoneView:
    return ZoneView(
        zone.name,
        tuple(_gauge(each, zone.allocatable[each], zone.used(each)) for each in in_reading_order(zone.allocatable)),
        node.stranded_sentence(zone) or None,
        _ordered(node.largest_pod(zone)) if node.topology and node.topology.policy.rejects else None,
    )


def _gauge(resource: str, whole: int, used: int | None) -> Gauge:
    free, share = (None, None) if used is None else (max(whole - used, 0), used / whole if whole > 0 else None)
    return Gauge(resource, amount_of(resource, whole), amount_of(resource, used), amount_of(resource, free), share)


def _ordered(amounts: Amounts) -> dict[str, Amount]:
    return amounts_of({resource: amounts[resource] for resource in in_reading_order(amounts)})
