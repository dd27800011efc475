"""How many pods a job needs at this point of its life."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from dashboard.diagnosis.roles import SUBMITTER, held_back, is_ready
from dashboard.model import kueue
from dashboard.model.groups import NativePodGroup, NativeWorkload
from dashboard.model.owners import BatchJob, LeaderWorkerSet, RayJob, Role, SparkApplication, StatefulSet
from dashboard.model.pod import Pod
from dashboard.model.volcano import VolcanoJob

if TYPE_CHECKING:
    from dashboard.diagnosis.job import Job

KOORDINATOR_MINIMUM = "gang.scheduling.koordinator.sh/min-available"


def is_live(pod: Pod) -> bool:
    return pod.metadata.deletion_timestamp is None and not pod.finished


def most_needed(job: "Job") -> int | None:
    """A quick bound on `needed_now`, where its PodGroup or Workload gives one."""
    if job.group:
        return _group_minimum(job) or None
    return sum(each.count for each in job.workload.spec.pod_sets) if job.workload else None


# A job's checks run one after another, and most of them ask.
@lru_cache(maxsize=4)
def minimum_of(job: "Job") -> int:
    """How many pods must run, or have succeeded, for the job to count as started."""
    if of_group := _group_minimum(job):
        return of_group
    if job.group and not job.shares_group and not isinstance(job.group, NativePodGroup | NativeWorkload):
        return min(len(job.pods), 1)
    if isinstance(job.owner, VolcanoJob):
        return job.owner.min_available
    whole = _size_without_a_gang(job)
    return min(whole, _due_one_by_one(job) or whole)


@lru_cache(maxsize=4)
def needed_now(job: "Job") -> int:
    """How many live pods must run: its minimum, less the part whose work is done.

    A Job's later pods do not wait for each other, since an earlier one has ended without them, so one is enough.
    """
    minimum = minimum_of(job)
    succeeded = Counter(_maker(pod) for pod in job.members if pod.status.phase == "Succeeded")
    done, goes_on = 0, False
    for batch in batch_jobs(job):
        successes = max(batch.status.succeeded, succeeded.pop(batch.uid, 0))
        left = batch.completions_left(successes)
        goes_on = goes_on or left > 0
        if job.group:
            done += successes
        elif successes or batch.status.failed_indexes or not left:
            done += batch.spec.pod_count - min(left, 1)
    # Kueue remembers the members of a pod group that have succeeded and been deleted.
    reclaimed = sum(each.count for each in job.workload.status.reclaimable_pods) if job.workload else 0
    needed = minimum - max(done + succeeded.total(), reclaimed)
    return needed if needed > 0 else min(minimum, int(goes_on or any(map(is_live, job.members))))


def batch_jobs(job: "Job") -> list[BatchJob]:
    return [owner for owner in (*job.owners, *job.children) if isinstance(owner, BatchJob)]


def forgotten_successes(job: "Job") -> int:
    """Pods that succeeded and have been deleted since, which a Job's status remembers."""
    done = sum(batch.status.succeeded for batch in batch_jobs(job))
    return done and max(done - sum(pod.status.phase == "Succeeded" for pod in job.pods), 0)


def pod_sets_due(job: "Job", workload: kueue.Workload) -> dict[str, int]:
    """By pod set: those admitted or asked for, as far as its owner wants them now."""
    admission = workload.status.admission
    assigned = {a.name: a.count for a in admission.pod_set_assignments if a.count is not None} if admission else {}
    wanted = {SUBMITTER: 0} if isinstance(job.owner, RayJob) else {}
    if not job.absent_owner:
        roles = job.roles
        later = held_back(job, roles)
        wanted |= {role.name.lower(): 0 if role.name in later else role.count for role in roles}
    return {
        s.name: min(s.count, assigned.get(s.name, s.count), wanted.get(s.name, s.count)) for s in workload.spec.pod_sets
    }


def _size_without_a_gang(job: "Job") -> int:
    if job.workload:
        due = sum(pod_sets_due(job, job.workload).values())
        # A wrapper, such as an AppWrapper, names the pod sets of what it wraps in its own way.
        return due - _later_pods(job, job.roles) if job.absent_owner else due
    roles = job.roles
    metas = [pod.metadata for pod in job.pods[:1]] + [role.template.metadata for role in roles]
    annotations: Mapping[str, str] = metas[0].annotations if metas else {}
    for key in (kueue.POD_GROUP_TOTAL_COUNT, KOORDINATOR_MINIMUM):
        if (declared := annotations.get(key, "")).isdecimal():
            return int(declared)
    if roles:
        return sum(min(role.fewest or role.count, role.count) for role in roles) - _later_pods(job, roles)
    # An owner that is not at hand makes failed pods again, so that any number of them may be copies of one.
    return sum(pod.status.phase != "Failed" or not pod.controller for pod in job.pods) or min(len(job.pods), 1)


def _later_pods(job: "Job", roles: Sequence[Role]) -> int:
    later = held_back(job, roles)
    return sum(role.count for role in roles if role.name in later)


def _due_one_by_one(job: "Job") -> int:
    """The pods that are due from an owner that creates some only after others run; 0 for any other owner."""
    owner, first = job.owner, next(iter(job.pods), None)
    if first is None or job.membership or not (job.workload or owner):
        return 0
    if isinstance(owner, SparkApplication) or (job.absent_owner and job.absent_owner.kind == SparkApplication.KIND):
        return max(sum(pod.status.phase != "Failed" and not pod.terminating for pod in job.pods), 1)
    if isinstance(owner, LeaderWorkerSet):
        # With an exclusive topology, the workers follow the leader to its domain once it has a node.
        waits = not is_ready(first) if owner.spec.startup_policy == "LeaderReady" else not first.bound
        return int(len(job.pods) == 1 and waits)
    unread = owner is None and first.controller is not None and first.controller.kind == StatefulSet.KIND
    if unread or (isinstance(owner, StatefulSet) and owner.in_order):
        return len(job.pods) + all(map(is_ready, job.pods))
    return 0


def _group_minimum(job: "Job") -> int:
    if isinstance(job.group, NativeWorkload) and job.membership:
        part = job.membership.part[0]
        return next((g.policy.min_count for g in job.group.spec.pod_groups if g.name == part), 0)
    return job.group.min_member if job.group and not job.shares_group else 0


def _maker(pod: Pod) -> str:
    return pod.controller.uid if pod.controller else ""
