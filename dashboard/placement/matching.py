"""Selectors and taints, on bare labels, so that a Node and a Kueue flavor are judged by the same rules."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from dashboard.model.pod import NodeSelector, NodeSelectorTerm, PodSpec, PodTemplate, Taint, Toleration


def selects(spec: PodSpec, labels: Mapping[str, str], name: str = "") -> bool:
    """Mirrors component-helpers v0.36.3 `RequiredNodeAffinity.Match`."""
    required = spec.affinity.node_affinity.required
    return spec.node_selector.items() <= labels.items() and matches_terms(required, labels, name)


def matches_terms(selector: NodeSelector | None, labels: Mapping[str, str], name: str = "") -> bool:
    return selector is None or any(_matches_term(term, labels, name) for term in selector.node_selector_terms)


def untolerated(tolerations: Sequence[Toleration], taints: Iterable[Taint]) -> Taint | None:
    """The first taint that keeps the pod off."""
    return next((t for t in taints if t.hard and not any(each.tolerates(t) for each in tolerations)), None)


def with_flavor(
    template: PodTemplate, node_labels: Mapping[str, str], tolerations: Iterable[Toleration]
) -> PodTemplate:
    """The template as Kueue v0.19.2 `podset.Merge` leaves it on admission."""
    spec = template.spec
    merged = tuple(dict.fromkeys((*spec.tolerations, *tolerations)))
    return replace(
        template, spec=replace(spec, node_selector={**node_labels, **spec.node_selector}, tolerations=merged)
    )


def _matches_term(term: NodeSelectorTerm, labels: Mapping[str, str], name: str) -> bool:
    return (
        bool(term.match_expressions or term.match_fields)
        and all(expression.matches(labels) for expression in term.match_expressions)
        and all(field.matches({"metadata.name": name}) for field in term.match_fields)
    )
