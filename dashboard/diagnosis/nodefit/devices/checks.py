"""The checks of a pod's claims that come before the nodes are narrowed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dashboard.diagnosis.checks import run_checks, unread
from dashboard.diagnosis.codes import CauseType, Party, Stage, Trait
from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.messages import pod_messages
from dashboard.diagnosis.nodefit.devices.faults import (
    CLAIM_MISSING,
    CLASS_MISSING,
    SELECTOR_ERROR,
    Reference,
    selector_error,
)
from dashboard.diagnosis.nodefit.devices.needs import pod_claims
from dashboard.diagnosis.nodefit.devices.sources import claim_sources
from dashboard.diagnosis.nodefit.devices.state import inventory, ledger
from dashboard.diagnosis.nodefit.eligibility import narrowing
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.shortage import room
from dashboard.diagnosis.verdict import Cause, Outcome, Outlook, Unchecked
from dashboard.model.core import Namespace, Node, ResourceQuota
from dashboard.model.devices import (
    IMPLICIT_RESOURCE,
    DeviceClaim,
    DeviceTaintRule,
    ResourceClaim,
    ResourceClaimTemplate,
    is_claim_quota,
)
from dashboard.model.pod import Pod
from dashboard.model.words import listed, plural
from dashboard.placement.devices.allocator import SelectorFailed, Undecided, allocate
from dashboard.placement.devices.inventory import DevicePool
from dashboard.placement.devices.ledger import consumers
from dashboard.placement.devices.room import device_slots
from dashboard.placement.fleet import Nodes
from dashboard.placement.funnel import narrow
from dashboard.placement.packing import Demand, pack
from dashboard.placement.requests import Members

MOST_CONSUMERS = 256
_ADMIN_ACCESS = "resource.kubernetes.io/admin-access"
_GENERATED_WITHIN_SECONDS = 60


class PoolSlices(Facts, frozen=True, kw_only=True):
    pool: str
    slices: int
    slices_expected: int


class PinnedTo(Reference, frozen=True, kw_only=True):
    node: str = ""


POOL_INCOMPLETE = CauseType(
    code="dra/pool-incomplete",
    title="Device pool is half published",
    meaning="A driver has begun a new generation of a pool and has not written all its ResourceSlices. "
    "The older generation no longer counts.",
    detected="A node that the pod could use has a pool with fewer slices than its `resourceSliceCount`, and the pods "
    "do not fit on what is published, or ask for all of a node's devices.",
    fix="Look at the log of the driver's kubelet plugin on that node, and restart it if it is stuck.",
    limits="The objects do not say what the missing slices hold, or whether the driver is still at work.",
    stage=Stage.NODES,
    outlook=Outlook.UNKNOWN,
    party=Party.PLATFORM,
    facts=PoolSlices,
)
CLAIM_PINS_NODE = CauseType(
    code="dra/claim-pins-node",
    title="Shared claim ties it to a node",
    meaning="The pod shares a claim that is already allocated, so it can run only where those devices are.",
    detected="The nodes of the claim's `status.allocation.nodeSelector` refuse the pod, and another would take it. "
    "Why they refuse it comes next in the verdict.",
    fix="Make room on that node, or give the pod a claim of its own.",
    limits="Nothing shows when the other pods that use the claim will end, which frees it to be allocated elsewhere.",
    stage=Stage.NODES,
    outlook=None,
    party=Party.TENANT,
    facts=PinnedTo,
    traits=Trait.EVICTION_CURES,
)


def device_claims(fit: NodeFit) -> Iterator[Outcome]:
    """Mirrors Kubernetes v1.34.3 `DynamicResources.PreFilter`, and the errors of its `Filter`."""
    if any(members.devices for members in fit.members):
        yield from run_checks((_absent, _failing_selector, _unsound_pool, _unsuited, _pinned, _doubts), fit)


def _absent(fit: NodeFit) -> Iterator[Outcome]:
    causes = [fault for fault in fit.claim_faults if isinstance(fault, Cause)]
    for kind in (CLAIM_MISSING, CLASS_MISSING, SELECTOR_ERROR):
        yield from (cause for cause in causes if cause.type is kind)


def _unsuited(fit: NodeFit) -> Iterator[Outcome]:
    earlier = (CLAIM_MISSING, CLASS_MISSING, SELECTOR_ERROR)
    return (fault for fault in fit.claim_faults if not (isinstance(fault, Cause) and fault.type in earlier))


def _failing_selector(fit: NodeFit) -> Iterator[Outcome]:
    """The scheduler tries the devices of every node that passes its other filters, matching ones or not."""
    for members in fit.members:
        if not members.devices or not any(ask.candidates.failing for ask in members.devices.asks):
            continue
        found = device_slots(fit.usage, members, _otherwise_eligible(fit, members))
        seen = any("CEL runtime error" in message for message in pod_messages(fit.job))
        if found.failure and (seen or _fails_in_any_order(fit, members, *found.failure)):
            yield selector_error(fit.index, found.failure[1].ask, found.failure[1].device)
        elif found.failure or (found.fails_later and sum(each.count for each in fit.members) > 1):
            yield Unchecked("a selector fails on some devices, which the scheduler may or may not reach", final=True)


def _fails_in_any_order(fit: NodeFit, members: Members, node: str, failure: SelectorFailed) -> bool:
    """Kubernetes 1.34 goes through a node's pools in no fixed order, so another pool may serve the claim first."""
    pool = failure.device.id[:2]
    aside = {device for device in inventory(fit.index).on[node] if device.id[:2] == pool}
    try:
        claims = members.devices.claims if members.devices else ()
        return allocate(claims, node, ledger(fit.index).taken(fit.usage, node) | aside) is None
    except SelectorFailed:
        return True
    except Undecided:
        return False


