"""How full a node or a NUMA zone is, as a bar with its figures, and the flags beside a node's name."""

from dashboard.queries.nodes import Gauge, NodeView, fullest
from dashboard.ui.links import link
from dashboard.ui.markup import Content, Html, joined, tag
from dashboard.ui.palette import USED, WARNING
from dashboard.ui.widgets import amount, badge, bar


def node_link(name: str) -> Html:
    return link(name, "nodes", node=name)


def flags(node: NodeView) -> Content:
    return joined((badge(WARNING, flag.capitalize()) for flag in node.flags), " ")


def node_gauge(node: NodeView, resource: str = "") -> Html:
    """The gauge of that resource, or of the fullest."""
    offered = [each for each in node.requested if each.allocatable and resource in ("", each.resource)]
    return gauge(fullest(offered) or offered[0]) if offered else tag("span.muted", "–")


def gauge(use: Gauge, prefix: str = "") -> Html:
    resource, whole = use.resource, amount(use.resource, use.allocatable)
    if use.used is None or use.free is None:
        return tag("span.muted", whole, ", use not read")
    figures = tag("span", prefix, amount(resource, use.used, bare=True), " of ", whole)
    left = tag("span.muted.end", amount(resource, use.free, bare=True), " free")
    return tag("div", tag("div.row.small", figures, left), bar([(USED, use.used.value)], use.allocatable.value))
