"""An eviction as a change, whether it is logged or read from what the objects still show."""

from collections.abc import Iterator

from dashboard.diagnosis.evictions import EvictionSign, evictions_shown, job_with_uid
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.history.records import Change, ChangeType, mention
from dashboard.history.subjects import subject_of
from dashboard.model.sentence import Mention, say


def eviction(ref: str, sign: EvictionSign, by: str) -> Change:
    """Returns the change for an eviction of this subject. `by` is the ref of the preemptor, if it is known."""
    if by:
        how = say(" was preempted by ", mention(by), f" {sign.grounds}".rstrip())
    elif sign.preemptor_uid:
        how = say(" was preempted", f" {sign.grounds}".rstrip(), ", by a job that is no longer to be seen")
    else:
        said = Mention(ref, sign.message.rstrip("."), quoted=True)
        how = say(f" was evicted ({sign.reason})", *((": ", said) if said.text not in ("", sign.reason) else ()))
    return Change(sign.time, ChangeType.EVICTED, ref, say(mention(ref), how, ".").parts, by=by, reason=sign.reason)


def evictions_in_objects(index: Index, job: Job) -> Iterator[Change]:
    for sign in evictions_shown(index, job):
        by = job_with_uid(index, sign.preemptor_uid)
        yield eviction(subject_ref(index, job), sign, subject_ref(index, by) if by else "")


def subject_ref(index: Index, job: Job) -> str:
    subject = subject_of(index.snapshot, job)
    return subject.ref if subject else job.ref
