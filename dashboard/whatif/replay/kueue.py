"""Kueue's turn: its scheduling cycles, one cohort tree at a time. Mirrors v0.19.2 `Scheduler.schedule`."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.schedulers.kueue.after_quota import NOT_RETRIED, held_for_peer, waiting_for_pods_ready
from dashboard.diagnosis.schedulers.kueue.case import KueueCase, case_of
from dashboard.diagnosis.schedulers.kueue.checks import standing
from dashboard.diagnosis.schedulers.kueue.order import line, order_key
from dashboard.diagnosis.schedulers.kueue.request_checks import INVALID_REQUESTS
from dashboard.diagnosis.schedulers.kueue.state import blocks_admission, settings_of, usage_of
from dashboard.diagnosis.schedulers.kueue.topology import topology_no_fit
from dashboard.model.kueue import ClusterQueue, Cohort, ResourceFlavor, Workload
from dashboard.quota.kueue.admission import Attempt, Mode, attempt
from dashboard.quota.kueue.headroom import available
from dashboard.quota.kueue.shares import precise_share
from dashboard.quota.kueue.tree import Member
from dashboard.quota.kueue.usage import Holding
from dashboard.whatif.replay.workloads import admit, evict
from dashboard.whatif.replay.world import Actor, World


def admit_workloads(world: World) -> None:
    index = world.index
    jobs = [job for job in world.take(Actor.KUEUE) if job.workload and not job.workload.reserved]
    roots = dict.fromkeys(queue.root for job in jobs if (queue := case_of(index, job).queue))
    admitted: list[Job] = []
    for root in roots:
        needs = (Workload, ClusterQueue, Cohort) if root.children else (Workload,)
        if not unread(world.snapshot, "admission", *needs):
            _Cycles(world, root, admitted).run()


@dataclass(frozen=True, slots=True)
class _Entry:
    queue: Member
    case: KueueCase
    found: Attempt


class _Cycles:
    def __init__(self, world: World, root: Member, admitted: list[Job]) -> None:
        """`admitted` is shared by all trees, for the rules that reach across them."""
        self.world, self.index, self.settings = world, world.index, settings_of(world.index)
        self.usage = usage_of(self.index).copy()
        self.lines = {q: deque(jobs) for q in root.walk() if q.queue and (jobs := line(self.index, q))}
        self.heads = {queue: jobs[0] for queue, jobs in self.lines.items() if queue.queue and queue.queue.strict_fifo}
        """Of each StrictFIFO queue, the first job that has not been admitted."""
        self.admitted = admitted
        self.changed = False

    def run(self) -> None:
        while self.lines:
            entries = [entry for queue in list(self.lines) if (entry := self._nominate(queue))]
            for entry in sorted(entries, key=self._turn):
                found = self._attempt(entry.case)
                if found is None or found.charge != entry.found.charge or found.victims != entry.found.victims:
                    continue  # it no longer fits as nominated, and is tried again in the next cycle
                if self._needs_a_recount(entry) or self._preempts_a_newcomer(found):
                    self.world.wake((jobs[0] for jobs in self.lines.values()), Actor.KUEUE)
                    return
                passes = self._passes_after_quota(entry)
                if passes:
                    self._admit(entry, found)
                self._next(entry.queue, passes)

    def _nominate(self, queue: Member) -> _Entry | None:
        case = case_of(self.index, self.lines[queue][0])
        found = self._attempt(case)
        if found and not any(standing(self.index, case.job)) and not self._is_parked(case.job):
            return _Entry(queue, case, found)
        self._next(queue, False)
        return None

    def _attempt(self, case: KueueCase) -> Attempt | None:
        found = case.applicant and attempt(self.settings, self.usage, case.applicant)
        # A victim that is already evicted is waited for: its pods may never go.
        return found if found and found.succeeds and not any(v.workload.evicted for v in found.victims) else None

    def _next(self, queue: Member, admitted: bool) -> None:
        jobs = self.lines[queue]
        jobs.popleft()
        if not jobs or (queue in self.heads and not admitted):
            del self.lines[queue]
        if admitted and queue in self.heads:
            del self.heads[queue]
            if jobs:
                self.heads[queue] = jobs[0]

    def _turn(self, entry: _Entry) -> tuple[object, ...]:
        """Less borrowing first; under fair sharing, the lower share at each level of the tree once it is admitted."""
        order = order_key(self.index, entry.case.workload)[1:]
        if not self.settings.fair_sharing:
            return entry.found.borrowing, order
        usage = self.usage.copy()
        usage.add(entry.queue, entry.found.charge)
        return [precise_share(usage, member) for member in reversed(entry.queue.path)], order

    def _needs_a_recount(self, entry: _Entry) -> bool:
        """The checks after quota read an Index, which has yet to count what these cycles have admitted."""
        if self.admitted and (blocks_admission(self.index) or self._has_topology(entry.found)):
            return True
        return self.changed and entry.found.fits and bool(entry.found.borrowing) and self._may_be_held(entry)

    def _may_be_held(self, entry: _Entry) -> bool:
        """False if it fits even with all that other queues' heads ask for set aside."""
        usage = self.usage.copy()
        for queue, head in self.heads.items():
            applicant = case_of(self.index, head).applicant
            found = attempt(self.settings, self.usage, applicant) if applicant and queue is not entry.queue else None
            if found and found.mode is Mode.NO_VICTIMS:
                usage.add(queue, found.charge)
        return any(amount > available(usage, entry.queue, pair) for pair, amount in entry.found.charge.items())

    def _preempts_a_newcomer(self, found: Attempt) -> bool:
        return any(
            self.index.snapshot.get(Workload, v.workload.name, v.workload.namespace) is not v.workload
            for v in found.victims
        )

    def _passes_after_quota(self, entry: _Entry) -> bool:
        case = entry.case
        if self._has_topology(entry.found) and any(topology_no_fit(case)):
            return False
        return not any(waiting_for_pods_ready(case)) and (self.changed or not any(held_for_peer(case)))

    def _has_topology(self, found: Attempt) -> bool:
        flavors = (self.index.snapshot.get(ResourceFlavor, pair.flavor) for pair in found.charge)
        return any(flavor and flavor.spec.topology_name for flavor in flavors)

    def _is_parked(self, job: Job) -> bool:
        """Kueue tries a refused Workload again only on certain events. A LimitRange's new bounds are not one."""
        earlier, causes = self.world.history(job)
        invalid = causes.get(INVALID_REQUESTS)
        parked = NOT_RETRIED in causes or bool(invalid and invalid.root)
        if parked and earlier and earlier.workload is job.workload:
            if invalid:
                self.world.cannot_tell(job, "Kueue does not try it again until its Workload changes")
            return True
        return False

    def _admit(self, entry: _Entry, found: Attempt) -> None:
        case = entry.case
        assert case.applicant is not None
        self._preempt(found.victims)
        workload = admit(self.world, case.job, case.workload, case.applicant, found)
        self.usage.hold(Holding(workload, entry.queue, found.charge, self.index.snapshot.now))
        self.admitted.append(case.job)
        self.changed = True

    def _preempt(self, victims: Iterable[Holding]) -> None:
        for victim in victims:
            self.usage.release(victim)
            evict(self.world, self.index.job_of(victim.workload))
            self.world.wake(self.index.pending, Actor.BINDING)
