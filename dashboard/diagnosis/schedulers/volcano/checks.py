"""Why Volcano has not started a job. Volcano's own message is nearly the same for every cause."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from dashboard.diagnosis.checks import Check, run_checks, unread
from dashboard.diagnosis.gang.pods import pods_not_starting
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.numa.rejected import kubelet_rejected
from dashboard.diagnosis.schedulers.volcano import control_checks, member_checks, placing, quota_checks, room_checks
from dashboard.diagnosis.schedulers.volcano.case import VolcanoCase
from dashboard.diagnosis.schedulers.volcano.resource_claims import claims_ignored
from dashboard.diagnosis.verdict import Cause, Outcome, Unchecked
from dashboard.model.core import ConfigMap, Node, ResourceQuota
from dashboard.model.pod import Pod
from dashboard.model.volcano import SCHEDULER_NAME, Numatopology, VolcanoPodGroup, VolcanoQueue
from dashboard.model.words import human, listed
from dashboard.quota.volcano.settings import PLUGINS
from dashboard.quota.volcano.tree import ROOT

_CAN_REFUSE = ("extender", "nodegroup", "tdm", "usage")
"""Plugins that can turn a job or a node down, and are not modelled."""


def in_order(index: Index, job: Job) -> Iterator[Outcome]:
    case = VolcanoCase(index, job)
    yield from kubelet_rejected(index, job)
    if case.minimum_is_bound:
        yield from pods_not_starting(index, job)
        return
    passed = True
    for outcome in _run_checks(_CHECKS, case):
        passed = passed and not isinstance(outcome, Cause)
        yield outcome
    if passed:
        yield from member_checks.allocation_gate_kept(case)


def ahead(fit: NodeFit) -> Iterator[Outcome]:
    return _run_checks(
        (check for check in _CHECKS if check not in _ABOUT_ITS_PODS), VolcanoCase(fit.index, fit.job, fit)
    )


def _run_checks(checks: Iterable[Check[VolcanoCase]], case: VolcanoCase) -> Iterator[Outcome]:
    explained = False
    for outcome in run_checks(checks, case):
        explained = explained or isinstance(outcome, Cause)
        yield _with_assumptions(case, outcome) if isinstance(outcome, Cause) else outcome
    for refusal in () if explained else case.refusals[:1]:
        lacking = human(refusal.resource, refusal.short_by)
        yield Unchecked(f"Volcano's {refusal.plugin} gate refuses it for lack of {lacking}, and no check says why")


def _with_assumptions(case: VolcanoCase, cause: Cause) -> Cause:
    notes = list(case.settings.notes) if cause.code.startswith("volcano/") and cause.needs else []
    if cause.needs and not case.members:
        notes.append("No pod or template is at hand, so this goes by the minResources that its PodGroup declares.")
    return replace(cause, notes=(*cause.notes, *notes)) if notes else cause


def _unread(case: VolcanoCase) -> Iterator[Outcome]:
    snapshot = case.index.snapshot
    if case.path and (gap := unread(snapshot, "its Volcano queue's share", Node, Pod, VolcanoPodGroup)):
        yield gap
    if case.settings.config_map is None and _shows_other_plugins(case):
        yield Unchecked(
            "Volcano's scheduler ConfigMap was not read, and a plugin for network topology, NUMA or a tree of queues "
            "may refuse it",
            (ConfigMap,),
        )
    gated = case.before_gates and "resourcequota" in case.settings.plugins
    if gated and (gap := unread(snapshot, "the resourcequota plugin", ResourceQuota, namespace=case.job.namespace)):
        yield gap


def _shows_other_plugins(case: VolcanoCase) -> bool:
    """Objects that only a plugin outside the stock settings reads."""
    return bool(case.network_topology or case.index.snapshot.all(Numatopology) or _has_parents(case.index))


@per_index
def _has_parents(index: Index) -> bool:
    return any(queue.spec.parent not in ("", ROOT) for queue in index.snapshot.all(VolcanoQueue))


def _not_modelled(case: VolcanoCase) -> Iterator[Outcome]:
    if plugins := [name for name in case.settings.plugins if name in _CAN_REFUSE or name not in PLUGINS]:
        yield Unchecked(f"Volcano's settings name the plugin {listed(plugins)}, which is not modelled")
    if case.pod_group and case.pod_group.spec.sub_group_policy:
        yield Unchecked("its PodGroup has a subGroupPolicy, which is not modelled")
    elif case.vcjob and any(task.partition_policy for task in case.vcjob.spec.tasks):
        yield Unchecked("one of its tasks has a partitionPolicy, which is not modelled")
    # Other operators fill in the name as they create pods, so their templates say nothing.
    if (case.job.pods or case.vcjob) and (name := case.job.scheduler_name) != SCHEDULER_NAME:
        yield Unchecked(f"its pods name the scheduler {name}, and whether Volcano serves that name was not read")
    if any("pods" in case.tree.queues[name].spec.capability for name in case.path):
        yield Unchecked("its queue's capability limits the number of pods, which is not modelled")


_CHECKS: tuple[Check[VolcanoCase], ...] = (
    control_checks.queue_missing,
    control_checks.controller_absent,
    member_checks.pod_group_missing,
    control_checks.scheduler_absent,
    control_checks.action_missing,
    control_checks.queue_closed,
    control_checks.queue_not_leaf,
    control_checks.queue_tree_broken,
    member_checks.resource_quota,
    member_checks.members_missing,
    member_checks.task_members_missing,
    member_checks.scheduling_gated,
    quota_checks.min_resources_overstated,
    quota_checks.exceeds_capability,
    quota_checks.capability_in_use,
    claims_ignored,
    room_checks.room_on_nodes,
    placing.numa_zones,
    placing.network_topology,
    quota_checks.reserved_by_guarantee,
    quota_checks.held_by_inqueue,
    quota_checks.share_used_up,
    control_checks.version_skew,
    _unread,
    _not_modelled,
)
_ABOUT_ITS_PODS = (
    control_checks.controller_absent,
    member_checks.pod_group_missing,
    member_checks.members_missing,
    member_checks.task_members_missing,
    member_checks.scheduling_gated,
)
