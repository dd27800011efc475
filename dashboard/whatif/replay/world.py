"""The cluster as a replay changes it, and which jobs are worth another look."""

import math
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto
from typing import Any

from dashboard.diagnosis.codes import CauseType
from dashboard.diagnosis.diagnose import CANNOT_TELL, SHOULD_FIT, outcomes
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.nodes import fleet
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Cause, Finding, Outcome, Unchecked
from dashboard.model.meta import Object
from dashboard.model.sentence import say
from dashboard.model.snapshot import Snapshot
from dashboard.whatif.counterparts import counterpart
from dashboard.whatif.edit import Create, Delete, Edit, Operation, Target
from dashboard.whatif.replay.accounts import accounts_after
from dashboard.whatif.replay.successor import Successor

MOST_PODS = 25_000
"""That one replay makes. A few lines of a manifest can ask for billions."""


class Actor(Enum):
    CONTROLLERS = auto()
    ENQUEUE = auto()
    BINDING = auto()
    KUEUE = auto()


def advanced(index: Index, edit: Edit) -> Index:
    """With the Edit applied and counted, before any controller or scheduler has acted on it."""
    snapshot, targets = edit.apply(index.snapshot), edit.targets
    if accounts := accounts_after(index, snapshot, targets):
        snapshot, targets = accounts.apply(snapshot), targets + accounts.targets
    return Successor(index, snapshot, targets)


def work_of(earlier: Index, later: Index) -> int:
    """What it costs to make one Index from another: the jobs that are linked again, and a little for all the rest."""
    relinked = (jobs for name, jobs in later.namespaces.items() if jobs is not earlier.namespaces.get(name))
    return sum(len(jobs.progress) for jobs in relinked) + len(later.progress) // 5


def work_of_packing(index: Index) -> int:
    """What it costs to place one job, and to count its pods on the nodes."""
    return 4 + len(fleet(index).names) // 80


class World:
    """Each actor reads one Index and writes objects. `commit` then makes the next Index of them."""

    def __init__(self, report: Report, most_work: float = math.inf) -> None:
        self.report = report
        self.work = 0
        """What it has cost so far. The unit is about the time that it takes to link one job."""
        self.most_work = most_work
        self.is_cut_short = False
        self.binds_in_part = False
        """Whether a job that is no gang takes what room there is, too little though it is. Over time it does."""
        self.index = self.edited = report.index
        self.moved: list[Job] = []
        """Admitted, enqueued or bound, each as it was at the time."""
        self.evicted: list[Job] = []
        self.never_ran: list[Job] = []
        """Admitted, and preempted again before any pod could start."""
        self.ended: list[Job] = []
        """Those of the evicted that the Edit itself deletes."""
        self.lost: dict[Job, str] = {}
        """Those of the evicted that never recover, each with the sentence that says why."""
        self.findings: list[Finding] = []
        """What the API server would refuse."""
        self.unchecked: list[Unchecked] = []
        self.races: list[Job] = []
        """Those for which Kueue's cycles can end in more than one way."""
        self.parked: dict[str, bool] = {}
        """By a Workload's ref, whether Kueue's last turn left it among those that it does not try."""
        self._pods_left = MOST_PODS
        self._writes: list[Operation] = []
        self._awake: dict[Actor, set[Job]] = {actor: set() for actor in Actor}

    @property
    def snapshot(self) -> Snapshot:
        return self.index.snapshot

    @property
    def is_still(self) -> bool:
        return not any(self._awake.values())

    def put(self, *objects: Object) -> None:
        self._writes += map(Create, objects)

    def drop(self, *objects: Object) -> None:
        self._writes += (Delete(Target.of(obj)) for obj in objects)

    def take_writes(self) -> Edit:
        edit, self._writes = Edit(tuple(self._writes)), []
        return edit

    def commit(self, edit: Edit | None = None) -> None:
        edit = self.take_writes() + (edit or Edit())
        if not edit:
            return
        previous, self.index = self.index, advanced(self.index, edit)
        self.work += work_of(previous, self.index)
        self.wake(job for job in self.index.pending if job not in previous.progress)
        if previous not in (self.report.index, self.edited):
            previous.release()

    def wake(self, jobs: Iterable[Job], *actors: Actor) -> None:
        woken = set(jobs)
        for actor in actors or Actor:
            self._awake[actor] |= woken

    def take(self, actor: Actor) -> list[Job]:
        """The pending jobs that may have a new answer from this actor since it last looked."""
        awake, self._awake[actor] = self._awake[actor], set()
        self.work += len(awake)
        return [job for job in self.index.pending if job in awake] if awake else []

    def outcomes(self, job: Job) -> Iterator[Outcome]:
        """What its checks find, lazily."""
        if self.index is not self.report.index:
            return outcomes(self.index, job)
        verdict = self.report.verdict_of[job]
        causes = (cause for cause in (verdict.cause, *verdict.also) if cause.type not in (CANNOT_TELL, SHOULD_FIT))
        return iter((*causes, *verdict.unchecked))

    def history(self, job: Job) -> tuple[Job | None, Mapping[CauseType[Any], Cause]]:
        """The job before the Edit, and its causes then, by type."""
        earlier = counterpart(self.report.index, job)
        verdict = self.report.verdict_of.get(earlier) if earlier else None
        return earlier, {cause.type: cause for cause in (verdict.cause, *verdict.also)} if verdict else {}

    def may_make(self, pods: int, whose: str) -> bool:
        if pods > self._pods_left:
            self.unchecked.append(Unchecked(f"whether {whose} starts: a replay makes at most {MOST_PODS:,} pods"))
            return False
        self._pods_left -= max(pods, 0)
        return True

    def cannot_tell(self, job: Job, reason: str) -> None:
        self.unchecked.append(Unchecked(say("whether ", job.mention, f" starts: {reason}")))

    def depends_on_timing(self, job: Job, event: str) -> None:
        self.races.append(job)
        self.unchecked.append(
            Unchecked(say("whether ", job.mention, f" {event}: that depends on the order in which Kueue acts"))
        )
