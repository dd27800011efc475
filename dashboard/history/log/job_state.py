"""One job's way from submission to its end, as changes and spells."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import Progress
from dashboard.history.log.step import Step
from dashboard.history.records import Batch, Change, ChangeType, Phase, Spell, mention, split_ref
from dashboard.history.subjects import SERVICE_KINDS, family_of, shape_of
from dashboard.model.pod import Pod
from dashboard.model.sentence import Part, say
from dashboard.model.words import duration

_RUNS = (Progress.RUNNING, Progress.CRASH_LOOPING, Progress.ELSEWHERE)
_WAITS = (Progress.PENDING, Progress.EVICTED)
_RESTS = (Progress.SUSPENDED, Progress.OWNERLESS, Progress.UNSEEN)
_INSTANT = timedelta(milliseconds=1)


class JobState(Struct, omit_defaults=True, gc=False):
    """What was last seen of a job. It is stored, so that a later recorder goes on from it."""

    ref: str
    uid: str = ""
    alias: str = ""
    queue: str = ""
    phase: Phase = Phase.IDLE
    since: datetime | None = None
    """When the phase began."""
    has_run: bool = False
    family: str = ""
    shape: str = ""
    stopped: datetime | None = None
    """Since when no pod of a running job has run, which may be only a pause between its waves."""
    admitted: datetime | None = None
    evicted: datetime | None = None
    """The timestamps of the last admission and the last eviction that were dealt with."""
    cause: str = ""
    outlook: str = ""

    @property
    def is_service(self) -> bool:
        return split_ref(self.ref)[0] in SERVICE_KINDS


class JobWriter:
    """Moves one JobState on within one Step, and writes what that means to the Batch."""

    def __init__(self, state: JobState, step: Step, batch: Batch, quiet: bool = False) -> None:
        """A `quiet` one logs no change: the job was there before it was first seen."""
        self.state, self.step, self.batch, self.quiet = state, step, batch, quiet
        self._latest: datetime | None = None

    def submitted(self, created: datetime | None) -> None:
        at = self.log(ChangeType.SUBMITTED, created, " was submitted", self._in_queue(" to"))
        self.enter(Phase.WAITING, at)

    def follow(self, index: Index, jobs: Sequence[Job]) -> None:
        """`jobs` are all of this subject in the Index."""
        state = self.state
        live = [job for job in jobs if index.progress[job] is not Progress.ENDED and _is_active(job)]
        pods = [pod for job in jobs for pod in job.pods]
        running = [job for job in live if _runs(index, job)]
        if state.phase is Phase.ENDED and not live:
            return
        self._admission(jobs)
        if running:
            state.stopped = None
            if state.phase is not Phase.RUNNING:
                self._start(running[0], [pod for pod in pods if pod.started])
        elif not live and any(map(_is_winding_down, jobs)):
            state.stopped = None
        elif not live:
            if not state.has_run and (ran := [pod for pod in pods if _has_run(pod)]):
                self._start(jobs[0], ran)
            self.end(*_ending(jobs))
        elif all(index.progress[job] in _RESTS for job in live):
            self.enter(Phase.IDLE, state.since if self.quiet else self.step.now, "suspended")
        elif state.phase is not Phase.RUNNING:
            self.enter(Phase.WAITING, self.step.now)
        elif not any(index.progress[job] in _WAITS for job in live):
            state.stopped = None  # it backs off after a failed pod, and asks nothing of a scheduler
        else:
            state.stopped = state.stopped or self.step.now
            if self.step.gap or self._was_evicted() or not all(map(_has_quota, live)):
                self.stop()

    def stop(self) -> None:
        """Ends a run after which the job waits again."""
        outcome = "evicted" if self._was_evicted() else "stopped"
        self.enter(Phase.WAITING, self.state.stopped or self.step.now, outcome)

    def end(self, reason: str, stamp: datetime | None = None) -> None:
        state = self.state
        if state.phase is Phase.ENDED:
            return
        lasted = duration(self._time(stamp) - (state.since or self.step.now))
        after = f" after {state.phase} for {lasted}" if state.phase is not Phase.IDLE else ""
        gone = "has no pods left" if state.is_service else "was deleted"
        what = f" {gone}{after}" if reason == "Deleted" else f" ended ({reason}){after}"
        at = self.log(ChangeType.ENDED, stamp, what, reason=reason, alias=state.alias)
        by_itself = state.phase is Phase.RUNNING and reason not in ("Deleted", "Deactivated")
        if self.step.gap and stamp is None:
            state.family = state.shape = ""
        self.enter(Phase.ENDED, at, "finished" if by_itself and not self._was_evicted() else reason.lower())

    def enter(self, phase: Phase, at: datetime | None, outcome: str = "") -> None:
        state = self.state
        if phase is state.phase:
            return
        at = at or self.step.now
        if state.since:
            at = max(at, state.since + _INSTANT)
        if not self.quiet:
            self.write_spell(at, outcome)
        state.phase, state.since, state.stopped = phase, at, None
        if not self.quiet:
            self.write_spell()

    def write_spell(self, ended: datetime | None = None, outcome: str = "") -> None:
        state = self.state
        if state.since and state.phase in (Phase.WAITING, Phase.RUNNING):
            like = (state.family, state.shape) if state.phase is Phase.RUNNING else ("", "")
            spell = Spell(state.ref, state.phase, state.since, ended, outcome, state.queue, *like)
            self.batch.spells[state.ref, state.phase, state.since] = spell

    def log(self, kind: ChangeType, stamp: datetime | None, *words: Part, **fields: Any) -> datetime:
        """Returns when it happened."""
        state = self.state
        self._latest = at = self._time(stamp)
        if not self.quiet:
            parts = say(mention(state.ref), *words, ".").parts
            self.batch.changes.append(Change(at, kind, state.ref, parts, state.queue, gap=self.step.gap, **fields))
        return at

    def _time(self, stamp: datetime | None) -> datetime:
        at = (stamp or self.step.now) if self.quiet else self.step.time(stamp)
        return max(at, self._latest or at)

    def _admission(self, jobs: Sequence[Job]) -> None:
        state = self.state
        conditions = (job.workload.status.condition("QuotaReserved") for job in jobs if job.workload)
        stamps = [each.last_transition_time for each in conditions if each and each.status == "True"]
        stamp = max(filter(None, stamps), default=None)
        if stamp is None or (state.admitted and stamp <= state.admitted):
            return
        if state.phase is Phase.RUNNING and state.admitted and not state.is_service:
            state.stopped = self.step.time(state.evicted if self._was_evicted() else stamp)
            self.stop()  # it lost its quota and got it again, all between two observations
        state.admitted = stamp
        if self.quiet or self.step.is_recent(stamp):
            self.log(ChangeType.ADMITTED, stamp, " was given quota", self._in_queue(" in"), alias=state.alias)

    def _start(self, job: Job, pods: Sequence[Pod]) -> None:
        state, step = self.state, self.step
        # A pod's startTime comes before its image is pulled, so it serves only where nothing better was seen.
        unseen = self.quiet or step.gap or all(pod.finished for pod in pods)
        stamp = min(filter(None, (pod.status.start_time for pod in pods)), default=None) if unseen else None
        waited = self._time(stamp) - state.since if state.phase is Phase.WAITING and state.since else None
        after = f" after waiting for {duration(waited)}" if waited and waited >= timedelta(seconds=1) else ""
        at = self.log(ChangeType.STARTED, stamp, " started again" if state.has_run else " started", after)
        timed = not state.is_service and (stamp or not (self.quiet or step.gap))
        state.family, state.shape = (family_of(state.ref), shape_of(job)) if timed else ("", "")
        state.has_run = True
        self.enter(Phase.RUNNING, at, "started")

    def _was_evicted(self) -> bool:
        """Whether that happened during the present phase. The eviction's timestamp has whole seconds."""
        state = self.state
        return bool(state.evicted and state.since and state.evicted >= state.since.replace(microsecond=0))

    def _in_queue(self, preposition: str) -> str:
        return f"{preposition} queue {self.state.queue}" if self.state.queue else ""


