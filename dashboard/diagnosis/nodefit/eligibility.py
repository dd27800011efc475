"""Why no node could take a pod, however empty."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, Lesson, Party, Stage, Trait
from dashboard.diagnosis.facts import Facts, Oversize
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.messages import pod_messages
from dashboard.diagnosis.nodefit.devices.eligibility import absent_ask, largest_lack, tainted_note
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.volumes import claims_for
from dashboard.diagnosis.nodefit.wording import AUTOSCALER_LIMIT, agree, all_nodes, each_pod, sentence
from dashboard.diagnosis.verdict import Cause, Need, Outcome, Outlook
from dashboard.model.core import Node, PersistentVolumeClaim
from dashboard.model.devices import DeviceClass
from dashboard.model.memo import memoised
from dashboard.model.meta import Requirement, make_ref
from dashboard.model.pod import Taint, Toleration
from dashboard.model.sentence import say
from dashboard.model.spelling import nearest_name
from dashboard.model.words import human, listed, number, plural
from dashboard.placement.fleet import Fleet, Nodes, deliberate_taints
from dashboard.placement.funnel import Filter, FilterStep
from dashboard.placement.matching import untolerated
from dashboard.placement.requests import Members


class ClaimName(Facts, frozen=True, kw_only=True):
    claim: str


class UnmatchedLabel(Facts, frozen=True, kw_only=True):
    key: str = ""
    flavor: str = ""


class NodeCount(Facts, frozen=True, kw_only=True):
    nodes: int


class TaintKey(Facts, frozen=True, kw_only=True):
    taint: str


VOLUME_UNBOUND = CauseType(
    code="node/volume-unbound",
    title="Volume is not available",
    meaning="A pod mounts a PersistentVolumeClaim that has no volume that it can use.",
    detected="The claim is missing, lost, being deleted, or unbound under immediate binding; or its class has no "
    "provisioner and no free volume suits it; or it is `ReadWriteOncePod` and in use; or no node that the pod can "
    "use can mount its volume. A generic ephemeral volume's claim counts too.",
    fix="Create the claim, repair its provisioner, or run the pod where the volume is.",
    limits="Storage capacity and attach limits are not checked.",
    stage=Stage.NODES,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=ClaimName,
)
SELECTOR_MISMATCH = CauseType(
    code="node/selector-mismatch",
    title="Selector matches no node",
    meaning="No node has the labels that the pod asks for. Kueue adds its flavor's labels to the pod's own.",
    detected="No node matches both `nodeSelector` and the required node affinity.",
    fix="Correct the selector or the flavor's `nodeLabels`, or label the nodes.",
    limits=AUTOSCALER_LIMIT,
    stage=Stage.NODES,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    lesson=Lesson.QUOTA_IS_NOT_HARDWARE,
    facts=UnmatchedLabel,
    traits=Trait.NODES_CURE,
)
RESOURCE_ABSENT = CauseType(
    code="node/resource-absent",
    title="No node offers the resource",
    meaning="The pod asks for something that none of the nodes it selects has at all.",
    detected="No node that matches the selector has some of every requested resource in `status.allocatable`.",
    fix="Correct the resource's name, or repair the device plugin.",
    limits="A resource that a DeviceClass serves is judged as that class. Where DeviceClasses were not read, only the "
    "scheduler's message shows that one does.",
    stage=Stage.NODES,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=Facts,
    traits=Trait.NODES_CURE,
)
POD_TOO_LARGE = CauseType(
    code="node/pod-too-large",
    title="Pod is larger than any node",
    meaning="One pod needs more than any node that it could use has, even when empty.",
    detected="The request, with init containers, sidecars and overhead, exceeds each node's `status.allocatable`.",
    fix="Shrink or split the pod, or add larger nodes.",
    limits=AUTOSCALER_LIMIT,
    stage=Stage.NODES,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    lesson=Lesson.QUOTA_IS_NOT_HARDWARE,
    facts=Oversize,
    traits=Trait.NODES_CURE,
)
NONE_READY = CauseType(
    code="node/none-ready",
    title="No node in service",
    meaning="Every node that could hold the pod is cordoned or not Ready, or the cluster has none.",
    detected="No node is left once those that are cordoned or not Ready, and not tolerated so, are set aside.",
    fix="Uncordon, repair or add nodes.",
    limits=AUTOSCALER_LIMIT,
    stage=Stage.NODES,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=NodeCount,
    traits=Trait.NODES_CURE,
)
UNTOLERATED_TAINT = CauseType(
    code="node/untolerated-taint",
    title="Taint is not tolerated",
    meaning="The nodes that could hold the pod are all tainted against it.",
    detected="Each of them has a `NoSchedule` or `NoExecute` taint for which the pod has no toleration.",
    fix="Add the toleration to the pod or to its flavor, or remove the taint.",
    limits="Where the nodes have different taints, the commonest is named.",
    stage=Stage.NODES,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=TaintKey,
)


def volumes(fit: NodeFit) -> Iterator[Outcome]:
    if not fit.index.snapshot.complete(Node):
        return
    for members in fit.members:
        for name, state in claims_for(fit.index, members).items():
            problem = state.problem
            if state.reach and not fit.funnels[members].steps[-1].after and _out_of_reach(fit, members, name):
                problem = "none of the nodes it can use can mount"
            if problem:
                subject = each_pod(fit, members)
                summary = say(f"{subject[:1].upper()}{subject[1:]} mounts the claim {name}, which ", problem, ".")
                root = make_ref(PersistentVolumeClaim.KIND, members.namespace, name)
                yield VOLUME_UNBOUND(ClaimName(claim=name), summary, root=root, outlook=state.outlook)
                return
            if state.unchecked:
                yield state.unchecked


def narrowing(fit: NodeFit) -> Iterator[Outcome]:
    """Among shapes, the earliest step that leaves no node comes first."""
    if not fit.members:
        return
    if unchecked := unread(fit.index.snapshot, "node fit", Node):
        yield unchecked
        return
    all_down = not any(fit.fleet.in_service(members.spec) for members in fit.members)
    if all_down:
        yield _out_of_service(fit.fleet, fit.fleet.names, "in the cluster")
    for position, name in enumerate(Filter):
        if not fit.fleet.names or name not in _EXPLAIN or (all_down and name is Filter.SERVICE):
            continue
        for members, funnel in fit.funnels.items():
            if not (step := funnel.steps[position]).after:
                outcome = _EXPLAIN[name](fit, members, step)
                if isinstance(outcome, Cause):
                    outcome = replace(outcome, funnel=fit.funnel_steps(members, name))
                yield outcome
                break


def _out_of_reach(fit: NodeFit, members: Members, claim: str) -> bool:
    """Whether this claim's volume leaves no node, with those of the claims before it."""
    nodes = fit.funnels[members].steps[-1].before
    for name, state in claims_for(fit.index, members).items():
        nodes &= fit.fleet.matching(state.reach)
        if name == claim:
            break
    return not nodes and bool(fit.fleet.names)


