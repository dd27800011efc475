"""The nodes as Kueue counts them: a Workload takes all the room of its topology assignment, with or without pods."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.nodes import emptied_usage, fleet, node_usage
from dashboard.diagnosis.roles import role_of
from dashboard.diagnosis.schedulers.kueue.case import shape_of
from dashboard.model.kueue import TopologyAssignment, TopologyDomain, Workload
from dashboard.model.pod import Pod, PodSpec
from dashboard.model.quantity import Amounts
from dashboard.placement.fleet import NONE, Fleet, Nodes
from dashboard.placement.requests import spec_requests
from dashboard.placement.usage import NodeUsage, Occupant

Assignments = Mapping[str, TopologyAssignment]
"""By pod set."""

_NO_SPEC = PodSpec()


@per_index
def reserved_usage(index: Index) -> NodeUsage:
    return node_usage(index).changed(add=chain.from_iterable(_unused_places(index).values()))


def usage_alone(index: Index, job: Job) -> NodeUsage:
    """With every other job gone."""
    return emptied_usage(index).changed(add=taken_by(index, [job]))


def taken_by(index: Index, jobs: Iterable[Job]) -> Iterator[Occupant]:
    """Their part of `reserved_usage`."""
    for job in jobs:
        yield from index.occupants_of(job)
        yield from _unused_places(index).get(job, ())


def job_of(index: Index, workload: Workload) -> Job:
    """Also for a copy of one of the Snapshot's Workloads, as the cycles make them."""
    return index.job_of(index.snapshot.get(Workload, workload.name, workload.namespace) or workload)


def job_behind(index: Index, occupant: Occupant) -> Job | None:
    return index.job_of(occupant.pod) if occupant.pod else _owners(index).get(occupant)


def pod_set_of(workload: Workload, pod: Pod) -> str:
    """By its labels or its name, or else by its shape. Empty where nothing tells."""
    sets = {each.name: each.template.spec for each in workload.spec.pod_sets}
    if len(sets) == 1:
        return next(iter(sets))
    named = (name for name in (role_of(pod), pod.name) if name in sets)
    alike = (
        name
        for name, spec in sets.items()
        if spec.node_selector.items() <= pod.spec.node_selector.items() and shape_of(spec) == shape_of(pod.spec)
    )
    return next(chain(named, alike), "")


def places(index: Index, workload: Workload, assignments: Assignments, pods: Iterable[Pod] = ()) -> Iterator[Occupant]:
    """One for each assigned place that none of these pods fills."""
    bound = Counter((pod_set_of(workload, pod), pod.spec.node_name) for pod in pods if pod.holds_room)
    for pod_set in workload.spec.pod_sets:
        assignment, requests = assignments.get(pod_set.name, TopologyAssignment()), None
        for domain in assignment.all_domains:
            nodes, left = nodes_of(fleet(index), assignment, domain), domain.count
            for key in ((name, node) for name in (pod_set.name, "") for node in nodes):
                filled = min(left, bound[key])
                bound[key] -= filled
                left -= filled
            if left > 0 and nodes:
                requests = requests or spec_requests(index.defaulted(workload.namespace, pod_set.template.spec))
                yield from stand_ins(fleet(index), nodes, requests, left)


def stand_ins(nodes_at_hand: Fleet, leaf: Nodes, requests: Amounts, count: int) -> Iterator[Occupant]:
    """For pods in one lowest domain. Only its sum matters to Kueue, so they are all put on one node that it counts."""
    node = min(leaf & nodes_at_hand.in_service(_NO_SPEC) or leaf)
    most = sum(nodes_at_hand.allocatable("pods")[name] for name in leaf)  # a bound on what a status can make us build
    return (Occupant(node, "", {}, _NO_SPEC, requests) for _ in range(min(count, most)))


def nodes_of(nodes_at_hand: Fleet, assignment: TopologyAssignment, domain: TopologyDomain) -> Nodes:
    return nodes_at_hand.nested_domains(assignment.levels).get(domain.values, NONE) if assignment.levels else NONE


@per_index
def _unused_places(index: Index) -> Mapping[Job, Sequence[Occupant]]:
    found = {}
    for job in index.jobs:
        if (
            (workload := job.workload)
            and not _fills_its_places(job, workload)
            and (assignments := workload.topology_assignments)
        ):
            found[job] = list(places(index, workload, assignments, job.pods))
    return found


def _fills_its_places(job: Job, workload: Workload) -> bool:
    """True of most jobs, whose assignments then need not be unpacked."""
    running = sum(pod.holds_room and not pod.terminating for pod in job.pods)
    return running >= sum(each.count for each in workload.spec.pod_sets)


@per_index
def _owners(index: Index) -> Mapping[Occupant, Job]:
    return {occupant: job for job, unused in _unused_places(index).items() for occupant in unused}
