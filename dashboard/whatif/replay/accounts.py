"""The objects that count pods, kept in step with them: claims, each ResourceQuota's status, and each node's zones."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from dashboard.diagnosis.gang.resource_quota import quota_charge
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.nodefit.devices.quota import claim_charge, counts_claims
from dashboard.diagnosis.numa.topologies import pods_on
from dashboard.model.core import ResourceQuota, ResourceQuotaStatus
from dashboard.model.devices import ResourceClaim, is_claim_quota
from dashboard.model.meta import Object
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.pod import Pod
from dashboard.model.quantity import Amounts, Quantities, amounts, format_quantity, parse_quantity, scaled, total
from dashboard.model.snapshot import Snapshot
from dashboard.placement.numa.topology import NodeTopology
from dashboard.whatif.edit import Edit, Target, create
from dashboard.whatif.replay.claims import released_claims
from dashboard.whatif.replay.exporter import exported, released


def accounts_after(before: Index, after: Snapshot, changed: Collection[Target]) -> Edit:
    pods = [target for target in changed if target.kind is Pod]
    old = [pod for t in pods if (pod := before.snapshot.get(Pod, t.name, t.namespace))]
    new = [pod for t in pods if (pod := after.get(Pod, t.name, t.namespace))]
    if claims := released_claims(before, after, old):
        after, changed = claims.apply(after), (*changed, *claims.targets)
    return claims + create((*_quotas(before, after, changed, old, new), *_zones(before, after, old)))


def as_quantities(figures: Amounts) -> Quantities:
    return {resource: parse_quantity(format_quantity(resource, amount)) for resource, amount in figures.items()}


def _quotas(
    before: Index, after: Snapshot, changed: Collection[Target], old: Sequence[Pod], new: Sequence[Pod]
) -> Iterator[Object]:
    namespaces = {target.namespace for target in changed if target.kind in (Pod, ResourceClaim, ResourceQuota)}
    for quota in after.all(ResourceQuota):
        if quota.namespace in namespaces:
            used = total([_counted(before, quota), _charged(quota, new), scaled(_charged(quota, old), -1)])
            if counts_claims(quota) and after.complete(ResourceClaim, quota.namespace):
                claims = after.by_namespace(ResourceClaim).get(quota.namespace, ())
                used |= dict.fromkeys(filter(is_claim_quota, quota.spec.hard), 0)
                used |= total(claim_charge(quota, claim.spec.devices) for claim in claims)
            status = ResourceQuotaStatus(quota.spec.hard, as_quantities({k: max(n, 0) for k, n in used.items()}))
            yield replace(quota, status=status)


def _counted(before: Index, quota: ResourceQuota) -> Amounts:
    """The controller counts anew when a quota is edited. Until then its status can miss pods that came in a burst."""
    written, earlier = amounts(quota.status.used), before.snapshot.get(ResourceQuota, quota.name, quota.namespace)
    if earlier and earlier.spec == quota.spec and quota.spec.hard.keys() <= written.keys():
        return written
    pods = before.in_namespace(Pod, quota.namespace)
    # A pod stops counting at the end of its grace period, which only the status shows.
    least = _charged(quota, [pod for pod in pods if not pod.terminating])
    return _charged(quota, pods) | {key: max(amount, least.get(key, 0)) for key, amount in written.items()}


def _charged(quota: ResourceQuota, pods: Sequence[Pod]) -> dict[str, int]:
    return total(quota_charge(quota, pod.spec) for pod in pods if pod.namespace == quota.namespace and not pod.finished)


def _zones(before: Index, after: Snapshot, old: Sequence[Pod]) -> Iterator[Object]:
    """Only for pods that left. Binding writes the zones of those that arrive, as it knows the kubelet's choice."""
    gone: dict[str, dict[int, Pod]] = defaultdict(dict)
    for pod in old:
        later = after.get(Pod, pod.name, pod.namespace)
        if pod.bound and (later is None or later.spec.node_name != pod.spec.node_name):
            gone[pod.spec.node_name][id(pod)] = pod
    for node, pods in gone.items():
        if nrt := after.get(NodeResourceTopology, node):
            staying = [pod for pod in pods_on(before, node) if pod.holds_room and id(pod) not in pods]
            yield exported(
                nrt, released(NodeTopology.of(nrt), [pod for pod in pods.values() if pod.holds_room], staying)
            )
