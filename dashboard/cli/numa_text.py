"""The text of `queuelens numa`."""

from collections.abc import Iterator, Sequence

from rich.table import Table

from dashboard.cli.terminal import Part, Terminal, bar, table, text
from dashboard.diagnosis.catalogue import FINDINGS
from dashboard.diagnosis.numa import wording
from dashboard.diagnosis.numa.findings import by_code, findings, findings_on
from dashboard.diagnosis.numa.shapes import Answer, ShapeFit
from dashboard.diagnosis.numa.zones import (
    POLICY_MEANS,
    WHAT_COUNTS,
    WHO_PICKS,
    NumaNode,
    freshness_sentence,
    node_pods,
)
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Finding
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.qos import Qos
from dashboard.model.quantity import Amounts
from dashboard.model.words import listed, number, plural
from dashboard.placement.numa.topology import in_reading_order

_MOST_IN_A_TERMINAL = 20
_FIGURES = ("USED", "OF", "FREE", "USE")


def print_fleet(out: Terminal, report: Report) -> None:
    fleet = report.numa
    nodes = fleet.zoned or fleet.nodes
    if fleet.zoned:
        zones = sum(len(node.zones) for node in nodes)
        out.say((f"{plural(zones, 'NUMA zone')} on {plural(len(nodes), 'node')}, the fullest first.", "bold"))
    elif report.snapshot.complete(NodeResourceTopology):
        out.say(("No node reports NUMA zones.", "bold"), " That takes NFD's topology-updater or another exporter.")
    else:
        out.say(("No NUMA zones were read.", "bold"))
    if fleet.stranded:
        out.say(("Stranded: ", "warning"), f"{wording.shape(fleet.stranded)}.")
    shown = nodes[:_MOST_IN_A_TERMINAL] if out.interactive else nodes
    for node in shown:
        _print_zones(out, node)
    if len(shown) < len(nodes):
        out.say()
        out.say(f"… and {plural(len(nodes) - len(shown), 'emptier node')}. Name one, or pipe the output to see all.")
    if not fleet.zoned:
        return
    out.say()
    if others := [node.name for node in fleet.nodes if not node.zones]:
        out.say(f"Without zones: {listed(others)}.")
    out.say((WHO_PICKS, "dim"))
    out.say((WHAT_COUNTS, "dim"))
    _print_findings(out, _found(report))


def print_node(out: Terminal, report: Report, node: NumaNode, namespace: str | None) -> None:
    _print_zones(out, node)
    out.say()
    if node.topology:
        out.say(POLICY_MEANS[node.topology.policy])
        out.say(freshness_sentence(report.index, node.name))
    else:
        out.say("No NUMA zones were read for this node.")
    if node.topology and node.topology.policy.rejects:
        for zone in node.zones:
            largest = wording.shape(node.largest_pod(zone)) or "none"
            out.say(f"Largest {node.topology.scope} that still fits {zone.name}: {largest}.")
    if pods := [each for each in node_pods(report.index, node.name) if namespace in (None, each.pod.namespace)]:
        out.heading("Pods (no object says which zone each is on)" if node.zones else "Pods")
        grid = table("POD", "QOS", "REQUESTS", "PINNED")
        for each in pods:
            pinned = "all" if each.pinned and each.pinned == each.requests else wording.shape(each.pinned)
            cells = (f"{each.pod.namespace}/{each.pod.name}", each.qos, wording.shape(each.requests), pinned or "-")
            grid.add_row(*map(text, cells))
        out.show(grid, indent=2)
    _print_findings(out, findings_on(report.index, node.name, _found(report)))


def print_fits(out: Terminal, shape: Amounts, qos: Qos, fits: Sequence[ShapeFit]) -> None:
    fitting = sum(fit.answer is Answer.FITS for fit in fits)
    out.say((f"A {qos} pod with {wording.shape(shape)} fits {fitting:,} of {plural(len(fits), 'node')}.", "bold"))
    grid = table("NODE", "ANSWER", "WHY")
    for fit in fits:
        grid.add_row(text(fit.node), text((fit.answer, "bold" if fit.answer is Answer.FITS else "")), text(fit.detail))
    if fits:
        out.show(grid)


def _print_zones(out: Terminal, node: NumaNode) -> None:
    out.say()
    out.say((node.name, "bold"), f"  {node.settings}".rstrip(), *((f"  {flag}", "warning") for flag in node.flags))
    out.show(_zone_table(out, node), indent=2)
    if shared := {resource: amount for resource, amount in (node.shared or {}).items() if amount}:
        out.say(f"Shared, so in no zone's figures: {wording.shape(shared)}.", indent=2)
    for zone in node.zones:
        if sentence := node.stranded_sentence(zone):
            out.say((f"Stranded in {zone.name}: ", "warning"), sentence, indent=2)


def _zone_table(out: Terminal, node: NumaNode) -> Table:
    """In a pipe each row names its node, so that it stands alone for grep."""
    headers = ("ZONE", "RESOURCE", *_FIGURES)
    grid = table(*headers, "", right=_FIGURES) if out.interactive else table("NODE", *headers, right=_FIGURES)
    for where, resource, used, whole in _rows(node):
        share = None if used is None or whole <= 0 else used / whole
        figures = (used, whole, None if used is None else max(whole - used, 0))
        cells: list[Part] = [where, resource, *("?" if n is None else number(resource, n) for n in figures)]
        cells.append("-" if share is None else f"{share:.0%}")
        cells = [*cells, bar((share or 0, "own"))] if out.interactive else [node.name, *cells]
        grid.add_row(*map(text, cells))
    return grid


def _rows(node: NumaNode) -> Iterator[tuple[str, str, int | None, int]]:
    for zone in node.zones:
        for resource in in_reading_order(zone.allocatable):
            yield zone.name, resource, zone.used(resource), zone.allocatable[resource]
    for resource in node.resources:
        if resource in node.allocatable:
            requested = None if node.requested is None else node.requested.get(resource, 0)
            yield "whole node", resource, requested, node.allocatable[resource]


def _found(report: Report) -> list[Finding]:
    return [each for each in findings(report.index) if isinstance(each, Finding)]


def _print_findings(out: Terminal, found: Sequence[Finding]) -> None:
    """One of each kind in full, since a fleet of equal nodes repeats it."""
    for code, (first, *others) in by_code(found).items():
        entry = FINDINGS[code]
        out.say()
        out.say((entry.severity.upper(), entry.severity), "  ", (entry.title, "bold"), "  ", (code, "dim"))
        for line in (first.summary, *first.evidence):
            out.say(line, indent=2)
        if others:
            out.say(f"Likewise {listed([finding.ref for finding in others])}.", indent=2)
        out.say(("Fix: ", "bold"), first.fix or entry.fix, indent=2)
