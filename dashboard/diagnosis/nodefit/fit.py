"""One job's pods against the nodes. Every scheduler's checks ask their questions of this."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property

from msgspec import structs

from dashboard.diagnosis.gang.members import admitted_flavors
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.devices.needs import pod_claims, with_devices
from dashboard.diagnosis.nodefit.nodes import emptied_usage, fleet, node_usage, occupants_of, usage_seen_by
from dashboard.diagnosis.nodefit.volumes import claims_for, volume_reach
from dashboard.diagnosis.verdict import Cause, FunnelStep, Outcome, Outlook
from dashboard.model.codec import to_json
from dashboard.model.core import LimitRange, Node, ResourceQuota
from dashboard.model.devices import ResourceClaim
from dashboard.model.groups import ElasticQuota, NativePodGroup
from dashboard.model.pod import Pod, PodSpec
from dashboard.placement.fleet import NONE, Nodes
from dashboard.placement.funnel import Filter, Funnel, narrow
from dashboard.placement.packing import Demand, Holds, Packing, pack, pack_in_one
from dashboard.placement.requests import Members
from dashboard.placement.targets import AffinityTarget, shunning
from dashboard.placement.usage import NodeUsage, Occupant


class NodeFit:
    """Each answer is worked out when first asked for."""

    def __init__(
        self,
        index: Index,
        job: Job,
        members: Sequence[Members],
        flavor_of: Mapping[str, str] | None = None,
        usage: NodeUsage | None = None,
    ) -> None:
        """`flavor_of` names the Kueue flavor that adds each selector key, and `usage` is for a replay.

        By default they are those of the job's admission and of the Snapshot.
        """
        self.index = index
        self.job = job
        self.members = tuple(with_devices(index, each) for each in members if each.count > 0)
        self.fleet = fleet(index)
        self._flavor_of = flavor_of
        self._usage = usage

    @cached_property
    def usage(self) -> NodeUsage:
        return self._usage or usage_seen_by(self.index, self.job)

    @cached_property
    def emptied(self) -> NodeUsage:
        """With every other job gone, but for a trace of the pods that its own must run beside."""
        own = (o for o in occupants_of(self.index, self.job) if o.pod and not o.pod.terminating)
        return emptied_usage(self.index).changed(add=(*own, *self._neighbours()))

    @cached_property
    def flavor_of(self) -> Mapping[str, str]:
        if self._flavor_of is not None:
            return self._flavor_of
        assigned = admitted_flavors(self.index, self.job.workload).values()
        return {key: flavor.name for flavors in assigned for flavor in flavors for key in flavor.spec.node_labels}

    @cached_property
    def funnels(self) -> Mapping[Members, Funnel]:
        return {m: narrow(self.fleet, m, volume_reach(self.index, m)) for m in self.members}

    @cached_property
    def demands(self) -> Sequence[Demand]:
        """Each shape with its eligible nodes. Whatever leaves it no node at all is taken to be mended."""
        return [Demand(_mended(members, funnel), funnel.eligible) for members, funnel in self.funnels.items()]

    @property
    def eligible(self) -> Nodes:
        return union([demand.nodes for demand in self.demands])

    @cached_property
    def confined_by(self) -> tuple[str, ...]:
        """The node labels on which the whole gang must agree, the widest domain first."""
        group = self.job.group
        topology = group.spec.scheduling_constraints.topology if isinstance(group, NativePodGroup) else ()
        return tuple(each.key for each in topology[:1])

    @cached_property
    def packing(self) -> Packing:
        return self.pack(self.usage)

    @cached_property
    def has_room(self) -> bool | None:
        """Whether the pods can be placed as things stand, zones aside. None where that cannot be told."""
        if not self.index.snapshot.complete(Node):
            return None
        claims = [state for m in self.members for state in claims_for(self.index, m).values()]
        if any(funnel.blocked for funnel in self.funnels.values()) or any(state.problem for state in claims):
            return False
        return self.would_have_room

    @cached_property
    def would_have_room(self) -> bool | None:
        """`has_room` once the selector, taint, outage or claim that leaves a pod no node is mended."""
        snapshot = self.index.snapshot
        if not snapshot.complete(Node):
            return None
        if any(_mended(members, funnel) is not members for members, funnel in self.funnels.items()):
            return False
        if any(isinstance(fault, Cause) for fault in self.claim_faults):
            return False
        if not snapshot.complete(Pod):
            return False if snapshot.known(Pod) and pack(self.usage, self.demands, rules=False).impossible else None
        if self.packing.impossible:
            return False
        return True if self.packing.fits and self._knows_its_devices else None

    @cached_property
    def claim_faults(self) -> Sequence[Outcome]:
        """Why some of the pods' claims are left out of the packing."""
        return [
            fault for members in self.members if members.devices for fault in pod_claims(self.index, members).faults
        ]

    @property
    def _knows_its_devices(self) -> bool:
        claiming = any(members.devices for members in self.members)
        return not claiming or (not self.claim_faults and self.index.snapshot.complete(ResourceClaim))

    def pack(self, usage: NodeUsage, holds: Holds | None = None) -> Packing:
        """Under every rule of the pods and of their group."""
        if not self.confined_by:
            return pack(usage, self.demands, holds=holds)
        domains = self.fleet.nested_domains(self.confined_by)
        labelled = self.fleet.domain_of(self.confined_by)
        settled = {labelled[o.node] for o in occupants_of(self.index, self.job) if o.node in labelled}
        return pack_in_one(usage, self.demands, [domains[value] for value in sorted(settled or domains)], holds=holds)

    def shape(self, checks: Callable[["NodeFit"], Iterable[Outcome]]) -> "Shape":
        return Shape((checks, *self._shape()), checks, (self.job, self.members, self._flavor_of, self._usage))

    def _neighbours(self) -> Iterator[Occupant]:
        for members in self.members:
            for term in members.spec.affinity.pod_affinity.required:
                target = AffinityTarget.of(term, members.namespace, members.labels)
                if not target.among(self.usage, self.members):
                    found = {occupant.node: occupant for occupant in target.found(self.usage)}
                    yield from (Occupant(o.node, o.namespace, o.labels, PodSpec(), {}) for o in found.values())

    def _shape(self) -> Iterator[Hashable]:
        """Teams submit the same shapes, so a job's namespace and labels count only where some rule reads them."""
        index, job, namespace = self.index, self.job, self.job.namespace
        yield self._usage, self.confined_by, *self.flavor_of.items()
        yield job.scheduler_name, index.binder_of(job).queue(index, job), job.membership, id(job.group), job.priority
        yield job if any(pod.bound for pod in job.pods) else bool(job.pods)
        if job.membership or _may_have_limits(index, namespace):
            yield namespace
        for members in self.members:
            spec, affinity = members.spec, members.spec.affinity
            yield members.role, members.count, to_json(_without_images(spec))
            if (
                affinity.pod_affinity.required
                or affinity.pod_anti_affinity.required
                or spec.topology_spread_constraints
            ):
                yield namespace, to_json(members.template.metadata)
            elif claims_for(index, members):
                yield namespace
            if need := members.devices:
                private = need.pins or not need.whole or any(claim.shared for claim in need.claims)
                yield need, private and namespace, bool(job.pods) and job
            yield _shunned_by(index, members) if _has_shunners(index) else ()

    def narrowed(self, demands: Sequence[Demand]) -> "NodeFit":
        """The same job on fewer nodes. `demands` are in the order of its own."""
        fit = copy(self)
        for answer in ("packing", "has_room", "would_have_room"):
            vars(fit).pop(answer, None)
        fit.demands = demands
        return fit

    def outlook(self, passes_when_emptied: bool) -> Outlook:
        return Outlook.WAITING if passes_when_emptied else Outlook.STUCK

    def funnel_steps(self, members: Members, until: Filter | None = None) -> tuple[FunnelStep, ...]:
        """How one of `self.members` narrows the nodes. Steps that drop none are left out."""
        steps = [FunnelStep("node" if len(self.fleet.names) == 1 else "nodes", len(self.fleet.names))]
        for step in self.funnels[members].steps:
            if step.filter is until or 0 < len(step.after) < len(step.before):
                steps.append(FunnelStep(step.filter.value, len(step.after)))
            if step.filter is until:
                break
        return tuple(steps)


