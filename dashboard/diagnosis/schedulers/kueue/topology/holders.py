"""The domains that could hold a gang, the nearest first, and the jobs that are in them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec import structs

from dashboard.diagnosis.blockers import MOST_BLOCKERS, blocker
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.nodes import emptied_usage, fleet, stays
from dashboard.diagnosis.schedulers.kueue.case import KueueCase
from dashboard.diagnosis.schedulers.kueue.state import usage_of
from dashboard.diagnosis.schedulers.kueue.topology.placing import Turn
from dashboard.diagnosis.schedulers.kueue.topology.usage import job_behind, reserved_usage
from dashboard.diagnosis.verdict import Blockers
from dashboard.placement.fleet import Nodes
from dashboard.placement.kueue.domains import NO_ROOM, Domain, Gang, Rooms, rooms
from dashboard.placement.requests import devices_first
from dashboard.placement.usage import PODS
from dashboard.quota.kueue.tree import Member
from dashboard.quota.kueue.usage import Holding
from dashboard.quota.kueue.victims import forbidden_by


@per_index
def _nearest_first(_: Index, now: Rooms, empty: Rooms, depth: int, slices: int) -> tuple[Domain, ...]:
    """The domains that would hold so many slices if they were empty."""
    able = (d for d in empty.at_depth[depth] if empty.of[d].takes_leader and empty.of[d].slices_led >= slices)
    return tuple(sorted(able, key=lambda domain: (-now.of.get(domain, NO_ROOM).slices_led, domain)))


def domain_holders(case: KueueCase, turn: Turn, *, preempts: bool = True) -> Blockers:
    """Those of the nearest domain come first, as a job that ends in each of ten racks frees no rack."""
    index, gang = case.index, turn.placing.gang
    now, empty = rooms(turn.usage, gang), rooms(emptied_usage(index), gang)
    domains = () if turn.placing.flaw else _nearest_first(index, now, empty, gang.bound, gang.slices)
    held: dict[Job, Counter[str]] = defaultdict(Counter)
    count = 0
    for node, short in _short_nodes(index, turn, domains):
        if len(held) >= MOST_BLOCKERS:
            count = len(_jobs_in(index, gang.levels[: gang.bound], gang.nodes, domains, short[0]))
            break
        for occupant in reserved_usage(index).on(node):
            job = None if occupant.pod and stays(occupant.pod) else job_behind(index, occupant)
            if job and job is not case.job and (resource := next(filter(occupant.holds, short), None)):
                held[job][resource] += occupant.holds(resource)
    largest = [blocker(index, job, dict(amounts)) for job, amounts in list(held.items())[:MOST_BLOCKERS]]
    if preempts:
        largest = [structs.replace(b, protected_by=_protection(case, b.job, turn.placing.flavor.name)) for b in largest]
    return Blockers(tuple(largest), max(count, len(held)))


def _protection(case: KueueCase, job: Job, flavor: str) -> str:
    """Why the job may not preempt that one to clear a domain, as a clause. Empty if it may."""
    if not (job.workload and job.workload.reserved):
        return "Kueue preempts only the jobs that it has admitted"
    if case.applicant is None:
        return ""
    holding = _holdings(case.index, case.applicant.queue.root).get(job.workload.ref)
    pairs = [pair for pair in (holding.charge if holding else ()) if pair.flavor == flavor]
    if not (holding and pairs):
        return f"it holds no quota of flavor {flavor} in this cohort"
    return min(forbidden_by(case.settings, usage_of(case.index), case.applicant, holding, pair) for pair in pairs)


@per_index
def _holdings(index: Index, root: Member) -> Mapping[str, Holding]:
    return {each.workload.ref: each for queue in root.walk() for each in usage_of(index).holdings(queue)}


def _short_nodes(index: Index, turn: Turn, domains: Sequence[Domain]) -> Iterator[tuple[str, list[str]]]:
    """Each node on which other jobs cost the gang a place, with the resources that run out there."""
    gang, usage = turn.placing.gang, reserved_usage(index)
    now, empty = rooms(usage, gang).of, rooms(emptied_usage(index), gang).of
    leaf_of, nodes = fleet(index).domain_of(gang.levels), _by_domain(index, gang.levels[: gang.bound], gang.nodes)
    for node in (node for domain in domains for node in nodes[domain]):
        had, has = empty.get(leaf_of[node], NO_ROOM), now.get(leaf_of[node], NO_ROOM)
        if had != has:
            needs = _needs(gang, had.pods, had.pods_led if had.takes_leader else None)
            if short := sorted((r for r, amount in needs.items() if usage.free(r)[node] < amount), key=devices_first):
                yield node, short


def _needs(gang: Gang, alone: int, led: int | None) -> dict[str, int]:
    """What the gang would take of a node that it filled, with or without its leader."""
    worker, leader = Counter({**dict(gang.requests), PODS: 1}), Counter(dict(gang.leader or ()))
    return {r: max(worker[r] * alone, 0 if led is None else worker[r] * led + leader[r]) for r in worker | leader}


@per_index
def _by_domain(index: Index, levels: tuple[str, ...], nodes: Nodes) -> Mapping[Domain, Sequence[str]]:
    """In each, first the nodes that the fewest pods would have to leave."""
    usage, found = reserved_usage(index), defaultdict(list)
    for node in sorted(nodes, key=lambda node: (len(usage.on(node)), node)):
        found[fleet(index).domain_of(levels)[node]].append(node)
    return found


@per_index
def _jobs_in(
    index: Index, levels: tuple[str, ...], nodes: Nodes, domains: tuple[Domain, ...], resource: str
) -> set[Job | None]:
    by_domain, usage = _by_domain(index, levels, nodes), reserved_usage(index)
    occupants = (occupant for domain in domains for node in by_domain[domain] for occupant in usage.on(node))
    return {job_behind(index, o) for o in occupants if o.holds(resource) and not (o.pod and stays(o.pod))}
