"""What the objects show of evictions. The cluster forgets: Events last about an hour, conditions until readmission."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.namespaces import NamespaceJobs, per_namespace
from dashboard.model.core import Event
from dashboard.model.kueue import Workload

SAME_EVICTION = timedelta(seconds=4)
"""One eviction leaves a sign on each of a job's pods, and in Events, a little apart."""

# Kueue v0.19.2 `preemptionMessage`, then kube-scheduler's `prepareCandidate`.
_PREEMPTOR = re.compile(r"Preempted (?:to accommodate a workload \(UID: |by pod )([\w-]+)")
_KUEUE_REASON = re.compile(r"\) (due to [^;]+)")
_POD_REASONS = ("Preempted", "Evict", "Evicted")


class EvictionSign(Struct, frozen=True, gc=False):
    """A condition or an Event that says that an object was evicted."""

    time: datetime
    ref: str
    uid: str
    reason: str
    message: str

    @property
    def preemptor_uid(self) -> str:
        found = _PREEMPTOR.match(self.message)
        return found[1] if found else ""

    @property
    def grounds(self) -> str:
        """Kueue's words for why it preempted, as in `due to reclamation within the cohort`."""
        found = _KUEUE_REASON.search(self.message)
        return found[1] if found and self.preemptor_uid else ""


def workload_sign(workload: Workload) -> EvictionSign | None:
    evicted = workload.status.condition("Evicted")
    if not (evicted and evicted.status == "True" and evicted.last_transition_time):
        return None
    preempted = workload.status.condition("Preempted") if evicted.reason == "Preempted" else None
    reason = f"Preempted/{preempted.reason}" if preempted and preempted.status == "True" else evicted.reason
    return EvictionSign(evicted.last_transition_time, workload.ref, workload.uid, reason, evicted.message or reason)


def event_sign(event: Event) -> EvictionSign | None:
    about = event.involved_object
    of_pods = about.kind in ("Pod", "PodGroup") and event.reason in _POD_REASONS
    if (of_pods or event.reason.startswith("EvictedDueTo")) and event.time:
        return EvictionSign(event.time, about.ref, about.uid, event.reason.removeprefix("EvictedDueTo"), event.message)
    return None


def condition_signs(job: Job) -> Iterator[EvictionSign]:
    if job.workload and (sign := workload_sign(job.workload)):
        yield sign
    for pod in job.pods:
        target = pod.status.condition("DisruptionTarget")
        if target and target.status == "True" and target.last_transition_time:
            yield EvictionSign(target.last_transition_time, pod.ref, pod.uid, target.reason, target.message)


def evictions_shown(index: Index, job: Job) -> list[EvictionSign]:
    """Returns one sign for each eviction that the job's conditions and Events still show, oldest first."""
    events = (event_sign(event) for obj in job.objects for event in index.events_of(obj))
    return one_for_each(condition_signs(job), filter(None, events))


def one_for_each(conditions: Iterable[EvictionSign], events: Iterable[EvictionSign]) -> list[EvictionSign]:
    """Joins the signs of one job. A condition has the better reason, but only an Event may name the preemptor."""
    joined: list[EvictionSign] = []
    for sign in (*sorted(conditions, key=_time), *sorted(events, key=_time)):
        same = next((i for i, each in enumerate(joined) if abs(each.time - sign.time) <= SAME_EVICTION), None)
        if same is None:
            joined.append(sign)
        elif sign.preemptor_uid and not joined[same].preemptor_uid:
            joined[same] = replace(joined[same], message=sign.message)
    return sorted(joined, key=_time)


def job_with_uid(index: Index, uid: str) -> Job | None:
    """Returns the job that has an object with this uid."""
    return next(filter(None, (_by_uid(jobs).get(uid) for jobs in index.namespaces.values())), None) if uid else None


@per_namespace
def _by_uid(jobs: NamespaceJobs) -> Mapping[str, Job]:
    return {obj.metadata.uid: job for job in jobs.progress for obj in job.objects}


def _time(sign: EvictionSign) -> datetime:
    return sign.time
