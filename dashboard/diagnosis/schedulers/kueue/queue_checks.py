"""What keeps a Workload out of its queue's line. Mirrors Kueue v0.19.2 `getQueueBlocker` and `IsAdmissible`."""

from collections.abc import Iterator

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.schedulers.kueue.case import KueueCase
from dashboard.diagnosis.schedulers.kueue.state import tree_of
from dashboard.diagnosis.verdict import Cause, Outcome, Unchecked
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
    yield Cause("kueue/deactivated", summary, {"check": checks[0]} if checks else {}, notes=tuple(notes))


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
        yield Cause(
            "kueue/requeue-backoff",
            f"Its pods did not become ready in time, so Kueue evicted it ({plural(state.count, 'time')} so far) "
            f"and queues it again in {left}.",
            {"requeues": str(state.count)},
            notes=() if limit is None else (f"Kueue deactivates it after {plural(limit, 'retry', 'retries')}.",),
        )
    elif requeued.reason == "AdmissionCheck":
        checks = sorted(status.admission_checks, key=lambda check: "Retry" not in f"{check.state} {check.message}")
        name = checks[0].name if checks else ""
        yield Cause(
            "kueue/admission-check-pending",
            f"The admission check {name} failed and asked for a retry, so Kueue released its quota "
            f"and queues it again in {left}.",
            {"check": name, "state": "Retry"},
            root=f"AdmissionCheck/{name}",
        )


def local_queue_missing(case: KueueCase) -> Iterator[Outcome]:
    if case.local_queue:
        return
    name, namespace = case.workload.spec.queue_name, case.job.namespace
    if not name:
        summary = f"Kueue holds it, but it names no queue: it has no {QUEUE_NAME} label."
        yield Cause("kueue/local-queue-missing", summary, {"local_queue": ""}, final=True)
    elif _is_missing(case, LocalQueue, name, namespace):
        others = [queue.name for queue in case.index.in_namespace(LocalQueue, namespace)]
        near = nearest_name(name, others)
        yield Cause(
            "kueue/local-queue-missing",
            f"It was sent to LocalQueue {name}, which does not exist in namespace {namespace}"
            + (f" (did you mean {near}?)." if near else "."),
            {"local_queue": name} | ({"did_you_mean": near} if near else {}),
            root=f"LocalQueue/{namespace}/{name}",
            notes=(f"That namespace has {listed(others, 5)}.",) if others else (),
            final=True,
        )
    elif unchecked := unread(case.snapshot, "its queue", LocalQueue, namespace=namespace, final=not case.queue):
        yield unchecked


def local_queue_stopped(case: KueueCase) -> Iterator[Outcome]:
    if case.local_queue and case.local_queue.stopped:
        yield _stopped(case.local_queue, "local_queue")


def cluster_queue_missing(case: KueueCase) -> Iterator[Outcome]:
    if case.queue:
        return
    name = case.queue_name
    if _is_missing(case, ClusterQueue, name):
        near = _nearest_queue(case.index, name)
        yield Cause(
            "kueue/cluster-queue-missing",
            f"Its LocalQueue {case.workload.spec.queue_name} leads to ClusterQueue {name}, which does not exist"
            + (f" (did you mean {near}?)." if near else "."),
            {"cluster_queue": name} | ({"did_you_mean": near} if near else {}),
            root=f"ClusterQueue/{name}",
            final=True,
        )
    elif unchecked := unread(case.snapshot, "its quota", ClusterQueue, final=True):
        yield unchecked


def cluster_queue_stopped(case: KueueCase) -> Iterator[Outcome]:
    if case.queue and case.queue.queue and case.queue.queue.stopped:
        yield _stopped(case.queue.queue, "cluster_queue")


def cluster_queue_inactive(case: KueueCase) -> Iterator[Outcome]:
    queue = case.queue
    if queue and queue.faults:
        fault, *others = queue.faults
        yield Cause(
            "kueue/cluster-queue-inactive",
            f"ClusterQueue {queue.name} admits nothing, because {fault.clause}.",
            {"cluster_queue": queue.name} | ({"reference": fault.reference} if fault.reference else {}),
            root=queue.ref,
            notes=tuple(f"Also, {other.clause}." for other in others),
        )
    elif queue and (unchecked := _unread_references(case.index, queue)):
        yield unchecked


def admission_gated(case: KueueCase) -> Iterator[Outcome]:
    if gate := case.workload.annotations.get(GATED_BY):
        summary = f"Kueue will not consider it until {gate} removes the annotation {GATED_BY}."
        yield Cause("kueue/admission-gated", summary, {"gate": gate})


def cohort_cycle(case: KueueCase) -> Iterator[Outcome]:
    queue = case.queue
    if queue and queue.cycle:
        crashes = ("Kueue 0.11 crashes on such a cycle: delete one of the Cohorts, then restart it.",)
        yield Cause(
            "kueue/cohort-cycle",
            f"ClusterQueue {queue.name} admits nothing, though it says it is active, "
            f"because the Cohorts above it are each other's parents ({queue.cycle_path}).",
            {"cohort": queue.cycle[0]},
            root=f"Cohort/{min(queue.cycle)}",
            notes=() if case.settings.since(12) else crashes,
        )


def namespace_not_selected(case: KueueCase) -> Iterator[Outcome]:
    if case.queue and (outcome := _namespace_refusal(case.index, case.queue, case.job.namespace)):
        yield outcome


@per_index
def _namespace_refusal(index: Index, queue: Member, name: str) -> Outcome | None:
    code, selector = "kueue/namespace-not-selected", queue.queue.spec.namespace_selector if queue.queue else None
    if selector is None:
        summary = f"{queue.title} has no namespaceSelector, which selects no namespace at all; {{}} would select all."
        return Cause(code, summary, {"namespace": name}, root=queue.ref)
    namespace = index.snapshot.get(Namespace, name)
    keys = {*selector.match_labels, *(expression.key for expression in selector.match_expressions)}
    if namespace is None and keys - {_NAME_LABEL}:
        return Unchecked(
            f"the namespaceSelector of {queue.title} needs Namespace {name}, which was not read", (Namespace,)
        )
    labels = {_NAME_LABEL: name, **(namespace.labels if namespace else {})}
    for key, wanted in _unmet(selector, labels):
        has = f"has {key}={labels[key]}" if key in labels else f"has no label {key}"
        summary = f"{queue.title} takes jobs only from namespaces with {wanted}, and {name} {has}."
        return Cause(code, summary, {"namespace": name, "key": key}, root=queue.ref)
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


def _stopped(queue: LocalQueue | ClusterQueue, key: str) -> Cause:
    policy = queue.spec.stop_policy or ""
    summary = f"{queue.KIND} {queue.name} was stopped (stopPolicy: {policy}) and admits nothing until that is None."
    return Cause("kueue/queue-stopped", summary, {key: queue.name, "stop_policy": policy}, root=queue.ref)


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
