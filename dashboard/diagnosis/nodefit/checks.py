"""The checks of node fit, in order. Every scheduler shares them."""

from collections.abc import Iterator

from dashboard.diagnosis.checks import run_checks
from dashboard.diagnosis.nodefit.eligibility import narrowing, volumes
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.shortage import room
from dashboard.diagnosis.verdict import Outcome


def node_checks(fit: NodeFit) -> Iterator[Outcome]:
    return run_checks((volumes, narrowing, room), fit)
