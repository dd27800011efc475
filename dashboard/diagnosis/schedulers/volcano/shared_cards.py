"""Shared GPUs, card by card. A node's `allocatable` gives only their sums, which hide what no one card can do."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from dashboard.diagnosis.facts import Oversize
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.nodefit.eligibility import POD_TOO_LARGE
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.nodes import fleet, node_holders
from dashboard.diagnosis.nodefit.shortage import FRAGMENTED, INSUFFICIENT_FREE, Fragments, FreeShortage
from dashboard.diagnosis.schedulers.volcano.state import settings_of
from dashboard.diagnosis.verdict import Cause, Need, Outcome, Outlook, Unchecked
from dashboard.model import vgpu
from dashboard.model.core import Node
from dashboard.model.pod import Pod
from dashboard.model.settings import VolcanoArguments
from dashboard.model.words import listed, plural
from dashboard.placement.packing import Demand, Holds, Packing, pack
from dashboard.placement.requests import Members
from dashboard.placement.usage import NodeUsage
from dashboard.placement.volcano.vgpu import ALL_CORES, Ask, NodeCards, asks_of, cards_on

_NARROWING = (
    "nvidia.com/use-gputype",
    "nvidia.com/nouse-gputype",
    "volcano.sh/vgpu-use-gpuuuid",
    "volcano.sh/vgpu-nouse-gpuuuid",
    "volcano.sh/vgpu-podgroup-policy",
)
"""A pod's annotations that rule out some cards. What does not fit without them does not fit with them."""
_RELAXED: Mapping[str, Callable[[Ask], Ask]] = {
    vgpu.MEMORY: lambda ask: ask._replace(memory=0, percentage=None),
    vgpu.CORES: lambda ask: ask._replace(cores=0),
}


def unmodelled_sharing(index: Index, resources: Iterable[str]) -> Unchecked | None:
    """Where not even the nodes' sums say anything about pods that ask for these resources."""
    settings = settings_of(index)
    for resource in resources:
        if resource.startswith("volcano.sh/gpu-"):
            return Unchecked("its pods ask for GPUs through Volcano's older GPU sharing, which is not modelled")
        if resource.startswith("huawei.com/") and "deviceshare" in settings.plugins:
            return Unchecked("its pods ask for Ascend NPUs, whose sharing by the deviceshare plugin is not modelled")
        if not resource.startswith(vgpu.PREFIX):
            continue
        if _arguments(index).vgpu is not True:
            return Unchecked("its pods ask for vGPUs, and no settings that were read turn on deviceshare.VGPUEnable")
        # Mirrors v1.12.2 `GetIgnoredDevices`.
        if settings.version < (1, 13, 0) and resource != vgpu.NUMBER and not fleet(index).offering(resource, 1):
            return Unchecked(
                f"its pods ask for {resource}, which no node lists and this Volcano leaves out of its sums"
            )
    return None


def cards_of(index: Index, usage: NodeUsage, node: str) -> NodeCards | None:
    return cards_on(usage, node, str(_arguments(index).schedule_policy or ""))


def cards_hold(
    index: Index, usage: NodeUsage, gang: Iterable[Members], relax: Callable[[Ask], Ask] = lambda ask: ask
) -> Holds | None:
    """The one test of a node's cards. A node whose cards cannot be told takes no vGPU."""
    asks = {members: tuple(map(relax, asks_of(members.spec))) for members in gang}

    def holds(node: str, pods: Sequence[Members]) -> bool:
        wanted = [ask for members in pods for ask in asks.get(members, ())]
        cards = cards_of(index, usage, node) if wanted else None
        return not wanted or (cards is not None and cards.after(wanted) is not None)

    return holds if any(asks.values()) else None


def unknown_cards(index: Index, usage: NodeUsage, nodes: Iterable[str]) -> Unchecked | None:
    if unknown := sorted(node for node in nodes if cards_of(index, usage, node) is None):
        return Unchecked(f"the vGPU cards of {listed(unknown)} are in MIG mode, not registered, or not accounted for")
    return None


def card_limits(index: Index, gang: Iterable[Members]) -> Iterator[Unchecked]:
    """The further rules on which cards these pods may have, none of which is modelled."""
    for annotations in (members.template.metadata.annotations for members in gang):
        yield from (
            Unchecked(f"its pods choose cards by {key}, which is not modelled")
            for key in _NARROWING
            if key in annotations
        )
        if annotations.get(vgpu.MODE, "hami-core") != "hami-core":
            yield Unchecked("its pods ask for another volcano.sh/vgpu-mode than hami-core, which is not modelled")
    if _arguments(index).exclusive_rules:
        yield Unchecked("Volcano's settings have deviceshare.GPUExclusiveRules, which are not modelled")


def card_checks(fit: NodeFit) -> Iterator[Outcome]:
    sharing = [demand for demand in fit.demands if asks_of(demand.members.spec)]
    if not sharing or not fit.index.snapshot.complete(Node):
        return
    offering = frozenset(node for demand in sharing for node in demand.nodes & fit.fleet.offering(vgpu.NUMBER, 1))
    if not offering:
        return
    if gap := unknown_cards(fit.index, fit.usage, offering):
        yield gap
        return
    if cause := next(filter(None, (_too_large(fit, demand.within(offering)) for demand in sharing)), None):
        yield cause
    elif fit.index.snapshot.complete(Pod) and fit.packing.fits:
        yield from _shortage(fit, sharing, offering)
    elif fit.index.snapshot.complete(Pod) and pack(fit.emptied, fit.demands).fits:
        # The sums give the cause for now. It matters whether the cards would do once that is over.
        yield from (each for each in _shortage(fit, sharing, offering, emptied=True) if isinstance(each, Cause))
    yield from card_limits(fit.index, (demand.members for demand in sharing))


