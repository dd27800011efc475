"""A pending Workload as its queue sees it: what each pod set needs, and the flavors that would take it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dashboard.model.kueue import PodSet, ResourceFlavor, ResourceGroup, Topology
from dashboard.model.pod import PodSpec
from dashboard.model.quantity import Amounts
from dashboard.model.snapshot import Snapshot
from dashboard.placement.matching import untolerated
from dashboard.quota.kueue.activity import flavor_names
from dashboard.quota.kueue.releases import OWN_LABEL_KEYS
from dashboard.quota.kueue.settings import KueueSettings
from dashboard.quota.kueue.tree import Member, Pair


class Rejection(Struct, frozen=True):
    flavor: str
    test: Literal["key", "taint", "level"]
    subject: str
    """The label key, taint key or topology level that fails."""
    clause: str
    """Follows the flavor's name."""


class Want(Struct, frozen=True):
    """What one pod needs from one resource group. All of it comes from one flavor."""

    group: int
    amounts: tuple[tuple[str, int], ...]
    flavors: tuple[str, ...]
    """The eligible ones, in the queue's order."""
    rejections: tuple[Rejection, ...]


class Ask(Struct, frozen=True):
    """One pod set."""

    name: str
    count: int
    min_count: int
    wants: tuple[Want, ...]
    uncovered: tuple[tuple[str, int], ...]


class Applicant(Struct, frozen=True, cache_hash=True):
    """Hashable, so that equal Workloads share one answer."""

    queue: Member
    priority: int
    queued: datetime | None
    """Only where the queue's preemption policy looks at it."""
    asks: tuple[Ask, ...]
    held: tuple[tuple[Pair, int], ...] = ()
    """What an elastic job has already. Its `asks` come on top of that, so no wait frees it for them."""


def without_flavor(applicant: Applicant, pod_sets: Collection[str], flavor: str) -> Applicant:
    """As if these pod sets could not use the flavor."""

    def narrowed(ask: Ask) -> Ask:
        wants = (replace(want, flavors=tuple(name for name in want.flavors if name != flavor)) for want in ask.wants)
        return replace(ask, wants=tuple(wants))

    return replace(applicant, asks=tuple(narrowed(ask) if ask.name in pod_sets else ask for ask in applicant.asks))


def on_flavors(applicant: Applicant, flavors: Mapping[str, Mapping[str, str]]) -> Applicant:
    """Held to the flavors that an attempt gave it, by pod set and resource."""

    def held(ask: Ask) -> Ask:
        return replace(ask, wants=tuple(replace(w, flavors=(flavors[ask.name][w.amounts[0][0]],)) for w in ask.wants))

    return replace(applicant, asks=tuple(map(held, applicant.asks)))


def ask_of(
    snapshot: Snapshot, settings: KueueSettings, queue: Member, pod_set: PodSet, request: Amounts, count: int
) -> Ask:
    groups = queue.queue.spec.resource_groups if queue.queue else ()
    uncovered = dict(request) if count else {}
    if count and any("pods" in group.covered_resources for group in groups):
        uncovered["pods"] = 1
    wants = []
    for place, group in enumerate(groups):
        if covered := tuple((name, uncovered.pop(name)) for name in group.covered_resources if name in uncovered):
            rejections = tuple(_rejections(snapshot, settings, queue, group, pod_set))
            rejected = {rejection.flavor for rejection in rejections}
            wants.append(
                Want(place, covered, tuple(f.name for f in group.flavors if f.name not in rejected), rejections)
            )
    if settings.config.resources.quota_check_strategy == "IgnoreUndeclared":
        uncovered = {}
    shrinks = pod_set.min_count is not None and settings.gates["PartialAdmission"]
    least = max(1, pod_set.min_count or 0) if shrinks else count
    return Ask(pod_set.name, count, min(least, count), tuple(wants), tuple(sorted(uncovered.items())))


def _rejections(
    snapshot: Snapshot, settings: KueueSettings, queue: Member, group: ResourceGroup, pod_set: PodSet
) -> Iterable[Rejection]:
    """Mirrors Kueue v0.19.2 `checkFlavorForPodSets`. Real Nodes play no part."""
    spec = pod_set.template.spec
    flavors = [flavor for each in group.flavors if (flavor := snapshot.get(ResourceFlavor, each.name))]
    all_keys = () if settings.has(OWN_LABEL_KEYS) else {key for flavor in flavors for key in flavor.spec.node_labels}
    for flavor in flavors:
        labels = flavor.spec.node_labels
        tolerations = (*spec.tolerations, *(flavor.spec.tolerations if settings.since(9) else ()))
        if key := _failing_key(spec, labels, all_keys or labels):
            has = f"has {key}={labels[key]}" if key in labels else f"has no label {key}"
            wanted = f"but the job asks for {key}={spec.node_selector.get(key)}"
            if spec.node_selector.get(key) in (None, labels.get(key)):
                wanted = "which the job's node affinity rules out"
            yield Rejection(flavor.name, "key", key, f"{has}, {wanted}")
        elif taint := untolerated(tolerations, flavor.spec.node_taints):
            yield Rejection(flavor.name, "taint", taint.key, f"has the taint {taint}, which the job does not tolerate")
        elif settings.gates["TopologyAwareScheduling"] and (
            rejection := _topology_rejection(snapshot, queue, group, pod_set, flavor)
        ):
            yield rejection


def _failing_key(spec: PodSpec, labels: Mapping[str, str], keys: Collection[str]) -> str:
    """Mirrors Kueue v0.19.2 `flavorSelector`: what the pod says of other keys is left to kube-scheduler."""
    for key, value in spec.node_selector.items():
        if key in keys and labels.get(key) != value:
            return key
    required = spec.affinity.node_affinity.required
    failing = [
        next((e.key for e in term.match_expressions if e.key in keys and not e.matches(labels)), "")
        for term in (required.node_selector_terms if required else ())
    ]
    return failing[0] if failing and all(failing) else ""


def _topology_rejection(
    snapshot: Snapshot, queue: Member, group: ResourceGroup, pod_set: PodSet, flavor: ResourceFlavor
) -> Rejection | None:
    """Mirrors Kueue v0.19.2 `checkPodSetAndFlavorMatchForTAS`."""
    request, name = pod_set.topology_request, flavor.spec.topology_name
    if request is None or not request.explicit:
        if name and not _all_have_topology(snapshot, flavor_names(queue.queue) if queue.queue else ()):
            return Rejection(flavor.name, "level", "", "takes only jobs that ask for a topology, and this one does not")
        return None
    if not name:
        asked = {
            resource for c in pod_set.template.spec.containers for resource in c.resources.requests | c.resources.limits
        }
        if asked.isdisjoint(group.covered_resources):
            return None
        return Rejection(flavor.name, "level", request.level, "has no Topology, but the job asks for one")
    topology = snapshot.get(Topology, name)
    for level in request.levels:
        if topology and level not in topology.levels:
            clause = f"has no topology level {level} (Topology {name} has {', '.join(topology.levels)})"
            return Rejection(flavor.name, "level", level, clause)
    return None


def _all_have_topology(snapshot: Snapshot, names: Sequence[str]) -> bool:
    return all(flavor.spec.topology_name for name in names if (flavor := snapshot.get(ResourceFlavor, name)))
