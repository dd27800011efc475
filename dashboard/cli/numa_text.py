"""The text of `queuelens numa`."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from rich.table import Table

from dashboard.cli.terminal import Part, Terminal, bar, table, text
from dashboard.model.words import listed, plural
from dashboard.queries.amount import Amount
from dashboard.queries.explain import code_view
from dashboard.queries.findings import FindingView
from dashboard.queries.nodes import POLICY_MEANS, WHAT_COUNTS, WHO_PICKS, ZONES_FROM_DRIVER, NodeDetail, NodeView
from dashboard.queries.numa import Fit, FitView, NumaAnswer

_MOST_IN_A_TERMINAL = 20
_SELDOM_FULL, _WORTH_A_LINE = ("pods", "ephemeral-storage"), 0.5
_FIGURES = ("USED", "OF", "FREE", "USE")


def print_numa(answer: NumaAnswer) -> None:
    out = Terminal()
    out.header(answer)
    if answer.fit_summary:
        _print_fits(out, answer.fit_summary, answer.fits or ())
    elif answer.detail:
        _print_node(out, answer.nodes[0], answer.detail)
        _print_findings(out, answer.findings)
    else:
        _print_fleet(out, answer)
    out.footer(answer)


def _print_fleet(out: Terminal, answer: NumaAnswer) -> None:
    zoned = [node for node in answer.nodes if node.zones]
    nodes = zoned or answer.nodes
    if zoned:
        zones = sum(len(node.zones) for node in nodes)
        out.say((f"{plural(zones, 'NUMA zone')} on {plural(len(nodes), 'node')}, the fullest first.", "bold"))
    elif answer.zones_were_read:
        out.say(("No node reports NUMA zones.", "bold"), " That takes NFD's topology-updater or another exporter.")
    else:
        out.say(("No NUMA zones were read.", "bold"))
    if answer.stranded:
        out.say(("Stranded: ", "warning"), f"{_shape(answer.stranded)}.")
    shown = nodes[:_MOST_IN_A_TERMINAL] if out.interactive else nodes
    for node in shown:
        _print_zones(out, node)
    if len(shown) < len(nodes):
        out.say()
        out.say(f"… and {plural(len(nodes) - len(shown), 'emptier node')}. Name one, or pipe the output to see all.")
    if not zoned:
        return
    out.say()
    if others := [node.node for node in answer.nodes if not node.zones]:
        out.say(f"Without NUMA zones: {listed(others)}.")
    out.say((WHO_PICKS, "dim"))
    out.say((WHAT_COUNTS, "dim"))
    _print_findings(out, answer.findings)


def _print_node(out: Terminal, node: NodeView, detail: NodeDetail) -> None:
    _print_zones(out, node)
    out.say()
    if node.policy:
        out.say(POLICY_MEANS[node.policy])
        out.say(detail.freshness)
    else:
        out.say(ZONES_FROM_DRIVER if node.zones else "No NUMA zones were read for this node.")
    for zone in node.zones:
        if zone.largest_fit is not None:
            out.say(f"Largest {node.scope} that still fits {zone.name}: {_shape(zone.largest_fit) or 'none'}.")
    if detail.devices:
        out.heading("Devices for resource claims")
        grid = table("DEVICE", "DRIVER", "ZONE", "STATE", "HELD BY")
        for each in detail.devices:
            holders = listed([job.title for job in each.holders]) or each.claim or "-"
            grid.add_row(*map(text, (each.name, each.driver, each.zone or "-", each.state, holders)))
        out.show(grid, indent=2)
    if detail.cards:
        out.heading("Cards that Volcano shares")
        grid = table("CARD", "MEMORY", "VGPUS", "CORES", "HELD BY")
        for card in detail.cards:
            used = f"{card.memory_used}/{card.memory}", f"{card.vgpus_used}/{card.vgpus}", f"{card.cores_used}%"
            grid.add_row(*map(text, (card.name, *used, listed([job.title for job in card.holders]) or "-")))
        out.show(grid, indent=2)
    if detail.others:
        out.say()
        out.say(detail.others.summary)
    if detail.pods:
        out.heading("Pods (no object says which NUMA zone each is on)" if node.zones else "Pods")
        grid = table("POD", "QOS", "REQUESTS", "PINNED")
        for pod in detail.pods:
            pinned = "all" if pod.pinned and pod.pinned == pod.requests else _shape(pod.pinned)
            grid.add_row(*map(text, (f"{pod.namespace}/{pod.name}", pod.qos, _shape(pod.requests), pinned or "-")))
        out.show(grid, indent=2)


def _print_fits(out: Terminal, summary: str, fits: Sequence[FitView]) -> None:
    out.say((f"{summary}.", "bold"))
    grid = table("NODE", "ANSWER", "WHY")
    for fit in fits:
        grid.add_row(text(fit.node), text((fit.answer, "bold" if fit.answer is Fit.FITS else "")), text(fit.detail))
    if fits:
        out.show(grid)


def _print_zones(out: Terminal, node: NodeView) -> None:
    out.say()
    out.say((node.node, "bold"), f"  {node.settings}".rstrip(), *((f"  {flag}", "warning") for flag in node.flags))
    out.show(_zone_table(out, node), indent=2)
    if shared := {resource: amount for resource, amount in (node.shared or {}).items() if amount}:
        out.say(f"Shared, so in no NUMA zone's figures: {_shape(shared)}.", indent=2)
    for zone in node.zones:
        if zone.stranded:
            out.say((f"Stranded in {zone.name}: ", "warning"), zone.stranded, indent=2)


def _zone_table(out: Terminal, node: NodeView) -> Table:
    """In a pipe each row names its node, so that it stands alone for grep."""
    headers = ("NUMA ZONE", "RESOURCE", *_FIGURES)
    grid = table(*headers, "", right=_FIGURES) if out.interactive else table("NODE", *headers, right=_FIGURES)
    for where, gauges in (*((zone.name, zone.pinned) for zone in node.zones), ("whole node", node.requested)):
        for gauge in gauges:
            if gauge.resource in _SELDOM_FULL and (gauge.share or 0) < _WORTH_A_LINE:
                continue
            resource, figures = gauge.resource, (gauge.used, gauge.allocatable, gauge.free)
            cells: list[Part] = [where, resource, *("?" if n is None else n.number(resource) for n in figures)]
            cells.append("-" if gauge.share is None else f"{gauge.share:.0%}")
            cells = [*cells, bar((gauge.share or 0, "own"))] if out.interactive else [node.node, *cells]
            grid.add_row(*map(text, cells))
    return grid


def _print_findings(out: Terminal, findings: Sequence[FindingView]) -> None:
    """One of each kind in full, since a fleet of equal nodes repeats it."""
    for code, (first, *others) in groupby(findings, lambda finding: finding.code):
        out.say()
        out.say((first.severity.upper(), first.severity), "  ", (code_view(code).title, "bold"), "  ", (code, "dim"))
        for line in (first.summary, *first.evidence):
            out.say(line, indent=2)
        if others:
            out.say(f"Likewise {listed([finding.ref for finding in others])}.", indent=2)
        out.say(("Fix: ", "bold"), first.fix, indent=2)


def _shape(amounts: Mapping[str, Amount]) -> str:
    return listed([amount.human(resource) for resource, amount in amounts.items()], most=len(amounts))
