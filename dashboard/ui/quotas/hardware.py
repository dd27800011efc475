"""A flavor's quota beside what its nodes really hold."""

from dashboard.model.words import plural
from dashboard.queries.flavors import FlavorView
from dashboard.ui.markup import Content, Html, tag
from dashboard.ui.palette import FREE, USED, WARNING
from dashboard.ui.quotas.controls import resource_name
from dashboard.ui.widgets import amount, badge, bar, card, heading


def hardware_of(flavor: FlavorView) -> Content:
    unseen = "are on MultiKueue's workers" if flavor.on_workers else "were not read"
    nodes = f"its nodes {unseen}" if flavor.nodes is None else plural(len(flavor.nodes), "node")
    cards = [_card(flavor, resource) for resource in flavor.resources]
    tiles = tag("div.tiles", cards, style="grid-template-columns: repeat(auto-fit, minmax(14rem, 1fr))")
    return heading("Quota beside hardware", f"all quota of flavor {flavor.name}, and {nodes}"), tiles


def _card(flavor: FlavorView, resource: str) -> Html:
    sources = (
        ("Quota used", USED, flavor.used),
        ("Quota", FREE, flavor.quota),
        ("Nodes hold", FREE, flavor.hardware),
        ("Pool limit", FREE, flavor.pool_limit),
    )
    figures = [(label, meaning, each[resource]) for label, meaning, each in sources if each and resource in each]
    whole = max(figure.value for _, _, figure in figures)
    gauges = [
        (tag("span.muted", label), bar([(meaning, figure.value)], whole), amount(resource, figure, bare=True))
        for label, meaning, figure in figures
    ]
    flag = tag("span.end", badge(WARNING, "Exceeds the nodes")) if flavor.exceeds(resource) else None
    return card(tag("div.row", tag("b", resource_name(resource)), flag), tag("div.gauges.small", gauges))
