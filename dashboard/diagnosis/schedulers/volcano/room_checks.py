"""Checks about room on the nodes, and about a share that another queue has borrowed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from msgspec import Struct

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, Lesson, Party, Stage, Trait
from dashboard.diagnosis.facts import QueueShortage
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.checks import node_checks
from dashboard.diagnosis.nodefit.eligibility import POD_TOO_LARGE
from dashboard.diagnosis.nodefit.nodes import fleet, node_holders, node_usage
from dashboard.diagnosis.nodefit.shortage import INSUFFICIENT_FREE, FreeShortage
from dashboard.diagnosis.schedulers.volcano.case import VolcanoCase
from dashboard.diagnosis.schedulers.volcano.holders import as_blockers, occupants_among, with_protections
from dashboard.diagnosis.schedulers.volcano.placing import place
from dashboard.diagnosis.schedulers.volcano.shared_cards import card_checks, unmodelled_sharing
from dashboard.diagnosis.schedulers.volcano.state import groups_by_queue, groups_of, sees_all_usage, settings_of
from dashboard.diagnosis.verdict import Cause, Need, Outcome, Outlook, Unchecked
from dashboard.model import vgpu
from dashboard.model.core import Node
from dashboard.model.words import human, listed, number
from dashboard.placement.usage import NodeUsage
from dashboard.quota.volcano.eviction import evicts_nobody, spare_pods, stays_within_share


class LentShare(QueueShortage, frozen=True, kw_only=True):
    borrower: str


SHARE_NOT_RECLAIMED = CauseType(
    code="volcano/share-not-reclaimed",
    title="Share is lent and not taken back",
    meaning="The queue deserves the room, but another queue has borrowed it and nothing evicts the borrower.",
    detected="The nodes lack room, the job is within its queue's deserved share, and it would fit if queues above "
    "their share lost their pods above `minMember`; but `reclaim` is off, or they are not `reclaimable`.",
    fix="Add `reclaim` to the scheduler's actions and leave the borrower `reclaimable`, or wait for it to finish.",
    limits="Reclaim serves only groups past the enqueue gates, and spares pods that are not preemptable.",
    lesson=Lesson.VOLCANO_SHARES,
    stage=Stage.QUOTA,
    outlook=Outlook.WAITING,
    party=Party.PLATFORM,
    facts=LentShare,
)


class _Loan(Struct, frozen=True):
    """The pods above their minMember in queues that hold more of a resource than they deserve."""

    queues: Sequence[str]
    spare: Mapping[Job, int]
    """The largest first."""
    nodes_without_them: NodeUsage


def room_on_nodes(case: VolcanoCase) -> Iterator[Outcome]:
    """A share that was lent explains a shortage, so it comes first, but it can be told only from the shortage."""
    if gap := unmodelled_sharing(case.index, case.need):
        yield gap
        return
    outcomes = list(_on_nodes_and_cards(case) if case.members else _room_for_min_resources(case))
    shortage = next((outcome for outcome in outcomes if isinstance(outcome, Cause)), None)
    if shortage and shortage.has(Trait.EVICTION_CURES) and case.members:
        yield from _share_not_reclaimed(case, shortage)
    for outcome in outcomes:
        yield _with_gate_note(case, with_protections(case, outcome)) if isinstance(outcome, Cause) else outcome


def _on_nodes_and_cards(case: VolcanoCase) -> list[Outcome]:
    """A pod that no card can hold says more than a sum over the cards, or than a shortage that will pass."""
    on_nodes, on_cards = list(node_checks(case.fit)), list(card_checks(case.fit))
    if any(isinstance(each, Cause) and each.type is POD_TOO_LARGE for each in on_cards):
        on_nodes = [
            each
            for each in on_nodes
            if not (
                isinstance(each, Cause)
                and (each.has(Trait.EVICTION_CURES) or each.facts.resource.startswith(vgpu.PREFIX))
            )
        ]
    return on_nodes + on_cards


def _share_not_reclaimed(case: VolcanoCase, shortage: Cause) -> Iterator[Cause]:
    if not case.path or not sees_all_usage(case.index) or not shortage.needs:
        return
    if evicts_nobody(case.settings, case.group):
        return
    if not stays_within_share(case.shares, case.queue, case.need, case.uncreated):
        return
    need = shortage.needs[0]
    resource, reclaims = need.resource, "reclaim" in case.settings.actions
    more = case.uncreated.get(resource, 0)
    borrowers = frozenset(case.shares.borrowers(resource, case.queue, more)) - {case.queue}
    loan = _loan(case.index, resource, borrowers)
    locked = [name for name in loan.queues if not reclaims or case.tree.queues[name].spec.reclaimable is False]
    if not locked or not place(case, loan.nodes_without_them).fits:
        return
    if reclaims and place(case, _loan(case.index, resource, borrowers.difference(locked)).nodes_without_them).fits:
        return
    borrower = locked[0]
    deserved = case.shares.deserved(case.queue, resource, more) or 0
    borrowed = case.shares.borrowed(borrower, resource, case.queue, more)
    rule = f"{borrower} has reclaimable: false" if reclaims else "the scheduler's reclaim action is off"
    gated = ["An enqueue gate refuses it too, and reclaim serves only groups past the gates."] if case.refusals else []
    cause = SHARE_NOT_RECLAIMED(
        LentShare(
            queue=case.queue,
            borrower=borrower,
            resource=resource,
            short_by=max(need.needed - need.available, 0) or None,
        ),
        f"It needs {human(resource, need.needed)}, within queue {case.queue}'s share of {number(resource, deserved)}, "
        f"but queue {borrower} holds {number(resource, borrowed)} above its own share "
        f"and keeps them, because {rule}.",
        blockers=as_blockers(case, loan.spare, resource),
        root=f"Queue/{borrower}",
        notes=(f"It would fit if jobs in {listed(loan.queues)} gave up their pods above minMember.", *gated),
        needs=shortage.needs,
    )
    yield with_protections(case, cause)


@per_index
def _loan(index: Index, resource: str, borrowers: frozenset[str]) -> _Loan:
    groups = groups_of(index)
    jobs = [job for name in borrowers for job in groups_by_queue(index)[name] if groups[job].queue == name]
    spare = {job: occupants_among(index, job, spare_pods(settings_of(index), groups[job])) for job in jobs}
    held = {job: amount for job in jobs if (amount := sum(o.requests.get(resource, 0) for o in spare[job]))}
    largest_first = dict(sorted(held.items(), key=lambda pair: (-pair[1], pair[0].ref)))
    return _Loan(
        list(dict.fromkeys(groups[job].queue for job in largest_first)),
        largest_first,
        node_usage(index).changed(remove=(occupant for job in held for occupant in spare[job])),
    )


def _room_for_min_resources(case: VolcanoCase) -> Iterator[Outcome]:
    """With neither pods nor templates, only the sums can be compared."""
    if gap := unread(case.index.snapshot, "node fit", Node):
        yield gap
        return
    nodes, usage = fleet(case.index).names, node_usage(case.index)
    needs = [Need(r, "all nodes", amount, usage.total_free(nodes, r)) for r, amount in case.need.items()]
    need = min(needs, key=lambda need: need.available / need.needed, default=None)
    if need and need.needed > need.available:
        resource, held = need.resource, sum(fleet(case.index).allocatable(need.resource).values())
        yield INSUFFICIENT_FREE(
            FreeShortage(
                resource=resource, needed=need.needed, free=need.available, short_by=need.needed - need.available
            ),
            f"Its PodGroup's minResources is {human(resource, need.needed)}, but all nodes together have only "
            f"{number(resource, need.available)} free, of {number(resource, held)}.",
            blockers=node_holders(case.index, nodes, resource, case.job),
            outlook=Outlook.WAITING if need.needed <= held else Outlook.STUCK,
            needs=(need,),
        )
    yield Unchecked("node fit needs its pods or their templates, and neither is at hand")


def _with_gate_note(case: VolcanoCase, cause: Cause) -> Cause:
    if not case.refusals or case.job.pods:
        return cause
    note = "Volcano creates no pods for a group that its enqueue gates refuse, so a node autoscaler sees no demand."
    return replace(cause, notes=(*cause.notes, note))
