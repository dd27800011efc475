"""Whether the queue could take pods of this shape at all."""

from collections.abc import Iterator

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, Party, Stage
from dashboard.diagnosis.facts import Amount, Facts
from dashboard.diagnosis.schedulers.kueue.case import KueueCase
from dashboard.diagnosis.verdict import Outcome, Outlook, Unchecked
from dashboard.model.core import LimitRange, RuntimeClass
from dashboard.model.kueue import Workload
from dashboard.model.words import human, listed, number
from dashboard.placement.requests import spec_requests
from dashboard.quota.kueue.applicant import Ask
from dashboard.quota.kueue.request import Violation, violations

_UNMODELLED_REASONS = ("OnHold", "WaitingForReplacementPods", "PreemptionGated")


class InvalidRequest(Facts, frozen=True, kw_only=True):
    requested: Amount
    limit: Amount


class UncoveredRequest(Facts, frozen=True, kw_only=True):
    requested: Amount


class UnsuitedFlavor(Facts, frozen=True, kw_only=True):
    flavor: str = ""
    key: str = ""
    taint: str = ""
    level: str = ""


INVALID_REQUESTS = CauseType(
    code="kueue/invalid-requests",
    title="Requests are not valid",
    meaning="The pods could never be created, so Kueue does not admit the job.",
    detected=(
        "With LimitRange defaults applied, a request is above its limit, or a container or pod is outside a "
        "LimitRange's `min` or `max`."
    ),
    fix=(
        "Change the job's resources or the LimitRange. After changing only the LimitRange, set the Workload's "
        "`spec.active` to false and back."
    ),
    limits="`maxLimitRequestRatio` is not checked, by Kueue or here.",
    stage=Stage.QUOTA,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=InvalidRequest,
)
RESOURCE_NOT_COVERED = CauseType(
    code="kueue/resource-not-covered",
    title="Resource is not in the queue",
    meaning="A resource that the ClusterQueue does not list is not unlimited: it blocks the job.",
    detected="The job requests a resource that is in none of the queue's `coveredResources`.",
    fix=(
        "Give the queue quota for it, drop the request, or add it to `resources.excludeResourcePrefixes` in "
        "Kueue's Configuration."
    ),
    limits="Without Kueue's Configuration, an excluded or transformed resource may be reported wrongly.",
    stage=Stage.QUOTA,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=UncoveredRequest,
)
FLAVOR_MISMATCH = CauseType(
    code="kueue/flavor-mismatch",
    title="No flavor suits the job",
    meaning="Every flavor that offers a resource which the job needs rules its pods out.",
    detected=(
        "Each such flavor has a taint that is not tolerated, labels that contradict the pods' selector, or no "
        "topology with the level asked for."
    ),
    fix="Change the job's selector, tolerations or topology request, or add a suitable flavor to the queue.",
    limits="Only the flavors are compared, not real nodes. Which label keys count depends on Kueue's version.",
    stage=Stage.QUOTA,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=UnsuitedFlavor,
)


def invalid_requests(case: KueueCase) -> Iterator[Outcome]:
    limit_ranges = case.index.in_namespace(LimitRange, case.job.namespace)
    for pod_set in case.pod_sets:
        for broken in violations(pod_set.template.spec, limit_ranges):
            resource = broken.resource
            yield INVALID_REQUESTS(
                InvalidRequest(resource=resource, requested=broken.amount, limit=broken.bound),
                f"Kueue refuses it because {broken.subject} {broken.verb} {human(resource, broken.amount)}, "
                f"{_bound(case, broken)}.",
                root=broken.limit_range.ref if broken.limit_range else "",
            )
            return
    if not case.workload.status.resource_requests:
        classes = [RuntimeClass] if any(each.template.spec.runtime_class_name for each in case.pod_sets) else []
        for unchecked in (
            unread(case.snapshot, "its exact request", LimitRange, namespace=case.job.namespace),
            unread(case.snapshot, "its pods' overhead", *classes),
        ):
            if unchecked:
                yield unchecked


