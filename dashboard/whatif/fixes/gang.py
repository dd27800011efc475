"""Steps for a gang's own objects, and for the quotas of its namespace."""

from collections.abc import Iterator, Mapping
from itertools import count, islice
from math import ceil

from msgspec.structs import replace

from dashboard.diagnosis.gang.members import counts, needed_members
from dashboard.diagnosis.gang.missing_pods import MemberCount
from dashboard.diagnosis.gang.pods import GatedPods
from dashboard.diagnosis.gang.resource_quota import QuotaOverrun
from dashboard.diagnosis.gang.scheduler import SchedulerName
from dashboard.diagnosis.job import PLUGINS_LABEL, SIGS_LABEL
from dashboard.diagnosis.nodefit.profile import profile_of, profiles
from dashboard.diagnosis.schedulers.kube.coscheduling import PermitTimeout
from dashboard.diagnosis.schedulers.kube.elastic_quota import ElasticShortage
from dashboard.diagnosis.schedulers.kube.scheduler import KUBE
from dashboard.diagnosis.schedulers.volcano.case import volcano_queue_of
from dashboard.diagnosis.schedulers.volcano.member_checks import TaskMemberCount
from dashboard.model import groups, volcano
from dashboard.model.core import ResourceQuota
from dashboard.model.meta import Object, ObjectMeta
from dashboard.model.owners import BatchJob
from dashboard.model.pod import DEFAULT_SCHEDULER, Pod
from dashboard.model.quantity import format_quantity, total
from dashboard.model.spelling import nearest_name
from dashboard.model.words import human, number, plural
from dashboard.placement.requests import pod_requests
from dashboard.whatif.edit import Edit, create
from dashboard.whatif.edits import set_field
from dashboard.whatif.fixes.resubmit import resubmit, resubmit_templates
from dashboard.whatif.fixes.settings import rewrite
from dashboard.whatif.fixes.step import Cost, FixCase, Step
from dashboard.whatif.patches import patch, pointer
from dashboard.whatif.submission import submitted

MOST_PODS_MADE = 5000
PERMIT_SECONDS = 120


def create_pod_group(case: FixCase) -> Iterator[Step]:
    job, membership = case.job, case.job.membership
    if membership is None or job.group:
        return
    meta = ObjectMeta(name=membership.name, namespace=job.namespace)
    group: Object | None = None
    if membership.kind is volcano.VolcanoPodGroup:
        spec = volcano.VolcanoPodGroupSpec(job.minimum, queue=volcano_queue_of(job))
        group = volcano.VolcanoPodGroup("scheduling.volcano.sh/v1beta1", meta, spec)
    elif membership.kind in (groups.PluginsPodGroup, groups.SigsPodGroup):
        kind = groups.PluginsPodGroup if membership.kind is groups.PluginsPodGroup else groups.SigsPodGroup
        group = kind(f"{kind.GROUP}/v1alpha1", meta, groups.CoschedulingSpec(job.minimum))
    if group:
        yield Step(f"Create {group.ref} with a minMember of {job.minimum:,}", Cost.MEND, create([group]))


def complete_gang(case: FixCase[MemberCount]) -> Iterator[Step]:
    job, minimum = case.job, case.facts.min_member
    missing = minimum - case.facts.members
    if strays := [pod for pod in job.pods if pod not in job.members]:
        label = PLUGINS_LABEL if isinstance(job.group, groups.PluginsPodGroup) else SIGS_LABEL
        edits = (set_field(pod, pointer("metadata", "labels", label), job.group and job.group.name) for pod in strays)
        note = "Put that label in the pod template too."
        yield Step(f"Give its pods the label {label}", Cost.MEND, sum(edits, Edit()), notes=(note,))
    elif isinstance(owner := job.owner, BatchJob) and sum(role.count for role in job.roles) < minimum:
        yield from _more_parallel(case, owner, owner.spec.pod_count + minimum - sum(role.count for role in job.roles))
    elif not job.owners and not job.absent_owner:
        yield from _more_pods(case, missing, f"Create the {plural(missing, 'missing pod')}", {})
    yield from _lower_minimum(case, minimum - missing)


