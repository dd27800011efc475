"""Problems in how nodes report and align their NUMA zones."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import FindingType, Lesson, Severity
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.nodefit.profile import profile_of
from dashboard.diagnosis.numa import wording
from dashboard.diagnosis.numa.topologies import PLUGIN, demand_of, freshness_of, overcount, pods_on, topologies
from dashboard.diagnosis.numa.zones import freshness_sentence, zone_use
from dashboard.diagnosis.verdict import Finding, Unchecked
from dashboard.model.core import Node
from dashboard.model.groups import NativeWorkload
from dashboard.model.meta import Object, make_ref
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.pod import Pod
from dashboard.model.qos import Qos, is_extended, pins_cpus, pod_qos
from dashboard.model.sentence import Mention, say
from dashboard.model.words import human, listed, plural
from dashboard.placement.fleet import CONTROL_PLANE
from dashboard.placement.numa.demand import WHOLE_CPU
from dashboard.placement.numa.freshness import Freshness
from dashboard.placement.numa.kubelet import KubeletAdmission, admit
from dashboard.placement.numa.topology import NodeTopology, Policy
from dashboard.placement.requests import pod_requests

_FAMILY = "config/numa-"
_IMBALANCE = Fraction(1, 4)
_WORTH_PINNING = 2 * WHOLE_CPU


NUMA_TOPOLOGY_MISSING = FindingType(
    code="config/numa-topology-missing",
    title="Node reports no NUMA zones",
    meaning="The scheduler's NUMA zone filter passes a node with no NodeResourceTopology unchecked.",
    detected="A worker has none, while a node with the same CPU and device capacity has one.",
    fix="Run the topology exporter on this node: check its DaemonSet's selector and tolerations.",
    limits="A node that has just joined has none until the exporter's first report.",
    severity=Severity.NOTICE,
)
NUMA_TOPOLOGY_STALE = FindingType(
    code="config/numa-topology-stale",
    title="NUMA zone data is out of date",
    meaning="The NUMA zones' figures were counted for other pods than the node has now.",
    detected="The pod fingerprint matches none of the sets of the node's pods that an exporter may count.",
    fix="If it lasts over a minute, check the topology exporter on this node.",
    limits="Needs all Pods. A pod recreated under the same name does not change the fingerprint, and an exporter "
    "that watches one namespace never matches.",
    severity=Severity.WARNING,
)
NUMA_POLICY_NONE = FindingType(
    code="config/numa-policy-none",
    title="No NUMA alignment",
    meaning="The node has several NUMA zones, and nothing keeps a pod's CPUs, memory and devices together.",
    detected="The NodeResourceTopology has two or more NUMA zones, and policy `none` or no policy.",
    fix="If alignment is wanted, set the kubelet's `topologyManagerPolicy`.",
    limits="Many workloads do not need alignment.",
    severity=Severity.NOTICE,
    lesson=Lesson.NUMA_ZONE,
)
NUMA_POLICY_RESTRICTED = FindingType(
    code="config/numa-policy-restricted",
    title="Policy that the scheduler ignores",
    meaning="The kubelet enforces `restricted`, and `NodeResourceTopologyMatch` filters only `single-numa-node`.",
    detected="The NodeResourceTopology has two or more NUMA zones and policy `restricted`.",
    fix="Set the kubelet's `topologyManagerPolicy` to `single-numa-node` or `best-effort`.",
    limits="Harmless where every pod takes a whole node.",
    severity=Severity.WARNING,
    lesson=Lesson.NUMA_ZONE,
)
NUMA_ZONES_IMBALANCED = FindingType(
    code="config/numa-zones-imbalanced",
    title="Pods pack onto the first NUMA zone",
    meaning="The kubelet fills the lowest-numbered NUMA zone first. `scoringStrategy` chooses between nodes, not "
    "zones.",
    detected="Two or more pods hold exclusive CPUs, and the first NUMA zone's CPUs are at least 25 percentage points "
    "fuller than the idlest NUMA zone's.",
    fix="No scheduler setting balances NUMA zones. Size pods so that each holds few of them, request a device that "
    "only the wanted one has, or accept the packing: it keeps a whole one free for a large pod.",
    limits="The rule that only `MostAllocated` is supported belongs to kube-scheduler's topology-aware workload "
    "scheduling, which places gangs in racks and has no bearing on NUMA.",
    severity=Severity.NOTICE,
    lesson=Lesson.NUMA_ZONE,
)
NUMA_POD_NOT_ALIGNED = FindingType(
    code="config/numa-pod-not-aligned",
    title="Pod is not pinned",
    meaning="Only a Guaranteed pod's whole CPUs are aligned. Other pods' CPUs fill the node and show in no NUMA zone.",
    detected="A Running pod asks for 2 or more CPUs on a node that aligns, and holds no exclusive CPU.",
    fix="To pin it, set CPU and memory limits equal to the requests in every container, in whole CPUs.",
    limits="A pod that does not need alignment is fine as it is.",
    severity=Severity.NOTICE,
    lesson=Lesson.NUMA_ZONE,
)


def findings(index: Index) -> Iterator[Finding | Unchecked]:
    snapshot = index.snapshot
    kinds = (NodeResourceTopology, Node, Pod) if topologies(index) else (NodeResourceTopology,)
    if (topologies(index) or snapshot.all(Node)) and (gap := unread(snapshot, "checking NUMA zones", *kinds)):
        yield gap
    if not topologies(index):
        return
    yield from _missing(index)
    for nrt in snapshot.all(NodeResourceTopology):
        topology = topologies(index)[nrt.name]
        yield from _stale(index, nrt)
        if len(topology.zones) > 1:
            yield from _policy(nrt, topology)
            yield from _imbalanced(index, nrt, topology)
    yield from _not_aligned(index)


def by_code(found: Iterable[Finding]) -> Mapping[str, Sequence[Finding]]:
    """Only the NUMA findings."""
    kinds = defaultdict(list)
    for finding in found:
        if finding.code.startswith(_FAMILY):
            kinds[finding.code].append(finding)
    return kinds


def findings_on(index: Index, node: str, found: Iterable[Finding]) -> list[Finding]:
    """The NUMA findings about the node, or about the jobs on it."""
    refs = {make_ref(kind.KIND, "", node) for kind in (Node, NodeResourceTopology)}
    for pod in pods_on(index, node):
        refs |= {pod.ref, *index.job_of(pod).refs}
    return [finding for finding in found if finding.code.startswith(_FAMILY) and finding.ref in refs]


def _missing(index: Index) -> Iterator[Finding]:
    nodes = index.snapshot.all(Node)
    reporting = defaultdict(list)
    for node in nodes:
        if node.name in topologies(index):
            reporting[_hardware(node)].append(node.name)
    for node in nodes:
        if CONTROL_PLANE in node.labels or not index.snapshot.lacks(NodeResourceTopology, node.name):
            continue
        if peers := reporting.get(_hardware(node)):
            yield NUMA_TOPOLOGY_MISSING(
                node,
                f"{node.name} has no NodeResourceTopology, unlike {plural(len(peers), 'node')} with the same hardware, "
                "so the scheduler sends pods there without checking its NUMA zones.",
                (f"With the same CPUs and devices, and reporting NUMA zones: {listed(peers)}.",),
            )


def _hardware(node: Node) -> Hashable:
    """Memory is left out: it varies within a pool."""
    return frozenset((r, q) for r, q in node.status.capacity.items() if q.nano and (r == "cpu" or is_extended(r)))


def _stale(index: Index, nrt: NodeResourceTopology) -> Iterator[Finding]:
    if freshness_of(index, nrt.name) is Freshness.STALE:
        extra = overcount(index, nrt.name)
        counts = (f"The NUMA zones count {wording.shape(extra)} in use that no pod holds.",) if extra else ()
        yield NUMA_TOPOLOGY_STALE(
            nrt,
            f"The NUMA zones of {nrt.name} were reported for other pods than it has now, so their figures are "
            "doubtful.",
            (freshness_sentence(index, nrt.name), *counts),
        )


def _policy(nrt: NodeResourceTopology, topology: NodeTopology) -> Iterator[Finding]:
    if topology.policy is Policy.NONE:
        yield NUMA_POLICY_NONE(
            nrt,
            f"{nrt.name} has {len(topology.zones)} NUMA zones and Topology Manager policy none, "
            "so a pod's CPUs, memory and devices can come from different NUMA zones.",
        )
    if topology.policy is Policy.RESTRICTED:
        yield NUMA_POLICY_RESTRICTED(
            nrt,
            f"{nrt.name} has Topology Manager policy restricted, which its kubelet enforces and the scheduler's "
            "NUMA zone filter does not check, so pods can be bound there and then fail with TopologyAffinityError.",
        )


def _imbalanced(index: Index, nrt: NodeResourceTopology, topology: NodeTopology) -> Iterator[Finding]:
    zones = [zone for zone in topology.zones if zone.allocatable.get("cpu", 0) > 0]
    if topology.policy is Policy.NONE or len(zones) < 2 or freshness_of(index, nrt.name) is Freshness.STALE:
        return
    shares = [Fraction(zone.used("cpu"), zone.allocatable["cpu"]) for zone in zones]
    if shares[0] - min(shares) < _IMBALANCE:
        return
    pinned = [pod for pod in pods_on(index, nrt.name) if pod.status.phase == "Running" and pins_cpus(pod)]
    if len(pinned) > 1:
        lowest, idlest = zones[0], zones[shares.index(min(shares))]
        names = listed([Mention(pod.ref, pod.name) for pod in pinned])
        yield NUMA_ZONES_IMBALANCED(
            nrt,
            f"On {nrt.name}, NUMA zone {lowest.name} has {zone_use(lowest, 'cpu')} in use and {idlest.name} has "
            f"{zone_use(idlest, 'cpu')}, as designed: the scheduler picks only the node, and the kubelet then takes "
            "the lowest-numbered NUMA zone that fits.",
            (
                say(f"{plural(len(pinned), 'pod')} hold exclusive CPUs there: ", names, "."),
                _strategy(index, pinned),
                *_next_pods(index, topology, pinned[-1]),
            ),
        )


def _strategy(index: Index, pods: Sequence[Pod]) -> str:
    for name in sorted({pod.spec.scheduler_name for pod in pods}):
        if (profile := profile_of(index, name)) and profile.enables(PLUGIN):
            strategy = profile.args(PLUGIN).scoring_strategy.type or "LeastAllocated"
            return (
                f"The scoringStrategy of {name}, {strategy}, ranks nodes. It has no say in the NUMA zone within a node."
            )
    return (
        "A scheduler's scoringStrategy, such as LeastAllocated, ranks nodes. It has no say in the NUMA zone within "
        "a node."
    )


def _next_pods(index: Index, topology: NodeTopology, pod: Pod) -> Iterator[str]:
    """Plays the kubelet's rule forward until it first leaves the lowest zone."""
    demand, free, lowest = demand_of(index, pod.spec), topology.available, topology.zones[0].name
    like = say("like ", Mention(pod.ref, pod.name), f" ({human('cpu', demand.pinned.requests.get('cpu', 0))})")
    more = 0
    while isinstance(admission := admit(topology, demand, free), KubeletAdmission) and admission.free != free:
        if elsewhere := [zone for choice in admission.choices for zone in choice.zones if zone != lowest]:
            if more:
                yield say(f"{lowest} takes {plural(more, 'more pod')} ", like, f" before {elsewhere[0]} gets one.")
            else:
                yield say(f"{lowest} has no room for another pod ", like, f", so the next goes to {elsewhere[0]}.")
            return
        free, more = admission.free, more + 1


