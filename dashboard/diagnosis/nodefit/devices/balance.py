"""Devices as one more resource, named by their class. Only those that match a request count."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from dashboard.diagnosis.blockers import largest_blockers
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.balance import Balance
from dashboard.diagnosis.nodefit.devices.eligibility import tainted_note
from dashboard.diagnosis.nodefit.devices.state import held_by_jobs, ledger
from dashboard.diagnosis.nodefit.fit import NodeFit, union
from dashboard.diagnosis.nodefit.nodes import occupants_of
from dashboard.diagnosis.verdict import Blockers
from dashboard.model.memo import memoised
from dashboard.model.sentence import Mention, say
from dashboard.model.words import human, listed
from dashboard.placement.devices.claims import Ask, Candidates
from dashboard.placement.devices.inventory import Device, by_node
from dashboard.placement.devices.ledger import Ledger
from dashboard.placement.devices.need import DeviceNeed
from dashboard.placement.fleet import Nodes
from dashboard.placement.packing import Demand, pack
from dashboard.placement.usage import NodeUsage

Pools = frozenset[Candidates]


@dataclass(frozen=True, slots=True, kw_only=True)
class DeviceBalance(Balance):
    ledger: Ledger
    candidates: Pools
    proves: bool
    """False where other alternatives could make up what this one lacks."""

    @property
    def is_short(self) -> bool:
        return self.proves and self.needed > self.free

    def most_on_one_node(self) -> int:
        return _most_on_one_node(self.ledger, _free(self.ledger, self.usage, self.candidates, self.nodes))

    def left_out(self) -> int:
        only = [Demand(replace(d.members, requests={}, devices=self._part(d)), d.nodes) for d in self.demands]
        packing = pack(self.usage, only, rules=False)
        return packing.needed - packing.at_most

    def holders(self, fit: NodeFit) -> Blockers:
        own = fit.job if occupants_of(fit.index, fit.job) else None
        return device_holders(fit.index, self.resource, self.candidates, self.nodes, own)

    def notes(self, fit: NodeFit) -> Iterator[str]:
        return iter(_notes(fit.index, self.resource, self.candidates, self.nodes))

    def _part(self, demand: Demand) -> DeviceNeed | None:
        """Only the requests that could use this class."""
        need = demand.members.devices
        claims = (
            replace(claim, requests=tuple(r for r in claim.requests if any(a.device_class == self.resource for a in r)))
            for claim in (need.claims if need else ())
        )
        return need and replace(need, claims=tuple(claims)).unconstrained()


class _Line(NamedTuple):
    """One request of one shape."""

    demand: Demand
    ask: Ask
    size: int
    shared: str
    proves: bool


def device_balances(usage: NodeUsage, demands: Sequence[Demand]) -> Iterator[DeviceBalance]:
    """One for each class. Where its requests select different devices and it has enough, one for each selection."""
    by_class = defaultdict(list)
    for demand in demands:
        for line in _lines(usage, demand):
            by_class[line.ask.device_class].append(line)
    for lines in by_class.values():
        yield (whole := _balance(usage, lines))
        if len(whole.candidates) > 1 and not whole.is_short:
            for candidates in dict.fromkeys(line.ask.candidates for line in lines):
                yield _balance(usage, [line for line in lines if line.ask.candidates is candidates])


@per_index
def device_holders(index: Index, resource: str, candidates: Pools, nodes: Nodes, besides: Job | None) -> Blockers:
    return largest_blockers(index, resource, held_by_jobs(index, _within(candidates, nodes)), besides)


def _lines(usage: NodeUsage, demand: Demand) -> Iterator[_Line]:
    need, nodes = demand.members.devices, demand.nodes
    for claim in need.claims if need else ():
        pods = 1 if claim.shared else demand.members.count
        for alternatives in claim.requests:
            if need is None or any(ask.request.admin_access for ask in alternatives):
                continue
            possible = [ask for ask in alternatives if not ask.enough.isdisjoint(nodes)] or alternatives
            free = {ask: len(need.ledger.free(usage, ask.candidates.usable, nodes)) for ask in possible}
            sizes = {ask: ask.count_on(nodes) for ask in possible}
            nearest = min(possible, key=lambda ask: max(sizes[ask] * pods - free[ask], 0))
            proves = len(possible) == 1 or sum(free[ask] // sizes[ask] for ask in possible) < pods
            yield _Line(demand, nearest, sizes[nearest], claim.shared, proves)


def _balance(usage: NodeUsage, lines: Sequence[_Line]) -> DeviceBalance:
    demands = list(dict.fromkeys(line.demand for line in lines))
    nodes, candidates = union([demand.nodes for demand in demands]), frozenset(line.ask.candidates for line in lines)
    shared = {(line.shared, line.ask.name): line.size for line in lines if line.shared}
    (book,) = {demand.members.devices.ledger for demand in demands if demand.members.devices}
    return DeviceBalance(
        usage,
        lines[0].ask.device_class,
        demands,
        [sum(line.size for line in lines if line.demand is demand) for demand in demands],
        nodes,
        needed=sum(shared.values()) + sum(line.size * line.demand.members.count for line in lines if not line.shared),
        free=len(_free(book, usage, candidates, nodes)),
        request=next((line.ask.name for line in lines if line.ask.is_alternative), ""),
        ledger=book,
        candidates=candidates,
        proves=all(line.proves for line in lines),
    )


@memoised
def _free(book: Ledger, usage: NodeUsage, candidates: Pools, nodes: Nodes) -> frozenset[Device]:
    return frozenset[Device]().union(*(book.free(usage, each.usable, nodes) for each in candidates))


@memoised
def _most_on_one_node(_: Ledger, devices: frozenset[Device]) -> int:
    return max(map(len, by_node(devices).values()), default=0)


def _within(candidates: Pools, nodes: Nodes) -> set[Device]:
    return {device for each in candidates for device in each.usable if not device.nodes.isdisjoint(nodes)}


@per_index
def _notes(index: Index, resource: str, candidates: Pools, nodes: Nodes) -> Sequence[str]:
    holdings = ledger(index).holdings
    held = [holdings[device] for device in _within(candidates, nodes) if device in holdings]
    notes = ["The scheduler preempts no pod to free a device, whatever its priority."] if held else []
    if idle := [each.claim for each in held if not any(pod.holds_room and not pod.terminating for pod in each.pods)]:
        claims = sorted({claim.ref: f"{claim.namespace}/{claim.name}" for claim in idle}.items())
        names = listed([Mention(ref, title) for ref, title in claims])
        notes.append(
            say(f"Claims that no running pod uses still hold {human(resource, len(idle))} there: ", names, ".")
        )
    tainted = {device for each in candidates for device in each.tainted if not device.nodes.isdisjoint(nodes)}
    return (*notes, *tainted_note(len(tainted)))
