"""Who was stopped lately, and by whom. The cluster forgets: Events last about an hour, conditions until readmission."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.model.core import Event
from dashboard.model.kueue import Workload
from dashboard.queries.answer import View
from dashboard.queries.scope import Scope
from dashboard.queries.verdicts import JobName, job_name

RECENT = timedelta(hours=24)

# Kueue v0.19.2 `preemptionMessage`, then kube-scheduler's `prepareCandidate`.
_PREEMPTOR = re.compile(r"Preempted (?:to accommodate a workload \(UID: |by pod )([\w-]+)")
_KUEUE_REASON = re.compile(r"\) (due to [^;]+)")
_POD_REASONS = ("Preempted", "Evict", "Evicted")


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
    recent = [record for record in _records(index) if index.snapshot.now - record[0] <= RECENT]
    found: dict[Job | str, Eviction] = {}
    for time, ref, uid, message in sorted(recent, key=lambda record: record[0], reverse=True):
        if not scope.sees(ref.split("/")[1]):
            continue
        victim = _job_by_uid(index).get(uid)
        preemptor, why = _PREEMPTOR.match(message), _KUEUE_REASON.search(message)
        by = _job_by_uid(index).get(preemptor[1]) if preemptor else None
        reason = why[1] if preemptor and why else "" if by else message
        names = [job_name(job) if job and scope.sees(job.namespace) else None for job in (victim, by)]
        found.setdefault(
            victim or ref, Eviction(time, ref, names[0], message.startswith("Preempted"), names[1], reason)
        )
    return tuple(found.values())


def _records(index: Index) -> Iterator[tuple[datetime, str, str, str]]:
    """Time, the victim's ref and uid, and the message."""
    for workload in index.snapshot.all(Workload):
        evicted = workload.status.condition("Evicted")
        if evicted and evicted.status == "True" and evicted.last_transition_time:
            yield evicted.last_transition_time, workload.ref, workload.uid, evicted.message or evicted.reason
    for event in index.snapshot.all(Event):
        about = event.involved_object
        of_pods = about.kind in ("Pod", "PodGroup") and event.reason in _POD_REASONS
        if (of_pods or event.reason.startswith("EvictedDueTo")) and event.time:
            yield event.time, about.ref, about.uid, event.message


@per_index
def _job_by_uid(index: Index) -> Mapping[str, Job]:
    return {uid: job for job in index.jobs for obj in job.objects if (uid := obj.metadata.uid)}
