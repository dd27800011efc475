"""Finds the pods that an affinity term or a spread constraint is about."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from dashboard.model.memo import memoised
from dashboard.model.meta import LabelSelector, Requirement
from dashboard.model.pod import PodAffinityTerm, PodSpec, TopologySpreadConstraint
from dashboard.placement.requests import Members
from dashboard.placement.usage import NodeUsage, Occupant

Requirements = tuple[Requirement, ...] | None
"""A label selector that can be hashed. None matches nothing, and no requirements match everything."""

Label = tuple[str, str]


def requirements_of(
    selector: LabelSelector | None, own: Mapping[str, str], same: Sequence[str] = (), other: Sequence[str] = ()
) -> Requirements:
    """`same` and `other` are `matchLabelKeys` and `mismatchLabelKeys`, which take their values from the pod's `own`."""
    if selector is None:
        return None
    return (
        *(Requirement(key, "In", (value,)) for key, value in selector.match_labels.items()),
        *selector.match_expressions,
        *(Requirement(key, "In", (own[key],)) for key in same if key in own),
        *(Requirement(key, "NotIn", (own[key],)) for key in other if key in own),
    )


def keys_read(spec: PodSpec) -> Iterator[str]:
    """The pod labels on which its required affinity and its spread constraints depend."""
    terms = (*spec.affinity.pod_affinity.required, *spec.affinity.pod_anti_affinity.required)
    rules: list[PodAffinityTerm | TopologySpreadConstraint] = [*terms, *spec.topology_spread_constraints]
    for rule in rules:
        yield from (each.key for each in requirements_of(rule.label_selector, {}) or ())
        yield from rule.match_label_keys
    for term in terms:
        yield from term.mismatch_label_keys


class AffinityTarget(Struct, frozen=True):
    labels: Requirements
    namespaces: frozenset[str]
    namespace_labels: Requirements = None

    @classmethod
    def of(cls, term: PodAffinityTerm, namespace: str, labels: Mapping[str, str]) -> "AffinityTarget":
        """For a term of a pod in `namespace` that has `labels`."""
        named = term.namespaces or ((namespace,) if term.namespace_selector is None else ())
        wanted = requirements_of(term.label_selector, labels, term.match_label_keys, term.mismatch_label_keys)
        return cls(wanted, frozenset(named), requirements_of(term.namespace_selector, {}))

    @property
    def anchor(self) -> Label | None:
        """A label that every match has, by which to look it up."""
        exact = (r for r in self.labels or () if r.operator == "In" and len(r.values) == 1)
        return next(((r.key, r.values[0]) for r in exact), None)

    def matches(self, usage: NodeUsage, pod: Members | Occupant) -> bool:
        return _meets(self.labels, pod.labels) and (
            pod.namespace in self.namespaces
            or _meets(self.namespace_labels, usage.fleet.namespace_labels.get(pod.namespace, {}))
        )

    def among(self, usage: NodeUsage, gang: Sequence[Members]) -> frozenset[int]:
        return frozenset(shape for shape, members in enumerate(gang) if self.matches(usage, members))

    def found(self, usage: NodeUsage) -> Sequence[Occupant]:
        return _found(usage, self)


def shunning(usage: NodeUsage, members: Members) -> Iterator[tuple[str, Sequence[Occupant]]]:
    """The topology key and the owners of each anti-affinity term on the nodes that is aimed at these pods."""
    for anchor in (None, *members.labels.items()):
        for (target, key), owners in _terms_by_anchor(usage).get(anchor, {}).items():
            if target.matches(usage, members):
                yield key, owners


def _meets(requirements: Requirements, labels: Mapping[str, str]) -> bool:
    return requirements is not None and all(requirement.matches(labels) for requirement in requirements)


@memoised
def _found(usage: NodeUsage, target: AffinityTarget) -> Sequence[Occupant]:
    anchor = target.anchor
    candidates = _by_value(usage, anchor[0]).get(anchor[1], ()) if anchor else usage.occupants()
    return [occupant for occupant in candidates if target.matches(usage, occupant)]


@memoised
def _by_value(usage: NodeUsage, key: str) -> Mapping[str, Sequence[Occupant]]:
    occupants = defaultdict(list)
    for occupant in usage.occupants():
        if key in occupant.labels:
            occupants[occupant.labels[key]].append(occupant)
    return occupants


@memoised
def _terms_by_anchor(
    usage: NodeUsage,
) -> Mapping[Label | None, Mapping[tuple[AffinityTarget, str], Sequence[Occupant]]]:
    terms: dict[Label | None, dict[tuple[AffinityTarget, str], list[Occupant]]] = defaultdict(lambda: defaultdict(list))
    for occupant in usage.shunners:
        for term in occupant.spec.affinity.pod_anti_affinity.required:
            target = AffinityTarget.of(term, occupant.namespace, occupant.labels)
            terms[target.anchor][target, term.topology_key].append(occupant)
    return terms
