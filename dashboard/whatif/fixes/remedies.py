"""Which steps are worth trying for each cause. A cause that is not here gets the catalogue's advice."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, TypeVar

from dashboard.diagnosis.codes import CauseType, Trait
from dashboard.diagnosis.diagnose import outcomes
from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.gang.missing_pods import MEMBERS_MISSING
from dashboard.diagnosis.gang.pods import POD_GROUP_MISSING, SCHEDULING_GATED
from dashboard.diagnosis.gang.resource_quota import RESOURCE_QUOTA
from dashboard.diagnosis.gang.scheduler import SCHEDULER_ABSENT
from dashboard.diagnosis.nodefit.autoscalers.causes import AT_LIMIT, NO_POOL_FITS, NOT_TRIGGERED, NearestPool
from dashboard.diagnosis.nodefit.autoscalers.checks import is_node_verdict
from dashboard.diagnosis.nodefit.devices.checks import CLAIM_PINS_NODE
from dashboard.diagnosis.nodefit.devices.faults import (
    CLAIM_MISSING,
    CLASS_MISSING,
    DEVICE_MISMATCH,
    DEVICES_TAINTED,
    SELECTOR_ERROR,
)
from dashboard.diagnosis.nodefit.eligibility import (
    NONE_READY,
    POD_TOO_LARGE,
    RESOURCE_ABSENT,
    SELECTOR_MISMATCH,
    UNTOLERATED_TAINT,
)
from dashboard.diagnosis.nodefit.shortage import CONSTRAINT_UNMET, FRAGMENTED, INSUFFICIENT_FREE, SPREAD_CONFLICT
from dashboard.diagnosis.numa.narrowing import POD_EXCEEDS_ZONE
from dashboard.diagnosis.numa.rejected import KUBELET_REJECTED
from dashboard.diagnosis.numa.shortage import NO_ZONE_FREE, TOPOLOGY_OVERRESERVED
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.schedulers.kube.coscheduling import MIN_RESOURCES_UNMET, PERMIT_TIMEOUT
from dashboard.diagnosis.schedulers.kube.elastic_quota import ELASTIC_QUOTA_MAX, ELASTIC_QUOTA_MIN
from dashboard.diagnosis.schedulers.kueue.after_quota import NOT_RETRIED, WAITING_FOR_PODS_READY
from dashboard.diagnosis.schedulers.kueue.claim_checks import CLAIM_UNSUPPORTED, DEVICE_CLASS_UNMAPPED
from dashboard.diagnosis.schedulers.kueue.contention import BEHIND_SKIPPED_HEAD, FLAVOR_MISJUDGED, QUOTA_HELD_FOR_PEER
from dashboard.diagnosis.schedulers.kueue.handover import EVICTION_STALLED, NOT_UNGATED, WORKLOAD_MISSING
from dashboard.diagnosis.schedulers.kueue.order import BEHIND_STRICT_FIFO_HEAD
from dashboard.diagnosis.schedulers.kueue.queue_checks import (
    ADMISSION_GATED,
    CLUSTER_QUEUE_INACTIVE,
    CLUSTER_QUEUE_MISSING,
    COHORT_CYCLE,
    DEACTIVATED,
    LOCAL_QUEUE_MISSING,
    NAMESPACE_NOT_SELECTED,
    QUEUE_STOPPED,
    REQUEUE_BACKOFF,
)
from dashboard.diagnosis.schedulers.kueue.quota_checks import (
    AWAITING_PREEMPTION,
    BORROWING_LIMIT,
    EXCEEDS_MAX_QUOTA,
    LENDING_LIMIT,
    QUOTA_IN_USE,
    QUOTA_LENT,
)
from dashboard.diagnosis.schedulers.kueue.request_checks import FLAVOR_MISMATCH, INVALID_REQUESTS, RESOURCE_NOT_COVERED
from dashboard.diagnosis.schedulers.kueue.submission_checks import JOB_NOT_MANAGED, PRIORITY_CLASS_MISSING
from dashboard.diagnosis.schedulers.kueue.topology.no_fit import TOPOLOGY_NO_FIT
from dashboard.diagnosis.schedulers.kueue.topology.remainder import TOPOLOGY_SLICE_REMAINDER
from dashboard.diagnosis.schedulers.kueue.topology.replacement import AWAITING_NODE_REPLACEMENT
from dashboard.diagnosis.schedulers.volcano.control_checks import (
    ACTION_MISSING,
    QUEUE_CLOSED,
    QUEUE_MISSING,
    QUEUE_NOT_LEAF,
    QUEUE_TREE_BROKEN,
)
from dashboard.diagnosis.schedulers.volcano.member_checks import TASK_MEMBERS_MISSING
from dashboard.diagnosis.schedulers.volcano.placing import NETWORK_TOPOLOGY
from dashboard.diagnosis.schedulers.volcano.quota_checks import (
    CAPABILITY_IN_USE,
    EXCEEDS_CAPABILITY,
    HELD_BY_INQUEUE,
    MIN_RESOURCES_OVERSTATED,
    RESERVED_BY_GUARANTEE,
    SHARE_USED_UP,
)
from dashboard.diagnosis.schedulers.volcano.room_checks import SHARE_NOT_RECLAIMED
from dashboard.diagnosis.verdict import Cause
from dashboard.whatif.fixes import claims, flavors, gang, handovers, nodes, pools, queueing, quota, topology, volcano
from dashboard.whatif.fixes.holders import end_holders
from dashboard.whatif.fixes.step import Cost, FixCase, Preference, Step
from dashboard.whatif.fixes.vetting import vetted

F = TypeVar("F", bound=Facts)
Remedy = Callable[[FixCase[F]], Iterator[Step]]


def steps_for(case: FixCase, first: Preference = lambda _: False) -> Iterator[Step]:
    """The least costly first, but before them those that the caller wants `first`.

    Those that end jobs are slow to choose, so they are worked out only if the caller gets that far.
    """
    remedies = (pools.more_nodes,) if pools.needs_only_growth(case) else REMEDIES.get(case.cause.type, ())
    ending = (end_holders, nodes.free_nodes, nodes.free_zones, topology.free_a_domain)
    steps = [(step, remedy) for remedy in remedies if remedy not in ending for step in remedy(case)]
    steps.sort(key=lambda pair: (not first(pair[0]), pair[0].cost))
    for step, remedy in chain(steps, ((step, each) for each in remedies if each in ending for step in each(case))):
        # The steps for another job or another cause have been vetted for that one.
        yield from [step] if remedy in (_help_the_other, _on_present_nodes) else vetted(case, step)


def _help_the_other(case: FixCase) -> Iterator[Step]:
    """The steps for the pending job that is in the way."""
    for job in (blocker.job for blocker in case.cause.blockers.largest[:1]):
        found = outcomes(case.index, job) if case.index.progress[job] is Progress.PENDING else ()
        cause = next((each for each in found if isinstance(each, Cause)), None)
        if cause and not cause.has(Trait.BEHIND_ANOTHER):
            for step in steps_for(replace(case, job=job, cause=cause)):
                yield step.on_behalf_of(job)


def _on_present_nodes(case: FixCase) -> Iterator[Step]:
    """The steps for the verdict that an autoscaler's cause stands in for, such as mending a mistyped selector."""
    if isinstance(case.facts, NearestPool) and case.facts.taint:
        return  # a pool has all that it asks for, so its selector is as it was meant
    for behind in [found for found in case.index.checks(case.job) if is_node_verdict(found)][:1]:
        steps = steps_for(replace(case, cause=behind)) if isinstance(behind, Cause) else ()
        yield from (step for step in steps if step.cost is not Cost.HARDWARE and not step.doubt)


