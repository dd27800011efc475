"""Quota set against the hardware, which Kueue itself never looks at."""

from collections.abc import Iterator

from dashboard.diagnosis.admission import tolerates_devices
from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import FindingType, Lesson, Severity
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.nodefit.autoscalers.pools import unread_pools
from dashboard.diagnosis.schedulers.kueue.growth import can_get_its_nodes
from dashboard.diagnosis.schedulers.kueue.quotas import hardware, worker_flavors
from dashboard.diagnosis.schedulers.kueue.state import allocatable_by_node, pool_of, tree_of
from dashboard.diagnosis.verdict import Finding, Unchecked
from dashboard.model.core import Node
from dashboard.model.kueue import ResourceFlavor
from dashboard.model.quantity import format_quantity, is_cpu
from dashboard.model.words import human, listed, number, plural
from dashboard.placement.fleet import deliberate_taints
from dashboard.placement.matching import untolerated
from dashboard.quota.kueue.tree import Pair

_FAR_BELOW = 10
_UNLESS_IT_GROWS = (
    "It is not raised where the flavor's pools may grow to its quota, or a ProvisioningRequest check adds its nodes. "
    "Nor is it where Karpenter is there and its NodePools were not read. An autoscaler that leaves no object goes "
    "unseen. A MultiKueue queue's quota describes its workers, and is left out."
)


QUOTA_FAR_BELOW_CAPACITY = FindingType(
    code="config/quota-far-below-capacity",
    title="Quota is far below the hardware",
    meaning=(
        "Jobs are refused while most of the flavor's nodes stand idle. Often the quota was written as a number "
        "of nodes."
    ),
    detected="All nominal quota for a flavor and resource is at most a tenth of what its nodes can allocate.",
    fix="Raise `nominalQuota`. For `cpu` it counts cores.",
    limits="The threshold is queuelens's own. The nodes may be meant for work outside Kueue.",
    lesson=Lesson.QUOTA_IS_NOT_HARDWARE,
    severity=Severity.WARNING,
)
QUOTA_EXCEEDS_CAPACITY = FindingType(
    code="config/quota-exceeds-capacity",
    title="Quota is above the hardware",
    meaning="Kueue can admit more than the nodes hold, and such jobs then sit with pending pods.",
    detected=(
        "All nominal quota for a flavor and resource is above what its nodes can allocate, for a resource that "
        "some node offers."
    ),
    fix="Lower the quota, add nodes, raise the pool's limit, or use topology-aware scheduling or provisioning.",
    limits=_UNLESS_IT_GROWS,
    lesson=Lesson.QUOTA_IS_NOT_HARDWARE,
    severity=Severity.WARNING,
)
FLAVOR_MATCHES_NO_NODE = FindingType(
    code="config/flavor-matches-no-node",
    title="Flavor matches no node",
    meaning="Jobs admitted on this flavor get a node selector that nothing satisfies.",
    detected="The flavor has quota, and no node has all its `nodeLabels`.",
    fix="Correct the flavor's labels or the nodes'.",
    limits=_UNLESS_IT_GROWS,
    lesson=Lesson.QUOTA_IS_NOT_HARDWARE,
    severity=Severity.WARNING,
)
FLAVOR_TAINT_UNDECLARED = FindingType(
    code="config/flavor-taint-undeclared",
    title="Flavor's nodes have an undeclared taint",
    meaning=(
        "Kueue admits jobs on the flavor, and their pods cannot be scheduled unless they tolerate the taint themselves."
    ),
    detected=(
        "Each of its nodes has a `NoSchedule` or `NoExecute` taint that is in neither its `nodeTaints` nor its "
        "`tolerations`."
    ),
    fix=(
        "Add a toleration to the flavor so that every job gets it, or list the taint so that only jobs which "
        "tolerate it are admitted."
    ),
    limits=(
        "A webhook may add the toleration. The taints of cordoned or unready nodes count "
        "too: restore such nodes, rather than tolerate them."
    ),
    severity=Severity.WARNING,
)


def capacity_findings(index: Index) -> Iterator[Finding | Unchecked]:
    if all(pair.flavor in worker_flavors(index) for pair in hardware(index)):
        return
    if unchecked := unread(index.snapshot, "comparing quota with the hardware", Node, ResourceFlavor):
        yield unchecked
    with_quota = {pair.flavor for pair, row in hardware(index).items() if row.local_quota}
    for flavor in (each for each in index.snapshot.all(ResourceFlavor) if each.name not in worker_flavors(index)):
        pool = pool_of(index, flavor.name)
        if pool and pool.nodes:
            yield from _unless_it_grows(index, flavor, list(_exceeds_capacity(index, flavor)))
            yield from _taint_undeclared(index, flavor, pool.nodes)
        elif pool and flavor.name in with_quota:
            yield from _unless_it_grows(index, flavor, [_matches_no_node(index, flavor)])
    yield from _far_below(index)


