"""The checks on a gang's own pods, which hold whatever schedules them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, Party, Stage
from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.gang.members import counts, still_to_bind
from dashboard.diagnosis.index import LONG_AGO, Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.namesakes import namesake_notes
from dashboard.diagnosis.nodefit.wording import agree
from dashboard.diagnosis.sizing import is_live, needed_now
from dashboard.diagnosis.verdict import Cause, Outcome, Outlook
from dashboard.model.core import Event
from dashboard.model.groups import NativeWorkload
from dashboard.model.meta import Object, make_ref
from dashboard.model.pod import Pod
from dashboard.model.words import duration, plural

SLOW_START_SECONDS = 600
_STARTING = ("", "ContainerCreating", "PodInitializing")
_AT_WORK = "An init container is running or an image is being pulled, and nothing reports an error."


class PodGroupName(Facts, frozen=True, kw_only=True):
    pod_group: str


class GatedPods(Facts, frozen=True, kw_only=True):
    gate: str
    gated: int


class UnstartedPods(Facts, frozen=True, kw_only=True):
    pods: int
    reason: str = ""


POD_GROUP_MISSING = CauseType(
    code="gang/pod-group-missing",
    title="PodGroup does not exist",
    meaning="The pods name a gang that is not in their namespace, so the scheduler will not let them start.",
    detected="The group label, annotation or field of the pods or their template names no object.",
    fix="Create the PodGroup in the pods' own namespace, or correct the name.",
    limits="A controller that creates the group a moment after the pods makes this appear briefly.",
    stage=Stage.PODS,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=PodGroupName,
)
SCHEDULING_GATED = CauseType(
    code="gang/scheduling-gated",
    title="Pods are gated",
    meaning="A scheduling gate hides pods from the scheduler until the controller that set it lifts it.",
    detected="Too few of the pods are without `spec.schedulingGates` to make up the minimum.",
    fix="Find out what the gate's controller waits for. Remove the gate only if that controller is gone.",
    limits="The objects do not say when a gate will be lifted.",
    stage=Stage.PODS,
    outlook=Outlook.UNKNOWN,
    party=Party.TENANT,
    facts=GatedPods,
)
PODS_NOT_STARTING = CauseType(
    code="gang/pods-not-starting",
    title="Placed, but not starting",
    meaning="The pods have their nodes and hold the resources there, but their containers do not start.",
    detected="The minimum is bound, and a container waits with an error or a pod has not started in 10 minutes.",
    fix="Correct the image, or create the Secret, ConfigMap or volume that the pod refers to.",
    limits="While an init container runs or an image is pulled without an error, the outlook is unknown.",
    stage=Stage.START,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=UnstartedPods,
)


def pod_group_missing(index: Index, job: Job) -> Iterator[Outcome]:
    membership, snapshot = job.membership, index.snapshot
    if membership is None or membership.kind is None or not still_to_bind(job):
        return
    kind, name, part = membership.kind, membership.name, membership.part[0]
    if isinstance(job.group, NativeWorkload) and all(group.name != part for group in job.group.spec.pod_groups):
        summary = f"Its pods name the pod group {part}, which the Workload {name} does not list."
        yield POD_GROUP_MISSING(PodGroupName(pod_group=part), summary, root=job.group.ref)
    elif job.group is None and snapshot.lacks(kind, name, job.namespace):
        elsewhere = _namespaces_by_name(index, kind).get(name)
        yield POD_GROUP_MISSING(
            PodGroupName(pod_group=name),
            f"Its pods name the {kind.KIND} {name}, which does not exist in the namespace {job.namespace}.",
            root=make_ref(kind.KIND, job.namespace, name),
            notes=namesake_notes(elsewhere or ()),
        )
    elif job.group is None and (unchecked := unread(snapshot, "finding its gang", kind, namespace=job.namespace)):
        yield unchecked


def scheduling_gated(index: Index, job: Job, ignored: str = "") -> Iterator[Cause]:
    """`ignored` is a gate that the scheduler lifts by itself."""
    members, minimum = whole_gang(index, job)
    present = list(filter(is_live, members))
    gated = [pod for pod in present if any(gate.name != ignored for gate in pod.spec.scheduling_gates)]
    if gated and len(present) - len(gated) < minimum:
        gates = Counter(gate.name for pod in gated for gate in pod.spec.scheduling_gates if gate.name != ignored)
        ((gate, _),) = gates.most_common(1)
        kueue = gate.startswith("kueue.x-k8s.io/")
        yield SCHEDULING_GATED(
            GatedPods(gate=gate, gated=len(gated)),
            f"The scheduling gate {gate} holds {len(gated):,} of its {plural(len(present), 'pod')}, "
            f"and it needs {minimum:,} to start.",
            notes=("Kueue lifts this gate once it has admitted the pod's Workload and placed it.",) if kueue else (),
        )


def pods_not_starting(index: Index, job: Job) -> Iterator[Outcome]:
    if still_to_bind(job):
        return
    starting = [pod for pod in job.pods if pod.bound and not pod.started and counts(pod)]
    errors = [(pod, error) for pod in starting for error in [w for w in pod.waiting if w.reason not in _STARTING][:1]]
    if errors:
        ((reason, count),) = Counter(error.reason for _, error in errors).most_common(1)
        pod, error = next(pair for pair in errors if pair[1].reason == reason)
        yield PODS_NOT_STARTING(
            UnstartedPods(pods=count, reason=reason),
            f"Its pods have nodes, but {count:,} of them cannot start: {reason}.",
            notes=(f"{pod.name} on {pod.spec.node_name}: {error.message or reason}",),
        )
    elif slow := [pod for pod in starting if index.older_than(_bound_at(pod), SLOW_START_SECONDS)]:
        warning = newest_warning(index, slow, besides="FailedScheduling")
        at_work = warning is None and all(_is_at_work(index, pod) for pod in slow)
        told = warning or at_work
        waited = duration(index.snapshot.now - max(filter(None, map(_bound_at, slow))))
        yield PODS_NOT_STARTING(
            UnstartedPods(pods=len(slow), reason=warning.reason if warning else ""),
            f"Its pods have nodes, but {len(slow):,} of them {agree(len(slow), 'has', 'have')} not started "
            f"after {waited}{f': {warning.reason}' if warning else ''}.",
            notes=(f"{warning.involved_object.name}: {warning.message}" if warning else _AT_WORK,) if told else (),
            outlook=Outlook.UNKNOWN if at_work else None,
        )


def _is_at_work(index: Index, pod: Pod) -> bool:
    """Whether an init container runs, or the kubelet's last word is that it pulls an image."""
    initializing = any(waiting.reason == "PodInitializing" for waiting in pod.waiting)
    return initializing or [event.reason for event in index.events_of(pod)[-1:]] == ["Pulling"]


