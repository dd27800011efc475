"""The nodes as they are with nothing on them, indexed so that a filter is set arithmetic and not a scan."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import reduce
from typing import Any, TypeVar

from dashboard.model.core import Namespace, Node
from dashboard.model.memo import memoised
from dashboard.model.meta import Requirement
from dashboard.model.pod import NodeSelector, NodeSelectorTerm, PodSpec, Taint, Toleration
from dashboard.placement.matching import untolerated

Nodes = frozenset[str]
"""A set of nodes, by name."""

NONE: Nodes = frozenset()
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
CORDONED = Taint("node.kubernetes.io/unschedulable", effect="NoSchedule")
NOT_READY = Taint("node.kubernetes.io/not-ready", effect="NoSchedule")
UNREACHABLE = Taint("node.kubernetes.io/unreachable", effect="NoSchedule")
_OUTAGES = (CORDONED.key, NOT_READY.key, UNREACHABLE.key)


T = TypeVar("T")


def outages(node: Node) -> tuple[Taint, ...]:
    """The taints that mark a node as cordoned or not Ready, with those that the node controller is about to add."""
    taints = [taint for taint in node.spec.taints if taint.key in _OUTAGES]
    if node.spec.unschedulable:
        taints.append(CORDONED)
    if (ready := node.status.condition("Ready")) and not node.ready:
        taints.append(NOT_READY if ready.status == "False" else UNREACHABLE)
    return tuple(taints)


def deliberate_taints(node: Node) -> tuple[Taint, ...]:
    return tuple(taint for taint in node.spec.taints if taint.key not in _OUTAGES)


def _control_plane_taints(node: Node) -> tuple[Taint, ...]:
    return tuple(taint for taint in node.spec.taints if taint.key == CONTROL_PLANE)


class Fleet:
    def __init__(self, nodes: Iterable[Node], namespaces: Iterable[Namespace] = ()) -> None:
        """`namespaces` are for the pod affinity terms that select them by label."""
        self.namespace_labels = {namespace.name: namespace.labels for namespace in namespaces}
        self.nodes: Mapping[str, Node] = {node.name: node for node in nodes}
        self.names: Nodes = frozenset(self.nodes)
        self.position = {name: position for position, name in enumerate(sorted(self.nodes))}
        self.memo: dict[Hashable, Any] = {}

    @memoised
    def allocatable(self, resource: str) -> Mapping[str, int]:
        """By node; 0 where a node does not list the resource."""
        quantities = ((name, node.status.allocatable.get(resource)) for name, node in self.nodes.items())
        return {name: quantity.units(resource) if quantity else 0 for name, quantity in quantities}

    @memoised
    def offering(self, resource: str, amount: int) -> Nodes:
        """The nodes that have at least this much when empty."""
        return self._at_least(resource, min((size for size in self._sizes(resource) if size >= amount), default=None))

    @memoised
    def labelled(self, key: str) -> Mapping[str, str]:
        """The label's value, by node that has it."""
        return {name: node.metadata.labels[key] for name, node in self.nodes.items() if key in node.metadata.labels}

    @memoised
    def domains(self, key: str) -> Mapping[str, Nodes]:
        """The nodes that have the label, by its value."""
        return _grouped(self.labelled(key).items())

    @memoised
    def domain_of(self, levels: tuple[str, ...]) -> Mapping[str, tuple[str, ...]]:
        """By node that has all these labels, their values. A rack's name is its own only within its block."""
        labels = [self.labelled(level) for level in levels]
        return {node: tuple(values[node] for values in labels) for node in self.names.intersection(*labels)}

    @memoised
    def nested_domains(self, levels: tuple[str, ...]) -> Mapping[tuple[str, ...], Nodes]:
        """The nodes of each domain that `domain_of` gives."""
        return _grouped(self.domain_of(levels).items())

    def selected(self, spec: PodSpec) -> Nodes:
        """The nodes for which `matching.selects` holds."""
        return self._selected(tuple(spec.node_selector.items()), spec.affinity.node_affinity.required)

    @memoised
    def matching(self, selector: NodeSelector | None) -> Nodes:
        return self.names if selector is None else NONE.union(*map(self._matching_term, selector.node_selector_terms))

    @memoised
    def meeting(self, requirement: Requirement) -> Nodes:
        domains = self.domains(requirement.key)
        if requirement.operator in ("In", "NotIn"):
            named = NONE.union(*(domains.get(value, NONE) for value in requirement.values))
            return named if requirement.operator == "In" else self.names - named
        unlabelled = self.names.difference(*domains.values()) if requirement.matches({}) else NONE
        return unlabelled.union(*(n for value, n in domains.items() if requirement.matches({requirement.key: value})))

    def workers(self, spec: PodSpec) -> Nodes:
        """All but the control plane, unless the pod tolerates that."""
        return self._tolerating(_control_plane_taints, spec.tolerations)

    def in_service(self, spec: PodSpec) -> Nodes:
        """Ready and not cordoned, or tolerated as they are."""
        return self._tolerating(outages, spec.tolerations)

    def tolerated(self, spec: PodSpec) -> Nodes:
        """By their other taints."""
        return self._tolerating(deliberate_taints, spec.tolerations)

    @memoised
    def _selected(self, labels: tuple[tuple[str, str], ...], affinity: NodeSelector | None) -> Nodes:
        by_label = (self.domains(key).get(value, NONE) for key, value in labels)
        return self._shared(reduce(frozenset.intersection, by_label, self.matching(affinity)))

    @memoised
    def _shared(self, nodes: Nodes) -> Nodes:
        """One object for equal sets. As a memo's key, any other would be compared node by node at each look-up."""
        return self.names if len(nodes) == len(self.names) else nodes

    def _matching_term(self, term: NodeSelectorTerm) -> Nodes:
        if not term.match_expressions and not term.match_fields:
            return NONE
        nodes = self.names.intersection(*map(self.meeting, term.match_expressions))
        for field in term.match_fields:
            nodes = frozenset(name for name in nodes if field.matches({"metadata.name": name}))
        return nodes

    @memoised
    def _tolerating(self, taints_of: Callable[[Node], tuple[Taint, ...]], tolerations: tuple[Toleration, ...]) -> Nodes:
        alike = self._tainted_alike(taints_of)
        refusing = (nodes for taints, nodes in alike.items() if untolerated(tolerations, taints))
        return self._shared(self.names.difference(*refusing))

    @memoised
    def _tainted_alike(self, taints_of: Callable[[Node], tuple[Taint, ...]]) -> Mapping[tuple[Taint, ...], Nodes]:
        return _grouped((name, taints_of(node)) for name, node in self.nodes.items())

    @memoised
    def _at_least(self, resource: str, least: int | None) -> Nodes:
        """Keyed by a node's size, so that all requests between two sizes share one set."""
        large = (nodes for size, nodes in self._sizes(resource).items() if least is not None and size >= least)
        return self._shared(NONE.union(*large))

    @memoised
    def _sizes(self, resource: str) -> Mapping[int, Nodes]:
        return _grouped(self.allocatable(resource).items())


def _grouped(pairs: Iterable[tuple[str, T]]) -> dict[T, Nodes]:
    groups = defaultdict(list)
    for name, value in pairs:
        groups[value].append(name)
    return {value: frozenset(names) for value, names in groups.items()}
