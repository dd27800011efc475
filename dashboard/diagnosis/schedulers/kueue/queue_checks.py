"""What keeps a Workload out of its queue's line. Mirrors Kueue v0.19.2 `getQueueBlocker` and `IsAdmissible`."""

from collections.abc import Iterator

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, Lesson, Party, Stage, Trait
from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.schedulers.kueue.case import KueueCase
from dashboard.diagnosis.schedulers.kueue.state import tree_of
from dashboard.diagnosis.verdict import Cause, Outcome, Outlook, Unchecked
from dashboard.model.core import Namespace
from dashboard.model.kueue import (
    QUEUE_NAME,
    AdmissionCheck,
    ClusterQueue,
    LocalQueue,
    ResourceFlavor,
    Topology,
    Workload,
)
from dashboard.model.meta import LabelSelector, Object
from dashboard.model.sentence import SOME_NAMESPACES, Mention, say
from dashboard.model.spelling import nearest_name
from dashboard.model.words import duration, listed, plural
from dashboard.quota.kueue.activity import flavor_names
from dashboard.quota.kueue.tree import Member

GATED_BY = "kueue.x-k8s.io/admission-gated-by"
_NAME_LABEL = "kubernetes.io/metadata.name"
_DEACTIVATED_FOR = {
    "AdmissionCheck": "an admission check rejected it",
    "RequeuingLimitExceeded": "its pods failed to become ready in time on every retry",
    "MaximumExecutionTimeExceeded": "it ran past its maximum execution time",
}


class CheckState(Facts, frozen=True, kw_only=True):
    check: str
    state: str
    workers: str = ""
    """Under MultiKueue, those that it is offered to, with commas between them."""


class RejectingCheck(Facts, frozen=True, kw_only=True):
    check: str = ""


class Requeues(Facts, frozen=True, kw_only=True):
    requeues: int


class MissingLocalQueue(Facts, frozen=True, kw_only=True):
    local_queue: str
    did_you_mean: str = ""


class MissingClusterQueue(Facts, frozen=True, kw_only=True):
    cluster_queue: str
    did_you_mean: str = ""


class InactiveQueue(Facts, frozen=True, kw_only=True):
    cluster_queue: str
    reference: str = ""


class AdmissionGate(Facts, frozen=True, kw_only=True):
    gate: str


class CohortName(Facts, frozen=True, kw_only=True):
    cohort: str


class UnselectedNamespace(Facts, frozen=True, kw_only=True):
    namespace: str
    key: str = ""


class StoppedQueue(Facts, frozen=True, kw_only=True):
    stop_policy: str
    local_queue: str = ""
    cluster_queue: str = ""


