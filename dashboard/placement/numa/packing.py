"""Several pods on one node: each passes the scheduler's filter, and then uses up the zone that the kubelet picks."""

from collections.abc import Iterable
from enum import StrEnum

from dashboard.placement.numa.demand import NumaDemand
from dashboard.placement.numa.filter import filter_refusal, is_filtered, overreserved
from dashboard.placement.numa.kubelet import admit
from dashboard.placement.numa.refusal import Refusal
from dashboard.placement.numa.topology import Free, NodeTopology


class Cache(StrEnum):
    """What the plugin does about pods that it has placed and the exporter has not yet counted."""

    OFF = "off"
    OVERRESERVE = "cacheResyncPeriodSeconds"
    DISCARD = "discardReservedNodes"


def place(topology: NodeTopology, demand: NumaDemand, free: Free) -> Free | Refusal:
    """The zones once one more pod runs. A node that the scheduler does not filter keeps no pod pending."""
    if not is_filtered(topology, demand):
        return free
    admission = filter_refusal(topology, demand, free) or admit(topology, demand, free)
    return admission if isinstance(admission, Refusal) else admission.free


def reserve(topology: NodeTopology, demand: NumaDemand, free: Free) -> Free | Refusal:
    """The zones as the over-reserving cache sees them once one more member waits for its gang."""
    return filter_refusal(topology, demand, free) or overreserved(demand, free)


def fill(topology: NodeTopology, demands: Iterable[NumaDemand], cache: Cache) -> Free | Refusal:
    """The zones after all the pods, in this order; or why the first that does not fit is refused."""
    step = reserve if cache is Cache.OVERRESERVE else place
    free = topology.available
    for demand in demands:
        left = step(topology, demand, free)
        if isinstance(left, Refusal):
            return left
        free = left
    return free
