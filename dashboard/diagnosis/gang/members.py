"""Which pods a job still needs: those that exist and wait for a node, and those that its templates will make."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.nodes import fleet
from dashboard.diagnosis.nodefit.volumes import claims_of
from dashboard.model.codec import to_json
from dashboard.model.core import PriorityClass
from dashboard.model.kueue import ResourceFlavor, Workload
from dashboard.model.pod import Pod, PodAffinityTerm, PodTemplate, TopologySpreadConstraint
from dashboard.model.volcano import TASK_SPEC, VolcanoPodGroup
from dashboard.placement.funnel import narrow
from dashboard.placement.matching import with_flavor
from dashboard.placement.requests import Members, pod_requests

_ROLE_KEYS = (
    TASK_SPEC,
    "kueue.x-k8s.io/podset",
    "kueue.x-k8s.io/role-hash",
    "jobset.sigs.k8s.io/replicatedjob-name",
    "training.kubeflow.org/replica-type",
    "training.kubeflow.org/job-role",
    "ray.io/group",
)


def counts(pod: Pod) -> bool:
    """Towards the minimum. One that failed or is being deleted has to be made again."""
    return pod.status.phase == "Succeeded" or (pod.status.phase != "Failed" and not pod.terminating)


def still_to_bind(job: Job) -> int:
    return max(job.minimum - job.forgotten_successes - sum(pod.bound and counts(pod) for pod in job.pods), 0)


def still_to_create(job: Job) -> int:
    return max(job.minimum - job.forgotten_successes - sum(map(counts, job.pods)), 0)


@per_index
def needed_members(index: Index, job: Job) -> tuple[Members, ...]:
    """The minimum less those bound; where there is a choice, the smallest. Empty if no shape is known."""
    wanted = still_to_bind(job)
    if not wanted:
        return ()
    waiting = shapes_of(index, [pod for pod in job.pods if not pod.bound and not pod.finished and counts(pod)])
    unmade = uncreated_members(index, job) if sum(members.count for members in waiting) < wanted else ()
    chosen = _choose(index, job, [waiting, unmade], wanted, _role_floors(job))
    # Where the owners want too few, more of the commonest shape would make up the number.
    if (short := wanted - sum(members.count for members in chosen)) and (known := chosen or _siblings(index, job)):
        commonest = max(known, key=lambda members: members.count)
        padded = replace(commonest, count=short + (commonest.count if chosen else 0))
        chosen = [*(members for members in chosen if members is not commonest), padded]
    return tuple(chosen)


def missing_members(index: Index, job: Job) -> Sequence[Members]:
    """The pods that have yet to be created for the minimum, as far as anything means to create them."""
    wanted = still_to_create(job)
    if not wanted:
        return ()
    if templates_of(index, job):
        return _choose(index, job, [uncreated_members(index, job)], wanted, {})
    return [
        replace(max(like, key=lambda members: members.count), count=wanted) for like in [_siblings(index, job)] if like
    ]


def uncreated_members(index: Index, job: Job) -> list[Members]:
    """For each template, the pods that it is still to make."""
    templates = templates_of(index, job)
    left = {members: members.count for members in templates}
    for made in shapes_of(index, filter(counts, job.pods)):
        count = made.count
        for members in sorted(templates, key=lambda t: (t.role != made.role, t.requests != made.requests)):
            taken = min(count, left[members])
            left[members] -= taken
            count -= taken
    return [replace(members, count=count) for members, count in left.items() if count]


@per_index
def templates_of(index: Index, job: Job) -> tuple[Members, ...]:
    """Every pod that the job wants, as it would be created."""
    if job.workload and (job.absent_owner or not job.roles or (job.workload.reserved and not job.pods)):
        return tuple(_pod_sets(index, job, job.workload))
    return tuple(index.members_from(job.namespace, role.name, role.template, role.count) for role in job.roles)


def admitted_flavors(index: Index, workload: Workload | None) -> dict[str, list[ResourceFlavor]]:
    """By pod set."""
    admission = workload.status.admission if workload else None
    return {
        assignment.name: [
            flavor
            for name in sorted({*assignment.flavors.values()})
            if (flavor := index.snapshot.get(ResourceFlavor, name))
        ]
        for assignment in (admission.pod_set_assignments if admission else ())
    }


def shapes_of(index: Index, pods: Iterable[Pod]) -> list[Members]:
    """Groups the pods that every check would treat alike."""
    pods = list(pods)
    keys = sorted({key for pod in pods for key in _label_keys_in_use(pod)})
    alike: dict[Hashable, list[Pod]] = defaultdict(list)
    for pod in pods:
        spec = pod.spec
        containers = [(c.resources, c.ports, c.restart_policy) for c in (*spec.init_containers, *spec.containers)]
        rules = (spec.node_selector, spec.affinity, spec.tolerations, spec.topology_spread_constraints)
        written = to_json((containers, len(spec.containers), spec.resources, spec.overhead, rules))
        claims = tuple(claims_of(index, pod.namespace, spec).values())
        alike[role_of(pod), written, claims, bool(spec.scheduling_gates), *map(pod.labels.get, keys)].append(pod)
    return [
        Members(role_of(pod), pod.namespace, PodTemplate(pod.metadata, pod.spec), pod_requests(pod), 1 + len(rest))
        for pod, *rest in alike.values()
    ]


def role_of(pod: Pod) -> str:
    for key in _ROLE_KEYS:
        if role := pod.metadata.labels.get(key) or pod.metadata.annotations.get(key):
            return role
    return ""


def _pod_sets(index: Index, job: Job, workload: Workload) -> Iterable[Members]:
    flavors = admitted_flavors(index, workload)
    for pod_set in workload.spec.pod_sets:
        template = pod_set.template
        for flavor in flavors.get(pod_set.name, ()):
            template = with_flavor(template, flavor.spec.node_labels, flavor.spec.tolerations)
        if count := job.pods_admitted.get(pod_set.name):
            yield index.members_from(job.namespace, pod_set.name, template, count)


def _siblings(index: Index, job: Job) -> Sequence[Members]:
    return templates_of(index, job) or shapes_of(index, job.pods)


def _role_floors(job: Job) -> Mapping[str, int]:
    """The pods of each role that Volcano still needs bound. It ignores minimums that add up to more than the gang's."""
    floors = job.group.spec.min_task_member if isinstance(job.group, VolcanoPodGroup) else {}
    if not floors or sum(floors.values()) > job.minimum:
        return {}
    return Counter(floors) - Counter(role_of(pod) for pod in job.pods if pod.bound and counts(pod))


