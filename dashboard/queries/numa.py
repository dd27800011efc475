"""The answer of `queuelens numa`: each node's NUMA zones, and where one more pod would fit."""

from collections.abc import Iterator, Sequence

from msgspec import UNSET, UnsetType

from dashboard.diagnosis.nodefit.devices.use import device_counts
from dashboard.diagnosis.numa import wording
from dashboard.diagnosis.numa.shapes import EXAMPLE as EXAMPLE
from dashboard.diagnosis.numa.shapes import Fit as Fit
from dashboard.diagnosis.numa.shapes import parse_shape, where_it_fits
from dashboard.diagnosis.numa.zones import NumaNode, numa_nodes
from dashboard.diagnosis.report import Report
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.pod import Pod
from dashboard.model.qos import Qos
from dashboard.model.quantity import Amounts
from dashboard.model.words import plural
from dashboard.placement.numa.topology import in_reading_order
from dashboard.queries.amount import Amount, amount_of
from dashboard.queries.answer import Answer, View, header
from dashboard.queries.devices import DeviceView
from dashboard.queries.errors import QueryError, not_found
from dashboard.queries.findings import FindingView
from dashboard.queries.nodes import NodeDetail, NodeView, fleet, node_detail, unchecked_nodes, zone_findings
from dashboard.queries.scope import Scope


class ZoneResource(View, frozen=True):
    node: str
    zone: str
    resource: str
    capacity: Amount
    allocatable: Amount
    available: Amount
    used: Amount
    stranded: Amount


class FitView(View, frozen=True):
    node: str
    answer: Fit
    zones: tuple[str, ...]
    """Those that the kubelet would pick."""
    detail: str


class Fits(View, frozen=True):
    pod: str
    """The pod in words: `A Guaranteed pod with 8 CPUs`."""
    nodes: tuple[FitView, ...]
    """The best answers first."""

    @property
    def summary(self) -> str:
        fitting, unknown = (sum(each.answer is answer for each in self.nodes) for answer in (Fit.FITS, Fit.UNKNOWN))
        nodes = plural(len(self.nodes), "node")
        if not unknown:
            return f"{self.pod} fits {fitting:,} of {nodes}"
        if not fitting:
            return f"{self.pod} may fit {unknown:,} of {nodes}; what was read cannot tell"
        return f"{self.pod} fits {fitting:,} of {nodes}, and may fit {unknown:,} more"


class NumaAnswer(Answer, frozen=True):
    zones: tuple[ZoneResource, ...]
    nodes: tuple[NodeView, ...]
    stranded: dict[str, Amount]
    """On all nodes together."""
    detail: NodeDetail | None
    """Of the node that was named."""
    findings: tuple[FindingView, ...]
    devices: tuple[DeviceView, ...] | UnsetType = UNSET
    """Of the node that was named, if it has any for resource claims."""
    fits: tuple[FitView, ...] | UnsetType = UNSET
    fit_summary: str | UnsetType = UNSET

    @property
    def zones_were_read(self) -> bool:
        return NodeResourceTopology.KIND not in self.source.unknown


def numa(
    report: Report,
    scope: Scope,
    node: str = "",
    fit: str | None = None,
    *,
    burstable: bool = False,
    namespace: str | None = None,
) -> NumaAnswer:
    """Of one node or of all. `fit` is a pod's requests, and `namespace` narrows the named node's pods."""
    name, nodes, everything = node.rpartition("/")[2], numa_nodes(report.index), fleet(report, scope)
    unchecked = unchecked_nodes(report.index)
    if node and name not in nodes:
        raise not_found("node", name, nodes, (check.reason for check in unchecked if Pod not in check.kinds))
    found = None if fit is None else fits(report, scope, fit, Qos.BURSTABLE if burstable else Qos.GUARANTEED, name)
    detail = node_detail(report, scope.within(namespace), name) if name else None
    return NumaAnswer(
        **header(report.snapshot, unchecked),
        zones=tuple(row for each in nodes.values() if name in ("", each.name) for row in _zone_resources(each)),
        nodes=tuple(each for each in everything.nodes if name in ("", each.node)),
        stranded=everything.stranded,
        detail=detail,
        devices=detail.devices if detail and detail.devices else UNSET,
        findings=zone_findings(report, scope, name),
        fits=found.nodes if found else UNSET,
        fit_summary=found.summary if found else UNSET,
    )


def fits(report: Report, scope: Scope, shape: str, qos: Qos, node: str = "") -> Fits:
    """Where one more pod with these requests would go, among all nodes or on one."""
    nodes, claimed = numa_nodes(report.index), device_counts(report.index)
    requests = read_shape(shape, fleet(report, scope).resources)
    if kind := next(filter(claimed.__contains__, requests), None):
        raise QueryError(
            f"{kind} is handed out through resource claims, which the kubelet does not align by NUMA zone."
        )
    found = where_it_fits([nodes[node]] if node else nodes.values(), requests, qos)
    return Fits(
        f"A {qos} pod with {wording.shape(requests)}",
        tuple(FitView(each.node, each.answer, each.zones, each.detail) for each in found),
    )


def read_shape(written: str, offered: Sequence[str]) -> Amounts:
    try:
        return parse_shape(written, offered)
    except ValueError as error:
        raise QueryError(str(error)) from error


def _zone_resources(node: NumaNode) -> Iterator[ZoneResource]:
    for zone in node.zones:
        for name in in_reading_order(zone.allocatable):
            stranded = node.stranded.get(zone.name, {}).get(name, 0)
            figures = zone.capacity[name], zone.allocatable[name], zone.available[name], zone.used(name), stranded
            yield ZoneResource(node.name, zone.name, name, *(amount_of(name, figure) for figure in figures))
