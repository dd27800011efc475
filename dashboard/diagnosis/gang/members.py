"""Which pods a job still needs: those that exist and wait for a node, and those that its templates will make."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.devices.sources import claim_sources
from dashboard.diagnosis.nodefit.nodes import fleet
from dashboard.diagnosis.nodefit.volumes import claims_of
from dashboard.diagnosis.roles import held_back, role_of
from dashboard.diagnosis.sizing import batch_jobs, is_live, needed_now, pod_sets_due
from dashboard.model.codec import to_json
from dashboard.model.core import PriorityClass
from dashboard.model.kueue import ResourceFlavor, Workload
from dashboard.model.pod import Pod, PodAffinityTerm, PodTemplate, TopologySpreadConstraint
from dashboard.model.volcano import VolcanoPodGroup
from dashboard.placement.funnel import narrow
from dashboard.placement.matching import with_flavor
from dashboard.placement.requests import Members, pod_requests


def counts(pod: Pod) -> bool:
    """Towards the minimum. One that failed or is being deleted has to be made again."""
    return pod.status.phase == "Succeeded" or (pod.status.phase != "Failed" and not pod.terminating)


def still_to_bind(job: Job) -> int:
    return max(needed_now(job) - sum(pod.bound and is_live(pod) for pod in job.pods), 0)


def still_to_create(job: Job) -> int:
    return max(needed_now(job) - sum(map(is_live, job.pods)), 0)


@per_index
def needed_members(index: Index, job: Job) -> tuple[Members, ...]:
    """The minimum less those bound; where there is a choice, the smallest. Empty if no shape is known."""
    wanted = still_to_bind(job)
    if not wanted:
        return ()
    waiting = shapes_of(index, [pod for pod in job.pods if not pod.bound and is_live(pod)])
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
    # A Job with completions to go fills the place of a pod that has succeeded.
    refilled = {batch.uid for batch in batch_jobs(job) if (batch.spec.completions or 0) > batch.spec.parallelism}
    staying = (p for p in job.pods if is_live(p) or (counts(p) and not (p.controller and p.controller.uid in refilled)))
    for made in shapes_of(index, staying):
        count = made.count
        for members in sorted(templates, key=lambda t: (t.role != made.role, t.requests != made.requests)):
            taken = min(count, left[members])
            left[members] -= taken
            count -= taken
    return [replace(members, count=count) for members, count in left.items() if count]


@per_index
def templates_of(index: Index, job: Job) -> tuple[Members, ...]:
    """Every pod that the job wants, as it would be created. Outside a gang, a later stage is not wanted yet."""
    if job.workload and (job.absent_owner or not job.roles or (job.workload.reserved and not job.pods)):
        return tuple(_pod_sets(index, job, job.workload))
    roles = job.roles
    later = () if job.group or job.membership else held_back(job, roles)
    due = (role for role in roles if role.count and role.name not in later)
    return tuple(index.members_from(job.namespace, role.name, role.template, role.count) for role in due)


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
        sources = () if pod.bound else claim_sources(index.snapshot, pod.namespace, spec, pod)
        devices: Hashable = tuple(
            (s.entry, s.found and s.found.KIND, s.spec, s.allocated and s.allocated.name) for s in sources
        )
        alike[role_of(pod), written, claims, devices, bool(spec.scheduling_gates), *map(pod.labels.get, keys)].append(
            pod
        )
    return [
        Members(
            role_of(pod),
            pod.namespace,
            PodTemplate(pod.metadata, pod.spec),
            pod_requests(pod),
            1 + len(rest),
            None if pod.bound else pod,
        )
        for pod, *rest in alike.values()
    ]


def _pod_sets(index: Index, job: Job, workload: Workload) -> Iterable[Members]:
    flavors, due = admitted_flavors(index, workload), pod_sets_due(job, workload)
    for pod_set in workload.spec.pod_sets:
        template = pod_set.template
        for flavor in flavors.get(pod_set.name, ()):
            template = with_flavor(template, flavor.spec.node_labels, flavor.spec.tolerations)
        if count := due[pod_set.name]:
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
