"""Volcano's turn: the enqueue, allocate, reclaim and preempt actions."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec.structs import replace as replace_fields

from dashboard.diagnosis.codes import Trait
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import held_by_kueue
from dashboard.diagnosis.schedulers.volcano.case import VolcanoCase
from dashboard.diagnosis.schedulers.volcano.holders import occupants_among
from dashboard.diagnosis.schedulers.volcano.placing import place
from dashboard.diagnosis.schedulers.volcano.scheduler import VOLCANO
from dashboard.diagnosis.schedulers.volcano.state import groups_of, settings_of, shares_of
from dashboard.diagnosis.verdict import Cause
from dashboard.model.core import ResourceQuota
from dashboard.model.pod import Pod
from dashboard.model.quantity import total
from dashboard.model.volcano import Numatopology, VolcanoPodGroup
from dashboard.placement.requests import pod_requests
from dashboard.placement.usage import NodeUsage, Occupant
from dashboard.quota.volcano.eviction import offer
from dashboard.quota.volcano.gates import allocate_refusals, enqueue_refusals, is_halted
from dashboard.quota.volcano.order import job_order, queue_order
from dashboard.quota.volcano.shares import Shares
from dashboard.quota.volcano.usage import VolcanoUsage, group_usage
from dashboard.whatif.replay.losses import disrupt
from dashboard.whatif.replay.nodes import Room
from dashboard.whatif.replay.world import Actor, World


def enqueue(world: World) -> None:
    """A group that passes the gates books its minResources, whether or not its pods will fit."""
    jobs = [job for job in world.take(Actor.ENQUEUE) if isinstance(job.group, VolcanoPodGroup)]
    jobs = [
        job for job in jobs if VolcanoCase(world.index, job).before_gates and not held_by_kueue(world.snapshot, job)
    ]
    if not jobs:
        return
    index, usage = world.index, shares_of(world.index).usage.copy()
    seen: set[int] = set()
    for case in _in_order(world, usage, jobs):
        group, quotas = case.pod_group, index.in_namespace(ResourceQuota, case.job.namespace)
        if group is None or id(group) in seen or is_halted(usage, case.queue):
            continue
        if enqueue_refusals(usage, case.group, index.snapshot.now, quotas):
            continue
        if any(not isinstance(found, Cause) or found.has(Trait.NO_ENQUEUE) for found in world.outcomes(case.job)):
            continue
        seen.add(id(group))
        usage.add(case.group, -1)
        usage.add(replace(case.group, phase="Inqueue"))
        world.put(_in_phase(group, "Inqueue"))
        world.moved.append(case.job)


def allocate(world: World, room: Room, jobs: Sequence[Job]) -> None:
    jobs = [job for job in jobs if job.group and not VolcanoCase(world.index, job).before_gates]
    if not jobs:
        return
    usage = shares_of(world.index).usage.copy()
    evicts = {"reclaim", "preempt"}.intersection(settings_of(world.index).actions)
    starved = []
    for case in _in_order(world, usage, jobs):
        if not _start(world, room, usage, case) and evicts:
            found = list(world.outcomes(case.job))
            if found and all(isinstance(each, Cause) and each.has(Trait.EVICTION_CURES) for each in found):
                starved.append(case)
    if room.bound:
        world.wake((case.job for case in starved), Actor.BINDING)  # victims are chosen from an Index that is current
        return
    for case in starved:
        if victims := _victims(case, room.usage(case.job)):
            world.drop(*victims)
            disrupt(world, world.index, victims)
            world.evicted += map(world.index.job_of, victims)
            world.wake(job for job in world.index.pending if world.index.binder_of(job) is VOLCANO)
            return


def _in_order(world: World, usage: VolcanoUsage, jobs: Sequence[Job]) -> Iterator[VolcanoCase]:
    """The first job of the first queue, again and again. A queue takes its new place after each of its jobs."""
    settings = settings_of(world.index)
    lines: dict[str, deque[VolcanoCase]] = defaultdict(deque)
    for case in sorted(
        (VolcanoCase(world.index, job) for job in jobs), key=lambda case: job_order(settings, case.group)
    ):
        if case.queue in usage.tree.queues:
            lines[case.queue].append(case)
    shares = Shares(usage)
    turns = sorted((queue_order(shares, queue), queue) for queue in lines)
    while turns:
        turn, queue = heapq.heappop(turns)
        held = usage[queue].allocated
        yield lines[queue].popleft()
        if lines[queue]:
            moved = usage[queue].allocated != held
            heapq.heappush(turns, (queue_order(Shares(usage), queue) if moved else turn, queue))


def _start(world: World, room: Room, usage: VolcanoUsage, case: VolcanoCase) -> bool:
    job, group = case.job, case.pod_group
    if group is None or not case.members:
        return False
    packing = place(case, room.usage(job))
    if not packing.fits or any(world.outcomes(job)) or allocate_refusals(Shares(usage), case.queue, case.need):
        return False
    if node := _outdated_zones(world, room, case, {node for on in packing.placement.values() for node in on}):
        world.cannot_tell(job, f"the Numatopology of {node} does not count the pods that start there before it")
        return False
    started = room.bind(job, packing)
    if not started:
        return False
    running = _in_phase(group, "Running")
    world.put(running)
    if job.shares_group:
        usage.add(replace(case.group, min_resources=None, unbound={}, bound=(), allocated=case.need))
    else:
        pods = {pod.name: pod for pod in (*job.pods, *started)}.values()
        usage.add(case.group, -1)
        usage.add(group_usage(running, pods, pod_requests, case.group.priority))
    return True


def _outdated_zones(world: World, room: Room, case: VolcanoCase, nodes: set[str]) -> str:
    if "numa-aware" not in case.settings.plugins:
        return ""
    for node in sorted(nodes):
        pods = (occupant.pod for occupant in room.usage().on(node) if occupant.pod)
        earlier = (world.report.snapshot.get(Pod, pod.name, pod.namespace) for pod in pods)
        if world.snapshot.get(Numatopology, node) and not all(pod and pod.bound for pod in earlier):
            return node
    return ""


def _victims(case: VolcanoCase, nodes: NodeUsage) -> list[Pod]:
    """Of the pods that the plugins offer, no more than make room."""
    offered: list[tuple[Job, Occupant]] = []
    for job, holder in groups_of(case.index).items():
        if holder.bound and holder is not case.group:
            victims = offer(case.shares, case.group, case.need, holder).victims
            offered += ((job, occupant) for occupant in occupants_among(case.index, job, victims))
    packing = place(case, nodes.changed(remove=(occupant for _, occupant in offered))) if offered else None
    if packing is None or not packing.fits:
        return []
    used = {node for on in packing.placement.values() for node in on}
    needed = [(job, o) for job, o in offered if o.node in used or groups_of(case.index)[job].queue == case.queue]
    if not _makes_room(case, nodes, needed):
        return []
    for spared in reversed(list(needed)):
        if _makes_room(case, nodes, rest := [victim for victim in needed if victim is not spared]):
            needed = rest
    return [occupant.pod for _, occupant in needed if occupant.pod]


def _makes_room(case: VolcanoCase, nodes: NodeUsage, victims: Sequence[tuple[Job, Occupant]]) -> bool:
    usage = case.shares.usage.copy()
    for job in dict.fromkeys(job for job, _ in victims):
        holder, lost = groups_of(case.index)[job], total(o.requests for victim, o in victims if victim is job)
        left = {resource: amount - lost.get(resource, 0) for resource, amount in holder.allocated.items()}
        usage.add(holder, -1)
        usage.add(replace(holder, allocated=left, unbound=total([holder.unbound, lost])))
    if allocate_refusals(Shares(usage), case.queue, case.need):
        return False
    return place(case, nodes.changed(remove=(occupant for _, occupant in victims))).fits


def _in_phase(group: VolcanoPodGroup, phase: str) -> VolcanoPodGroup:
    return replace_fields(group, status=replace_fields(group.status, phase=phase))