def complete_role(case: FixCase[TaskMemberCount]) -> Iterator[Step]:
    role, missing = case.facts.task, case.facts.min_member - case.facts.members
    summary = f"Create {plural(missing, 'pod')} annotated {volcano.TASK_SPEC}: {role}"
    return _more_pods(case, missing, summary, {volcano.TASK_SPEC: role})


def lift_gate(case: FixCase[GatedPods]) -> Iterator[Step]:
    gate = case.facts.gate
    edits = [
        set_field(pod, f"/spec/schedulingGates/{i}", None)
        for pod in case.job.pods
        for i, each in enumerate(pod.spec.scheduling_gates)
        if each.name == gate
    ]
    if not gate.startswith("kueue.x-k8s.io/"):
        yield Step(
            f"Remove the scheduling gate {gate} from {plural(len(edits), 'pod')}",
            Cost.POLICY,
            sum(edits, Edit()),
            notes=("That overrules whichever controller set the gate, and a gate cannot be put back.",),
        )


def raise_resource_quota(case: FixCase[QuotaOverrun]) -> Iterator[Step]:
    if quota := case.snapshot.get(ResourceQuota, case.facts.quota, case.job.namespace):
        yield raised(case, quota, ("spec", "hard"), ceil(case.facts.hard) + case.facts.lacking)


def raise_elastic_max(case: FixCase[ElasticShortage]) -> Iterator[Step]:
    for quota in case.index.in_namespace(groups.ElasticQuota, case.job.namespace)[:1]:
        yield raised(case, quota, ("spec", "max"), (case.facts.max or 0) + case.facts.lacking)


def raise_elastic_min(case: FixCase[ElasticShortage]) -> Iterator[Step]:
    for quota in case.index.in_namespace(groups.ElasticQuota, case.job.namespace)[:1]:
        had = quota.spec.min.get(case.resource)
        yield raised(case, quota, ("spec", "min"), (had.units(case.resource) if had else 0) + case.facts.lacking)


def raised(case: FixCase, obj: Object, field: tuple[str, ...], amount: int, verb: str = "Raise") -> Step:
    """Sets the cause's resource in one of the object's lists of quantities."""
    resource = case.resource
    path = pointer(*field, resource)
    written = case.written(obj, path)
    was = f"from {number(resource, written)} " if written is not None else ""
    name = "guarantee" if "guarantee" in field else field[-1] + " limit" * (field[-1] == "hard")
    return Step(
        f"{verb if was else 'Set'} the {name} of {obj.ref} {was}to {human(resource, amount)}",
        Cost.SETTING,
        set_field(obj, path, format_quantity(resource, amount)),
        topic=obj.ref + path,
    )


def correct_min_resources(case: FixCase) -> Iterator[Step]:
    job, resource = case.job, case.resource.removeprefix("requests.")
    if not isinstance(job.group, groups.CoschedulingGroup | volcano.VolcanoPodGroup):
        return
    unbound = sum(members.requests.get(resource, 0) * members.count for members in needed_members(case.index, job))
    asked = unbound + total(pod_requests(pod) for pod in job.pods if pod.holds_room).get(resource, 0)
    keys = [key for key in (resource, f"requests.{resource}") if key in (job.group.spec.min_resources or {})]
    value = format_quantity(resource, asked) if asked else None
    yield Step(
        f"Set the minResources of {job.group.ref} to the {human(resource, asked)} that its pods ask for",
        Cost.MEND,
        patch(job.group, {pointer("spec", "minResources", key): value for key in keys}),
    )


def raise_permit_timeout(case: FixCase[PermitTimeout]) -> Iterator[Step]:
    seconds = max(PERMIT_SECONDS, 2 * case.facts.timeout_seconds)
    if isinstance(group := case.job.group, groups.CoschedulingGroup):
        yield Step(
            f"Raise the scheduleTimeoutSeconds of {group.ref} to {seconds:,}",
            Cost.SETTING,
            set_field(group, "/spec/scheduleTimeoutSeconds", seconds),
            doubt="no object says how long the scheduler takes to place the gang",
        )


