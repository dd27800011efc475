"""The nodes under each HyperNode."""

from collections.abc import Collection, Mapping

from dashboard.model.volcano import HyperNode, MemberSelector
from dashboard.placement.fleet import NONE, Fleet, Nodes


def nodes_under(hyper_nodes: Collection[HyperNode], fleet: Fleet) -> Mapping[str, Nodes]:
    """By HyperNode name. Raises ValueError for a selector that cannot be evaluated."""
    under: dict[str, Nodes] = {}
    # A member is of a lower tier than its parent, so this order meets it first, and a cycle leads nowhere.
    for hyper_node in sorted(hyper_nodes, key=lambda hyper_node: hyper_node.spec.tier):
        parts = []
        for member in hyper_node.spec.members:
            if member.type == "Node":
                parts.append(_selected(member.selector, fleet))
            elif member.selector.exact_match:
                parts.append(under.get(member.selector.exact_match.name, NONE))
        under[hyper_node.name] = NONE.union(*parts)
    return under


def _selected(selector: MemberSelector, fleet: Fleet) -> Nodes:
    if selector.exact_match:
        return fleet.names & {selector.exact_match.name}
    if selector.regex_match:
        return frozenset(filter(selector.regex_match.compiled().search, fleet.names))
    if labels := selector.label_match:
        equal = (fleet.domains(key).get(value, NONE) for key, value in labels.match_labels.items())
        return fleet.names.intersection(*equal, *map(fleet.meeting, labels.match_expressions))
    return NONE
