"""Every node at once, the worst first."""

from collections.abc import Sequence

import streamlit as st

from dashboard.model.numa import NodeResourceTopology
from dashboard.model.words import listed, plural
from dashboard.queries.nodes import WHO_PICKS, FleetView, Freshness, NodeView, fullest_first, zone_findings
from dashboard.ui.filters import matching, paged, search_box
from dashboard.ui.findings import finding_cards
from dashboard.ui.glossary import explained
from dashboard.ui.links import link
from dashboard.ui.markup import Content, Html, joined, show, tag
from dashboard.ui.numa.gauges import flags, gauge, node_gauge, node_link
from dashboard.ui.numa.heatmap import columns_of, heat_map
from dashboard.ui.palette import UNKNOWN, WARNING
from dashboard.ui.viewer import ask, current_report
from dashboard.ui.widgets import amounts, chart, nothing, section, table, tile, tiles, why_none

_FULLEST, _ZONES, _NODES = "Fullest", "Zones", "Whole nodes"
_PAGE = 25


def fleet_view(fleet: FleetView) -> None:
    zoned = [node for node in fleet.nodes if node.zones]
    show((tag("p", explained(WHO_PICKS)), _summary(fleet, zoned)) if zoned else _why_no_zones())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        query = search_box("Node, policy, stale or stranded")
        chosen = st.selectbox("Resource", (_FULLEST, *fleet.resources), key="resource", bind="query-params")
        views = (_ZONES, _NODES) if zoned else (_NODES,)
        view = st.segmented_control("Map of", views, default=views[0], required=True, key="map", bind="query-params")
    resource, zones = "" if chosen == _FULLEST else chosen, view == _ZONES
    nodes = [node for node in fleet.nodes if not query or matching(query, node.node, node.settings, *node.flags)]
    if not zones:
        nodes.sort(key=lambda node: -(node.load(resource) or 0))
    elif resource:
        nodes.sort(key=lambda node: fullest_first(node, resource))
    if not nodes:
        show(nothing("No node matches this search"))
        return
    _map(nodes, resource, zones)
    rows = st.container()
    shown = paged(nodes, _PAGE)
    with rows:
        show(_table(shown, resource, zones=bool(zoned)))
    _findings()


def _findings() -> None:
    """One of each kind, since a fleet of equal nodes repeats it."""
    found = ask(zone_findings)
    first = {finding.code: finding for finding in reversed(found)}
    if found:
        everything = link(f"{plural(len(found), 'finding')} in all →", "findings", code=sorted(first))
        section("Findings about zones", everything, finding_cards(reversed(first.values())))


def _summary(fleet: FleetView, zoned: Sequence[NodeView]) -> Html:
    stranded, stale = ([node.node for node in zoned if flag in node.flags] for flag in ("stranded", "stale"))
    unknown = sum(node.freshness is Freshness.UNKNOWN for node in zoned)
    fresh = f"{plural(unknown, 'node')} could not be checked" if unknown else "Every report matches its node's pods"
    zones = plural(sum(len(node.zones) for node in zoned), "NUMA zone")
    return tiles(
        tile("Nodes with zones", f"{len(zoned):,} of {len(fleet.nodes):,}", zones),
        _fullest_tile(zoned[0]),
        tile(
            "Stranded capacity",
            plural(len(stranded), "node") if stranded else "None",
            link([amounts(fleet.stranded), " free in exhausted zones"], "nodes", q="stranded")
            if stranded
            else "On nodes that enforce alignment",
        ),
        tile(
            "Stale zone data",
            plural(len(stale), "node") if stale else "None seen",
            link(listed(stale, 2), "nodes", q="stale") if stale else fresh,
        ),
    )


def _fullest_tile(node: NodeView) -> Html | None:
    if not (found := node.fullest_zone()):
        return None
    zone, use = found
    where = link(f"{zone.name} of {node.node}", "nodes", node=node.node)
    return tile("Fullest zone", f"{use.share:.0%}", [where, ": ", use.text])


def _why_no_zones() -> Html:
    why = " ".join(why_none(current_report().snapshot, NodeResourceTopology))
    advice = "Zones come from an exporter, such as NFD's topology-updater. Below is what pods request of each node."
    return tag("p.muted", tag("b", "No NUMA zones to show. "), f"{why} {advice}")


def _map(nodes: Sequence[NodeView], resource: str, zones: bool) -> None:
    drawable = [node for node in nodes if (node.zone_load(resource) if zones else node.load(resource)) is not None]
    if not drawable:
        return
    columns = columns_of(drawable, resource, zones=zones)
    figure, height = heat_map(columns)
    what = "pinned in each zone" if zones else "requested of each node"
    caption = [
        f"Share of {resource or 'the fullest resource'} {what}; one column for each node, the fullest first",
        f"the first {len(columns):,} of {len(drawable):,} nodes" if len(columns) < len(drawable) else "",
        f"{WARNING.sign} stranded capacity" if zones else "",
        f"{UNKNOWN.sign} stale data" if zones else "",
    ]
    show(tag("p.muted.small", joined(caption)))
    chart(figure, "heat-map", f"Heat map of the share {what}. The table below has the same figures.", height)


def _table(nodes: Sequence[NodeView], resource: str, *, zones: bool) -> Html:
    columns = ("Node", "Fullest zone", "Whole node", "Policy", "") if zones else ("Node", "Requested", "")
    return table(columns, (_row(node, resource, zones) for node in nodes))


def _row(node: NodeView, resource: str, zones: bool) -> list[Content]:
    whole = node_gauge(node, resource)
    if not zones:
        return [node_link(node.node), whole, flags(node)]
    found = node.fullest_zone(resource)
    fullest = gauge(found[1], f"{found[0].name}: ") if found else tag("span.muted", "–")
    return [node_link(node.node), fullest, whole, node.settings or tag("span.muted", "No zones"), flags(node)]
