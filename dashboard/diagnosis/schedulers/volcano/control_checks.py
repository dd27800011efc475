"""Checks about the machinery: the queue, the two programs and the scheduler's settings."""

from collections.abc import Iterator, Mapping, Sequence

from dashboard.diagnosis.blockers import blocker
from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, Party, Stage, Trait
from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.gang import scheduler as gang
from dashboard.diagnosis.gang.scheduler import SCHEDULER_ABSENT, SchedulerName
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.schedulers.volcano.case import STOCK_SETTINGS_LIMIT, VolcanoCase
from dashboard.diagnosis.schedulers.volcano.health import controller_of, is_at_work, silence, why_not_ready
from dashboard.diagnosis.schedulers.volcano.state import groups_by_queue, groups_of, sees_all_usage, shares_of, tree_of
from dashboard.diagnosis.verdict import Blockers, Outcome, Outlook, Unchecked
from dashboard.model.core import Event
from dashboard.model.pod import Pod
from dashboard.model.sentence import say
from dashboard.model.spelling import nearest_name
from dashboard.model.volcano import SCHEDULER_NAME, VolcanoPodGroup, VolcanoQueue
from dashboard.model.words import duration, listed

GRACE_SECONDS = 60


class QueueName(Facts, frozen=True, kw_only=True):
    queue: str


class MissingQueue(QueueName, frozen=True, kw_only=True):
    did_you_mean: str = ""


class MissingAction(Facts, frozen=True, kw_only=True):
    action: str


class ClosedQueue(QueueName, frozen=True, kw_only=True):
    state: str


class BrokenTree(QueueName, frozen=True, kw_only=True):
    holder: str = ""
    parent: str = ""


QUEUE_MISSING = CauseType(
    code="volcano/queue-missing",
    title="Volcano queue does not exist",
    meaning="The job names a queue that is not there. Volcano then ignores the job, and writes nothing about it.",
    detected="Queues were listed, and none has the name in the job's or the PodGroup's `spec.queue`.",
    fix="Create the queue, or submit the job again to one that exists.",
    limits="Any message on the PodGroup dates from before the queue was deleted.",
    stage=Stage.QUEUE,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=MissingQueue,
    traits=Trait.NO_POD_GROUP,
)
CONTROLLER_ABSENT = CauseType(
    code="volcano/controller-absent",
    title="Volcano's controller is down",
    meaning="The controller makes each job's PodGroup and a Volcano Job's pods. Without it neither appears.",
    detected="The PodGroup or the pods are missing, and no pod labelled `app=volcano-controller` is Ready.",
    fix="Find out why the `volcano-controllers` Deployment has no ready pod, and restore it.",
    limits="A controller that runs under other labels, or outside the cluster, cannot be seen.",
    stage=Stage.SUBMITTED,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=Facts,
    traits=Trait.OUTAGE | Trait.NO_POD_GROUP,
)
ACTION_MISSING = CauseType(
    code="volcano/action-missing",
    title="Scheduler action is turned off",
    meaning="The scheduler runs only the steps in its `actions` setting, and this job needs one that is left out.",
    detected="There is no `allocate`; or no `backfill`, for pods without requests; or no `enqueue`, up to 1.6.",
    fix="Add the action to `actions` in the scheduler's ConfigMap. Stock is `enqueue, allocate, backfill`.",
    limits=STOCK_SETTINGS_LIMIT,
    stage=Stage.QUEUE,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=MissingAction,
    traits=Trait.NO_ENQUEUE,
)
QUEUE_CLOSED = CauseType(
    code="volcano/queue-closed",
    title="Volcano queue is closed",
    meaning="A queue that is not Open starts nothing, not even jobs that were already in it.",
    detected="The queue or one above it has a `status.state` other than `Open`, on Volcano 1.12 or later.",
    fix="Open it with `vcctl queue operate -a open -n NAME`, parents first, or submit to another queue.",
    limits="Before 1.12 only the webhook looks at the state, and jobs that are already in the queue still start.",
    stage=Stage.QUEUE,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=ClosedQueue,
    traits=Trait.DELIBERATE,
)
QUEUE_NOT_LEAF = CauseType(
    code="volcano/queue-not-leaf",
    title="Job is in a parent queue",
    meaning="In a queue tree only leaves take jobs. One job in a parent queue stops every Volcano job.",
    detected="The capacity plugin has `enableHierarchy`, and the job's queue has children.",
    fix="Delete the job and submit it to one of the queue's leaves.",
    limits="The webhook refuses such a Volcano Job, but not plain pods, nor a job that was there before the child.",
    stage=Stage.QUEUE,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=QueueName,
)
QUEUE_TREE_BROKEN = CauseType(
    code="volcano/queue-tree-broken",
    title="Queue tree is broken",
    meaning="One fault anywhere in the queue tree makes the capacity plugin refuse every job, with no event.",
    detected="Another PodGroup is in a queue that has children, or a queue's parent is missing or in a cycle.",
    fix="Remove that PodGroup, or correct the queue's `spec.parent`.",
    limits="From 1.11 to 1.13, children whose settings exceed their parent's can do the same. That is not checked.",
    stage=Stage.QUEUE,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=BrokenTree,
)
VERSION_SKEW = CauseType(
    code="volcano/version-skew",
    title="Scheduler is older than the controller",
    meaning="From 1.6 the controller writes `count/pods` into `minResources`. An older scheduler takes that for a "
    "device that no node has, and refuses every Volcano Job on an idle cluster.",
    detected="The group is Pending with `count/pods` and every gate has room. The scheduler's tag is 1.5 or older; "
    "or it gives no version, and the group has a Warning event but none of the Normal ones that later gates write.",
    fix="Pin the scheduler, controller and webhook images to one release.",
    limits="With the tag `latest` the version is inferred from events, which expire after an hour.",
    stage=Stage.QUEUE,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=Facts,
    traits=Trait.OUTAGE | Trait.NO_ENQUEUE,
)


