"""Blocks and racks with their free room, and how near each comes to holding a gang."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import streamlit as st

from dashboard.model.words import listed, plural
from dashboard.queries.racks import DomainView, GangView, HostView, NearnessView, TopologyView
from dashboard.ui.addresses import url
from dashboard.ui.filters import page_of
from dashboard.ui.links import link, object_link
from dashboard.ui.markup import Content, Html, joined, show, tag
from dashboard.ui.palette import FREE, GOOD, RESERVED, STUCK, USED, WAITING, WARNING, Meaning
from dashboard.ui.widgets import amount, badge, bar, heading, more, section, swatch, tone

_RACKS_ON_A_PAGE, _MOST_HOSTS, _MOST_DOMAINS, _MOST_PARTS = 72, 128, 6, 12
_OUT = Meaning("Out of service", WARNING.colour, WARNING.sign, "Cordoned or not Ready, so Kueue leaves it out.", "/")
_ROOM = Meaning("Room now", GOOD.colour, GOOD.sign, "Pods that would fit there as things stand.")
_HELD = Meaning("Held by other jobs", RESERVED.colour, RESERVED.sign, "Pods that would fit once those end.", "/")
_ABSENT = Meaning("No room even then", FREE.colour, FREE.sign, "Pods that would not fit even if it were empty.")


def rack_map(topologies: Sequence[TopologyView]) -> None:
    """One flavor at a time."""
    by_flavor = {each.flavor: each for each in topologies}
    flavor = st.selectbox("Flavor", list(by_flavor), key="flavor", bind="query-params") if topologies[1:] else None
    topology = by_flavor[flavor] if flavor else topologies[0]
    whole, levels = topology.whole, " › ".join(topology.levels)
    name = object_link(f"ResourceFlavor/{topology.flavor}", topology.flavor)
    page, pager = page_of(list(_racks(whole, whole)), _RACKS_ON_A_PAGE, "rack-page")
    show(
        heading(("Flavor ", name), f"Topology {topology.topology}: {levels}"),
        tag("div.row", tag("span", _free(whole, topology.resource)), tag("span.end", _legend(USED, FREE, _OUT))),
        _blocks(page, topology.resource, linked=True),
        pager,
        tag(
            "p",
            badge(WARNING, "Left out"),
            " Kueue ignores ",
            listed(topology.unlabelled, 10),
            ", for lack of a label.",
        )
        if topology.unlabelled
        else None,
        tag("p.muted.small", "Each cell is a node. A place that Kueue has assigned counts as used, even with no pod."),
    )


def rack_drawing(topology: TopologyView) -> Content:
    """For a small cluster that has no pages of its own."""
    return _blocks(list(_racks(topology.whole, topology.whole)), topology.resource, linked=False)


def nearness_section(gangs: Sequence[GangView]) -> None:
    if gangs:
        everything = link("All racks →", "nodes", view="racks", flavor=gangs[-1].flavor)
        section("How near each domain comes", everything, map(_gang, gangs), _legend(_ROOM, _HELD, _ABSENT))


def _racks(parent: DomainView, domain: DomainView) -> Iterator[tuple[DomainView, DomainView]]:
    """The lowest domains, each after the one above it."""
    if not domain.domains:
        yield parent, domain
    for child in domain.domains:
        yield from _racks(domain, child)


def _blocks(racks: Sequence[tuple[DomainView, DomainView]], resource: str, *, linked: bool) -> Iterator[Html]:
    for block, pairs in groupby(racks, key=lambda pair: pair[0]):
        cards = tag("div.racks", [_rack(rack, resource, linked) for _, rack in pairs])
        title = tag("div.row", tag("b", " / ".join(block.path), title=block.level), tag("span", _free(block, resource)))
        yield tag("div.card.rack-block", title, cards) if block.path else cards


def _rack(rack: DomainView, resource: str, linked: bool) -> Html:
    hosts = tag("div.hosts", [_host(host, resource, linked) for host in rack.hosts[:_MOST_HOSTS]])
    title = tag("b", rack.path[-1] if rack.path else "All nodes", title=rack.level)
    lines = [tag("div.small", line) for line in _figures(rack, resource)]
    return tag("div.card.tile.rack", title, hosts, more(len(rack.hosts) - _MOST_HOSTS, "more"), lines)


def _host(host: HostView, resource: str, linked: bool) -> Html:
    whole, free = host.allocatable, host.free
    state = "use not read" if free is None else f"{free.number(resource)} of {whole.human(resource)} free"
    label = f"{host.node}: {state if host.in_service else 'out of service'}"
    used = float(1 - free.value / whole.value) if free is not None and whole else 0
    style = f"{tone(USED if host.in_service else _OUT)}; --used: {used:.0%}"
    element = ("a.link.host" if linked else "span.host") + ("" if host.in_service else ".host-out")
    return tag(
        element, href=url("nodes", node=host.node) if linked else None, title=label, aria_label=label, style=style
    )


def _free(domain: DomainView, resource: str) -> Content:
    return joined(_figures(domain, resource))


def _figures(domain: DomainView, resource: str) -> Iterator[Content]:
    whole = amount(resource, domain.allocatable[resource])
    if domain.free is None:
        yield whole, ", use not read"
    else:
        yield amount(resource, domain.free[resource], bare=True), " of ", whole, " free"
        yield f"{domain.idle_nodes:,} of {plural(domain.nodes, 'node')} idle"
    if domain.out_of_service:
        yield f"{domain.out_of_service:,} out of service"


def _legend(*meanings: Meaning) -> Html:
    return tag("div.row.small.legend", map(swatch, meanings))


def _gang(gang: GangView) -> Content:
    rows = [_nearness(gang, each) for each in gang.domains[:_MOST_DOMAINS]]
    rest = more(len(gang.domains) - _MOST_DOMAINS, "that come no nearer")
    return tag("p", gang.summary), rows or tag("p.muted", "No node of the topology suits these pods."), rest


def _nearness(gang: GangView, domain: NearnessView) -> Html:
    needed = gang.pods_needed
    now, empty = min(domain.pods_fit, needed), min(domain.pods_when_empty, needed)
    if domain.fits:
        verdict = badge(GOOD, "Holds it")
    elif domain.fits_when_empty:
        verdict = badge(WAITING, "Once jobs end")
    else:
        verdict = badge(STUCK, f"Too small: {domain.pods_when_empty:,} when empty")
    name = tag("b", " / ".join(domain.path) or "Whole topology")
    parts = [f"{part}: {pods:,}" for part, pods in sorted(domain.parts.items(), key=lambda part: -part[1])]
    return tag(
        "div",
        tag(
            "div.row.small", name, tag("span", f"room for {domain.pods_fit:,} of {needed:,}"), tag("span.end", verdict)
        ),
        bar([(_ROOM, now), (_HELD, empty - now)], needed),
        tag("div.muted.small", f"Pods by {gang.part_level}: ", listed(parts, _MOST_PARTS)) if parts else None,
    )