def _selector_mismatch(fit: NodeFit, members: Members, _: FilterStep) -> Cause:
    spec, fleet = members.spec, fit.fleet
    labels = [Requirement(key, "In", (value,)) for key, value in spec.node_selector.items()]
    labels.sort(key=lambda requirement: requirement.key in fit.flavor_of)
    required = spec.affinity.node_affinity.required
    terms = [term.match_expressions for term in required.node_selector_terms] if required else [()]
    culprits = [_first_unmet(fleet, [*labels, *term]) for term in terms]
    unmet = list(dict.fromkeys(filter(None, culprits)))
    if not unmet or None in culprits:
        return SELECTOR_MISMATCH(UnmatchedLabel(), f"No node matches the node affinity of {each_pod(fit, members)}.")
    wanted = " or ".join(map(_spelled, unmet))
    alone = all(not fleet.meeting(requirement) for requirement in unmet)
    nobody = "no node has that" if alone else "no node that matches the rest of its selector has that"
    if len({requirement.key for requirement in unmet}) > 1:
        return SELECTOR_MISMATCH(
            UnmatchedLabel(), sentence(f"{each_pod(fit, members)} needs a node with {wanted}, but {nobody}")
        )
    key = unmet[0].key
    flavor = fit.flavor_of.get(key, "") if unmet[0] in labels else ""
    source = f" (added by the flavor {flavor})" if flavor else ""
    values = sorted(fleet.domains(key))
    return SELECTOR_MISMATCH(
        UnmatchedLabel(key=key, flavor=flavor or ""),
        sentence(f"{each_pod(fit, members)} needs a node with {wanted}{source}, but {nobody}"),
        root=make_ref("ResourceFlavor", "", flavor) if flavor else "",
        notes=(f"The nodes' values of {key}: {listed(values, 5)}." if values else f"No node has the label {key}.",),
    )


