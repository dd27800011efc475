"""What Kueue's webhooks and reconcilers write: on a job's arrival, on its admission and on its eviction."""

from collections.abc import Iterable
from typing import Any, TypeVar, cast

from msgspec.structs import replace

from dashboard.diagnosis.codes import Trait
from dashboard.diagnosis.job import Job, kueue_group_name
from dashboard.diagnosis.schedulers.kueue.case import case_of, queue_name
from dashboard.diagnosis.schedulers.kueue.case import submitted as carrier_of
from dashboard.diagnosis.schedulers.kueue.checks import standing
from dashboard.diagnosis.schedulers.kueue.node_fit import flavored
from dashboard.diagnosis.schedulers.kueue.quotas import uses_kueue
from dashboard.diagnosis.schedulers.kueue.slices import replaced_slice
from dashboard.diagnosis.schedulers.kueue.state import settings_of
from dashboard.diagnosis.schedulers.kueue.submission_checks import Unmanaged, job_not_managed
from dashboard.diagnosis.schedulers.kueue.topology.usage import pod_set_of
from dashboard.diagnosis.verdict import Cause
from dashboard.model import kueue
from dashboard.model.codec import to_builtins
from dashboard.model.meta import Condition, Named, Object, ObjectMeta
from dashboard.model.owners import KubeflowJob, Owner, RayJob
from dashboard.model.pod import Container, Pod, PodSpec, PodTemplate, Resources
from dashboard.model.quantity import amounts, total
from dashboard.quota.kueue.admission import Attempt
from dashboard.quota.kueue.applicant import Applicant
from dashboard.whatif.patches import changed
from dashboard.whatif.replay.accounts import as_quantities
from dashboard.whatif.replay.losses import lose_bare_pods
from dashboard.whatif.replay.pods import owned_by
from dashboard.whatif.replay.topology import pinned
from dashboard.whatif.replay.world import World
from dashboard.whatif.submission import submitted

T = TypeVar("T", bound=Object)

_PATIENCE_SECONDS = 60
_RAY_SUBMITTER = Resources(
    as_quantities({"cpu": 500, "memory": 200 * 2**20}), as_quantities({"cpu": 1000, "memory": 2**30})
)
"""KubeRay's default, as Kueue v0.19.2 `getSubmitterTemplate` has it."""


def hold_on_arrival(world: World, job: Job) -> None:
    """Suspends a new job that Kueue manages, or gates its pods."""
    index, settings, carrier = world.index, settings_of(world.index), carrier_of(job)
    case, named = case_of(index, job), queue_name(index, carrier)
    by_default = settings.since(19) and world.snapshot.get(kueue.LocalQueue, "default", job.namespace)
    if not (named or by_default or settings.config.manage_jobs_without_queue_name):
        return
    verdict = next(job_not_managed(case), None)
    only_unlabelled = isinstance(verdict, Cause) and verdict.facts == Unmanaged(key=kueue.QUEUE_NAME)
    if not uses_kueue(index) or (verdict and not (by_default and only_unlabelled)):
        return
    labels = {kueue.QUEUE_NAME: "default"} if by_default and not named else {}
    if settings.gates["WorkloadPriorityClassDefaulting"] and world.snapshot.get(kueue.WorkloadPriorityClass, "default"):
        labels[kueue.PRIORITY_CLASS] = carrier.labels.get(kueue.PRIORITY_CLASS) or "default"
    for obj in job.pods if isinstance(carrier, Pod) or job.pods else job.owners:
        held = _gated(obj) if isinstance(obj, Pod) else _suspended(obj, True)
        world.put(replace(held, metadata=replace(obj.metadata, labels={**obj.labels, **labels})))


def create_workload(world: World, job: Job) -> None:
    case, (earlier, causes) = case_of(world.index, job), world.history(job)
    refused = any(isinstance(found, Cause) and found.has(Trait.NO_WORKLOAD) for found in standing(world.index, job))
    unexplained = earlier is job and not any(cause.has(Trait.NO_WORKLOAD) for cause in causes.values())
    if refused or not case.workload.spec.pod_sets or not world.snapshot.complete(kueue.Workload, job.namespace):
        return
    if unexplained and world.index.older_than(job.created, _PATIENCE_SECONDS):
        return
    carrier = carrier_of(job)
    owners = tuple(map(owned_by, job.pods if job.kueue_gated else [carrier]))
    name = (job.kueue_gated and kueue_group_name(job.pods[0])) or f"{carrier.KIND.lower()}-{carrier.name}-whatif"
    meta = ObjectMeta(name=name, namespace=job.namespace, annotations={**carrier.annotations}, owner_references=owners)
    spec = replace(case.workload.spec, pod_sets=(*case.workload.spec.pod_sets, *_ray_submitter(carrier)))
    version = case.local_queue.api_version if case.local_queue else "kueue.x-k8s.io/v1beta2"
    world.put(submitted(world.snapshot, kueue.Workload(version, replace(meta, uid=carrier.uid), spec)))


