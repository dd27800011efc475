"""Pods that Kueue pinned to a topology domain which it has since taken out of their assignment."""

from collections.abc import Iterator

from dashboard.diagnosis.codes import CauseType, Party, Stage
from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.gang.members import counts
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.verdict import Outcome, Outlook
from dashboard.model.kueue import TopologyAssignment
from dashboard.model.pod import Pod
from dashboard.model.words import plural

_POD_SET = "kueue.x-k8s.io/podset"


class StalePin(Facts, frozen=True, kw_only=True):
    domain: str
    pods: int


STALE_TOPOLOGY_PIN = CauseType(
    code="kueue/stale-topology-pin",
    title="Pod is pinned to a replaced node",
    meaning="Kueue replaced a node in the job's topology assignment, but a pod still has the old one in its selector.",
    detected="An unbound pod's `nodeSelector` names a domain that its pod set's topology assignment does not have.",
    fix="Delete the pod. Its owner makes another, which Kueue sends to the assigned node.",
    limits="A pod with no owner has to be created again by hand.",
    stage=Stage.PODS,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=StalePin,
)


def stale_topology_pin(job: Job) -> Iterator[Outcome]:
    if stale := stale_pins(job):
        pod, domain = stale[0]
        yield STALE_TOPOLOGY_PIN(
            StalePin(domain=domain, pods=len(stale)),
            f"Its pod {pod.name} is still pinned to {domain}, which Kueue has taken out of its topology assignment.",
            notes=(f"In all, {plural(len(stale), 'pod')} have such a pin.",) if stale[1:] else (),
        )


def stale_pins(job: Job) -> list[tuple[Pod, str]]:
    """Each such pod, with the domain that it names."""
    admission = job.workload.status.admission if job.workload else None
    assignments = admission.pod_set_assignments if admission else ()
    return [
        (pod, domain)
        for each in assignments
        if each.topology_assignment
        for pod, domain in _outside(each.topology_assignment, job.pods)
        if len(assignments) == 1 or pod.labels.get(_POD_SET) == each.name
    ]


def _outside(assignment: TopologyAssignment, pods: tuple[Pod, ...]) -> Iterator[tuple[Pod, str]]:
    assigned = {domain.values for domain in assignment.all_domains}
    for pod in (pod for pod in pods if not pod.bound and counts(pod) and not pod.spec.scheduling_gates):
        pinned = tuple(pod.spec.node_selector.get(level, "") for level in assignment.levels)
        if assigned and pinned and all(pinned) and pinned not in assigned:
            yield pod, pinned[-1]