def _not_aligned(index: Index) -> Iterator[Finding]:
    by_subject: dict[str, tuple[Object, list[Pod]]] = {}
    for node, topology in topologies(index).items():
        if topology.policy is Policy.NONE or len(topology.zones) < 2:
            continue
        for pod in pods_on(index, node):
            if pod.status.phase == "Running" and not pins_cpus(pod) and _cpus(pod) >= _WORTH_PINNING:
                group = index.job_of(pod).group
                subject: Object = pod if group is None or isinstance(group, NativeWorkload) else group
                by_subject.setdefault(subject.ref, (subject, []))[1].append(pod)
    for subject, pods in by_subject.values():
        first = pods[0]
        qos = pod_qos(first)
        why = "asks for no whole number of CPUs in any container" if qos is Qos.GUARANTEED else f"is {qos}"
        others = f" ({plural(len(pods), 'pod')} of {subject.name} are like this)" if len(pods) > 1 else ""
        yield NUMA_POD_NOT_ALIGNED(
            subject,
            f"Pod {first.name} {why}, so its {human('cpu', _cpus(first))} on {first.spec.node_name} are shared "
            f"across NUMA zones and counted in none{others}.",
        )


def _cpus(pod: Pod) -> int:
    return pod_requests(pod).get("cpu", 0)
