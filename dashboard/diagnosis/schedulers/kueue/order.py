"""The order in which a ClusterQueue tries its Workloads. Mirrors Kueue v0.19.2 `baseCompareFunc`."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from dashboard.diagnosis.blockers import blocker
from dashboard.diagnosis.checks import run_checks, unread
from dashboard.diagnosis.codes import CauseType, Party, Stage, Trait
from dashboard.diagnosis.facts import BlockedBy
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.namespaces import NamespaceJobs, per_namespace
from dashboard.diagnosis.schedulers.kueue import queue_checks
from dashboard.diagnosis.schedulers.kueue.case import KueueCase, case_of
from dashboard.diagnosis.schedulers.kueue.state import queue_named, settings_of
from dashboard.diagnosis.verdict import Blockers, Cause, Outcome
from dashboard.model.kueue import LocalQueue, Workload
from dashboard.model.quantity import NANO
from dashboard.model.sentence import say
from dashboard.quota.kueue.entries import Place
from dashboard.quota.kueue.tree import Member
from dashboard.quota.kueue.victims import queued_at

_OUT_OF_LINE = (
    queue_checks.deactivated,
    queue_checks.backing_off,
    queue_checks.local_queue_stopped,
    queue_checks.admission_gated,
    queue_checks.namespace_not_selected,
)


BEHIND_STRICT_FIFO_HEAD = CauseType(
    code="kueue/behind-strict-fifo-head",
    title="Behind the head of a StrictFIFO queue",
    meaning="A StrictFIFO queue tries only its first Workload, even if others would fit.",
    detected="Another Workload in line has a higher priority, or the same and an earlier time.",
    fix="Cure the head's cause, raise this job's priority, or use `queueingStrategy: BestEffortFIFO`.",
    limits=(
        "With admission fair sharing the order is approximate. Before Kueue 0.19, ties within one second are arbitrary."
    ),
    stage=Stage.QUEUE,
    outlook=None,
    party=Party.PLATFORM,
    facts=BlockedBy,
    traits=Trait.BEHIND_ANOTHER,
)


def position(index: Index, job: Job) -> int | None:
    """From 1, among the jobs that wait in its queue; None if it is not in line, or others in it were not read."""
    return _positions(index).get(job)


def line(index: Index, queue: Member) -> Sequence[Job]:
    """The jobs that Kueue would try, in order."""
    return () if queue.inactive else _waiting(index, queue.name)


def order_key(index: Index, workload: Workload) -> Place:
    past = _past_usage(index, workload.namespace, workload.spec.queue_name)
    return Place(past, -workload.spec.priority, queued_at(settings_of(index), workload), workload.uid)


def behind_head(case: KueueCase) -> Iterator[Outcome]:
    index, queue = case.index, case.queue
    if not (queue and queue.queue and queue.queue.strict_fifo):
        return
    if any(isinstance(outcome, Cause) for outcome in queue_checks.namespace_not_selected(case)):
        return
    waiting = _waiting(index, queue.name)
    if waiting and order_key(index, case_of(index, waiting[0]).workload) < order_key(index, case.workload):
        # Without its Namespace we cannot tell whether the first in line counts as the head at all.
        yield next(queue_checks.namespace_not_selected(case_of(index, waiting[0])), _behind(index, queue, waiting[0]))
    elif unchecked := unread(case.snapshot, "its place in a StrictFIFO queue", Workload):
        yield unchecked


@per_index
def _behind(index: Index, queue: Member, head: Job) -> Cause:
    notes = []
    if not index.snapshot.complete(Workload):
        notes.append("Not all Workloads were read, so another may stand before that one.")
    if _by_past_usage(queue):
        notes.append("This queue orders by past usage, partly kept in Kueue's memory, so the order is approximate.")
    return BEHIND_STRICT_FIFO_HEAD(
        BlockedBy(blocked_by=head.ref),
        say(
            f"{queue.title} is StrictFIFO, so Kueue looks at nothing else in it until ",
            head.mention,
            ", which is first in line, is admitted.",
        ),
        blockers=Blockers((blocker(index, head),), 1),
        root=head.ref,
        notes=tuple(notes),
    )


@per_index
def _waiting(index: Index, queue_name: str) -> Sequence[Job]:
    """As if the ClusterQueue were active. A replay asks for only a few queues of the cluster."""
    cases = (case_of(index, job) for job in _sent_to(index).get(queue_name, ()))
    in_line = (
        case
        for case in cases
        if case.queue
        and not any(isinstance(outcome, Cause) for outcome in run_checks(_OUT_OF_LINE, case))
        and not queue_checks.is_forgotten(case.workload)
    )
    return [case.job for case in sorted(in_line, key=lambda case: order_key(index, case.workload))]


@per_index
def _sent_to(index: Index) -> Mapping[str, Sequence[Job]]:
    """The jobs whose Workloads have no quota, by the name of their ClusterQueue."""
    jobs: dict[str, list[Job]] = defaultdict(list)
    for namespace, each in index.namespaces.items():
        for name, sent in _without_quota(each).items():
            if local := index.snapshot.get(LocalQueue, name, namespace):
                jobs[local.spec.cluster_queue] += sent
    return dict(jobs)


@per_namespace
def _without_quota(jobs: NamespaceJobs) -> Mapping[str, Sequence[Job]]:
    """By the name of their LocalQueue."""
    sent = defaultdict(list)
    for job in jobs.pending:
        if job.workload and not (job.workload.reserved or job.workload.admitted or job.workload.finished):
            sent[job.workload.spec.queue_name].append(job)
    return sent


@per_index
def _positions(index: Index) -> Mapping[Job, int]:
    if not index.snapshot.complete(Workload):
        return {}
    return {job: place for name in _sent_to(index) for place, job in enumerate(_waiting(index, name), 1)}


def _by_past_usage(queue: Member | None) -> bool:
    mode = queue.queue.spec.admission_scope.admission_mode if queue and queue.queue else ""
    return mode == "UsageBasedAdmissionFairSharing"


@per_index
def _past_usage(index: Index, namespace: str, name: str) -> float:
    """Mirrors Kueue v0.19.2 `CalculateUsage`, without the penalties that it keeps in memory."""
    local = index.snapshot.get(LocalQueue, name, namespace)
    if local is None or not _by_past_usage(queue_named(index, local.spec.cluster_queue)):
        return 0
    weights = settings_of(index).config.admission_fair_sharing.resource_weights
    consumed = local.status.fair_sharing.admission_fair_sharing_status.consumed_resources
    used = sum(weights.get(resource, 1) * quantity.nano for resource, quantity in consumed.items())
    weight = local.spec.fair_sharing.weight.nano if local.spec.fair_sharing.weight else NANO
    return used / weight if weight else math.inf
