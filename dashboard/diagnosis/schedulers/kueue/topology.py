"""Topology-aware scheduling: the only step at which Kueue looks at Nodes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec import structs

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, Lesson, Party, Stage
from dashboard.diagnosis.facts import PodsFit
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.nodefit.nodes import emptied_usage, fleet, node_holders, node_usage
from dashboard.diagnosis.schedulers.kueue.case import KueueCase, Sized
from dashboard.diagnosis.schedulers.kueue.node_fit import flavored, provisions_nodes
from dashboard.diagnosis.schedulers.kueue.state import usage_of
from dashboard.diagnosis.verdict import Cause, Outcome, Outlook, Unchecked
from dashboard.model.codec import to_json
from dashboard.model.core import Node
from dashboard.model.kueue import PodSetAssignment, ResourceFlavor, Topology, TopologyRequest, Workload
from dashboard.model.pod import Pod, PodSpec
from dashboard.model.words import listed, plural
from dashboard.placement.fleet import Nodes
from dashboard.placement.requests import spec_requests
from dashboard.placement.usage import NodeUsage, Occupant
from dashboard.quota.kueue.admission import attempt

_HOSTNAME = "kubernetes.io/hostname"


class TopologyFit(PodsFit, frozen=True, kw_only=True):
    level: str
    flavor: str


TOPOLOGY_NO_FIT = CauseType(
    code="kueue/topology-no-fit",
    title="No topology domain has room",
    meaning="The pods must be close together, and no rack, block or other domain has room for them all.",
    detected=(
        "Whole pods are counted on each Ready, uncordoned node of the flavor, and summed for each domain of the "
        "required level."
    ),
    fix="Free or add nodes in one domain, or ask for the topology as `preferred`.",
    limits="Each pod set is tested alone. Slices, pod set groups and preemption for topology are not modelled.",
    lesson=Lesson.FRAGMENTATION,
    stage=Stage.QUOTA,
    outlook=None,
    party=Party.PLATFORM,
    facts=TopologyFit,
)


@dataclass(frozen=True, slots=True)
class _Placing:
    """One pod set on a flavor that has a Topology."""

    sized: Sized
    flavor: ResourceFlavor
    topology: Topology
    spec: PodSpec

    @property
    def request(self) -> TopologyRequest:
        return self.sized.pod_set.topology_request or TopologyRequest()

    @property
    def levels(self) -> tuple[str, ...]:
        """The required level and those above it, which together name one domain."""
        levels, required = self.topology.levels, self.request.required
        return levels[: levels.index(required) + 1] if required else ()


def required_levels(case: KueueCase) -> tuple[str, ...]:
    """The node labels on which Kueue makes the job's pods agree."""
    return next((placing.levels for placing in _placings(case, case.sized) if placing.levels), ())


def topology_no_fit(case: KueueCase) -> Iterator[Outcome]:
    return (_no_fit(case, each) if isinstance(each, _Placing) else each for each in _obstacles(case))


def fits_topology(case: KueueCase) -> bool:
    """Whether `topology_no_fit` finds nothing. It does not work out why, which costs far more."""
    return not any(_obstacles(case))


def _obstacles(case: KueueCase) -> Iterator[_Placing | Unchecked]:
    placings = list(_placings(case, case.sized))
    if not placings or provisions_nodes(case):
        return
    if unchecked := unread(case.snapshot, "topology fit", Node):
        yield unchecked
        return
    for placing in placings:
        if _room(case.index, _reserved_usage(case.index), placing) < placing.sized.count:
            if not _fits_another_flavor(case, placing):
                yield placing
            return
    if unchecked := unread(case.snapshot, "topology fit", Pod, Workload):
        yield unchecked
    if any(each.request.pod_set_slice_required_topology or each.request.pod_set_group_name for each in placings):
        yield Unchecked("it asks for topology slices or pod set groups, which queuelens does not model")
    elif len(placings) > 1:
        yield Unchecked(
            "each of its pod sets fits the topology alone, but where Kueue puts one may leave no room for the next"
        )


def _placings(case: KueueCase, pod_sets: tuple[Sized, ...]) -> Iterator[_Placing]:
    for sized in pod_sets if case.settings.gates["TopologyAwareScheduling"] else ():
        for flavor in filter(None, (case.snapshot.get(ResourceFlavor, name) for name in sized.flavors)):
            topology = case.snapshot.get(Topology, flavor.spec.topology_name)
            required = sized.pod_set.topology_request.required if sized.pod_set.topology_request else ""
            if topology and topology.levels and required in ("", *topology.levels):
                template = flavored(case.index, sized.pod_set.template, sized.flavors)
                yield _Placing(sized, flavor, topology, case.index.defaulted(case.job.namespace, template.spec))


def _fits_another_flavor(case: KueueCase, failed: _Placing) -> bool:
    """Kueue's next attempt starts from the next flavor."""
    applicant, tried = case.applicant, failed.flavor.name
    while applicant:
        asks = tuple(
            structs.replace(
                ask,
                wants=tuple(structs.replace(w, flavors=tuple(f for f in w.flavors if f != tried)) for w in ask.wants),
            )
            if ask.name == failed.sized.pod_set.name
            else ask
            for ask in applicant.asks
        )
        applicant = structs.replace(applicant, asks=asks)
        found = attempt(case.settings, usage_of(case.index), applicant)
        if not found.fits:
            break
        flavors = tuple(dict.fromkeys(found.flavors[failed.sized.pod_set.name].values()))
        placings = _placings(case, (structs.replace(failed.sized, flavors=flavors),))
        usage = _reserved_usage(case.index)
        tried = next((p.flavor.name for p in placings if _room(case.index, usage, p) < p.sized.count), "")
        if not tried:
            return True
    return False