def _for(cause: CauseType[F], *remedies: Remedy[F]) -> tuple[CauseType[F], tuple[Remedy[F], ...]]:
    """Lets mypy check that each remedy reads the facts that this cause has."""
    return cause, remedies


_SHORT_OF_QUOTA = (quota.mend_cohort_name, quota.raise_quota, quota.outrank, quota.run_fewer, end_holders)
_SHORT_OF_NODES = (pools.more_nodes, nodes.run_fewer, nodes.free_nodes)
_SHORT_OF_A_DOMAIN = (topology.use_idle_nodes, topology.more_nodes_in_a_domain, topology.free_a_domain)

REMEDIES: Mapping[CauseType[Any], tuple[Remedy[Any], ...]] = dict(
    (
        _for(JOB_NOT_MANAGED, queueing.hand_to_kueue),
        _for(PRIORITY_CLASS_MISSING, queueing.supply_priority_class),
        _for(DEACTIVATED, queueing.reactivate),
        _for(REQUEUE_BACKOFF, queueing.start_over),
        _for(EVICTION_STALLED, queueing.start_over),
        _for(WORKLOAD_MISSING, handovers.replace_finished_workload),
        _for(NOT_UNGATED, handovers.label_gated_pods),
        _for(LOCAL_QUEUE_MISSING, queueing.supply_local_queue),
        _for(QUEUE_STOPPED, queueing.resume_queue),
        _for(CLUSTER_QUEUE_MISSING, queueing.repoint_local_queue, flavors.create_cluster_queue),
        _for(CLUSTER_QUEUE_INACTIVE, flavors.mend_reference),
        _for(ADMISSION_GATED, queueing.lift_admission_gate),
        _for(COHORT_CYCLE, queueing.cut_cycle),
        _for(BEHIND_STRICT_FIFO_HEAD, queueing.let_others_pass, quota.outrank, _help_the_other),
        _for(NAMESPACE_NOT_SELECTED, queueing.select_namespace),
        _for(INVALID_REQUESTS, flavors.widen_limit_range),
        _for(RESOURCE_NOT_COVERED, flavors.cover_resource),
        _for(FLAVOR_MISMATCH, flavors.suit_a_flavor),
        _for(EXCEEDS_MAX_QUOTA, quota.mend_cohort_name, quota.raise_quota, quota.run_fewer),
        _for(AWAITING_PREEMPTION, queueing.finish_preemption),
        _for(QUOTA_LENT, quota.reclaim, *_SHORT_OF_QUOTA),
        _for(BORROWING_LIMIT, *_SHORT_OF_QUOTA),
        _for(LENDING_LIMIT, *_SHORT_OF_QUOTA),
        _for(QUOTA_IN_USE, *_SHORT_OF_QUOTA),
        _for(TOPOLOGY_NO_FIT, topology.loosen_level, topology.smaller_slices, topology.run_fewer, *_SHORT_OF_A_DOMAIN),
        _for(AWAITING_NODE_REPLACEMENT, topology.start_elsewhere, *_SHORT_OF_A_DOMAIN),
        _for(TOPOLOGY_SLICE_REMAINDER, topology.whole_slices),
        _for(QUOTA_HELD_FOR_PEER, queueing.let_others_pass, _help_the_other),
        _for(FLAVOR_MISJUDGED, queueing.drop_preference),
        _for(BEHIND_SKIPPED_HEAD, quota.outrank, _help_the_other),
        _for(WAITING_FOR_PODS_READY, _help_the_other, end_holders),
        _for(NOT_RETRIED, queueing.retry),
        _for(QUEUE_MISSING, volcano.mend_queue_name),
        _for(ACTION_MISSING, volcano.add_action),
        _for(QUEUE_CLOSED, volcano.open_queue),
        _for(QUEUE_NOT_LEAF, volcano.move_to_a_leaf),
        _for(QUEUE_TREE_BROKEN, volcano.reattach_queue, _help_the_other, end_holders),
        _for(TASK_MEMBERS_MISSING, gang.complete_role),
        _for(MIN_RESOURCES_OVERSTATED, gang.correct_min_resources, volcano.make_room_for_min_resources),
        _for(EXCEEDS_CAPABILITY, volcano.raise_capability),
        _for(CAPABILITY_IN_USE, volcano.raise_capability, end_holders),
        _for(SHARE_NOT_RECLAIMED, volcano.allow_reclaim, pools.more_nodes),
        _for(NETWORK_TOPOLOGY, volcano.raise_tier, nodes.free_zones),
        _for(RESERVED_BY_GUARANTEE, volcano.lower_guarantee, pools.more_nodes, end_holders),
        _for(HELD_BY_INQUEUE, volcano.raise_capability, volcano.raise_overcommit, pools.more_nodes, end_holders),
        _for(SHARE_USED_UP, volcano.raise_weight, pools.more_nodes, end_holders),
        _for(SCHEDULER_ABSENT, gang.correct_scheduler_name),
        _for(POD_GROUP_MISSING, gang.create_pod_group),
        _for(RESOURCE_QUOTA, gang.raise_resource_quota, end_holders),
        _for(MEMBERS_MISSING, handovers.launch_at_startup, gang.complete_gang),
        _for(SCHEDULING_GATED, gang.lift_gate),
        _for(ELASTIC_QUOTA_MAX, gang.raise_elastic_max, end_holders),
        _for(ELASTIC_QUOTA_MIN, gang.raise_elastic_min, end_holders),
        _for(TOPOLOGY_OVERRESERVED, gang.turn_off_zone_cache, pools.more_nodes),
        _for(MIN_RESOURCES_UNMET, gang.correct_min_resources),
        _for(PERMIT_TIMEOUT, gang.raise_permit_timeout),
        _for(NONE_READY, nodes.uncordon, pools.more_nodes),
        _for(SELECTOR_MISMATCH, nodes.correct_selector, nodes.label_nodes, pools.more_nodes),
        _for(RESOURCE_ABSENT, nodes.rename_resource, pools.more_nodes),
        _for(POD_TOO_LARGE, pools.more_nodes, nodes.shrink_pods, claims.fewer_devices),
        _for(UNTOLERATED_TAINT, nodes.lift_taint),
        _for(INSUFFICIENT_FREE, *_SHORT_OF_NODES),
        _for(FRAGMENTED, *_SHORT_OF_NODES),
        _for(SPREAD_CONFLICT, nodes.relax_spread, pools.more_nodes, nodes.free_nodes),
        _for(CLAIM_MISSING, claims.supply_claim),
        _for(CLASS_MISSING, claims.choose_class),
        _for(SELECTOR_ERROR, claims.guard_selector),
        _for(DEVICE_MISMATCH, claims.loosen_selector),
        _for(DEVICES_TAINTED, claims.tolerate_devices),
        _for(CLAIM_PINS_NODE, claims.claim_of_its_own, nodes.free_nodes),
        _for(CONSTRAINT_UNMET, pools.more_nodes, claims.drop_constraint, nodes.free_nodes),
        _for(CLAIM_UNSUPPORTED, claims.claim_of_its_own, claims.first_choice_only),
        _for(DEVICE_CLASS_UNMAPPED, claims.map_class),
        _for(AT_LIMIT, pools.more_nodes, _on_present_nodes),
        _for(NO_POOL_FITS, pools.suit_the_nearest, _on_present_nodes),
        _for(NOT_TRIGGERED, pools.start_nodes_first),
        _for(KUBELET_REJECTED, nodes.replace_rejected),
        _for(POD_EXCEEDS_ZONE, nodes.shrink_pods),
        _for(NO_ZONE_FREE, pools.more_nodes, nodes.shrink_pods, nodes.free_zones),
    )
)
