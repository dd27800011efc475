"""What the packer is asked, and what it answers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct

from dashboard.placement.fleet import Nodes
from dashboard.placement.requests import Members
from dashboard.placement.usage import Occupant

Holds = Callable[[str, Sequence[Members]], bool]
"""A further test of one node with the pods to put on it, one entry for each pod, in the order of the demands.

Pods that it refuses must stay refused when more are added.
"""

Counts = Sequence[Mapping[str, int]]
"""For each demand, how many of its pods go on each node."""


class Demand(Struct, frozen=True):
    members: Members
    nodes: Nodes
    """Those that the pods may use."""

    def within(self, nodes: Nodes) -> "Demand":
        return Demand(self.members, self.nodes & nodes)


@dataclass(frozen=True, slots=True)
class Packing:
    needed: int
    fit: int
    """The most pods for which a placement was found."""
    at_most: int
    """No placement holds more. Above `fit` only where the search was given up."""
    placement: Mapping[Members, Mapping[str, int]]
    """How many pods of each shape go on each node; `fit` in all."""

    @property
    def fits(self) -> bool:
        return self.fit == self.needed

    @property
    def impossible(self) -> bool:
        """Neither this nor `fits` holds where the packer cannot tell."""
        return self.at_most < self.needed

    @property
    def sure(self) -> bool:
        """`fit` is the most there can be."""
        return self.fit == self.at_most

    @property
    def sure_fit(self) -> int | None:
        return self.fit if self.sure else None

    def occupants(self) -> Iterator[Occupant]:
        for members, nodes in self.placement.items():
            for node, count in nodes.items():
                for _ in range(count):
                    yield Occupant(node, members.namespace, members.labels, members.spec, members.requests)


def placed(counts: Counts) -> int:
    return sum(sum(nodes.values()) for nodes in counts)
