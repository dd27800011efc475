"""The text of `queuelens racks`."""

from collections.abc import Iterator

from rich.text import Text

from dashboard.cli.terminal import Terminal, bar, table, text
from dashboard.model.words import listed
from dashboard.queries.racks import DomainView, GangView, NearnessView, RacksAnswer, TopologyView

_MOST_DOMAINS, _MOST_PARTS = 20, 8


def print_racks(answer: RacksAnswer) -> None:
    out = Terminal()
    out.header(answer)
    if answer.job and not answer.gangs:
        out.say()
        out.say(
            f"{answer.job.title} has no pods to compare with the racks. `queuelens why` says whether it waits, and why."
        )
    for gang in answer.gangs:
        _print_gang(out, answer.job.title if answer.job else "", gang)
    for topology in answer.topologies:
        _print_topology(out, topology)
    if not answer.topologies:
        out.say()
        out.say("No flavor that was read has a Topology, so there are no blocks or racks to show.")
    out.footer(answer)


def _print_gang(out: Terminal, job: str, gang: GangView) -> None:
    out.heading(f"{job} on flavor {gang.flavor}")
    out.say(gang.summary)
    parts = [f"Pods by {gang.part_level}"] if gang.part_level else []
    grid = table("Domain", "Room", "Now", "When empty", "Holds it", *parts, right=("Now", "When empty"))
    for each in gang.domains[:_MOST_DOMAINS]:
        inside = listed([f"{name}: {pods:,}" for name, pods in each.parts.items()], _MOST_PARTS)
        grid.add_row(
            text("/".join(each.path) or "all"),
            bar((min(each.pods_fit / gang.pods_needed, 1), "own")),
            text(f"{each.pods_fit:,}"),
            text(f"{each.pods_when_empty:,}"),
            text(_holds(each)),
            *[text(inside)] * len(parts),
        )
    out.show(grid, indent=2)
    if gang.domains[_MOST_DOMAINS:]:
        out.say(f"… and {len(gang.domains) - _MOST_DOMAINS:,} that come no nearer", indent=2)


def _holds(domain: NearnessView) -> tuple[str, str]:
    if domain.fits:
        return "now", ""
    return ("once jobs end", "waiting") if domain.fits_when_empty else ("too small", "stuck")


def _print_topology(out: Terminal, topology: TopologyView) -> None:
    out.heading(f"Flavor {topology.flavor}, Topology {topology.topology} ({' > '.join(topology.levels)})")
    numbers = ("Free", "Nodes", "Idle", "Out of service")
    grid = table("Domain", "Used", *numbers, right=numbers)
    for row in _rows(topology.whole, topology.resource):
        grid.add_row(*row)
    out.show(grid, indent=2)
    if topology.unlabelled:
        out.say(f"Kueue ignores {listed(topology.unlabelled, 10)}, for lack of a level's label.", indent=2)


def _rows(domain: DomainView, resource: str) -> Iterator[list[Text]]:
    whole, free = domain.allocatable[resource], domain.free[resource] if domain.free else None
    yield [
        text("  " * len(domain.path) + (domain.path[-1] if domain.path else "all")),
        bar((float(1 - free.value / whole.value), "own")) if free is not None and whole else text(),
        text(f"{'?' if free is None else free.number(resource)} of {whole.human(resource)}"),
        text(f"{domain.nodes:,}"),
        text("?" if domain.idle_nodes is None else f"{domain.idle_nodes:,}"),
        text(f"{domain.out_of_service:,}" if domain.out_of_service else ""),
    ]
    for child in domain.domains:
        yield from _rows(child, resource)