def _choose(
    index: Index, job: Job, tiers: Sequence[Sequence[Members]], wanted: int, floors: Mapping[str, int]
) -> list[Members]:
    """Takes each role's floor and then the rest, from the earlier tiers first."""
    offered = [members for tier in tiers for members in tier]
    if sum(members.count for members in offered) <= wanted:
        return offered
    ranked = [members for tier in tiers for members in sorted(tier, key=lambda members: _effort(index, job, members))]
    taken: Counter[Members] = Counter()
    for role, floor in (*floors.items(), (None, wanted)):
        left = min(floor, wanted - taken.total())
        for members in (members for members in ranked if role in (None, members.role)):
            count = min(left, members.count - taken[members])
            taken[members] += count
            left -= count
    return [replace(members, count=taken[members]) for members in offered if taken[members]]


def _effort(index: Index, job: Job, members: Members) -> tuple[bool, int, bool, int, int, int]:
    """Priority aside, a member that can be placed serves better than a smaller one that cannot."""
    requests = members.requests
    devices = sum(amount for resource, amount in requests.items() if "/" in resource)
    blocked = narrow(fleet(index), members).blocked
    named = index.snapshot.get(PriorityClass, members.spec.priority_class_name)
    priority = (
        (members.spec.priority or (named.value if named else 0))
        if index.binder_of(job).TRIES_MEMBERS_BY_PRIORITY
        else 0
    )
    return (
        bool(members.spec.scheduling_gates),
        -priority,
        blocked,
        devices,
        requests.get("cpu", 0),
        requests.get("memory", 0),
    )


def _label_keys_in_use(pod: Pod) -> Iterable[str]:
    """Other labels, such as a completion index, differ from pod to pod and change nothing."""
    affinity = pod.spec.affinity
    terms = (*affinity.pod_affinity.required, *affinity.pod_anti_affinity.required)
    for term in terms:
        yield from term.mismatch_label_keys
    rules: list[PodAffinityTerm | TopologySpreadConstraint] = [*terms, *pod.spec.topology_spread_constraints]
    for rule in rules:
        yield from rule.match_label_keys
        if selector := rule.label_selector:
            yield from selector.match_labels
            yield from (expression.key for expression in selector.match_expressions)