def _arguments(index: Index) -> VolcanoArguments:
    plugin = settings_of(index).plugins.get("deviceshare")
    return (plugin and plugin.arguments) or VolcanoArguments()


def _too_large(fit: NodeFit, demand: Demand) -> Cause | None:
    asks = asks_of(demand.members.spec)
    nodes = list(filter(None, (cards_of(fit.index, fit.emptied, node) for node in demand.nodes)))
    if not nodes or any(node.after(asks) for node in nodes):
        return None
    for ask in asks:
        roomy = [node.cards for node in nodes if len(node.cards) >= ask.cards]
        if not roomy:
            most = max(len(node.cards) for node in nodes)
            return _oversize(
                vgpu.NUMBER,
                ask.cards,
                most,
                f"A container asks for {plural(ask.cards, 'vGPU')}, each of which must lie on a card of its own, but "
                f"no node that it could use has more than {plural(most, 'card')}.",
            )
        # The smallest of a node's largest cards decides.
        most = max(sorted(card.memory for card in cards)[-ask.cards] for cards in roomy)
        if ask.percentage is None and ask.memory > most:
            cards = "one card" if ask.cards == 1 else f"each of {ask.cards:,} cards"
            summary = f"A container asks for {ask.memory:,} {vgpu.MEMORY} on {cards}, but can get at most {most:,}."
            return _oversize(vgpu.MEMORY, ask.memory, most, summary)
        if ask.cores > ALL_CORES:
            summary = f"A container asks for {ask.cores:,} {vgpu.CORES} on each card, but a card has only {ALL_CORES}."
            return _oversize(vgpu.CORES, ask.cores, ALL_CORES, summary)
    summary = "The vGPUs of its pod do not fit on the cards of any node that it could use, even when those are idle."
    return POD_TOO_LARGE(Oversize(resource=vgpu.NUMBER), summary)


def _oversize(resource: str, request: int, largest: int, summary: str) -> Cause:
    facts = Oversize(resource=resource, request=request, largest=largest, short_by=request - largest)
    return POD_TOO_LARGE(facts, summary, notes=("A node's allocatable gives only the sum over its cards.",))


def _packed(fit: NodeFit, usage: NodeUsage, relax: Callable[[Ask], Ask] = lambda ask: ask) -> Packing:
    return pack(usage, fit.demands, holds=cards_hold(fit.index, usage, (d.members for d in fit.demands), relax))


def _shortage(
    fit: NodeFit, sharing: Sequence[Demand], nodes: frozenset[str], *, emptied: bool = False
) -> Iterator[Outcome]:
    usage = fit.emptied if emptied else fit.usage
    packing = _packed(fit, usage)
    if not packing.impossible:
        yield from () if packing.fits else [Unchecked("the search for cards for its vGPUs was cut short")]
        return
    passes = not emptied and not _packed(fit, fit.emptied).impossible
    # The plugin never goes back on a choice, so pods of several shapes may fit in another order than ours.
    outlook = fit.outlook(passes) if passes or len(sharing) == 1 else Outlook.UNKNOWN
    blockers = node_holders(fit.index, nodes, vgpu.NUMBER, fit.job)
    start = "Even with every other job gone, its" if emptied else "Its"
    states = list(filter(None, (cards_of(fit.index, usage, node) for node in nodes)))
    if need := next((need for need in _needs(sharing, states) if need.needed > need.available), None):
        resource, needed, free = need.resource, need.needed, need.available
        yield INSUFFICIENT_FREE(
            FreeShortage(resource=resource, needed=needed, free=free, short_by=needed - free),
            f"{start} vGPUs need {needed:,} {resource} in all, since each takes that of its own card, but "
            f"only {free:,} is free on {need.where} that it can use.",
            blockers=blockers,
            outlook=outlook,
            needs=(need,),
        )
        return
    resource = next((name for name, relax in _RELAXED.items() if _packed(fit, usage, relax).fits), vgpu.NUMBER)
    yield FRAGMENTED(
        Fragments(resource=resource, pods_needed=packing.needed, pods_fit=packing.sure_fit),
        f"{start} vGPUs do not fit card by card, although the sums would do: by their free {resource}, the cards take "
        f"{packing.at_most:,} of its {plural(packing.needed, 'pod')}.",
        blockers=blockers,
        outlook=outlook,
    )


def _needs(sharing: Sequence[Demand], states: Sequence[NodeCards]) -> Iterator[Need]:
    """A share of a card's memory is counted on the smallest card, so that a shortage is proven."""
    cards = [pair for state in states for pair in zip(state.cards, state.loads, strict=True)]
    asked = [(ask, ask.cards * d.members.count) for d in sharing for ask in asks_of(d.members.spec)]
    smallest, where = (
        min((card for card, _ in cards), key=lambda card: card.memory),
        f"the {plural(len(cards), 'card')}",
    )
    free_memory = sum(max(card.memory - load.memory, 0) for card, load in cards)
    yield Need(vgpu.MEMORY, where, sum(ask.memory_of(smallest) * times for ask, times in asked), free_memory)
    free_cores = sum(max(ALL_CORES - load.cores, 0) for _, load in cards)
    yield Need(vgpu.CORES, where, sum(ask.cores * times for ask, times in asked), free_cores)
