"""What an Edit brings about, beyond what would have happened without it."""

from collections.abc import Iterable
from dataclasses import dataclass

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Unchecked
from dashboard.whatif.cache import cached
from dashboard.whatif.counterparts import counterpart
from dashboard.whatif.edit import Edit
from dashboard.whatif.replay.run import replay
from dashboard.whatif.replay.world import World

_STARTED = (Progress.RUNNING, Progress.CRASH_LOOPING, Progress.OWNERLESS)
"""An admitted Workload with no owner has nothing more to wait for."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """Its jobs are those of the Report, but for new ones."""

    index: Index
    """The cluster once nothing more moves."""
    starts: tuple[Job, ...]
    admits: tuple[Job, ...]
    """Given quota by Kueue, but not shown to start."""
    evicts: tuple[Job, ...]
    unchecked: tuple[Unchecked, ...]


def outcome_of(report: Report, edit: Edit) -> Outcome:
    """Raises EditError."""
    without = baseline(report)
    world = replay(report, edit, without.moved)
    starts, admits = [], []
    edited = (job for job in report.index.pending if job not in world.index.progress)
    for job in _found(world.index, (*world.moved, *edited)):
        otherwise = counterpart(without.index, job)
        known = counterpart(report.index, job) or counterpart(world.edited, job) or job
        if has_started(world.index, job):
            if not (otherwise and has_started(without.index, otherwise)):
                starts.append(known)
        elif _has_quota(job) and not (otherwise and _has_quota(otherwise)):
            admits.append(known)
    evicted_anyway = set(_found(report.index, without.evicted))
    evicts = [job for job in _found(report.index, world.evicted) if job not in evicted_anyway]
    if world.edited not in (report.index, world.index):
        world.edited.release()
    return Outcome(world.index, tuple(starts), tuple(admits), tuple(evicts), tuple(dict.fromkeys(world.unchecked)))


def baseline(report: Report) -> World:
    """The cluster once the schedulers have caught up with it as it is."""
    return cached(report, "baseline", 1, None, lambda: replay(report, Edit(), report.index.pending))


def has_started(index: Index, job: Job) -> bool:
    return index.progress[job] in _STARTED


def _has_quota(job: Job) -> bool:
    return job.workload is not None and job.workload.reserved


def _found(index: Index, jobs: Iterable[Job]) -> Iterable[Job]:
    return dict.fromkeys(filter(None, (counterpart(index, job) for job in jobs)))