def _first_unmet(fleet: Fleet, requirements: Sequence[Requirement]) -> Requirement | None:
    """One that no node meets, or else the one at which the nodes run out."""
    nodes = fleet.names
    for requirement in sorted(requirements, key=lambda requirement: bool(fleet.meeting(requirement))):
        if not (nodes := nodes & fleet.meeting(requirement)):
            return requirement
    return None


def _spelled(requirement: Requirement) -> str:
    key, values = requirement.key, " or ".join(requirement.values)
    return {
        "In": f"{key}={values}",
        "NotIn": f"{key} other than {values}",
        "Exists": f"the label {key}",
        "DoesNotExist": f"no label {key}",
        "Gt": f"{key} above {values}",
        "Lt": f"{key} below {values}",
    }.get(requirement.operator, f"{key} {requirement.operator} {values}")


def _resource_absent(fit: NodeFit, members: Members, step: FilterStep) -> Outcome:
    resource = next(iter(step.lacking))
    if any("cannot allocate all claims" in message for message in pod_messages(fit.job)) and (
        unchecked := unread(fit.index.snapshot, f"telling whether a device class serves {resource}", DeviceClass)
    ):
        return unchecked
    offering = fit.fleet.offering(resource, 1)
    if not offering:
        where = "no node offers any"
    elif offering.isdisjoint(step.before):
        where = f"only {plural(len(offering), 'node')} outside its selector {agree(len(offering), 'has', 'have')} any"
    else:
        where = "no node offers that along with the other resources it asks for"
    summary = sentence(
        f"{each_pod(fit, members)} asks for {number(resource, members.requests[resource])} {resource}, but {where}"
    )
    return RESOURCE_ABSENT(Facts(resource=resource), summary, notes=_absence_notes(fit.index, resource))


@per_index
def _absence_notes(index: Index, resource: str) -> tuple[str, ...]:
    nodes = index.snapshot.all(Node)
    if down := [n.name for n in nodes if (amount := n.status.allocatable.get(resource)) and not amount.nano]:
        return (f"{listed(down)} {agree(len(down), 'lists', 'list')} it as 0, as when a device plugin is down.",)
    return tuple(f"The nearest name that a node offers is {name}." for name in nearest_offered(nodes, resource))


def nearest_offered(nodes: Collection[Node], resource: str) -> list[str]:
    """The one resource that a mistyped name probably meant, if there is one."""
    offered = {name for node in nodes for name in node.status.allocatable}
    return [near] if resource not in offered and (near := nearest_name(resource, offered)) else []


def _pod_too_large(fit: NodeFit, members: Members, step: FilterStep) -> Cause:
    resource = min(step.lacking, key=lambda resource: step.lacking[resource] / members.requests[resource])
    request, largest = members.requests[resource], step.lacking[resource]
    alone = fit.fleet.offering(resource, request).isdisjoint(step.before)
    which = "it can use" if alone else "that holds the rest of its request"
    return POD_TOO_LARGE(
        Oversize(resource=resource, request=request, largest=largest, short_by=request - largest),
        sentence(
            f"{each_pod(fit, members)} needs {human(resource, request)}, "
            f"but the largest node {which} has {number(resource, largest)} even when empty"
        ),
        notes=_request_notes(members, resource),
        needs=(Need(resource, "the largest node", request, largest),),
    )


def _request_notes(members: Members, resource: str) -> tuple[str, ...]:
    """Where the request is more than people see in its containers."""
    spec = members.spec
    parts = {
        "init containers and sidecars": any(resource in c.resources.requests for c in spec.init_containers),
        "pod-level resources": spec.resources is not None and resource in spec.resources.requests,
        "the runtime's overhead": resource in spec.overhead,
    }
    counted = [part for part, present in parts.items() if present]
    return (f"The request takes in {listed(counted)}, as the scheduler's does.",) if counted else ()


