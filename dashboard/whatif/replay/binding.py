"""kube-scheduler's turn: binds each gang that passes its checks and still fits beside those bound before it."""

from datetime import datetime

from dashboard.diagnosis.codes import Trait
from dashboard.diagnosis.gang.members import needed_members
from dashboard.diagnosis.index import LONG_AGO, Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import held_by_kueue
from dashboard.diagnosis.schedulers.kube.coscheduling import PERMIT_TIMEOUT
from dashboard.diagnosis.schedulers.volcano.scheduler import VOLCANO
from dashboard.diagnosis.verdict import Cause
from dashboard.model.groups import CoschedulingGroup, ElasticQuota
from dashboard.model.quantity import amounts, scaled, total
from dashboard.whatif.replay.claims import needs_fresh_claims
from dashboard.whatif.replay.nodes import Room
from dashboard.whatif.replay.volcano import allocate
from dashboard.whatif.replay.world import Actor, World

_OWN_TURNS = {VOLCANO: allocate}
"""The schedulers that do not simply take jobs by priority and age."""


def bind_pods(world: World) -> None:
    jobs = [job for job in world.take(Actor.BINDING) if job.pods and not held_by_kueue(world.snapshot, job)]
    room = Room(world)
    by_queue = [job for job in jobs if world.index.binder_of(job) in _OWN_TURNS]
    turns = {job.ref: turn for turn, job in enumerate(world.moved) if job.workload and not job.workload.reserved}
    line = sorted(
        (job for job in jobs if world.index.binder_of(job) not in _OWN_TURNS),
        key=lambda job: (*_rank(job), turns.get(job.ref, -1), job.created or LONG_AGO),
    )
    for place, job in enumerate(line):
        # Packing comes first because a check that fails goes on to say why, which costs far more.
        members = needed_members(world.index, job)
        if not members:
            continue
        packing = room.packing(job, members)
        if _is_held(world, job) if packing.fits else not (packing.fit and _binds_in_part(world, job)):
            continue
        if room.bound and _needs_a_recount(world.index, job):
            world.wake([*line[place:], *by_queue], Actor.BINDING)
            return
        room.bind(job, packing)
    for scheduler, turn in _OWN_TURNS.items():
        turn(world, room, [job for job in by_queue if world.index.binder_of(job) is scheduler])


def _rank(job: Job) -> tuple[int, datetime]:
    """By its pods' priority and age, not its Workload's. Those that a replay makes are as old as each other."""
    pod = next((pod for pod in job.pods if not pod.bound and not pod.finished), job.pods[0])
    return -(pod.spec.priority or 0), pod.created or LONG_AGO


def _binds_in_part(world: World, job: Job) -> bool:
    if not world.binds_in_part or job.group or job.membership:
        return False
    return all(isinstance(found, Cause) and found.has(Trait.EVICTION_CURES) for found in world.outcomes(job))


def _is_held(world: World, job: Job) -> bool:
    """Any fault times a gang out, so that message outlives its cause. It counts only where it was the cause."""
    stale = PERMIT_TIMEOUT not in world.history(job)[1]
    return any(
        not (stale and isinstance(found, Cause) and found.type is PERMIT_TIMEOUT) for found in world.outcomes(job)
    )


def _needs_a_recount(index: Index, job: Job) -> bool:
    """ElasticQuotas and minResources are checked against an Index, which has yet to count this round's pods."""
    asked = total(scaled(members.requests, members.count) for members in needed_members(index, job))
    declared = amounts(job.group.spec.min_resources) if isinstance(job.group, CoschedulingGroup) else {}
    inflated = any(amount > asked.get(resource, 0) for resource, amount in declared.items())
    return inflated or needs_fresh_claims(index, job) or bool(index.in_namespace(ElasticQuota, job.namespace))
