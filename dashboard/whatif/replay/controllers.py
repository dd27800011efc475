"""Creates what a job's controllers would, once nothing stands in their way: its Workload, PodGroup and pods."""

from msgspec.structs import replace

from dashboard.diagnosis.codes import Trait
from dashboard.diagnosis.gang.members import missing_members, still_to_create, uncreated_members
from dashboard.diagnosis.gang.resource_quota import overruns
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import held_by_kueue
from dashboard.diagnosis.schedulers.volcano.control_checks import CONTROLLER_ABSENT
from dashboard.diagnosis.schedulers.volcano.health import controller_of
from dashboard.diagnosis.verdict import Cause
from dashboard.model.core import ResourceQuota
from dashboard.model.pod import Pod
from dashboard.model.volcano import GROUP_NAME, VolcanoJob, VolcanoPodGroup
from dashboard.quota.kueue.multikueue import is_dispatched
from dashboard.whatif.replay.pods import pod_group_of, pods_of
from dashboard.whatif.replay.topology import pinned
from dashboard.whatif.replay.workloads import create_workload
from dashboard.whatif.replay.world import Actor, World


def run_controllers(world: World) -> None:
    charged: set[str] = set()
    for job in world.take(Actor.CONTROLLERS):
        if held_by_kueue(world.snapshot, job):
            if job.workload is None:
                create_workload(world, job)
        elif is_dispatched(world.snapshot, job.workload):
            continue  # its pods are the worker's to make
        elif _lacks_a_pod_group(world, job):
            _create_pod_group(world, job)
        elif _lacks_pods(world, job):
            if job.namespace in charged:
                world.wake([job], Actor.CONTROLLERS)  # its ResourceQuota must first count the pods just made
            elif _create_pods(world, job) and world.index.in_namespace(ResourceQuota, job.namespace):
                charged.add(job.namespace)


def _lacks_a_pod_group(world: World, job: Job) -> bool:
    wants_one = isinstance(job.owner, VolcanoJob) or (
        job.pods and not job.membership and world.index.binder_of(job).MAKES_POD_GROUPS
    )
    return bool(wants_one) and job.group is None and _volcano_acts(world, job)


def _volcano_acts(world: World, job: Job) -> bool:
    first = next((outcome for outcome in world.outcomes(job) if isinstance(outcome, Cause)), None)
    known = world.snapshot.complete(VolcanoPodGroup, job.namespace)
    return known and (first is None or not first.has(Trait.NO_POD_GROUP))


def _create_pod_group(world: World, job: Job) -> None:
    group = pod_group_of(world.index, job)
    world.put(group)
    for pod in job.pods:
        world.put(replace(pod, metadata=replace(pod.metadata, annotations={**pod.annotations, GROUP_NAME: group.name})))


def _lacks_pods(world: World, job: Job) -> bool:
    if not (job.owners or job.absent_owner) or job.suspended or not still_to_create(job):
        return False
    if isinstance(job.owner, VolcanoJob):
        enqueued = job.group is not None and job.group.phase not in ("", "Pending")
        # Its PodGroup shows that there is a controller, even where no pod of one is seen.
        absent = controller_of(world.index).ready is False or CONTROLLER_ABSENT in world.history(job)[1]
        if not enqueued or absent:
            return False
    earlier, causes = world.history(job)
    # Pods that are missing for a reason that no object shows stay missing until their owner is changed.
    unchanged = earlier is not None and earlier.owners == job.owners
    withheld = unchanged and any(cause.has(Trait.NO_PODS) for cause in causes.values())
    return world.snapshot.complete(Pod, job.namespace) and not withheld


def _create_pods(world: World, job: Job) -> bool:
    tasks = job.owner.spec.tasks if isinstance(job.owner, VolcanoJob) else ()
    later = {task.name for task in tasks if task.depends_on and task.depends_on.name}
    wanted = uncreated_members(world.index, job) if later else missing_members(world.index, job)
    shapes = [members for members in wanted if members.role not in later]
    if overruns(world.index, job) or not world.may_make(sum(members.count for members in shapes), job.title):
        return False
    pods = pods_of(world.index, job, shapes)
    world.put(*pinned(job, job.workload, pods) if job.workload else pods)
    return bool(shapes)