def turn_off_zone_cache(case: FixCase) -> Iterator[Step]:
    profile = profile_of(case.index, case.job.scheduler_name)
    return rewrite(
        case,
        profile.config_map if profile else None,
        "Turn off the scheduler's NUMA zone cache",
        r"(cacheResyncPeriodSeconds: *)[1-9]\d*|(discardReservedNodes: *)true",
        lambda match: f"{match[1]}0" if match[1] else f"{match[2]}false",
        restart=True,
        notes=(
            "Without the cache, pods placed together can claim the same NUMA zone, and the kubelet then fails some.",
        ),
    )


def _more_parallel(case: FixCase, owner: BatchJob, wanted: int) -> Iterator[Step]:
    completions = owner.spec.completions
    if case.job.workload or (completions is not None and completions < wanted):
        changes = {"/spec/parallelism": wanted, "/spec/completions": completions and max(completions, wanted)}
        yield from resubmit(
            case, f"with {plural(wanted, 'pod')}", Cost.RESUBMIT, lambda s: changes if s.obj.name == owner.name else {}
        )
    else:
        summary = f"Raise the parallelism of {owner.ref} from {owner.spec.parallelism:,} to {wanted:,}"
        yield Step(summary, Cost.MEND, set_field(owner, "/spec/parallelism", wanted))


def _more_pods(case: FixCase, missing: int, summary: str, annotations: Mapping[str, str]) -> Iterator[Step]:
    model = next((pod for pod in reversed(case.job.pods) if counts(pod)), None)
    if model is None or missing > MOST_PODS_MADE:
        return
    names = (f"{model.name}-{n}" for n in count(1))
    unused = (name for name in names if case.snapshot.get(Pod, name, model.namespace) is None)
    meta = replace(model.metadata, uid="", annotations={**model.annotations, **annotations})
    spec = replace(model.spec, node_name="")
    pods = (replace(model, metadata=replace(meta, name=name), spec=spec) for name in islice(unused, missing))
    effect = create(submitted(case.snapshot, pod) for pod in pods)
    yield Step(summary, Cost.RESUBMIT, effect=effect, notes=(f"This takes each new pod to be like {model.name}.",))


def _lower_minimum(case: FixCase, members: int) -> Iterator[Step]:
    group, owner = case.job.group, case.job.owner
    if members < 1:
        return
    if isinstance(owner, volcano.VolcanoJob):
        change = f"with a minAvailable of {members:,}, the pods that can exist at the start"
        yield from resubmit(case, change, Cost.SHRINK, lambda _: {"/spec/minAvailable": members})
    elif isinstance(group, groups.CoschedulingGroup | volcano.VolcanoPodGroup):
        summary = f"Lower the minMember of {group.ref} to {members:,}, if the job can run with so few"
        yield Step(summary, Cost.SHRINK, set_field(group, "/spec/minMember", members))


def correct_scheduler_name(case: FixCase[SchedulerName]) -> Iterator[Step]:
    """Only for a name that no scheduler has. A gang is not sent to a scheduler that would start it piecemeal."""
    name, job, known = case.facts.scheduler, case.job, profiles(case.index)
    if case.cause.root or name in (DEFAULT_SCHEDULER, *known) or case.index.binder_of(job) is not KUBE:
        return
    if isinstance(job.group, groups.CoschedulingGroup):
        able = [each for each, profile in known.items() if profile.enables("Coscheduling")]
    else:
        able = [] if job.group or job.membership else [DEFAULT_SCHEDULER, *known]
    if able:
        meant = nearest_name(name, able) or able[0]
        change = {"/spec/schedulerName": meant}
        yield from resubmit_templates(case, f"with the schedulerName {meant}", Cost.RESUBMIT, lambda _: change)
