"""The step that adds nodes. Only copies of a node that the cluster has can be checked; any other kind is advice."""

from collections.abc import Iterator, Sequence
from dataclasses import replace as replace_fields

from msgspec.structs import replace

from dashboard.diagnosis.codes import Trait
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.nodes import emptied_usage
from dashboard.model.core import Node, NodeStatus
from dashboard.model.meta import ObjectMeta, Requirement
from dashboard.model.pod import PodSpec
from dashboard.model.quantity import Amounts, amounts, total
from dashboard.model.words import human, listed, plural
from dashboard.placement.devices.room import slots_for
from dashboard.placement.packing import Demand
from dashboard.placement.requests import devices_first
from dashboard.placement.usage import PODS
from dashboard.whatif.edit import Edit
from dashboard.whatif.edits import COPY_INFIX, HOSTNAME, MOST_NEW_NODES, add_nodes
from dashboard.whatif.fixes.step import Cost, FixCase, Step
from dashboard.whatif.replay.accounts import as_quantities

_DOMAINS_TRIED = 3
_STEPS_BEFORE_DOUBLING = 3
_STOCK_POD_SLOTS = 110


def more_nodes(case: FixCase, fit: NodeFit, apart: Sequence[str] = (), lacking: int = 0) -> Iterator[Step]:
    """`apart` are labels whose value matters to the job, so that a node from each of a few domains is tried.

    `lacking` is for a caller that knows how many pods the best domain is short of. Only that domain is tried then.
    """
    if not fit.members:
        return
    demand, missing = _short_shape(fit)
    keys = [key for key in (*apart, *_spread_keys(demand.members.spec), *fit.confined_by) if key and key != HOSTNAME]
    for model in _models(fit, demand, keys)[: 1 if lacking else None]:
        reserved = _reserved(fit, model)
        node = _tailored(case, model, demand, reserved)
        room = total([amounts(node.status.allocatable), {r: -amount for r, amount in reserved.items()}])
        each = min(room.get(r, 0) // amount for r, amount in {**demand.members.requests, PODS: 1}.items())
        if demand.members.devices:
            each = min(each, _room_by_devices(fit, demand, model))
        if each > 0 and (count := -(-(lacking or missing) // each)) <= MOST_NEW_NODES:
            known = bool(lacking) or case.cause.has(Trait.NODES_CURE)
            yield from _steps(case, node, keys, count if known else None, min(lacking or missing, MOST_NEW_NODES))


def wanted_labels(spec: PodSpec, has: dict[str, str]) -> dict[str, str]:
    """What a node lacks of the pod's selector and of its first affinity term."""
    required = spec.affinity.node_affinity.required
    terms = required.node_selector_terms[:1] if required else ()
    wanted = {e.key: _meeting(e) for term in terms for e in term.match_expressions if not e.matches(has)}
    return {key: value for key, value in (wanted | spec.node_selector).items() if value and has.get(key) != value}


def _steps(case: FixCase, node: Node, keys: Sequence[str], fewest: int | None, most: int) -> Iterator[Step]:
    def added(count: int) -> Edit:
        return add_nodes(case.snapshot, node, count)

    count = fewest or case.least(1, most + 1, added)
    if count > most:
        return
    kind = _described(case, node, keys)
    copies = (other for other in case.snapshot.all(Node) if not case.origin.get(Node, other.name))
    earlier = sum(_described(case, _as_model(case, other), keys) == kind for other in copies)
    if earlier >= _STEPS_BEFORE_DOUBLING * count:
        count = min(earlier, MOST_NEW_NODES)  # other jobs keep taking the new nodes, so their line must be long
    summary = f"Add {plural(earlier + count, 'node')} {kind}"
    doubt = "" if _exists(case, node) else "the cluster has no such node now, so nothing shows what one would offer"
    yield Step(summary, Cost.HARDWARE, effect=added(count), topic=kind, doubt=doubt)


def _exists(case: FixCase, node: Node) -> bool:
    """Whether it is a true copy of the node of its name."""
    model = case.origin.get(Node, node.name)
    return (
        model is not None
        and model.status.allocatable == node.status.allocatable
        and all(model.labels.get(key) == value for key, value in node.labels.items() if key != HOSTNAME)
    )


def _described(case: FixCase, node: Node, keys: Sequence[str]) -> str:
    """By how it differs from the node of its name."""
    model = case.origin.get(Node, node.name)
    has, had = (
        amounts(node.status.allocatable),
        amounts(model.status.allocatable) if model else {PODS: _STOCK_POD_SLOTS},
    )
    larger = [human(r, has[r]) for r in sorted(has, key=devices_first) if has[r] != had.get(r)]
    labels = {
        k: v for k, v in node.labels.items() if k != HOSTNAME and (k in keys or not model or model.labels.get(k) != v)
    }
    traits = [f"at least {listed(larger, len(larger))} allocatable"] if larger else []
    traits += (f"the label {key}={value}" for key, value in labels.items())
    having = listed(traits, len(traits))
    if not _exists(case, node):
        return f"of a kind that the cluster lacks, with {having}" if traits else "of a kind that the cluster lacks"
    return f"like {node.name}, with {having}" if traits else f"like {node.name}"


def _as_model(case: FixCase, node: Node) -> Node:
    """A node that an earlier step added, under the name of the one that it is a copy of."""
    name = node.name if case.origin.get(Node, node.name) else node.name.rsplit(COPY_INFIX, 1)[0]
    return replace(node, metadata=replace(node.metadata, name=name))


def _short_shape(fit: NodeFit) -> tuple[Demand, int]:
    """The pods that lack a node, as they ask, and how many they are."""
    demands = [Demand(members, funnel.eligible) for members, funnel in fit.funnels.items()]
    for demand in demands:
        if fit.funnels[demand.members].blocked:
            return demand, demand.members.count
    placed = [sum(nodes.values()) for nodes in fit.packing.placement.values()]
    unplaced = [(demand, demand.members.count - count) for demand, count in zip(demands, placed, strict=True)]
    demand, count = max(unplaced, key=lambda pair: (pair[1], pair[0].members.count))
    return demand, count or demand.members.count


def _models(fit: NodeFit, demand: Demand, keys: Sequence[str]) -> list[Node]:
    """The largest in each domain; first those of the domains that have the most room already."""
    nodes = [fit.fleet.nodes[name] for name in sorted(demand.nodes)]
    if not nodes:
        return [
            Node("v1", ObjectMeta(name="node"), status=NodeStatus(allocatable=as_quantities({PODS: _STOCK_POD_SLOTS})))
        ]
    resources = sorted(demand.members.requests, key=devices_first)
    slots = fit.usage.slots(demand.nodes, demand.members.requests)
    domains: dict[tuple[str | None, ...], list[Node]] = {}
    for node in nodes:
        domains.setdefault(tuple(map(node.labels.get, keys)), []).append(node)
    by_room = sorted(domains.values(), key=lambda domain: -sum(slots.get(node.name, 0) for node in domain))
    tried = by_room[: _DOMAINS_TRIED - 1] + by_room[_DOMAINS_TRIED - 1 :][-1:]
    return [max(each, key=lambda n: [fit.fleet.allocatable(r)[n.name] for r in resources]) for each in tried]


def _room_by_devices(fit: NodeFit, demand: Demand, model: Node) -> int:
    """A copy has the same devices, and cannot reach a claim that is allocated already."""
    need, bare = demand.members.devices, replace_fields(demand.members, requests={})
    slots = slots_for(emptied_usage(fit.index), bare, fit.fleet.names & {model.name})
    return 0 if need and need.pins else slots.get(model.name, 0)


def _reserved(fit: NodeFit, node: Node) -> Amounts:
    """By the DaemonSet pods that a copy of it would run too."""
    staying = fit.emptied.on(node.name) if node.name in fit.fleet.names else ()
    return total({**o.requests, PODS: 1} for o in staying if o.pod and fit.index.job_of(o.pod) is not fit.job)


def _tailored(case: FixCase, model: Node, demand: Demand, reserved: Amounts) -> Node:
    has, node = amounts(model.status.allocatable), _as_model(case, model)
    needs = {r: amount + reserved.get(r, 0) for r, amount in demand.members.requests.items()}
    larger = as_quantities({r: amount for r, amount in needs.items() if has.get(r, 0) < amount})
    labels = wanted_labels(demand.members.spec, model.metadata.labels)
    return replace(
        node,
        metadata=replace(node.metadata, labels=model.metadata.labels | labels),
        status=replace(model.status, allocatable=model.status.allocatable | larger),
    )


def _meeting(requirement: Requirement) -> str:
    first = next(iter(requirement.values), "")
    if requirement.operator in ("Gt", "Lt"):
        return str(int(first) + (1 if requirement.operator == "Gt" else -1)) if first.isdecimal() else ""
    return {"In": first, "Exists": "true"}.get(requirement.operator, "")


def _spread_keys(spec: PodSpec) -> list[str]:
    terms = (*spec.affinity.pod_affinity.required, *spec.affinity.pod_anti_affinity.required)
    return [rule.topology_key for rule in spec.topology_spread_constraints] + [term.topology_key for term in terms]
