"""Jobs that are no gangs take room one pod at a time, so they can get to it before a job that a replay starts."""

from collections.abc import Iterator
from itertools import islice

from dashboard.diagnosis.gang.members import missing_members, needed_members
from dashboard.diagnosis.gang.resource_quota import quota_charge
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.nodes import node_usage
from dashboard.diagnosis.progress import held_by_kueue
from dashboard.model.core import ResourceQuota
from dashboard.model.owners import BatchJob
from dashboard.model.quantity import amounts
from dashboard.placement.usage import NodeUsage
from dashboard.whatif.counterparts import counterpart
from dashboard.whatif.replay.world import World

MOST_RIVALS = 100
"""A bound on the work: of the pending jobs, and of those that start, only the first so many are compared."""


def note_rivals(world: World) -> None:
    """Marks as a race each job that the replay started with room that others could have taken first."""
    edited = (counterpart(world.edited, job) for job in world.moved[:MOST_RIVALS])
    for job in dict.fromkeys(filter(None, edited)):
        if _may_be_beaten(world.edited, job):
            world.races.append(job)
            world.cannot_tell(job, "the pods of other pending jobs may take the room first")


def _may_be_beaten(index: Index, job: Job) -> bool:
    """Whether the job has room as things stand, but not once its rivals have taken all that they can."""
    return not held_by_kueue(index.snapshot, job) and (_to_a_quota(index, job) or _to_the_nodes(index, job))


def _to_the_nodes(index: Index, job: Job) -> bool:
    """kube-scheduler tries equal priorities in the order of their last attempts, which no object shows."""
    members = needed_members(index, job)
    priority = max((each.spec.priority or job.priority for each in members), default=0)
    rivals = [rival for rival in _with_room(index) if rival is not job and rival.priority >= priority]
    if not rivals or not NodeFit(index, job, members, usage=node_usage(index)).has_room:
        return False
    usage = node_usage(index)
    for rival in rivals:
        usage = usage.changed(add=_fit(index, rival, usage).packing.occupants())
    return not NodeFit(index, job, members, usage=usage).has_room


@per_index
def _with_room(index: Index) -> list[Job]:
    """The pending jobs of which at least one pod could be bound now."""
    fits = (_fit(index, job, node_usage(index)) for job in islice(_bound_one_by_one(index), MOST_RIVALS))
    return [fit.job for fit in fits if not any(funnel.blocked for funnel in fit.funnels.values()) and fit.packing.fit]


def _bound_one_by_one(index: Index) -> Iterator[Job]:
    for job in index.pending:
        waits = any(not pod.bound and not pod.finished and not pod.spec.scheduling_gates for pod in job.pods)
        if waits and not (job.group or job.membership) and not index.binder_of(job).QUEUE_KIND:
            yield job


def _fit(index: Index, job: Job, usage: NodeUsage) -> NodeFit:
    return NodeFit(index, job, needed_members(index, job), usage=usage)


def _to_a_quota(index: Index, job: Job) -> bool:
    """A ResourceQuota goes to whichever controller next tries to create a pod, whatever the priorities."""
    for quota in index.in_namespace(ResourceQuota, job.namespace):
        used, wanted = amounts(quota.status.used), missing_members(index, job)
        left = {key: hard - used.get(key, 0) for key, hard in amounts(quota.spec.hard).items()}
        needed = {key: sum(quota_charge(quota, m.spec).get(key, 0) * m.count for m in wanted) for key in left}
        if not any(needed.values()) or any(needed[key] > left[key] for key in left if needed[key]):
            continue
        for rival in index.namespaces[job.namespace].pending:
            if rival is not job and isinstance(rival.owner, BatchJob) and not rival.suspended:
                for members in missing_members(index, rival):
                    charge = quota_charge(quota, members.spec)
                    count = max(min([members.count, *(left[key] // each for key, each in charge.items())]), 0)
                    left = {key: amount - count * charge.get(key, 0) for key, amount in left.items()}
        if any(needed[key] > left[key] for key in left if needed[key]):
            return True
    return False