def _otherwise_eligible(fit: NodeFit, members: Members) -> Nodes:
    """The nodes that would be tried, were it not for the devices that the pods have yet to get."""
    need = members.devices and replace(members.devices, claims=())
    funnel = narrow(fit.fleet, replace(members, devices=need))
    return frozenset() if funnel.blocked else funnel.eligible


def _unsound_pool(fit: NodeFit) -> Iterator[Outcome]:
    unsound = inventory(fit.index).unsound_pools if fit.index.snapshot.complete(Node) else ()
    for members in (members for members in fit.members if members.devices and unsound):
        specs = [source.spec for source in pod_claims(fit.index, members).unallocated]
        nodes = _otherwise_eligible(fit, members)
        wants_all = any(each.wants_all for spec in specs for each in spec.alternatives)
        near = [pool for pool in unsound if specs and not pool.nodes.isdisjoint(nodes)]
        if invalid := next((pool for pool in near if pool.invalid), None):
            yield Unchecked(
                f"the pool {invalid.title} lists a device twice, which releases treat differently", final=True
            )
        elif pools := [pool for pool in near if wants_all or _serves(fit.index, pool, specs)]:
            yield from _incomplete(fit, pools, wants_all)


def _incomplete(fit: NodeFit, pools: Sequence[DevicePool], wants_all: bool) -> Iterator[Outcome]:
    pool, nodes = pools[0], frozenset[str]().union(*(pool.nodes for pool in pools))
    if wants_all and any(fit.usage.slots(nodes, members.requests) for members in fit.members):
        effect = "The scheduler refuses a request for all of a node's devices until every pool there is complete."
    elif fit.has_room is False or any(isinstance(fault, Cause) for fault in fit.claim_faults):
        effect = "Its pods do not fit on the devices that are published."
    else:
        if not pack(fit.usage, [Demand(demand.members, demand.nodes - nodes) for demand in fit.demands]).fits:
            yield Unchecked(f"it needs the incomplete pool {pool.title}, which Kubernetes 1.34 uses and 1.36 does not")
        return
    yield POOL_INCOMPLETE(
        PoolSlices(pool=pool.title, slices=len(pool.slices), slices_expected=pool.slices_expected),
        f"The driver {pool.driver} has published {len(pool.slices):,} of the "
        f"{plural(pool.slices_expected, 'ResourceSlice')} of its pool {pool.name}. {effect}",
        root=pool.slices[0].ref,
        notes=(f"Also incomplete: {listed([each.title for each in pools[1:]])}.",) if pools[1:] else (),
        final=True,
    )


def _serves(index: Index, pool: DevicePool, specs: Sequence[DeviceClaim]) -> bool:
    """Whether the missing slices could hold devices of a class that is asked for."""
    devices = inventory(index)
    for name in {each.device_class_name for spec in specs for each in spec.alternatives} & devices.classes.keys():
        drivers = devices.drivers_of(name)
        if pool.driver in drivers or not drivers:
            return True
    return False


