"""Every node at once, the worst first."""

from collections.abc import Sequence

import streamlit as st

from dashboard.diagnosis.numa.findings import by_code
from dashboard.diagnosis.numa.zones import (
    WHO_PICKS,
    NumaNode,
    NumaNodes,
    fullest_resource,
    worst_first,
    zone_load,
    zone_use,
)
from dashboard.diagnosis.report import Report
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.words import listed, plural
from dashboard.placement.numa.freshness import Freshness
from dashboard.placement.numa.topology import Zone
from dashboard.ui.filters import matching, paged, search_box
from dashboard.ui.findings import finding_cards
from dashboard.ui.glossary import explained
from dashboard.ui.links import link
from dashboard.ui.markup import Content, Html, joined, show, tag
from dashboard.ui.meanings import UNKNOWN, WARNING
from dashboard.ui.numa.heatmap import columns_of, heat_map
from dashboard.ui.numa.parts import flags, node_gauge, node_link, zone_gauge
from dashboard.ui.widgets import amounts, chart, nothing, section, table, tile, tiles, why_none

_FULLEST, _ZONES, _NODES = "Fullest", "Zones", "Whole nodes"
_PAGE = 25


def fleet_view(report: Report) -> None:
    fleet = report.numa
    show((tag("p", explained(WHO_PICKS)), _summary(fleet)) if fleet.zoned else _why_no_zones(report))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        query = search_box("Node, policy, stale or stranded")
        chosen = st.selectbox("Resource", (_FULLEST, *fleet.resources), key="resource", bind="query-params")
        views = (_ZONES, _NODES) if fleet.zoned else (_NODES,)
        view = st.segmented_control("Map of", views, default=views[0], required=True, key="map", bind="query-params")
    resource, zones = "" if chosen == _FULLEST else chosen, view == _ZONES
    nodes = [node for node in fleet.nodes if not query or matching(query, node.name, node.settings, *node.flags)]
    if not zones:
        nodes.sort(key=lambda node: -(node.load(resource) or 0))
    elif resource:
        nodes.sort(key=lambda node: worst_first(node, resource))
    if not nodes:
        show(nothing("No node matches this search"))
        return
    _map(nodes, resource, zones)
    rows = st.container()
    shown = paged(nodes, _PAGE)
    with rows:
        show(_table(shown, resource, zones=bool(fleet.zoned)))
    _findings(report)


def _findings(report: Report) -> None:
    """One of each kind, since a fleet of equal nodes repeats it."""
    kinds = by_code(report.findings.found)
    if kinds:
        count = plural(sum(map(len, kinds.values())), "finding")
        everything = link(f"{count} in all →", "findings", code=list(kinds))
        section("Findings about zones", everything, finding_cards([found[0] for found in kinds.values()]))


def _summary(fleet: NumaNodes) -> Html:
    worst = fleet.zoned[0]
    zone = _fullest_zone(worst, "")
    stranded = [node.name for node in fleet.zoned if node.stranded]
    return tiles(
        tile(
            "Nodes with zones",
            f"{len(fleet.zoned):,} of {len(fleet.nodes):,}",
            plural(sum(len(node.zones) for node in fleet.zoned), "NUMA zone"),
        ),
        None
        if zone is None
        else tile(
            "Fullest zone",
            f"{worst.fullest():.0%}",
            [
                link(f"{zone.name} of {worst.name}", "nodes", node=worst.name),
                ": ",
                zone_use(zone, fullest_resource(zone)),
            ],
        ),
        tile(
            "Stranded capacity",
            plural(len(stranded), "node") if stranded else "None",
            link([amounts(fleet.stranded), " free in exhausted zones"], "nodes", q="stranded")
            if stranded
            else "On nodes that enforce alignment",
        ),
        tile(
            "Stale zone data",
            plural(len(fleet.stale), "node") if fleet.stale else "None seen",
            link(listed([node.name for node in fleet.stale], 2), "nodes", q="stale")
            if fleet.stale
            else _unchecked(fleet),
        ),
    )


def _unchecked(fleet: NumaNodes) -> str:
    unknown = sum(node.freshness is Freshness.UNKNOWN for node in fleet.zoned)
    return f"{plural(unknown, 'node')} could not be checked" if unknown else "Every report matches its node's pods"


def _why_no_zones(report: Report) -> Html:
    why = " ".join(why_none(report.snapshot, NodeResourceTopology))
    advice = "Zones come from an exporter, such as NFD's topology-updater. Below is what pods request of each node."
    return tag("p.muted", tag("b", "No NUMA zones to show. "), f"{why} {advice}")


def _map(nodes: Sequence[NumaNode], resource: str, zones: bool) -> None:
    drawable = [node for node in nodes if (node.fullest(resource) if zones else node.load(resource)) is not None]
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


def _table(nodes: Sequence[NumaNode], resource: str, *, zones: bool) -> Html:
    columns = ("Node", "Fullest zone", "Whole node", "Policy", "") if zones else ("Node", "Requested", "")
    return table(columns, (_row(node, resource, zones) for node in nodes))


def _row(node: NumaNode, resource: str, zones: bool) -> list[Content]:
    whole = node_gauge(node, resource or node.fullest_resource)
    if not zones:
        return [node_link(node.name), whole, flags(node)]
    zone = _fullest_zone(node, resource)
    fullest = zone_gauge(zone, resource or fullest_resource(zone), f"{zone.name}: ") if zone else tag("span.muted", "–")
    return [node_link(node.name), fullest, whole, node.settings or tag("span.muted", "No zones"), flags(node)]


def _fullest_zone(node: NumaNode, resource: str) -> Zone | None:
    zones = [zone for zone in node.zones if zone_load(zone, resource) is not None]
    return max(zones, key=lambda zone: zone_load(zone, resource) or 0, default=None)
