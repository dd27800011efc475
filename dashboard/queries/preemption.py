"""Who could preempt a running job. These are the rules that let them; whether one will depends on what it asks for."""

from collections import defaultdict
from collections.abc import Iterator

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.schedulers.kueue import state as kueue
from dashboard.diagnosis.schedulers.volcano import state as volcano
from dashboard.model.core import PriorityClass
from dashboard.model.groups import ElasticQuota
from dashboard.model.kueue import ClusterQueue, Cohort, Workload
from dashboard.model.sentence import Mention, say
from dashboard.model.volcano import VolcanoQueue
from dashboard.model.words import listed
from dashboard.queries.answer import View
from dashboard.quota.kueue.preemption import may_try
from dashboard.quota.kueue.usage import Holding
from dashboard.quota.kueue.victims import branch
from dashboard.quota.volcano.eviction import offer
from dashboard.quota.volcano.usage import GroupUsage

_OWN_QUEUE, _OTHER_QUEUES = "Jobs of its own queue", "Jobs of other queues"
_SYSTEM_PRIORITY = 2_000_000_000


class Exposure(View, frozen=True):
    by: str
    scheduler: str
    possible: bool | None
    """None where the objects do not say."""
    reason: str


def exposures(index: Index, job: Job) -> Iterator[Exposure]:
    """For each layer that can take its room away, in the order in which it passed them."""
    if job.workload and job.workload.status.admission:
        yield from _at_kueue(index, job.workload, job.workload.status.admission.cluster_queue)
    if any(pod.holds_room for pod in job.pods):
        binder = index.binder_of(job)
        if (group := volcano.group_of(index, job)) and group.queue in volcano.tree_of(index).queues:
            yield from _at_volcano(index, group)
        elif binder.QUEUE_KIND:
            why = (
                "Its PodGroup or its queue was not read."
                if binder.QUEUE_KIND is VolcanoQueue
                else "This is not modelled."
            )
            yield Exposure("Other jobs", binder.TITLE, None, why)
        if index.in_namespace(ElasticQuota, job.namespace):
            why = "They may while its namespace uses more than its ElasticQuota's min, which is not modelled."
            yield Exposure("Pods of other namespaces", "CapacityScheduling", None, why)
        yield _by_pod_priority(index, job)


def _at_kueue(index: Index, workload: Workload, name: str) -> Iterator[Exposure]:
    queue = kueue.tree_of(index).queues.get(name)
    held = kueue.usage_of(index).holdings(queue) if queue else ()
    holding = next((each for each in held if each.workload is workload), None)
    if holding is None:
        yield Exposure("Other jobs", "Kueue", None, f"What it holds in ClusterQueue {name} was not read.")
        return
    policy, priority = holding.queue.within_policy, workload.spec.priority
    who = {
        "LowerPriority": f"a job with a priority above {priority:,} may",
        "LowerOrNewerEqualPriority": f"a job with a priority above {priority:,}, or an older one of the same, may",
    }.get(policy)
    rule = f"withinClusterQueue is {policy}"
    yield Exposure(_OWN_QUEUE, "Kueue", bool(who), f"{rule}, so {who}." if who else f"{rule}.")
    yield Exposure(_OTHER_QUEUES, "Kueue", *_by_reclaim(index, holding))


