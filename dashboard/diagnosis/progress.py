"""How far a job has come. Only a pending job is diagnosed."""

from enum import StrEnum

from dashboard.diagnosis.job import Job, kueue_group_name, was_rejected
from dashboard.diagnosis.roles import held_back, role_of_child
from dashboard.diagnosis.sizing import forgotten_successes, is_live, most_needed, needed_now
from dashboard.model import kueue
from dashboard.model.kinds import kind_of
from dashboard.model.owners import BatchJob, LeaderWorkerSet, Owner, Replicated
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Snapshot
from dashboard.model.volcano import VolcanoJob
from dashboard.quota.kueue.multikueue import is_dispatched, runs_unreported


class Progress(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    CRASH_LOOPING = "crash-looping"
    RETRYING = "retrying"
    """Pods have failed or are being deleted, and their owner has yet to create the next."""
    ENDED = "ended"
    SUSPENDED = "suspended"
    """By its submitter, where there is no Kueue to resume it."""
    EVICTED = "evicted"
    """It holds its quota until its pods are gone."""
    OWNERLESS = "ownerless"
    """An admitted Workload for which nothing will create pods."""
    ELSEWHERE = "elsewhere"
    """MultiKueue runs it in another cluster."""
    UNSEEN = "unseen"
    """Admitted, and neither its pods nor a status that counts them were read."""


def held_by_kueue(snapshot: Snapshot, job: Job) -> bool:
    """Whether Kueue has yet to hand the job to the scheduler of its pods."""
    if job.workload:
        return not job.workload.admitted or job.workload.evicted or _outlives_its_workload(job)
    return job.kueue_gated or (job.suspended and (_names_a_queue(job) or _kueue_is_there(snapshot)))


def progress_of(snapshot: Snapshot, job: Job) -> Progress:
    workload = job.workload
    if job.is_lone_pod and (pod := job.pods[0]).status.phase == "Running" and not pod.terminating:
        return _running(job)  # most of a large cluster's jobs, so they skip the rest
    if _has_ended(job):
        return Progress.PENDING if unreplaced_rejections(job) else Progress.ENDED
    if workload and workload.reserved and workload.evicted:
        return Progress.EVICTED
    if _is_scaled_to_zero(job):
        return Progress.SUSPENDED if workload else Progress.ENDED
    if held_by_kueue(snapshot, job):
        return Progress.ELSEWHERE if workload and runs_unreported(workload) else Progress.PENDING
    if workload and is_dispatched(snapshot, workload):
        return Progress.PENDING if _waits_on_worker(job, workload) else Progress.ELSEWHERE
    if workload and _is_ownerless(snapshot, job, workload):
        return Progress.OWNERLESS
    # A suspended job's PodGroup still waits at its scheduler, and under Volcano it books room.
    if job.suspended and not workload and not job.group:
        return Progress.SUSPENDED
    running, most = _pods_running(job), most_needed(job)
    if (most is not None and running >= most) or running >= needed_now(job):
        return Progress.PENDING if job.children and suspended_children(job) else _running(job)
    if any(pod.status.phase == "Pending" and not pod.terminating for pod in job.pods):
        return Progress.PENDING
    if not snapshot.complete(Pod, job.namespace):
        return _progress_by_status(job)
    return Progress.RETRYING if _is_retrying(job) else Progress.PENDING


def progress_carries_over(before: Snapshot, after: Snapshot) -> bool:
    """Beyond a job's own objects, `progress_of` reads only these."""
    return (
        (before.kinds, before.malformed) == (after.kinds, after.malformed)
        and before.objects.get(kueue.AdmissionCheck) == after.objects.get(kueue.AdmissionCheck)
        and _kueue_is_there(before) == _kueue_is_there(after)
    )


def unreplaced_rejections(job: Job) -> list[Pod]:
    """Pods that the kubelet refused, unless their replacements, or enough others, have started since."""
    rejected = [pod for pod in job.pods if was_rejected(pod)]
    started = sum(pod.started for pod in job.pods) + forgotten_successes(job)
    return rejected if rejected and started < max(job.minimum, 1) and not _were_replaced(job, rejected) else []


def suspended_children(job: Job) -> list[Owner]:
    """Those that are suspended although their owner is not, and although their turn has come."""
    suspended = [child for child in job.children if child.suspended and not child.ended and not child.terminating]
    if not suspended or job.suspended:
        return []
    roles = job.roles
    # Before there are pods, only the first stage is due.
    later = held_back(job, roles) if job.pods else {role.name for role in roles if role.after}
    return [child for child in suspended if role_of_child(child) not in later]


def ready_on_worker(job: Job) -> int | None:
    """By the status that MultiKueue copies back. A Job's `active` is no use: it counts pods without a node too."""
    if isinstance(job.owner, BatchJob) and job.owner.status.ready is not None:
        return job.owner.status.ready + job.owner.status.succeeded
    return sum(pod.started for pod in job.pods) if job.pods else None


def _pods_running(job: Job) -> int:
    """One that is being deleted still counts where nothing will replace it."""
    running = [pod.metadata.deletion_timestamp for pod in job.members if pod.status.phase == "Running"]
    return running.count(None) if any(running) and job.has_pod_maker else len(running)


def _is_retrying(job: Job) -> bool:
    if isinstance(job.owner, VolcanoJob) and job.owner.status.state.phase == "Restarting":
        return True
    lost = [pod for pod in job.pods if pod.status.phase == "Failed" or pod.terminating]
    return bool(lost) and job.has_pod_maker and not job.suspended and not any(map(was_rejected, lost))


def _outlives_its_workload(job: Job) -> bool:
    """Whether it still waits for Kueue, although Kueue has finished its Workload."""
    if job.workload is None or not job.workload.finished or any(owner.ended for owner in job.owners):
        return False
    return job.suspended or (job.kueue_gated and any(map(is_live, job.pods)))


def _is_scaled_to_zero(job: Job) -> bool:
    """As the old ReplicaSet of a rollout is, whose PodGroup may stay behind."""
    if not isinstance(job.owner, Replicated | LeaderWorkerSet) or any(map(is_live, job.pods)):
        return False
    return all(isinstance(owner, Replicated) and not owner.spec.replicas for owner in job.children or job.owners)


def _were_replaced(job: Job, rejected: list[Pod]) -> bool:
    """The job has its number of pods again, and all that were made after the last rejected one have started."""
    others = [pod for pod in job.pods if pod.status.phase != "Failed"]
    last = max((pod.created for pod in rejected if pod.created), default=None)
    newer = [pod for pod in others if last and pod.created and pod.created > last]
    return len(others) >= job.minimum and bool(newer) and all(pod.started for pod in newer)


def _running(job: Job) -> Progress:
    for pod in job.pods:
        for status in (*pod.status.init_container_statuses, *pod.status.container_statuses):
            if status.state.waiting and status.state.waiting.reason == "CrashLoopBackOff":
                return Progress.CRASH_LOOPING
    return Progress.RUNNING


def _has_ended(job: Job) -> bool:
    if job.owners and all(owner.ended or owner.terminating for owner in job.owners):
        return True
    if job.workload and job.workload.finished:
        return not _outlives_its_workload(job)
    # Either scheduler says so once the minimum has succeeded, whatever other pods there are or will be.
    if job.group and job.group.phase in ("Finished", "Completed"):
        return not any(map(is_live, job.pods)) and not (isinstance(job.owner, BatchJob) and needed_now(job))
    # Kueue waits for a pod group's failed members to be replaced.
    awaited = job.workload and job.pods and kueue_group_name(job.pods[0])
    nothing_recreates = not job.owners and not job.absent_owner and not awaited
    if job.group and job.group.phase == "Failed" and nothing_recreates:
        return True
    return nothing_recreates and bool(job.pods) and all(pod.finished or pod.terminating for pod in job.pods)


def _progress_by_status(job: Job) -> Progress:
    """Without its pods, believe what the controllers last counted."""
    if job.group and job.group.phase:
        return Progress.RUNNING if job.group.phase == "Running" else Progress.PENDING
    if job.workload and (ready := job.workload.status.condition("PodsReady")):
        return Progress.RUNNING if ready.status == "True" else Progress.PENDING
    if isinstance(job.owner, BatchJob) and job.owner.status.ready is not None:
        return Progress.RUNNING if job.owner.status.ready >= needed_now(job) else Progress.PENDING
    return Progress.UNSEEN if job.workload or job.pods else Progress.PENDING


def _is_ownerless(snapshot: Snapshot, job: Job, workload: kueue.Workload) -> bool:
    if job.owners or job.pods:
        return False
    references = workload.metadata.owner_references
    kinds = [kind_of(owner.api_version, owner.kind) for owner in references]
    return all(kind is not None and snapshot.complete(kind, job.namespace) for kind in kinds)


def _waits_on_worker(job: Job, workload: kueue.Workload) -> bool:
    if (ready := ready_on_worker(job)) is not None:
        return ready < job.minimum and not (ready and ready >= needed_now(job))
    # Without `waitForPodsReady` there is no such condition, and nothing speaks against a start.
    return workload.status.condition("PodsReady") is not None and not workload.status.is_true("PodsReady")


def _names_a_queue(job: Job) -> bool:
    return any(kueue.QUEUE_NAME in owner.labels or kueue.QUEUE_NAME in owner.annotations for owner in job.owners)


def _kueue_is_there(snapshot: Snapshot) -> bool:
    return any(snapshot.all(kind) for kind in (kueue.ClusterQueue, kueue.LocalQueue, kueue.Workload))
