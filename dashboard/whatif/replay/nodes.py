"""The nodes and zones as one round of binding fills them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice, permutations

from msgspec.structs import replace as replace_fields

from dashboard.diagnosis.gang.members import counts
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.nodes import node_usage, usage_seen_by
from dashboard.diagnosis.numa.rejected import KUBELET_REJECTED
from dashboard.diagnosis.numa.topologies import demand_of, topologies
from dashboard.diagnosis.numa.zone_fit import zone_fit_applies
from dashboard.diagnosis.roles import role_of
from dashboard.model.meta import Condition
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.pod import Pod, PodStatus
from dashboard.placement.numa.kubelet import admit_in_turn
from dashboard.placement.numa.topology import Free, NodeTopology, Policy
from dashboard.placement.packing import Packing
from dashboard.placement.requests import Members, pod_requests, spec_requests
from dashboard.placement.usage import NodeUsage, Occupant
from dashboard.whatif.replay.claims import with_claims
from dashboard.whatif.replay.exporter import exported
from dashboard.whatif.replay.world import World, work_of_packing

_ORDERS_TRIED = 24


class Room:
    def __init__(self, world: World) -> None:
        self.world = world
        self.index = world.index
        self.bound: list[Occupant] = []
        self._zones: Mapping[str, NodeTopology] | None = None
        self._usage: dict[NodeUsage, tuple[int, NodeUsage]] = {}

    def usage(self, job: Job | None = None) -> NodeUsage:
        """What the job sees on the nodes, with the pods bound in this round."""
        base = usage_seen_by(self.index, job) if job else node_usage(self.index)
        counted, usage = self._usage.get(base, (0, base))
        self._usage[base] = len(self.bound), usage.changed(add=self.bound[counted:])
        return self._usage[base][1]

    def packing(self, job: Job, members: Sequence[Members]) -> Packing:
        """As its scheduler would place them."""
        fit = NodeFit(self.index, job, members, usage=self.usage(job))
        return self.index.binder_of(job).place(fit, self._zones)

    def bind(self, job: Job, packing: Packing) -> list[Pod] | None:
        """The job's pods, now running. None if some are not there to bind, or if a kubelet might reject one."""
        self.world.work += work_of_packing(self.index)
        assigned = _assigned(job, packing)
        claimed = with_claims(self.index, self.usage(job), packing, assigned) if assigned else None
        zones = self._admitted(job, packing) if claimed else None
        if claimed is None or zones is None:
            return None
        occupants, claims = claimed
        pods = [occupant.pod for occupant in occupants if occupant.pod]
        if zones:
            known = self._zones or topologies(self.index)
            self._zones = {**known, **{node: known[node].having(free) for node, free in zones.items()}}
        for node, free in zones.items():
            if nrt := self.index.snapshot.get(NodeResourceTopology, node):
                self.world.put(exported(nrt, free))
        self.bound += occupants
        self.world.put(*pods, *claims)
        self.world.moved.append(job)
        if packing.fits and (workload := job.workload):
            conditions = (*(c for c in workload.conditions if c.type != "PodsReady"), Condition("PodsReady", "True"))
            self.world.put(replace_fields(workload, status=replace_fields(workload.status, conditions=conditions)))
        return pods

    def _admitted(self, job: Job, packing: Packing) -> dict[str, Free] | None:
        """The zones of each node once its kubelet has taken the pods."""
        known = self._zones or topologies(self.index)
        zones: dict[str, Free] = {}
        for node in {node for nodes in packing.placement.values() for node in nodes} & known.keys():
            arrivals = [replace(m, count=nodes[node]) for m, nodes in packing.placement.items() if nodes.get(node)]
            orders = islice(permutations(arrivals), _ORDERS_TRIED)
            free = next(filter(None, (self._after(known[node], order) for order in orders)), None)
            if free is None and known[node].zones:
                self.world.cannot_tell(job, f"the kubelet on {node} would reject a pod that it cannot align")
                return None
            zones[node] = free or ()
        if known and (node := self._risky_node(job, list(packing.placement), known)):
            self.world.cannot_tell(job, f"its scheduler may pick {node}, whose kubelet would reject the pod")
            return None
        return zones

    def _after(self, topology: NodeTopology, arrivals: Iterable[Members]) -> Free | None:
        demands = [demand for m in arrivals for demand in [demand_of(self.index, m.spec)] * m.count]
        taken, free = admit_in_turn(topology, demands)
        return free if taken == len(demands) else None

    def _risky_node(self, job: Job, members: Sequence[Members], known: Mapping[str, NodeTopology]) -> str:
        """One with room that the scheduler does not rule out, though its kubelet would."""
        filtered = Policy.SINGLE_NUMA_NODE if zone_fit_applies(self.index, job) else None
        # The filter tests each pod alone. A gang that has crowded a node before is taken to do so again.
        crowds = KUBELET_REJECTED in self.world.history(job)[1]
        fit = NodeFit(self.index, job, members, usage=self.usage(job))
        for demand in fit.demands:
            for node, slots in fit.usage.slots(demand.nodes, demand.members.requests).items():
                zones = known.get(node)
                if zones is None or not zones.zones or not zones.policy.rejects:
                    continue
                if zones.policy is not filtered or crowds:
                    sizes = (1, min(slots, demand.members.count) if crowds else 1)
                    one, all_ = (self._after(zones, [replace(demand.members, count=size)]) for size in sizes)
                    if all_ is None and (one is not None or zones.policy is not filtered):
                        return node
        return ""


def _assigned(job: Job, packing: Packing) -> list[tuple[Members, Pod]] | None:
    waiting = [pod for pod in job.pods if not pod.bound and counts(pod) and not pod.spec.scheduling_gates]
    left = {pod.name: (pod, (role_of(pod), pod_requests(pod), pod.spec.resource_claims)) for pod in waiting}
    bound = []
    for members, nodes in packing.placement.items():
        asked = spec_requests(members.spec) if members.devices else members.requests
        alike = [pod for pod, shape in left.values() if shape == (members.role, asked, members.spec.resource_claims)]
        # Pods of one role and size can still differ in where they may run.
        alike.sort(key=lambda pod: pod.spec != members.spec)
        places = [node for node, count in nodes.items() for _ in range(count)]
        if len(alike) < len(places):
            return None
        for pod, node in zip(alike, places, strict=False):
            del left[pod.name]
            status = PodStatus(
                phase="Running",
                qos_class=pod.status.qos_class,
                resource_claim_statuses=pod.status.resource_claim_statuses,
            )
            bound.append((members, replace_fields(pod, spec=replace_fields(pod.spec, node_name=node), status=status)))
    return bound
