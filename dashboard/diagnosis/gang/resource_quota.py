"""A namespace's ResourceQuota, which refuses pods as they are created."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dashboard.diagnosis.blockers import largest_blockers
from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, FindingType, Party, Severity, Stage
from dashboard.diagnosis.facts import ExactAmount, Shortage
from dashboard.diagnosis.gang.members import missing_members, needed_members
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.devices.quota import claim_charges, counts_claims, ungenerated_charge
from dashboard.diagnosis.nodefit.nodes import stays
from dashboard.diagnosis.nodefit.wording import agree
from dashboard.diagnosis.verdict import Cause, Finding, Need, Outcome, Outlook
from dashboard.model.core import ResourceQuota, ScopeRequirement
from dashboard.model.devices import ResourceClaim, is_claim_quota
from dashboard.model.meta import Requirement
from dashboard.model.pod import Container, Pod, PodSpec, Resources
from dashboard.model.qos import qos_of
from dashboard.model.quantity import amounts, scaled, total
from dashboard.model.volcano import VolcanoJob
from dashboard.model.words import human, number, plural
from dashboard.placement.requests import devices_first, spec_requests


class QuotaOverrun(Shortage, frozen=True, kw_only=True):
    quota: str
    hard: ExactAmount


RESOURCE_QUOTA = CauseType(
    code="gang/resource-quota",
    title="ResourceQuota refuses its pods",
    meaning="The API server will not create the rest of the pods, or their resource claims. "
    "Those that exist keep their share as they wait.",
    detected="The quota's `status.used` and the missing pods' requests or limits add up to more than `hard`.",
    fix="Raise the ResourceQuota, or wait for other pods in the namespace to end.",
    limits="Only what pods and their resource claims count is checked, not volumes, services or other objects.",
    stage=Stage.PODS,
    outlook=None,
    party=Party.PLATFORM,
    facts=QuotaOverrun,
)
REPLICAS_EXCEED_RESOURCE_QUOTA = FindingType(
    code="config/replicas-exceed-resource-quota",
    title="Replicas exceed the ResourceQuota",
    meaning=(
        "Volcano's controller creates every replica at once, and Pending pods count as used. It is refused each "
        "time, and after 15 tries it terminates the job, although the job's minimum fits."
    ),
    detected="A Volcano Job's minimum is within a ResourceQuota's `hard`, and all its replicas together are not.",
    fix="Lower the replicas to what the quota holds, or raise the quota.",
    limits="A job whose first pods end within about three minutes makes room for the rest, and survives.",
    severity=Severity.WARNING,
)


class Overrun(Struct, frozen=True):
    quota: ResourceQuota
    key: str
    hard: int
    used: int
    needed: int

    @property
    def short_by(self) -> int:
        return self.used + self.needed - self.hard


def resource_quota(index: Index, job: Job) -> Iterator[Outcome]:
    if found := overruns(index, job):
        yield _cause(index, job, found)
    elif missing_members(index, job) and (
        unchecked := unread(index.snapshot, "the namespace's quota", ResourceQuota, namespace=job.namespace)
    ):
        yield unchecked


@per_index
def overruns(index: Index, job: Job) -> list[Overrun]:
    """The limits that the pods and claims yet to be created would pass; first the one that lacks the largest share."""
    quotas = index.in_namespace(ResourceQuota, job.namespace)
    if not quotas or not index.snapshot.complete(Pod, job.namespace):
        return []
    missing, found = missing_members(index, job), []
    for quota in quotas:
        needed = total(scaled(quota_charge(quota, members.spec), members.count) for members in missing)
        if counts_claims(quota) and index.snapshot.complete(ResourceClaim, job.namespace):
            needed |= ungenerated_charge(index, quota, needed_members(index, job))
        hard, used = amounts(quota.spec.hard), amounts(quota.status.used)
        found += [
            Overrun(quota, key, hard[key], used.get(key, 0), needed[key]) for key in sorted(needed, key=devices_first)
        ]
    return sorted((o for o in found if o.short_by > 0), key=lambda overrun: -overrun.short_by / overrun.needed)


def replicas_exceed_resource_quota(index: Index, vcjob: VolcanoJob) -> Iterator[Finding]:
    """Mirrors Volcano v1.15.1 `syncJob`. A task that depends on another comes later, and is left out."""
    if vcjob.status.state.phase in ("Completing", "Completed"):
        return
    for quota in index.in_namespace(ResourceQuota, vcjob.namespace):
        charges = [
            (quota_charge(quota, index.defaulted(vcjob.namespace, role.template.spec)), role.count)
            for role in vcjob.roles
            if not role.after
        ]
        hard, whole = amounts(quota.spec.hard), total(scaled(charge, count) for charge, count in charges)
        over = [key for key in sorted(whole, key=devices_first) if whole[key] > hard[key]]
        if over and all(_least(charges, key, vcjob.min_available) <= hard[key] for key in over):
            key, replicas = over[0], sum(count for _, count in charges)
            fate = "has terminated" if vcjob.status.state.phase in ("Terminating", "Terminated") else "terminates"
            yield REPLICAS_EXCEED_RESOURCE_QUOTA(
                vcjob,
                f"The {plural(replicas, 'replica')} of {vcjob.name} need {human(key, whole[key])}, and ResourceQuota "
                f"{quota.name} allows {number(key, hard[key])} ({key}), so Volcano {fate} it although its "
                f"minimum of {vcjob.min_available:,} fits.",
                tuple(event.message for event in index.events_of(vcjob) if event.reason == "FailedCreate")[-1:],
                f"Lower its replicas, or raise {key} in {quota.ref} to {number(key, whole[key])}.",
            )
            return


def _least(charges: Sequence[tuple[Mapping[str, int], int]], key: str, pods: int) -> int:
    """What that many of the pods count under the key, if they are the smallest."""
    least = 0
    for each, count in sorted((charge.get(key, 0), count) for charge, count in charges):
        least, pods = least + each * min(count, pods), max(pods - count, 0)
    return least


def quota_charge(quota: ResourceQuota, spec: PodSpec) -> dict[str, int]:
    """What one pod counts under the quota's own keys. Mirrors Kubernetes v1.36.0 `PodUsageFunc`."""
    scopes = (
        *(ScopeRequirement(name, "Exists") for name in quota.spec.scopes),
        *quota.spec.scope_selector.match_expressions,
    )
    if not all(_in_scope(scope, spec) for scope in scopes):
        return {}
    charge = {"pods": 1, "count/pods": 1}
    for resource, amount in spec_requests(spec).items():
        charge[f"requests.{resource}"] = amount
        if "/" not in resource:
            charge[resource] = amount
    if any(key.startswith("limits.") for key in quota.spec.hard):
        limits = _limits(spec)
        charge |= {f"limits.{r}": limits[r] for r in ("cpu", "memory", "ephemeral-storage") if r in limits}
    return {key: amount for key, amount in charge.items() if key in quota.spec.hard}


