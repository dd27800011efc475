"""What bounds a job's run: the time limits that it declares, or a guess that stands in for them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.schedulers.kueue.case import case_of
from dashboard.diagnosis.stalls import LINGER_SECONDS
from dashboard.model.kueue import MAX_EXEC_TIME
from dashboard.model.owners import BatchJob
from dashboard.model.pod import Pod

_LONGEST_SECONDS = 10 * 365 * 86400
"""A longer limit stands for none. The largest that an object can hold lies beyond any date."""


class Clock(Enum):
    """What sets a limit running."""

    ADMISSION = auto()
    FIRST_POD = auto()
    ALL_PODS = auto()


class Bound(Enum):
    """The value is how a sentence names it."""

    EXECUTION_TIME = "maximum execution time"
    DEADLINE = "activeDeadlineSeconds"
    POD_DEADLINE = "pods' activeDeadlineSeconds"
    GRACE_PERIOD = "grace period"
    GUESS = "usual run time"


@dataclass(frozen=True, slots=True)
class Limit:
    bound: Bound
    length: timedelta
    clock: Clock
    since: datetime | None
    """None until it runs."""

    @property
    def end(self) -> datetime | None:
        return self.since and self.since + self.length


@per_index
def declared_limits(index: Index) -> dict[Job, tuple[Limit, ...]]:
    """Of each job that has any. One that passed long ago is left out, since nothing seems to enforce it."""
    found = {}
    for job, progress in index.progress.items():
        limits = () if progress is Progress.ENDED else _declared(index, job)
        if enforced := [each for each in limits if not index.older_than(each.end, LINGER_SECONDS)]:
            found[job] = tuple(enforced)
    return found


def leaving(index: Index, job: Job) -> Limit | None:
    """For a job that has ended or been evicted, and has yet to give back what it holds."""
    if index.progress[job] not in (Progress.ENDED, Progress.EVICTED):
        return None
    gone = [pod.metadata.deletion_timestamp for pod in job.pods if pod.holds_room]
    if not gone and not (job.workload and job.workload.reserved):
        return None
    last = max(filter(None, gone), default=index.snapshot.now)
    if index.older_than(last, LINGER_SECONDS) or (index.progress[job] is Progress.ENDED and None in gone):
        return None
    return Limit(Bound.GRACE_PERIOD, timedelta(), Clock.ALL_PODS, last)


def guesses(index: Index, job: Job, runs: Sequence[timedelta]) -> tuple[int, tuple[Limit, ...]]:
    """Returns how many of the sorted `runs` count, and a short, a usual and a long one of those.

    Only runs that were longer than the job has run so far say anything about it.
    """
    now = index.snapshot.now
    since = _running_since(job) or (None if index.progress[job] is Progress.PENDING else job.created or now)
    longer = [length for length in runs if since is None or length > now - since]
    tenth = len(longer) // 10
    lengths = (longer[tenth], longer[len(longer) // 2], longer[-1 - tenth]) if longer else ()
    return len(longer), tuple(Limit(Bound.GUESS, length, Clock.FIRST_POD, since) for length in lengths)


def _running_since(job: Job) -> datetime | None:
    if not any(pod.holds_room for pod in job.pods):
        admitted = job.workload.status.condition("Admitted") if job.workload and not job.pods else None
        return admitted.last_transition_time if admitted and admitted.status == "True" else None
    starts = (pod.status.start_time or pod.created for pod in job.pods if pod.started or pod.holds_room)
    return min(filter(None, starts), default=None)


def _declared(index: Index, job: Job) -> Iterator[Limit]:
    if job.workload or (job.owner and MAX_EXEC_TIME in job.owner.labels) or job.kueue_gated:
        yield from _execution_time(index, job)
    if job.owners:
        yield from _deadline(job)
    if isinstance(job.owner, BatchJob) and not job.owners[1:]:
        yield from _failing_pod(index, job, job.owner)
    elif job.pods and not job.owners and job.pods[0].spec.active_deadline_seconds:
        yield from _last_pod(index, job)


def _execution_time(index: Index, job: Job) -> Iterator[Limit]:
    """Mirrors Kueue v0.19.2 `reconcileMaxExecutionTime`."""
    workload = job.workload or case_of(index, job).workload
    if seconds := workload.spec.maximum_execution_time_seconds:
        admitted = workload.status.condition("Admitted") if workload.admitted else None
        left = seconds - workload.status.past_execution_seconds
        since = admitted.last_transition_time if admitted else None
        yield from _limit(Bound.EXECUTION_TIME, left, Clock.ADMISSION, since)


def _deadline(job: Job) -> Iterator[Limit]:
    """Where several owners share a gang, it is over with the last of them."""
    deadlines = [deadline for owner in job.owners if (deadline := owner.deadline)]
    if len(deadlines) == len(job.owners):
        starts = [each.since for each in deadlines if each.since and not job.suspended]
        seconds = max(each.seconds for each in deadlines)
        yield from _limit(Bound.DEADLINE, seconds, Clock.ADMISSION, max(starts, default=None))


def _failing_pod(index: Index, job: Job, maker: BatchJob) -> Iterator[Limit]:
    """A pod that passes its deadline is replaced, unless that is one failure more than its Job allows."""
    spec = maker.spec
    seconds = spec.template.spec.active_deadline_seconds
    if not seconds or spec.backoff_limit is None or spec.backoff_limit_per_index is not None:
        return
    needed = max(spec.backoff_limit + 1 - maker.status.failed, 1)
    ignored = any(rule.action == "Ignore" and rule.on_exit_codes for rule in spec.pod_failure_policy.rules)
    if needed <= spec.pod_count and not ignored:
        starts = sorted(_started(index, pod) for pod in job.pods if pod.holds_room)
        clock = Clock.FIRST_POD if needed == 1 else Clock.ALL_PODS
        yield from _limit(Bound.POD_DEADLINE, seconds, clock, starts[needed - 1] if starts[needed - 1 :] else None)


def _last_pod(index: Index, job: Job) -> Iterator[Limit]:
    """For pods that no known controller replaces."""
    pods = [pod for pod in job.pods if not pod.finished]
    seconds = [each for pod in pods if (each := pod.spec.active_deadline_seconds)]
    replaced = job.absent_owner or any(pod.controller and pod.controller.kind == BatchJob.KIND for pod in pods)
    if pods and len(seconds) == len(pods) and not replaced:
        since = max(_started(index, pod) for pod in pods) if all(pod.bound for pod in pods) else None
        yield from _limit(Bound.POD_DEADLINE, max(seconds), Clock.ALL_PODS, since)


def _started(index: Index, pod: Pod) -> datetime:
    """A bound pod with no start time is about to get one from its kubelet."""
    return pod.status.start_time or index.snapshot.now


def _limit(bound: Bound, seconds: int, clock: Clock, since: datetime | None) -> Iterator[Limit]:
    if seconds <= _LONGEST_SECONDS:
        yield Limit(bound, timedelta(seconds=max(seconds, 0)), clock, since)
