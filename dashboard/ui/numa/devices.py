"""A node's claimed devices and shared cards, with who holds each."""

from collections.abc import Callable, Sequence

from dashboard.model.words import plural
from dashboard.queries.cards import CardView
from dashboard.queries.devices import DeviceState, DeviceView
from dashboard.ui.links import job_link
from dashboard.ui.markup import Content, joined, tag
from dashboard.ui.palette import GOOD, UNKNOWN, WARNING
from dashboard.ui.widgets import badge, more, section, table

_MOST_DEVICES = 128
_UNHELD = {
    DeviceState.FREE: (GOOD, "Free"),
    DeviceState.TAINTED: (WARNING, "Tainted"),
    DeviceState.UNKNOWN: (UNKNOWN, "Cannot tell"),
}


def device_section(devices: Sequence[DeviceView]) -> None:
    if not devices:
        return
    cells: dict[str, Callable[[DeviceView], Content]] = {
        "Device": lambda each: each.name,
        "Use": _holder,
        "NUMA zone": lambda each: each.zone,
        "Model": lambda each: each.model,
        "Driver": lambda each: each.driver,
    }
    shown = devices[:_MOST_DEVICES]
    columns = [title for title, cell in cells.items() if any(map(cell, shown))]
    rows = ([cells[title](each) or "–" for title in columns] for each in shown)
    free = sum(each.state is DeviceState.FREE for each in devices)
    rest = more(len(devices) - _MOST_DEVICES, "devices")
    section(
        plural(len(devices), "device"), f"Handed out through resource claims; {free:,} free", table(columns, rows), rest
    )


def card_section(cards: Sequence[CardView]) -> None:
    if not cards:
        return
    rows = (
        [
            [tag("div", card.name), tag("div.muted.small", card.model)],
            f"{card.memory_used:,} of {card.memory:,}",
            f"{card.vgpus_used:,} of {card.vgpus:,}",
            f"{card.cores_used:,}%",
            joined(map(job_link, card.holders), ", ") if card.holders else "–",
        ]
        for card in cards[:_MOST_DEVICES]
    )
    section(
        plural(len(cards), "shared card"),
        "What Volcano has handed out. Each vGPU of a container needs room on a card of its own",
        table(["Card", "vGPU memory", "vGPUs", "Cores", "Held by"], rows),
        more(len(cards) - _MOST_DEVICES, "cards"),
    )


def _holder(device: DeviceView) -> Content:
    if device.state in _UNHELD:
        return badge(*_UNHELD[device.state])
    if device.holders:
        return "Held by ", joined(map(job_link, device.holders), ", ")
    return (
        tag("span", f"Held by {device.claim}, which no pod uses")
        if device.claim
        else tag("span.muted", "Held by another tenant")
    )