ADMISSION_CHECK_PENDING = CauseType(
    code="kueue/admission-check-pending",
    title="Waiting for an admission check",
    meaning=(
        "Another controller, such as the autoscaler or MultiKueue, must approve the job. It usually holds its "
        "quota meanwhile."
    ),
    detected=(
        "The Workload has quota and a check that is not `Ready`, or it is backing off after a check asked for a retry."
    ),
    fix="Ask that check's controller; for provisioning, read the ProvisioningRequest.",
    limits="A MultiKueue manager does not know why a worker refuses a job. `--worker` reads the workers too.",
    stage=Stage.CHECKS,
    outlook=Outlook.UNKNOWN,
    party=Party.PLATFORM,
    facts=CheckState,
)
DEACTIVATED = CauseType(
    code="kueue/deactivated",
    title="Workload is deactivated",
    meaning=(
        "A person or Kueue switched the Workload off. Kueue does so after a rejected check, too many requeues or "
        "the maximum execution time."
    ),
    detected="The Workload's `spec.active` is false.",
    fix=(
        "Cure what led to it, then set `spec.active` to true. If Kueue deactivated it, delete the Workload so "
        "that a new one is made."
    ),
    limits="Who set the field is not recorded. Deleting a pod group's Workload deletes its pods.",
    stage=Stage.QUEUE,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=RejectingCheck,
)
REQUEUE_BACKOFF = CauseType(
    code="kueue/requeue-backoff",
    title="Backing off after a timeout",
    meaning="The job was admitted, its pods were not ready in time, and Kueue waits before it tries again.",
    detected="`Requeued` is false with reason `PodsReadyTimeout`, and `requeueAt` lies ahead.",
    fix="Cure whatever kept the pods from starting, or it will happen again.",
    limits=(
        "The pods are gone, so only their template is tested against the nodes. A slow image pull leaves no trace."
    ),
    stage=Stage.QUEUE,
    outlook=Outlook.WAITING,
    party=Party.TENANT,
    facts=Requeues,
)
LOCAL_QUEUE_MISSING = CauseType(
    code="kueue/local-queue-missing",
    title="LocalQueue does not exist",
    meaning="The job names a LocalQueue that is not in its namespace.",
    detected="No LocalQueue has the Workload's `spec.queueName` in that namespace.",
    fix="Correct the label `kueue.x-k8s.io/queue-name`, or create the LocalQueue.",
    limits="The suggested name is only the nearest spelling.",
    stage=Stage.QUEUE,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=MissingLocalQueue,
)
CLUSTER_QUEUE_MISSING = CauseType(
    code="kueue/cluster-queue-missing",
    title="ClusterQueue does not exist",
    meaning="The job's LocalQueue leads nowhere.",
    detected="No ClusterQueue has the LocalQueue's `spec.clusterQueue` as its name.",
    fix="Create the ClusterQueue. The LocalQueue's field cannot be edited, so to point it elsewhere, recreate it.",
    limits="Where ClusterQueues were not read, this rests on Kueue's own message.",
    stage=Stage.QUEUE,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=MissingClusterQueue,
)
CLUSTER_QUEUE_INACTIVE = CauseType(
    code="kueue/cluster-queue-inactive",
    title="ClusterQueue is inactive",
    meaning="One broken reference stops the whole queue, even for jobs that would not use it.",
    detected=(
        "A flavor, Topology or AdmissionCheck that it needs is absent, a check is not active, its MultiKueue "
        "checks conflict, or it is being deleted."
    ),
    fix="Create or repair the object that is named, or take it out of the queue.",
    limits="Where those kinds were not read, this rests on the queue's `Active` condition.",
    stage=Stage.QUEUE,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=InactiveQueue,
)
ADMISSION_GATED = CauseType(
    code="kueue/admission-gated",
    title="Admission is gated",
    meaning="Another controller has asked Kueue not to consider the job yet.",
    detected="The Workload has the annotation `kueue.x-k8s.io/admission-gated-by`.",
    fix="Ask the controller that is named, or remove the annotation from the job.",
    limits="What that controller waits for is not known.",
    stage=Stage.QUEUE,
    outlook=Outlook.UNKNOWN,
    party=Party.TENANT,
    facts=AdmissionGate,
    traits=Trait.DELIBERATE,
)
COHORT_CYCLE = CauseType(
    code="kueue/cohort-cycle",
    title="Cohorts form a cycle",
    meaning=(
        "The Cohorts above the queue are each other's parents. Nothing below them is admitted, though the queue "
        "says it is active."
    ),
    detected="Following the parents from the queue comes back to a Cohort already seen.",
    fix="Remove one parent link. Kueue 0.11 crashes on a cycle, so there delete one of the Cohorts.",
    limits="Later causes are worked out as if the cycle's parent links were all cut.",
    lesson=Lesson.NESTED_COHORTS,
    stage=Stage.QUEUE,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=CohortName,
)
NAMESPACE_NOT_SELECTED = CauseType(
    code="kueue/namespace-not-selected",
    title="Namespace is not allowed",
    meaning="The ClusterQueue does not take jobs from this namespace.",
    detected=(
        "Its `namespaceSelector` rejects the Namespace's labels. An absent selector matches nothing, and `{}` "
        "matches everything."
    ),
    fix="Label the namespace, or widen the selector.",
    limits="Needs the Namespace, unless the selector uses only its name.",
    stage=Stage.QUEUE,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=UnselectedNamespace,
)
QUEUE_STOPPED = CauseType(
    code="kueue/queue-stopped",
    title="Queue is stopped",
    meaning="Someone has put the LocalQueue or ClusterQueue on hold. A stopped ClusterQueue still lends its quota.",
    detected="Its `stopPolicy` is `Hold` or `HoldAndDrain`.",
    fix="Set `stopPolicy: None` when the reason for the hold has passed.",
    limits="Why it was stopped is not in the objects.",
    stage=Stage.QUEUE,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=StoppedQueue,
    traits=Trait.DELIBERATE,
)


def deactivated(case: KueueCase) -> Iterator[Outcome]:
    workload = case.workload
    if workload.active:
        return
    evicted = workload.status.condition("Evicted")
    reason, message = (evicted.reason, evicted.message) if evicted and workload.evicted else ("", "")
    why = next((text for key, text in _DEACTIVATED_FOR.items() if reason.endswith(f"DueTo{key}")), "")
    if not why and "deactivated due to " in message:
        why = f"of {message.partition('deactivated due to ')[2]}"
    checks = [c.name for c in workload.status.admission_checks if "Rejected" in (c.state, *c.message.split())]
    if checks:
        why = f"the admission check {checks[0]} rejected it"
    notes = []
    if workload.status.is_true("DeactivationTarget"):
        notes.append("Kueue sets spec.active back to false while DeactivationTarget is True: delete the Workload.")
    elif is_forgotten(workload):
        notes.append("Kueue 0.19 does not queue it again when spec.active is set to true: delete the Workload.")
    summary = (
        f"Kueue deactivated it because {why}, and will not try it again."
        if why
        else "Its Workload is deactivated (spec.active is false), so Kueue does not queue it."
    )
    yield DEACTIVATED(RejectingCheck(check=checks[0] if checks else ""), summary, notes=tuple(notes))


