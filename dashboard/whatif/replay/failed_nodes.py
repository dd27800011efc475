"""What Kueue does for an admitted job that loses a node of its topology assignment: replace it, or evict the job."""

from collections import Counter

from msgspec.structs import replace

from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.nodes import fleet
from dashboard.diagnosis.schedulers.kueue.case import KueueCase, case_of
from dashboard.diagnosis.schedulers.kueue.node_fit import flavored
from dashboard.diagnosis.schedulers.kueue.topology.placing import assignments, first_misfit
from dashboard.diagnosis.schedulers.kueue.topology.replacement import replacements
from dashboard.diagnosis.schedulers.kueue.topology.usage import Assignments, nodes_of, reserved_usage
from dashboard.model.core import Node
from dashboard.model.kueue import TOPOLOGY_GATE, TopologyAssignment, TopologyDomain, Workload
from dashboard.model.meta import Named
from dashboard.placement.kueue.domains import HOSTNAME
from dashboard.whatif.replay.topology import pinned
from dashboard.whatif.replay.workloads import evict
from dashboard.whatif.replay.world import World


def replace_failed_nodes(world: World) -> None:
    """One job after another, so that two do not get the same spare node."""
    if not world.snapshot.complete(Node):
        return
    placed = [
        j.id for j in world.index.pending if j.workload and j.workload.admitted and j.workload.topology_assignments
    ]
    for job in filter(None, (world.index.find(each) for each in placed)):
        case = case_of(world.index, job)
        known = case.workload.unhealthy_nodes
        if failed := list(dict.fromkeys((*known, *_failed(world, case)))):
            _handle(world, case, failed, is_new=not known)
            world.commit()


def _failed(world: World, case: KueueCase) -> list[str]:
    """Mirrors Kueue v0.19.2 `getWorkloadStatus`. Kueue has had its chance with the nodes that the Edit left alone."""
    gates, nodes, before = case.settings.gates, fleet(world.index), world.report.snapshot
    if not gates["TASFailedNodeReplacement"] or nodes is fleet(world.report.index):
        return []
    running = {pod.spec.node_name for pod in case.job.pods if pod.holds_room}
    failed = []
    for sized in case.sized:
        assignment = case.workload.topology_assignments.get(sized.pod_set.name, TopologyAssignment())
        spec = flavored(world.index, sized.pod_set.template, sized.flavors).spec
        untainted = nodes.in_service(spec) & nodes.tolerated(spec)
        for domain in assignment.all_domains if assignment.levels[-1:] == (HOSTNAME,) else ():
            name = min(nodes_of(nodes, assignment, domain), default=domain.values[-1])
            node = nodes.nodes.get(name)
            down = node is None or any(each.type == "Ready" and each.status != "True" for each in node.conditions)
            tainted = gates["TASReplaceNodeOnNodeTaints"] and name not in untainted
            if (down or tainted) and name not in running and node is not before.get(Node, name):
                failed.append(domain.values[-1])
    return failed


def _handle(world: World, case: KueueCase, failed: list[str], *, is_new: bool) -> None:
    job, workload, usage = case.job, case.workload, reserved_usage(world.index)
    lost = replacements(case, failed[0])
    gangs = [each.placing for each in lost]
    if lost and not failed[1:] and not any(each.stale for each in lost) and not first_misfit(usage, gangs):
        _rewrite(world, job, _repaired(workload, failed[0], assignments(usage, gangs)), failed)
    # A Workload that was read with a failed node shows that Kueue does not fail fast, whatever its settings say.
    elif failed[1:] or (is_new and case.settings.gates["TASFailedNodeReplacementFailFast"]):
        evict(world, job)
        world.wake(world.index.pending)
    elif is_new:
        marked = replace(workload.status, unhealthy_nodes=(Named(failed[0]),))
        _rewrite(world, job, replace(workload, status=marked), failed)


def _repaired(workload: Workload, node: str, added: Assignments) -> Workload:
    admission = workload.status.admission
    assert admission is not None
    parts = []
    for each in admission.pod_set_assignments:
        if each.topology_assignment and each.name in added:
            pods: Counter[tuple[str, ...]] = Counter()
            for domain in (*each.topology_assignment.all_domains, *added[each.name].all_domains):
                pods[domain.values] += 0 if domain.values[-1:] == (node,) else domain.count
            domains = tuple(TopologyDomain(values, count) for values, count in pods.items() if count)
            parts.append(
                replace(each, topology_assignment=TopologyAssignment(each.topology_assignment.levels, domains))
            )
        else:
            parts.append(each)
    admission = replace(admission, pod_set_assignments=tuple(parts))
    return replace(workload, status=replace(workload.status, admission=admission, unhealthy_nodes=()))


def _rewrite(world: World, job: Job, workload: Workload, failed: list[str]) -> None:
    """Kueue fails the pods that wait for the lost node, and their owner makes new ones. Here they are pinned anew."""
    waiting = [
        replace(pod, spec=replace(pod.spec, node_selector={k: v for k, v in selector.items() if k != HOSTNAME}))
        for pod in job.pods
        for selector in [pod.spec.node_selector]
        if not (pod.bound or pod.finished)
        and (Named(TOPOLOGY_GATE) in pod.spec.scheduling_gates or selector.get(HOSTNAME) in failed)
    ]
    world.put(workload, *pinned(job, workload, waiting))
