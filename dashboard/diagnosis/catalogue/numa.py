"""Causes and findings that come from NUMA zones."""

from dashboard.diagnosis.catalogue.entry import CauseEntry, FindingEntry, Lesson, Party, Severity, Stage
from dashboard.diagnosis.verdict import Outlook

CAUSES: tuple[CauseEntry, ...] = (
    CauseEntry(
        code="numa/kubelet-rejected",
        title="Rejected by the kubelet",
        meaning="The scheduler bound a pod, and the node's kubelet then failed it because it could not align it.",
        detected="A pod is Failed with `TopologyAffinityError`, `SMTAlignmentError` or `UnexpectedAdmissionError`, "
        "no newer pod has taken its place and started, and too few others have started. "
        "All of one owner's rejected pods are one problem.",
        fix="Size the pod to one zone and to whole cores, free a zone, or schedule it with "
        "`NodeResourceTopologyMatch`. Then recreate the failed pods.",
        limits="The zones are those of now, not of the moment of rejection. The kubelet's policy options are not "
        "in any object.",
        stage=Stage.ZONES,
        outlook=None,
        party=Party.TENANT,
        lesson=Lesson.NUMA_ZONE,
    ),
    CauseEntry(
        code="cosched/topology-incomplete",
        title="Zones do not list a resource",
        meaning="The zone filter refuses every pod that asks for CPU, memory or huge pages that no zone lists.",
        detected="Each remaining node has policy `single-numa-node`, and none of its zones lists the resource.",
        fix="Set the kubelet's `cpuManagerPolicy: static` or `memoryManagerPolicy: Static`, and restart the exporter.",
        limits="An exporter's exclude list hides a resource in the same way, and is not read.",
        stage=Stage.ZONES,
        outlook=Outlook.STUCK,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="numa/pod-exceeds-zone",
        title="Pod larger than any zone",
        meaning="The pod must fit one NUMA zone, and would not even if the zones were empty.",
        detected="The scheduler's zone filter refuses each remaining node with `available` set to `allocatable`.",
        fix="Shrink the pod or split it into more pods, or change the Topology Manager's scope or policy.",
        limits="Checked only where the pod's scheduler runs the zone filter; elsewhere the kubelet rejects the pod.",
        stage=Stage.ZONES,
        outlook=Outlook.STUCK,
        party=Party.TENANT,
        lesson=Lesson.NUMA_ZONE,
    ),
    CauseEntry(
        code="cosched/topology-stale",
        title="Zone data is out of date",
        meaning="The scheduler judges a node by a NodeResourceTopology that no longer describes its pods.",
        detected="The pod fingerprint matches no set of the node's pods, and either the scheduler says `invalid node "
        "topology data`, or the zones count more in use than the pods hold and the job would fit them empty.",
        fix="Restart the topology exporter on that node.",
        limits="The object has no timestamp. A mismatch that lasts under a minute is normal and cures itself.",
        stage=Stage.ZONES,
        outlook=Outlook.STUCK,
        party=Party.PLATFORM,
    ),
    CauseEntry(
        code="numa/no-zone-free",
        title="No NUMA zone has room",
        meaning="Each pod must fit one NUMA zone, and too few zones have enough free, whatever the nodes have in all.",
        detected="No placement exists in which each pod passes the zone filter and then uses up its zone.",
        fix="Wait for, or move, pinned pods until a zone is free; or use smaller pods.",
        limits="No object says which zone a pod is on, so the blockers are the jobs that are pinned on those nodes.",
        stage=Stage.ZONES,
        outlook=None,
        party=Party.PLATFORM,
        lesson=Lesson.NUMA_ZONE,
    ),
    CauseEntry(
        code="cosched/topology-overreserved",
        title="Zone cache holds the gang back",
        meaning="The zones hold the gang, but the scheduler's cache lets too few waiting members onto each node.",
        detected="No placement exists with each member charged to every zone of its node "
        "(`cacheResyncPeriodSeconds`), or with one member per node (`discardReservedNodes`).",
        fix="Remove that argument from `NodeResourceTopologyMatch`, or add nodes.",
        limits="Needs the scheduler's ConfigMap. Without the cache, the kubelet may reject pods bound together.",
        stage=Stage.ZONES,
        outlook=None,
        party=Party.PLATFORM,
        lesson=Lesson.NUMA_ZONE,
    ),
)

