"""What a KAI Queue refuses. KAI's reason on the PodGroup says which test to make, and the Queue must bear it out."""

from collections.abc import Iterator
from fractions import Fraction

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, Party, Stage
from dashboard.diagnosis.facts import ExactAmount, Facts, QueueShortage
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.verdict import Cause, Outcome, Outlook, Unchecked
from dashboard.model.kai import GPU, KaiPodGroup, KaiQueue, gpu_fraction
from dashboard.model.snapshot import Snapshot
from dashboard.model.spelling import nearest_name
from dashboard.model.words import human, number


class MissingKaiQueue(Facts, frozen=True, kw_only=True):
    queue: str
    did_you_mean: str = ""


class OverKaiBound(QueueShortage, frozen=True, kw_only=True):
    needed: ExactAmount
    allocated: ExactAmount
    bound: ExactAmount


KAI_QUEUE_MISSING = CauseType(
    code="kai/queue-missing",
    title="KAI queue does not exist",
    meaning="The PodGroup names a KAI Queue that does not exist, so KAI never tries it.",
    detected="The PodGroup has the reason `QueueDoesNotExist`, and no Queue of that name was read.",
    fix="Create the Queue, or submit the job again with the label `kai.scheduler/queue` set to one that exists.",
    limits="Needs KAI's reason on the PodGroup.",
    stage=Stage.QUEUE,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=MissingKaiQueue,
)
OVER_LIMIT = CauseType(
    code="kai/over-limit",
    title="Over its KAI queue's limit",
    meaning="With this job, its Queue or one above it would hold more than its `limit`.",
    detected="The PodGroup has the reason `OverLimit`, and a Queue's `status.allocated` and limit bear it out.",
    fix="Raise that Queue's `limit`, or wait for its jobs to end.",
    limits="Needs KAI's reason on the PodGroup. A request for GPU memory is not counted.",
    stage=Stage.QUOTA,
    outlook=None,
    party=Party.TENANT,
    facts=OverKaiBound,
)
NON_PREEMPTIBLE_OVER_QUOTA = CauseType(
    code="kai/non-preemptible-over-quota",
    title="Not preemptible, and over its KAI queue's quota",
    meaning="Only preemptible jobs may go above a Queue's `quota`, and this job is not one, however much is free.",
    detected="The PodGroup has the reason `NonPreemptibleOverQuota`, and a Queue's `status.allocated` and quota "
    "bear it out.",
    fix="Raise that Queue's `quota`, or submit the job again with a priority below 100, which makes it preemptible.",
    limits="Needs KAI's reason on the PodGroup. What is allocated may include preemptible jobs, which KAI leaves "
    "out, so the shortfall is an upper bound.",
    stage=Stage.QUOTA,
    outlook=None,
    party=Party.TENANT,
    facts=OverKaiBound,
)
_BOUNDS = {"OverLimit": (OVER_LIMIT, "limit"), "NonPreemptibleOverQuota": (NON_PREEMPTIBLE_OVER_QUOTA, "quota")}


def queue_checks(fit: NodeFit) -> Iterator[Outcome]:
    group, snapshot = fit.job.group, fit.index.snapshot
    if not isinstance(group, KaiPodGroup):
        return
    name, queues = group.spec.queue, _path(snapshot, group.spec.queue)
    if "QueueDoesNotExist" in group.reasons and not queues:
        near = nearest_name(name, (queue.name for queue in snapshot.all(KaiQueue)))
        summary = f"Its KAI queue {name} does not exist{f'; the nearest name is {near}' if near else ''}."
        yield KAI_QUEUE_MISSING(MissingKaiQueue(queue=name, did_you_mean=near), summary)
    for reason in sorted(_BOUNDS.keys() & group.reasons):
        found = (cause for queue in queues for cause in _over(fit, queue, *_BOUNDS[reason]))
        doubt = Unchecked(f"KAI says {reason}, but the figures of its queue {name} do not bear that out")
        yield next(found, unread(snapshot, "its KAI queue's quota", KaiQueue) or doubt)


def _path(snapshot: Snapshot, name: str) -> list[KaiQueue]:
    """The Queue and those above it."""
    path: list[KaiQueue] = []
    while (queue := snapshot.get(KaiQueue, name)) and queue not in path:
        path.append(queue)
        name = queue.spec.parent_queue
    return path


def _over(fit: NodeFit, queue: KaiQueue, cause: CauseType[OverKaiBound], field: str) -> Iterator[Cause]:
    for resource, bound in queue.bounds(field).items():
        needed, allocated = _needed(fit, resource), queue.allocated(resource)
        if needed and (short_by := allocated + needed - bound) > 0:
            facts = OverKaiBound(
                queue=queue.name, resource=resource, needed=needed, allocated=allocated, bound=bound, short_by=short_by
            )
            summary = (
                f"It needs {human(resource, needed)}, but KAI queue {queue.name} has a {field} of "
                f"{number(resource, bound)} and already holds {number(resource, allocated)}."
            )
            yield cause(facts, summary, outlook=Outlook.STUCK if needed > bound else Outlook.WAITING, root=queue.ref)


def _needed(fit: NodeFit, resource: str) -> Fraction:
    fractions = (gpu_fraction(m.template.metadata) * m.count for m in fit.members if resource == GPU)
    return sum(fractions, Fraction(sum(m.requests.get(resource, 0) * m.count for m in fit.members)))
