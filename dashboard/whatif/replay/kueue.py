"""Kueue's turn: its scheduling cycles, one cohort tree at a time, and what else they might have ended in."""

from collections.abc import Collection, Sequence

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.schedulers.kueue.after_quota import NOT_RETRIED, waiting_for_pods_ready
from dashboard.diagnosis.schedulers.kueue.case import case_of
from dashboard.diagnosis.schedulers.kueue.checks import standing
from dashboard.diagnosis.schedulers.kueue.contention import dry_run, waiter_of, waiters_in
from dashboard.diagnosis.schedulers.kueue.request_checks import INVALID_REQUESTS
from dashboard.diagnosis.schedulers.kueue.state import blocks_admission, settings_of, tree_of, usage_of
from dashboard.diagnosis.schedulers.kueue.topology.floor import Domains
from dashboard.diagnosis.schedulers.kueue.topology.usage import job_of
from dashboard.diagnosis.verdict import Unchecked
from dashboard.model.kueue import ClusterQueue, Cohort, Workload
from dashboard.quota.kueue.cycles import Cycles, Floor, Permission, Timing
from dashboard.quota.kueue.entries import Entry, Waiter
from dashboard.quota.kueue.tree import Member
from dashboard.whatif.counterparts import counterpart
from dashboard.whatif.replay.workloads import admit, comes_back, evict
from dashboard.whatif.replay.world import Actor, World

MOST_SCANS = 5000
"""A bound on the work of trying other timings, each of which costs about as many scans as the usual one."""
WORK_PER_WAITER, WORK_PER_SCAN = 5, 10
WORK_PER_FAIR_SHARE, MOST_FAIR_SHARES = 4, 20
"""Under fair sharing a scan also compares the shares of the tree's queues, of which it visits only the highest."""


def admit_workloads(world: World) -> None:
    index = world.index
    woken = {job.ref: job for job in world.take(Actor.KUEUE) if job.workload and not job.workload.reserved}
    roots = dict.fromkeys(queue.root for job in woken.values() if (queue := case_of(index, job).queue))
    turn = _Turn(world)
    for root in roots:
        needs = (Workload, ClusterQueue, Cohort) if root.children else (Workload,)
        if not unread(world.snapshot, "admission", *needs):
            turn.schedule(root, woken)
    turn.write()


