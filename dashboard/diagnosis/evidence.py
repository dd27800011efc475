"""`stuck` can page someone, so each stuck cause is first weighed against whatever the cluster shows to the contrary."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.verdict import Cause, Evidence, Outcome, Outlook, Unchecked
from dashboard.model.memo import remember
from dashboard.model.sentence import say

T = TypeVar("T")

FRESH_SECONDS = 300


def weighed(index: Index, job: Job, outcome: Outcome) -> Outcome:
    """A stuck cause that is disproved becomes an Unchecked, and one that is doubted is no longer stuck."""
    if not isinstance(outcome, Cause) or outcome.outlook is not Outlook.STUCK:
        return outcome
    evidence = _against(index, job, outcome) or _before_the_edit(index, job, outcome)
    if evidence is None:
        return outcome
    if evidence.disproves:
        return Unchecked(say(f"its objects suggest {outcome.code}, but ", evidence.clause), final=outcome.final)
    note = say("It may yet start by itself: ", evidence.clause, ".")
    return replace(outcome, outlook=Outlook.UNKNOWN, notes=(*outcome.notes, note))


def is_fresh(index: Index, moment: datetime | None, after: datetime | None) -> bool:
    """Whether what happened then still shows how a scheduler treats a job that has waited since `after`.

    A rule that was broken a moment ago leaves older work running, and no scheduler has seen a what-if's edits.
    """
    if moment is None or after is None or index is not index.origin:
        return False
    return moment > after and not index.older_than(moment, FRESH_SECONDS)


def supposing(index: Index, lookup: Callable[[Index], T], result: T) -> Index:
    """The same cluster and jobs, with another answer to one look-up, such as a scheduler's settings."""
    other = Index(index.snapshot, index.schedulers)
    other.namespaces = index.namespaces
    remember(other, lookup, result)
    return other


def applies(index: Index, job: Job, cause: Cause) -> bool:
    """Whether the checks find a cause of this type, whatever the evidence."""
    return any(isinstance(found, Cause) and found.type is cause.type for found in index.checks(job))


def _against(index: Index, job: Job, cause: Cause) -> Evidence | None:
    """A disproof, or failing that the first doubt."""
    doubt = None
    for scheduler in dict.fromkeys((index.holder_of(job), index.binder_of(job))):
        evidence = next(scheduler.evidence_against(index, job, cause), None)
        if evidence and evidence.disproves:
            return evidence
        doubt = doubt or evidence
    return doubt


def _before_the_edit(index: Index, job: Job, cause: Cause) -> Evidence | None:
    """A what-if keeps the evidence against a cause that the job already had, or it would seem newly stuck."""
    origin = index.origin
    earlier = None if origin is index else origin.find(job.id)
    evidence = _against(origin, earlier, cause) if earlier else None
    return evidence if earlier and evidence and applies(origin, earlier, cause) else None
