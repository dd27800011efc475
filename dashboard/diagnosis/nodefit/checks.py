"""The checks of node fit, in order. Every scheduler shares them."""

from collections.abc import Iterator

from dashboard.diagnosis.checks import run_checks
from dashboard.diagnosis.nodefit.devices.checks import device_claims
from dashboard.diagnosis.nodefit.eligibility import narrowing, volumes
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.shortage import room
from dashboard.diagnosis.verdict import Outcome, Unchecked


def node_checks(fit: NodeFit) -> Iterator[Outcome]:
    return run_checks((device_claims, volumes, narrowing, room, _own_claim_rules), fit)


def _own_claim_rules(fit: NodeFit) -> Iterator[Outcome]:
    """These schedulers pick devices with kube-scheduler's code, but under switches and quotas of their own."""
    if any(members.devices for members in fit.members):
        yield Unchecked("its scheduler's own settings and quotas for resource claims are not modelled")
