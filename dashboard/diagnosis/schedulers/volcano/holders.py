"""The groups that are in a job's way in its queue, and the rule that keeps Volcano from evicting them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from itertools import islice

from msgspec import structs

from dashboard.diagnosis.blockers import MOST_BLOCKERS, blocker
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.nodes import occupants_of
from dashboard.diagnosis.schedulers.volcano.case import VolcanoCase
from dashboard.diagnosis.schedulers.volcano.state import group_of, groups_by_queue, groups_of, settings_of, tree_of
from dashboard.diagnosis.verdict import Blockers, Cause
from dashboard.model.quantity import Amounts
from dashboard.model.sentence import say
from dashboard.model.words import listed
from dashboard.placement.usage import Occupant
from dashboard.quota.volcano.eviction import Member, offer
from dashboard.quota.volcano.usage import GroupUsage, booked

CLUSTER = ""
"""In place of a queue: all of them."""


class Hold(Enum):
    ALLOCATED = auto()
    BOOKED = auto()
    UNBOUND = auto()


@per_index
def holdings(index: Index, hold: Hold, queue: str, resource: str) -> Mapping[Job, int]:
    """The largest first."""

    def held(group: GroupUsage) -> Amounts:
        if hold is Hold.BOOKED:
            return booked(settings_of(index), group, by_overcommit=queue == CLUSTER)
        return group.allocated if hold is Hold.ALLOCATED else group.unbound

    groups, queues = groups_of(index), tree_of(index).queues
    jobs = groups_by_queue(index).get(queue, ()) if queue else [j for j in groups if groups[j].queue in queues]
    amounts = [(job, amount) for job in jobs if (amount := held(groups[job]).get(resource, 0))]
    return dict(sorted(amounts, key=lambda pair: (-pair[1], pair[0].ref)))


def holders(case: VolcanoCase, hold: Hold, queue: str, resource: str) -> Blockers:
    return as_blockers(case, holdings(case.index, hold, queue, resource), resource)


def as_blockers(case: VolcanoCase, held: Mapping[Job, int], resource: str) -> Blockers:
    """`held` has the largest first."""
    others = islice((job for job in held if job is not case.job), MOST_BLOCKERS)
    largest = tuple(blocker(case.index, job, {resource: held[job]}) for job in others)
    return Blockers(largest, len(held) - (case.job in held))


def occupants_among(index: Index, job: Job, victims: Iterable[Member]) -> list[Occupant]:
    """The room on the nodes that evicting these pods of the job would free."""
    pods = {id(pod) for pod, _ in victims}
    return [occupant for occupant in occupants_of(index, job) if id(occupant.pod) in pods]


def names(blockers: Blockers) -> str:
    """`a/b`, `a/b and c/d`, `a/b, c/d and 5 more`."""
    titles = [holder.job.mention for holder in blockers.largest[:2]]
    more = blockers.count - len(titles)
    return listed([*titles, f"{more:,} more"] if more else titles)


def with_protections(case: VolcanoCase, cause: Cause) -> Cause:
    """Says of each blocker why it is not evicted for this job."""
    if not cause.blockers.largest or not case.path:
        return cause
    largest = tuple(structs.replace(b, protected_by=_protection(case, b.job)) for b in cause.blockers.largest)
    notes = _eviction_notes([(holder.job, holder.protected_by) for holder in largest])
    return replace(cause, blockers=replace(cause.blockers, largest=largest), notes=(*cause.notes, *notes))


def _protection(case: VolcanoCase, holder: Job) -> str:
    group = group_of(case.index, holder)
    if group is None:
        return "Volcano evicts only pods of its own PodGroups"
    return offer(case.shares, case.group, case.need, group).protected_by


def _eviction_notes(protections: Sequence[tuple[Job, str]]) -> list[str]:
    exposed = [job.mention for job, rule in protections if not rule]
    if exposed:
        return [
            say(
                "Volcano may evict pods of ",
                listed(exposed),
                " for it, but only if that makes room for the whole gang.",
            )
        ]
    job, rule = protections[0]
    return [say("Volcano does not evict ", job.mention, f" for it, because {rule}.")]
