"""Kueue's scheduling cycles over one cohort tree. Mirrors v0.19.2 `Scheduler.schedule` and its queue manager.

A cycle takes the head of each queue. A head that fails is parked ("inadmissible") until quota is released or a queue
is changed, and then comes back after the requeue period of one second. A StrictFIFO queue never parks its head.
"""

import math
from bisect import insort
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from operator import attrgetter
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from dashboard.model.kueue import Workload
from dashboard.model.meta import Condition
from dashboard.quota.kueue.admission import Attempt, Mode, Starts, scan
from dashboard.quota.kueue.applicant import on_flavors
from dashboard.quota.kueue.entries import Entry, Waiter, in_turn
from dashboard.quota.kueue.headroom import available
from dashboard.quota.kueue.settings import KueueSettings
from dashboard.quota.kueue.tree import Member, Pair
from dashboard.quota.kueue.usage import Charge, Holding, KueueUsage

_PLACE = attrgetter("place")
_MOST_IDLE_CYCLES = 64
_MOST_PREEMPTIONS = 8
"""Of one Workload. Beyond that, Workloads are taken to preempt each other for ever."""


@dataclass(frozen=True, slots=True)
class Timing:
    """What Kueue leaves to chance or to other controllers. The defaults are what it does most often."""

    flip_ties: bool = False
    slow_victims: bool = False
    """Parked Workloads come back while some victims still hold their quota, up to three times."""
    one_by_one: int = 0
    """Victims release their quota together, or else one by one: 1 from the first, and -1 from the last."""


class Permission(Enum):
    GO = auto()
    REFUSE = auto()
    STOP = auto()


class Floor(Protocol):
    """The room in blocks and racks. It never changes; an admission or an eviction makes another."""

    def place(self, entry: Entry, quota: KueueUsage, starts: Starts) -> Attempt:
        """An attempt that has won its quota: now with its domains, with the victims that clear them, or failed."""

    def holding(self, entry: Entry) -> "Floor":
        """With its domains taken."""

    def without(self, workloads: Iterable[Workload]) -> "Floor": ...


class Surroundings(Protocol):
    """What else the cycles need to know."""

    def permit(self, entry: Entry, cycles: "Cycles") -> Permission:
        """Whether a head that has won its quota may now be admitted, or preempt."""

    def requeued(self, victim: Workload) -> Waiter | None:
        """The victim as it waits again, if it does."""


class Skip(NamedTuple):
    """Why Kueue found that a head "no longer fits", although its scan had succeeded."""

    skipped: Attempt
    pair: Pair
    peer: Entry | None = None
    """The earlier entry that took the quota. None where the scan was wrong: see `Attempt.fits`."""
    amount: int = 0
    """What was set aside for the peer."""


