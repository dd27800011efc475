"""The kubelet's step: which zone does the pod get? Mirrors Kubernetes v1.30.12 `topologymanager/policy*.go`.

How full a zone is plays no part: of the sets of zones that will do, the narrowest wins, and then the lowest ids.
"""

import heapq
from collections.abc import Iterable

from msgspec import Struct

from dashboard.model.quantity import Amounts
from dashboard.placement.numa.demand import NumaDemand, Part, Unit
from dashboard.placement.numa.refusal import Refusal
from dashboard.placement.numa.topology import Free, NodeTopology, Policy, Scope


class Choice(Struct, frozen=True):
    unit: Unit
    zones: tuple[str, ...]
    preferred: bool
    """As few zones as the unit could ever have on this machine. Otherwise they are only where it finds room."""


class KubeletAdmission(Struct, frozen=True):
    choices: tuple[Choice, ...]
    """Empty where nothing is pinned, or the policy is `none` and each manager allocates by itself."""
    free: Free
    """What the zones have left."""


def admit(topology: NodeTopology, demand: NumaDemand, free: Free) -> KubeletAdmission | Refusal:
    """A Refusal is a pod that fails with `TopologyAffinityError`."""
    choices = []
    for unit in (demand.pinned,) if topology.scope is Scope.POD else demand.pinned_containers:
        needs = {resource: amount for resource, amount in unit.requests.items() if resource in topology.resources}
        if not needs:
            continue
        preferred = _preferred(topology, needs, free)
        if preferred is None and topology.policy.rejects:
            short = ({r: max(zone.get(r, 0), 0) for r, n in needs.items() if zone.get(r, 0) < n} for zone in free)
            return Refusal(unit, {zone.name: lacks for zone, lacks in zip(topology.zones, short, strict=True)})
        chosen = preferred or _narrowest(needs, free)
        choices.append(Choice(unit, tuple(topology.zones[i].name for i in chosen), preferred is not None))
        if unit.part is not Part.INIT:
            free = _taken(needs, chosen, free)
    return KubeletAdmission(() if topology.policy is Policy.NONE else tuple(choices), free)


def admit_in_turn(topology: NodeTopology, demands: Iterable[NumaDemand]) -> tuple[int, Free]:
    """How many of these pods the kubelet takes before it rejects one, and what the zones then have left."""
    taken, free = 0, topology.available
    for demand in demands:
        if isinstance(admission := admit(topology, demand, free), Refusal):
            break
        taken, free = taken + 1, admission.free
    return taken, free


def fewest_zones(topology: NodeTopology, resource: str, amount: int) -> int:
    """How many zones the amount needs on the idle machine. The CPU manager counts reserved CPUs in, too."""
    sizes = [(zone.capacity if resource == "cpu" else zone.allocatable).get(resource, 0) for zone in topology.zones]
    sizes.sort(reverse=True)
    return next((width for width in range(1, len(sizes)) if sum(sizes[:width]) >= amount), len(sizes))


def _preferred(topology: NodeTopology, needs: Amounts, free: Free) -> tuple[int, ...] | None:
    if topology.policy is Policy.SINGLE_NUMA_NODE:
        return next(((i,) for i, zone in enumerate(free) if all(zone.get(r, 0) >= n for r, n in needs.items())), None)
    # A merged hint is preferred only if every resource prefers the same set.
    widths = {fewest_zones(topology, resource, amount) for resource, amount in needs.items()}
    return _lowest_set(needs, free, widths.pop()) if len(widths) == 1 else None


def _narrowest(needs: Amounts, free: Free) -> tuple[int, ...]:
    sets = (_lowest_set(needs, free, width) for width in range(1, len(free)))
    return next(filter(None, sets), tuple(range(len(free))))


def _lowest_set(needs: Amounts, free: Free, width: int) -> tuple[int, ...] | None:
    """The `width` zones with the smallest bit mask that hold the needs between them."""
    if any(sum(heapq.nlargest(width, (zone.get(r, 0) for zone in free))) < n for r, n in needs.items()):
        return None
    if width == 0:
        return ()
    for highest in range(width - 1, len(free)):
        rest = {resource: amount - free[highest].get(resource, 0) for resource, amount in needs.items()}
        if (lower := _lowest_set(rest, free[:highest], width - 1)) is not None:
            return (*lower, highest)
    return None


def _taken(needs: Amounts, chosen: tuple[int, ...], free: Free) -> Free:
    left = list(free)
    owed = dict(needs)
    for i in chosen:
        taken = {resource: min(has, owed.get(resource, 0)) for resource, has in left[i].items()}
        left[i] = {resource: has - taken[resource] for resource, has in left[i].items()}
        owed = {resource: amount - taken.get(resource, 0) for resource, amount in owed.items()}
    return tuple(left)