def admit(world: World, job: Job, workload: kueue.Workload, applicant: Applicant, found: Attempt) -> kueue.Workload:
    """Reserves its quota. Where the queue has admission checks, that is as far as a replay can take it."""
    assignments = tuple(
        kueue.PodSetAssignment(
            ask.name,
            count,
            dict(found.flavors[ask.name]),
            as_quantities({resource: amount * count for want in ask.wants for resource, amount in want.amounts}),
            found.topology.get(ask.name),
        )
        for ask in applicant.asks
        for count in [found.counts[ask.name]]
    )
    if (old := replaced_slice(world.index, workload)) and old.status.admission:
        held = {each.name: each for each in old.status.admission.pod_set_assignments}
        assignments = tuple(_grown(held.get(each.name), each) for each in assignments)
        world.put(replace(old, status=kueue.WorkloadStatus(conditions=(_now(world, "Finished"),))))
    flavors = {pair.flavor for pair in found.charge}
    rules = applicant.queue.queue.admission_checks if applicant.queue.queue else ()
    checks = [rule.name for rule in rules if not rule.on_flavors or not flavors.isdisjoint(rule.on_flavors)]
    status = kueue.WorkloadStatus(
        conditions=tuple(_now(world, name) for name in ("QuotaReserved", "Admitted")[: 1 if checks else 2]),
        admission=kueue.Admission(applicant.queue.name, assignments),
        admission_checks=tuple(kueue.AdmissionCheckState(name, "Pending") for name in checks),
        reclaimable_pods=workload.status.reclaimable_pods,
    )
    admitted = replace(workload, status=status)
    world.put(admitted)
    world.moved.append(job)
    if not checks:
        world.put(*(_suspended(owner, False) for owner in (*job.owners, *job.children) if owner.suspended))
        ungated = (_ungated(world, workload, pod, found) for pod in job.pods if pod.spec.scheduling_gates)
        world.put(*pinned(job, admitted, ungated))
    return admitted


def evict(world: World, job: Job) -> None:
    """All the way: its pods have gone and it waits in its queue again."""
    if job.workload is None:
        return
    earlier = world.history(job)[0]
    had_quota = earlier and earlier.workload and earlier.workload.reserved
    (world.evicted if had_quota or any(pod.bound for pod in job.pods) else world.never_ran).append(job)
    world.put(replace(job.workload, status=kueue.WorkloadStatus(reclaimable_pods=job.workload.status.reclaimable_pods)))
    world.put(*(_suspended(as_submitted(owner, job.workload), True) for owner in job.owners))
    world.drop(*(pod for pod in job.pods if not pod.finished))
    if not comes_back(job):
        world.drop(job.workload)
        lose_bare_pods(world, job, (pod for pod in job.pods if not pod.finished))


def comes_back(job: Job) -> bool:
    """Whether it waits again after an eviction. A Workload of plain pods ends with them."""
    return not job.pods or bool(job.owners or job.absent_owner)


def as_submitted(owner: Owner, workload: kueue.Workload | None) -> Owner:
    """Without the node selectors and tolerations that admission added to its templates."""
    pod_sets = {each.name: each for each in workload.spec.pod_sets} if workload and workload.reserved else {}
    changes: dict[str, Any] = {}
    for role in (role for role in owner.roles if role.name in pod_sets):
        written = to_builtins(Pod(spec=pod_sets[role.name].template.spec)).get("spec", {})
        changes |= {f"{role.path}/spec/{field}": written.get(field) for field in ("nodeSelector", "tolerations")}
    return changed(owner, changes) if changes else owner


def _grown(held: kueue.PodSetAssignment | None, added: kueue.PodSetAssignment) -> kueue.PodSetAssignment:
    """An elastic job's new slice takes over what the old one held."""
    if held is None:
        return added
    usage = as_quantities(total([amounts(held.resource_usage), amounts(added.resource_usage)]))
    return replace(held, count=(held.count or 0) + (added.count or 0), resource_usage=usage)


def _ray_submitter(owner: Object) -> Iterable[kueue.PodSet]:
    if isinstance(owner, RayJob) and owner.spec.submission_mode == "K8sJobMode":
        stock = PodTemplate(spec=PodSpec((Container("ray-job-submitter", resources=_RAY_SUBMITTER),)))
        yield kueue.PodSet("submitter", 1, None, owner.spec.submitter_pod_template or stock)


def _suspended(owner: T, suspend: bool) -> T:
    spec: Any = getattr(owner, "spec", None)
    if isinstance(owner, KubeflowJob):
        spec = replace(spec, run_policy=replace(spec.run_policy, suspend=suspend))
    elif hasattr(spec, "suspend"):
        spec = replace(spec, suspend=suspend)
    return cast("T", replace(cast("Any", owner), spec=spec))


def _gated(pod: Pod) -> Pod:
    gates = dict.fromkeys((*pod.spec.scheduling_gates, Named(kueue.ADMISSION_GATE)))
    return replace(pod, spec=replace(pod.spec, scheduling_gates=tuple(gates)))


def _ungated(world: World, workload: kueue.Workload, pod: Pod, found: Attempt) -> Pod:
    names = (pod.annotations.get("kueue.x-k8s.io/role-hash"), pod_set_of(workload, pod), *found.flavors)
    flavors = found.flavors[next(name for name in names if name and name in found.flavors)]
    spec = flavored(world.index, PodTemplate(spec=pod.spec), dict.fromkeys(flavors.values())).spec
    gates = tuple(gate for gate in spec.scheduling_gates if not gate.name.startswith("kueue.x-k8s.io/"))
    # It is new to the scheduler, which must not look as if it had been ignoring the pod.
    meta = replace(pod.metadata, creation_timestamp=world.snapshot.now)
    return replace(pod, metadata=meta, spec=replace(spec, scheduling_gates=gates))


def _now(world: World, condition: str) -> Condition:
    return Condition(condition, "True", condition, last_transition_time=world.snapshot.now)
