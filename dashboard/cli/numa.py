"""`queuelens numa`: each node's NUMA zones, and where a pod of a given shape would fit."""

from collections.abc import Iterator, Sequence

import click

from dashboard.cli.options import SourceChoice, namespace_option, output_option, source_options
from dashboard.cli.output import print_json
from dashboard.diagnosis.numa.shapes import EXAMPLE, ShapeFit, parse_shape, where_it_fits
from dashboard.diagnosis.numa.zones import NumaNode, NumaNodes
from dashboard.diagnosis.report import Report, analyse
from dashboard.model.codec import Json
from dashboard.model.pod import Pod
from dashboard.model.qos import Qos
from dashboard.model.quantity import Amounts, format_quantity
from dashboard.model.spelling import did_you_mean
from dashboard.placement.numa.topology import in_reading_order


@click.command("numa")
@click.argument("node", required=False)
@click.option("--fit", metavar="SHAPE", help=f"Say where one more pod would fit, such as {EXAMPLE}.")
@click.option("--burstable", is_flag=True, help="With --fit: the pod is not Guaranteed, so only devices are pinned.")
@source_options
@namespace_option
@output_option
def command(
    source: SourceChoice, node: str | None, fit: str | None, burstable: bool, namespace: str | None, output: str
) -> None:
    """Show how full each NUMA zone is, the fullest first; or one NODE in full."""
    if burstable and fit is None:
        raise click.UsageError("--burstable describes the pod of --fit, which is missing.")
    report = analyse(source.read(namespace))
    fleet = report.numa
    nodes = fleet.nodes if node is None else (_find(fleet, node),)
    try:
        shape = None if fit is None else parse_shape(fit, fleet.resources)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--fit") from error
    qos = Qos.BURSTABLE if burstable else Qos.GUARANTEED
    fits = where_it_fits(nodes, shape, qos) if shape else []
    if output == "json":
        _print_json(report, nodes, fits if shape else None)
        return
    from dashboard.cli.numa_text import print_fits, print_fleet, print_node
    from dashboard.cli.terminal import Terminal

    out = Terminal()
    out.source(report.snapshot)
    if shape:
        print_fits(out, shape, qos, fits)
    elif node is None:
        print_fleet(out, report)
    else:
        print_node(out, report, nodes[0], namespace)
    out.caveats(report.snapshot, fleet.unchecked)


def _find(fleet: NumaNodes, written: str) -> NumaNode:
    name = written.rpartition("/")[2]
    if name not in fleet.by_name:
        unread = "".join(f" Note that {check.reason}." for check in fleet.unchecked if Pod not in check.kinds)
        raise click.UsageError(f"No node is named {name!r}.{did_you_mean(name, fleet.by_name) or unread}")
    return fleet.by_name[name]


def _print_json(report: Report, nodes: Sequence[NumaNode], fits: Sequence[ShapeFit] | None) -> None:
    by_name = sorted(nodes, key=lambda node: node.name)
    keys = {"zones": [row for node in by_name for row in _zone_rows(node)], "nodes": list(map(_node_json, nodes))}
    if fits is not None:
        keys["fits"] = [{"node": f.node, "answer": f.answer, "zones": f.zones, "detail": f.detail} for f in fits]
    print_json(report.snapshot, report.numa.unchecked, **keys)


def _zone_rows(node: NumaNode) -> Iterator[Json]:
    for zone in node.zones:
        for resource in in_reading_order(zone.allocatable):
            figures = {
                "capacity": zone.capacity[resource],
                "allocatable": zone.allocatable[resource],
                "available": zone.available[resource],
                "used": zone.used(resource),
                "stranded": node.stranded.get(zone.name, {}).get(resource, 0),
            }
            names = {"node": node.name, "zone": zone.name, "resource": resource}
            yield names | {key: format_quantity(resource, amount) for key, amount in figures.items()}


def _node_json(node: NumaNode) -> Json:
    return {
        "node": node.name,
        "policy": node.topology and node.topology.policy,
        "scope": node.topology and node.topology.scope,
        "freshness": node.freshness,
        "shared": _quantities(node.shared),
    }


def _quantities(amounts: Amounts | None) -> Json | None:
    return None if amounts is None else {r: format_quantity(r, amounts[r]) for r in in_reading_order(amounts)}
