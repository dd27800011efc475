"""What PodGroups hold, ask for and have booked, summed by queue. A replay copies it and moves groups about."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime

from msgspec import Struct

from dashboard.model.pod import Pod
from dashboard.model.quantity import Amounts, amounts, total
from dashboard.model.volcano import ALLOCATION_GATE, VolcanoPodGroup
from dashboard.quota.volcano.settings import VolcanoSettings
from dashboard.quota.volcano.tree import QueueTree, is_device


@dataclass(frozen=True, slots=True, eq=False)
class GroupUsage:
    """One PodGroup as the queue plugins see it. Make a changed one with `dataclasses.replace`."""

    queue: str
    namespace: str = ""
    phase: str = "Pending"
    min_member: int = 0
    min_resources: Amounts | None = None
    """Every key as written. None skips the gates."""
    priority: int = 0
    created: datetime | None = None
    sla_waiting_time: str = ""
    bound: tuple[tuple[Pod, Amounts], ...] = ()
    """Its bound pods that have not ended and are not terminating, with their requests."""
    allocated: Amounts = field(default_factory=dict)
    unbound: Amounts = field(default_factory=dict)
    gated: Amounts = field(default_factory=dict)
    """The part of `unbound` that scheduling gates hold, other than Volcano's own."""
    never_preempts: bool = False
    """Each of its unbound pods has `preemptionPolicy: Never`."""


def group_usage(
    group: VolcanoPodGroup, pods: Iterable[Pod], requests: Callable[[Pod], Amounts], priority: int = 0
) -> GroupUsage:
    live = [(pod, requests(pod)) for pod in pods if not pod.finished and not pod.terminating]
    bound = tuple(member for member in live if member[0].bound)
    unbound = [member for member in live if not member[0].bound]
    return GroupUsage(
        group.queue,
        group.namespace,
        group.phase,
        group.min_member,
        None if group.spec.min_resources is None else amounts(group.spec.min_resources),
        priority,
        group.created,
        group.annotations.get("volcano.sh/sla-waiting-time") or group.annotations.get("sla-waiting-time", ""),
        bound,
        allocated=total(asked for _, asked in bound),
        unbound=total(asked for _, asked in unbound),
        gated=total(
            asked for pod, asked in unbound if any(g.name != ALLOCATION_GATE for g in pod.spec.scheduling_gates)
        ),
        never_preempts=bool(unbound) and all(pod.spec.preemption_policy == "Never" for pod, _ in unbound),
    )


def counted(settings: VolcanoSettings, resources: Amounts | None) -> dict[str, int]:
    return {resource: amount for resource, amount in (resources or {}).items() if amount and settings.counts(resource)}


def booked(settings: VolcanoSettings, group: GroupUsage, *, by_overcommit: bool = False) -> Amounts:
    """Upstream's `inqueue`: room that is kept for a group that has passed the gates."""
    if not (group.phase == "Inqueue" or (group.phase == "Running" and len(group.bound) >= group.min_member)):
        return {}
    whole = group.phase == "Inqueue" and (by_overcommit or settings.version < (1, 15, 0))
    minimum = counted(settings, group.min_resources)
    rest = minimum if whole else _excess(minimum, group.allocated)
    return _excess(rest, group.gated) if settings.version >= (1, 10, 0) else rest


def _elastic(settings: VolcanoSettings, group: GroupUsage) -> Amounts:
    """Mirrors `GetElasticResources` of v1.15.1 and of v1.6.0."""
    excess = _excess(group.allocated, counted(settings, group.min_resources))
    held = {"cpu", "memory", *filter(is_device, counted(settings, group.allocated))}
    return excess if settings.version >= (1, 11, 0) or held <= excess.keys() else {}


def _excess(have: Amounts, bound: Amounts) -> dict[str, int]:
    return {resource: over for resource, amount in have.items() if (over := amount - bound.get(resource, 0)) > 0}


class Sums(Struct, frozen=True):
    """Of one queue and, with the hierarchy, of all below it."""

    groups: int = 0
    """Only those submitted to this very queue."""
    allocated: Amounts = {}
    request: Amounts = {}
    inqueue: Amounts = {}
    elastic: Amounts = {}


_IDLE = Sums()


class VolcanoUsage:
    def __init__(self, tree: QueueTree, groups: Iterable[GroupUsage] = (), on_nodes: Amounts | None = None) -> None:
        """`on_nodes` is the requests of every unfinished pod on the counted nodes, whoever placed it."""
        self.tree = tree
        self.on_nodes: Amounts = on_nodes or {}
        self.booked: Amounts = {}
        """Of all queues, as the overcommit plugin counts it."""
        self._sums: dict[str, Sums] = {}
        for group in groups:
            self.add(group)

    def __getitem__(self, queue: str) -> Sums:
        return self._sums.get(queue, _IDLE)

    def copy(self) -> "VolcanoUsage":
        twin = copy(self)
        twin._sums = dict(self._sums)
        return twin

    def add(self, group: GroupUsage, sign: int = 1) -> None:
        """A sign of -1 takes it off again. A group whose queue is missing counts nowhere. Leaves `on_nodes` alone."""
        settings, path = self.tree.settings, self.tree.path(group.queue)
        if path:
            self.booked = _plus(self.booked, booked(settings, group, by_overcommit=True), sign)
        inqueue, elastic = booked(settings, group), _elastic(settings, group)
        for queue in path:
            sums = self[queue]
            self._sums[queue] = Sums(
                sums.groups + (sign if queue == group.queue else 0),
                _plus(sums.allocated, group.allocated, sign),
                _plus(_plus(sums.request, group.allocated, sign), group.unbound, sign),
                _plus(sums.inqueue, inqueue, sign),
                _plus(sums.elastic, elastic, sign),
            )

    def misused_parents(self) -> list[str]:
        """Queues with children that have a PodGroup of their own. One such stops the capacity plugin for all."""
        return [name for name in dict.fromkeys(self.tree.parents.values()) if self[name].groups]


def _plus(sums: Amounts, part: Amounts, sign: int) -> Amounts:
    if not part:
        return sums
    return {**sums, **{resource: sums.get(resource, 0) + sign * amount for resource, amount in part.items()}}