class Cycles:
    def __init__(
        self,
        settings: KueueSettings,
        usage: KueueUsage,
        floor: Floor,
        now: datetime,
        surroundings: Surroundings,
        timing: Timing = Timing(),
    ) -> None:
        """`usage` is not changed."""
        self._settings, self._usage, self._now = settings, usage, now + timedelta(seconds=1)
        self._surroundings, self._timing = surroundings, timing
        self.floor = floor
        self.lines: dict[Member, list[Waiter]] = {}
        """Each queue's Workloads that are not parked, in order."""
        self.parked: list[Waiter] = []
        self.requeue_is_due = False
        self.admitted: dict[str, Entry] = {}
        """By the Workload's ref, those that have been admitted and still hold their quota."""
        self.evicted: dict[str, Workload] = {}
        """By ref, those that have been preempted, even if they were admitted again."""
        self.never_ran: dict[str, Workload] = {}
        """By ref, those that were preempted within a requeue period of their admission, before any pod could start."""
        self.skips: dict[Waiter, Skip] = {}
        self.crowded_out: dict[Waiter, Attempt] = {}
        """Those that won their quota, as this attempt, and then found no domain."""
        self.stopped = self.endless = self._left_together = self._tied = False
        self._preemptions: Counter[str] = Counter()
        self._leaving: list[Holding] = []
        self._starts: dict[Waiter, Starts] = {}
        self._preemptors: dict[Member, Waiter] = {}
        self._refused: set[Hashable] = set()
        self._progress = 0
        self.scans = 0
        """How many had to be worked out, which is most of the cost."""
        self.most_scans = math.inf
        """The cycles stop once they have made more than so many."""

    @property
    def other_timings(self) -> list[Timing]:
        """Those under which these cycles might have ended otherwise."""
        orders = (0, 1, -1) if self._left_together else (0,)
        of_victims = [Timing(False, slow, order) for slow in (False, True) for order in orders if slow or order]
        return [Timing(flip_ties=True)] * self._tied + of_victims * bool(self._preemptions)

    @property
    def to_try(self) -> list[Waiter]:
        """Those that Kueue would go on with, once the cycles have been stopped."""
        return [*map(self.head, self.lines), *(self.parked if self.requeue_is_due or self._leaving else ())]

    def run(self, waiters: Iterable[Waiter], parked: Collection[Waiter] = (), requeue: bool = False) -> "Cycles":
        """Until nothing changes any more. With `requeue`, something has happened that brings the parked ones back."""
        for waiter in parked:
            self._park(waiter, with_equals=True)
        for waiter in waiters:
            self._push(waiter)
        self.requeue_is_due = requeue
        early_requeues = 3 * self._timing.slow_victims
        while True:
            if self.requeue_is_due and not self._settings.since(16):
                self._requeue()  # there was no requeue period yet
            self._spin()
            if self.stopped or self.endless or not (self._leaving or self.requeue_is_due):
                return self
            if self._leaving and not (self.requeue_is_due and early_requeues):
                self._release()
            else:
                early_requeues -= bool(self._leaving)
                self._requeue()

    def head(self, queue: Member) -> Waiter:
        """A Workload that waits for its victims stays first in a BestEffortFIFO queue."""
        return self._preemptors.get(queue) or self.lines[queue][0]

    def _spin(self) -> None:
        """Runs cycles until they only repeat each other."""
        seen: set[Hashable] = set()
        while self.lines and not (self.stopped or self.endless) and len(seen) < _MOST_IDLE_CYCLES:
            progress = self._progress
            self._cycle()
            self.stopped |= self.scans > self.most_scans
            if progress != self._progress:
                seen.clear()
            elif (state := frozenset(self._starts.items())) in seen:
                return
            else:
                seen.add(state)

    def _cycle(self) -> None:
        entries = list(filter(None, map(self._nominate, list(self.lines))))
        if hopeful := sum(entry.found.succeeds for entry in entries):
            self._tied |= len({entry.waiter.place.queued for entry in entries}) < len(entries)
            cycle = _Cycle(self._usage, self.floor)
            for entry in in_turn(self._settings, cycle.usage, entries, self._timing.flip_ties):
                if entry.found.succeeds:
                    self._process(entry, cycle)
                    if self.stopped or not (hopeful := hopeful - 1):
                        break
                elif entry.found.mode is Mode.NO_VICTIMS and not self._always_reclaims(entry.queue):
                    cycle.set_aside(entry, _reserved(cycle.usage, entry))
        for waiter, found in entries:
            if not found.succeeds:
                self._fail(waiter, found.resume, with_equals=waiter not in self.crowded_out)

    def _nominate(self, queue: Member) -> Entry | None:
        while queue in self.lines and _shape(head := self.head(queue)) in self._refused:
            self._fail(head)
        if queue not in self.lines:
            return None
        return self._assigned(head, self._usage, self.floor, self._starts.get(head, ()))

    def _assigned(self, waiter: Waiter, usage: KueueUsage, floor: Floor, starts: Starts) -> Entry:
        """Mirrors Kueue v0.19.2 `getAssignments`."""
        known = len(usage.memo)
        entry = Entry(waiter, scan(self._settings, usage, waiter.applicant, starts))
        self.scans += len(usage.memo) > known
        if not entry.found.succeeds or (placed := floor.place(entry, usage, starts)) is entry.found:
            return entry
        if not placed.succeeds:
            self.crowded_out[waiter] = entry.found
        return Entry(waiter, placed)

    def _reassigned(self, entry: Entry, cycle: "_Cycle") -> tuple[Entry, bool]:
        """Mirrors Kueue v0.19.2 `updateAssignmentIfNeeded`. True if the victims of earlier entries free its room."""
        waiter, found = entry
        if self._settings.gates["RecomputeAssignmentUponPreemptionTargetsOverlap"] and cycle.claims_any(found.victims):
            pinned = Waiter(waiter.workload, on_flavors(waiter.applicant, found.flavors), waiter.place)
            again = self._assigned(pinned, *cycle.once_victims_are_gone(), ()).found
            self.crowded_out.pop(pinned, None)
            return (Entry(waiter, again), again.fits) if again.succeeds else (entry, False)
        if found.topology and cycle.floor is not cycle.first_floor and not cycle.skip(entry):
            return self._assigned(waiter, cycle.first_usage, cycle.floor, self._starts.get(waiter, ())), False
        return entry, False

    def _process(self, entry: Entry, cycle: "_Cycle") -> None:
        """Mirrors Kueue v0.19.2 `processEntry`."""
        entry, deferred = self._reassigned(entry, cycle)
        waiter, found = entry
        if not found.succeeds:
            self._fail(waiter, found.resume)
            return
        if deferred:
            cycle.set_aside(entry, found.charge)
            self._resume(waiter, ())
            return
        if skip := cycle.skip(entry):
            self.skips[waiter] = skip
            self._resume(waiter, found.resume * self._settings.gates["FlavorFungibilityPreserveScanProgress"])
            return
        permission = self._surroundings.permit(entry, self)
        if permission is Permission.STOP:
            self.stopped = True
        elif permission is Permission.REFUSE:
            self._fail(waiter)
        else:
            cycle.set_aside(entry, found.charge)
            self._resume(waiter, ())
            (self._preempt if found.victims else self._admit)(entry)

    def _admit(self, entry: Entry) -> None:
        self._remove(entry.waiter)
        self._usage = self._usage.copy()
        self._usage.hold(Holding(_with_conditions(entry.waiter.workload), entry.queue, entry.found.charge, self._now))
        self.admitted[entry.waiter.workload.ref] = entry
        self.floor = self.floor.holding(entry)

    def _preempt(self, entry: Entry) -> None:
        if not _is_strict(entry.queue) and self._settings.since(14):
            self._preemptors[entry.queue] = entry.waiter
        for victim in (victim for victim in entry.found.victims if not victim.workload.evicted):
            workload = victim.workload
            self._leaving.append(replace(victim, workload=_with_conditions(workload, Condition("Evicted", "True"))))
            self._usage = self._usage.copy()
            self._usage.release(victim)
            self._usage.hold(self._leaving[-1])
            at_once = self.admitted.pop(workload.ref, None) and victim.since == self._now
            (self.never_ran if at_once else self.evicted)[workload.ref] = workload
            self._preemptions[workload.ref] += 1
            self.endless |= self._preemptions[workload.ref] > _MOST_PREEMPTIONS
            self._progress += 1

    def _release(self) -> None:
        """A victim's pods have stopped, so it gives up its quota and goes straight back into its queue."""
        step = self._timing.one_by_one
        self._left_together |= len(self._leaving) > 1
        self._usage = self._usage.copy()
        gone = self._leaving[::step][:1] if step else list(self._leaving)
        self.floor = self.floor.without(victim.workload for victim in gone)
        for victim in gone:
            self._leaving.remove(victim)
            self._usage.release(victim)
            if waiter := self._surroundings.requeued(victim.workload):
                self._push(waiter)
        self.requeue_is_due = True

    def _requeue(self) -> None:
        parked, self.parked, self.requeue_is_due = self.parked, [], False
        self._now += timedelta(seconds=1)
        self._refused.clear()
        for waiter in parked:
            self._push(waiter)

    def _push(self, waiter: Waiter) -> None:
        insort(self.lines.setdefault(waiter.applicant.queue, []), waiter, key=_PLACE)

    def _remove(self, waiter: Waiter) -> None:
        queue = waiter.applicant.queue
        self.lines[queue].remove(waiter)
        if not self.lines[queue]:
            del self.lines[queue]
        self._preemptors.pop(queue, None)
        self._progress += 1

    def _resume(self, waiter: Waiter, starts: Starts) -> None:
        if starts:
            self._starts[waiter] = starts
        else:
            self._starts.pop(waiter, None)

    def _fail(self, waiter: Waiter, resume: Starts = (), with_equals: bool = False) -> None:
        """Mirrors Kueue v0.19.2 `RequeueIfNotPresent`. One with flavors left to try is not parked."""
        self._resume(waiter, resume)
        if not resume and not _is_strict(waiter.applicant.queue):
            self._remove(waiter)
            self._park(waiter, with_equals)

    def _park(self, waiter: Waiter, with_equals: bool) -> None:
        """Mirrors Kueue v0.19.2 `handleInadmissibleHash`: its equals are parked untried, until the next requeue."""
        self.parked.append(waiter)
        if (
            with_equals
            and self._settings.gates["SchedulingEquivalenceHashing"]
            and not _is_strict(waiter.applicant.queue)
        ):
            self._refused.add(_shape(waiter))

    def _always_reclaims(self, queue: Member) -> bool:
        return queue.reclaim_policy == "Any" and self._settings.since(12)