FINDINGS: tuple[FindingEntry, ...] = (
    FindingEntry(
        code="config/numa-topology-missing",
        title="Node reports no zones",
        meaning="The scheduler's zone filter passes a node with no NodeResourceTopology unchecked.",
        detected="A worker has none, while a node with the same CPU and device capacity has one.",
        fix="Run the topology exporter on this node: check its DaemonSet's selector and tolerations.",
        limits="A node that has just joined has none until the exporter's first report.",
        severity=Severity.NOTICE,
    ),
    FindingEntry(
        code="config/numa-topology-stale",
        title="Zone data is out of date",
        meaning="The zones' figures were counted for other pods than the node has now.",
        detected="The pod fingerprint matches none of the sets of the node's pods that an exporter may count.",
        fix="If it lasts over a minute, check the topology exporter on this node.",
        limits="Needs all Pods. A pod recreated under the same name does not change the fingerprint, and an exporter "
        "that watches one namespace never matches.",
        severity=Severity.WARNING,
    ),
    FindingEntry(
        code="config/numa-policy-none",
        title="No NUMA alignment",
        meaning="The node has several zones, and nothing keeps a pod's CPUs, memory and devices together.",
        detected="The NodeResourceTopology has two or more zones, and policy `none` or no policy.",
        fix="If alignment is wanted, set the kubelet's `topologyManagerPolicy`.",
        limits="Many workloads do not need alignment.",
        severity=Severity.NOTICE,
        lesson=Lesson.NUMA_ZONE,
    ),
    FindingEntry(
        code="config/numa-policy-restricted",
        title="Policy that the scheduler ignores",
        meaning="The kubelet enforces `restricted`, and `NodeResourceTopologyMatch` filters only `single-numa-node`.",
        detected="The NodeResourceTopology has two or more zones and policy `restricted`.",
        fix="Set the kubelet's `topologyManagerPolicy` to `single-numa-node` or `best-effort`.",
        limits="Harmless where every pod takes a whole node.",
        severity=Severity.WARNING,
        lesson=Lesson.NUMA_ZONE,
    ),
    FindingEntry(
        code="config/numa-zones-imbalanced",
        title="Pods pack onto the first zone",
        meaning="The kubelet fills the lowest-numbered zone first. `scoringStrategy` chooses between nodes, not zones.",
        detected="Two or more pods hold exclusive CPUs, and the first zone's CPUs are at least 25 percentage points "
        "fuller than the idlest zone's.",
        fix="No scheduler setting balances zones. Size pods so that a zone holds few of them, request a device that "
        "only the wanted zone has, or accept the packing: it keeps a whole zone free for a large pod.",
        limits="The rule that only `MostAllocated` is supported belongs to kube-scheduler's topology-aware workload "
        "scheduling, which places gangs in racks and has no bearing on NUMA.",
        severity=Severity.NOTICE,
        lesson=Lesson.NUMA_ZONE,
    ),
    FindingEntry(
        code="config/numa-pod-not-aligned",
        title="Pod is not pinned",
        meaning="Only a Guaranteed pod's whole CPUs are aligned. Other pods' CPUs fill the node and show in no zone.",
        detected="A Running pod asks for 2 or more CPUs on a node that aligns, and holds no exclusive CPU.",
        fix="To pin it, set CPU and memory limits equal to the requests in every container, in whole CPUs.",
        limits="A pod that does not need alignment is fine as it is.",
        severity=Severity.NOTICE,
        lesson=Lesson.NUMA_ZONE,
    ),
)
