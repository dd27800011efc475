"""One node: its zones side by side, its policy, its pods, and how far its figures can be trusted."""

from collections.abc import Sequence

from dashboard.diagnosis.numa.findings import findings_on
from dashboard.diagnosis.numa.zones import (
    POLICY_MEANS,
    WHAT_COUNTS,
    NodePod,
    NumaNode,
    freshness_sentence,
    node_pods,
)
from dashboard.diagnosis.report import Report
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.pod import Pod
from dashboard.model.words import plural
from dashboard.placement.numa.freshness import Freshness
from dashboard.placement.numa.topology import NodeTopology, Zone, in_reading_order
from dashboard.ui.findings import finding_cards
from dashboard.ui.glossary import explained
from dashboard.ui.links import job_link
from dashboard.ui.markup import Content, Html, show, tag
from dashboard.ui.meanings import GOOD, UNKNOWN, WARNING
from dashboard.ui.numa.parts import node_gauge, zone_gauge
from dashboard.ui.widgets import amounts, badge, card, heading, more, section, table, why_none

_FRESHNESS = {
    Freshness.FRESH: (GOOD, "Current"),
    Freshness.STALE: (WARNING, "Stale"),
    Freshness.UNKNOWN: (UNKNOWN, "Age unknown"),
}
_MOST_PODS = 250


def zone_grid(node: NumaNode) -> Html:
    cards = [_zone_card(node, zone) for zone in node.zones]
    if node.node:
        cards.append(_whole_card(node))
    return tag("div.tiles", cards, style="grid-template-columns: repeat(auto-fit, minmax(14rem, 1fr))")


def zones_of_node(report: Report, node: NumaNode) -> None:
    grid = zone_grid(node)
    if node.topology:
        show(_settings(report, node, node.topology), grid, tag("p.muted.small", WHAT_COUNTS))
    else:
        why = why_none(report.snapshot, NodeResourceTopology) or ["It has no NodeResourceTopology."]
        show(tag("p.muted", tag("b", "No NUMA zones to show. "), why), grid)
    show(finding_cards(findings_on(report.index, node.name, report.findings.found)))


def pods_of_node(report: Report, node: NumaNode) -> None:
    pods = node_pods(report.index, node.name)
    aside = "No object says which zone a pod is on" if node.zones and pods else ""
    unread = [] if report.snapshot.complete(Pod) else why_none(report.snapshot, Pod)
    title = plural(len(pods), "pod") if pods or not unread else "Pods"
    section(title, aside, _pod_table(pods, bool(node.zones)) if pods else None, [tag("p.muted", why) for why in unread])


def _settings(report: Report, node: NumaNode, topology: NodeTopology) -> Content:
    meaning, label = _FRESHNESS[node.freshness]
    return (
        tag("p", tag("b", f"Policy {node.settings}. "), explained(POLICY_MEANS[topology.policy])),
        tag("p", badge(meaning, label), " ", freshness_sentence(report.index, node.name)),
    )


def _zone_card(node: NumaNode, zone: Zone) -> Html:
    stranded = node.stranded_sentence(zone)
    largest = amounts(node.largest_pod(zone)) or "none"
    unit = node.topology.scope if node.topology and node.topology.policy.rejects else None
    return card(
        heading(f"Zone {zone.name}", "pinned", level=3),
        [zone_gauge(zone, resource) for resource in in_reading_order(zone.allocatable)],
        tag("p.small", badge(WARNING, "Stranded"), " ", stranded) if stranded else None,
        tag("p.small", tag("span.muted", f"Largest {unit} that still fits: "), largest) if unit else None,
        meaning=WARNING if stranded else None,
    )


def _whole_card(node: NumaNode) -> Html:
    shared = amounts(node.shared or {})
    return card(
        heading("Whole node", "requested", level=3),
        [node_gauge(node, resource) for resource in node.resources if node.allocatable.get(resource)],
        tag("p.small", tag("span.muted", "Shared, so in no zone: "), shared) if shared else None,
    )


def _pod_table(pods: Sequence[NodePod], zones: bool) -> Content:
    columns = ["Pod", "Job", "QoS", "Requests", *(["Pinned"] if zones else [])]
    rows = (_pod_row(each)[: len(columns)] for each in pods[:_MOST_PODS])
    return table(columns, rows), more(len(pods) - _MOST_PODS, "smaller pods")


def _pod_row(each: NodePod) -> list[Content]:
    return [each.pod.name, job_link(each.job), each.qos, amounts(each.requests), _pinned(each)]


def _pinned(each: NodePod) -> Content:
    if not each.pinned:
        return tag("span.muted", "Nothing")
    return "All of it" if each.pinned == each.requests else amounts(each.pinned)
