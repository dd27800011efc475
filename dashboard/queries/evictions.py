"""Who was stopped lately, and by whom, as far as the objects still show."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from dashboard.diagnosis.evictions import event_sign, job_with_uid, workload_sign
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.model.core import Event
from dashboard.model.kueue import Workload
from dashboard.queries.answer import View
from dashboard.queries.scope import Scope
from dashboard.queries.verdicts import JobName, job_name

RECENT = timedelta(hours=24)


class Eviction(View, frozen=True):
    time: datetime
    ref: str
    victim: JobName | None
    """None once its objects are gone."""
    preempted: bool
    by: JobName | None
    """None if it was not preempted, or the preemptor is gone or unnamed."""
    reason: str


@per_index
def recent_evictions(index: Index, scope: Scope) -> Sequence[Eviction]:
    """The last eviction of each job, newest first."""
    snapshot = index.snapshot
    signs = (*map(workload_sign, snapshot.all(Workload)), *map(event_sign, snapshot.all(Event)))
    recent = [sign for sign in signs if sign and snapshot.now - sign.time <= RECENT]
    found: dict[Job | str, Eviction] = {}
    for sign in sorted(recent, key=lambda sign: sign.time, reverse=True):
        if not scope.sees(sign.ref.split("/")[1]):
            continue
        victim, by = job_with_uid(index, sign.uid), job_with_uid(index, sign.preemptor_uid)
        reason = sign.grounds or ("" if by else sign.message)
        names = [job_name(job) if job and scope.sees(job.namespace) else None for job in (victim, by)]
        preempted = sign.message.startswith("Preempted")
        found.setdefault(victim or sign.ref, Eviction(sign.time, sign.ref, names[0], preempted, names[1], reason))
    return tuple(found.values())