class _Cycle:
    """The quota as one cycle hands it out. Victims still count as using theirs."""

    def __init__(self, usage: KueueUsage, floor: Floor) -> None:
        self.first_usage, self.usage, self._without_victims = usage, usage.copy(), usage.copy()
        self.first_floor = self._floor = floor
        self._unplaced: list[Entry] = []
        self._largest: dict[Pair, tuple[Entry, int]] = {}
        self._claimed: dict[Holding, Entry] = {}

    @property
    def floor(self) -> Floor:
        """Worked out only when a later entry asks."""
        while self._unplaced:
            self._floor = self._floor.holding(self._unplaced.pop(0))
        return self._floor

    def claims_any(self, victims: Iterable[Holding]) -> bool:
        return not self._claimed.keys().isdisjoint(victims)

    def once_victims_are_gone(self) -> tuple[KueueUsage, Floor]:
        usage = self.usage.copy()
        for victim in self._claimed:
            usage.release(victim)
        return usage, self.floor.without(victim.workload for victim in self._claimed)

    def set_aside(self, entry: Entry, charge: Charge) -> None:
        self._unplaced.append(entry)
        self.usage.add(entry.queue, charge)
        self._without_victims.add(entry.queue, charge)
        for victim in entry.found.victims:
            self._claimed[victim] = entry
            self._without_victims.add(victim.queue, victim.charge, -1)
        for pair, amount in charge.items():
            if amount > self._largest.get(pair, (entry, 0))[1]:
                self._largest[pair] = entry, amount

    def skip(self, entry: Entry) -> Skip | None:
        """None if it still fits, and shares no victim with an earlier entry."""
        found, usage = entry.found, self._without_victims.copy()
        for pair, amount in found.charge.items() if found.fits else ():
            if amount > available(self.first_usage, entry.queue, pair):
                return Skip(found, pair)
        for victim in found.victims:
            if peer := self._claimed.get(victim):
                pair = next(pair for pair in peer.found.charge if pair in victim.charge)
                return Skip(found, pair, peer, peer.found.charge[pair])
            usage.add(victim.queue, victim.charge, -1)
        for pair, amount in found.charge.items():
            if amount > available(usage, entry.queue, pair):
                return Skip(found, pair, *self._largest.get(pair, ()))
        return None


def _reserved(usage: KueueUsage, entry: Entry) -> Charge:
    """What is set aside for a head that may evict nobody. Mirrors Kueue v0.19.2 `quotaResourcesToReserve`."""
    charge = {}
    for pair, amount in entry.found.charge.items():
        beyond = entry.queue.limits(pair).borrowing if entry.found.borrowing else 0
        charge[pair] = amount if beyond is None else max(0, min(amount, beyond - usage.over(entry.queue, pair)))
    return charge


def _with_conditions(workload: Workload, *conditions: Condition) -> Workload:
    return replace(workload, status=replace(workload.status, conditions=conditions))


def _is_strict(queue: Member) -> bool:
    return queue.queue is not None and queue.queue.strict_fifo


def _shape(waiter: Waiter) -> Hashable:
    requests = tuple(each.topology_request for each in waiter.workload.spec.pod_sets)
    return waiter.applicant.queue, waiter.applicant.priority, waiter.applicant.asks, requests
