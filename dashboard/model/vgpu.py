"""Volcano's shared GPUs, which live in annotations: the cards that a node registers, and the shares that a pod has."""

from typing import NamedTuple

from dashboard.model.meta import Object

NUMBER = "volcano.sh/vgpu-number"
MEMORY = "volcano.sh/vgpu-memory"
PERCENTAGE = "volcano.sh/vgpu-memory-percentage"
CORES = "volcano.sh/vgpu-cores"
PREFIX = "volcano.sh/vgpu-"

REGISTER = "volcano.sh/node-vgpu-register"
HANDSHAKE = "volcano.sh/node-vgpu-handshake"
ASSIGNED = "volcano.sh/vgpu-ids-new"
MODE = "volcano.sh/vgpu-mode"
VENDOR = "NVIDIA"
MIG = "mig"


class Card(NamedTuple):
    uuid: str
    shares: int
    """How many containers may use it at once."""
    memory: int
    """In the device plugin's unit, which is the MiB unless it has a memory factor."""
    model: str


class Share(NamedTuple):
    """What one container has of one card."""

    uuid: str
    memory: int
    cores: int


def registered_cards(node: Object) -> tuple[Card, ...] | None:
    """Mirrors Volcano v1.15.1 `decodeNodeDevices`. None for MIG cards, and where no live plugin has listed any."""
    entries = [entry.split(",") for entry in node.annotations.get(REGISTER, "").split(":") if "," in entry]
    if not entries or "Deleted" in node.annotations.get(HANDSHAKE, ""):
        return None
    if any(len(fields) < 5 or fields[5:6] == [MIG] or not _are_numbers(fields[1:3]) for fields in entries):
        return None
    return tuple(Card(f[0], int(f[1]), int(f[2]), f[3]) for f in entries if VENDOR in f[3])


def assigned_shares(pod: Object) -> tuple[Share, ...]:
    """Mirrors Volcano v1.15.1 `DecodePodDevices`."""
    entries = (entry.split(",") for entry in pod.annotations.get(ASSIGNED, "").replace(";", ":").split(":"))
    return tuple(Share(f[0], int(f[2]), int(f[3])) for f in entries if len(f) > 3 and _are_numbers(f[2:4]))


def _are_numbers(fields: list[str]) -> bool:
    return all(field.isascii() and field.isdecimal() and len(field) < 10 for field in fields)