def _devices_absent(fit: NodeFit, members: Members, step: FilterStep) -> Cause:
    assert members.devices is not None  # only a claim narrows the nodes in this step
    ask, alone = absent_ask(members.devices, step.before)
    if alone:
        where = (
            f"they are only on {plural(len(ask.offering), 'node')} that it cannot use: {listed(sorted(ask.offering))}"
        )
    else:
        where = "no node has them along with the other devices that it claims"
    summary = f"{each_pod(fit, members)} claims devices of the class {ask.device_class}, but {where}"
    return RESOURCE_ABSENT(Facts(resource=ask.device_class), sentence(summary))


def _too_many_devices(fit: NodeFit, members: Members, step: FilterStep) -> Cause:
    lack = largest_lack(members.devices, step.before) if members.devices else None
    if lack is None:
        summary = f"no node has the devices for all the requests of {each_pod(fit, members)} at once, even when empty"
        return POD_TOO_LARGE(Oversize(), sentence(summary))
    resource, request, largest = lack.device_class, lack.request, lack.largest
    which = "it can use" if lack.alone else "that holds the rest of its claims"
    return POD_TOO_LARGE(
        Oversize(resource=resource, request=request, largest=largest, short_by=request - largest),
        sentence(
            f"{each_pod(fit, members)} claims {human(resource, request)}, "
            f"but the largest node {which} has {number(resource, largest)} that {agree(largest, 'matches', 'match')}, "
            "even when empty"
        ),
        notes=tainted_note(lack.tainted),
        needs=(Need(resource, "the largest node", request, largest),),
    )


def _none_ready(fit: NodeFit, members: Members, step: FilterStep) -> Cause:
    return _out_of_service(fit.fleet, step.before, "that it could use")


@memoised
def _out_of_service(fleet: Fleet, nodes: Nodes, which: str) -> Cause:
    if not nodes:
        return NONE_READY(NodeCount(nodes=0), "The cluster has no nodes.")
    cordoned = sorted(name for name in nodes if fleet.nodes[name].spec.unschedulable)
    states = {"cordoned": cordoned, "not Ready": sorted(nodes.difference(cordoned))}
    detail = "; ".join(
        f"{listed(names)} {agree(len(names), 'is', 'are')} {state}" for state, names in states.items() if names
    )
    summary = sentence(f"{all_nodes(len(nodes))} {which} {agree(len(nodes), 'is', 'are')} out of service: {detail}")
    return NONE_READY(NodeCount(nodes=len(nodes)), summary)


def _untolerated_taint(fit: NodeFit, members: Members, step: FilterStep) -> Cause:
    (taint, count), *others = _barring_taints(fit.fleet, step.before, members.spec.tolerations)
    total = len(step.before)
    if others:
        where = f"{count:,} of the {total:,} nodes that could hold it, and the rest have other such taints"
    else:
        where = f"{all_nodes(total)} that could hold it"
    return UNTOLERATED_TAINT(
        TaintKey(taint=taint.key),
        sentence(f"{each_pod(fit, members)} lacks a toleration for the taint {taint}, which is on {where}"),
        notes=(f"The other taints: {listed([str(other) for other, _ in others])}.",) if others else (),
    )


@memoised
def _barring_taints(fleet: Fleet, nodes: Nodes, tolerations: tuple[Toleration, ...]) -> list[tuple[Taint, int]]:
    """The commonest first."""
    alike = Counter(deliberate_taints(fleet.nodes[name]) for name in nodes)
    barring: Counter[Taint] = Counter()
    for taints, count in alike.items():
        if taint := untolerated(tolerations, taints):
            barring[taint] += count
    return sorted(barring.items(), key=lambda pair: (-pair[1], str(pair[0])))


_EXPLAIN: Mapping[Filter, Callable[[NodeFit, Members, FilterStep], Outcome]] = {
    Filter.SELECTOR: _selector_mismatch,
    Filter.RESOURCES: _resource_absent,
    Filter.DEVICES: _devices_absent,
    Filter.SIZE: _pod_too_large,
    Filter.DEVICE_COUNT: _too_many_devices,
    Filter.SERVICE: _none_ready,
    Filter.TAINTS: _untolerated_taint,
}