def is_forgotten(workload: Workload) -> bool:
    """Reactivating such a Workload does not put it back in the queue."""
    requeued = workload.status.condition("Requeued")
    return requeued is not None and requeued.status == "False" and requeued.reason.startswith("DeactivatedDueTo")


def backing_off(case: KueueCase) -> Iterator[Outcome]:
    status = case.workload.status
    requeued, state = status.condition("Requeued"), status.requeue_state
    if not (requeued and requeued.status == "False" and state and state.requeue_at):
        return
    if state.requeue_at <= case.snapshot.now:
        return
    left = duration(state.requeue_at - case.snapshot.now)
    if requeued.reason == "PodsReadyTimeout":
        limit = case.settings.config.wait_for_pods_ready.requeuing_strategy.backoff_limit_count
        yield REQUEUE_BACKOFF(
            Requeues(requeues=state.count),
            f"Its pods did not become ready in time, so Kueue evicted it ({plural(state.count, 'time')} so far) "
            f"and queues it again in {left}.",
            notes=() if limit is None else (f"Kueue deactivates it after {plural(limit, 'retry', 'retries')}.",),
        )
    elif requeued.reason == "AdmissionCheck":
        checks = sorted(status.admission_checks, key=lambda check: "Retry" not in f"{check.state} {check.message}")
        name = checks[0].name if checks else ""
        yield ADMISSION_CHECK_PENDING(
            CheckState(check=name, state="Retry"),
            f"The admission check {name} failed and asked for a retry, so Kueue released its quota "
            f"and queues it again in {left}.",
            root=f"AdmissionCheck/{name}",
        )


def local_queue_missing(case: KueueCase) -> Iterator[Outcome]:
    if case.local_queue:
        return
    name, namespace = case.workload.spec.queue_name, case.job.namespace
    if not name:
        summary = f"Kueue holds it, but it names no queue: it has no {QUEUE_NAME} label."
        yield LOCAL_QUEUE_MISSING(MissingLocalQueue(local_queue=""), summary, final=True)
    elif _is_missing(case, LocalQueue, name, namespace):
        others = [queue.name for queue in case.index.in_namespace(LocalQueue, namespace)]
        near = nearest_name(name, others)
        yield LOCAL_QUEUE_MISSING(
            MissingLocalQueue(local_queue=name, did_you_mean=near),
            f"It was sent to LocalQueue {name}, which does not exist in namespace {namespace}"
            + (f" (did you mean {near}?)." if near else "."),
            root=f"LocalQueue/{namespace}/{name}",
            notes=(f"That namespace has {listed(others, 5)}.",) if others else (),
            final=True,
        )
    elif unchecked := unread(case.snapshot, "its queue", LocalQueue, namespace=namespace, final=not case.queue):
        yield unchecked


def local_queue_stopped(case: KueueCase) -> Iterator[Outcome]:
    if case.local_queue and case.local_queue.stopped:
        yield _stopped(case.local_queue)


def cluster_queue_missing(case: KueueCase) -> Iterator[Outcome]:
    if case.queue:
        return
    name = case.queue_name
    if _is_missing(case, ClusterQueue, name):
        near = _nearest_queue(case.index, name)
        yield CLUSTER_QUEUE_MISSING(
            MissingClusterQueue(cluster_queue=name, did_you_mean=near),
            f"Its LocalQueue {case.workload.spec.queue_name} leads to ClusterQueue {name}, which does not exist"
            + (f" (did you mean {near}?)." if near else "."),
            root=f"ClusterQueue/{name}",
            final=True,
        )
    elif unchecked := unread(case.snapshot, "its quota", ClusterQueue, final=True):
        yield unchecked


def cluster_queue_stopped(case: KueueCase) -> Iterator[Outcome]:
    if case.queue and case.queue.queue and case.queue.queue.stopped:
        yield _stopped(case.queue.queue)


def cluster_queue_inactive(case: KueueCase) -> Iterator[Outcome]:
    queue = case.queue
    if queue and queue.faults:
        fault, *others = queue.faults
        yield CLUSTER_QUEUE_INACTIVE(
            InactiveQueue(cluster_queue=queue.name, reference=fault.reference),
            f"ClusterQueue {queue.name} admits nothing, because {fault.clause}.",
            root=queue.ref,
            notes=tuple(f"Also, {other.clause}." for other in others),
        )
    elif queue and (unchecked := _unread_references(case.index, queue)):
        yield unchecked