def _pinned(fit: NodeFit) -> Iterator[Outcome]:
    pinned = [members for members in fit.members if members.devices and members.devices.pins]
    if not pinned or fit.has_room is not False:
        return
    freed = [replace(m, devices=replace(m.devices, pins=())) if m.devices else m for m in fit.members]
    if not NodeFit(fit.index, fit.job, freed, fit.flavor_of, fit.usage).has_room:
        return
    claims = [claim for m in pinned for source in pod_claims(fit.index, m).sources if (claim := source.allocated)]
    claim = next(each for each in claims if each.pin)
    waiting = {pod.uid for pod in fit.job.pods if not pod.bound}
    if all(consumer.uid in waiting for consumer in claim.status.reserved_for):
        yield Unchecked(f"no other pod uses its claim {claim.name}, so the scheduler may allocate it anew", final=True)
        return
    nodes = sorted(fit.fleet.matching(claim.pin))
    behind = next((found for found in run_checks((narrowing, room), fit) if isinstance(found, Cause)), None)
    users = [pod.name for pod in consumers(fit.index.snapshot, claim) if pod.uid not in waiting]
    cause = CLAIM_PINS_NODE(
        PinnedTo(reference=claim.ref, node=nodes[0] if len(nodes) == 1 else ""),
        f"It shares the ResourceClaim {claim.name}, whose devices are on "
        f"{f'{listed(nodes)}, and it cannot run there' if nodes else 'a node that is gone'}.",
        outlook=behind.outlook if behind else Outlook.UNKNOWN,
        notes=(f"The claim stays allocated for as long as {listed(users)} uses it.",) if users else (),
    )
    yield replace(cause, blockers=behind.blockers, needs=behind.needs) if behind else cause


def _doubts(fit: NodeFit) -> Iterator[Outcome]:
    """What could still keep it from devices that look free."""
    snapshot = fit.index.snapshot
    if unchecked := unread(snapshot, "finding free devices", ResourceClaim, DeviceTaintRule):
        yield unchecked
    needs = [members.devices for members in fit.members if members.devices]
    namespace = snapshot.get(Namespace, fit.job.namespace)
    if any(ask.request.admin_access for need in needs for ask in need.asks) and not (
        namespace and namespace.labels.get(_ADMIN_ACCESS) == "true"
    ):
        yield Unchecked(f"its claim has adminAccess, which needs the label {_ADMIN_ACCESS}=true on its namespace")
    if any(f"Insufficient {IMPLICIT_RESOURCE}" in message for message in pod_messages(fit.job)):
        yield Unchecked("its scheduler may not serve extended resources from device classes")
    for demand in (demand for demand in fit.demands if demand.members.devices):
        if snapshot.complete(Node) and not fit.packing.fits:
            yield from map(Unchecked, filter(None, [device_slots(fit.usage, demand.members, demand.nodes).doubt]))
    for members in (members for members in fit.members if members.devices):
        for claim in filter(None, (source.allocated for source in pod_claims(fit.index, members).sources)):
            if len(claim.status.reserved_for) + members.count > MOST_CONSUMERS:
                yield Unchecked(f"at most {MOST_CONSUMERS} pods can share its claim {claim.name}")
    if any(_is_overlooked(fit.index.origin, pod) for pod in fit.job.pods if pod.spec.resource_claims):
        yield Unchecked(
            "the resource claim controller has not made its pods' claims, for a reason that no object shows"
        )


def _is_overlooked(index: Index, pod: Pod) -> bool:
    """It has long lacked a claim, although the template is there and no quota counts claims."""
    snapshot, read = index.snapshot, index.snapshot.get(Pod, pod.name, pod.namespace)
    if (
        read is None
        or read.uid != pod.uid
        or read.bound
        or not index.older_than(pod.created, _GENERATED_WITHIN_SECONDS)
    ):
        return False
    if any(
        is_claim_quota(key) for quota in index.in_namespace(ResourceQuota, pod.namespace) for key in quota.spec.hard
    ):
        return False
    sources = claim_sources(snapshot, pod.namespace, read.spec, read)
    templates = [each.found for each in sources if isinstance(each.found, ResourceClaimTemplate)]
    return any(index.older_than(template.created, _GENERATED_WITHIN_SECONDS) for template in templates)
