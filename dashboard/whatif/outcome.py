"""What an Edit brings about, beyond what would have happened without it."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping

from msgspec import Struct

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.case import case_of
from dashboard.diagnosis.schedulers.kueue.node_fit import shape_ahead
from dashboard.diagnosis.verdict import Cause, Finding, Unchecked
from dashboard.quota.kueue.multikueue import is_copy
from dashboard.whatif.cache import cached
from dashboard.whatif.counterparts import counterpart
from dashboard.whatif.edit import Edit
from dashboard.whatif.replay.run import replay
from dashboard.whatif.replay.world import World

_STARTED = (Progress.RUNNING, Progress.CRASH_LOOPING, Progress.OWNERLESS)
"""An admitted Workload with no owner has nothing more to wait for."""


class Outcome(Struct, frozen=True):
    """Its jobs are those of the Report, but for new ones."""

    index: Index
    """The cluster once nothing more moves."""
    starts: tuple[Job, ...]
    admits: tuple[Job, ...]
    """Given quota by Kueue, but not shown to start."""
    evicts: tuple[Job, ...]
    lost: Mapping[Job, str]
    """Those of `evicts` that never recover, each with the sentence that says why."""
    ended: tuple[Job, ...]
    """Those of `evicts` that the Edit itself deletes."""
    never_ran: tuple[Job, ...]
    """Pending jobs that Kueue admits and then preempts before any pod could start."""
    races: tuple[Job, ...]
    """Those whose fate depends on the order in which Kueue acts. The other fields give the usual order."""
    refusals: tuple[Finding, ...]
    unchecked: tuple[Unchecked, ...]
    work: int
    is_cut_short: bool


def outcome_of(report: Report, edit: Edit, without: World | None = None, most_work: float = math.inf) -> Outcome:
    """`without` is the baseline, if the caller has it. Raises EditError."""
    without = without or baseline(report)
    world = replay(report, edit, without.moved, most_work)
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
    evicts = _besides(_known(world, world.evicted), _known(world, without.evicted))
    never_ran = _besides(_known(world, world.never_ran), _known(world, (*world.evicted, *without.never_ran)))
    lost = {known: why for job, why in world.lost.items() for known in _known(world, [job]) if known in evicts}
    ended = _besides(_known(world, world.ended), lost)
    outcome = Outcome(
        world.index,
        tuple(starts),
        tuple(admits),
        evicts,
        lost,
        ended,
        never_ran,
        races=tuple(_known(world, world.races)),
        refusals=tuple(world.findings),
        unchecked=tuple(dict.fromkeys(world.unchecked)),
        work=world.work,
        is_cut_short=world.is_cut_short,
    )
    if world.edited not in (report.index, world.index):
        world.edited.release()
    return outcome


def baseline(report: Report, most_work: float = math.inf) -> World:
    """The cluster once the schedulers have caught up with it as it is."""
    return cached(report, "baseline", 2, most_work, lambda: replay(report, Edit(), report.index.pending, most_work))


def has_started(index: Index, job: Job) -> bool:
    return index.progress[job] in _STARTED and not any(awaiting_copy(index, job))


def awaiting_copy(index: Index, job: Job) -> Iterator[Cause | Unchecked]:
    """What will stop the pods of a MultiKueue worker's Workload, once the manager has sent its owner after it."""
    if index.progress[job] is Progress.OWNERLESS and is_copy(job.workload):
        for shape in shape_ahead(case_of(index, job)):
            yield from shape.outcomes(index)


def _has_quota(job: Job) -> bool:
    return job.workload is not None and job.workload.reserved


def _found(index: Index, jobs: Iterable[Job]) -> Iterable[Job]:
    return dict.fromkeys(filter(None, (counterpart(index, job) for job in jobs)))


def _known(world: World, jobs: Iterable[Job]) -> Collection[Job]:
    """Each as it is in the Report, or, if it is new, as the Edit made it."""
    found = (counterpart(world.report.index, job) or counterpart(world.edited, job) for job in jobs)
    return dict.fromkeys(filter(None, found))


def _besides(jobs: Iterable[Job], others: Collection[Job]) -> tuple[Job, ...]:
    return tuple(job for job in jobs if job not in others)
