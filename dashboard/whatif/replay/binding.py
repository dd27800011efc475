"""kube-scheduler's turn: binds each gang that passes its checks and still fits beside those bound before it."""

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
    line = sorted(
        (job for job in jobs if world.index.binder_of(job) not in _OWN_TURNS),
        key=lambda j: (-j.priority, j.created or LONG_AGO),
    )
    for place, job in enumerate(line):
        # Packing comes first because a check that fails goes on to say why, which costs far more.
        members = needed_members(world.index, job)
        if not members or not (packing := room.packing(job, members)).fits or _is_held(world, job):
            continue
        if room.bound and _needs_a_recount(world.index, job):
            world.wake([*line[place:], *by_queue], Actor.BINDING)
            return
        room.bind(job, packing)
    for scheduler, turn in _OWN_TURNS.items():
        turn(world, room, [job for job in by_queue if world.index.binder_of(job) is scheduler])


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
