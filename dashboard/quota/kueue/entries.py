"""The heads of one scheduling cycle, and the order in which Kueue takes them."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from msgspec import Struct

from dashboard.model.kueue import Workload
from dashboard.quota.kueue.admission import Attempt
from dashboard.quota.kueue.applicant import Applicant
from dashboard.quota.kueue.settings import KueueSettings
from dashboard.quota.kueue.shares import Share, share_at
from dashboard.quota.kueue.tree import Member
from dashboard.quota.kueue.usage import KueueUsage


class Place(NamedTuple):
    """A Workload's place in its queue. The lowest is first."""

    past_usage: float
    minus_priority: int
    queued: datetime
    uid: str


class Waiter(Struct, frozen=True, eq=False):
    """A Workload that waits in a ClusterQueue."""

    workload: Workload
    applicant: Applicant
    place: Place


class Entry(NamedTuple):
    """The head of one queue, with what was found for it when the cycle began."""

    waiter: Waiter
    found: Attempt

    @property
    def queue(self) -> Member:
        return self.waiter.applicant.queue


def in_turn(settings: KueueSettings, usage: KueueUsage, entries: Sequence[Entry], flip: bool) -> Iterator[Entry]:
    """The entries of one tree. The caller adds to `usage` between them.

    Kueue leaves the order of equals to chance. Here it is that of their uids, or with `flip` the opposite.
    """
    by_priority = settings.gates["PrioritySortingWithinCohort"]
    by_uid = sorted(entries, key=lambda entry: entry.waiter.place.uid, reverse=flip)
    by_age = sorted(by_uid, key=lambda e: (e.waiter.place.minus_priority * by_priority, e.waiter.place.queued))
    if not settings.fair_sharing:
        return iter(sorted(by_age, key=lambda entry: entry.found.borrowing))  # as `makeClassicalIterator`
    ranks = {entry.queue: rank for rank, entry in enumerate(by_age)}

    def key(member: Member, entry: Entry) -> tuple[bool, Share, int]:
        """Mirrors Kueue v0.19.2 `entryComparer.less`."""
        charge = entry.found.charge
        used = usage.used_with(member, entry.queue, charge)
        borrows = any(amount and used.get(pair, 0) > member.subtree.get(pair, 0) for pair, amount in charge.items())
        return (
            borrows and settings.gates["FairSharingPrioritizeNonBorrowing"],
            share_at(member, used),
            ranks[entry.queue],
        )

    return _tournament(entries[0].queue.root, entries, key)


def _tournament(cohort: Member, entries: Sequence[Entry], key: Callable[[Member, Entry], Any]) -> Iterator[Entry]:
    """Mirrors Kueue v0.19.2 `runTournament`. An entry changes only its own branch's share, so no other is redone."""
    if len(entries) == 1:
        return iter(entries)
    branches: dict[Member, list[Entry]] = defaultdict(list)
    for entry in entries:
        branches[entry.queue.path[-len(cohort.path) - 1]].append(entry)

    def keyed(child: Member) -> Iterator[tuple[Any, Entry]]:
        return ((key(child, entry), entry) for entry in _tournament(child, branches[child], key))

    return (entry for _, entry in heapq.merge(*map(keyed, branches)))