@dataclass(frozen=True, slots=True)
class Shape:
    """Checks to be put to the nodes for one job. It equals the Shape of any job that would get the same answer."""

    key: Hashable
    checks: Callable[[NodeFit], Iterable[Outcome]] = field(compare=False)
    example: tuple[Job, Sequence[Members], Mapping[str, str] | None, NodeUsage | None] = field(compare=False)

    def outcomes(self, index: Index) -> Sequence[Outcome]:
        return _outcomes(index, self)


@per_index
def _outcomes(index: Index, shape: Shape) -> Sequence[Outcome]:
    return tuple(shape.checks(NodeFit(index, *shape.example)))


@per_index
def _has_shunners(index: Index) -> bool:
    return bool(node_usage(index).shunners)


@per_index
def _shunned_by(index: Index, members: Members) -> tuple[int, ...]:
    return tuple(id(owners) for _, owners in shunning(node_usage(index), members))


def _without_images(spec: PodSpec) -> PodSpec:
    """Most jobs have an image tag of their own, and no check of the nodes reads it."""
    main, init = (
        tuple([structs.replace(container, image="") for container in containers])
        for containers in (spec.containers, spec.init_containers)
    )
    return structs.replace(spec, containers=main, init_containers=init)


def _mended(members: Members, funnel: Funnel) -> Members:
    """Without the requests and devices that no node has."""
    if members.devices and funnel.lacks_devices:
        return replace(members, requests=funnel.requests, devices=None)
    return members if funnel.requests == members.requests else replace(members, requests=funnel.requests)


def union(sets: Sequence[Nodes]) -> Nodes:
    return sets[0] if len(sets) == 1 else NONE.union(*sets)


@per_index
def _may_have_limits(index: Index, namespace: str) -> bool:
    """Whether the namespace has a LimitRange or a quota, or one of those kinds was not read there."""
    kinds = (LimitRange, ResourceQuota, ElasticQuota)
    return any(index.in_namespace(kind, namespace) or not index.snapshot.complete(kind, namespace) for kind in kinds)
