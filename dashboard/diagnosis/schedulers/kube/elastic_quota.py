"""ElasticQuotas. Mirrors scheduler-plugins v0.34.7 `CapacityScheduling.PreFilter`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from dashboard.diagnosis.blockers import largest_blockers
from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, Party, Stage
from dashboard.diagnosis.facts import Amount, Shortage
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.messages import pod_messages
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.nodes import stays
from dashboard.diagnosis.nodefit.profile import profile_of
from dashboard.diagnosis.nodefit.wording import pods_need
from dashboard.diagnosis.verdict import Blockers, Cause, Need, Outcome, Outlook
from dashboard.model.groups import ElasticQuota
from dashboard.model.pod import Pod, PodSpec
from dashboard.model.quantity import Amounts, amounts, scaled, total
from dashboard.model.words import human, number
from dashboard.placement.requests import devices_first, spec_requests

HELM_SCHEDULER = "scheduler-plugins-scheduler"
_ZERO_IF_OMITTED = ("cpu", "memory", "ephemeral-storage")


class ElasticShortage(Shortage, frozen=True, kw_only=True):
    used: Amount
    needed: Amount
    max: Amount | None = None
    total_min: Amount | None = None


ELASTIC_QUOTA_MAX = CauseType(
    code="cosched/elastic-quota-max",
    title="Over its ElasticQuota's max",
    meaning="The gang would take its namespace above `spec.max`. CPU, memory or storage left out of it is 0.",
    detected="The profile enables CapacityScheduling, and the namespace's bound pods and the gang exceed the max.",
    fix="Raise the max or add the resource to it, or wait for the namespace's other jobs.",
    limits="The plugin counts sidecars as plain init containers, so its sums can be lower than the nodes'.",
    stage=Stage.QUOTA,
    outlook=None,
    party=Party.PLATFORM,
    facts=ElasticShortage,
)
ELASTIC_QUOTA_MIN = CauseType(
    code="cosched/elastic-quota-min",
    title="Nothing left to borrow",
    meaning="Namespaces with an ElasticQuota may together use only the sum of their `spec.min`, whatever is idle.",
    detected="The profile enables CapacityScheduling, and all those namespaces' pods and the gang exceed that sum.",
    fix="Raise the min of any quota or add the resource to one, or wait.",
    limits="A namespace below its own min may preempt borrowers, which is not simulated.",
    stage=Stage.QUOTA,
    outlook=None,
    party=Party.PLATFORM,
    facts=ElasticShortage,
)


class _Use(Struct, frozen=True):
    """What the bound pods of some namespaces request."""

    total: Amounts
    by_job: Mapping[str, Mapping[Job, int]]
    """By resource first. The pods that stay when every job has gone are only in the total."""
    lasting: Amounts


def elastic_quota(fit: NodeFit) -> Iterator[Outcome]:
    index, job = fit.index, fit.job
    if not fit.members or not _is_enforced(index, job):
        return
    quotas = index.in_namespace(ElasticQuota, job.namespace)
    if quotas and index.snapshot.known(Pod):
        needed = total(scaled(_charge(members.spec), members.count) for members in fit.members)
        yield from _over_max(fit, quotas[0], needed)
        if index.snapshot.complete(ElasticQuota):
            yield from _over_min(fit, needed)
    exempt = not quotas and index.snapshot.complete(ElasticQuota, job.namespace)
    if not exempt and (unchecked := unread(index.snapshot, "elastic quota", ElasticQuota, Pod)):
        yield unchecked


def _is_enforced(index: Index, job: Job) -> bool:
    if profile := profile_of(index, job.scheduler_name):
        return profile.enables("CapacityScheduling")
    return job.scheduler_name == HELM_SCHEDULER or any("ElasticQuota" in message for message in pod_messages(job))


def _over_max(fit: NodeFit, quota: ElasticQuota, needed: Amounts) -> Iterator[Cause]:
    if quota.spec.max is None:
        return
    limits = dict.fromkeys(_ZERO_IF_OMITTED, 0) | amounts(quota.spec.max)
    limits = {r: limit for r, limit in limits.items() if r in needed or r in _ZERO_IF_OMITTED}
    if excess := _excess(fit, quota.namespace, needed, limits):
        resource = excess.resource
        if resource in quota.spec.max:
            in_use = number(resource, excess.used)
            why = f"allows {number(resource, excess.limit)}, of which the namespace already uses {in_use}"
        else:
            why = f"leaves {resource} out of its max, which counts as 0"
        yield excess.cause(fit, ELASTIC_QUOTA_MAX, f"the ElasticQuota {quota.name} {why}", quota.ref)


def _over_min(fit: NodeFit, needed: Amounts) -> Iterator[Cause]:
    guaranteed = _total_min(fit.index)
    # The plugin compares every resource in use, also one that this pod does not ask for.
    limits = {resource: guaranteed.get(resource, 0) for resource in (*needed, *_use(fit.index, None).total)}
    if excess := _excess(fit, None, needed, limits):
        resource = excess.resource
        if resource in guaranteed:
            why = (
                f"the min of all ElasticQuotas adds up to {number(resource, excess.limit)}, "
                f"of which their namespaces already use {number(resource, excess.used)}"
            )
        else:
            why = f"no ElasticQuota has {resource} in its min, which counts as 0"
        yield excess.cause(fit, ELASTIC_QUOTA_MIN, why, "")


class _Excess(Struct, frozen=True):
    resource: str
    limit: int
    used: int
    needed: int
    blockers: Blockers
    outlook: Outlook

    def cause(self, fit: NodeFit, kind: CauseType[ElasticShortage], why: str, root: str) -> Cause:
        resource = self.resource
        asks = f"{pods_need(fit)} {human(resource, self.needed)}"
        over = f"No pod is let in while the use of {resource} is over the limit"
        assumed = "The scheduler's settings were not read, so the plugin CapacityScheduling is taken to be on."
        return kind(
            ElasticShortage(
                resource=resource,
                used=self.used,
                needed=self.needed,
                short_by=self.used + self.needed - self.limit,
                max=self.limit if kind is ELASTIC_QUOTA_MAX else None,
                total_min=self.limit if kind is ELASTIC_QUOTA_MIN else None,
            ),
            f"{asks}, but {why}." if self.needed else f"{over}: {why}.",
            blockers=self.blockers,
            outlook=self.outlook,
            root=root,
            notes=() if profile_of(fit.index, fit.job.scheduler_name) else (assumed,),
            needs=(Need(resource, "elastic quota", self.needed, max(self.limit - self.used, 0)),),
        )


def _excess(fit: NodeFit, namespace: str | None, needed: Amounts, limits: Amounts) -> _Excess | None:
    """The resource that lacks the largest share of what is needed."""
    use = _use(fit.index, namespace)
    over = {r: use.total.get(r, 0) + needed.get(r, 0) - limits[r] for r in sorted(limits, key=devices_first)}
    failing = [resource for resource, amount in over.items() if amount > 0]
    if not failing:
        return None
    resource = max(failing, key=lambda r: over[r] / needed[r] if r in needed else 0)
    passes = all(
        use.lasting.get(r, 0) + use.by_job.get(r, {}).get(fit.job, 0) + needed.get(r, 0) <= limits[r] for r in failing
    )
    besides = fit.job if fit.job in use.by_job.get(resource, {}) else None
    return _Excess(
        resource,
        limits[resource],
        use.total.get(resource, 0),
        needed.get(resource, 0),
        _holders(fit.index, namespace, resource, besides),
        Outlook.WAITING if passes else Outlook.STUCK,
    )


def _charge(spec: PodSpec) -> dict[str, int]:
    """The plugin counts a sidecar as a plain init container, and knows nothing of pod-level resources."""
    plain = tuple(replace(container, restart_policy="") for container in spec.init_containers)
    return spec_requests(PodSpec(spec.containers, plain, overhead=spec.overhead))


@per_index
def _holders(index: Index, namespace: str | None, resource: str, besides: Job | None) -> Blockers:
    return largest_blockers(index, resource, _use(index, namespace).by_job.get(resource, {}), besides)


@per_index
def _use(index: Index, namespace: str | None) -> _Use:
    """Of one namespace, or of all that have a quota."""
    namespaces = [namespace] if namespace else sorted({quota.namespace for quota in index.snapshot.all(ElasticQuota)})
    pods = [pod for each in namespaces for pod in index.in_namespace(Pod, each) if pod.holds_room]
    charges = [_charge(pod.spec) for pod in pods]
    by_job: dict[str, Counter[Job]] = defaultdict(Counter)
    lasting: Counter[str] = Counter()
    for pod, charge in zip(pods, charges, strict=True):
        if stays(pod):
            lasting.update(charge)
            continue
        for resource, amount in charge.items():
            by_job[resource][index.job_of(pod)] += amount
    return _Use(total(charges), by_job, lasting)


@per_index
def _total_min(index: Index) -> Amounts:
    return total(amounts(quota.spec.min) for quota in index.snapshot.all(ElasticQuota))
