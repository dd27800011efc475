"""The table of nodes."""

from collections.abc import Sequence

from dashboard.queries.nodes import NodeView
from dashboard.ui.links import link
from dashboard.ui.markup import Content, tag
from dashboard.ui.numa.gauges import flags, gauge, node_gauge, node_link
from dashboard.ui.tables import Column, long_table

_PAGE = 25


def node_table(nodes: Sequence[NodeView], resource: str = "", *, by_pool: bool = False, prefix: str = "") -> None:
    """Its gauges are of that resource, or of each node's fullest."""
    zoned, gpus = any(node.zones for node in nodes), any(node.gpus for node in nodes)
    columns: list[Column[NodeView]] = [
        Column("node", "Node", lambda node: node.node, lambda node: (node_link(node.node), " ", flags(node))),
        Column("flags", "", lambda node: ", ".join(node.flags)),
        Column("pool", "Pool" * (not by_pool), lambda node: node.pool, pool_link),
        Column("gpus", "GPUs" * gpus, lambda node: node.gpus, total=_whole, numeric=True),
        Column(
            "idle",
            "Idle GPUs" * gpus,
            lambda node: node.idle_gpus,
            lambda node: (
                "?" if node.idle_gpus is None else tag("b" if node.idle_gpus else "span.muted", f"{node.idle_gpus:,}")
            ),
            total=_whole,
            numeric=True,
            help="Requested by no pod, on a node that is Ready and not cordoned",
        ),
        Column(
            "requested",
            "Whole node",
            lambda n: n.load(resource),
            lambda n: node_gauge(n, resource),
            help="What its pods request",
        ),
        Column("zone", "Fullest NUMA zone" * zoned, lambda n: n.zone_load(resource), lambda n: _zone(n, resource)),
        Column(
            "policy", "Policy" * zoned, lambda n: n.settings, lambda n: n.settings and tag("span.small", n.settings)
        ),
    ]
    group_by = (lambda node: node.pool or "no pool") if by_pool else None
    long_table(nodes, columns, "nodes", group_by=group_by, size=_PAGE, prefix=prefix)


def pool_link(node: NodeView) -> Content:
    return node.pool and link(node.pool, "nodes", pool=node.pool)


def _zone(node: NodeView, resource: str) -> Content:
    found = node.fullest_zone(resource)
    return gauge(found[1], f"{found[0].name}: ") if found else None


def _whole(count: float) -> str:
    return f"{count:,.0f}"
