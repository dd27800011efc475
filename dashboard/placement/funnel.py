"""Narrows the nodes to those that could hold a pod. It finds the nodes that the pod was meant for before it asks
why they refuse it, so its order is not the scheduler's."""

from enum import StrEnum
from functools import reduce

from msgspec import Struct

from dashboard.model.memo import memoised
from dashboard.model.pod import NodeSelector, PodSpec, Toleration
from dashboard.model.quantity import Amounts
from dashboard.placement.devices.need import Reach
from dashboard.placement.fleet import NONE, Fleet, Nodes
from dashboard.placement.requests import Members, devices_first


class Filter(StrEnum):
    """In order. Each value follows a count of nodes."""

    WORKERS = "outside the control plane"
    CLAIMS = "can reach its allocated claims"
    SELECTOR = "match the selector"
    RESOURCES = "offer every resource"
    DEVICES = "have matching devices"
    SIZE = "are large enough"
    DEVICE_COUNT = "have enough such devices"
    SERVICE = "are Ready and not cordoned"
    TAINTS = "have only tolerated taints"
    VOLUMES = "can reach the volumes"


class FilterStep(Struct, frozen=True):
    filter: Filter
    before: Nodes
    after: Nodes
    lacking: Amounts = {}
    """Where resources leave no node: those at fault, each with the most that a node has of it."""


class Funnel(Struct, frozen=True, eq=False):
    """A step that leaves no node is taken to be mended, so that later steps show what would stop the pod next."""

    steps: tuple[FilterStep, ...]
    eligible: Nodes
    requests: Amounts
    """The pod's, without those that no node can meet."""

    @property
    def blocked(self) -> bool:
        """The pod can use no node as things stand."""
        return not all(step.after for step in self.steps)

    @property
    def lacks_devices(self) -> bool:
        return any(step.filter in (Filter.DEVICES, Filter.DEVICE_COUNT) and not step.after for step in self.steps)


def narrow(fleet: Fleet, members: Members, volumes: tuple[NodeSelector, ...] = ()) -> Funnel:
    """`volumes` has the node affinity of each volume that the pod's claims are bound to."""
    spec = members.spec
    selector = (tuple(spec.node_selector.items()), spec.affinity.node_affinity.required)
    reach = members.devices.reach if members.devices else Reach(fleet.names, fleet.names, fleet.names)
    return _narrow(fleet, selector, spec.tolerations, tuple(members.requests.items()), volumes, reach)


@memoised
def _narrow(
    fleet: Fleet,
    selector: tuple[tuple[tuple[str, str], ...], NodeSelector | None],
    tolerations: tuple[Toleration, ...],
    requests: tuple[tuple[str, int], ...],
    volumes: tuple[NodeSelector, ...],
    reach: Reach,
) -> Funnel:
    labels, affinity = selector
    spec = PodSpec(node_selector=dict(labels), tolerations=tolerations)
    selected, workers = _common(fleet, fleet.matching(affinity), fleet.selected(spec)), fleet.workers(spec)
    only_control_plane = not workers or (bool(selected) and selected.isdisjoint(workers))
    passing = {
        Filter.WORKERS: fleet.names if only_control_plane else workers,
        Filter.CLAIMS: reach.pinned,
        Filter.SELECTOR: selected,
        Filter.DEVICES: reach.offering,
        Filter.DEVICE_COUNT: fleet.names if reach.offering.isdisjoint(selected) else reach.enough,
        Filter.SERVICE: fleet.in_service(spec),
        Filter.TAINTS: fleet.tolerated(spec),
        Filter.VOLUMES: reduce(frozenset.intersection, map(fleet.matching, volumes), fleet.names),
    }
    steps, nodes, asked = [], fleet.names, dict(requests)
    for name in Filter:
        if name in passing:
            step = FilterStep(name, nodes, _common(fleet, nodes, passing[name]))
        else:
            step = _by_resources(fleet, name, nodes, asked)
            asked = {resource: amount for resource, amount in asked.items() if resource not in step.lacking}
        steps.append(step)
        nodes = step.after or nodes
    return Funnel(tuple(steps), nodes, asked)


def _by_resources(fleet: Fleet, name: Filter, before: Nodes, requests: Amounts) -> FilterStep:
    least = {resource: amount if name is Filter.SIZE else 1 for resource, amount in requests.items()}
    offering = {resource: fleet.offering(resource, least[resource]) for resource in sorted(least, key=devices_first)}
    if hopeless := [resource for resource, nodes in offering.items() if nodes.isdisjoint(before)]:
        return FilterStep(name, before, NONE, {resource: _largest(fleet, before, resource) for resource in hopeless})
    kept = before
    for resource, nodes in offering.items():
        if nodes.isdisjoint(kept):
            return FilterStep(name, before, NONE, {resource: _largest(fleet, kept, resource)})
        kept = _common(fleet, kept, nodes)
    return FilterStep(name, before, kept)


def _largest(fleet: Fleet, nodes: Nodes, resource: str) -> int:
    return max(map(fleet.allocatable(resource).__getitem__, nodes), default=0)


@memoised
def _common(fleet: Fleet, nodes: Nodes, others: Nodes) -> Nodes:
    """Equal answers are one object, which saves memory and makes them quick to look up."""
    return nodes if len(others) == len(fleet.names) or nodes <= others else nodes & others