def _is_active(job: Job) -> bool:
    return job.workload is None or job.workload.active


def _has_quota(job: Job) -> bool:
    return not job.suspended and (job.workload is None or job.workload.admitted)


def _runs(index: Index, job: Job) -> bool:
    if index.progress[job] is Progress.EVICTED or not _has_quota(job):
        return False
    if not job.pods:
        return index.progress[job] in _RUNS
    all_done = index.progress[job] in _RUNS and all(pod.status.phase == "Succeeded" for pod in job.pods)
    return all_done or any(pod.status.phase == "Running" and not pod.terminating for pod in job.pods)


def _is_winding_down(job: Job) -> bool:
    """A Job's outcome is settled before its last pods are gone. It ends, and frees its room, only then."""
    true = {
        each.type for owner in job.owners if not owner.terminating for each in owner.conditions if each.status == "True"
    }
    return bool(true & {"SuccessCriteriaMet", "FailureTarget"}) and not true & {"Complete", "Failed"}


def _has_run(pod: Pod) -> bool:
    """A pod that the kubelet refused has failed too, and has a reason for it."""
    return pod.started or (pod.finished and bool(pod.status.start_time) and not pod.status.reason)


def _ending(jobs: Sequence[Job]) -> tuple[str, datetime | None]:
    """Returns how the job ended, in its controller's word, and when if an object says."""
    job = next((job for job in jobs if job.owners), jobs[-1])
    for each in (each for owner in job.owners for each in owner.conditions if each.status == "True"):
        if each.type in ("Complete", "Completed", "Succeeded", "Failed"):
            return each.reason or each.type if each.type == "Failed" else "Complete", each.last_transition_time
    if job.workload and (finished := job.workload.status.condition("Finished")) and finished.status == "True":
        words = {"Succeeded": "Complete", "OwnerNotFound": "Deleted"}
        return words.get(finished.reason, finished.reason or "Finished"), finished.last_transition_time
    if not _is_active(job):
        return "Deactivated", None
    if any(each.terminating for each in job.owners or job.pods):
        return "Deleted", None
    failed = [pod.status.reason or "Failed" for pod in job.pods if pod.status.phase == "Failed"]
    succeeded = job.pods and all(pod.status.phase == "Succeeded" for pod in job.pods)
    return failed[0] if failed else "Complete" if succeeded else "Finished", job.owner.ended_at if job.owner else None
