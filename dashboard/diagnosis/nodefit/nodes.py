"""The Snapshot's nodes, what is on them, and which jobs that belongs to."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress, filterfalse
from operator import attrgetter

from msgspec import Struct

from dashboard.diagnosis.blockers import MOST_BLOCKERS, blocker
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.namespaces import NamespaceJobs, per_job
from dashboard.diagnosis.verdict import Blockers
from dashboard.model.core import Namespace, Node
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Snapshot
from dashboard.placement.fleet import Fleet, Nodes
from dashboard.placement.usage import NodeUsage, Occupant

_NODE, _REF, _TOTAL = attrgetter("node"), attrgetter("ref"), attrgetter("total")


@per_index
def fleet(index: Index) -> Fleet:
    return index.derive(_read_fleet)


def _read_fleet(snapshot: Snapshot) -> Fleet:
    return Fleet(snapshot.all(Node), snapshot.all(Namespace))


@per_index
def node_usage(index: Index) -> NodeUsage:
    """Every bound pod that has not finished, whoever placed it."""
    return NodeUsage(fleet(index), chain.from_iterable(map(all_occupants, index.namespaces.values())))


@per_index
def emptied_usage(index: Index) -> NodeUsage:
    """With every job gone."""
    return NodeUsage(fleet(index), (o for jobs in index.namespaces.values() for o in _staying(jobs)), emptied=True)


def usage_seen_by(index: Index, job: Job) -> NodeUsage:
    """Also counts the room kept for other pods that have preempted their way in, unless the job outranks them."""
    if not _nominated(index):
        return node_usage(index)
    return _with_nominated(index, *_standing(job))


def nominees_ahead(index: Index, job: Job) -> Sequence[Occupant]:
    """The other jobs' nominated pods that take room from this one."""
    return _nominees(index, *_standing(job)) if _nominated(index) else ()


def _standing(job: Job) -> tuple[int, Job | None]:
    """Its pods' priority, which need not be its Workload's, and the job itself if it has nominees of its own."""
    specs = [pod.spec for pod in job.pods[:1]] or [role.template.spec for role in job.roles[:1]]
    priority = next((spec.priority for spec in specs if spec.priority is not None), job.priority)
    return priority, job if any(map(_is_nominated, job.pods)) else None


def occupants_of(index: Index, job: Job) -> Sequence[Occupant]:
    return index.occupants_of(job)


def all_occupants(jobs: NamespaceJobs) -> Iterable[Occupant]:
    return chain.from_iterable(jobs.occupants.values())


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
    return [o for jobs in index.namespaces.values() for o in _terminating(jobs)]


class _Holder(Struct, frozen=True, gc=False):
    """A job that holds some of one resource, with those of its pods that do."""

    job: Job
    ref: str
    total: int
    occupants: Sequence[Occupant]


class _Holdings(Struct, frozen=True):
    """Of one resource. A job's rank is its position in `largest_first`."""

    largest_first: Sequence[_Holder]
    ranks_on: Mapping[str, Sequence[int]]

    def on(self, nodes: Nodes) -> tuple[Iterable[int], int]:
        """The ranks of the jobs that hold some there, and their number. Looks at the smaller part of the cluster."""
        if 2 * len(nodes) < len(self.ranks_on):
            ranks = set[int]().union(*(self.ranks_on.get(node, ()) for node in nodes))
            return sorted(ranks), len(ranks)
        outside = set[int]().union(*map(self.ranks_on.__getitem__, self.ranks_on.keys() - nodes))
        absent = {rank for rank in outside if nodes.isdisjoint(map(_NODE, self.largest_first[rank].occupants))}
        return filterfalse(absent.__contains__, range(len(self.largest_first))), len(self.largest_first) - len(absent)


@per_index
def _node_holders(index: Index, nodes: Nodes, resource: str, besides: Job | None) -> Blockers:
    holdings = _holdings(index, resource)
    ranks, count = holdings.on(nodes)
    top: list[tuple[int, int, Job]] = []
    for rank in ranks:
        holder = holdings.largest_first[rank]
        if len(top) == MOST_BLOCKERS and holder.total <= top[0][0]:
            break  # no later job holds more even on all nodes together
        if holder.job is not besides:
            here = sum(o.holds(resource) for o in holder.occupants if o.node in nodes)
            (heapq.heappush if len(top) < MOST_BLOCKERS else heapq.heappushpop)(top, (here, -rank, holder.job))
    largest = tuple(blocker(index, job, {resource: here}) for here, _, job in sorted(top, reverse=True))
    return Blockers(largest, count - (besides is not None))


@per_index
def _holdings(index: Index, resource: str) -> _Holdings:
    holders = [holder for jobs in index.namespaces.values() for holder in _holders(jobs, resource)]
    holders.sort(key=_REF)
    holders.sort(key=_TOTAL, reverse=True)
    ranks_on = defaultdict(list)
    for rank, holder in enumerate(holders):
        for occupant in holder.occupants:
            ranks_on[occupant.node].append(rank)
    return _Holdings(holders, ranks_on)


@per_job
def _holders(job: Job, occupants: Sequence[Occupant], resource: str) -> Iterator[_Holder]:
    """Without the pods that stay when every job has ended."""
    held = [0 if o.pod and stays(o.pod) else o.holds(resource) for o in occupants]
    if total := sum(held):
        yield _Holder(job, job.ref, total, occupants if all(held) else tuple(compress(occupants, held)))


@per_job
def _staying(_: Job, occupants: Sequence[Occupant]) -> Sequence[Occupant]:
    return [o for o in occupants if o.pod and stays(o.pod)]


@per_job
def _terminating(_: Job, occupants: Sequence[Occupant]) -> Sequence[Occupant]:
    return [o for o in occupants if o.pod and o.pod.metadata.deletion_timestamp]


def _is_nominated(pod: Pod) -> bool:
    return bool(pod.status.nominated_node_name) and not pod.bound and not pod.finished


@per_index
def _nominated(index: Index) -> Sequence[Pod]:
    return [pod for jobs in index.namespaces.values() for pod in _nominated_in(jobs)]


@per_job
def _nominated_in(job: Job, _: Sequence[Occupant]) -> Iterable[Pod]:
    return filter(_is_nominated, job.pods)


@per_index
def _with_nominated(index: Index, priority: int, besides: Job | None) -> NodeUsage:
    return node_usage(index).changed(add=_nominees(index, priority, besides))


@per_index
def _nominees(index: Index, priority: int, besides: Job | None) -> Sequence[Occupant]:
    ahead = (p for p in _nominated(index) if (p.spec.priority or 0) >= priority and index.job_of(p) is not besides)
    return list(map(Occupant.of, ahead))