def _no_fit(case: KueueCase, placing: _Placing) -> Cause:
    index, level = case.index, placing.request.required
    needed, fit = placing.sized.count, _room(index, _reserved_usage(index), placing)
    nodes = _nodes(index, placing)
    pods = f"Its {plural(needed, 'pod')}" + (f" of {placing.sized.pod_set.name}" if len(case.sized) > 1 else "")
    where = f"must share one {level}, and the best one has" if level else "must all be placed, and the nodes have"
    notes = []
    if level and (anywhere := _room(index, _reserved_usage(index), placing, anywhere=True)) >= needed:
        notes.append(f"Over all domains there is room for {anywhere}, so a preferred topology would fit.")
    labelled = fleet(index).selected(PodSpec(node_selector=placing.flavor.spec.node_labels))
    for key in placing.topology.levels:
        if lacking := sorted(labelled - fleet(index).labelled(key).keys()):
            notes.append(f"Kueue ignores {listed(lacking)}, which lack the label {key}.")
    requests, usage = spec_requests(placing.spec), node_usage(index)
    scarce = min(requests, key=lambda resource: usage.total_free(nodes, resource) / requests[resource], default="pods")
    return TOPOLOGY_NO_FIT(
        TopologyFit(
            level=level or placing.topology.levels[0], pods_needed=needed, pods_fit=fit, flavor=placing.flavor.name
        ),
        f"{pods} {where} room for {f'only {fit}' if fit else 'none'} on flavor {placing.flavor.name}.",
        blockers=node_holders(index, nodes, scarce, case.job),
        outlook=Outlook.WAITING if _room(index, emptied_usage(index), placing) >= needed else Outlook.STUCK,
        root=placing.flavor.ref,
        notes=tuple(notes),
    )


def _room(index: Index, usage: NodeUsage, placing: _Placing, *, anywhere: bool = False) -> int:
    """Whole pods in the best domain of the required level, or in the whole topology."""
    nodes, levels = _nodes(index, placing), () if anywhere else placing.levels
    return _best_domain(index, usage, nodes, usage.binding(nodes, spec_requests(placing.spec)), levels)


@per_index
def _best_domain(
    index: Index, usage: NodeUsage, nodes: Nodes, requests: tuple[tuple[str, int], ...], levels: tuple[str, ...]
) -> int:
    domain_of = fleet(index).domain_of(levels)
    room: Counter[tuple[str, ...]] = Counter()
    for node, pods in usage.slots(nodes, dict(requests)).items():
        room[domain_of[node]] += pods
    return max(room.values(), default=0)


def _nodes(index: Index, placing: _Placing) -> Nodes:
    nodes, spec = _in_topology(index, placing.flavor.name, placing.topology.levels), placing.spec
    if placing.topology.levels[-1] != _HOSTNAME:
        return nodes
    rules = PodSpec(node_selector=spec.node_selector, affinity=spec.affinity, tolerations=spec.tolerations)
    key = _nodes, nodes, to_json(rules)
    if key not in index.memo:  # one set for all jobs with these rules makes each later look-up a test of identity
        index.memo[key] = nodes & fleet(index).selected(spec) & fleet(index).tolerated(spec)
    found: Nodes = index.memo[key]
    return found


@per_index
def _in_topology(index: Index, flavor_name: str, levels: tuple[str, ...]) -> Nodes:
    flavor = index.snapshot.get(ResourceFlavor, flavor_name)
    bare = PodSpec(node_selector=flavor.spec.node_labels if flavor else {})
    nodes = fleet(index).selected(bare) & fleet(index).in_service(bare)
    return nodes.intersection(*map(fleet(index).labelled, levels))


@per_index
def _reserved_usage(index: Index) -> NodeUsage:
    """The nodes' usage with the pods that Kueue has assigned to a domain but that are not bound yet."""
    usage = node_usage(index)
    for workload in index.snapshot.all(Workload):
        admission = workload.status.admission
        assigned = [a for a in admission.pod_set_assignments if a.topology_assignment] if admission else []
        if assigned and workload.reserved:
            bound = Counter(pod.spec.node_name for pod in index.job_of(workload).pods if pod.bound)
            for assignment in assigned:
                usage = usage.changed(add=list(_unbound(index, usage, workload, assignment, bound)))
    return usage


def _unbound(
    index: Index, usage: NodeUsage, workload: Workload, assignment: PodSetAssignment, bound: Counter[str]
) -> Iterator[Occupant]:
    """Uses up `bound` as it accounts for the pods that have a node."""
    placed = assignment.topology_assignment
    spec = next((each.template.spec for each in workload.spec.pod_sets if each.name == assignment.name), PodSpec())
    for domain in placed.all_domains if placed else ():
        pairs = zip(placed.levels if placed else (), domain.values, strict=False)
        sets = [usage.fleet.domains(key).get(value, frozenset()) for key, value in pairs]
        nodes = frozenset.intersection(*sets) if sets else frozenset()
        left = domain.count
        for node in sorted(nodes):
            taken = min(left, bound[node])
            bound[node] -= taken
            left -= taken
        if left <= 0:
            continue
        requests = spec_requests(index.defaulted(workload.namespace, spec))
        for node, room in usage.slots(nodes, requests).items():
            yield from (Occupant(node, workload.namespace, {}, PodSpec(), requests) for _ in range(min(left, room)))
            left = max(0, left - room)