def queue_missing(case: VolcanoCase) -> Iterator[Outcome]:
    queue = case.queue
    if not queue or queue in case.tree.queues:
        return
    if not _queue_is_missing(case):
        yield Unchecked(f"its Volcano queue {queue} was not read", (VolcanoQueue,))
        return
    effect = "ignores its PodGroup" if case.pod_group else "makes no PodGroup for it"
    near = _nearest_queue(case.index, queue)
    hint = f" (did you mean {near}?)" if near else ""
    yield QUEUE_MISSING(
        MissingQueue(queue=queue, did_you_mean=near),
        f"It was submitted to the Volcano queue {queue}, which does not exist{hint}, so Volcano {effect}.",
        root=f"Queue/{queue}",
        notes=(f"Queues that do exist: {listed(list(case.tree.queues), 8) or 'none'}.",),
    )


def controller_absent(case: VolcanoCase) -> Iterator[Outcome]:
    index, job, controller = case.index, case.job, controller_of(case.index)
    ungrouped = not case.pod_group and not job.membership and bool(case.vcjob or job.pods)
    if ungrouped and (gap := unread(index.snapshot, "its state in Volcano", VolcanoPodGroup, namespace=job.namespace)):
        yield gap
    elif ungrouped or (case.vcjob and case.is_podless and not case.before_gates):
        lacking = "PodGroup" if ungrouped else "pods"
        if controller.ready is False or (controller.ready is None and _nothing_shows_a_controller(case)):
            why = why_not_ready(controller) if controller.ref else "the cluster has no volcano-controller pod"
            yield CONTROLLER_ABSENT(
                Facts(),
                say("Volcano's controller is not running (", why, f"), so nothing creates this job's {lacking}."),
                root=controller.ref,
            )
        elif ungrouped and index.older_than(job.created, GRACE_SECONDS) and not _queue_is_missing(case):
            yield Unchecked("Volcano's controller has made no PodGroup for it, and only the controller's log says why")


