"""Every node at once, the fullest or the emptiest first."""

from collections.abc import Sequence

import streamlit as st

from dashboard.model.numa import NodeResourceTopology
from dashboard.model.words import listed, plural
from dashboard.queries.devices import device_holders
from dashboard.queries.nodes import (
    WHO_PICKS,
    ZONES_FROM_DRIVER,
    FleetView,
    Freshness,
    NodeView,
    emptiest_first,
    fullest_first,
    zone_findings,
)
from dashboard.ui.filters import chosen_filters, matching, search_box
from dashboard.ui.findings import finding_cards
from dashboard.ui.glossary import explained
from dashboard.ui.links import link
from dashboard.ui.markup import Html, joined, show, tag
from dashboard.ui.numa.heatmap import columns_of, heat_map, is_labelled
from dashboard.ui.numa.table import node_table
from dashboard.ui.palette import UNKNOWN, WARNING
from dashboard.ui.viewer import ask, current_report
from dashboard.ui.widgets import amounts, chart, nothing, section, tile, tiles, why_none

_FULLEST, _ZONES, _NODES = "Fullest", "NUMA zones", "Whole nodes"
_ORDERS = ("Fullest first", "Emptiest first", "Most idle GPUs first")


def fleet_view(fleet: FleetView) -> None:
    zoned = [node for node in fleet.nodes if node.zones]
    show(tiles(_idle_tile(fleet.nodes), *_zone_tiles(fleet, zoned)), None if zoned else _why_no_zones())
    with st.container(horizontal=True, vertical_alignment="bottom", key="node-controls"):
        query = search_box("Node, pool or flag")
        chosen = st.selectbox("Resource", (_FULLEST, *fleet.resources), key="resource", bind="query-params")
        order = st.selectbox("Order", _ORDERS, key="order", bind="query-params")
        views = (_ZONES, _NODES) if zoned else (_NODES,)
        view = st.selectbox("Map of", views, key="map", bind="query-params")
        by_pool = st.toggle("Group by pool", key="by-pool", bind="query-params")
    resource, zones, pool = "" if chosen == _FULLEST else chosen, view == _ZONES, st.query_params.get("pool", "")
    chosen_filters({"pool": [pool] if pool else []})
    nodes = [
        node
        for node in fleet.nodes
        if pool in ("", node.pool) and matching(query, node.node, node.pool or "", node.settings, *node.flags)
    ]
    if order != _ORDERS[0]:
        nodes.sort(key=lambda node: (-(node.idle_gpus or 0) * (order == _ORDERS[2]), emptiest_first(node, resource)))
    elif not zones:
        nodes.sort(key=lambda node: -(node.load(resource) or 0))
    elif resource:
        nodes.sort(key=lambda node: fullest_first(node, resource))
    if not nodes:
        show(nothing("No node matches this search"))
        return
    _map(nodes, resource, zones, order)
    node_table(nodes, resource, by_pool=by_pool)
    show(
        tag("p.muted.small", explained(WHO_PICKS) if any(node.policy for node in zoned) else ZONES_FROM_DRIVER)
        if zoned
        else None
    )
    _findings()


def _idle_tile(nodes: Sequence[NodeView]) -> Html | None:
    if not any(node.gpus for node in nodes):
        return None
    if any(node.idle_gpus is None for node in nodes):
        return tile("Idle GPUs", "Not known", "Pods were not all read")
    idle = [node.idle_gpus for node in nodes if node.idle_gpus]
    where = link(f"On {plural(len(idle), 'node')} →", "nodes", order=_ORDERS[2], **{"by-pool": "true"})
    return tile("Idle GPUs", f"{sum(idle):,} of {sum(node.gpus for node in nodes):,}", where if idle else None)


def _findings() -> None:
    """One of each kind, since a fleet of equal nodes repeats it."""
    found = ask(zone_findings)
    first = {finding.code: finding for finding in reversed(found)}
    if found:
        everything = link(f"{plural(len(found), 'finding')} in all →", "findings", code=sorted(first))
        section("Findings about NUMA zones", everything, finding_cards(reversed(first.values())))


def _zone_tiles(fleet: FleetView, zoned: Sequence[NodeView]) -> Sequence[Html | None]:
    if not any(node.policy for node in zoned):
        return [_fullest_tile(node) for node in zoned[:1]]
    stranded, stale = ([node.node for node in zoned if flag in node.flags] for flag in ("stranded", "stale"))
    unknown = sum(node.freshness is Freshness.UNKNOWN for node in zoned)
    fresh = f"{plural(unknown, 'node')} could not be checked" if unknown else "Every report matches its node's pods"
    zones = plural(sum(len(node.zones) for node in zoned), "NUMA zone")
    return (
        tile("Nodes with NUMA zones", f"{len(zoned):,} of {len(fleet.nodes):,}", zones),
        _fullest_tile(zoned[0]),
        tile(
            "Stranded capacity",
            plural(len(stranded), "node") if stranded else "None",
            link([amounts(fleet.stranded), " free in full NUMA zones"], "nodes", q="stranded")
            if stranded
            else "On nodes that enforce alignment",
        ),
        tile(
            "Stale NUMA data",
            plural(len(stale), "node") if stale else "None seen",
            link(listed(stale, 2), "nodes", q="stale") if stale else fresh,
        ),
    )


def _fullest_tile(node: NodeView) -> Html | None:
    if not (found := node.fullest_zone()):
        return None
    zone, use = found
    where = link(f"{zone.name} of {node.node}", "nodes", node=node.node)
    return tile("Fullest NUMA zone", f"{use.share:.0%}", [where, ": ", use.text])


def _why_no_zones() -> Html:
    why = " ".join(why_none(current_report().snapshot, NodeResourceTopology))
    advice = "They come from an exporter, such as NFD's topology-updater. Below is what pods request of each node."
    return tag("p.muted", tag("b", "No NUMA zones to show. "), f"{why} {advice}")


def _map(nodes: Sequence[NodeView], resource: str, zones: bool, order: str) -> None:
    drawable = [node for node in nodes if (node.zone_load(resource) if zones else node.load(resource)) is not None]
    if not drawable:
        return
    columns = columns_of(drawable, resource, zones=zones, holders=ask(device_holders))
    figure, height = heat_map(columns)
    what = "pinned in each NUMA zone" if zones else "requested of each node"
    caption = [
        f"Share of {resource or 'the fullest resource'} {what}; a column for each node, {order[0].lower()}{order[1:]}",
        f"the first {len(columns):,} of {len(drawable):,} nodes" if len(columns) < len(drawable) else "",
        f"{WARNING.sign} stranded capacity" if zones else "",
        f"{UNKNOWN.sign} stale data" if zones else "",
    ]
    show(tag("p.muted.small", joined(caption)))
    chart(
        figure,
        "heat-map-labelled" if is_labelled(columns) else "heat-map",
        f"Heat map of the share {what}. The table below has the same figures.",
        height,
    )
