"""How many pods of one shape a new job could start in a queue now, evicting nobody, and what stops one more."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import repeat
from typing import Literal

from dashboard.diagnosis.checks import run_checks, unread
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.autoscalers.prospects import Prospects
from dashboard.diagnosis.nodefit.devices.needs import claiming
from dashboard.diagnosis.nodefit.devices.state import served_resources
from dashboard.diagnosis.nodefit.nodes import fleet, node_usage
from dashboard.diagnosis.numa.topologies import demand_of, topologies
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.after_quota import waiting_for_pods_ready
from dashboard.diagnosis.schedulers.kueue.case import KueueCase, Sized
from dashboard.diagnosis.schedulers.kueue.contention import flavors_after_skips, skipped
from dashboard.diagnosis.schedulers.kueue.node_fit import flavored, provisions_nodes
from dashboard.diagnosis.schedulers.kueue.order import line
from dashboard.diagnosis.schedulers.kueue.quota_checks import exceeds_max_quota, quota_short
from dashboard.diagnosis.schedulers.kueue.quotas import is_for_workers
from dashboard.diagnosis.schedulers.kueue.request_checks import flavor_mismatch, resource_not_covered
from dashboard.diagnosis.schedulers.kueue.state import settings_of, tree_of
from dashboard.diagnosis.schedulers.kueue.topology.placing import placings
from dashboard.diagnosis.schedulers.kueue.topology.usage import reserved_usage
from dashboard.diagnosis.schedulers.volcano.shared_cards import card_limits, cards_of, unknown_cards, unmodelled_sharing
from dashboard.diagnosis.schedulers.volcano.state import shares_of
from dashboard.diagnosis.verdict import Cause, Unchecked
from dashboard.model.core import Node
from dashboard.model.devices import ResourceClaim
from dashboard.model.kueue import ClusterQueue, Cohort, PodSet, Workload, WorkloadSpec
from dashboard.model.meta import ObjectMeta
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.pod import Container, Pod, PodSpec, PodTemplate, Resources, Toleration
from dashboard.model.quantity import Amounts, scaled
from dashboard.model.sentence import say
from dashboard.model.volcano import VolcanoPodGroup, VolcanoQueue
from dashboard.model.words import listed, plural
from dashboard.placement.devices.need import DeviceNeed
from dashboard.placement.devices.room import slots_for
from dashboard.placement.fleet import NONE, deliberate_taints
from dashboard.placement.funnel import Filter, Funnel, narrow
from dashboard.placement.kueue.domains import rooms
from dashboard.placement.matching import untolerated, with_flavor
from dashboard.placement.numa.kubelet import admit_in_turn
from dashboard.placement.requests import Members
from dashboard.placement.volcano.vgpu import asks_of
from dashboard.quota.kueue.tree import Member
from dashboard.quota.volcano.gates import allocate_refusals, enqueue_refusals, is_halted
from dashboard.quota.volcano.usage import GroupUsage
from dashboard.whatif.outcome import baseline
from dashboard.whatif.replay.accounts import as_quantities
from dashboard.whatif.submission import UID_PREFIX

MOST_COUNTED = 10**9
_NEEDS_THE_FILTER = (
    "That many start only under a scheduler that checks NUMA zones; under another, a kubelet may reject some."
)
_ON_WORKERS = Unchecked("MultiKueue runs this queue's jobs on its workers, so ask each of them for its own headroom")


@dataclass(frozen=True, slots=True)
class Headroom:
    """A count is None where it cannot be told or, for zones, where no node reports any."""

    by_quota: int | None
    by_nodes: int | None
    by_zones: int | None
    flavors: tuple[str, ...] = ()
    """On which Kueue would put that many pods."""
    notes: tuple[str, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()

    @property
    def pods(self) -> int:
        """No more than this, if anything is unchecked."""
        return min(self._counts.values(), default=0)

    @property
    def binds(self) -> Literal["quota", "nodes", "zones"]:
        """On a tie, nodes: more quota would not help."""
        return min(self._counts, key=self._counts.__getitem__, default="quota")

    @property
    def _counts(self) -> dict[Literal["quota", "nodes", "zones"], int]:
        counts: dict[Literal["quota", "nodes", "zones"], int | None]
        counts = {"nodes": self.by_nodes, "quota": self.by_quota, "zones": self.by_zones}
        return {name: count for name, count in counts.items() if count is not None}


def headroom(
    report: Report,
    queue: ClusterQueue | VolcanoQueue,
    requests: Amounts,
    selector: Mapping[str, str] | None = None,
    tolerations: Iterable[Toleration] = (),
) -> Headroom:
    """For pods of one container with limits equal to `requests`, after the jobs that are about to start."""
    index, asked = baseline(report).index, as_quantities(requests)
    plain = PodTemplate(spec=PodSpec((Container("main", resources=Resources(asked, asked)),)))
    template = with_flavor(plain, selector or {}, tolerations)
    if isinstance(queue, VolcanoQueue):
        return _in_volcano(index, queue.name, template, requests)
    return _in_kueue(index, tree_of(index).queues[queue.name], template, requests)


def _in_kueue(index: Index, queue: Member, template: PodTemplate, requests: Amounts) -> Headroom:
    snapshot = index.snapshot

    @cache
    def probe(count: int) -> KueueCase:
        meta = ObjectMeta(name="probe", uid=UID_PREFIX, creation_timestamp=snapshot.now)
        workload = Workload(metadata=meta, spec=WorkloadSpec(pod_sets=(PodSet(count=count, template=template),)))
        case = KueueCase(index, Job("", workload=workload))
        case.queue = queue
        return case

    def flavors_for(count: int) -> tuple[str, ...]:
        return tuple(sorted(flavors_after_skips(probe(count))))

    def fits(count: int) -> bool:
        found = probe(count).attempt
        return found is not None and found.fits and not any(skipped(probe(count)))

    closed = _why_closed(index, queue, probe(1))
    most = 0 if closed else _most(fits)
    why = closed or _why_not(probe(most + 1), most + 1)
    while True:
        flavors = flavors_for(max(most, 1))
        if is_for_workers(index, queue):
            found = Headroom(most, None, None, flavors, unchecked=(_ON_WORKERS,))
            break
        found = replace(_on_nodes(index, flavored(index, template, flavors), requests), by_quota=most, flavors=flavors)
        found = _in_topology(probe(1), found)
        # Kueue takes the first flavor whose quota holds the job, so fewer pods may land on other nodes.
        if not most or flavors_for(max(found.pods, 1)) == flavors:
            break
        most = bisect_left(range(1, most), True, key=lambda count: flavors_for(count) == flavors)
        why = (
            f"A job of {plural(most + 1, 'such pod')} would get its quota on flavor {listed(flavors)} instead, whose "
            f"nodes have room for only {found.pods:,}.",
            *found.notes,
        )
    gap = unread(snapshot, "free quota", Workload, *((ClusterQueue, Cohort) if queue.parent else ()))
    notes = why * (found.binds == "quota" or not most) + found.notes * (found.binds == "nodes")
    notes += (_NEEDS_THE_FILTER,) * (found.binds == "zones")
    return replace(found, notes=notes, unchecked=_present(gap, *found.unchecked))


def _in_topology(case: KueueCase, found: Headroom) -> Headroom:
    """Kueue admits a job to a flavor with a Topology only if it finds a place for every pod."""
    sized = [Sized(each, 1, found.flavors) for each in case.workload.spec.pod_sets]
    gangs = [] if found.by_nodes is None or provisions_nodes(case, sized) else placings(case, sized)
    if not gangs or found.by_nodes is None:
        return found
    gang = gangs[0].gang
    room = rooms(reserved_usage(case.index), gang)
    most, *by_level = (min(max((room.of[d].pods for d in row), default=0), found.by_nodes) for row in room.at_depth)
    notes = list(found.notes)
    if most < found.by_nodes:
        notes.append(
            f"The nodes have room for {found.by_nodes:,}, but Kueue counts only those in its topology, and not the "
            "places that it has assigned to other jobs."
        )
    if within := [f"{pods:,} in one {level}" for level, pods in zip(gang.levels, by_level, strict=True) if pods < most]:
        notes.append(f"A job that requires a topology level has less room: {listed(within, len(within))}.")
    return replace(found, by_nodes=most, notes=tuple(notes))


def _why_closed(index: Index, queue: Member, case: KueueCase) -> tuple[str, ...]:
    if queue.inactive:
        return (f"{queue.title} admits nothing, because {queue.inactive}.",)
    if queue.queue and queue.queue.strict_fifo and (waiting := line(index, queue)):
        return (say(f"{queue.title} is StrictFIFO, and a new job would wait behind ", waiting[0].mention, "."),)
    return tuple(found.summary for found in waiting_for_pods_ready(case) if isinstance(found, Cause))


def _why_not(case: KueueCase, count: int) -> tuple[str, ...]:
    if case.attempt and case.attempt.victims:
        return (f"A job of {plural(count, 'such pod')} would get its quota only by preempting.",)
    checks = (resource_not_covered, flavor_mismatch, exceeds_max_quota, skipped, quota_short)
    cause = next((found for found in run_checks(checks, case) if isinstance(found, Cause)), None)
    return (say(f"A job of {plural(count, 'such pod')} would wait. ", cause.summary),) if cause else ()


def _in_volcano(index: Index, queue: str, template: PodTemplate, requests: Amounts) -> Headroom:
    shares, now = shares_of(index), index.snapshot.now

    def lacking(count: int) -> list[str]:
        need = scaled(requests, count)
        group = GroupUsage(queue, min_member=count, min_resources=need, created=now)
        refusals = enqueue_refusals(shares.usage, group, now) or allocate_refusals(shares, queue, need, need)
        return list(dict.fromkeys(refusal.resource for refusal in refusals))

    halted = is_halted(shares.usage, queue)
    found = _on_nodes(index, template, requests)
    gaps = [unread(index.snapshot, "the queue's share", Node, Pod, VolcanoPodGroup)]
    if "numa-aware" in shares.tree.settings.plugins:
        gaps.append(Unchecked("headroom does not count the NUMA zones of Volcano's numa-aware plugin"))
    if found.by_zones is not None and found.by_zones != found.by_nodes:
        gaps.append(
            Unchecked("Volcano does not see these NUMA zones, so a kubelet may reject a pod of a smaller job too")
        )
    most = 0 if halted else _most(lambda count: not lacking(count))
    found = replace(found, by_quota=most if most < MOST_COUNTED else None, unchecked=_present(*gaps, *found.unchecked))
    found = replace(found, notes=found.notes * (found.binds == "nodes"))
    if halted:
        note = f"Queue {queue} takes no jobs: it is closed, has children, or its tree is broken."
    elif found.by_quota is not None and (found.binds == "quota" or not most):
        pods = plural(most + 1, "such pod")
        note = (
            f"A job of {pods} would wait: Volcano would not give queue {queue} that much {listed(lacking(most + 1))}."
        )
    else:
        return found
    return replace(found, notes=(note, *found.notes))


def _on_nodes(index: Index, template: PodTemplate, requests: Amounts) -> Headroom:
    if gap := unread(index.snapshot, "room on nodes", Node, Pod) or unmodelled_sharing(index, requests):
        return Headroom(None, None, None, unchecked=(gap,))
    members = claiming(index, Members("", "", template, requests, 1), _classes_behind(index, requests))
    if members.devices and (gap := _device_gap(index, members.devices)):
        return Headroom(None, None, None, unchecked=(gap,))
    funnel = narrow(fleet(index), members)
    slots = {} if funnel.blocked else slots_for(node_usage(index), members, funnel.eligible)
    card_gaps: list[Unchecked | None] = []
    if asks := asks_of(template.spec):
        usage = node_usage(index)
        card_gaps = [unknown_cards(index, usage, slots), *card_limits(index, [members])]
        states = ((node, cards_of(index, usage, node), most) for node, most in slots.items())
        slots = {node: cards.room_for(asks, most) if cards else most for node, cards, most in states}
    zoned = not funnel.eligible.isdisjoint(topologies(index))
    by_zones = sum(_aligned(index, node, template.spec, most) for node, most in slots.items()) if zoned else None
    gap = unread(index.snapshot, "room in NUMA zones", NodeResourceTopology)
    return Headroom(
        None,
        sum(slots.values()),
        by_zones,
        notes=(*_kept_off(index, funnel, members), *Prospects(index, members).room_to_grow()),
        unchecked=_present(gap, *card_gaps),
    )


def _kept_off(index: Index, funnel: Funnel, members: Members) -> Iterator[str]:
    """What keeps the pod off nodes, other than their being full."""
    spec, mended = members.spec, replace(members, requests=funnel.requests)
    for step in funnel.steps:
        refusing = step.before - step.after if step.filter is Filter.TAINTS else NONE
        slots = slots_for(node_usage(index), mended, refusing)
        if slots or (refusing and not step.after):
            nodes = [fleet(index).nodes[name] for name in sorted(slots or refusing)]
            taints = dict.fromkeys(str(untolerated(spec.tolerations, deliberate_taints(node))) for node in nodes)
            room = (
                f" with room for {sum(slots.values()):,} more" if slots else ". None of them has room for it now either"
            )
            noun, keep = ("taints", "keep") if len(taints) > 1 else ("taint", "keeps")
            yield (
                f"The pod does not tolerate the {noun} {listed(list(taints))}, which {keep} it off "
                f"{plural(len(nodes), 'node')}{room}."
            )
        elif not step.after:
            yield f"Of the {plural(len(step.before), 'node')} that it could otherwise use, none {step.filter}."
            return


def _classes_behind(index: Index, requests: Amounts) -> dict[str, tuple[str, ...]]:
    """The device classes for each resource that no node lists, and that Kueue maps classes to or a class serves."""
    mappings = settings_of(index).config.resources.device_class_mappings
    classes: dict[str, tuple[str, ...]] = {resource: (name,) for resource, name in served_resources(index).items()}
    classes |= {each.name: each.device_class_names for each in mappings}
    return {r: classes[r] for r in requests if r in classes and not fleet(index).offering(r, 1)}


def _device_gap(index: Index, need: DeviceNeed) -> Unchecked | None:
    if not need.whole or any(ask.candidates.on_network for ask in need.asks):
        return Unchecked("room on nodes is counted only for whole devices that were read, and that one node has each")
    return unread(index.snapshot, "free devices", ResourceClaim)


def _aligned(index: Index, node: str, spec: PodSpec, most: int) -> int:
    """How many of that many pods the kubelet would take."""
    topology = topologies(index).get(node)
    if topology is None or not topology.zones or not topology.policy.rejects:
        return most
    return admit_in_turn(topology, repeat(demand_of(index, spec), most))[0]


def _most(passes: Callable[[int], bool]) -> int:
    return bisect_left(range(1, MOST_COUNTED + 1), True, key=lambda count: not passes(count))


def _present(*checks: Unchecked | None) -> tuple[Unchecked, ...]:
    return tuple(filter(None, checks))
