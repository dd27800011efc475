"""Karpenter's NodePools, with their NodeClaims."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.nodefit.autoscalers.pool import NODES, Failure, Launch, Machine, Misfit, Pool
from dashboard.diagnosis.nodefit.nodes import fleet
from dashboard.model.autoscaling import NODE_POOL_LABEL, NodeClaim, NodePool
from dashboard.model.core import Node
from dashboard.model.meta import Requirement
from dashboard.model.pod import NodeSelectorTerm, PodSpec, Taint
from dashboard.model.quantity import amounts
from dashboard.placement.matching import untolerated

_INSTANCE_TYPE = "node.kubernetes.io/instance-type"
_ZONE, _REGION = "topology.kubernetes.io/zone", "topology.kubernetes.io/region"
_OLD_KEYS = {
    "failure-domain.beta.kubernetes.io/zone": _ZONE,
    "failure-domain.beta.kubernetes.io/region": _REGION,
    "beta.kubernetes.io/arch": "kubernetes.io/arch",
    "beta.kubernetes.io/os": "kubernetes.io/os",
    "beta.kubernetes.io/instance-type": _INSTANCE_TYPE,
}
_WELL_KNOWN = (
    *_OLD_KEYS.values(),
    "node.kubernetes.io/windows-build",
    "karpenter.",
    "topology.k8s.aws/",
    "topology.ebs.csi.aws.com/",
    "eks.amazonaws.com/instance-",
    "eks.amazonaws.com/compute-type",
    "kubernetes.azure.com/",
)
"""How the keys begin that a machine may have although its pool leaves them open: Karpenter's own, and its clouds'."""
_ANY_OTHER_VALUE = "\0"


@dataclass(frozen=True, kw_only=True, eq=False)
class KarpenterPool(Pool):
    NOUN, AUTOSCALER = "NodePool", "Karpenter"

    requirements: Mapping[str, Sequence[Requirement]]
    taints: Sequence[Taint]

    def misfit(self, spec: PodSpec) -> Misfit | None:
        """Mirrors Karpenter v1.14.1 `NodeClaim.CanAdd`, which tries the terms of an affinity one after another."""
        required = spec.affinity.node_affinity.required
        terms = required.node_selector_terms if required else (NodeSelectorTerm(),)
        selector = _as_requirements(spec.node_selector)
        failing = (
            (*self._unmet([*selector, *term.match_expressions]), *(field.key for field in term.match_fields))
            for term in terms
        )
        keys, taint = min(failing, key=len, default=()), untolerated(spec.tolerations, self.taints)
        return Misfit(keys, taint) if keys or taint else None

    def carries(self, labels: Mapping[str, str]) -> bool:
        return not self._unmet(_as_requirements(labels))

    def leaves_out(self, key: str) -> bool:
        """Whether its nodes lack this label, and its template could give it to them."""
        return key not in self.requirements and not key.startswith(_WELL_KNOWN) and "kubernetes.io/" not in key

    def _unmet(self, wanted: Sequence[Requirement]) -> list[str]:
        return [key for key, asked in _by_key(wanted).items() if not _agree(key, asked, self.requirements.get(key, ()))]


def node_pools(index: Index, running: bool) -> Iterator[Pool]:
    claims = defaultdict(list)
    for claim in index.snapshot.all(NodeClaim):
        claims[claim.labels.get(NODE_POOL_LABEL)].append(claim)
    for pool in index.snapshot.all(NodePool):
        names = sorted(fleet(index).domains(NODE_POOL_LABEL).get(pool.name, ()))
        yield _pool(pool, [fleet(index).nodes[name] for name in names], claims[pool.name], running)


def _pool(pool: NodePool, nodes: Sequence[Node], claims: Sequence[NodeClaim], running: bool) -> Pool:
    template = pool.spec.template
    labels = {**template.metadata.labels, NODE_POOL_LABEL: pool.name}
    requirements = _by_key([*_as_requirements(labels), *template.spec.requirements])
    # A claim knows its machine's devices before the node does, so it comes last and wins.
    seen: list[Node | NodeClaim] = [*nodes, *claims]
    by_type = {each.labels.get(_INSTANCE_TYPE): each for each in seen if each.status.allocatable}
    types = next((each.values for each in requirements.get(_INSTANCE_TYPE, ()) if each.operator == "In"), ())
    used = amounts(pool.status.resources)
    size = used.get(NODES, max(len(nodes), len(claims)))
    return KarpenterPool(
        name=pool.name,
        source=pool,
        nodes=nodes,
        fixed_labels=labels,
        size=size,
        limits=amounts(pool.spec.limits),
        used=used | {NODES: size},
        machines=[_machine(each) for name, each in by_type.items() if name in types or not types],
        makes_others=not types or not by_type.keys() >= set(types),
        coming=[_launch(claim) for claim in claims if claim.coming],
        failure=next(_failures(pool, claims), None),
        grows=running and pool.spec.replicas is None and not pool.terminating,
        requirements=requirements,
        taints=template.spec.taints,
    )


def _machine(each: Node | NodeClaim) -> Machine:
    return Machine(amounts(each.status.capacity or each.status.allocatable), amounts(each.status.allocatable))


def _launch(claim: NodeClaim) -> Launch:
    return Launch(_machine(claim) if claim.status.allocatable else None, claim.labels, claim.created)


def _failures(pool: NodePool, claims: Sequence[NodeClaim]) -> Iterator[Failure]:
    """Karpenter v1.14.1 `Provisioner.NewScheduler` passes over a pool that is not Ready."""
    for name in ("NodeClassReady", "ValidationSucceeded", "Ready"):
        if (condition := pool.status.condition(name)) and condition.status == "False":
            yield Failure(condition.reason or name, condition.message)
    for claim in claims:
        launched = claim.status.condition("Launched")
        # A cloud may give a reason of its own in place of LaunchFailed.
        tried = launched and launched.status != "True" and launched.reason not in ("", "AwaitingReconciliation")
        if launched and tried and not claim.terminating:
            yield Failure(launched.reason, launched.message)


def _as_requirements(labels: Mapping[str, str]) -> list[Requirement]:
    return [Requirement(key, "In", (value,)) for key, value in labels.items()]


def _by_key(requirements: Sequence[Requirement]) -> dict[str, list[Requirement]]:
    by_key = defaultdict(list)
    for each in requirements:
        key = _OLD_KEYS.get(each.key, each.key)
        by_key[key].append(Requirement(key, each.operator, each.values))
    return dict(by_key)


def _agree(key: str, asked: Sequence[Requirement], offered: Sequence[Requirement]) -> bool:
    """Whether some value of the label, or its absence, meets both the pod and the pool."""
    both = (*asked, *offered)
    if all(each.matches({}) for each in both):
        return True
    if not offered and not key.startswith(_WELL_KNOWN):
        return False
    named = {value for each in both for value in each.values}
    near = {str(int(value) + step) for value in named if value.isdecimal() and len(value) < 20 for step in (-1, 1)}
    return any(all(_allows(each, value) for each in both) for value in (*named, *near, _ANY_OTHER_VALUE))


def _allows(requirement: Requirement, value: str) -> bool:
    """Karpenter adds `Gte` and `Lte` to Kubernetes' operators."""
    key, operator, values = requirement.key, requirement.operator, requirement.values
    if operator in ("Gte", "Lte"):
        return value in values or Requirement(key, operator[:2], values).matches({key: value})
    return requirement.matches({key: value})
