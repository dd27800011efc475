"""cluster-autoscaler's node groups. A new node is taken to be like a present one, as the autoscaler takes it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.nodefit.autoscalers.pool import NODES, Failure, Launch, Machine, Misfit, Pool, accepts
from dashboard.diagnosis.nodefit.nodes import fleet
from dashboard.model.core import ConfigMap, Node
from dashboard.model.node_groups import group_labels, short_name
from dashboard.model.pod import PodSpec, Taint
from dashboard.model.quantity import amounts
from dashboard.model.settings import AutoscalerStatus, NodeGroup
from dashboard.placement.fleet import deliberate_taints
from dashboard.placement.matching import selects, untolerated

_HOSTNAME = "kubernetes.io/hostname"
_PASSING_TAINTS = ("ToBeDeletedByClusterAutoscaler", "node.kubernetes.io/", "node.cloudprovider.kubernetes.io/")
_IGNORED_TAINTS = tuple(f"{each}-taint.cluster-autoscaler.kubernetes.io/" for each in ("ignore", "startup", "status"))


@dataclass(frozen=True, kw_only=True, eq=False)
class GroupPool(Pool):
    NOUN, AUTOSCALER = "node group", "cluster-autoscaler"

    def misfit(self, spec: PodSpec) -> Misfit | None:
        if not self.nodes:
            keys = tuple(key for key, value in self.fixed_labels.items() if not accepts(spec, key, value))
            return Misfit(keys) if keys else None
        misfits = [Misfit(_unmet(spec, labels), untolerated(spec.tolerations, self._taints)) for labels in self._labels]
        nearest = min(misfits, key=lambda misfit: len(misfit.keys))
        return nearest if nearest.keys or nearest.taint else None

    def suits(self, spec: PodSpec) -> bool:
        if self.nodes:
            return self.misfit(spec) is None
        return self.misfit(spec) is None and any(not accepts(spec, key, "\0") for key in self.fixed_labels)

    def carries(self, labels: Mapping[str, str]) -> bool:
        return any(labels.items() <= known.items() for known in self._labels or [self.fixed_labels])

    @cached_property
    def _labels(self) -> Sequence[Mapping[str, str]]:
        alike = {tuple(label for label in node.labels.items() if label[0] != _HOSTNAME): None for node in self.nodes}
        return [dict(labels) for labels in alike]

    @cached_property
    def _taints(self) -> Sequence[Taint]:
        """Mirrors cluster-autoscaler 1.34.2 `SanitizeTaints`, for the taints that all its nodes have."""
        return [
            taint
            for taint in deliberate_taints(self.nodes[0])
            if not taint.key.startswith((*_PASSING_TAINTS, *_IGNORED_TAINTS))
            and all(taint in node.spec.taints for node in self.nodes)
        ]


def node_groups(index: Index, running: bool) -> Iterator[Pool]:
    for config_map in index.snapshot.all(ConfigMap):
        groups: Sequence[NodeGroup] = ()
        with suppress(ValueError):  # the events on a pod still speak where the status cannot be read
            groups = config_map.settings(AutoscalerStatus).node_groups if config_map.key_of(AutoscalerStatus) else ()
        for group, label in zip(groups, group_labels(index.snapshot, groups), strict=True):
            names = sorted(fleet(index).selected(PodSpec(node_selector=label))) if label else []
            yield _pool(config_map, group, label, [fleet(index).nodes[name] for name in names], running)


def _pool(source: ConfigMap, group: NodeGroup, label: Mapping[str, str], nodes: Sequence[Node], running: bool) -> Pool:
    health, scale_up = group.health, group.scale_up
    # A node that has just joined lists no devices yet, so the one that offers the most kinds stands for all.
    model = max(nodes, key=lambda node: sum(bool(q.nano) for q in node.status.allocatable.values()), default=None)
    machines = [Machine(amounts(model.status.allocatable), amounts(model.status.allocatable))] if model else []
    coming = max(health.cloud_provider_target - health.node_counts.registered.ready, 0)
    # Without a Ready node, what the group's nodes offer may be incomplete.
    settled = bool(machines) and health.node_counts.registered.ready > 0
    launch = Launch(machines[0] if settled else None)
    failure = None
    if scale_up.status == "Backoff":
        failure = Failure(scale_up.backoff_info.error_code or scale_up.status)
    elif "Unhealthy" in (health.status, scale_up.status):
        failure = Failure("Unhealthy", "too many of its nodes are not Ready")
    return GroupPool(
        name=short_name(group),
        source=source,
        nodes=nodes,
        size=health.cloud_provider_target,
        limits={NODES: health.max_size},
        used={NODES: health.cloud_provider_target},
        machines=machines,
        makes_others=not settled,
        coming=[launch] * coming if running and scale_up.status == "InProgress" else [],
        failure=failure,
        grows=running,
        fixed_labels=label,
    )


def _unmet(spec: PodSpec, labels: Mapping[str, str]) -> tuple[str, ...]:
    if selects(spec, labels):
        return ()
    required = spec.affinity.node_affinity.required
    terms = (
        [*(e.key for e in term.match_expressions if not e.matches(labels)), *(f.key for f in term.match_fields)]
        for term in (required.node_selector_terms if required else ())
    )
    keys = [key for key, value in spec.node_selector.items() if labels.get(key) != value]
    return tuple(dict.fromkeys([*keys, *min(terms, key=len, default=[])]))
