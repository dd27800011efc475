"""One node: its zones side by side, its policy, its pods, and how far its figures can be trusted."""

from dashboard.model.numa import NodeResourceTopology
from dashboard.model.pod import Pod
from dashboard.model.words import plural
from dashboard.queries.nodes import (
    POLICY_MEANS,
    WHAT_COUNTS,
    ZONES_FROM_DRIVER,
    Freshness,
    NodeView,
    PodView,
    ZoneView,
    node_detail,
    zone_findings,
)
from dashboard.ui.findings import finding_cards
from dashboard.ui.glossary import explained
from dashboard.ui.jobs.table import quantities, size
from dashboard.ui.links import job_link
from dashboard.ui.markup import Content, Html, show, tag
from dashboard.ui.numa.devices import card_section, device_section
from dashboard.ui.numa.gauges import gauge
from dashboard.ui.palette import GOOD, UNKNOWN, WARNING
from dashboard.ui.tables import Column, long_table
from dashboard.ui.viewer import ask, current_report
from dashboard.ui.widgets import amounts, badge, card, heading, section, why_none

_FRESHNESS = {
    Freshness.FRESH: (GOOD, "Current"),
    Freshness.STALE: (WARNING, "Stale"),
    Freshness.UNKNOWN: (UNKNOWN, "Age unknown"),
}


def zone_grid(node: NodeView) -> Html:
    cards = [_zone_card(node, zone) for zone in node.zones], _whole_card(node) if node.requested else None
    return tag("div.tiles", cards, style="grid-template-columns: repeat(auto-fit, minmax(14rem, 1fr))")


def node_view(node: NodeView) -> None:
    detail = ask(node_detail, node.node)
    if node.policy:
        meaning, label = _FRESHNESS[node.freshness]
        show(
            tag("p", tag("b", f"Policy {node.settings}. "), explained(POLICY_MEANS[node.policy])),
            tag("p", badge(meaning, label), " ", detail.freshness),
            zone_grid(node),
            tag("p.muted.small", WHAT_COUNTS),
        )
    elif node.zones:
        show(tag("p.muted", ZONES_FROM_DRIVER), zone_grid(node))
    else:
        why = why_none(current_report().snapshot, NodeResourceTopology) or ["It has no NodeResourceTopology."]
        show(tag("p.muted", tag("b", "No NUMA zones to show. "), why), zone_grid(node))
    show(finding_cards(ask(zone_findings, node.node)))
    device_section(detail.devices)
    card_section(detail.cards)
    pods = detail.pods
    aside = "No object says which NUMA zone a pod is on" if node.policy and pods else ""
    unread = [] if detail.has_every_pod else why_none(current_report().snapshot, Pod)
    title = plural(len(pods), "pod") if pods or not unread else "Pods"
    others = [detail.others.summary] if detail.others else []
    section(f"{title} of yours" if others else title, aside, [tag("p.muted", each) for each in (*unread, *others)])
    long_table(pods, _pod_columns(bool(node.policy)), "pods")


def _zone_card(node: NodeView, zone: ZoneView) -> Html:
    largest = tag("span.muted", f"Largest {node.scope} that still fits: "), amounts(zone.largest_fit or {}) or "none"
    return card(
        heading(f"NUMA zone {zone.name}", "pinned", level=3),
        map(gauge, zone.pinned),
        tag("p.small", badge(WARNING, "Stranded"), " ", zone.stranded) if zone.stranded else None,
        None if zone.largest_fit is None else tag("p.small", largest),
        meaning=WARNING if zone.stranded else None,
    )


def _whole_card(node: NodeView) -> Html:
    shared = amounts(node.shared or {})
    return card(
        heading("Whole node", "requested", level=3),
        [gauge(each) for each in node.requested if each.allocatable],
        tag("p.small", tag("span.muted", "Shared, so in no NUMA zone: "), shared) if shared else None,
    )


def _pod_columns(zones: bool) -> list[Column[PodView]]:
    return [
        Column("pod", "Pod", lambda pod: pod.name),
        Column("job", "Job", lambda pod: pod.job.title, lambda pod: job_link(pod.job)),
        Column("qos", "QoS", lambda pod: pod.qos),
        Column(
            "requests",
            "Requests",
            lambda p: quantities(p.requests),
            lambda p: amounts(p.requests),
            lambda p: size(p.requests),
        ),
        Column("pinned", "Pinned" * zones, lambda pod: quantities(pod.pinned), _pinned, lambda pod: size(pod.pinned)),
    ]


def _pinned(each: PodView) -> Content:
    if not each.pinned:
        return tag("span.muted", "Nothing")
    return "All of it" if each.pinned == each.requests else amounts(each.pinned)
