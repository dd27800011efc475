"""What claims count under a ResourceQuota. They count from their creation, allocated or not."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.devices.sources import claim_sources
from dashboard.diagnosis.nodefit.nodes import stays
from dashboard.model.core import ResourceQuota
from dashboard.model.devices import (
    CLAIM_COUNT,
    MOST_PER_CLAIM,
    QUOTA_SUFFIX,
    DeviceClaim,
    ResourceClaim,
    ResourceClaimTemplate,
    is_claim_quota,
)
from dashboard.model.pod import Pod
from dashboard.model.quantity import Amounts, scaled, total
from dashboard.placement.requests import Members


def counts_claims(quota: ResourceQuota) -> bool:
    """A quota with a scope counts only pods."""
    scoped = quota.spec.scopes or quota.spec.scope_selector.match_expressions
    return not scoped and any(map(is_claim_quota, quota.spec.hard))


def claim_charge(quota: ResourceQuota, spec: DeviceClaim) -> dict[str, int]:
    """Under the quota's own keys, and at the worst case. Mirrors Kubernetes v1.34.3 `claimEvaluator.Usage`."""
    charge = Counter({CLAIM_COUNT: 1})
    for request in spec.requests:
        worst: Counter[str] = Counter()
        for each in request.alternatives.values():
            worst |= Counter({each.device_class_name + QUOTA_SUFFIX: MOST_PER_CLAIM if each.wants_all else each.count})
        charge += worst
    return {key: amount for key, amount in charge.items() if key in quota.spec.hard and counts_claims(quota)}


def ungenerated_charge(index: Index, quota: ResourceQuota, gang: Sequence[Members]) -> Amounts:
    """Of the claims that have yet to be generated for these pods."""
    return total(
        scaled(claim_charge(quota, source.spec), members.count)
        for members in gang
        for source in claim_sources(index.snapshot, members.namespace, members.spec, members.pod)
        if isinstance(source.found, ResourceClaimTemplate)
    )


def claim_charges(index: Index, quota: ResourceQuota) -> Iterator[tuple[Job | None, Mapping[str, int]]]:
    """Each claim's, with the job that it was generated for. None for a claim that stays when every job has gone."""
    for claim in index.in_namespace(ResourceClaim, quota.namespace) if counts_claims(quota) else ():
        owner = claim.controller
        pod = index.snapshot.get(Pod, owner.name, claim.namespace) if owner and owner.kind == "Pod" else None
        yield index.job_of(pod) if pod and not stays(pod) else None, claim_charge(quota, claim.spec.devices)
