"""Whether the queue could take pods of this shape at all."""

from collections.abc import Iterator

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.schedulers.kueue.case import KueueCase
from dashboard.diagnosis.verdict import Cause, Outcome, Unchecked
from dashboard.model.core import LimitRange, RuntimeClass
from dashboard.model.quantity import format_quantity
from dashboard.model.words import human, listed, number
from dashboard.placement.requests import spec_requests
from dashboard.quota.kueue.applicant import Ask
from dashboard.quota.kueue.request import Violation, violations

_UNMODELLED_REASONS = ("OnHold", "WaitingForReplacementPods", "PreemptionGated")


def invalid_requests(case: KueueCase) -> Iterator[Outcome]:
    limit_ranges = case.index.in_namespace(LimitRange, case.job.namespace)
    for pod_set in case.pod_sets:
        for broken in violations(pod_set.template.spec, limit_ranges):
            resource = broken.resource
            amounts = {"requested": broken.amount, "limit": broken.bound}
            yield Cause(
                "kueue/invalid-requests",
                f"Kueue refuses it because {broken.subject} {broken.verb} {human(resource, broken.amount)}, "
                f"{_bound(case, broken)}.",
                {"resource": resource} | {key: format_quantity(resource, value) for key, value in amounts.items()},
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
    yield Cause(
        "kueue/resource-not-covered",
        f"It needs {human(resource, amount)}, but {queue.title} does not list {resource}, "
        "and Kueue treats an unlisted resource as having no quota.",
        {"resource": resource, "requested": format_quantity(resource, amount)},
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
        yield Cause(
            "kueue/flavor-mismatch",
            f"No flavor of {case.applicant.queue.title} suits {_pods(case, ask)}: {why}.",
            facts,
            notes=tuple(f"Flavor {rejection.flavor} {rejection.clause}." for rejection in ranked[1:]),
        )


def unmodelled(case: KueueCase) -> Iterator[Outcome]:
    """Features that can change whether it fits."""
    workload = case.workload
    if any(each.template.spec.resource_claims for each in workload.spec.pod_sets):
        yield Unchecked("its pods use resource claims (DRA), which queuelens does not model")
    if workload.spec.preemption_gates:
        yield Unchecked("it has preemption gates, which queuelens does not model")
    if "kueue.x-k8s.io/workload-slice-replacement-for" in workload.annotations:
        # It is charged only for what it adds to the slice that it replaces.
        yield Unchecked("it resizes a running job (an elastic slice), which queuelens does not model", final=True)
    for condition in workload.conditions:
        if condition.status == "True" and condition.type in _UNMODELLED_REASONS:
            yield Unchecked(f"Kueue reports {condition.type}, which queuelens does not model")
        elif condition.type == "QuotaReserved" and condition.reason in _UNMODELLED_REASONS:
            yield Unchecked(f"Kueue reports {condition.reason}, which queuelens does not model", final=True)


def _pods(case: KueueCase, ask: Ask) -> str:
    return f"its {ask.name} pods" if len(case.pod_sets) > 1 else "its pods"
