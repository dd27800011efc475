"""Steps that change a job itself. Little of a pod template can be patched, so the job is submitted again."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from dashboard.diagnosis.job import Job
from dashboard.model.groups import Group
from dashboard.model.kueue import ADMISSION_GATE, Workload, WorkloadStatus
from dashboard.model.meta import Object
from dashboard.model.owners import BatchJob
from dashboard.model.pod import Container, Pod, PodSpec, PodStatus, PodTemplate, Resources, Taint
from dashboard.model.quantity import format_quantity, is_cpu
from dashboard.model.sentence import say
from dashboard.model.spelling import nearest_name
from dashboard.model.volcano import GROUP_NAME, VolcanoJob, VolcanoPodGroup
from dashboard.model.words import human, number, plural
from dashboard.placement.requests import spec_requests
from dashboard.whatif.edit import create, delete
from dashboard.whatif.fixes.step import Cost, FixCase, Step
from dashboard.whatif.patches import changed, pointer
from dashboard.whatif.replay.workloads import as_submitted
from dashboard.whatif.submission import submitted, with_dependents
from dashboard.whatif.writers import maker_of

Changes = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class TemplateSource:
    """An object that people submit, with each of its pod templates by JSON pointer. A Pod is its own template."""

    obj: Object
    templates: Mapping[str, PodTemplate]


def sources(case: FixCase) -> list[TemplateSource]:
    job = case.job
    if job.owner and job.owner.roles:
        owners = [as_submitted(owner, job.workload) for owner in job.owners]
        return [TemplateSource(owner, {role.path: role.template for role in owner.roles}) for owner in owners]
    if job.workload and (job.owners or job.absent_owner or not job.pods):
        pod_sets = enumerate(job.workload.spec.pod_sets)
        workload = replace(job.workload, status=WorkloadStatus())
        return [TemplateSource(workload, {f"/spec/podSets/{i}/template": pod_set.template for i, pod_set in pod_sets})]
    pods = [_as_written(case, pod) for pod in job.pods if pod.status.phase != "Succeeded"]
    return [TemplateSource(pod, {"": PodTemplate(pod.metadata, pod.spec)}) for pod in pods]


def resubmit(
    case: FixCase, change: str, cost: Cost, changes_to: Callable[[TemplateSource], Changes], group: Group | None = None
) -> Iterator[Step]:
    """`change` follows `Resubmit it`, and `group` is the PodGroup that would follow. Nothing if no source changes."""
    rewrites = [(source.obj, changed(source.obj, changes_to(source))) for source in sources(case)]
    if shown := next(((old, new) for old, new in rewrites if old != new), None):
        yield _resubmission(case, say("Resubmit it ", change), cost, [new for _, new in rewrites], shown, group)


def resubmit_templates(
    case: FixCase, change: str, cost: Cost, changes_to: Callable[[PodTemplate], Changes]
) -> Iterator[Step]:
    """The pointers that `changes_to` gives start at the template."""

    def of_source(source: TemplateSource) -> Changes:
        return {at + path: value for at, each in source.templates.items() for path, value in changes_to(each).items()}

    return resubmit(case, change, cost, of_source)


def resubmit_unchanged(case: FixCase) -> Step:
    return _resubmission(case, "Resubmit it unchanged", Cost.RESUBMIT, [each.obj for each in sources(case)], None)


def tolerate(case: FixCase, taint: Taint) -> Iterator[Step]:
    value = {"operator": "Equal", "value": taint.value} if taint.value else {"operator": "Exists"}
    toleration = {"key": taint.key, **value, "effect": taint.effect}
    return resubmit_templates(
        case,
        f"with a toleration for {taint}",
        Cost.RESUBMIT,
        lambda t: (
            {} if any(each.tolerates(taint) for each in t.spec.tolerations) else {"/spec/tolerations/-": toleration}
        ),
    )


def reselect(case: FixCase, key: str, value: str | None) -> Iterator[Step]:
    """Unless the selector is a slip for this value, the job settles for other hardware than it asked for."""
    asked = [
        each.spec.node_selector.get(key, "").lower() for source in sources(case) for each in source.templates.values()
    ]
    meant = value and any(each and (each in value.lower() or nearest_name(each, [value])) for each in asked)
    cost = Cost.RESUBMIT if meant else Cost.SHRINK
    change = f"with the node selector {key}={value}" if value else f"without the node selector {key}"
    path = pointer("spec", "nodeSelector", key)
    return resubmit_templates(case, change, cost, lambda t: {path: value} if key in t.spec.node_selector else {})


def smaller_pods(case: FixCase, request: int, most: int) -> Iterator[Step]:
    """Takes the difference from the largest container of each pod that asks for `request` or more."""
    resource = case.resource
    if most <= 0 or most >= request:
        return

    def shrunk(template: PodTemplate) -> Changes:
        asked = spec_requests(case.index.defaulted(case.job.namespace, template.spec)).get(resource, 0)
        return _less(template.spec, resource, request - most) if asked >= request else {}

    change = f"asking for at most {human(resource, most)} where it now asks for {number(resource, request)}"
    yield from resubmit_templates(case, change, Cost.SHRINK, shrunk)


def fewer_pods(case: FixCase, count: int) -> Iterator[Step]:
    """Only a plain Job that is no gang can run with fewer pods at a time and still do all its work."""
    owner = case.job.owner
    if isinstance(owner, BatchJob) and not case.job.membership and 0 < count < owner.spec.pod_count:
        change = f"with a parallelism of {plural(count, 'pod')}, if they need not all run at once"
        yield from resubmit(case, change, Cost.SHRINK, lambda _: {"/spec/parallelism": count})


def _resubmission(
    case: FixCase,
    summary: str,
    cost: Cost,
    objects: list[Object],
    shown: tuple[Object, Object] | None,
    new_group: Group | None = None,
) -> Step:
    job = case.job
    old = {id(obj): obj for obj in (*job.owners, *job.pods, *filter(None, [job.workload]))}
    keeps_owner = any(isinstance(obj, Workload) for obj in objects)
    gone = [obj for obj in with_dependents(case.index, old.values()) if not (keeps_owner and obj in job.owners)]
    made = [submitted(case.snapshot, obj, n) for n, obj in enumerate(objects)]
    effect = delete(gone) + create(made)
    if (group := job.group) and not is_made_by_volcano(job) and (group in gone or group.phase == "Failed"):
        uids = {obj.uid: new.uid for obj, new in zip(objects, made, strict=True)}
        owners = tuple(
            replace(each, uid=uids[each.uid]) for each in group.metadata.owner_references if each.uid in uids
        )
        meta = replace(group.metadata, owner_references=owners)
        effect += create([submitted(case.snapshot, replace(new_group or group, metadata=meta))])
    notes = ["A resubmitted job loses its place in line."] if job.workload else []
    if maker := maker_of(objects[0]):
        notes.append(f"Make the change in what creates it, {maker} or its owner.")
    return Step(summary, cost, effect=effect, rewrite=shown, restarts=True, notes=tuple(notes))


def is_made_by_volcano(job: Job) -> bool:
    return isinstance(job.owner, VolcanoJob) or bool(
        isinstance(job.group, VolcanoPodGroup) and job.group.name.startswith("podgroup-")
    )


def _as_written(case: FixCase, pod: Pod) -> Pod:
    group, annotations = case.job.group, dict(pod.annotations)
    if group and any(owner.kind == "Pod" for owner in group.metadata.owner_references):
        annotations.pop(GROUP_NAME, None)  # that PodGroup goes with the pod
    gates = tuple(gate for gate in pod.spec.scheduling_gates if gate.name != ADMISSION_GATE)
    return replace(
        pod,
        metadata=replace(pod.metadata, annotations=annotations),
        spec=replace(pod.spec, node_name="", scheduling_gates=gates),
        status=PodStatus(),
    )


def _less(spec: PodSpec, resource: str, by: int) -> Changes:
    def asked(resources: Resources) -> int:
        quantity = (resources.limits | resources.requests).get(resource)
        return quantity.units(resource) if quantity else 0

    lists: dict[str, tuple[Container, ...]] = {"containers": spec.containers, "initContainers": spec.init_containers}
    parts = {f"/spec/{name}/{i}/resources": c.resources for name in lists for i, c in enumerate(lists[name])}
    if spec.resources and asked(spec.resources):
        parts = {"/spec/resources": spec.resources}
    path = max(parts, key=lambda path: asked(parts[path]))
    had, written = asked(parts[path]), {"requests": parts[path].requests, "limits": parts[path].limits}
    left = had - by
    if is_cpu(resource) and not had % 1000 and resource in written["limits"]:
        left -= left % 1000  # only whole CPUs are pinned
    return {
        path + pointer(field, resource): format_quantity(resource, left)
        for field, quantities in written.items()
        if left > 0 and resource in quantities and quantities[resource].units(resource) == had
    }
