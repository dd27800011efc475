"""A Workload for whose pods no block, rack or other domain has room."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, Lesson, Party, Stage
from dashboard.diagnosis.facts import PodsFit
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.nodefit.nodes import emptied_usage, fleet
from dashboard.diagnosis.schedulers.kueue.case import KueueCase, Sized
from dashboard.diagnosis.schedulers.kueue.node_fit import provisions_nodes
from dashboard.diagnosis.schedulers.kueue.quota_checks import victims_by_preemptor
from dashboard.diagnosis.schedulers.kueue.state import idle_usage, usage_of
from dashboard.diagnosis.schedulers.kueue.topology.holders import domain_holders
from dashboard.diagnosis.schedulers.kueue.topology.placing import (
    Placing,
    Turn,
    first_misfit,
    nodes_of_flavor,
    nodes_without_labels,
    placings,
    topology_flavors,
)
from dashboard.diagnosis.schedulers.kueue.topology.usage import job_of, reserved_usage, taken_by
from dashboard.diagnosis.verdict import Cause, Outcome, Outlook, Unchecked
from dashboard.model.core import Node
from dashboard.model.kueue import Workload
from dashboard.model.pod import Pod, PodSpec
from dashboard.model.words import listed, plural
from dashboard.placement.kueue.domains import Mode, fits, most_pods
from dashboard.placement.usage import NodeUsage
from dashboard.quota.kueue.admission import Attempt, attempt
from dashboard.quota.kueue.applicant import without_flavor
from dashboard.quota.kueue.tree import Pair
from dashboard.quota.kueue.usage import Holding, KueueUsage
from dashboard.quota.kueue.victims import candidates

_OTHER_CHOICES = ("TASBalancedPlacement", "TASRespectNodeAffinityPreferred", "TASProfileLeastFreeCapacity")
"""Feature gates under which Kueue picks other domains among those that have room."""


class TopologyFit(PodsFit, frozen=True, kw_only=True):
    level: str
    flavor: str
    pod_set: str = ""
    group: str = ""
    slice_level: str = ""
    slice_size: int = 0


TOPOLOGY_NO_FIT = CauseType(
    code="kueue/topology-no-fit",
    title="No topology domain has room",
    meaning="The pods must be close together, and no rack, block or other domain has room for them all.",
    detected=(
        "Whole pods are counted on each Ready, uncordoned node of the flavor, and summed for each domain in whole "
        "slices, beside the leader of a group. Pod sets are placed in order, each in the tightest domain."
    ),
    fix="Free or add nodes in one domain, ask for a wider level or smaller slices, or make the topology `preferred`.",
    limits="Where the lowest level is not the hostname, a domain's nodes count as one machine, as they do for Kueue.",
    lesson=Lesson.RACKS,
    stage=Stage.QUOTA,
    outlook=None,
    party=Party.PLATFORM,
    facts=TopologyFit,
)


def topology_no_fit(case: KueueCase) -> Iterator[Outcome]:
    if not any(topology_flavors(case, sized) for sized in case.sized) or is_placed_later(case):
        return
    if unchecked := unread(case.snapshot, "topology fit", Node) or unmodelled_request(case, case.sized):
        yield unchecked
        return
    gangs = smallest_placings(case, case.sized)
    victims = victims_by_preemptor(case.index).get(case.workload.uid, ())
    usage = reserved_usage(case.index).changed(remove=taken_by(case.index, victims))
    failed = first_misfit(usage, gangs)
    if gangs[1:] and not (failed and failed.placing is gangs[0]) and (other := unmodelled_choice(case)):
        yield other
    elif failed and not _fits_another_flavor(case, failed, usage_of(case.index), usage):
        yield _no_fit(case, gangs, failed)
    elif unchecked := unread(case.snapshot, "topology fit", Pod, Workload):
        yield unchecked
    elif case.settings.gates.get("SchedulerLibraryIntegration"):
        yield Unchecked("Kueue applies kube-scheduler's own filters to its topology, which queuelens does not model")


def smallest_placings(case: KueueCase, pod_sets: Sequence[Sized]) -> list[Placing]:
    """Under partial admission, Kueue shrinks a job to fit a domain as it does to fit its quota."""
    least = {ask.name: ask.min_count for ask in case.applicant.asks} if case.applicant else {}
    counts = {} if case.workload.reserved else least
    return placings(case, [structs.replace(s, count=counts.get(s.pod_set.name, s.count)) for s in pod_sets])


def unmodelled_request(case: KueueCase, pod_sets: Sequence[Sized]) -> Unchecked | None:
    flavors_of_group: dict[str, set[tuple[str, ...]]] = {}
    for sized in pod_sets:
        flavors, request = topology_flavors(case, sized), sized.pod_set.topology_request
        if flavors[1:]:
            return Unchecked(f"its pod set {sized.pod_set.name} would get two flavors with a Topology")
        if request and any(layer.size <= 0 for layer in request.layers):
            return Unchecked("it asks for topology slices, and their size is not in the input")
        if request and request.pod_set_group_name:
            flavors_of_group.setdefault(request.pod_set_group_name, set()).add(tuple(each.name for each in flavors))
    if any(len(flavors) > 1 for flavors in flavors_of_group.values()):
        return Unchecked("Kueue picks one flavor for a whole pod set group, and alone its pod sets would get two")
    if case.workload.replaces:
        return Unchecked("it resizes a running job within a topology, which queuelens does not model")
    return None


def unmodelled_choice(case: KueueCase) -> Unchecked | None:
    """Which of the domains with room a gang gets matters only to those that are placed after it."""
    gates = [gate for gate in _OTHER_CHOICES if case.settings.gates.get(gate)]
    if not gates and case.settings.since(11):
        return None
    under = f"the feature gate {gates[0]}" if gates else "Kueue before 0.11"
    return Unchecked(f"where one pod set goes decides the room for the next, and that is not modelled under {under}")


def pairs_of(found: Attempt, gangs: Sequence[Placing]) -> frozenset[Pair]:
    """The quota whose holders Kueue may preempt to clear a domain for these gangs."""
    names = [sized.pod_set.name for each in gangs for sized in (each.workers, each.leader) if sized]
    return frozenset(Pair(flavor, r) for name in names for r, flavor in found.flavors.get(name, {}).items())


def is_placed_later(case: KueueCase) -> bool:
    """Kueue gives a job its domains only once an admission check has got it new nodes."""
    checks = case.workload.status.admission_checks
    provisioned = case.workload.awaits_topology and all(check.state == "Ready" for check in checks)
    return not provisioned and (case.workload.reserved or provisions_nodes(case))


def _fits_another_flavor(case: KueueCase, failed: Turn | None, quota: KueueUsage, usage: NodeUsage) -> bool:
    """Kueue's next attempt starts from the next flavor."""
    applicant = None if case.workload.reserved else case.applicant
    while applicant and failed:
        names = [sized.pod_set.name for sized in (failed.placing.workers, failed.placing.leader) if sized]
        applicant = without_flavor(applicant, names, failed.placing.flavor.name)
        found = attempt(case.settings, quota, applicant)
        if not found.fits:
            break
        failed = first_misfit(usage, smallest_placings(case, case.sized_as(found.flavors, found.counts)))
    return failed is None


