"""What speaks against calling a job stuck in Kueue."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from dashboard.diagnosis.codes import Stage, Trait
from dashboard.diagnosis.evidence import applies, is_fresh, supposing
from dashboard.diagnosis.index import LONG_AGO, Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.namespaces import NamespaceJobs, per_namespace
from dashboard.diagnosis.schedulers.kueue.after_quota import NOT_RETRIED
from dashboard.diagnosis.schedulers.kueue.case import KueueCase, case_of
from dashboard.diagnosis.schedulers.kueue.node_fit import workable_flavor
from dashboard.diagnosis.schedulers.kueue.queue_checks import NAMESPACE_NOT_SELECTED, is_forgotten
from dashboard.diagnosis.schedulers.kueue.quota_checks import EXCEEDS_MAX_QUOTA
from dashboard.diagnosis.schedulers.kueue.request_checks import FLAVOR_MISMATCH, INVALID_REQUESTS, RESOURCE_NOT_COVERED
from dashboard.diagnosis.schedulers.kueue.state import settings_of
from dashboard.diagnosis.schedulers.kueue.submission_checks import JOB_NOT_MANAGED, Unmanaged
from dashboard.diagnosis.verdict import Cause, Evidence
from dashboard.model.codec import to_json
from dashboard.model.kueue import Workload
from dashboard.model.sentence import say
from dashboard.quota.kueue.releases import Version
from dashboard.quota.kueue.settings import KueueSettings, read_settings

_RETRY_SECONDS = 60
_CONFIRMED_BY = {
    NAMESPACE_NOT_SELECTED: ("doesn't match ClusterQueue selector",),
    INVALID_REQUESTS: ("validation failed", "didn't satisfy"),
    RESOURCE_NOT_COVERED: ("unavailable in ClusterQueue",),
    FLAVOR_MISMATCH: ("node affinity", "untolerated taint", 'Flavor "'),
    EXCEEDS_MAX_QUOTA: ("maximum capacity", "insufficient quota", "borrowing limit", "quota in cohort"),
}
"""The causes that follow from a Workload's shape, with Kueue's words for each."""
_MODELLED_REFUSALS = (
    *(words for each in _CONFIRMED_BY.values() for words in each),
    *("insufficient unused quota", "doesn't exist", "is inactive", "PodsReady", "deactivated", "no longer fits"),
    *("gated by", "Preempted", "stopped", "admission check"),
)


def against_kueue_causes(index: Index, job: Job, cause: Cause) -> Iterator[Evidence]:
    if cause.type.stage in (Stage.NODES, Stage.ZONES) and not cause.has(Trait.OUTAGE):
        if flavor := workable_flavor(case_of(index, job)):
            yield Evidence(f"Kueue may admit it on the flavor {flavor} instead, whose nodes suit it", disproves=False)
    elif cause.type in _CONFIRMED_BY or cause.type in (NOT_RETRIED, JOB_NOT_MANAGED):
        case = case_of(index, job)
        if not any(words in case.refusal for words in _CONFIRMED_BY.get(cause.type, ())):
            for look in (_equal_workload_admitted, _like_job_managed, _still_tried, _another_release):
                for clause in look(case, cause):
                    yield Evidence(clause, disproves=True)
        tries = (event for event in index.events_of(case.workload) if event.reason == "Pending")
        if cause.type is NOT_RETRIED and not all(index.older_than(event.time, _RETRY_SECONDS) for event in tries):
            yield Evidence("Kueue last tried it less than a minute ago", disproves=False)


def _equal_workload_admitted(case: KueueCase, cause: Cause) -> Iterator[str]:
    if cause.type not in _CONFIRMED_BY or case.index is not case.index.origin:
        return
    # Without the Configuration, a resource may be excluded from quota or renamed, as any admission would show.
    any_age = cause.type is RESOURCE_NOT_COVERED and bool(case.settings.assumed) and not case.refusal
    workload = case.workload
    for admitted_at, other in _last_admitted(case.index.namespaces[case.job.namespace]).get(
        workload.spec.queue_name, ()
    ):
        if not (any_age or is_fresh(case.index, admitted_at, after=workload.created)):
            break
        if other.workload and _shape(other.workload) == _shape(workload) and not _is_charged(other.workload, cause):
            yield say("Kueue has admitted the equal job ", other.mention)


def _is_charged(workload: Workload, cause: Cause) -> bool:
    """Then its queue covered that resource at the time, and has been changed since."""
    assignments = workload.status.admission.pod_set_assignments if workload.status.admission else ()
    return cause.type is RESOURCE_NOT_COVERED and any(cause.facts.resource in each.flavors for each in assignments)


def _shape(workload: Workload) -> bytes:
    return to_json(
        [
            (each.count, spec.node_selector, spec.affinity, spec.tolerations, [c.resources for c in containers])
            for each in workload.spec.pod_sets
            for spec in [each.template.spec]
            for containers in [(*spec.containers, *spec.init_containers)]
        ]
    )


@per_namespace
def _last_admitted(jobs: NamespaceJobs) -> Mapping[str, Sequence[tuple[datetime, Job]]]:
    """By LocalQueue, a few of those that hold quota, the newest first."""
    found: dict[str, list[tuple[datetime, Job]]] = {}
    for job in jobs.progress:
        if job.workload and job.workload.reserved and (reserved := job.workload.status.condition("QuotaReserved")):
            found.setdefault(job.workload.spec.queue_name, []).append((reserved.last_transition_time or LONG_AGO, job))
    return {queue: sorted(each, key=lambda pair: pair[0], reverse=True)[:10] for queue, each in found.items()}


def _like_job_managed(case: KueueCase, cause: Cause) -> Iterator[str]:
    """Kueue reads its Configuration only when it starts, so what it does counts for more than what that says."""
    facts, job = cause.facts, case.job
    if not (isinstance(facts, Unmanaged) and (facts.framework or facts.namespace) and job.owner):
        return
    other = _last_managed(case.index.origin, job.owner.KIND, facts.namespace)
    if (
        other
        and other.workload
        and (case.settings.assumed or is_fresh(case.index, other.workload.created, job.created))
    ):
        yield say("Kueue has made a Workload for the like job ", other.mention)


@per_index
def _last_managed(index: Index, kind: str, namespace: str) -> Job | None:
    managed = (
        j for j in index.jobs if j.workload and j.owner and kind == j.owner.KIND and namespace in ("", j.namespace)
    )
    return max(managed, key=lambda job: (job.workload and job.workload.created) or LONG_AGO, default=None)


def _still_tried(case: KueueCase, cause: Cause) -> Iterator[str]:
    """Then the refusal is no leftover: it rests on something that is not modelled."""
    workload = case.workload
    if cause.type is not NOT_RETRIED or is_forgotten(workload) or case.index is not case.index.origin:
        return
    if not any(words in case.refusal for words in _MODELLED_REFUSALS):
        yield "Kueue's refusal names a rule that queuelens cannot confirm to have ended"
    elif case.queue and case.queue.queue and case.queue.queue.strict_fifo:
        yield "Kueue never stops trying the head of a StrictFIFO queue, so it still sees a reason to refuse it"


def _another_release(case: KueueCase, cause: Cause) -> Iterator[str]:
    possible = case.settings.possible
    if case.index is not case.index.origin:
        return
    for release in dict.fromkeys((possible[0], possible[-1])):
        if release == case.settings.version or (cause.type in _CONFIRMED_BY and _asks_the_same(case, release)):
            continue
        if not applies(_under(case.index, release), case.job, cause):
            yield (
                f"the objects only show that Kueue's release is from {_spelled(possible[0])} to "
                f"{_spelled(possible[-1])}, and under {_spelled(release)} that cause does not apply"
            )


def _asks_the_same(case: KueueCase, release: Version) -> bool:
    """Then a cause that follows from its shape holds there too, and no second quota tree has to be built."""
    other = KueueCase(case.index, case.job)
    other.settings, other.pod_sets = _settings_under(case.index, release), case.pod_sets
    return other.applicant == case.applicant


@per_index
def _under(index: Index, release: Version) -> Index:
    return supposing(index, settings_of, _settings_under(index, release))


@per_index
def _settings_under(index: Index, release: Version) -> KueueSettings:
    return read_settings(index.snapshot, (release,))


def _spelled(release: Version) -> str:
    return ".".join(map(str, release))
