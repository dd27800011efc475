"""Gives each pending job its verdict, from the checks of the scheduler that holds it."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from dashboard.diagnosis.codes import CauseType, Party
from dashboard.diagnosis.evidence import weighed
from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.index import LONG_AGO, Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.autoscalers.checks import autoscaled
from dashboard.diagnosis.outlook import outlooks
from dashboard.diagnosis.scheduler import Scheduler
from dashboard.diagnosis.verdict import Cause, Outcome, Outlook, Unchecked
from dashboard.model.sentence import joined, say

log = logging.getLogger(__name__)


CANNOT_TELL = CauseType(
    code="unknown/cannot-tell",
    title="Cannot tell",
    meaning="The checks that could be made pass, but at least one could not be made.",
    detected="A check needs a kind that was not read in full, the job uses a feature that is not modelled, or "
    "something in the cluster speaks against the cause that its objects suggest.",
    fix="Add the missing kinds to the dump, or ask for the rights that `queuelens doctor` lists.",
    limits="For a feature that is not modelled, only the scheduler's own words are available.",
    stage=None,
    outlook=Outlook.UNKNOWN,
    party=Party.PLATFORM,
    facts=Facts,
)
SHOULD_FIT = CauseType(
    code="unknown/should-fit",
    title="Every check passes",
    meaning="Nothing in the cluster's objects holds the job back. It is probably about to start.",
    detected="Every check of its scheduler was made, and none applies.",
    fix="Wait a minute. If it is still pending, read the scheduler's own words and then its log.",
    limits="A scheduler plugin or an admission webhook that queuelens does not model can still refuse the job.",
    stage=None,
    outlook=Outlook.UNKNOWN,
    party=Party.PLATFORM,
    facts=Facts,
)


@dataclass(frozen=True, slots=True)
class Verdict:
    job: Job
    cause: Cause
    also: tuple[Cause, ...]
    """What would stop it next, in order."""
    unchecked: tuple[Unchecked, ...]
    outlook: Outlook
    scheduler: str
    """The layer that holds it: `kueue`, or its pods' `schedulerName`."""
    queue: str
    position: int | None
    since: datetime | None
    scheduler_said: str
    binder_has_queues: bool
    """The scheduler of its pods has queues of its own, so passing Kueue's does not settle its quota."""


def outcomes(index: Index, job: Job) -> Iterator[Outcome]:
    """Whatever stops the job at the scheduler that holds it, lazily, with each stuck cause weighed."""
    return autoscaled(index, job, (weighed(index, job, outcome) for outcome in index.checks(job)))


def diagnose(index: Index) -> tuple[Verdict, ...]:
    """Stuck jobs first, and among those the longest wait."""
    outlook = outlooks({job: _judged(index, job).causes for job in index.pending})
    verdicts = [_verdict(index, job, outlook[job]) for job in index.pending]
    urgency = list(Outlook)
    return tuple(sorted(verdicts, key=lambda v: (urgency.index(v.outlook), v.since or LONG_AGO, v.job.ref)))


class _Judgement(NamedTuple):
    causes: Sequence[Cause]
    unchecked: tuple[Unchecked, ...]


@per_index
def _judged(index: Index, job: Job) -> _Judgement:
    found = _run_checks(index, job)
    return _Judgement(_causes(found), tuple(dict.fromkeys(each for each in found if isinstance(each, Unchecked))))


def _run_checks(index: Index, job: Job) -> list[Outcome]:
    try:
        return list(outcomes(index, job))
    except Exception as error:  # one job's surprise must not hide every other job's answer
        log.debug("Diagnosing %r failed", job.ref, exc_info=True)
        return [Unchecked(f"queuelens failed on {job.ref} ({type(error).__name__}: {error}); please report this")]


def _causes(found: Sequence[Outcome]) -> list[Cause]:
    causes: dict[str, Cause] = {}
    for outcome in found:
        if isinstance(outcome, Cause):
            causes.setdefault(outcome.code, outcome)
    if causes:
        return list(causes.values())
    if reasons := dict.fromkeys(outcome.reason for outcome in found if isinstance(outcome, Unchecked)):
        return [CANNOT_TELL(Facts(), say("Cannot tell: ", joined("; ", list(reasons)), "."))]
    return [SHOULD_FIT(Facts(), "Every check passes, so it should start shortly; no object shows a reason to wait.")]


def _verdict(index: Index, job: Job, outlook: Outlook) -> Verdict:
    (cause, *also), unchecked = _judged(index, job)
    holder, name, queue, since, said, binder_has_queues = _standing(index, job)
    position = holder.position(index, job)
    return Verdict(job, cause, tuple(also), unchecked, outlook, name, queue, position, since, said, binder_has_queues)


@per_index
def _standing(index: Index, job: Job) -> tuple[Scheduler, str, str, datetime | None, str, bool]:
    """The parts of its verdict that no other job affects."""
    holder = index.holder_of(job)
    said = next(filter(None, holder.messages(index, job)), "")
    has_queues = index.binder_of(job).QUEUE_KIND is not None
    return holder, holder.name(job), index.queue_of(job), job.waiting_since, said, has_queues
