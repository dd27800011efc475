"""A flavor's quota beside what its nodes really hold."""

from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.quotas import FlavorHardware
from dashboard.model.words import is_gpu, plural
from dashboard.ui.markup import Content, Html, tag
from dashboard.ui.meanings import FREE, USED, WARNING
from dashboard.ui.quotas.parts import resource_name
from dashboard.ui.widgets import amount, badge, bar, card, heading


def hardware_of(report: Report, flavor: str) -> Content:
    rows = sorted((row for row in report.kueue.hardware if row.flavor == flavor), key=lambda r: not is_gpu(r.resource))
    nodes = rows[0].nodes
    aside = "its nodes were not read" if nodes is None else plural(nodes, "node")
    cards = tag("div.tiles", map(_card, rows), style="grid-template-columns: repeat(auto-fit, minmax(14rem, 1fr))")
    return heading("Quota beside hardware", f"all quota of flavor {flavor}, and {aside}"), cards


def _card(row: FlavorHardware) -> Html:
    whole = max(row.quota, row.used, row.allocatable or 0)
    figures = (("Quota used", USED, row.used), ("Quota", FREE, row.quota), ("Nodes hold", FREE, row.allocatable))
    gauges = [
        (tag("span.muted", label), bar([(meaning, value)], whole), amount(row.resource, value, bare=True))
        for label, meaning, value in figures
        if value is not None
    ]
    exceeds = row.allocatable is not None and row.quota > row.allocatable
    flag = tag("span.end", badge(WARNING, "Exceeds the nodes")) if exceeds else None
    return card(tag("div.row", tag("b", resource_name(row.resource)), flag), tag("div.gauges.small", gauges))