def _by_reclaim(index: Index, holding: Holding) -> tuple[bool | None, str]:
    """Mirrors the candidates of Kueue v0.19.2 `FindCandidates`: each level below the shared Cohort must borrow."""
    own, usage, settings = holding.queue, kueue.usage_of(index), kueue.settings_of(index)
    if own.parent is None:
        return False, f"{own.title} is in no cohort."
    if own.inactive:
        return False, f"{own.title} is inactive, and Kueue preempts nothing in an inactive queue."
    if not any(usage.over(own, pair) > 0 for pair in holding.charge):
        return (
            False,
            f"{own.title} borrows none of what this job holds. If it starts to, this can change.",
        )
    by_policy = defaultdict(list)
    for other in own.root.walk():
        if other.queue and other is not own and not other.inactive and other.reclaim_policy != "Never":
            wanted = (
                pair for pair in holding.charge if pair in other.quotas and may_try(settings, usage, other, pair, 1)
            )
            if any(all(usage.over(member, pair) > 0 for member in branch(own, other)) for pair in wanted):
                by_policy[other.reclaim_policy == "Any"].append(Mention(other.ref, other.name))
    if not by_policy:
        if not all(index.snapshot.complete(kind) for kind in (ClusterQueue, Cohort)):
            return None, f"{own.title} borrows, and not every queue and Cohort was read."
        return False, f"{own.title} borrows, but no queue that it borrows from may reclaim (reclaimWithinCohort)."
    priority = holding.workload.spec.priority
    who = [
        say("any job of " if any_job else f"a job with a priority above {priority:,} in ", listed(queues, 6))
        for any_job, queues in sorted(by_policy.items(), reverse=True)
    ]
    return True, say(f"{own.title} borrows, so ", listed(who), " may, if it needs that quota.")


def _at_volcano(index: Index, group: GroupUsage) -> Iterator[Exposure]:
    """Tries the scheduler's rules on the strongest claimant that there could be: a tiny job of a higher priority."""
    shares = volcano.shares_of(index)

    def protection(queue: str) -> str:
        claimant = GroupUsage(queue, phase="Inqueue", priority=group.priority + 1)
        rules = [offer(shares, claimant, {resource: 1}, group).protected_by for resource in group.allocated or ["cpu"]]
        return rules[0] if all(rules) else ""

    rule = protection(group.queue)
    may = f"The preempt action may evict its pods for a job with a priority above {group.priority:,}."
    yield Exposure(_OWN_QUEUE, "Volcano", not rule, _sentence(rule) if rule else may)
    tree = shares.tree
    rules = {name: protection(name) for name in tree.queues if name != group.queue and not tree.children(name)}
    if claimants := [Mention(f"Queue/{name}", name) for name, rule in rules.items() if not rule]:
        may = say("The reclaim action may evict its pods for a job in ", listed(claimants, 6), ".")
        yield Exposure(_OTHER_QUEUES, "Volcano", True, may)
    elif not rules:
        yield Exposure(_OTHER_QUEUES, "Volcano", False, "There is no other queue.")
    elif (
        tree.settings.share_plugin == "proportion" and "reclaim" in tree.settings.actions and _reclaimable(index, group)
    ):
        why = "None may with the shares as they stand, but the proportion plugin changes them as new jobs arrive."
        yield Exposure(_OTHER_QUEUES, "Volcano", None, why)
    else:
        yield Exposure(_OTHER_QUEUES, "Volcano", False, _sentence("; ".join(sorted({*rules.values()})[:3])))


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def _reclaimable(index: Index, group: GroupUsage) -> bool:
    return volcano.tree_of(index).queues[group.queue].spec.reclaimable is not False


def _by_pod_priority(index: Index, job: Job) -> Exposure:
    """kube-scheduler's DefaultPreemption takes any pod of a lower priority, whichever scheduler placed it."""
    lowest = min(pod.spec.priority or 0 for pod in job.pods if pod.holds_room)
    above = [each.name for each in index.snapshot.all(PriorityClass) if lowest < each.value < _SYSTEM_PRIORITY]
    above += ["no class at all"] if lowest < 0 else []
    rule = f"A pod with a priority above {lowest:,} may, if it fits on no node otherwise"
    if above:
        return Exposure("Any pod", "kube-scheduler", True, f"{rule}: one with {listed(above, 6)}.")
    if not index.snapshot.complete(PriorityClass):
        return Exposure("Any pod", "kube-scheduler", None, f"{rule}. The PriorityClasses were not read.")
    return Exposure(
        "Any pod", "kube-scheduler", False, f"Only system-critical pods can outrank its priority of {lowest:,}."
    )
