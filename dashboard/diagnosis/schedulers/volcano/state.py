"""One Snapshot as Volcano's scheduler sees it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.namespaces import NamespaceJobs, per_namespace
from dashboard.diagnosis.nodefit.nodes import node_usage
from dashboard.model.core import PriorityClass
from dashboard.model.pod import Pod
from dashboard.model.quantity import Amounts, amounts, total
from dashboard.model.volcano import VolcanoPodGroup
from dashboard.placement.requests import pod_requests
from dashboard.placement.usage import PODS
from dashboard.quota.volcano.settings import VolcanoSettings, read_settings
from dashboard.quota.volcano.shares import Shares
from dashboard.quota.volcano.tree import QueueTree, counted_nodes, read_tree
from dashboard.quota.volcano.usage import GroupUsage, VolcanoUsage, group_usage


@per_index
def settings_of(index: Index) -> VolcanoSettings:
    return read_settings(index.snapshot)


@per_index
def tree_of(index: Index) -> QueueTree:
    return read_tree(index.snapshot, settings_of(index))


@per_index
def shares_of(index: Index) -> Shares:
    """With `.usage` and `.tree`. Copy the usage before changing it."""
    nodes, usage = counted_nodes(index.snapshot, settings_of(index)), node_usage(index)
    on_nodes = total(usage.requested(node.name) for node in nodes)
    on_nodes.pop(PODS, None)
    return Shares(VolcanoUsage(tree_of(index), groups_of(index).values(), on_nodes))


@per_index
def groups_of(index: Index) -> Mapping[Job, GroupUsage]:
    """Each PodGroup once, under the first job that is in it."""
    return {
        job: _usage_of(jobs, job, priority_of(index, group.spec.priority_class_name))
        for jobs in index.namespaces.values()
        for job, (group, _) in _groups_in(jobs).items()
    }


@per_namespace
def _groups_in(jobs: NamespaceJobs) -> Mapping[Job, tuple[VolcanoPodGroup, Sequence[Pod]]]:
    found: dict[int, tuple[Job, VolcanoPodGroup, list[Pod]]] = {}
    for job in jobs.progress:
        if isinstance(job.group, VolcanoPodGroup):
            found.setdefault(id(job.group), (job, job.group, []))[2].extend(job.pods)
    return {job: (group, pods) for job, group, pods in found.values()}


@per_namespace
def _usage_of(jobs: NamespaceJobs, job: Job, priority: int) -> GroupUsage:
    return group_usage(*_groups_in(jobs)[job], pod_requests, priority)


def group_of(index: Index, job: Job) -> GroupUsage | None:
    """None where the job has no Volcano PodGroup at hand."""
    return _by_identity(index).get(id(job.group))


@per_index
def groups_by_queue(index: Index) -> Mapping[str, Sequence[Job]]:
    """With the hierarchy, a parent has those of all queues below it."""
    tree, jobs = shares_of(index).tree, defaultdict(list)
    for job, group in groups_of(index).items():
        for queue in tree.path(group.queue):
            jobs[queue].append(job)
    return dict(jobs)


@per_index
def priority_of(index: Index, class_name: str) -> int:
    named = index.snapshot.get(PriorityClass, class_name)
    return named.value if named else _default_priority(index)


def sees_all_usage(index: Index) -> bool:
    return index.snapshot.complete(Pod) and index.snapshot.complete(VolcanoPodGroup)


def allocated_to(index: Index, name: str) -> Amounts | None:
    """Counted from pods; where those were not all read, as the scheduler last wrote it (from 1.7); else None."""
    shares = shares_of(index)
    if sees_all_usage(index):
        return shares.usage[name].allocated
    written = shares.tree.queues[name].status.allocated
    return amounts(written) if written else None


@per_index
def _by_identity(index: Index) -> Mapping[int, GroupUsage]:
    return {id(job.group): group for job, group in groups_of(index).items()}


@per_index
def _default_priority(index: Index) -> int:
    return next((found.value for found in index.snapshot.all(PriorityClass) if found.global_default), 0)
