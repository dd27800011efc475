"""The rules that tie a pod to other pods: host ports, topology spread and pod (anti-)affinity.

Mirrors kube-scheduler v1.36.0's `nodeports`, `podtopologyspread` and `interpodaffinity` filters. Each rule
becomes a tally of certain pods by domain, which the packer keeps up as it places the gang.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeVar

from dashboard.model.codec import to_json
from dashboard.model.memo import memoised
from dashboard.model.pod import ContainerPort, PodSpec, TopologySpreadConstraint
from dashboard.placement.fleet import Nodes
from dashboard.placement.requests import Members
from dashboard.placement.targets import AffinityTarget, keys_read, requirements_of, shunning
from dashboard.placement.usage import NodeUsage, Occupant

K = TypeVar("K")


class Tie(Enum):
    PORT = auto()
    APART = auto()
    TOGETHER = auto()
    SPREAD = auto()


@dataclass(slots=True, eq=False)
class Rule:
    """One rule that binds the pods of one shape."""

    tie: Tie
    name: str
    """As a noun phrase: `host port 8080`."""
    domain_of: Mapping[str, str]
    """By node. A node without the topology key is absent."""
    counts: frozenset[int]
    """The shapes of the gang whose pods it counts."""
    existing: Sequence[Occupant]
    """The pods already there that it counts."""
    key: str = ""
    """The node label; empty where each node is its own domain."""
    max_skew: int = 0
    too_few_domains: bool = False
    tally: Counter[str] = field(init=False)
    _levels: Counter[int] = field(init=False)

    def __post_init__(self) -> None:
        self.tally = Counter(self.domain_of[o.node] for o in self.existing if o.node in self.domain_of)
        domains = set(self.domain_of.values()) if self.tie is Tie.SPREAD else ()
        self._levels = Counter(self.tally[domain] for domain in domains)

    def count(self, node: str, change: int) -> None:
        if (domain := self.domain_of.get(node)) is None:
            return
        level = self.tally[domain]
        _adjust(self.tally, domain, change)
        if self.tie is Tie.SPREAD:
            _adjust(self._levels, level, -1)
            _adjust(self._levels, level + change, 1)

    def allows(self, shape: int, node: str) -> bool:
        domain = self.domain_of.get(node)
        if self.tie in (Tie.PORT, Tie.APART):
            return domain not in self.tally
        if domain is None:
            return False
        if self.tie is Tie.TOGETHER:
            return domain in self.tally or (not self.tally and shape in self.counts)
        least = 0 if self.too_few_domains else min(self._levels)
        return self.tally[domain] + (shape in self.counts) - least <= self.max_skew


def rules_of(usage: NodeUsage, gang: Sequence[Members]) -> list[list[Rule]]:
    """For each shape, the rules that bind it."""
    return [
        [
            *_ports(usage, gang, members),
            *_apart(usage, gang, members),
            *_shunned(usage, gang, members),
            *_together(usage, gang, members),
            *_spread(usage, gang, members),
        ]
        for members in gang
    ]


def likeness(usage: NodeUsage, gang: Sequence[Members]) -> Hashable:
    """Equal for gangs that have the same rules. Most pods have a label of their own, which no rule reads."""
    keys = {key for members in gang for key in keys_read(members.spec)}
    return tuple(
        (
            members.namespace,
            frozenset(label for label in members.labels.items() if label[0] in keys),
            tuple(id(owners) for _, owners in shunning(usage, members)),
            to_json((spec.affinity, spec.topology_spread_constraints, host_ports(spec))),
            (tuple(spec.node_selector.items()), spec.tolerations),
        )
        for members in gang
        for spec in [members.spec]
    )


def host_ports(spec: PodSpec) -> list[ContainerPort]:
    running = (*spec.containers, *(c for c in spec.init_containers if c.is_sidecar))
    return [port for container in running for port in container.ports if port.host_port]


def _ports(usage: NodeUsage, gang: Sequence[Members], members: Members) -> Iterator[Rule]:
    for port in host_ports(members.spec):
        counts = frozenset(i for i, other in enumerate(gang) if _clashes(port, other.spec))
        existing = [o for o in _port_users(usage).get(port.host_port, ()) if _clashes(port, o.spec)]
        yield Rule(Tie.PORT, f"host port {port.host_port}", _own_domains(usage), counts, existing)


def _apart(usage: NodeUsage, gang: Sequence[Members], members: Members) -> Iterator[Rule]:
    for term in members.spec.affinity.pod_anti_affinity.required:
        target, key = AffinityTarget.of(term, members.namespace, members.labels), term.topology_key
        name = f"pod anti-affinity on {key}"
        yield Rule(Tie.APART, name, usage.fleet.labelled(key), target.among(usage, gang), target.found(usage), key)


def _shunned(usage: NodeUsage, gang: Sequence[Members], members: Members) -> Iterator[Rule]:
    """Other pods' anti-affinity binds the newcomer too."""
    shapes: dict[str, set[int]] = defaultdict(set)
    existing: dict[str, list[Occupant]] = defaultdict(list)
    for shape, other in enumerate(gang):
        for term in other.spec.affinity.pod_anti_affinity.required:
            if AffinityTarget.of(term, other.namespace, other.labels).matches(usage, members):
                shapes[term.topology_key].add(shape)
    for key, owners in shunning(usage, members):
        existing[key] += owners
    for key in sorted({*shapes, *existing}):
        name = f"other pods' anti-affinity on {key}" if existing[key] else f"pod anti-affinity on {key}"
        yield Rule(Tie.APART, name, usage.fleet.labelled(key), frozenset(shapes[key]), existing[key], key)


