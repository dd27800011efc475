"""The forest of ClusterQueues and Cohorts, with every number that does not depend on usage."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dashboard.model.kueue import ClusterQueue, Cohort, Preemption
from dashboard.model.quantity import NANO
from dashboard.model.snapshot import Snapshot
from dashboard.quota.kueue.activity import Fault, faults
from dashboard.quota.kueue.settings import KueueSettings


class Pair(NamedTuple):
    """Quota is kept per flavor and resource."""

    flavor: str
    resource: str


class Limits(NamedTuple):
    """None is unlimited."""

    nominal: int = 0
    borrowing: int | None = None
    lending: int | None = None


_UNLISTED = Limits()


@dataclass(eq=False, slots=True, repr=False)
class Member:
    """A ClusterQueue or a Cohort. Not changed once its Tree is built."""

    name: str
    queue: ClusterQueue | None = None
    cohort: Cohort | None = None
    """None for a queue, and for an implicit cohort."""
    quotas: dict[Pair, Limits] = field(default_factory=dict)
    parent: "Member | None" = None
    """None for a Cohort on a cycle too, so that every walk ends."""
    children: list["Member"] = field(default_factory=list)
    path: tuple["Member", ...] = ()
    """Itself, then its ancestors up to the root."""
    height: int = 0
    subtree: dict[Pair, int] = field(default_factory=dict)
    """Its nominal quota and what its children lend: Kueue's `SubtreeQuota`."""
    kept: dict[Pair, int] = field(default_factory=dict)
    """The part of `subtree` that a lendingLimit withholds from the parent: Kueue's `localQuota`."""
    total: dict[Pair, int] = field(default_factory=dict)
    """All nominal quota at and below it."""
    has_limits: bool = False
    """It has a borrowingLimit or a lendingLimit on something."""
    cycle: tuple[str, ...] = ()
    """The Cohorts of the cycle that it is on or below."""
    faults: tuple[Fault, ...] = ()
    counted: bool = True
    """False where Kueue leaves both its quota and its usage out of the cohort."""
    memo: dict[Hashable, Any] = field(default_factory=dict)
    weight: float = field(init=False)
    preemption: Preemption = field(init=False)
    reclaim_policy: str = field(init=False)
    within_policy: str = field(init=False)

    def __post_init__(self) -> None:
        weight = self.object.spec.fair_sharing.weight if self.object else None
        self.weight = 1.0 if weight is None else weight.nano / NANO
        self.preemption = (self.queue and self.queue.spec.preemption) or _NO_PREEMPTION
        self.reclaim_policy = self.preemption.reclaim_within_cohort or "Never"
        self.within_policy = self.preemption.within_cluster_queue or "Never"

    @property
    def kind(self) -> str:
        return "ClusterQueue" if self.queue else "Cohort"

    @property
    def ref(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def title(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def object(self) -> ClusterQueue | Cohort | None:
        return self.queue or self.cohort

    @property
    def parent_name(self) -> str:
        """As written, even on a cycle."""
        return self.object.parent if self.object else ""

    @property
    def root(self) -> "Member":
        return self.path[-1]

    @property
    def inactive(self) -> str:
        """Why it admits nothing, as a clause that follows `because`. Empty if it is active."""
        if self.queue and self.queue.stopped:
            return f"its stopPolicy is {self.queue.spec.stop_policy}"
        if self.faults:
            return self.faults[0].clause
        return f"the Cohorts {self.cycle_path} form a cycle" if self.cycle else ""

    @property
    def cycle_path(self) -> str:
        return " → ".join((*self.cycle, *self.cycle[:1]))

    def limits(self, pair: Pair) -> Limits:
        return self.quotas.get(pair, _UNLISTED)

    def walk(self) -> Iterator["Member"]:
        """Itself and everything below it, each parent before its children."""
        stack = [self]
        while stack:
            member = stack.pop()
            yield member
            stack += reversed(member.children)


_NO_PREEMPTION = Preemption()


class Family(NamedTuple):
    """The names under one root, or under one cycle. Nothing outside them bears on their quota."""

    queues: tuple[str, ...]
    cohorts: tuple[str, ...]


class Tree:
    def __init__(self, snapshot: Snapshot, settings: KueueSettings, family: Family | None = None) -> None:
        """Of the whole cluster, or of one of its `families`."""
        self.settings = settings
        queues = (snapshot.get(ClusterQueue, name) for name in family.queues) if family else snapshot.all(ClusterQueue)
        cohorts = (snapshot.get(Cohort, name) for name in family.cohorts) if family else snapshot.all(Cohort)
        self.queues = {queue.name: Member(queue.name, queue=queue) for queue in queues if queue}
        self.cohorts = {cohort.name: Member(cohort.name, cohort=cohort) for cohort in cohorts if cohort}
        written = [*self.cohorts.values(), *self.queues.values()]
        for member in written:
            member.quotas = _quotas(member, settings)
            member.has_limits = any(limits[1:] != (None, None) for limits in member.quotas.values())
            if member.queue:
                member.faults = tuple(faults(snapshot, settings, member.queue))
                member.counted = settings.since(9) or not member.inactive
            if name := member.parent_name:
                member.parent = self.cohorts.get(name) or self.cohorts.setdefault(name, Member(name))
        self._cut_cycles()
        for member in written:
            if member.parent:
                member.parent.children.append(member)
        members = [*sorted(self.cohorts.values(), key=lambda cohort: cohort.name), *self.queues.values()]
        self.roots = tuple(member for member in members if member.parent is None)
        self.members = tuple(member for root in self.roots for member in root.walk())
        for member in self.members:
            member.path = (member, *member.parent.path) if member.parent else (member,)
            member.cycle = member.root.cycle
            member.subtree = {pair: limits.nominal for pair, limits in member.quotas.items()}
            member.total = dict(member.subtree)
        for member in reversed(self.members):
            _accumulate(member)

    def families(self) -> Mapping[str, Family]:
        """By the ref of each root."""
        roots = defaultdict(list)
        for root in self.roots:
            roots[frozenset(root.cycle) or root].append(root)
        found = {}
        for together in roots.values():
            members = sorted((member for root in together for member in root.walk()), key=lambda member: member.name)
            family = Family(tuple(m.name for m in members if m.queue), tuple(m.name for m in members if m.cohort))
            found.update({root.ref: family for root in together})
        return found

    def made_of(self, parts: Iterable["Tree"]) -> "Tree":
        """An equal Tree, whose Members are those of its families' own Trees."""
        twin, tree = {member.ref: member for part in parts for member in part.members}, copy(self)
        tree.queues = {name: twin[member.ref] for name, member in self.queues.items()}
        tree.cohorts = {name: twin[member.ref] for name, member in self.cohorts.items()}
        tree.roots = tuple(twin[member.ref] for member in self.roots)
        tree.members = tuple(twin[member.ref] for member in self.members)
        return tree

    def _cut_cycles(self) -> None:
        seen: set[Member] = set()
        for start in self.cohorts.values():
            trail: list[Member] = []
            member: Member | None = start
            while member and member not in seen:
                seen.add(member)
                trail.append(member)
                member = member.parent
            if member in trail:
                cycle = trail[trail.index(member) :]
                for place, cohort in enumerate(cycle):
                    cohort.parent = None
                    cohort.cycle = tuple(other.name for other in (*cycle[place:], *cycle[:place]))


def _quotas(member: Member, settings: KueueSettings) -> dict[Pair, Limits]:
    lends = settings.gates["LendingLimit"]
    return {
        Pair(flavor.name, quota.name): Limits(
            quota.nominal_quota.units(quota.name),
            quota.borrowing_limit.units(quota.name) if quota.borrowing_limit else None,
            quota.lending_limit.units(quota.name) if quota.lending_limit and lends else None,
        )
        for group in (member.object.spec.resource_groups if member.object else ())
        for flavor in group.flavors
        for quota in flavor.resources
    }


def _accumulate(member: Member) -> None:
    """Mirrors Kueue v0.19.2 `localQuota` and `accumulateFromChild`. Its children have had their turn."""
    parent = member.parent
    if parent is None:
        return
    parent.height = max(parent.height, member.height + 1)
    for pair, limits in member.quotas.items():
        if limits.lending is not None and member.subtree[pair] > limits.lending:
            member.kept[pair] = member.subtree[pair] - limits.lending
    if member.counted:
        for pair, quota in member.subtree.items():
            parent.subtree[pair] = parent.subtree.get(pair, 0) + quota - member.kept.get(pair, 0)
            parent.total[pair] = parent.total.get(pair, 0) + member.total[pair]