def whole_gang(index: Index, job: Job) -> tuple[Sequence[Pod], int]:
    """The members, and how many must be live. Where Workloads share a PodGroup, each waits for the pods of all."""
    if job.shares_group and job.group:
        members = _shared_members(index)[id(job.group)]
        done = sum(pod.status.phase == "Succeeded" for pod in members)
        return members, max(job.group.min_member - done, needed_now(job))
    return job.members, needed_now(job)


def _bound_at(pod: Pod) -> datetime | None:
    scheduled = pod.status.condition("PodScheduled")
    return (scheduled and scheduled.last_transition_time) or pod.status.start_time or pod.created


def newest_warning(index: Index, objects: Iterable[Object], besides: str = "") -> Event | None:
    warnings = (e for obj in objects for e in index.events_of(obj) if e.type == "Warning" and e.reason != besides)
    return max(warnings, key=lambda event: event.time or LONG_AGO, default=None)


@per_index
def _namespaces_by_name(index: Index, kind: type[Object]) -> Mapping[str, Sequence[str]]:
    namespaces = defaultdict(list)
    for obj in index.snapshot.all(kind):
        namespaces[obj.name].append(obj.namespace)
    return namespaces


@per_index
def _shared_members(index: Index) -> Mapping[int, Sequence[Pod]]:
    """By the PodGroup's identity."""
    members: dict[int, list[Pod]] = defaultdict(list)
    for job in index.jobs:
        if job.shares_group:
            members[id(job.group)] += job.members
    return members