def _bound(case: KueueCase, broken: Violation) -> str:
    bound = number(broken.resource, broken.bound)
    if broken.limit_range:
        side = "above the maximum" if broken.amount > broken.bound else "below the minimum"
        return f"{side} of {bound} in LimitRange {broken.limit_range.name}"
    for limit_range in case.index.in_namespace(LimitRange, case.job.namespace):
        defaults = (item.default.get(broken.resource) for item in limit_range.spec.limits)
        if any(default and default.units(broken.resource) == broken.bound for default in defaults):
            return f"more than the limit of {bound} that LimitRange {limit_range.name} gives it by default"
    return f"more than its own limit of {bound}"


def resource_not_covered(case: KueueCase) -> Iterator[Outcome]:
    if case.applicant is None:
        return
    asks, queue = case.applicant.asks, case.applicant.queue
    uncovered = list(dict.fromkeys(resource for ask in asks for resource, _ in ask.uncovered))
    if not uncovered:
        return
    resource, *others = uncovered
    amount = sum(dict(ask.uncovered).get(resource, 0) * ask.count for ask in asks)
    notes = [f"The queue does not cover {listed(others)} either."] if others else []
    if not any(resource in spec_requests(each.template.spec) for each in case.workload.spec.pod_sets):
        notes.append(f"Its pods do not request {resource}: a limit, a LimitRange or Kueue's Configuration adds it.")
    if case.settings.assumed and not case.workload.status.resource_requests:
        notes.append(case.settings.assumed)
    yield RESOURCE_NOT_COVERED(
        UncoveredRequest(resource=resource, requested=amount),
        f"It needs {human(resource, amount)}, but {queue.title} does not list {resource}, "
        "and Kueue treats an unlisted resource as having no quota.",
        root=queue.ref,
        notes=tuple(notes),
    )


def flavor_mismatch(case: KueueCase) -> Iterator[Outcome]:
    if case.applicant is None:
        return
    unsuited = [(ask, want) for ask in case.applicant.asks for want in ask.wants if not want.flavors]
    for ask, want in unsuited[:1]:
        # A flavor that passed the selector is the one that the job meant.
        ranked = sorted(want.rejections, key=lambda rejection: rejection.test == "key")
        facts: dict[str, str] = {ranked[0].test: ranked[0].subject} if ranked and ranked[0].subject else {}
        if ranked and ranked[0].test != "key":
            facts["flavor"] = ranked[0].flavor
        why = f"{ranked[0].flavor} {ranked[0].clause}" if ranked else f"it lists none for {want.amounts[0][0]}"
        yield FLAVOR_MISMATCH(
            UnsuitedFlavor(**facts),
            f"No flavor of {case.applicant.queue.title} suits {_pods(case, ask)}: {why}.",
            notes=tuple(f"Flavor {rejection.flavor} {rejection.clause}." for rejection in ranked[1:]),
        )


def unmodelled(case: KueueCase) -> Iterator[Outcome]:
    """Features that can change whether it fits."""
    workload = case.workload
    if workload.spec.preemption_gates:
        yield Unchecked("it has preemption gates, which queuelens does not model")
    if workload.replaces and not case.snapshot.get(Workload, workload.replaces.rpartition("/")[2], workload.namespace):
        # It is charged only for what it adds to the slice that it replaces.
        yield Unchecked("it resizes a running job, and the slice that it replaces is not at hand", final=True)
    for condition in workload.conditions:
        if condition.status == "True" and condition.type in _UNMODELLED_REASONS:
            yield Unchecked(f"Kueue reports {condition.type}, which queuelens does not model")
        elif condition.type == "QuotaReserved" and condition.reason in _UNMODELLED_REASONS:
            yield Unchecked(f"Kueue reports {condition.reason}, which queuelens does not model", final=True)


def _pods(case: KueueCase, ask: Ask) -> str:
    return f"its {ask.name} pods" if len(case.pod_sets) > 1 else "its pods"
