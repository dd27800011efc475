"""Pods that the scheduler bound and the kubelet then failed. However many copies there are, it is one problem."""

from collections.abc import Iterator, Sequence

from dashboard.diagnosis.codes import CauseType, Lesson, Party, Stage, Trait
from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.index import LONG_AGO, Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.profile import profile_of
from dashboard.diagnosis.numa import wording
from dashboard.diagnosis.numa.holders import zone_holders
from dashboard.diagnosis.numa.topologies import PLUGIN, demand_of, topologies
from dashboard.diagnosis.progress import unreplaced_rejections
from dashboard.diagnosis.verdict import Blockers, Need, Outcome, Outlook
from dashboard.model.pod import Pod
from dashboard.model.words import human, listed, number, plural
from dashboard.placement.numa.demand import NumaDemand
from dashboard.placement.numa.kubelet import admit, fewest_zones
from dashboard.placement.numa.refusal import Miss, Refusal, nearest_miss
from dashboard.placement.numa.topology import NodeTopology, Policy

_MISALIGNED, _SPLIT_CORE = "TopologyAffinityError", "SMTAlignmentError"


class KubeletRejection(Facts, frozen=True, kw_only=True):
    reason: str = ""
    node: str = ""


KUBELET_REJECTED = CauseType(
    code="numa/kubelet-rejected",
    title="Rejected by the kubelet",
    meaning="The scheduler bound a pod, and the node's kubelet then failed it because it could not align it.",
    detected="A pod is Failed with `TopologyAffinityError`, `SMTAlignmentError` or `UnexpectedAdmissionError`, "
    "no newer pod has taken its place and started, and too few others have started. "
    "All of one owner's rejected pods are one problem.",
    fix="Size the pod to one NUMA zone and to whole cores, free one, or schedule it with "
    "`NodeResourceTopologyMatch`. Then recreate the failed pods.",
    limits="The NUMA zones are those of now, not of the moment of rejection. The kubelet's policy options are not "
    "in any object.",
    stage=Stage.ZONES,
    outlook=None,
    party=Party.TENANT,
    lesson=Lesson.NUMA_ZONE,
    facts=KubeletRejection,
    traits=Trait.NO_PODS,
)


def kubelet_rejected(index: Index, job: Job) -> Iterator[Outcome]:
    rejected = unreplaced_rejections(job)
    if not rejected:
        return
    newest = max(rejected, key=lambda pod: pod.created or LONG_AGO)
    node, reason = newest.spec.node_name, newest.status.reason
    nodes = sorted({pod.spec.node_name for pod in rejected})
    topology = topologies(index).get(node) if reason == _MISALIGNED else None
    why, miss = _explain(newest, topology, demand_of(index, newest.spec))
    one_reason = all(pod.status.reason == reason for pod in rejected)
    yield KUBELET_REJECTED(
        KubeletRejection(reason=reason if one_reason else "", node=node if len(nodes) == 1 else ""),
        f"The kubelet on {listed(nodes)} rejected {plural(len(rejected), 'pod')} ({reason}): {why}.",
        blockers=zone_holders(index, frozenset(nodes), miss.resource, job) if miss else Blockers(),
        outlook=_outlook(index, job, newest, nodes),
        notes=tuple(filter(None, _notes(index, job, newest, topology, miss))),
        needs=(Need(miss.resource, f"NUMA zone {miss.zone} of {node}", miss.request, miss.has),) if miss else (),
    )


def _explain(pod: Pod, topology: NodeTopology | None, demand: NumaDemand) -> tuple[str, Miss | None]:
    said = pod.status.message.removeprefix("Pod was rejected: ").removeprefix("SMT Alignment Error: ").rstrip(".")
    if pod.status.reason == _SPLIT_CORE:
        return f'it hands out whole physical cores only, and says "{said}"', None
    if pod.status.reason != _MISALIGNED:
        return f'it says "{said}"', None
    if topology is None:
        return "it could not align the pod's CPUs, memory and devices on the node's NUMA zones", None
    refusal = admit(topology, demand, topology.available)
    if not isinstance(refusal, Refusal):
        return "it could not align the pod then, although the NUMA zones as now reported have room for it", None
    who = wording.subject(refusal.unit)
    asked = {r: refusal.unit.requests[r] for r in topology.resources if r in refusal.unit.requests}
    widths = {resource: fewest_zones(topology, resource, amount) for resource, amount in asked.items()}
    if topology.policy is Policy.RESTRICTED and max(widths.values()) > 1:
        if len(set(widths.values())) == 1:
            return (
                f"{who} needs {wording.shape(asked)} within {max(widths.values())} NUMA zones, and none are so free",
                None,
            )
        each = listed([f"{plural(widths[r], 'zone')} for {human(r, asked[r])}" for r in asked], most=len(asked))
        return f"policy restricted wants all resources on the same NUMA zones, but {who} needs {each}", None
    miss = nearest_miss([(pod.spec.node_name, refusal)])
    assert miss is not None  # a refusal of one zone's worth leaves every zone short of something
    has = f"{wording.best_zone(miss)} now has {number(miss.resource, miss.has)} free"
    return f"{who} needs {human(miss.resource, miss.request)} in one NUMA zone, and {has}", miss


def _notes(index: Index, job: Job, pod: Pod, topology: NodeTopology | None, miss: Miss | None) -> Iterator[str]:
    if miss:
        yield f"On {miss.node}, {wording.zone_by_zone(miss.refusal)}."
        yield wording.largest_fit(miss)
    if pod.status.reason == _SPLIT_CORE:
        yield "The CPU manager has full-pcpus-only set: ask for a multiple of the threads per core, usually 2."
    if topology:
        yield _why_it_was_bound(index, pod, topology)
    if _is_recreated(job):
        yield "Its owner makes a new pod for each one rejected, which may meet the same fate."
    else:
        yield "A rejected pod is never rescheduled, and nothing will replace it: recreate it after the fix."


def _why_it_was_bound(index: Index, pod: Pod, topology: NodeTopology) -> str:
    if topology.policy is Policy.RESTRICTED:
        return (
            "The scheduler bound it because it checks NUMA zones only under single-numa-node, never under restricted."
        )
    name = pod.spec.scheduler_name
    profile = profile_of(index, name)
    if profile is None:
        return ""
    if not profile.enables(PLUGIN):
        return f"{name} bound it without looking at NUMA zones: it does not enable {PLUGIN}."
    args = profile.args(PLUGIN)
    if args.cache_resync_period_seconds or args.discard_reserved_nodes:
        return ""
    return (
        f"{name} tests every pod against the NUMA zones as last reported, so pods placed together can claim the "
        "same room."
    )


def _is_recreated(job: Job) -> bool:
    return job.absent_owner is not None or any(not (owner.ended or owner.terminating) for owner in job.owners)


def _outlook(index: Index, job: Job, pod: Pod, nodes: Sequence[str]) -> Outlook:
    if pod.status.reason == _SPLIT_CORE or not _is_recreated(job):
        return Outlook.STUCK
    known = [topologies(index)[node] for node in nodes if node in topologies(index)]
    demand = demand_of(index, pod.spec)
    if any(not isinstance(admit(topology, demand, topology.allocatable), Refusal) for topology in known):
        return Outlook.WAITING
    return Outlook.STUCK if len(known) == len(nodes) else Outlook.UNKNOWN
