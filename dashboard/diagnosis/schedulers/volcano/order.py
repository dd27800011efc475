"""A job's place in its Volcano queue."""

from collections import Counter
from collections.abc import Mapping

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import held_by_kueue
from dashboard.diagnosis.schedulers.volcano.state import group_of, settings_of
from dashboard.model.volcano import VolcanoPodGroup, VolcanoQueue
from dashboard.quota.volcano.order import job_order


def position(index: Index, job: Job) -> int | None:
    """From 1, among the jobs that wait in its queue; None if it is not in line, or the line was not all read."""
    return _positions(index).get(job) if index.snapshot.complete(VolcanoPodGroup) else None


@per_index
def _positions(index: Index) -> Mapping[Job, int]:
    waiting = {
        job: group
        for job in index.pending
        if (group := group_of(index, job))
        and len(group.bound) < max(group.min_member, 1)
        and not index.snapshot.lacks(VolcanoQueue, group.queue)
        and not held_by_kueue(index.snapshot, job)
    }
    ahead: Counter[str] = Counter()
    positions = {}
    for job in sorted(waiting, key=lambda job: (job_order(settings_of(index), waiting[job]), job.ref)):
        ahead[waiting[job].queue] += 1
        positions[job] = ahead[waiting[job].queue]
    return positions
