"""The Snapshot's nodes, what is on them, and which jobs that belongs to."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import filterfalse

from dashboard.diagnosis.blockers import MOST_BLOCKERS, blocker
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.verdict import Blockers
from dashboard.model.core import Namespace, Node
from dashboard.model.pod import Pod
from dashboard.placement.fleet import Fleet, Nodes
from dashboard.placement.usage import NodeUsage, Occupant


@per_index
def fleet(index: Index) -> Fleet:
    return Fleet(index.snapshot.all(Node), index.snapshot.all(Namespace))


@per_index
def node_usage(index: Index) -> NodeUsage:
    """Every bound pod that has not finished, whoever placed it."""
    return NodeUsage(fleet(index), occupants_by_pod(index).values())


@per_index
def emptied_usage(index: Index) -> NodeUsage:
    """With every job gone."""
    return NodeUsage(fleet(index), _staying(index))


def usage_seen_by(index: Index, job: Job) -> NodeUsage:
    """Also counts the room kept for other pods that have preempted their way in, unless the job outranks them."""
    if not _nominated(index):
        return node_usage(index)
    return _with_nominated(index, job.priority, job if any(map(_is_nominated, job.pods)) else None)


def occupants_of(index: Index, job: Job) -> list[Occupant]:
    return [occupants_by_pod(index)[id(pod)] for pod in job.pods if pod.holds_room]


def stays(pod: Pod) -> bool:
    """A DaemonSet's pod or a static pod, which is there for as long as its node."""
    controller = pod.controller
    return controller is not None and controller.kind in ("DaemonSet", "Node")


def node_holders(index: Index, nodes: Nodes, resource: str, besides: Job | None = None) -> Blockers:
    """The jobs that hold the most of a resource on these nodes."""
    holds_some = besides is not None and any(
        o.node in nodes and o.holds(resource) for o in occupants_of(index, besides)
    )
    return _node_holders(index, nodes, resource, besides if holds_some else None)


def held_by_job(index: Index, occupants: Iterable[Occupant], resource: str) -> dict[Job, int]:
    held: dict[Job, int] = defaultdict(int)
    for occupant in occupants:
        if occupant.pod:
            held[index.job_of(occupant.pod)] += occupant.holds(resource)
    return held


@per_index
def terminating_occupants(index: Index) -> Sequence[Occupant]:
    return [o for o in occupants_by_pod(index).values() if o.pod and o.pod.metadata.deletion_timestamp]


@dataclass(frozen=True, slots=True)
class _Holdings:
    """Of one resource. A job's rank is its position in `largest_first`."""

    largest_first: Sequence[tuple[int, Job, Mapping[str, int]]]
    """Each job with its total before it, and what it holds on each node after it."""
    ranks_on: Mapping[str, Sequence[int]]

    def on(self, nodes: Nodes) -> tuple[Iterable[int], int]:
        """The ranks of the jobs that hold some there, and their number. Looks at the smaller part of the cluster."""
        if 2 * len(nodes) < len(self.ranks_on):
            ranks = set[int]().union(*map(self.ranks_on.__getitem__, nodes))
            return sorted(ranks), len(ranks)
        outside = set[int]().union(*map(self.ranks_on.__getitem__, self.ranks_on.keys() - nodes))
        absent = {rank for rank in outside if nodes.isdisjoint(self.largest_first[rank][2])}
        return filterfalse(absent.__contains__, range(len(self.largest_first))), len(self.largest_first) - len(absent)


@per_index
def _node_holders(index: Index, nodes: Nodes, resource: str, besides: Job | None) -> Blockers:
    holdings = _holdings(index, resource)
    ranks, count = holdings.on(nodes)
    top: list[tuple[int, int, Job]] = []
    for rank in ranks:
        total, job, by_node = holdings.largest_first[rank]
        if len(top) == MOST_BLOCKERS and total <= top[0][0]:
            break  # no later job holds more even on all nodes together
        if job is not besides:
            here = sum(amount for node, amount in by_node.items() if node in nodes)
            (heapq.heappush if len(top) < MOST_BLOCKERS else heapq.heappushpop)(top, (here, -rank, job))
    largest = tuple(blocker(index, job, {resource: here}) for here, _, job in sorted(top, reverse=True))
    return Blockers(largest, count - (besides is not None))


@per_index
def _holdings(index: Index, resource: str) -> _Holdings:
    held: dict[Job, dict[str, int]] = defaultdict(dict)
    for job, occupant in zip(*_movable(index), strict=True):
        if amount := occupant.holds(resource):
            by_node = held[job]
            by_node[occupant.node] = by_node.get(occupant.node, 0) + amount
    totals = ((sum(by_node.values()), job, by_node) for job, by_node in held.items())
    largest_first = sorted(totals, key=lambda holding: (-holding[0], holding[1].ref))
    ranks_on: dict[str, list[int]] = {name: [] for name in fleet(index).nodes}
    for rank, (_, _, by_node) in enumerate(largest_first):
        for node in by_node:
            ranks_on[node].append(rank)
    return _Holdings(largest_first, ranks_on)


@per_index
def _staying(index: Index) -> Sequence[Occupant]:
    return [o for o in occupants_by_pod(index).values() if o.pod and stays(o.pod)]


@per_index
def _movable(index: Index) -> tuple[Sequence[Job], Sequence[Occupant]]:
    """The occupants that go when their jobs end, and the job of each."""
    staying, nodes = set(_staying(index)), fleet(index).names
    movable = [o for o in occupants_by_pod(index).values() if o.node in nodes and o not in staying]
    return [index.job_of(o.pod) for o in movable if o.pod], movable


@per_index
def occupants_by_pod(index: Index) -> Mapping[int, Occupant]:
    """By the pod's identity."""
    return {id(pod): Occupant.of(pod) for pod in index.snapshot.all(Pod) if pod.holds_room}


def _is_nominated(pod: Pod) -> bool:
    return bool(pod.status.nominated_node_name) and not pod.bound and not pod.finished


@per_index
def _nominated(index: Index) -> Sequence[Pod]:
    return list(filter(_is_nominated, index.snapshot.all(Pod)))


@per_index
def _with_nominated(index: Index, priority: int, besides: Job | None) -> NodeUsage:
    ahead = (p for p in _nominated(index) if (p.spec.priority or 0) >= priority and index.job_of(p) is not besides)
    return node_usage(index).changed(add=map(Occupant.of, ahead))
