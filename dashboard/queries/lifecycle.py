"""The path that a job must take, what has happened to it, and where it stands."""

from collections.abc import Iterator
from datetime import datetime
from enum import StrEnum

from dashboard.diagnosis.codes import Stage
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.gang.members import still_to_bind, still_to_create
from dashboard.diagnosis.gang.spare_pods import spare_pods, why_they_wait
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import Progress, ready_on_worker
from dashboard.model.meta import Object
from dashboard.model.sentence import Mention, say
from dashboard.model.words import listed, plural
from dashboard.queries.answer import View
from dashboard.quota.kueue.multikueue import inactive_workers, worker_of

_MOST_PODS_IN_A_TIMELINE = 5


class Mark(StrEnum):
    PASSED = "passed"
    FAILING = "failing"
    NEXT = "would fail next"
    AHEAD = "not reached"
    UNKNOWN = "unknown"


class PathStep(View, frozen=True):
    stage: Stage
    mark: Mark


class Moment(View, frozen=True):
    time: datetime
    ref: str
    what: str
    """`Created`, a condition such as `Admitted=True`, or an event's reason."""
    message: str = ""
    warning: bool = False


def path_of(verdict: Verdict) -> list[PathStep]:
    """From submitted to running, without the stages that this job does not go through."""
    job = verdict.job
    failing = verdict.cause.type.stage
    later = {cause.type.stage for cause in verdict.also}
    queued = verdict.scheduler == "kueue" or job.workload is not None or verdict.binder_has_queues
    optional = {
        Stage.QUEUE: queued,
        Stage.QUOTA: queued,
        Stage.CHECKS: bool(job.workload and job.workload.status.admission_checks),
        Stage.ZONES: False,
    }
    stages = [stage for stage in Stage if optional.get(stage, True) or stage is failing or stage in later]
    # Volcano's gates come before its pods exist, yet its cause may lie in the nodes: only what is proven has passed.
    unsure = bool(verdict.unchecked) or failing is None

    def mark(stage: Stage) -> Mark:
        if stage is failing:
            return Mark.FAILING
        if stage in later:
            return Mark.NEXT
        if failing is not None and stages.index(stage) > stages.index(failing):
            return Mark.AHEAD
        return Mark.PASSED if _has_passed(verdict, stage) or (not unsure and stage is not Stage.PODS) else Mark.UNKNOWN

    return [PathStep(stage, mark(stage)) for stage in stages]


def timeline_of(index: Index, job: Job) -> list[Moment]:
    """Oldest first. Of a large gang, only a few pods, those that have not started first."""
    pods = sorted(job.pods, key=lambda pod: pod.started)[:_MOST_PODS_IN_A_TIMELINE]
    objects = [obj for obj in job.objects if obj.KIND != "Pod"] + list(pods)
    return sorted((moment for obj in objects for moment in _moments(index, obj)), key=lambda moment: moment.time)


def state_of(index: Index, job: Job) -> str:
    """One sentence on a job that is not pending."""
    match index.progress[job]:
        case Progress.RUNNING:
            return say("It is not pending: ", _running(index, job), ".", _spare(index, job))
        case Progress.RETRYING:
            return "It is not pending: pods of it have failed or are stopping, and its owner has yet to replace them."
        case Progress.CRASH_LOOPING:
            crashing = [pod.name for pod in job.pods if any(w.reason == "CrashLoopBackOff" for w in pod.waiting)]
            return f"It was scheduled, but is crash-looping: read the logs of {listed(crashing)}."
        case Progress.ENDED:
            ends = (c for obj in (*job.owners, job.workload) if obj for c in obj.conditions if c.status == "True")
            said = next((c.message or c.type for c in ends if c.type in ("Failed", "Complete", "Finished")), "")
            return f"It has ended: {said.rstrip('.')}." if said else "It has ended."
        case Progress.SUSPENDED if job.workload:
            return "It is scaled to zero, so it waits for nothing."
        case Progress.SUSPENDED:
            return "It is suspended, and no Kueue manages it, so it waits for its owner to resume it."
        case Progress.EVICTED:
            return f"It was evicted, and holds its quota in {index.queue_of(job)} until its pods are gone."
        case Progress.OWNERLESS:
            return f"It holds quota in {index.queue_of(job)} but runs nothing: its Workload has no owner to make pods."
        case Progress.ELSEWHERE:
            return _on_worker(index, job)
        case Progress.UNSEEN:
            return "Cannot tell whether it runs: its pods were not read."
        case Progress.PENDING:
            return "It is pending."


def _on_worker(index: Index, job: Job) -> str:
    assert job.workload
    worker = worker_of(job.workload)
    where = f"the worker cluster {worker}" if worker else "a worker cluster"
    if why := inactive_workers(index.snapshot, filter(None, [worker])).get(worker):
        return f"MultiKueue sent it to {where}, which the manager has since lost ({why}), so it may have stopped."
    has_counts = ready_on_worker(job) is not None or job.workload.status.is_true("PodsReady")
    if has_counts and job.workload.admitted:
        return f"It is not pending: MultiKueue runs it on {where}."
    return f"MultiKueue has sent it to {where}. This cluster's objects do not say whether its pods have started."


def _spare(index: Index, job: Job) -> str:
    pods = spare_pods(job)
    if not pods:
        return ""
    waiting = f"{plural(len(pods), 'pod')} above its minimum {'waits' if len(pods) == 1 else 'wait'}"
    return say(f" But {waiting} for a node. ", why_they_wait(index, job, pods))


def _has_passed(verdict: Verdict, stage: Stage) -> bool:
    job = verdict.job
    match stage:
        case Stage.SUBMITTED:
            return True
        case Stage.QUEUE | Stage.QUOTA | Stage.CHECKS:
            return job.workload is not None and job.workload.admitted and not verdict.binder_has_queues
        case Stage.PODS:
            return not still_to_create(job)
        case Stage.NODES | Stage.ZONES:
            return not still_to_bind(job)
    return False


def _moments(index: Index, obj: Object) -> Iterator[Moment]:
    if obj.created:
        yield Moment(obj.created, obj.ref, "Created")
    for condition in obj.conditions:
        if condition.last_transition_time and condition.type:
            what = f"{condition.type}={condition.status}"
            yield Moment(condition.last_transition_time, obj.ref, what, condition.message or condition.reason)
    for event in index.events_of(obj):
        if event.time:
            yield Moment(event.time, obj.ref, event.reason, event.message, event.type == "Warning")


def _running(index: Index, job: Job) -> str:
    running = [pod for pod in job.pods if pod.status.phase == "Running"]
    nodes = [Mention(f"Node/{node}", node) for node in sorted({pod.spec.node_name for pod in running})]
    where = f"it runs {plural(len(running), 'pod')} on " + listed(nodes) if running else "it has all the pods it needs"
    admission = job.workload.status.admission if job.workload else None
    if admission:
        flavors = sorted({flavor for a in admission.pod_set_assignments for flavor in a.flavors.values()})
        queue = Mention(f"ClusterQueue/{admission.cluster_queue}", admission.cluster_queue)
        named = listed([Mention(f"ResourceFlavor/{flavor}", flavor) for flavor in flavors])
        return say(where, ", on the quota of ClusterQueue ", queue, " (flavor ", named, ")")
    binder = index.binder_of(job)
    name = index.queue_of(job) if binder.QUEUE_KIND else ""
    return say(where, f", in {binder.TITLE} queue ", Mention(f"Queue/{name}", name)) if name else where
