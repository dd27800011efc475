"""Small pieces that the fleet's view and a node's view share."""

from dashboard.diagnosis.numa.zones import NumaNode
from dashboard.placement.numa.topology import Zone
from dashboard.ui.links import link
from dashboard.ui.markup import Content, Html, joined, tag
from dashboard.ui.meanings import USED, WARNING
from dashboard.ui.widgets import amount, badge, bar


def node_link(name: str) -> Html:
    return link(name, "nodes", node=name)


def flags(node: NumaNode) -> Content:
    return joined((badge(WARNING, flag.capitalize()) for flag in node.flags), " ")


def zone_gauge(zone: Zone, resource: str, prefix: str = "") -> Html:
    used = zone.used(resource)
    return _gauge(resource, used, zone.allocatable[resource], zone.available[resource], prefix)


def node_gauge(node: NumaNode, resource: str) -> Html:
    whole, free = node.allocatable.get(resource, 0), node.free(resource)
    if node.node is None or not whole:
        return tag("span.muted", "–")
    if node.requested is None or free is None:
        return tag("span.muted", amount(resource, whole), ", use not read")
    return _gauge(resource, node.requested.get(resource, 0), whole, free)


def _gauge(resource: str, used: int, whole: int, free: int, prefix: str = "") -> Html:
    figures = tag("span", prefix, amount(resource, used, bare=True), " of ", amount(resource, whole))
    left = tag("span.muted.end", amount(resource, free, bare=True), " free")
    return tag("div", tag("div.row.small", figures, left), bar([(USED, used)], whole))
