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
from dashboard.whatif.replay.world import World, work_of_packing

MOST_RIVALS = 100
"""A bound on the work: of the pending jobs, and of those that start, only the first so many are compared."""
MOST_WORK = 4_000
"""For the jobs that are rivals themselves, each of which needs all the others placed anew. The rest are doubted."""


def note_rivals(world: World) -> None:
    """Marks as a race each job that has room as things stand, but not once its rivals have taken all that they can."""
    index, contest = world.edited, _Contest(world.edited)
    edited = (counterpart(index, job) for job in world.moved[:MOST_RIVALS])
    for job in dict.fromkeys(filter(None, edited)):
        if not held_by_kueue(index.snapshot, job) and (_to_a_quota(index, job) or contest.may_lose(job)):
            world.races.append(job)
            world.cannot_tell(job, "the pods of other pending jobs may take the room first")
    world.work += contest.work


class _Contest:
    """For the nodes. kube-scheduler tries equal priorities in the order of their last attempts, which nothing shows."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._known: dict[tuple[Job, ...], tuple[NodeUsage, bool]] = {}
        self.work = 0

    def may_lose(self, job: Job) -> bool:
        index = self._index
        members = needed_members(index, job)
        priority = max((each.spec.priority or job.priority for each in members), default=0)
        everyone = tuple(rival for rival in _with_room(index) if rival.priority >= priority)
        rivals = tuple(rival for rival in everyone if rival is not job)
        if not rivals or not _fit(index, job, node_usage(index)).has_room:
            return False
        if job in everyone:
            # Where all fit, and then this job once more, there is nothing to contest.
            usage, all_fit = self._after(everyone)
            if all_fit and _fit(index, job, usage).has_room:
                return False
            if self.work > MOST_WORK:
                return True
        return not _fit(index, job, self._after(rivals)[0]).has_room

    def _after(self, rivals: tuple[Job, ...]) -> tuple[NodeUsage, bool]:
        """The nodes once these have taken what they can, and whether that was all they need."""
        if rivals not in self._known:
            usage, all_fit = node_usage(self._index), True
            for rival in rivals:
                packing = _fit(self._index, rival, usage).packing
                usage, all_fit = usage.changed(add=packing.occupants()), all_fit and packing.fits
            self.work += len(rivals) * work_of_packing(self._index)
            self._known[rivals] = usage, all_fit
        return self._known[rivals]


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