def _cause(index: Index, job: Job, found: list[Overrun]) -> Cause:
    worst = found[0]
    quota, key = worst.quota, worst.key
    count = sum(members.count for members in missing_members(index, job))
    passes = all(o.needed + sum(_held(index, o).get(holder, 0) for holder in (job, None)) <= o.hard for o in found)
    left = max(worst.hard - worst.used, 0)
    held = {holder: amount for holder, amount in _held(index, worst).items() if holder}
    if is_claim_quota(key):
        refused = f"Resource claims for its pods cannot be created: they need {number(key, worst.needed)} more"
    else:
        they_need = f"{agree(count, 'it needs', 'they need')} {human(key, worst.needed)}"
        refused = f"{count:,} of its pods cannot be created: {they_need}"
    return RESOURCE_QUOTA(
        QuotaOverrun(quota=quota.name, resource=key, hard=worst.hard, short_by=worst.short_by),
        f"{refused}, but the ResourceQuota {quota.name} has {number(key, left)} "
        f"of its {number(key, worst.hard)} left under {key}.",
        blockers=largest_blockers(index, key, held, job),
        outlook=Outlook.WAITING if passes else Outlook.STUCK,
        root=quota.ref,
        notes=() if passes else ("The quota is too small for this job even with every other job gone.",),
        needs=(Need(key, f"ResourceQuota {quota.name}", worst.needed, left),),
    )


def _held(index: Index, overrun: Overrun) -> Mapping[Job | None, int]:
    return _holders(index, overrun.quota.namespace, overrun.quota.name).get(overrun.key, {})


@per_index
def _holders(index: Index, namespace: str, name: str) -> Mapping[str, Mapping[Job | None, int]]:
    """By key and job. None stands for the pods that stay when every job has gone."""
    (quota,) = (quota for quota in index.in_namespace(ResourceQuota, namespace) if quota.name == name)
    held: dict[str, Counter[Job | None]] = {key: Counter() for key in quota.spec.hard}
    for pod in index.in_namespace(Pod, namespace):
        for key, amount in quota_charge(quota, pod.spec).items():
            if key == "count/pods" or not pod.finished:
                held[key][None if stays(pod) else index.job_of(pod)] += amount
    for holder, charge in claim_charges(index, quota):
        for key, amount in charge.items():
            held[key][holder] += amount
    return held


def _limits(spec: PodSpec) -> dict[str, int]:
    """Limits add up as requests do."""

    def limited(container: Container) -> Container:
        return replace(container, resources=Resources(container.resources.limits))

    bare = PodSpec(
        tuple(map(limited, spec.containers)),
        tuple(map(limited, spec.init_containers)),
        spec.resources and Resources(spec.resources.limits),
    )
    overhead = amounts(spec.overhead)
    return {resource: amount + overhead.get(resource, 0) for resource, amount in spec_requests(bare).items()}


def _in_scope(scope: ScopeRequirement, spec: PodSpec) -> bool:
    """Mirrors Kubernetes v1.36.0 `podMatchesScopeFunc`."""
    match scope.scope_name:
        case "Terminating" | "NotTerminating":
            return (spec.active_deadline_seconds is not None) == (scope.scope_name == "Terminating")
        case "BestEffort" | "NotBestEffort":
            return (qos_of(spec) == "BestEffort") == (scope.scope_name == "BestEffort")
        case "PriorityClass":
            named = {"class": spec.priority_class_name} if spec.priority_class_name else {}
            return Requirement("class", scope.operator, scope.values).matches(named)
        case "CrossNamespacePodAffinity":
            terms = (*spec.affinity.pod_affinity.required, *spec.affinity.pod_anti_affinity.required)
            return any(term.namespaces or term.namespace_selector is not None for term in terms)
    return False
