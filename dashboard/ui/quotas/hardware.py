"""A flavor's quota beside what its nodes really hold."""

from collections.abc import Sequence

from dashboard.model.words import is_gpu, plural
from dashboard.queries.derivations import HardwareView
from dashboard.ui.markup import Content, Html, tag
from dashboard.ui.palette import FREE, USED, WARNING
from dashboard.ui.quotas.controls import resource_name
from dashboard.ui.widgets import amount, badge, bar, card, heading


def hardware_of(flavor: str, hardware: Sequence[HardwareView]) -> Content:
    rows = sorted(hardware, key=lambda r: not is_gpu(r.resource))
    nodes = rows[0].nodes
    aside = "its nodes were not read" if nodes is None else plural(nodes, "node")
    cards = tag("div.tiles", map(_card, rows), style="grid-template-columns: repeat(auto-fit, minmax(14rem, 1fr))")
    return heading("Quota beside hardware", f"all quota of flavor {flavor}, and {aside}"), cards


def _card(row: HardwareView) -> Html:
    figures = (("Quota used", USED, row.used), ("Quota", FREE, row.quota), ("Nodes hold", FREE, row.allocatable))
    whole = max(value.value for _, _, value in figures if value is not None)
    gauges = [
        (tag("span.muted", label), bar([(meaning, value.value)], whole), amount(row.resource, value, bare=True))
        for label, meaning, value in figures
        if value is not None
    ]
    flag = tag("span.end", badge(WARNING, "Exceeds the nodes")) if row.exceeds else None
    return card(tag("div.row", tag("b", resource_name(row.resource)), flag), tag("div.gauges.small", gauges))