def scheduler_absent(case: VolcanoCase) -> Iterator[Outcome]:
    index, group, scheduler = case.index, case.pod_group, case.settings.scheduler
    # The scheduler drops a group whose queue is missing, so its silence about one proves nothing.
    watched = group is not None and case.queue in case.tree.queues
    phaseless_since = group.created if group and not group.phase else None
    unseen = phaseless_since and index.snapshot.current_at(VolcanoPodGroup) - phaseless_since
    if scheduler.ready is False:
        evidence: str = say("is not running (", why_not_ready(scheduler), ")")
    elif watched and unseen and unseen.total_seconds() > GRACE_SECONDS:
        if is_at_work(index, since=phaseless_since):
            yield Unchecked(f"Volcano's scheduler is at work, yet has not looked at its PodGroup in {duration(unseen)}")
            return
        evidence = f"seems to be down (it has not looked at this PodGroup in {duration(unseen)})"
    elif watched and (silent := silence(index)):
        evidence = f"seems to be down (it has not renewed any waiting group's condition for {duration(silent)})"
    else:
        # Volcano lets the group in whatever its pods' schedulerName, but places only those that name it.
        # The group of plain pods is born Pending, so with no scheduler in sight only its pods can tell.
        if case.job.scheduler_name != SCHEDULER_NAME or (watched and scheduler.ready is None):
            yield from gang.scheduler_absent(index, case.job)
        return
    yield SCHEDULER_ABSENT(
        SchedulerName(scheduler=SCHEDULER_NAME),
        say("Volcano's scheduler ", evidence, ", so no Volcano job can start."),
        root=scheduler.ref,
        notes=_crash_notes(index),
    )


def action_missing(case: VolcanoCase) -> Iterator[Outcome]:
    wanted = {}
    if case.before_gates and case.settings.version < (1, 7, 0):
        wanted["enqueue"] = "so on this release every PodGroup stays Pending"
    if case.need or not case.members:
        wanted["allocate"] = "so no pod that requests resources is ever placed"
    if any(not members.requests for members in case.members):
        wanted["backfill"] = "which is the only one that places pods with no requests, as this job's are"
    for action, effect in wanted.items():
        if action not in case.settings.actions:
            yield ACTION_MISSING(
                MissingAction(action=action),
                f"The Volcano scheduler's actions ({', '.join(case.settings.actions)}) leave out {action}, {effect}.",
                root=case.settings.config_map.ref if case.settings.config_map else "",
            )


def queue_closed(case: VolcanoCase) -> Iterator[Outcome]:
    shut = [case.tree.queues[name] for name in case.path if case.tree.is_shut(name)]
    if shut:
        top = shut[-1]
        whose = f"Its Volcano queue {top.name}" if top.name == case.queue else f"Queue {top.name}, above {case.queue},"
        yield QUEUE_CLOSED(
            ClosedQueue(queue=top.name, state=top.status.state),
            f"{whose} is {top.status.state}, and only an Open queue starts jobs.",
            root=top.ref,
        )


def queue_not_leaf(case: VolcanoCase) -> Iterator[Outcome]:
    if case.path and (children := case.tree.children(case.queue)):
        others = "; while it is there, no other Volcano job starts either" if case.pod_group else ""
        yield QUEUE_NOT_LEAF(
            QueueName(queue=case.queue),
            f"It is in queue {case.queue}, the parent of {listed(children)}, and only a queue with no children "
            f"takes jobs{others}.",
            root=f"Queue/{case.queue}",
        )


def queue_tree_broken(case: VolcanoCase) -> Iterator[Outcome]:
    if not case.path or not case.settings.hierarchy:
        return
    effect = "and that makes Volcano refuse every job in the cluster"
    for queue, strays in _misused_parents(case.index).items():
        if queue != case.queue:
            yield QUEUE_TREE_BROKEN(
                BrokenTree(queue=queue, holder=strays[0].ref),
                say(
                    "Job ",
                    strays[0].mention,
                    f" is in queue {queue}, which has children and may hold no job, {effect}.",
                ),
                blockers=Blockers((blocker(case.index, strays[0]),), len(strays)),
                root=f"Queue/{queue}",
            )
            return
    for name in case.tree.detached[:1]:
        top = case.tree.path(name)[-1]
        parent = case.tree.parents[top]
        if parent not in case.tree.queues and not case.index.snapshot.lacks(VolcanoQueue, parent):
            yield Unchecked(f"the parent {parent} of Volcano queue {top} was not read", (VolcanoQueue,))
            return
        fault = "which leads back to it" if parent in case.tree.queues else "which does not exist"
        summary = f"Queue {top} has the parent {parent}, {fault}, {effect}."
        yield QUEUE_TREE_BROKEN(BrokenTree(queue=top, parent=parent), summary, root=f"Queue/{top}")