def _no_fit(case: KueueCase, gangs: Sequence[Placing], failed: Turn) -> Cause:
    index, placing, gang = case.index, failed.placing, failed.placing.gang
    fit = 0 if placing.flaw else most_pods(failed.usage, gang)
    never = first_misfit(emptied_usage(index), gangs)
    idle = idle_usage(index, case.queue.root) if case.queue else KueueUsage()
    in_time = _fits_another_flavor(case, never, idle, emptied_usage(index))
    layers = placing.request.layers
    return TOPOLOGY_NO_FIT(
        TopologyFit(
            level=placing.request.required or gang.levels[0],
            pods_needed=gang.count,
            pods_fit=fit,
            flavor=placing.flavor.name,
            pod_set=placing.name if case.sized[1:] else "",
            group=placing.request.pod_set_group_name if placing.leader else "",
            slice_level=layers[0].topology if layers else "",
            slice_size=layers[0].size if layers else 0,
        ),
        _summary(case, gangs, placing, fit),
        blockers=domain_holders(case, failed),
        outlook=Outlook.WAITING if in_time else Outlook.STUCK,
        root=placing.flavor.ref,
        notes=(
            *_on_the_request(failed),
            *(["Another of its flavors would hold it once other jobs end."] if never and in_time else []),
            *(() if never else _on_preemption(case, gangs)),
            *left_out(index, placing),
            *_on_its_eviction(case.workload),
        ),
    )


