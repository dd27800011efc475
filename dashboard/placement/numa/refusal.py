"""Why no zone takes a pod. The scheduler's and the kubelet's messages name neither the resource nor the zone."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from dashboard.model.quantity import Amounts
from dashboard.placement.numa.demand import Unit


class Refusal(Struct, frozen=True):
    unit: Unit
    short: Mapping[str, Amounts]
    """For each zone by name, what it has of each resource that it has too little of."""
    unlisted: str = ""
    """CPU, memory or huge pages that the unit asks for and no zone lists."""


class Miss(Struct, frozen=True):
    """The zone that comes nearest to holding a unit, and the resource that stops it."""

    node: str
    zone: str
    resource: str
    refusal: Refusal

    @property
    def request(self) -> int:
        return self.refusal.unit.requests[self.resource]

    @property
    def has(self) -> int:
        return self.refusal.short[self.zone][self.resource]

    @property
    def holds_the_rest(self) -> bool:
        return len(self.refusal.short[self.zone]) == 1

    @property
    def largest_fit(self) -> Amounts:
        """The unit, cut down to what this zone has."""
        return {**self.refusal.unit.requests, **self.refusal.short[self.zone]}


def nearest_miss(refusals: Iterable[tuple[str, Refusal]]) -> Miss | None:
    """Over nodes by name. A zone that lacks one resource is nearer than one that lacks two; then the share decides."""
    misses = (
        Miss(node, zone, min(short, key=lambda r: (short[r] / refusal.unit.requests[r], r)), refusal)
        for node, refusal in refusals
        for zone, short in refusal.short.items()
        if short
    )
    return max(misses, key=lambda miss: (miss.holds_the_rest, miss.has / miss.request), default=None)
