"""Pod shapes, zones and refusals as parts of sentences."""

from dashboard.model.quantity import Amounts
from dashboard.model.words import human, listed, number
from dashboard.placement.numa.demand import Part, Unit
from dashboard.placement.numa.refusal import Miss, Refusal
from dashboard.placement.numa.topology import in_reading_order


def shape(amounts: Amounts) -> str:
    """`8 CPUs, 16 GiB of memory and 2 GPUs`."""
    return listed([human(resource, amounts[resource]) for resource in in_reading_order(amounts)], most=len(amounts))


def subject(unit: Unit) -> str:
    return "a pod" if unit.part is Part.POD else f"{unit.part} {unit.name}".rstrip()


def zone_by_zone(refusal: Refusal) -> str:
    """`node-0 has 4 of the 16 CPUs; node-1 has 0 of the 2 GPUs`."""
    if refusal.unlisted:
        return f"no zone lists {refusal.unlisted}"
    asked = refusal.unit.requests
    return "; ".join(
        f"{zone} has " + listed([f"{number(r, short[r])} of the {human(r, asked[r])}" for r in in_reading_order(short)])
        for zone, short in refusal.short.items()
        if short
    )


def best_zone(miss: Miss) -> str:
    """Says so where another zone has more of the resource, but lacks something else that the pod needs."""
    elsewhere = any(short.get(miss.resource, miss.request) > miss.has for short in miss.refusal.short.values())
    return "the best zone that has the rest of its request" if elsewhere and miss.holds_the_rest else "the best zone"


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
