"""Whether a pending job can start when other work ends, or never does unless something is changed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from dashboard.diagnosis.job import Job
from dashboard.diagnosis.verdict import Cause, Outlook


def outlooks(causes: Mapping[Job, Sequence[Cause]]) -> dict[Job, Outlook]:
    """`causes` has every pending job, each with its cause first."""
    own = {job: _own_outlook(found) for job, found in causes.items()}
    # A job that only pending jobs hold up moves when one of them does. Any other holder ends by itself.
    waits_for = {
        job: holders
        for job, (cause, *_) in causes.items()
        if own[job] in (None, Outlook.WAITING)
        and (holders := [blocker.job for blocker in cause.blockers.largest])
        and len(holders) == cause.blockers.count
        and all(holder in causes for holder in holders)
    }
    settled = {job: outlook or Outlook.WAITING for job, outlook in own.items() if job not in waits_for}
    _spread(Outlook.WAITING, settled, waits_for)
    for job in waits_for.keys() - settled.keys():
        if own[job] is Outlook.WAITING and not _is_in_a_circle(job, waits_for):
            settled[job] = Outlook.WAITING
    _spread(Outlook.WAITING, settled, waits_for)
    _spread(Outlook.UNKNOWN, settled, waits_for)
    return {job: settled.get(job, Outlook.STUCK) for job in causes}


def _own_outlook(causes: Sequence[Cause]) -> Outlook | None:
    """None where it is that of the jobs in the way."""
    each = [cause.outlook for cause in causes]
    return Outlook.STUCK if Outlook.STUCK in each else each[0]


def _spread(outlook: Outlook, settled: dict[Job, Outlook], waits_for: Mapping[Job, Sequence[Job]]) -> None:
    waiters = defaultdict(list)
    for job, holders in waits_for.items():
        for holder in holders:
            waiters[holder].append(job)
    frontier = [job for job in waiters if settled.get(job) is outlook]
    while frontier:
        for waiter in waiters[frontier.pop()]:
            if waiter not in settled:
                settled[waiter] = outlook
                frontier.append(waiter)


def _is_in_a_circle(job: Job, waits_for: Mapping[Job, Sequence[Job]]) -> bool:
    seen: set[Job] = set()
    frontier = list(waits_for[job])
    while frontier and job not in seen:
        holder = frontier.pop()
        if holder not in seen:
            seen.add(holder)
            frontier += waits_for.get(holder, ())
    return job in seen
