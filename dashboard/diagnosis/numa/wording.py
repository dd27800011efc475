"""Pod shapes, zones and refusals as parts of sentences."""

from dashboard.model.quantity import Amounts
from dashboard.model.words import human, is_gpu, listed, number
from dashboard.placement.numa.demand import Part, Unit
from dashboard.placement.numa.refusal import Miss, Refusal
from dashboard.placement.numa.topology import Free, NodeTopology, in_reading_order


def shape(amounts: Amounts) -> str:
    """`8 CPUs, 16 GiB of memory and 2 GPUs`."""
    return listed([human(resource, amounts[resource]) for resource in in_reading_order(amounts)], most=len(amounts))


def subject(unit: Unit) -> str:
    return "a pod" if unit.part is Part.POD else f"{unit.part} {unit.name}".rstrip()


def zone_by_zone(refusal: Refusal) -> str:
    """`node-0 and node-1 each have 4 of the 16 CPUs; node-2 has no GPU`."""
    if refusal.unlisted:
        return f"no NUMA zone lists {refusal.unlisted}"
    alike: dict[str, list[str]] = {}
    for zone, short in refusal.short.items():
        if short:
            parts = [share(r, short[r], refusal.unit.requests[r]) for r in in_reading_order(short)]
            alike.setdefault(listed(parts, most=len(parts)), []).append(zone)
    return "; ".join(
        f"{listed(zones, most=4)} {'each have' if len(zones) > 1 else 'has'} {has}" for has, zones in alike.items()
    )


def share(resource: str, has: int, asked: int) -> str:
    return f"{number(resource, has)} of the {human(resource, asked)}" if has else f"no {noun(resource)}"


def noun(resource: str) -> str:
    return "GPU" if is_gpu(resource) else "CPU" if resource == "cpu" else resource


def crowded_out(miss: Miss, topology: NodeTopology, free: Free) -> str:
    """Under container scope, the zone may have had enough before the pod's earlier containers took theirs."""
    before = next(has for zone, has in zip(topology.zones, free, strict=True) if zone.name == miss.zone)
    return " after the containers before it" if before.get(miss.resource, 0) > miss.has else ""


def best_zone(miss: Miss) -> str:
    """Says so where another zone has more of the resource, but lacks something else that the pod needs."""
    elsewhere = any(short.get(miss.resource, miss.request) > miss.has for short in miss.refusal.short.values())
    return "the best NUMA zone" + " with all else that it needs" * bool(elsewhere and miss.holds_the_rest)


def largest_fit(miss: Miss) -> str:
    """A sentence, or nothing where the zone has none at all of something."""
    if not all(miss.largest_fit.values()):
        return ""
    unit = miss.refusal.unit.part
    return f"The largest {unit} like it that fits has {shape(miss.largest_fit)} ({miss.zone} of {miss.node})."


def needs(miss: Miss) -> str:
    """The start of a sentence: `A pod needs 8 CPUs in one NUMA zone`."""
    who = subject(miss.refusal.unit)
    return f"{who[0].upper()}{who[1:]} needs {human(miss.resource, miss.request)} in one NUMA zone"