def admission_gated(case: KueueCase) -> Iterator[Outcome]:
    if gate := case.workload.annotations.get(GATED_BY):
        summary = f"Kueue will not consider it until {gate} removes the annotation {GATED_BY}."
        yield ADMISSION_GATED(AdmissionGate(gate=gate), summary)


def cohort_cycle(case: KueueCase) -> Iterator[Outcome]:
    queue = case.queue
    if queue and queue.cycle:
        crashes = ("Kueue 0.11 crashes on such a cycle: delete one of the Cohorts, then restart it.",)
        yield COHORT_CYCLE(
            CohortName(cohort=queue.cycle[0]),
            f"ClusterQueue {queue.name} admits nothing, though it says it is active, "
            f"because the Cohorts above it are each other's parents ({queue.cycle_path}).",
            root=f"Cohort/{min(queue.cycle)}",
            notes=() if case.settings.since(12) else crashes,
        )


def namespace_not_selected(case: KueueCase) -> Iterator[Outcome]:
    if case.queue and (outcome := namespace_refusal(case.index, case.queue, case.job.namespace)):
        yield outcome


@per_index
def namespace_refusal(index: Index, queue: Member, name: str) -> Outcome | None:
    selector = queue.queue.spec.namespace_selector if queue.queue else None
    if selector is None:
        summary = f"{queue.title} has no namespaceSelector, which selects no namespace at all; {{}} would select all."
        return NAMESPACE_NOT_SELECTED(UnselectedNamespace(namespace=name), summary, root=queue.ref)
    namespace = index.snapshot.get(Namespace, name)
    keys = {*selector.match_labels, *(expression.key for expression in selector.match_expressions)}
    if namespace is None and keys - {_NAME_LABEL}:
        return Unchecked(
            f"the namespaceSelector of {queue.title} needs Namespace {name}, which was not read", (Namespace,)
        )
    labels = {_NAME_LABEL: name, **(namespace.labels if namespace else {})}
    for key, wanted in _unmet(selector, labels):
        has = f"has {key}={labels[key]}" if key in labels else f"has no label {key}"
        selected = Mention(SOME_NAMESPACES, wanted, quoted=True)
        summary = say(f"{queue.title} takes jobs only from namespaces with ", selected, f", and {name} {has}.")
        return NAMESPACE_NOT_SELECTED(UnselectedNamespace(namespace=name, key=key), summary, root=queue.ref)
    return None


def _unmet(selector: LabelSelector, labels: dict[str, str]) -> Iterator[tuple[str, str]]:
    yield from ((key, f"{key}={value}") for key, value in selector.match_labels.items() if labels.get(key) != value)
    for each in selector.match_expressions:
        if not each.matches(labels):
            yield each.key, f"{each.key} {each.operator}" + (f" ({', '.join(each.values)})" if each.values else "")


def _is_missing(case: KueueCase, kind: type[Object], name: str, namespace: str = "") -> bool:
    """Where the kind was not read, Kueue's word for it will do."""
    if case.snapshot.known(kind):
        return case.snapshot.lacks(kind, name, namespace)
    active = case.local_queue.status.condition("Active") if case.local_queue else None
    leads_nowhere = active is not None and active.reason == f"{kind.KIND}DoesNotExist"
    return leads_nowhere or f"{kind.KIND} {name} doesn't exist" in case.refusal


def _stopped(queue: LocalQueue | ClusterQueue) -> Cause:
    local, cluster = (queue.name, "") if isinstance(queue, LocalQueue) else ("", queue.name)
    policy = queue.spec.stop_policy or ""
    summary = f"{queue.KIND} {queue.name} was stopped (stopPolicy: {policy}) and admits nothing until that is None."
    return QUEUE_STOPPED(
        StoppedQueue(stop_policy=policy, local_queue=local, cluster_queue=cluster), summary, root=queue.ref
    )


@per_index
def _nearest_queue(index: Index, name: str) -> str:
    return nearest_name(name, tree_of(index).queues)


@per_index
def _unread_references(index: Index, member: Member) -> Unchecked | None:
    snapshot, queue = index.snapshot, member.queue
    if queue is None:
        return None
    flavors = [snapshot.get(ResourceFlavor, name) for name in flavor_names(queue)]
    topologies = [flavor.spec.topology_name for flavor in flavors if flavor and flavor.spec.topology_name]
    at_hand: dict[type[Object], bool] = {
        ResourceFlavor: all(flavors),
        Topology: all(snapshot.get(Topology, name) for name in topologies),
        AdmissionCheck: all(snapshot.get(AdmissionCheck, rule.name) for rule in queue.admission_checks),
    }
    return unread(snapshot, f"what {member.title} refers to", *(kind for kind in at_hand if not at_hand[kind]))
