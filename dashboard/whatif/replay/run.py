"""Applies an Edit, and lets the controllers and schedulers take turns until nothing more moves."""

import math
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.state import blocks_admission
from dashboard.diagnosis.verdict import Unchecked
from dashboard.model.groups import Group
from dashboard.model.kinds import kind_of
from dashboard.model.kueue import ClusterQueue, LocalQueue, Workload
from dashboard.model.owners import LeaderWorkerSet, Owner, Replicated
from dashboard.model.pod import Pod
from dashboard.whatif.counterparts import counterpart
from dashboard.whatif.edit import Edit, Target
from dashboard.whatif.replay.api_server import accepted, drained_pods, stalled_drains
from dashboard.whatif.replay.binding import bind_pods
from dashboard.whatif.replay.controllers import run_controllers
from dashboard.whatif.replay.failed_nodes import replace_failed_nodes
from dashboard.whatif.replay.kueue import admit_workloads
from dashboard.whatif.replay.losses import disrupt
from dashboard.whatif.replay.pods import pods_wanted, service_pods
from dashboard.whatif.replay.reach import kueue_watches_pods, wake_affected
from dashboard.whatif.replay.rivals import note_rivals
from dashboard.whatif.replay.volcano import enqueue
from dashboard.whatif.replay.workloads import evict, hold_on_arrival
from dashboard.whatif.replay.world import Actor, World
from dashboard.whatif.submission import is_new, submitted

JOBS_RELINKED = 300_000
"""A bound on the work: the number of rounds times the number of jobs in the cluster."""
FEWEST_ROUNDS, MOST_ROUNDS = 12, 300

_TURNS = (run_controllers, enqueue, run_controllers, replace_failed_nodes, bind_pods, admit_workloads)


def replay(report: Report, edit: Edit, restless: Iterable[Job], most_work: float = math.inf) -> World:
    """`restless` are the jobs to try even if the Edit cannot affect them. Raises EditError."""
    world = World(report, most_work)
    edit = accepted(world, edit)
    drained = drained_pods(report.snapshot, edit)
    world.commit(edit)
    world.edited = world.index
    world.wake(filter(None, (counterpart(world.index, job) for job in restless)))
    _react(world, edit.targets, drained)
    _take_turns(world)
    note_rivals(world)
    world.findings += stalled_drains(world, drained)
    return world


def carry_on(world: World, edit: Edit) -> None:
    """Takes a replay further, after a change that may free quota and room."""
    world.commit(edit)
    world.wake(world.index.pending, Actor.CONTROLLERS, Actor.ENQUEUE, Actor.BINDING)
    wake_affected(world, edit.targets)
    _take_turns(world)


def _take_turns(world: World) -> None:
    for _ in range(min(max(JOBS_RELINKED // max(len(world.report.index.jobs), 1), FEWEST_ROUNDS), MOST_ROUNDS)):
        moved, evicted = len(world.moved), len(world.evicted)
        for turn in _TURNS:
            turn(world)
            world.commit()
        # A job that starts frees no room in a topology, but may be the one that blocks every admission.
        unblocks = len(world.moved) > moved and blocks_admission(world.index)
        if unblocks or (len(world.evicted) > evicted and kueue_watches_pods(world)):
            world.wake(world.index.pending, Actor.KUEUE)
        if world.is_still and not world.is_cut_short:
            return
        if world.is_cut_short or world.work > world.most_work:
            break
    world.is_cut_short = True
    world.unchecked.append(Unchecked("the replay was cut short, so more jobs may start than it shows"))


def _react(world: World, targets: tuple[Target, ...], drained: Sequence[Pod]) -> None:
    """What follows from the Edit at once, before any scheduler looks."""
    before = world.report.index
    for target in targets:
        old, new = target.find(before.snapshot), target.find(world.snapshot)
        if isinstance(new, Replicated | LeaderWorkerSet) and is_new(new):
            world.put(*service_pods(world.index, new) if world.may_make(pods_wanted(new), new.ref) else ())
        elif isinstance(old, Pod) and old.holds_room and not (isinstance(new, Pod) and new.bound):
            world.evicted.append(before.job_of(old))
            world.put(*_replacement(world, old) if new is None else ())
        elif isinstance(old, Workload | Group) and new is None and _is_ended(world, before.job_of(old)):
            world.evicted.append(before.job_of(old))
    disrupted = set(map(before.job_of, drained))
    world.ended = [job for job in world.evicted if job not in disrupted and counterpart(world.edited, job) is None]
    for job in _stopped(world, targets):
        evict(world, job)
    disrupt(world, before, drained)
    world.commit()
    arrived = (job for job in world.index.jobs if job not in before.progress and job.workload is None)
    for job in (job for job in arrived if any(map(is_new, job.owners or job.pods))):
        hold_on_arrival(world, job)
        if not job.roles and not job.pods:
            world.cannot_tell(job, "its pod templates are not in its manifest")
    world.commit()
    wake_affected(world, (*targets, *(Target.of(job.workload) for job in world.evicted if job.workload)))


def _is_ended(world: World, job: Job) -> bool:
    """By the Edit."""
    return world.report.index.progress[job] is not Progress.ENDED and counterpart(world.index, job) is None


def _replacement(world: World, pod: Pod) -> Iterator[Pod]:
    """For a pod that is a job by itself, such as a Deployment's. Other jobs get theirs from their templates."""
    job, maker = world.report.index.job_of(pod), pod.controller
    kind = kind_of(maker.api_version, maker.kind) if maker else None
    if not (maker and kind and issubclass(kind, Owner)) or job.owners or pod.terminating:
        return
    if not world.snapshot.lacks(kind, maker.name, pod.namespace):
        yield submitted(world.snapshot, replace(pod, spec=replace(pod.spec, node_name="")))


def _stopped(world: World, targets: tuple[Target, ...]) -> Iterator[Job]:
    """Jobs that lose their quota: drained, deactivated, or evicted earlier and now rid of their pods."""
    draining = {
        (target.kind, target.namespace, target.name)
        for target in targets
        if isinstance(queue := target.find(world.snapshot), ClusterQueue | LocalQueue)
        and queue.spec.stop_policy == "HoldAndDrain"
    }
    for job in world.index.progress:
        edited = job not in world.report.index.progress
        if (edited or draining) and (workload := job.workload) and workload.reserved:
            queues = {
                (ClusterQueue, "", world.index.queue_of(job)),
                (LocalQueue, job.namespace, workload.spec.queue_name),
            }
            emptied = workload.evicted and not any(pod.holds_room for pod in job.pods)
            if queues & draining or (edited and (emptied or not workload.active)):
                yield job
