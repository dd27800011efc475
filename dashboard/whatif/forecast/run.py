"""One run of the replay into the future, from each job's end to the next.

The Snapshot's own time stands still, or every Lease would lapse. The run keeps its time beside it.
"""

import heapq
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count

from msgspec import Struct
from msgspec.structs import replace as replace_fields

from dashboard.diagnosis.codes import Stage
from dashboard.diagnosis.diagnose import SHOULD_FIT
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import Progress, held_by_kueue
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Outlook
from dashboard.whatif.counterparts import counterpart
from dashboard.whatif.edit import Edit, create
from dashboard.whatif.edits import finish_job
from dashboard.whatif.forecast.limits import Bound, Clock, Limit
from dashboard.whatif.outcome import has_started
from dashboard.whatif.replay.run import carry_on
from dashboard.whatif.replay.workloads import evict
from dashboard.whatif.replay.world import World

HANDOVER = timedelta(seconds=1)
"""What real controllers took, on recorded timelines, from one job's limit to the next job's start."""
_SHORTEST_STRIDE = timedelta(minutes=2)
_STRIDES = 10
"""So many are kept in hand. Each doubles the time looked ahead, so from two minutes they reach past a day."""
_WORK_PER_JOB = 10
"""About what a stride costs, for each job in the cluster."""


class End(Struct, frozen=True):
    job: Job
    at: datetime
    bound: Bound


class Start(Struct, frozen=True):
    at: datetime
    after: datetime
    """It is before `at` only where the run took a stride, somewhere within which the job starts."""
    ends: int
    """How many of the run's ends came before it."""
    nodes: frozenset[str]