def _summary(case: KueueCase, gangs: Sequence[Placing], placing: Placing, fit: int) -> str:
    request = placing.request
    pods = f"Its {plural(placing.gang.count, 'pod')}" + (f" of {placing.name}" if case.sized[1:] else "")
    if placing.flaw:
        return f"{pods} can never be placed, because {placing.flaw}."
    if placing.leader:
        pods += f" and their leader, the pod of {placing.leader.pod_set.name},"
    earlier = [each.name for each in gangs[: gangs.index(placing)]]
    after = f"once {listed(earlier)} {'is' if len(earlier) == 1 else 'are'} placed " if earlier else ""
    has = "the best one has" if request.required else "the nodes have"
    room = (f"only {fit}" if fit else "none") + (" beside the leader" if placing.leader else "")
    return f"{pods} {placing.rule}, and {after}{has} room for {room} on flavor {placing.flavor.name}."


def _on_the_request(failed: Turn) -> Iterator[str]:
    gang = failed.placing.gang
    loose = structs.replace(gang, mode=Mode.PREFERRED)
    if gang.mode is Mode.REQUIRED and not failed.placing.flaw and fits(failed.usage, loose):
        anywhere = most_pods(failed.usage, loose)
        yield f"Over all domains there is room for {anywhere}, so a preferred topology would fit."
    if failed.placing.leader or gang.slice.size > 1:
        yield "Kueue's own message counts slices and leaves out a leader, so its figures may differ."


def left_out(index: Index, placing: Placing) -> Iterator[str]:
    """The flavor's nodes that Kueue does not count for these pods."""
    gang, nodes = placing.gang, nodes_of_flavor(index, placing.flavor.name)
    if len(nodes) == len(gang.nodes):
        return
    for key, lacking in nodes_without_labels(index, placing.flavor.name, gang.levels).items():
        yield f"Kueue ignores {listed(lacking)}, for lack of the label {key}."
        nodes -= set(lacking)
    working = nodes & fleet(index).in_service(PodSpec())
    if down := sorted(nodes - working):
        yield f"Kueue ignores {listed(down)}, as it does every node that is cordoned or not Ready."
    if unsuited := sorted(working - gang.nodes):
        yield f"The pods' node selector, affinity or tolerations rule out {listed(unsuited)}."


def _on_preemption(case: KueueCase, gangs: Sequence[Placing]) -> Iterator[str]:
    """Kueue preempts to clear a domain even while quota is free, but only if that is enough."""
    applicant = None if case.workload.reserved else case.applicant
    if applicant is None or case.attempt is None:
        return
    pairs = pairs_of(case.attempt, gangs)
    if not (victims := candidates(case.settings, usage_of(case.index), applicant, pairs)):
        return
    if first_misfit(_without(case.index, victims), gangs):
        yield (
            f"It may preempt {plural(len(victims), 'job')}, but that would not clear a domain, so Kueue preempts none."
        )
    else:
        yield "Preempting jobs would clear a domain, so Kueue may do that when it next tries this one."


@per_index
def _without(index: Index, victims: frozenset[Holding]) -> NodeUsage:
    return reserved_usage(index).changed(remove=taken_by(index, (job_of(index, each.workload) for each in victims)))


def _on_its_eviction(workload: Workload) -> Iterator[str]:
    if any(each.reason.startswith("NodeFailures") for each in workload.conditions):
        yield "It ran before: Kueue evicted it when a node failed and could not be replaced."