def version_skew(case: VolcanoCase) -> Iterator[Outcome]:
    """The 1.6 controller began to write `count/pods`, and the 1.6 scheduler to ignore it (`IsCountQuota`)."""
    group, scheduler = case.pod_group, case.settings.scheduler
    if group is None or group.phase != "Pending" or "count/pods" not in (group.spec.min_resources or {}):
        return
    if case.refusals or case.queue not in case.tree.queues:
        return
    if scheduler.version:
        is_old, evidence = scheduler.version < (1, 6, 0), f"The scheduler's image tag is {scheduler.tag}."
    elif gap := unread(case.index.snapshot, "inferring the scheduler's version", Event, namespace=group.namespace):
        yield gap
        return
    else:
        kinds = {event.type for event in case.index.events_of(group) if event.reason == "Unschedulable"}
        is_old = kinds == {"Warning"} and not _could_refuse_silently(case)
        evidence = (
            "This is inferred, as the image tag gives no version: every gate has room for the job, and from 1.6 "
            "a gate that refuses one writes a Normal event, which this PodGroup lacks."
        )
    if is_old:
        yield VERSION_SKEW(
            Facts(resource="count/pods"),
            f"Volcano's scheduler {'is' if scheduler.version else 'appears to be'} older (1.5 or before) than its "
            "controller: it takes the count/pods that the controller writes into minResources for a device that "
            "no node has, and so refuses the job however idle the cluster is.",
            root=scheduler.ref,
            notes=(evidence, "Pin the scheduler, controller and webhook images to one release."),
        )


def _could_refuse_silently(case: VolcanoCase) -> bool:
    """Whether a newer scheduler could also have left the group Pending with no Normal event."""
    shut = any(case.tree.queues[name].status.state not in ("", "Open") for name in case.path)
    broken = case.tree.detached or _misused_parents(case.index)
    unseen = case.tree.total is None or not sees_all_usage(case.index)
    return bool(shut or broken or unseen or "enqueue" not in case.settings.actions)


def _queue_is_missing(case: VolcanoCase) -> bool:
    """Volcano makes the queue `default` itself, so a few manifests that leave it out prove nothing."""
    snapshot = case.index.snapshot
    return snapshot.lacks(VolcanoQueue, case.queue) and (case.queue != "default" or snapshot.complete(Pod))


def _nothing_shows_a_controller(case: VolcanoCase) -> bool:
    """It may run under other labels, so believe any trace of its work on this job."""
    vcjob = case.vcjob
    events = case.index.events_of(vcjob) if vcjob else ()
    at_work = any(event.reason == "FailedCreate" for event in events)
    applied = case.job.created is not None and case.index.snapshot.complete(Pod)
    return applied and not at_work and not _queue_is_missing(case)


@per_index
def _nearest_queue(index: Index, name: str) -> str:
    return nearest_name(name, tree_of(index).queues)


@per_index
def _misused_parents(index: Index) -> Mapping[str, Sequence[Job]]:
    """Each with the jobs that were submitted to it."""
    groups, below = groups_of(index), groups_by_queue(index)
    parents = shares_of(index).usage.misused_parents()
    return {queue: [job for job in below[queue] if groups[job].queue == queue] for queue in parents}


@per_index
def _crash_notes(index: Index) -> tuple[str, ...]:
    tree = tree_of(index)
    if tree.total is None or tree.settings.version >= (1, 11, 0):
        return ()
    return tuple(
        f"The queues' {resource} guarantees, that of {name} among them, add up to more than the nodes hold, "
        "and that crashes this release's scheduler."
        for name in tree.queues
        for resource in tree.guarantee(name)
        if tree.limit(name, resource).guaranteed > tree.total.get(resource, 0)
    )[:1]
