"""Volcano's deviceshare plugin: each vGPU of a container lies on a card of its own, and takes memory of that card."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from dashboard.model import vgpu
from dashboard.model.memo import memoised
from dashboard.model.pod import PodSpec
from dashboard.model.quantity import amounts
from dashboard.model.vgpu import Card, assigned_shares, registered_cards
from dashboard.placement.usage import NodeUsage

ALL_CORES = 100


class Ask(NamedTuple):
    """One container's request. Its memory and cores are asked of each of its cards."""

    cards: int
    memory: int
    percentage: int | None
    """Of a card's memory. It takes the place of `memory`."""
    cores: int

    def memory_of(self, card: Card) -> int:
        return self.memory if self.percentage is None else card.memory * self.percentage // 100


class Load(NamedTuple):
    """What is in use on one card."""

    shares: int = 0
    memory: int = 0
    cores: int = 0

    def plus(self, memory: int, cores: int) -> "Load":
        return Load(self.shares + 1, self.memory + memory, self.cores + cores)


class NodeCards(Struct, frozen=True):
    cards: tuple[Card, ...]
    loads: tuple[Load, ...]
    policy: str
    """`deviceshare.SchedulePolicy`, which decides the order in which the cards are tried."""

    def after(self, asks: Iterable[Ask]) -> "NodeCards | None":
        """Mirrors Volcano v1.15.1 `checkNodeGPUSharingPredicateAndScore`. None if a container finds too few cards."""
        loads = list(self.loads)
        for ask in asks:
            chosen = [i for i in self._in_order(loads) if _takes(self.cards[i], loads[i], ask)][: ask.cards]
            if len(chosen) < ask.cards:
                return None
            for i in chosen:
                loads[i] = loads[i].plus(ask.memory_of(self.cards[i]), ask.cores)
        return NodeCards(self.cards, tuple(loads), self.policy)

    def room_for(self, asks: Sequence[Ask], most: int) -> int:
        """How many pods with these containers it takes, up to `most`."""
        count, state = 0, self.after(asks)
        while state and count < most:
            count, state = count + 1, state.after(asks)
        return count

    def _in_order(self, loads: Sequence[Load]) -> Sequence[int]:
        places = range(len(loads))
        if self.policy == "binpack":
            return sorted(places, key=lambda i: -loads[i].memory)
        return sorted(places, key=lambda i: loads[i].shares) if self.policy == "spread" else places[::-1]


def asks_of(spec: PodSpec) -> tuple[Ask, ...]:
    """Mirrors Volcano v1.15.1 `ExtractResourceRequest`. A container that names no memory takes all of each card's."""
    asks = []
    for container in spec.containers:
        written = container.resources.requests | container.resources.limits
        if vgpu.NUMBER in written or vgpu.MEMORY in written:
            asked = amounts(written)
            percentage = asked.get(vgpu.PERCENTAGE, None if asked.get(vgpu.MEMORY) else 100)
            asks.append(Ask(asked.get(vgpu.NUMBER, 1), asked.get(vgpu.MEMORY, 0), percentage, asked.get(vgpu.CORES, 0)))
    return tuple(ask for ask in asks if ask.cards > 0)


@memoised
def cards_on(usage: NodeUsage, node: str, policy: str) -> NodeCards | None:
    """None where the node's cards cannot be told."""
    cards = registered_cards(usage.fleet.nodes[node])
    if cards is None:
        return None
    loads = {card.uuid: Load() for card in cards}
    unassigned: list[Ask] = []
    for occupant in usage.on(node):
        shares = [share for share in (assigned_shares(occupant.pod) if occupant.pod else ()) if share.uuid in loads]
        for share in shares:
            loads[share.uuid] = loads[share.uuid].plus(share.memory, share.cores)
        if not shares:
            unassigned += asks_of(occupant.spec)
    # A pod that a replay has bound has no annotation, so it gets the cards that the plugin would have given it.
    return NodeCards(cards, tuple(loads[card.uuid] for card in cards), policy).after(unassigned)


def _takes(card: Card, load: Load, ask: Ask) -> bool:
    """Asking for all of a card's cores keeps every other container off it."""
    return (
        load.shares < card.shares
        and load.memory + ask.memory_of(card) <= card.memory
        and load.cores + max(ask.cores, 1) <= ALL_CORES
        and not (ask.cores == ALL_CORES and load.shares)
    )
