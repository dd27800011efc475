"""Hand-overs between Kueue and a job that should take a moment, and have stalled."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from dashboard.diagnosis.codes import CauseType, Party, Stage, Trait
from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.gang.pods import GatedPods
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import GROUP_INDEX, Job
from dashboard.diagnosis.progress import suspended_children
from dashboard.diagnosis.schedulers.kueue.case import KueueCase, case_of, submitted
from dashboard.diagnosis.schedulers.kueue.state import settings_of
from dashboard.diagnosis.schedulers.kueue.submission_checks import controller_down
from dashboard.diagnosis.sizing import is_live, needed_now
from dashboard.diagnosis.stalls import PATIENCE_SECONDS, eviction_stalled
from dashboard.diagnosis.verdict import Cause, Outcome, Outlook, Unchecked
from dashboard.model.kueue import ADMISSION_GATE, ELASTIC_GATE, QUEUE_NAME, TOPOLOGY_GATE, Workload
from dashboard.model.meta import Object
from dashboard.model.owners import LeaderWorkerSet
from dashboard.model.pod import Pod
from dashboard.model.words import duration, human, listed, plural
from dashboard.quota.kueue.usage import charge_of

_PREBUILT = "kueue.x-k8s.io/prebuilt-workload-name"
_GATES = (ADMISSION_GATE, TOPOLOGY_GATE, ELASTIC_GATE)


class WorkloadName(Facts, frozen=True, kw_only=True):
    workload: str


class ChildName(Facts, frozen=True, kw_only=True):
    child: str


WORKLOAD_MISSING = CauseType(
    code="kueue/workload-missing",
    title="Its Workload is missing",
    meaning="The job waits for the admission of a Workload that is not there or is over, and Kueue makes no other.",
    detected=(
        "For 60 seconds its gated pods or its suspended owner have named a prebuilt Workload that does not exist, "
        "or its Workload has been finished."
    ),
    fix=(
        "Create the Workload, or delete a finished one so that Kueue makes it anew. For a LeaderWorkerSet's surge "
        "group, upgrade Kueue or set `maxSurge: 0`."
    ),
    limits="Whoever is meant to create a prebuilt Workload may only be slow.",
    stage=Stage.SUBMITTED,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=WorkloadName,
    traits=Trait.NO_WORKLOAD,
)
EVICTION_STALLED = CauseType(
    code="kueue/eviction-stalled",
    title="Eviction never finished",
    meaning="Kueue evicted the job and its pods have stopped, but its Workload keeps the quota and is in no queue.",
    detected="`Evicted` has been true for 10 minutes, the admission is still set, and the job has no live pod.",
    fix="Delete the Workload, not the job. Kueue then makes a new one and queues it.",
    limits="Needs the namespace's pods. An evicted job whose pods still run is only a finding.",
    stage=Stage.QUEUE,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=Facts,
)
NOT_UNSUSPENDED = CauseType(
    code="kueue/not-unsuspended",
    title="Admitted but still suspended",
    meaning="Kueue admitted the job and holds its quota, but the job was not resumed or was suspended again.",
    detected="The Workload has been admitted for 60 seconds, and its owner is suspended.",
    fix="Stop any GitOps tool from managing the `suspend` field, or delete the stale Workload.",
    limits="Who last wrote the field is not read.",
    stage=Stage.PODS,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=Facts,
)
NOT_UNGATED = CauseType(
    code="kueue/not-ungated",
    title="Admitted but still gated",
    meaning="Kueue admitted the job and holds its quota, but has not lifted its own scheduling gate from the pods.",
    detected=(
        "The Workload has been admitted for 60 seconds and its admission covers the pods, yet pods over 60 seconds "
        "old still have Kueue's admission, topology or elastic-job gate."
    ),
    fix=(
        "Give the pods the label `kueue.x-k8s.io/queue-name` if they lack it. Otherwise read Kueue's log for a "
        "webhook that refuses its update of the pods, and then delete them so that they are created again."
    ),
    limits="An overloaded Kueue can take minutes to lift a gate.",
    stage=Stage.PODS,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=GatedPods,
    traits=Trait.NO_PODS,
)
CHILD_JOB_SUSPENDED = CauseType(
    code="kueue/child-job-suspended",
    title="Kueue suspends a child Job",
    meaning="The owner is active, but Kueue keeps suspending a Job that it made, and has no Workload to admit for it.",
    detected=(
        "The owner is not suspended, a Job that it made has been for 60 seconds and has no Workload of its own, and "
        "Kueue's Configuration has `manageJobsWithoutQueueName` or Kueue reports that it suspended the Job."
    ),
    fix=(
        "Send the owner through Kueue, with a queue label, in a managed namespace and with its kind among "
        "`integrations.frameworks`. Otherwise upgrade Kueue, or turn `manageJobsWithoutQueueName` off."
    ),
    limits="A child that a person suspended looks the same.",
    stage=Stage.PODS,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=ChildName,
    traits=Trait.NO_PODS,
)


def workload_missing(case: KueueCase) -> Iterator[Outcome]:
    """Mirrors Kueue v0.19.2 `ensureOneWorkload`, which never creates a prebuilt Workload."""
    job = case.job
    waiting: Sequence[Object] = [pod for pod in job.pods if is_live(pod)] if job.kueue_gated else [submitted(job)]
    name = next(filter(None, (obj.labels.get(_PREBUILT) or obj.annotations.get(_PREBUILT) for obj in waiting)), "")
    if not name or not case.snapshot.lacks(Workload, name, job.namespace):
        return
    since = min(filter(None, (obj.created for obj in waiting)), default=None)
    if since is None or not case.index.older_than(since, PATIENCE_SECONDS):
        return
    number = waiting[0].labels.get(GROUP_INDEX, "")
    surge = isinstance(job.owner, LeaderWorkerSet) and number.isdecimal() and int(number) >= job.owner.spec.replicas
    yield WORKLOAD_MISSING(
        WorkloadName(workload=name),
        f"For {duration(case.snapshot.now - since)} it has waited for the Workload {name}, which does not exist, "
        "so Kueue has nothing to admit.",
        notes=("It is a surge group of a rolling update. With maxSurge: 0 there is none.",) if surge else (),
        final=True,
    )


def workload_over(case: KueueCase) -> Iterator[Outcome]:
    """A Workload that has finished, or that keeps its quota after an eviction, is in no queue."""
    workload = case.workload
    if workload.finished and (finished := workload.status.condition("Finished")):
        if not case.index.older_than(finished.last_transition_time, PATIENCE_SECONDS):
            yield Unchecked("its Workload has just finished, and the job has yet to follow", final=True)
            return
        held = "its pods stay gated" if case.job.kueue_gated else "the job stays suspended"
        yield WORKLOAD_MISSING(
            WorkloadName(workload=workload.name),
            f"Its Workload has finished although the job has not, so Kueue never admits it again and {held}.",
            notes=(f"Kueue finished it with the reason {finished.reason}: {finished.message}",),
            final=True,
        )
    elif eviction_stalled(case.index, case.job) and (since := _turned(workload, "Evicted")):
        held = listed([human(pair.resource, amount) for pair, amount in charge_of(workload).items()]) or "its quota"
        lingering = [pod.name for pod in case.job.pods if pod.terminating and pod.holds_room]
        yield EVICTION_STALLED(
            Facts(),
            f"Kueue evicted it {duration(case.snapshot.now - since)} ago and it runs nothing, "
            f"but its Workload still holds {held} and is not queued again.",
            notes=(f"{listed(lingering)} never stopped: look at the nodes and finalizers.",) if lingering else (),
            final=True,
        )


def after_admission(index: Index, job: Job) -> Iterator[Outcome]:
    """What keeps a job that Kueue no longer holds, or never did, from reaching the scheduler of its pods."""
    admitted = _turned(job.workload, "Admitted") if job.workload else None
    found = _not_unsuspended(index, job, admitted) or _not_ungated(index, job, admitted) or _child(index, job, admitted)
    if found and job.workload and isinstance(found, Cause):
        yield from controller_down(case_of(index, job))
    if found:
        yield found


def _not_unsuspended(index: Index, job: Job, admitted: datetime | None) -> Outcome | None:
    if not (job.workload and job.suspended and job.owner):
        return None
    if admitted is None or not index.older_than(admitted, PATIENCE_SECONDS):
        return Unchecked("Kueue has just admitted it and has yet to unsuspend it", final=True)
    return NOT_UNSUSPENDED(
        Facts(),
        f"Kueue admitted it {duration(index.snapshot.now - admitted)} ago and holds its quota, "
        f"but the {job.owner.KIND} is still suspended, so no pods are created.",
        notes=("A GitOps tool may be setting suspend back to true, or the Workload may be a stale one.",),
        final=True,
    )


def _not_ungated(index: Index, job: Job, admitted: datetime | None) -> Cause | None:
    if job.workload is None or admitted is None or not index.older_than(admitted, PATIENCE_SECONDS):
        return None
    live = list(filter(is_live, job.pods))
    gated = [pod for pod in live if _gates(pod) and index.older_than(pod.created, PATIENCE_SECONDS)]
    if not gated or len(live) - len(gated) >= needed_now(job):
        return None
    ((gate, _),) = Counter(gate for pod in gated for gate in _gates(pod)).most_common(1)
    if gate == TOPOLOGY_GATE and not _has_a_place_for_each(job, job.workload):
        return None
    unlabelled = gate == ADMISSION_GATE and any(QUEUE_NAME not in pod.labels for pod in gated)
    ignored = unlabelled and not settings_of(index).config.manage_jobs_without_queue_name
    return NOT_UNGATED(
        GatedPods(gate=gate, gated=len(gated)),
        f"Kueue admitted it {duration(index.snapshot.now - admitted)} ago and holds its quota, but has not lifted "
        f"its gate {gate} from {plural(len(gated), 'pod')}.",
        notes=(f"The pods lack the label {QUEUE_NAME}, so Kueue ignores them.",) if ignored else (),
        final=True,
    )


def _has_a_place_for_each(job: Job, workload: Workload) -> bool:
    """Whether the topology assignment has a domain for every pod, and no pod that is stopping still takes one."""
    admission = workload.status.admission
    return not any(pod.terminating and pod.holds_room for pod in job.pods) and all(
        sum(domain.count for domain in each.topology_assignment.all_domains) >= (each.count or 0)
        for each in (admission.pod_set_assignments if admission else ())
        if each.topology_assignment
    )


def _child(index: Index, job: Job, admitted: datetime | None) -> Cause | None:
    """Mirrors Kueue v0.19.2 `shouldSuspendChildJob`, which suspends a child whose ancestor is not admitted."""
    if not job.children or job.owner is None or (admitted and not index.older_than(admitted, PATIENCE_SECONDS)):
        return None
    for child in suspended_children(job):
        said = any("Kueue" in event.message for event in index.events_of(child) if event.reason == "Suspended")
        by_kueue = said or settings_of(index).config.manage_jobs_without_queue_name
        if by_kueue and index.older_than(child.created, PATIENCE_SECONDS):
            lacks = "" if job.workload else f", because the {job.owner.KIND} has no Workload"
            return CHILD_JOB_SUSPENDED(
                ChildName(child=child.ref),
                f"The {job.owner.KIND} is active, but Kueue keeps its {child.KIND} {child.name} suspended{lacks}.",
                final=True,
            )
    return None


def _gates(pod: Pod) -> list[str]:
    return [gate.name for gate in pod.spec.scheduling_gates if gate.name in _GATES]


def _turned(workload: Workload, name: str) -> datetime | None:
    condition = workload.status.condition(name)
    return condition.last_transition_time if condition else None
