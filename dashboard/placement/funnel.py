"""Narrows the nodes to those that could hold a pod. It finds the nodes that the pod was meant for before it asks
why they refuse it, so its order is not the scheduler's."""

from dataclasses import dataclass
from enum import StrEnum

from dashboard.model.pod import NodeSelector, PodSpec, Toleration
from dashboard.placement.fleet import Fleet, Nodes, memoised
from dashboard.placement.requests import Members


class Filter(StrEnum):
    """In order. Each value follows a count of nodes."""

    WORKERS = "outside the control plane"
    SELECTOR = "match the selector"
    RESOURCES = "offer every resource"
    SIZE = "are large enough"
    SERVICE = "are Ready and not cordoned"
    TAINTS = "have only tolerated taints"
    VOLUMES = "can reach the volumes"


@dataclass(frozen=True, slots=True)
class Step:
    filter: Filter
    before: Nodes
    after: Nodes


@dataclass(frozen=True, slots=True, eq=False)
class Funnel:
    """A step that leaves no node is taken to be mended, so that later steps show what would stop the pod next."""

    steps: tuple[Step, ...]
    eligible: Nodes

    @property
    def blocked(self) -> bool:
        """The pod can use no node as things stand."""
        return not all(step.after for step in self.steps)


def narrow(fleet: Fleet, members: Members, volumes: tuple[NodeSelector, ...] = ()) -> Funnel:
    """`volumes` has the node affinity of each volume that the pod's claims are bound to."""
    spec = members.spec
    selector = (tuple(spec.node_selector.items()), spec.affinity.node_affinity.required)
    return _narrow(fleet, selector, spec.tolerations, tuple(members.requests.items()), volumes)


@memoised
def _narrow(
    fleet: Fleet,
    selector: tuple[tuple[tuple[str, str], ...], NodeSelector | None],
    tolerations: tuple[Toleration, ...],
    requests: tuple[tuple[str, int], ...],
    volumes: tuple[NodeSelector, ...],
) -> Funnel:
    labels, affinity = selector
    spec = PodSpec(node_selector=dict(labels), tolerations=tolerations)
    selected, workers = fleet.selected(spec) & fleet.matching(affinity), fleet.workers(spec)
    only_control_plane = not workers or (bool(selected) and selected.isdisjoint(workers))
    passing = {
        Filter.WORKERS: [] if only_control_plane else [workers],
        Filter.SELECTOR: [selected],
        Filter.RESOURCES: [fleet.offering(resource, 1) for resource, _ in requests],
        Filter.SIZE: [fleet.offering(resource, amount) for resource, amount in requests],
        Filter.SERVICE: [fleet.in_service(spec)],
        Filter.TAINTS: [fleet.tolerated(spec)],
        Filter.VOLUMES: [fleet.matching(volume) for volume in volumes],
    }
    steps, nodes = [], fleet.names
    for name, tests in passing.items():
        kept = nodes.intersection(*(test for test in tests if len(test) < len(fleet.names)))
        # Equal sets stay one object, which saves memory and makes them quick to look up.
        steps.append(Step(name, nodes, nodes if len(kept) == len(nodes) else kept))
        nodes = steps[-1].after or nodes
    return Funnel(tuple(steps), nodes)
