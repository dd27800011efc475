"""One pending job, with what Volcano's checks need to know about it."""

from dataclasses import replace
from functools import cached_property

from msgspec import Struct

from dashboard.diagnosis.gang.members import needed_members, still_to_bind
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.schedulers.volcano.state import group_of, priority_of, settings_of, shares_of, tree_of
from dashboard.model.core import ResourceQuota
from dashboard.model.pod import DEFAULT_SCHEDULER, Pod
from dashboard.model.quantity import Amounts, scaled, total
from dashboard.model.volcano import GROUP_MIN_MEMBER, QUEUE_NAME, NetworkTopology, VolcanoJob, VolcanoPodGroup
from dashboard.placement.requests import Members, spec_requests
from dashboard.quota.volcano.gates import GateRefusal, enqueue_refusals
from dashboard.quota.volcano.settings import VolcanoSettings
from dashboard.quota.volcano.shares import Shares
from dashboard.quota.volcano.tree import QueueTree
from dashboard.quota.volcano.usage import GroupUsage, counted

STOCK_SETTINGS_LIMIT = "Where the scheduler's ConfigMap cannot be read, the stock settings are assumed."


def volcano_queue_of(job: Job) -> str:
    if isinstance(job.group, VolcanoPodGroup):
        return job.group.queue
    if isinstance(job.owner, VolcanoJob):
        return job.owner.queue
    metas = [*(pod.metadata for pod in job.pods), *(role.template.metadata for role in job.roles)]
    return next((name for meta in metas if (name := meta.annotations.get(QUEUE_NAME))), "default")


class VolcanoCase(Struct, frozen=True, eq=False, dict=True):
    index: Index
    job: Job
    flavored: NodeFit | None = None
    """Its pods, where they are not as the objects show them: as Kueue will release them, or in a replay."""

    @property
    def settings(self) -> VolcanoSettings:
        return settings_of(self.index)

    @property
    def tree(self) -> QueueTree:
        return tree_of(self.index)

    @property
    def shares(self) -> Shares:
        return shares_of(self.index)

    @property
    def pod_group(self) -> VolcanoPodGroup | None:
        return self.job.group if isinstance(self.job.group, VolcanoPodGroup) else None

    @property
    def vcjob(self) -> VolcanoJob | None:
        return self.job.owner if isinstance(self.job.owner, VolcanoJob) else None

    @cached_property
    def queue(self) -> str:
        """Empty where only a PodGroup that is not at hand could say."""
        unsaid = self.job.membership and not self.pod_group and not self.vcjob
        return "" if unsaid else volcano_queue_of(self.job)

    @property
    def names_other_scheduler(self) -> bool:
        """Volcano's rules may then not reach its pods."""
        return bool(self.job.pods) and self.job.scheduler_name == DEFAULT_SCHEDULER

    @cached_property
    def path(self) -> tuple[str, ...]:
        """The queues that limit it, its own first. Empty where none does, or none is at hand."""
        return self.tree.path(self.queue) if self.settings.share_plugin and not self.names_other_scheduler else ()

    @cached_property
    def group(self) -> GroupUsage:
        """Its PodGroup, or the one that the controller would make for it."""
        if found := group_of(self.index, self.job):
            return found
        group = GroupUsage(self.queue, self.job.namespace, min_member=self.minimum, created=self.job.created)
        if self.vcjob is None:
            return replace(group, min_resources=self.need, priority=self.job.priority)
        priority = priority_of(self.index, self.vcjob.spec.priority_class_name)
        return replace(group, min_resources=_min_resources(self.vcjob, self.members), priority=priority)

    @cached_property
    def minimum(self) -> int:
        """The controller gives plain pods a group of one, unless their owner says otherwise."""
        if self.pod_group or self.vcjob or self.job.membership:
            return self.job.minimum
        owners = (*self.job.children, *self.job.owners) if self.settings.version >= (1, 12, 0) else ()
        declared = (owner.annotations.get(GROUP_MIN_MEMBER, "") for owner in owners)
        return next((int(count) for count in declared if count.isdecimal()), 1)

    @property
    def minimum_is_bound(self) -> bool:
        return not still_to_bind(self.job)

    @property
    def before_gates(self) -> bool:
        """A Volcano Job's pods show that a PodGroup which is not at hand has passed them."""
        return self.pod_group.phase in ("", "Pending") if self.pod_group else not (self.vcjob and self.job.pods)

    @cached_property
    def members(self) -> tuple[Members, ...]:
        """The minimum gang, less its bound pods. Once that is bound, whichever further pods were asked about."""
        if self.flavored and self.minimum_is_bound:
            return self.flavored.members
        members = needed_members(self.index, self.job)
        if members and self.minimum < self.job.minimum:
            return (replace(members[0], count=min(members[0].count, self.minimum)),)
        return members

    @cached_property
    def need(self) -> Amounts:
        """What `members` ask for. A group with neither pods nor templates is taken at its word."""
        if not self.members and (found := group_of(self.index, self.job)):
            return counted(self.settings, found.min_resources) if self.is_podless or self.before_gates else {}
        return total(scaled(members.requests, members.count) for members in self.members)

    @property
    def is_podless(self) -> bool:
        return not self.job.pods and self.index.snapshot.complete(Pod, self.job.namespace)

    @cached_property
    def uncreated(self) -> Amounts:
        """The part of `need` that is not in its queue's `request`, because those pods do not exist yet."""
        return {r: more for r, amount in self.need.items() if (more := amount - self.group.unbound.get(r, 0)) > 0}

    @cached_property
    def refusals(self) -> list[GateRefusal]:
        """Of the enqueue gates."""
        return self.refusals_of(self.group) if self.before_gates and self.queue in self.tree.queues else []

    def refusals_of(self, group: GroupUsage) -> list[GateRefusal]:
        quotas = self.index.in_namespace(ResourceQuota, self.job.namespace)
        return enqueue_refusals(self.shares.usage, group, self.index.snapshot.now, quotas)

    @cached_property
    def fit(self) -> NodeFit:
        return self.flavored or NodeFit(self.index, self.job, self.members)

    @property
    def network_topology(self) -> NetworkTopology | None:
        holder = self.pod_group or self.vcjob
        return holder.spec.network_topology if holder else None


def _min_resources(vcjob: VolcanoJob, members: tuple[Members, ...]) -> Amounts:
    """Mirrors v1.15.1 `calcPGMinResources`. Templates get no defaults, so what is only under `limits` is left out."""
    written = {task.name: spec_requests(task.template.spec) for task in vcjob.spec.tasks}
    return total(scaled(written.get(shape.role, shape.requests), shape.count) for shape in members)
