"""Which roles a job has, which of them a pod plays, and which its owner still holds back."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dashboard.model.owners import BatchJob, Dependency, JobSet, MPIJob, Owner, RayCluster, RayJob, Role
from dashboard.model.pod import Pod
from dashboard.model.volcano import TASK_SPEC

if TYPE_CHECKING:
    from dashboard.diagnosis.job import Job

SUBMITTER = "submitter"
_REPLICATED_JOB = "jobset.sigs.k8s.io/replicatedjob-name"
_ROLE_KEYS = (
    TASK_SPEC,
    "kueue.x-k8s.io/podset",
    "kueue.x-k8s.io/role-hash",
    _REPLICATED_JOB,
    "training.kubeflow.org/replica-type",
    "training.kubeflow.org/job-role",
    "ray.io/group",
)


def role_of(pod: Pod) -> str:
    for key in _ROLE_KEYS:
        if role := pod.metadata.labels.get(key) or pod.metadata.annotations.get(key):
            return role
    return ""


def role_of_child(child: Owner) -> str:
    """The role that a child Job runs. JobSet labels it, and also names it `PARENT-ROLE-NUMBER`."""
    parent = child.controller
    if parent is None or not isinstance(child, BatchJob):
        return ""
    if parent.kind == JobSet.KIND:
        return child.labels.get(_REPLICATED_JOB) or child.name.removeprefix(f"{parent.name}-").rpartition("-")[0]
    return {RayJob.KIND: SUBMITTER, MPIJob.KIND: "launcher"}.get(parent.kind, "")


def roles_of(job: "Job") -> list[Role]:
    """From its top owners, or from their children where those know better."""
    if isinstance(job.owner, RayJob):
        # The autoscaler resizes the RayCluster, and the submitter is created once that is ready.
        clusters = [child for child in job.children if isinstance(child, RayCluster) and not child.terminating]
        submitters = (child for child in job.children if isinstance(child, BatchJob))
        return [*(clusters or job.owners)[0].roles, *(replace(each.roles[0], name=SUBMITTER) for each in submitters)]
    if roles := [role for owner in job.owners for role in owner.roles]:
        return roles
    # A TrainJob's are in its JobSet, whose own Jobs repeat them.
    parents = {child.uid for child in job.children if child.roles}
    highest = (child for child in job.children if not (child.controller and child.controller.uid in parents))
    return [role for child in highest for role in child.roles]


def held_back(job: "Job", roles: Sequence[Role]) -> set[str]:
    """The roles that have not begun because one that they depend on is not yet Ready or Complete.

    A job that has no pods is judged whole, so that what would stop a later role is known before it starts.
    """
    staged = [role for role in roles if role.after]
    if not staged or not job.pods:
        return set()
    pods, children = defaultdict(list), defaultdict(list)
    for pod in job.pods:
        pods[role_of(pod)].append(pod)
    for child in job.children:
        children[role_of_child(child)].append(child)
    sizes = {role.name: role.count for role in roles}
    return {
        role.name
        for role in staged
        if not (pods[role.name] or any(not child.suspended for child in children[role.name]))
        and not all(_is_met(each, sizes, pods[each.name], children[each.name]) for each in role.after)
    }


def is_ready(pod: Pod) -> bool:
    """A running pod that has no Ready condition, as in a what-if, counts as ready."""
    ready = pod.status.condition("Ready")
    return pod.status.phase == "Running" and not pod.terminating and (ready is None or ready.status == "True")


def _is_met(dependency: Dependency, sizes: Mapping[str, int], pods: Sequence[Pod], children: Sequence[Owner]) -> bool:
    """Mirrors JobSet's `dependencyReachedStatus`. Volcano and mpi-operator wait for Ready in the same way."""
    if children and all(child.ended for child in children):
        return True
    ready = sum(is_ready(pod) or pod.status.phase == "Succeeded" for pod in pods)
    return dependency.status == "Ready" and ready >= sizes.get(dependency.name, 0)