def _unless_it_grows(index: Index, flavor: ResourceFlavor, found: list[Finding]) -> Iterator[Finding | Unchecked]:
    if not found or can_get_its_nodes(index, flavor):
        return
    if clause := unread_pools(index):
        yield Unchecked(f"flavor {flavor.name} has more quota than nodes, which an autoscaler may add: {clause}")
    else:
        yield from found


@per_index
def far_below_capacity(index: Index, pair: Pair) -> str:
    """A sentence if all quota on the pair is at most a tenth of what the flavor's Nodes hold, else empty."""
    row, resource = hardware(index).get(pair), pair.resource
    if not row or not row.nodes or row.on_workers or resource == "pods":
        return ""
    if not 0 < row.quota * _FAR_BELOW <= (row.allocatable or 0):
        return ""
    holds = human(resource, row.allocatable or 0)
    if row.quota == row.nodes * (1000 if is_cpu(resource) else 1):
        counts = "cores" if is_cpu(resource) else "devices"
        return (
            f"The {resource} quota of {number(resource, row.quota)} on flavor {pair.flavor} equals its node count, "
            f"but quota counts {counts}, not nodes: those nodes hold {holds}."
        )
    return (
        f"All quota on flavor {pair.flavor} comes to {human(resource, row.quota)}, at most a tenth of the "
        f"{holds} on its {plural(row.nodes, 'node')}."
    )


def _far_below(index: Index) -> Iterator[Finding]:
    for member in tree_of(index).members:
        pairs = [pair for pair, limits in member.quotas.items() if limits.nominal and far_below_capacity(index, pair)]
        if pairs and member.object:
            first, *others = (far_below_capacity(index, pair) for pair in pairs)
            row = hardware(index)[pairs[0]]
            whole = member.limits(pairs[0]).nominal + (row.allocatable or 0) - row.quota
            whole -= whole % 1000 if is_cpu(row.resource) else 0
            fix = (
                f"To use all of those nodes, raise the nominalQuota of {row.resource} on {row.flavor} to about "
                f"{format_quantity(row.resource, whole)}, less what DaemonSets and pods outside Kueue request."
            )
            evidence = (*others, "The threshold of one tenth is queuelens's own; Kueue never looks at the nodes.")
            yield QUOTA_FAR_BELOW_CAPACITY(member.object, first, evidence, fix)


def _exceeds_capacity(index: Index, flavor: ResourceFlavor) -> Iterator[Finding]:
    sentences = [
        f"Flavor {flavor.name} has quota for {human(row.resource, row.local_quota)}, but "
        f"its {plural(row.nodes or 0, 'node')} can hold only {number(row.resource, row.allocatable or 0)}, "
        "so admitted jobs may find no room."
        for row in hardware(index).values()
        if row.flavor == flavor.name and row.local_quota > (row.allocatable or 0) and row.resource in _offered(index)
    ]
    if sentences:
        yield QUOTA_EXCEEDS_CAPACITY(flavor, sentences[0], tuple(sentences[1:]))


@per_index
def _offered(index: Index) -> set[str]:
    return {resource for node in allocatable_by_node(index).values() for resource, amount in node.items() if amount}


def _matches_no_node(index: Index, flavor: ResourceFlavor) -> Finding:
    labels = flavor.spec.node_labels
    evidence = []
    for key, value in labels.items():
        seen = sorted({node.labels[key] for node in index.snapshot.all(Node) if key in node.labels})
        if value not in seen:
            evidence.append(f"Nodes have {key} set to {listed(seen, 5)}." if seen else f"No node has the label {key}.")
    wanted = ", ".join(f"{key}={value}" for key, value in labels.items())
    lack = f"no node has its labels ({wanted})" if labels else "the cluster has no nodes"
    summary = f"Flavor {flavor.name} has quota, but {lack}, so jobs admitted on it cannot start until one appears."
    return FLAVOR_MATCHES_NO_NODE(flavor, summary, tuple(evidence))


def _taint_undeclared(index: Index, flavor: ResourceFlavor, nodes: tuple[Node, ...]) -> Iterator[Finding]:
    first = outage = None
    for node in nodes:
        deliberate = deliberate_taints(node)
        unlisted = (taint for taint in (*deliberate, *node.spec.taints) if taint not in flavor.spec.node_taints)
        if tolerates_devices(index):
            unlisted = (taint for taint in unlisted if taint.key not in node.status.allocatable)
        taint = untolerated(flavor.spec.tolerations, unlisted)
        if taint is None:
            return
        if taint in deliberate:
            first = first or taint
        else:
            outage = outage or taint
    yield FLAVOR_TAINT_UNDECLARED(
        flavor,
        f"Every node of flavor {flavor.name} has a taint that the flavor does not mention ({first or outage}), "
        "so Kueue admits jobs whose pods cannot be scheduled.",
        fix=f"Add a toleration for {first} to the flavor's tolerations, or list the taint in its nodeTaints."
        if first
        else "Uncordon or restore its nodes: that taint marks a node as out of service.",
    )
