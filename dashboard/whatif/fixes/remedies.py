"""Which steps are worth trying for each cause. A code that is not here gets the catalogue's advice."""

from collections.abc import Callable, Iterator, Mapping

from dashboard.diagnosis.diagnose import outcomes
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.verdict import Cause
from dashboard.whatif.fixes import flavors, gang, nodes, queueing, quota, volcano
from dashboard.whatif.fixes.holders import end_holders
from dashboard.whatif.fixes.step import FixCase, Step

Remedy = Callable[[FixCase], Iterator[Step]]

_WAITS_FOR_ANOTHER = ("kueue/behind-strict-fifo-head", "kueue/quota-held-for-peer", "kueue/waiting-for-pods-ready")


def steps_for(case: FixCase, topic: str = "") -> Iterator[Step]:
    """The least costly first, but before them those on `topic`, so that a chain mends one thing in one way.

    Those that end jobs are slow to choose, so they are worked out only if the caller gets that far.
    """
    remedies = REMEDIES.get(case.cause.code, ())
    ending = (end_holders, nodes.free_nodes, nodes.free_zones)
    steps = (step for remedy in remedies if remedy not in ending for step in remedy(case))
    yield from sorted(steps, key=lambda step: (not topic or step.topic != topic, step.cost))
    yield from (step for remedy in remedies if remedy in ending for step in remedy(case))


def _help_the_other(case: FixCase) -> Iterator[Step]:
    """The steps for the pending job that is in the way."""
    for job in (blocker.job for blocker in case.cause.blockers.largest[:1]):
        found = outcomes(case.index, job) if case.index.progress[job] is Progress.PENDING else ()
        cause = next((each for each in found if isinstance(each, Cause)), None)
        if cause and cause.code not in _WAITS_FOR_ANOTHER:
            for step in steps_for(FixCase(case.index, job, cause, case.origin)):
                yield step.on_behalf_of(job)


_SHORT_OF_QUOTA = (quota.mend_cohort_name, quota.raise_quota, quota.outrank, quota.run_fewer, end_holders)
_SHORT_OF_NODES = (nodes.more_nodes, nodes.run_fewer, nodes.free_nodes)

REMEDIES: Mapping[str, tuple[Remedy, ...]] = {
    "kueue/job-not-managed": (queueing.hand_to_kueue,),
    "kueue/priority-class-missing": (queueing.supply_priority_class,),
    "kueue/deactivated": (queueing.reactivate,),
    "kueue/requeue-backoff": (queueing.start_over,),
    "kueue/local-queue-missing": (queueing.supply_local_queue,),
    "kueue/queue-stopped": (queueing.resume_queue,),
    "kueue/cluster-queue-missing": (queueing.repoint_local_queue, flavors.create_cluster_queue),
    "kueue/cluster-queue-inactive": (flavors.mend_reference,),
    "kueue/admission-gated": (queueing.lift_admission_gate,),
    "kueue/cohort-cycle": (queueing.cut_cycle,),
    "kueue/behind-strict-fifo-head": (queueing.let_others_pass, quota.outrank, _help_the_other),
    "kueue/namespace-not-selected": (queueing.select_namespace,),
    "kueue/invalid-requests": (flavors.widen_limit_range,),
    "kueue/resource-not-covered": (flavors.cover_resource,),
    "kueue/flavor-mismatch": (flavors.suit_a_flavor,),
    "kueue/exceeds-max-quota": (quota.mend_cohort_name, quota.raise_quota, quota.run_fewer),
    "kueue/awaiting-preemption": (queueing.finish_preemption,),
    "kueue/quota-lent": (quota.reclaim, *_SHORT_OF_QUOTA),
    "kueue/borrowing-limit": _SHORT_OF_QUOTA,
    "kueue/lending-limit": _SHORT_OF_QUOTA,
    "kueue/quota-in-use": _SHORT_OF_QUOTA,
    "kueue/topology-no-fit": (flavors.loosen_topology, flavors.more_nodes_in_a_domain, nodes.free_zones),
    "kueue/quota-held-for-peer": (queueing.let_others_pass, _help_the_other),
    "kueue/waiting-for-pods-ready": (_help_the_other, end_holders),
    "kueue/not-retried": (queueing.retry,),
    "volcano/queue-missing": (volcano.mend_queue_name,),
    "volcano/action-missing": (volcano.add_action,),
    "volcano/queue-closed": (volcano.open_queue,),
    "volcano/queue-not-leaf": (volcano.move_to_a_leaf,),
    "volcano/queue-tree-broken": (volcano.reattach_queue, _help_the_other, end_holders),
    "volcano/task-members-missing": (gang.complete_role,),
    "volcano/min-resources-overstated": (gang.correct_min_resources,),
    "volcano/exceeds-capability": (volcano.raise_capability,),
    "volcano/capability-in-use": (volcano.raise_capability, end_holders),
    "volcano/share-not-reclaimed": (volcano.allow_reclaim, nodes.more_nodes),
    "volcano/network-topology": (volcano.raise_tier, nodes.free_zones),
    "volcano/reserved-by-guarantee": (volcano.lower_guarantee, nodes.more_nodes, end_holders),
    "volcano/held-by-inqueue": (volcano.raise_capability, volcano.raise_overcommit, nodes.more_nodes, end_holders),
    "volcano/share-used-up": (volcano.raise_weight, nodes.more_nodes, end_holders),
    "gang/scheduler-absent": (gang.correct_scheduler_name,),
    "gang/pod-group-missing": (gang.create_pod_group,),
    "gang/resource-quota": (gang.raise_resource_quota, end_holders),
    "gang/members-missing": (gang.complete_gang,),
    "gang/scheduling-gated": (gang.lift_gate,),
    "cosched/elastic-quota-max": (gang.raise_elastic_max, end_holders),
    "cosched/elastic-quota-min": (gang.raise_elastic_min, end_holders),
    "cosched/topology-overreserved": (gang.turn_off_zone_cache, nodes.more_nodes),
    "cosched/min-resources-unmet": (gang.correct_min_resources,),
    "cosched/permit-timeout": (gang.raise_permit_timeout,),
    "node/none-ready": (nodes.uncordon, nodes.more_nodes),
    "node/selector-mismatch": (nodes.correct_selector, nodes.label_nodes, nodes.more_nodes),
    "node/resource-absent": (nodes.rename_resource, nodes.more_nodes),
    "node/pod-too-large": (nodes.more_nodes, nodes.shrink_pods),
    "node/untolerated-taint": (nodes.lift_taint,),
    "node/insufficient-free": _SHORT_OF_NODES,
    "node/fragmented": _SHORT_OF_NODES,
    "node/spread-conflict": (nodes.relax_spread, nodes.more_nodes, nodes.free_nodes),
    "numa/kubelet-rejected": (nodes.replace_rejected,),
    "numa/pod-exceeds-zone": (nodes.shrink_pods,),
    "numa/no-zone-free": (nodes.more_nodes, nodes.shrink_pods, nodes.free_zones),
}
