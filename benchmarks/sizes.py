"""The clusters that are measured."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Size:
    nodes: int
    queues: int
    workloads: int
    """A fifth are pending."""
    pods: int
    queues_per_cohort: int = 10
    fair_sharing: bool = False
    """And every queue may reclaim from any other."""
    backlog: int = 0
    """Further jobs that all wait in one queue."""
    giant_gang: int = 0
    """The pods of one further gang that does not fit."""
    odd_gangs: int = 0
    """Further gangs, each of which fails on the nodes in its own way."""
    claimed_devices: int = 0
    """Running pods that each hold a device through a resource claim."""


_LARGE = Size(1300, 1000, 10_000, 50_000)

HARD_SHAPES = {
    "one-cohort": replace(_LARGE, queues=1112, queues_per_cohort=1001),
    "one-fair-cohort": replace(_LARGE, queues=1112, queues_per_cohort=1001, fair_sharing=True),
    "one-backlog": replace(_LARGE, backlog=5000),
    "giant-gang": replace(_LARGE, giant_gang=4000),
    "odd-gangs": replace(_LARGE, odd_gangs=500),
    "devices": replace(_LARGE, claimed_devices=10_000),
}
SIZES = {
    "tenth": Size(130, 100, 1000, 5000),
    "typical": Size(260, 200, 2000, 10_000),
    "large": _LARGE,
    "limit": Size(5000, 2000, 50_000, 150_000),
    **HARD_SHAPES,
}