class Run:
    """Its jobs are those of the Report. A job with no limit never ends in it."""

    def __init__(
        self, report: Report, limits: Mapping[Job, Sequence[Limit]], wanted: Collection[Job], most_work: float
    ) -> None:
        """It goes on until all the `wanted` jobs have started, nothing is left to end, or the work is used up."""
        self.report = report
        self.now = self._stride_began = report.snapshot.now
        self._strides = False
        self.world = World(report, most_work)
        self.world.binds_in_part = True
        self.starts: dict[Job, Start] = {}
        self.got_quota: dict[Job, datetime] = {}
        self.ends: dict[Job, End] = {}
        """In order."""
        self.emptied: list[End] = []
        """Evictions that were under way, each when its pods had gone."""
        self.sure_until: datetime | None = None
        """Where the work ran out: nothing that is missing from `starts` starts before this."""
        self._limits, self._wanted = dict(limits), set(wanted)
        self._due: list[tuple[datetime, int, Job, Limit | None]] = []
        """A heap. No limit stands for the end of the job's back-off."""
        self._order = count()
        self._moves_seen = self._evictions_seen = 0
        self._go()

    def nodes_of(self, job: Job) -> frozenset[str]:
        """Those that it is on now, or that it gets in the run."""
        return self.starts[job].nodes if job in self.starts else _nodes(job)

    def _go(self) -> None:
        index = self.report.index
        for job, limits in self._limits.items():
            for limit in limits:
                self._plan(job, limit.end, limit)
        for job in index.pending:
            if job.workload and (state := job.workload.status.requeue_state) and not job.workload.reserved:
                self._plan(job, state.requeue_at, None)
        self.world.wake(index.pending)
        self._settle(self._pods_come_up())
        while self._wanted and self._due and not self.world.is_cut_short:
            self._move_on()
            if self.world.work > self.world.most_work:
                self.world.is_cut_short = True
            elif operations := [operation for edit in self._edits_due() for operation in edit.operations]:
                self._settle(Edit(tuple(operations)))
        self.sure_until = self._stride_began if self.world.is_cut_short else None

    def _pods_come_up(self) -> Edit:
        """A pod that has its node and is still being set up is about to run, unless its job's verdict doubts that."""
        for verdict in self.report.verdicts:
            starting = [pod for pod in verdict.job.pods if pod.holds_room and pod.status.phase == "Pending"]
            hopeful = verdict.outlook is Outlook.WAITING or verdict.cause.type is SHOULD_FIT
            if starting and hopeful and all(cause.type.stage is not Stage.START for cause in verdict.also):
                self.world.put(*(replace_fields(p, status=replace_fields(p.status, phase="Running")) for p in starting))
                self.world.moved.append(verdict.job)
        return self.world.take_writes()

    def _move_on(self) -> None:
        """To the next end while the work allows that, and then in strides that take many ends together."""
        world = self.world
        per_stride = _WORK_PER_JOB * len(self.report.index.jobs)
        self._strides |= world.most_work - world.work < min(_STRIDES * per_stride, 0.8 * world.most_work)
        stride = max(self.now - self.report.snapshot.now, _SHORTEST_STRIDE) if self._strides else timedelta()
        self._stride_began = max(self.now, self._due[0][0])
        within = (at for at, *_ in self._due if at <= self.now + stride) if self._strides else ()
        self.now = max([self._stride_began, *within])

    def _plan(self, job: Job, at: datetime | None, limit: Limit | None) -> None:
        if at:
            heapq.heappush(self._due, (at + HANDOVER, next(self._order), job, limit))

    def _edits_due(self) -> Iterator[Edit]:
        while self._due and self._due[0][0] <= self.now:
            _, _, job, limit = heapq.heappop(self._due)
            later = counterpart(self.world.index, job)
            if later is None or job in self.ends:
                continue
            if limit is None:
                yield _requeued(later)
            elif limit.bound is Bound.GRACE_PERIOD and self.report.index.progress[job] is Progress.EVICTED:
                self.emptied.append(End(job, self.now, limit.bound))
                yield self._emptied(later)
            elif limit in self._limits[job]:  # or an eviction has since stopped its clock
                self.ends[job] = End(job, self.now, limit.bound)
                self._wanted.discard(job)
                yield finish_job(later)

    def _emptied(self, job: Job) -> Edit:
        """Completes an eviction that was under way."""
        if not (job.workload and job.workload.reserved and job.workload.evicted):
            return Edit()
        evict(self.world, job)
        return self.world.take_writes()

    def _settle(self, edit: Edit) -> None:
        world = self.world
        carry_on(world, edit)
        for job in self._known(world.evicted[self._evictions_seen :]):
            self._limits[job] = [self._stopped(job, limit) for limit in self._limits.get(job, ())]
        for job in self._known(world.moved[self._moves_seen :]):
            if later := counterpart(world.index, job):
                self._note_progress(job, later)
        self._moves_seen, self._evictions_seen = len(world.moved), len(world.evicted)

    def _known(self, jobs: Sequence[Job]) -> Collection[Job]:
        return dict.fromkeys(filter(None, (counterpart(self.report.index, job) for job in jobs)))

    def _stopped(self, job: Job, limit: Limit) -> Limit:
        """Only Kueue's limit remembers the time before an eviction, and only Kueue's eviction suspends an owner."""
        if limit.since is None or (limit.bound is Bound.DEADLINE and not job.workload):
            return limit
        if limit.bound is Bound.EXECUTION_TIME:
            return replace(limit, since=None, length=limit.length - (self.now - limit.since))
        return limit if limit.bound is Bound.GRACE_PERIOD else replace(limit, since=None)

    def _note_progress(self, job: Job, later: Job) -> None:
        index = self.world.index
        reached = {
            Clock.ADMISSION: not held_by_kueue(index.snapshot, later),
            Clock.FIRST_POD: bool(_nodes(later)) or has_started(index, later),
            Clock.ALL_PODS: has_started(index, later),
        }
        limits = self._limits[job] = list(self._limits.get(job, ()))
        for place, limit in enumerate(limits):
            if limit.since is None and reached[limit.clock]:
                limits[place] = replace(limit, since=self.now)
                self._plan(job, limits[place].end, limits[place])
        if later.workload and later.workload.reserved and not (job.workload and job.workload.reserved):
            self.got_quota.setdefault(job, self.now)
        if reached[Clock.ALL_PODS] and job in self.report.verdict_of:
            self.starts.setdefault(job, Start(self.now, self._stride_began, len(self.ends), _nodes(later)))
            self._wanted.discard(job)


def _nodes(job: Job) -> frozenset[str]:
    return frozenset(pod.spec.node_name for pod in job.pods if pod.holds_room)


def _requeued(job: Job) -> Edit:
    """As Kueue writes it when a back-off is over."""
    if job.workload is None or job.workload.reserved or not job.workload.active:
        return Edit()
    conditions = tuple(each for each in job.workload.conditions if each.type != "Requeued")
    status = replace_fields(job.workload.status, conditions=conditions, requeue_state=None)
    return create([replace_fields(job.workload, status=status)])
