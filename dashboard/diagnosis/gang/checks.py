"""The checks on a gang's own pods, in order, for the schedulers that have no rules of their own about them."""

from collections.abc import Iterator

from dashboard.diagnosis.gang.members import still_to_bind
from dashboard.diagnosis.gang.missing_pods import members_missing
from dashboard.diagnosis.gang.pods import pod_group_missing, pods_not_starting, scheduling_gated
from dashboard.diagnosis.gang.resource_quota import resource_quota
from dashboard.diagnosis.gang.scheduler import scheduler_absent
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.numa.rejected import kubelet_rejected
from dashboard.diagnosis.verdict import Outcome, Unchecked

_CHECKS = (
    pod_group_missing,
    kubelet_rejected,
    scheduler_absent,
    resource_quota,
    members_missing,
    scheduling_gated,
    pods_not_starting,
)


def pod_checks(fit: NodeFit) -> Iterator[Outcome]:
    for check in _CHECKS:
        yield from check(fit.index, fit.job)
    if not fit.members and still_to_bind(fit.job):
        yield Unchecked("no pod or template shows what its members request")