class _Turn:
    def __init__(self, world: World) -> None:
        self.world, self.index = world, world.index
        self._runs: list[Cycles] = []
        self._may_stop = True
        self._first_floor = Domains(self.index)
        self._floor: Floor = self._first_floor

    def schedule(self, root: Member, woken: Collection[str]) -> None:
        """A parked Workload among the `woken` brings back all that are parked in its tree."""
        waiters = waiters_in(self.index, root)
        parked = [waiter for waiter in waiters if self._is_parked(waiter)]
        requeue = any(waiter.workload.ref in woken for waiter in parked)
        in_line = [waiter for waiter in waiters if not self._is_parked(waiter)]

        shares = sum(1 for _ in root.walk()) if settings_of(self.index).fair_sharing else 0
        per_scan = WORK_PER_SCAN + WORK_PER_FAIR_SHARE * min(shares, MOST_FAIR_SHARES)

        def scans_left() -> float:
            return (self.world.most_work - self.world.work) / per_scan

        def run(timing: Timing) -> Cycles:
            index = self.index
            cycles = Cycles(settings_of(index), usage_of(index), self._floor, index.snapshot.now, self, timing)
            cycles.most_scans = scans_left()
            self.world.work += per_scan * cycles.run(in_line, parked, requeue).scans
            self.world.is_cut_short |= cycles.scans > cycles.most_scans
            return cycles

        self.world.work += WORK_PER_WAITER * len(waiters)
        self._may_stop = True
        usual = run(Timing())
        timings = usual.other_timings if self.world.edited is not self.world.report.index else []
        if usual.endless or len(timings) * usual.scans > min(MOST_SCANS, max(scans_left(), 0)):
            endless = "jobs would go on preempting each other"
            self._doubt_all(usual, endless if usual.endless else "there are too many to try")
        elif usual.evicted and root.children and settings_of(self.index).gates.get("PrioritizePreemptorWorkloads"):
            self._doubt_all(usual, "the feature gate PrioritizePreemptorWorkloads is not modelled")
        elif timings:
            self._may_stop = False
            self._note_races([run(Timing()) if usual.stopped else usual, *map(run, timings)])
        self.world.parked |= {waiter.workload.ref: False for waiter in waiters}
        self.world.parked |= {waiter.workload.ref: True for waiter in usual.parked}
        if self.world.edited is not self.world.report.index:
            self._note_shared_racks(usual)
        self._runs.append(usual)
        self._floor = usual.floor

    def write(self) -> None:
        """Evictions come first, as a victim may have been admitted again."""
        world = self.world
        for workload in (workload for cycles in self._runs for workload in cycles.evicted.values()):
            job = self._job(workload)
            if job.workload and job.workload.reserved:
                evict(world, job)
                world.wake(self.index.pending, Actor.BINDING)
            else:
                world.evicted.append(job)
        world.never_ran += (self._job(workload) for cycles in self._runs for workload in cycles.never_ran.values())
        admitted = [(self._job(e.waiter.workload), e) for cycles in self._runs for e in cycles.admitted.values()]
        untried = [self._job(waiter.workload) for cycles in self._runs if cycles.stopped for waiter in cycles.to_try]
        world.commit()
        for earlier, entry in admitted:
            if (later := counterpart(world.index, earlier)) and later.workload:
                admit(world, later, later.workload, entry.waiter.applicant, entry.found)
        world.commit()
        world.take(Actor.KUEUE)  # the cycles have already seen what they did themselves
        world.wake(filter(None, (counterpart(world.index, job) for job in untried)), Actor.KUEUE)

    def permit(self, entry: Entry, cycles: Cycles) -> Permission:
        job = self._job(entry.waiter.workload)
        case = case_of(self.index, job)
        if any(standing(self.index, job)) or self._is_not_retried(job):
            return Permission.REFUSE
        # This check reads an Index, which has yet to count what the cycles have done.
        reads_index = blocks_admission(self.index)
        if self._may_stop and reads_index and any(run.admitted or run.evicted for run in (cycles, *self._runs)):
            return Permission.STOP
        if any(waiting_for_pods_ready(case)):
            return Permission.REFUSE
        return Permission.GO

    def requeued(self, victim: Workload) -> Waiter | None:
        job = self._job(victim)
        case = case_of(self.index, job)
        return waiter_of(case) if comes_back(job) and not any(standing(self.index, job)) else None

    def _job(self, workload: Workload) -> Job:
        return job_of(self.index, workload)

    def _is_parked(self, waiter: Waiter) -> bool:
        """As the last turn left it. Before the first, as the cluster's own cycles have, unless it was edited."""
        workload, before = waiter.workload, self.world.report.index
        if workload.ref in self.world.parked:
            return self.world.parked[workload.ref]
        queue = tree_of(before).queues.get(waiter.applicant.queue.name)
        return queue is not None and dry_run(before, queue.root).parked.get(workload.ref) is workload

    def _doubt_all(self, cycles: Cycles, why: str) -> None:
        moved = (*cycles.evicted.values(), *(entry.waiter.workload for entry in cycles.admitted.values()))
        self.world.races += map(self._job, moved)
        self.world.unchecked.append(Unchecked(f"the other orders in which Kueue may admit and preempt: {why}"))

    def _note_shared_racks(self, cycles: Cycles) -> None:
        """Each tree is requeued on a timer of its own, so of two that want one rack either may come first."""
        winners = [entry for run in self._runs for entry in run.admitted.values() if entry.found.topology]
        for waiter, found in cycles.crowded_out.items() if winners else ():
            lost = waiter.workload.ref not in cycles.admitted
            if lost and self._first_floor.place(Entry(waiter, found), usage_of(self.index), ()).fits:
                flavors = {pair.flavor for pair in found.charge}
                rivals = [e.waiter for e in winners if any(pair.flavor in flavors for pair in e.found.charge)]
                for each in (waiter, *rivals) if rivals else ():
                    self.world.depends_on_timing(self._job(each.workload), "starts")
                if rivals:
                    return

    def _note_races(self, runs: Sequence[Cycles]) -> None:
        """Of the jobs that end with quota under some timings only, or are evicted under some only."""
        victims = {ref: workload for run in runs for ref, workload in run.evicted.items()}
        winners = {ref: entry.waiter.workload for run in runs for ref, entry in run.admitted.items()}
        for ref, workload in (winners | victims).items():
            job = self._job(workload)
            held = job.workload is not None and job.workload.reserved
            ends = {ref in run.admitted or (held and ref not in run.evicted) for run in runs}
            if len(ends) > 1 or any(run.endless for run in runs):
                self.world.depends_on_timing(job, "keeps its quota" if held else "starts")
            elif len({ref in run.evicted for run in runs}) > 1:
                self.world.depends_on_timing(job, "is preempted on the way")

    def _is_not_retried(self, job: Job) -> bool:
        """Kueue tries a refused Workload again only on certain events. A LimitRange's new bounds are not one."""
        earlier, causes = self.world.history(job)
        invalid = causes.get(INVALID_REQUESTS)
        parked = NOT_RETRIED in causes or bool(invalid and invalid.root)
        if parked and earlier and earlier.workload is job.workload:
            if invalid:
                self.world.cannot_tell(job, "Kueue does not try it again until its Workload changes")
            return True
        return False
