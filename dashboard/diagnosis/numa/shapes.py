"""Where would one more pod of a given shape go? Node fit, then the scheduler's zone filter, then the kubelet."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from dashboard.diagnosis.numa import wording
from dashboard.diagnosis.numa.zones import NumaNode
from dashboard.model.qos import Qos
from dashboard.model.quantity import Amounts, parse_quantity
from dashboard.model.spelling import did_you_mean
from dashboard.model.words import is_gpu, listed
from dashboard.placement.fleet import deliberate_taints
from dashboard.placement.numa.demand import NumaDemand, Part, Unit
from dashboard.placement.numa.filter import filter_refusal
from dashboard.placement.numa.freshness import Freshness
from dashboard.placement.numa.kubelet import admit
from dashboard.placement.numa.refusal import Refusal
from dashboard.placement.numa.topology import NodeTopology, Policy

EXAMPLE = "cpu=8,memory=16Gi,gpu=1"


class Fit(StrEnum):
    """The best first."""

    FITS = "fits"
    UNKNOWN = "cannot tell"
    NO_ZONE = "no zone"
    REJECTED = "kubelet rejects"
    NO_ROOM = "no room"
    OUT_OF_SERVICE = "out of service"


@dataclass(frozen=True, slots=True)
class ShapeFit:
    node: str
    answer: Fit
    detail: str
    zones: tuple[str, ...] = ()
    """Those that the kubelet would pick."""


def parse_shape(written: str, offered: Sequence[str]) -> Amounts:
    """Reads `cpu=8,memory=16Gi`, as kubectl writes requests. Raises ValueError with what to correct."""
    gpus = [resource for resource in offered if is_gpu(resource)]
    shape = {}
    for pair in written.replace(",", " ").split() or [written]:
        resource, equals, quantity = pair.partition("=")
        if not equals:
            raise ValueError(f"Write the shape as resource=amount pairs, such as {EXAMPLE}.")
        resource = gpus[0] if resource == "gpu" and len(gpus) == 1 else resource
        if resource not in (*offered, "cpu", "memory"):
            hint = did_you_mean(resource, offered) or (f" They offer {listed(offered, 8)}." if offered else "")
            raise ValueError(f"No node offers {resource!r}.{hint}")
        if resource == "pods":
            raise ValueError("A pod cannot request pods. Give the requests of one pod.")
        if resource in shape:
            raise ValueError(f"{resource} is given twice.")
        shape[resource] = parse_quantity(quantity).units(resource)
        if shape[resource] < 0:
            raise ValueError(f"The amount of {resource} cannot be negative.")
    if not any(shape.values()):
        raise ValueError(f"Ask for more than 0 of something, such as {EXAMPLE}.")
    return {resource: amount for resource, amount in shape.items() if amount}


def where_it_fits(nodes: Iterable[NumaNode], requests: Amounts, qos: Qos) -> list[ShapeFit]:
    """For a pod of one container with no selector. Taints are mentioned, not held against a node."""
    demand = NumaDemand(qos, (Unit(Part.APP, "", requests),), {})
    order = list(Fit)
    fits = (_fit(node, demand) for node in sorted(nodes, key=lambda node: (not node.zones, node.name)))
    return sorted(fits, key=lambda fit: order.index(fit.answer))


def _fit(node: NumaNode, demand: NumaDemand) -> ShapeFit:
    if node.condition:
        return ShapeFit(node.name, Fit.OUT_OF_SERVICE, f"The node is {node.condition}.")
    if lacks := _node_lacks(node, demand.whole.requests):
        return ShapeFit(node.name, Fit.NO_ROOM, f"The node has {listed(lacks)} free.")
    fit = _zone_fit(node, node.topology, demand) if node.topology else _without_zones(node)
    notes = [fit.detail]
    if node.freshness is Freshness.STALE:
        notes.append("Its NUMA data is stale.")
    if fit.answer is not Fit.FITS:
        return ShapeFit(node.name, fit.answer, " ".join(notes))
    if node.node and (taints := [str(taint) for taint in deliberate_taints(node.node) if taint.hard]):
        notes.append(f"The pod must tolerate {listed(taints)}.")
    if node.requested is None:
        notes.append("What the node as a whole has free was not read.")
    sure = node.requested is not None and node.freshness is not Freshness.STALE
    return ShapeFit(node.name, Fit.FITS if sure else Fit.UNKNOWN, " ".join(notes), fit.zones)


def _node_lacks(node: NumaNode, requests: Amounts) -> list[str]:
    if node.node is None:
        return []
    slot = {"pods": 1} if "pods" in node.allocatable else {}
    lacks = []
    for resource, amount in {**requests, **slot}.items():
        free = node.free(resource)
        most = node.allocatable.get(resource, 0) if free is None else free
        if most < amount:
            lacks.append("no pod slot" if resource == "pods" else wording.share(resource, most, amount))
    return lacks


def _without_zones(node: NumaNode) -> ShapeFit:
    return ShapeFit(node.name, Fit.FITS, "The node has room; no NUMA zones were read for it.")


def _zone_fit(node: NumaNode, topology: NodeTopology, demand: NumaDemand) -> ShapeFit:
    if refusal := filter_refusal(topology, demand, topology.available):
        return ShapeFit(
            node.name, Fit.NO_ZONE, f"The scheduler's NUMA filter refuses it: {wording.zone_by_zone(refusal)}."
        )
    admission = admit(topology, demand, topology.available)
    if isinstance(admission, Refusal):
        detail = f"The scheduler would bind it, and the kubelet then fail it: {wording.zone_by_zone(admission)}."
        return ShapeFit(node.name, Fit.REJECTED, detail)
    if not admission.choices:
        why = "The node's policy is none" if topology.policy is Policy.NONE else "Nothing of it is pinned"
        return ShapeFit(node.name, Fit.FITS, f"{why}, so it gets no NUMA zone.")
    (choice,) = admission.choices
    zones = listed(choice.zones, most=8)
    detail = (
        f"The kubelet would pick {zones}." if choice.preferred else f"It would run unaligned, with room in {zones}."
    )
    return ShapeFit(node.name, Fit.FITS, detail, choice.zones)
