"""Whether a scheduler is looking at the gang at all."""

from collections.abc import Iterator, Sequence

from dashboard.diagnosis.codes import CauseType, Party, Stage, Trait
from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.gang.members import counts, still_to_bind
from dashboard.diagnosis.gang.pods import whole_gang
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.liveness import lapsed_lease, last_bound_at, lease_is_held, unrenewed_for
from dashboard.diagnosis.nodefit.devices.sources import awaits_a_claim
from dashboard.diagnosis.nodefit.profile import profile_of, profiles
from dashboard.diagnosis.verdict import Outcome, Outlook, Unchecked
from dashboard.model.core import Lease
from dashboard.model.groups import CoschedulingGroup
from dashboard.model.pod import DEFAULT_SCHEDULER, Pod
from dashboard.model.settings import PluginArgs
from dashboard.model.words import duration, listed

UNTOUCHED_SECONDS = 60
KUBE_LEASE = "kube-scheduler"


class SchedulerName(Facts, frozen=True, kw_only=True):
    scheduler: str


SCHEDULER_ABSENT = CauseType(
    code="gang/scheduler-absent",
    title="No scheduler is looking",
    meaning="Nothing serves the pods' `schedulerName`: the name is wrong, or that scheduler has stopped.",
    detected="The scheduler's Lease has lapsed, or the pods are over a minute old and no scheduler has written "
    "on them; and that scheduler has bound no pod since. "
    "For Volcano: no scheduler pod is Ready, or its PodGroups get no phase or heartbeat.",
    fix="Correct `schedulerName`, or restore the scheduler.",
    limits="A scheduler without a Lease that stops after it has written on the pods goes unnoticed.",
    stage=Stage.NODES,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=SchedulerName,
    traits=Trait.OUTAGE | Trait.NO_ENQUEUE,
)


def scheduler_absent(index: Index, job: Job) -> Iterator[Outcome]:
    if not still_to_bind(job):
        return
    name = job.scheduler_name
    if lease := _lapsed_lease(index, name):
        silence = unrenewed_for(index, lease)
        summary = f"The scheduler {name} has stopped: it last renewed its Lease {silence} ago."
        yield SCHEDULER_ABSENT(SchedulerName(scheduler=name), summary, root=lease.ref)
    elif untouched := _untouched(index, job):
        made = max(pod.created for pod in untouched if pod.created)
        waited = duration(index.snapshot.now - made)
        if lease_is_held(index, lease_names(index, name)) or last_bound_at(index, name) > made:
            yield Unchecked(f"the scheduler {name} is at work, yet has written nothing on its pods in {waited}")
            return
        known = sorted({DEFAULT_SCHEDULER, *profiles(index)})
        yield SCHEDULER_ABSENT(
            SchedulerName(scheduler=name),
            f"No scheduler has looked at its pods in {waited}, so nothing is serving the schedulerName {name}.",
            notes=() if name in known else (f"The scheduler names that were found: {listed(known, 5)}.",),
        )


def permit_timeout_seconds(index: Index, job: Job) -> int | None:
    """How long a placed member waits for the rest. None where the scheduler's settings decide and were not read."""
    if isinstance(job.group, CoschedulingGroup) and job.group.spec.schedule_timeout_seconds:
        return job.group.spec.schedule_timeout_seconds
    profile = profile_of(index, job.scheduler_name)
    return profile.args("Coscheduling").permit_waiting_time_seconds if profile else None


def lease_names(index: Index, scheduler: str) -> set[str]:
    """Of the Leases that this scheduler may hold; none if it runs without leader election."""
    profile = profile_of(index, scheduler)
    if profile and not profile.lease:
        return set()
    return {
        KUBE_LEASE if scheduler == DEFAULT_SCHEDULER else scheduler,
        *([profile.lease] if profile and profile.lease else []),
    }


@per_index
def _lapsed_lease(index: Index, scheduler: str) -> Lease | None:
    return lapsed_lease(index, lease_names(index, scheduler), lambda: last_bound_at(index, scheduler))


def _untouched(index: Index, job: Job) -> Sequence[Pod]:
    """The unbound pods, if enough exist and nothing has been said of any. Some schedulers write only on the group."""
    members, minimum = whole_gang(index, job)
    ungated = [pod for pod in members if counts(pod) and not pod.spec.scheduling_gates]
    unbound = [pod for pod in ungated if not pod.bound]
    # Coscheduling answers a pod whose group is missing; other schedulers hold it without a word.
    kind = job.membership.kind if job.membership and not job.group else None
    group_missing = kind is not None and not issubclass(kind, CoschedulingGroup)
    if len(ungated) < minimum or group_missing or (job.group and job.group.was_examined):
        return ()
    # The DynamicResources plugin holds a pod without a word until its claims exist.
    if any(awaits_a_claim(index.snapshot, pod) for pod in unbound):
        return ()
    # A member that waits for the rest at Permit has no condition either.
    permit = permit_timeout_seconds(index, job) or PluginArgs().permit_waiting_time_seconds
    patience = max(UNTOUCHED_SECONDS, permit if job.group else 0)
    return unbound if all(index.older_than(p.created, patience) and not _touched(index, p) for p in unbound) else ()


def _touched(index: Index, pod: Pod) -> bool:
    return bool(pod.status.condition("PodScheduled") or pod.status.nominated_node_name) or any(
        event.reason in ("FailedScheduling", "Scheduled", "Unschedulable") for event in index.events_of(pod)
    )
