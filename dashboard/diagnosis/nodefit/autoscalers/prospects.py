"""What the pools can do for the pods of one shape."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.nodefit.autoscalers import events as said
from dashboard.diagnosis.nodefit.autoscalers.causes import (
    AT_LIMIT,
    LAUNCH_FAILING,
    NO_POOL_FITS,
    SCALING_UP,
    LaunchFailure,
    NearestPool,
    NodesComing,
    PoolLimit,
)
from dashboard.diagnosis.nodefit.autoscalers.cluster_autoscaler import GroupPool
from dashboard.diagnosis.nodefit.autoscalers.events import Answer
from dashboard.diagnosis.nodefit.autoscalers.pool import NODES, Misfit, Pool, pods_on, spelled
from dashboard.diagnosis.nodefit.autoscalers.pools import pools
from dashboard.diagnosis.nodefit.wording import agree
from dashboard.diagnosis.verdict import Cause, Outlook
from dashboard.model.autoscaling import NodePool
from dashboard.model.core import Event
from dashboard.model.pod import Affinity, NodeAffinity, NodeSelector, PodSpec, Toleration
from dashboard.model.quantity import format_quantity
from dashboard.model.words import listed, plural
from dashboard.placement.requests import Members

_OVERDUE_SECONDS = 3600
_NEVER_INITIALIZED = (
    "Karpenter waits without limit for a node that has joined to become Ready, lose its startup taints and list its "
    "devices. The NodeClaim's condition Initialized says which of these it lacks."
)


class Prospects:
    """Each method gives its cause, or None where that does not apply."""

    def __init__(self, index: Index, members: Members, events: Sequence[Event] = ()) -> None:
        self.index, self.members, self.events = index, members, events
        spec = members.spec
        rules = tuple(spec.node_selector.items()), spec.affinity.node_affinity.required, spec.tolerations
        self._misfits, self._known = _judged(index, *rules)

    @cached_property
    def answer(self) -> Answer | None:
        """Of the newest event, unless the pools have changed since: in a what-if, or by a limit that was raised."""
        edited = [pool.source for pool in pools(self.index)] != [pool.source for pool in pools(self.index.origin)]
        if edited or not self.events:
            return None
        answer = said.answer_of(self.events[-1])
        return None if answer is Answer.AT_LIMIT and not self._may_be_a_limit(self.events[-1]) else answer

    @cached_property
    def possible(self) -> Sequence[Pool]:
        """The pools that nothing rules out. Of a node group at zero, little may be known."""
        fitting = (pool for pool, misfit in self._misfits.items() if misfit is None or self._was_chosen(pool))
        return [pool for pool in fitting if pool.may_hold(self.members.requests)]

    @cached_property
    def suiting(self) -> Sequence[Pool]:
        return [pool for pool in self.possible if pool in self._known or self._was_chosen(pool)]

    @cached_property
    def with_room(self) -> Sequence[Pool]:
        """The possible pools that may add a node for it, those known to suit first."""
        found = (pool for pool in self.possible if pool.grows and not self._limit_of(pool))
        return sorted(found, key=lambda pool: pool not in self.suiting)

    def scaling_up(self) -> Cause | None:
        for pool in self.suiting:
            launches = [each for each in pool.coming if each.may_take(self.members.spec, self.members.requests)]
            if count := len(launches):
                summary = f"{plural(count, 'new node')} of the {pool.title} {agree(count, 'is', 'are')} starting"
                overdue = all(self.index.older_than(each.since, _OVERDUE_SECONDS) for each in launches)
                return SCALING_UP(
                    NodesComing(pool=pool.name, nodes_coming=count),
                    f"{summary}, but {agree(count, 'has', 'have')} been for over an hour."
                    if overdue
                    else f"{summary}.",
                    root=pool.source.ref,
                    outlook=Outlook.UNKNOWN if overdue else Outlook.WAITING,
                    notes=(_NEVER_INITIALIZED,) if overdue else (),
                )
        return None

    def launch_failing(self) -> Cause | None:
        for pool in self.possible if self.answer is Answer.FAILED else self.suiting:
            failure = pool.failure
            if not failure and not self._limit_of(pool):
                failure = said.lost_launch(self.index, pool, self.events)
            if failure and pool.grows:
                detail = failure.message or said.group_error(self.index, pool)
                return LAUNCH_FAILING(
                    LaunchFailure(pool=pool.name, reason=failure.reason),
                    f"{pool.AUTOSCALER} cannot launch nodes in the {pool.title}: {failure.reason}.",
                    root=pool.source.ref,
                    notes=(f"The error: {detail}",) if detail else (),
                )
        if self.answer is not Answer.FAILED:
            return None
        event = self.events[-1]
        explains = event.reason == "FailedScaleUp" or (said.finds_none_on_offer(event) and self.with_room)
        return by_event(self.index, event) if explains else None

    def at_limit(self) -> Cause | None:
        refused = self.answer is Answer.AT_LIMIT
        if refused and self.possible and said.is_cluster_limit(self.events[-1]):
            return by_event(self.index, self.events[-1])
        full = [p for p in self.suiting or (self.possible if refused else ()) if p.grows and self._limit_of(p)]
        # The autoscaler knows the sizes of machines, so its refusal rules out a pool that only might hold the pod.
        if not full or any(not (refused and pool.makes_others) for pool in self.with_room):
            return None
        pool, *others = full
        resource = self._limit_of(pool)
        limit, used = pool.limits[resource], pool.used.get(resource, 0)
        if used >= limit:
            state = f"is at its limit of {spelled(resource, limit)}"
        else:
            has = f"has {spelled(resource, used)}, and one more" if pool.size else "is empty, but even one"
            state = f"{has} machine would take it over its limit of {spelled(resource, limit)}"
        notes = [f"Also at their limits: {listed([other.name for other in others])}."] if others else []
        return AT_LIMIT(
            PoolLimit(pool=pool.name, limit=str(limit) if resource == NODES else format_quantity(resource, limit)),
            f"The {pool.title} {state}, so {pool.AUTOSCALER} adds no node for it.",
            root=pool.source.ref,
            notes=tuple(notes),
        )

    def no_pool_fits(self) -> Cause | None:
        refused = self.answer in (Answer.REFUSED, Answer.AT_LIMIT)
        undecided = [pool for pool, misfit in self._misfits.items() if misfit is None]
        if any(pool in self._known or not refused for pool in undecided) or self.suiting:
            return None
        if not refused and any(isinstance(pool, GroupPool) for pool in self._misfits):
            return None
        if undecided or not (nearest := self.nearest):
            return by_event(self.index, self.events[-1]) if self.answer is Answer.REFUSED else None
        pool, misfit = nearest
        if misfit.keys or not misfit.taint:
            facts = NearestPool(pool=pool.name, key=misfit.keys[0])
            why = f"makes no node with the {listed(misfit.keys)} that it asks for"
        else:
            facts = NearestPool(pool=pool.name, taint=misfit.taint.key)
            why = f"gives its nodes the taint {misfit.taint}, which it does not tolerate"
        return NO_POOL_FITS(facts, f"No node pool suits it. The nearest, the {pool.title}, {why}.")

    def room_to_grow(self) -> Iterator[str]:
        """A sentence for each pool that suits the pods, on how many more it could take."""
        requests = self.members.requests
        for pool in (pool for pool in self.suiting if pool.grows):
            machine = pool.largest(requests)
            if pool not in self.with_room:
                yield f"The {pool.title} is at its limit, so it adds no node."
            elif machine and (count := pool.room_for(machine)):
                pods = plural(count * pods_on(machine, requests), "more such pod")
                yield f"The {pool.title} may add {plural(count, 'node')}, for up to {pods}. They are not counted."
            else:
                yield f"The {pool.title} may add nodes. They are not counted."

    @property
    def nearest(self) -> tuple[Pool, Misfit] | None:
        """Of the pools that refuse the pod, the one with the fewest labels against it."""
        refusing = [(pool, misfit) for pool, misfit in self._misfits.items() if misfit]
        requests = self.members.requests
        return min(refusing, key=lambda each: (len(each[1].keys), not each[0].may_hold(requests)), default=None)

    def _limit_of(self, pool: Pool) -> str:
        """Where the sizes of its machines are not known, only the event shows that none fits under the limit."""
        requests = self.members.requests
        if resource := pool.binding_limit(requests):
            return resource
        if self.answer is Answer.AT_LIMIT and pool.makes_others and said.blames_limit_of(self.events[-1], pool):
            left = {r: (limit - pool.used.get(r, 0)) / requests.get(r, 1) for r, limit in pool.limits.items()}
            return min(left, key=lambda resource: (resource not in requests, left[resource]), default="")
        return ""

    def _may_be_a_limit(self, event: Event) -> bool:
        """Whether anything is left of the limit that the event blames."""
        return said.is_cluster_limit(event) or any(
            pool.binding_limit(self.members.requests)
            or (pool.limits and pool.makes_others and said.blames_limit_of(event, pool))
            for pool in self._misfits
        )

    def _was_chosen(self, pool: Pool) -> bool:
        triggers = (event for event in self.events if event.reason == "TriggeredScaleUp")
        return not isinstance(pool.source, NodePool) and any(said.names(event, pool.name) for event in triggers)


def by_event(index: Index, event: Event) -> Cause:
    """What one event says, where no pool is at hand to say more."""
    match said.answer_of(event):
        case Answer.LAUNCHING if not index.older_than(event.time, said.LAUNCH_SECONDS):
            return SCALING_UP(NodesComing(), "An autoscaler is adding nodes for it.")
        case Answer.LAUNCHING:
            summary = "An autoscaler began to add nodes for it over 15 minutes ago, and they have not come."
            return LAUNCH_FAILING(LaunchFailure(reason=event.reason), summary)
        case Answer.FAILED if said.finds_none_on_offer(event):
            summary = "Karpenter finds no machine on offer for it. The cloud may be out of them, or may never sell one."
            return LAUNCH_FAILING(LaunchFailure(reason=event.reason), summary)
        case Answer.FAILED:
            return LAUNCH_FAILING(LaunchFailure(reason=event.reason), "The autoscaler's last try to add nodes failed.")
        case Answer.AT_LIMIT:
            whose = "a limit on the whole cluster" if said.is_cluster_limit(event) else "a node pool's limit"
            return AT_LIMIT(PoolLimit(), f"The autoscaler adds no node for it, and names {whose}.")
        case Answer.REFUSED:
            return NO_POOL_FITS(NearestPool(), "The autoscaler finds no pool whose nodes would take it.")


@per_index
def _judged(
    index: Index,
    selector: tuple[tuple[str, str], ...],
    affinity: NodeSelector | None,
    tolerations: tuple[Toleration, ...],
) -> tuple[dict[Pool, Misfit | None], frozenset[Pool]]:
    """Why each pool refuses such a pod, and the pools that are known to suit it."""
    rules = Affinity(NodeAffinity(affinity))
    spec = PodSpec(node_selector=dict(selector), affinity=rules, tolerations=tolerations)
    misfits = {pool: pool.misfit(spec) for pool in pools(index)}
    return misfits, frozenset(pool for pool, misfit in misfits.items() if misfit is None and pool.suits(spec))