def _together(usage: NodeUsage, gang: Sequence[Members], members: Members) -> Iterator[Rule]:
    """Only a pod that matches all the terms counts for any of them."""
    terms = members.spec.affinity.pod_affinity.required
    if not terms:
        return
    targets = [AffinityTarget.of(term, members.namespace, members.labels) for term in terms]
    counts = frozenset(i for i, other in enumerate(gang) if all(t.matches(usage, other) for t in targets))
    existing = [o for o in targets[0].found(usage) if all(t.matches(usage, o) for t in targets[1:])]
    for key in dict.fromkeys(term.topology_key for term in terms):
        yield Rule(Tie.TOGETHER, f"pod affinity on {key}", usage.fleet.labelled(key), counts, existing, key)


def _spread(usage: NodeUsage, gang: Sequence[Members], members: Members) -> Iterator[Rule]:
    hard = [c for c in members.spec.topology_spread_constraints if c.when_unsatisfiable == "DoNotSchedule"]
    for constraint in hard:
        key = constraint.topology_key
        nodes = _spread_nodes(usage, members.spec, constraint, [c.topology_key for c in hard])
        domain_of = {node: value for node, value in usage.fleet.labelled(key).items() if node in nodes}
        wanted = requirements_of(constraint.label_selector, members.labels, constraint.match_label_keys)
        target = AffinityTarget(wanted, frozenset([members.namespace]))
        # `countPodsMatchSelector` counts no pod for an empty selector.
        existing = [o for o in target.found(usage) if not (o.pod and o.pod.terminating)] if wanted else []
        yield Rule(
            Tie.SPREAD,
            f"topology spread over {key} with maxSkew {constraint.max_skew}",
            domain_of,
            target.among(usage, gang) if wanted else frozenset(),
            existing,
            key,
            constraint.max_skew,
            too_few_domains=len(set(domain_of.values())) < (constraint.min_domains or 1),
        )


def _spread_nodes(usage: NodeUsage, spec: PodSpec, constraint: TopologySpreadConstraint, keys: Iterable[str]) -> Nodes:
    fleet = usage.fleet
    nodes = fleet.selected(spec) if constraint.node_affinity_policy == "Honor" else fleet.names
    if constraint.node_taints_policy == "Honor":
        nodes &= fleet.tolerated(spec) & fleet.in_service(spec)
    return nodes.intersection(*map(fleet.labelled, keys))


def _clashes(port: ContainerPort, spec: PodSpec) -> bool:
    return any(
        (other.host_port, other.protocol or "TCP") == (port.host_port, port.protocol or "TCP")
        and (other.host_ip == port.host_ip or not {"", "0.0.0.0"}.isdisjoint((other.host_ip, port.host_ip)))
        for other in host_ports(spec)
    )


def _adjust(counter: Counter[K], key: K, change: int) -> None:
    counter[key] += change
    if not counter[key]:
        del counter[key]


@memoised
def _own_domains(usage: NodeUsage) -> Mapping[str, str]:
    return {name: name for name in usage.fleet.nodes}


@memoised
def _port_users(usage: NodeUsage) -> Mapping[int, Sequence[Occupant]]:
    users = defaultdict(list)
    for occupant in usage.occupants():
        for port in host_ports(occupant.spec):
            users[port.host_port].append(occupant)
    return users
