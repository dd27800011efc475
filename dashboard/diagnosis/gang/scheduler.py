"""Whether a scheduler is looking at the gang at all, and whether its rules are ones that we know."""

from collections.abc import Iterator, Sequence

from dashboard.diagnosis.codes import CauseType, Party, Stage, Trait
from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.gang.members import counts, still_to_bind
from dashboard.diagnosis.gang.pods import whole_gang
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.profile import profile_of, profiles
from dashboard.diagnosis.verdict import Outcome, Outlook, Unchecked
from dashboard.model.core import Lease
from dashboard.model.groups import CoschedulingGroup, KaiPodGroup, PluginsPodGroup
from dashboard.model.pod import DEFAULT_SCHEDULER, Pod
from dashboard.model.settings import PluginArgs
from dashboard.model.words import duration, listed

UNTOUCHED_SECONDS = 60
HELM_SCHEDULER = "scheduler-plugins-scheduler"
KOORDINATOR = "koord-scheduler"
KAI = "kai-scheduler"


class SchedulerName(Facts, frozen=True, kw_only=True):
    scheduler: str


SCHEDULER_ABSENT = CauseType(
    code="gang/scheduler-absent",
    title="No scheduler is looking",
    meaning="Nothing serves the pods' `schedulerName`: the name is wrong, or that scheduler has stopped.",
    detected="The scheduler's Lease has lapsed, or the pods are over a minute old and no scheduler has written "
    "on them. For Volcano: no scheduler pod is Ready, or its PodGroups get no phase or heartbeat.",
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
        silence = duration(index.snapshot.current_at(Lease) - (lease.spec.renew_time or index.snapshot.now))
        summary = f"The scheduler {name} has stopped: it last renewed its Lease {silence} ago."
        yield SCHEDULER_ABSENT(SchedulerName(scheduler=name), summary, root=lease.ref)
    elif untouched := _untouched(index, job):
        waited = duration(index.snapshot.now - max(pod.created for pod in untouched if pod.created))
        known = sorted({DEFAULT_SCHEDULER, *profiles(index)})
        yield SCHEDULER_ABSENT(
            SchedulerName(scheduler=name),
            f"No scheduler has looked at its pods in {waited}, so nothing is serving the schedulerName {name}.",
            notes=() if name in known else (f"The scheduler names that were found: {listed(known, 5)}.",),
        )


def other_scheduler(index: Index, job: Job) -> Iterator[Outcome]:
    """What passes the scheduler-neutral checks may still be held by rules that are not modelled."""
    if not still_to_bind(job):
        return
    name = job.scheduler_name
    if isinstance(job.group, KaiPodGroup) or name == KAI:
        yield Unchecked("KAI Scheduler's queues are not modelled")
    elif name == KOORDINATOR or (job.membership and job.membership.kind is None):
        yield Unchecked("Koordinator's queues and elastic quotas are not modelled")
    elif name not in (DEFAULT_SCHEDULER, HELM_SCHEDULER, *profiles(index)):
        known = isinstance(job.group, PluginsPodGroup)
        yield Unchecked(f"the {'settings' if known else 'rules'} of the scheduler {name} are not known")
    if job.shares_group:
        yield Unchecked("it shares its PodGroup with another job, and only its own pods were fitted to the nodes")


def coschedules(index: Index, job: Job) -> bool:
    """Whether the Coscheduling plugin holds its pods back until all can start."""
    if not isinstance(job.group, CoschedulingGroup):
        return False
    profile = profile_of(index, job.scheduler_name)
    return profile.enables("Coscheduling") if profile else job.scheduler_name != DEFAULT_SCHEDULER


def permit_timeout_seconds(index: Index, job: Job) -> int | None:
    """How long a placed member waits for the rest. None where the scheduler's settings decide and were not read."""
    if isinstance(job.group, CoschedulingGroup) and job.group.spec.schedule_timeout_seconds:
        return job.group.spec.schedule_timeout_seconds
    profile = profile_of(index, job.scheduler_name)
    return profile.args("Coscheduling").permit_waiting_time_seconds if profile else None


@per_index
def _lapsed_lease(index: Index, scheduler: str) -> Lease | None:
    profile = profile_of(index, scheduler)
    if profile and not profile.lease:
        return None
    names = {"kube-scheduler" if scheduler == DEFAULT_SCHEDULER else scheduler, profile and profile.lease}
    leases = [lease for lease in index.snapshot.all(Lease) if lease.name in names]
    return leases[0] if leases and all(lease.lapsed(index.snapshot.current_at(Lease)) for lease in leases) else None


def _untouched(index: Index, job: Job) -> Sequence[Pod]:
    """The unbound pods, if enough exist and nothing has been said of any. Some schedulers write only on the group."""
    members, minimum = whole_gang(index, job)
    ungated = [pod for pod in members if counts(pod) and not pod.spec.scheduling_gates]
    unbound = [pod for pod in ungated if not pod.bound]
    # Coscheduling answers a pod whose group is missing; other schedulers hold it without a word.
    kind = job.membership.kind if job.membership and not job.group else None
    group_missing = kind is not None and not issubclass(kind, CoschedulingGroup)
    if len(ungated) < minimum or group_missing or (job.group and job.group.conditions):
        return ()
    if isinstance(job.group, KaiPodGroup) and job.group.status.scheduling_conditions:
        return ()
    # A member that waits for the rest at Permit has no condition either.
    permit = permit_timeout_seconds(index, job) or PluginArgs().permit_waiting_time_seconds
    patience = max(UNTOUCHED_SECONDS, permit if job.group else 0)
    return unbound if all(index.older_than(p.created, patience) and not _touched(index, p) for p in unbound) else ()


def _touched(index: Index, pod: Pod) -> bool:
    return bool(pod.status.condition("PodScheduled") or pod.status.nominated_node_name) or any(
        event.reason in ("FailedScheduling", "Scheduled", "Unschedulable") for event in index.events_of(pod)
    )
