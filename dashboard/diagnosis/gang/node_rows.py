"""The checks of node fit, in order. Kueue's, Volcano's and the gang ladder all use them."""

from collections.abc import Iterator

from dashboard.diagnosis.gang.eligibility import narrowing, volumes
from dashboard.diagnosis.gang.fit import NodeFit
from dashboard.diagnosis.gang.shortage import room
from dashboard.diagnosis.ladder import climb
from dashboard.diagnosis.verdict import Outcome

__all__ = ["narrowing", "node_rows", "room", "volumes"]


def node_rows(fit: NodeFit) -> Iterator[Outcome]:
    return climb((volumes, narrowing, room), fit)
