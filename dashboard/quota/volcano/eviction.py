"""Which pods the reclaim and preempt actions may evict for a waiting group, or the rule that stops them."""

from collections.abc import Sequence
from fractions import Fraction

from msgspec import Struct

from dashboard.model.pod import Pod
from dashboard.model.quantity import Amounts
from dashboard.model.settings import VolcanoPlugin
from dashboard.quota.volcano.gates import allocate_refusals
from dashboard.quota.volcano.settings import VolcanoSettings
from dashboard.quota.volcano.shares import Shares
from dashboard.quota.volcano.usage import GroupUsage

PREEMPTABLE = "volcano.sh/preemptable"
Member = tuple[Pod, Amounts]


class Offer(Struct, frozen=True):
    """The most that one running group may lose. Volcano evicts only as many of them as make room."""

    victims: tuple[Member, ...] = ()
    protected_by: str = ""
    """Where there are none: the rule that says so, as a clause."""


def offer(shares: Shares, claimant: GroupUsage, need: Amounts, holder: GroupUsage) -> Offer:
    """Preempt works within a queue, and reclaim between queues. `need` is what the claimant's unbound minimum asks.

    Mirrors v1.15.1 `Preemptable` and `Reclaimable`. Upstream asks the tiers about one node's pods at a time; this
    asks about one group's.
    """
    action = "preempt" if holder.queue == claimant.queue else "reclaim"
    if rule := _action_forbids(shares, action, claimant, need, holder):
        return Offer(protected_by=rule)
    settings = shares.tree.settings
    candidates = _preemptable(settings, holder)
    if not candidates:
        return Offer(protected_by=f"its pods are not marked {PREEMPTABLE}: true" if holder.bound else "it runs no pod")
    vetoes = []
    for tier in settings.tiers:
        votes = [v for plugin in tier if (v := _vote(shares, plugin, action, claimant, need, holder, candidates))]
        agreed = [m for m in candidates if all(id(m[0]) in allowed for allowed, _ in votes)]
        if votes and agreed:
            return Offer(tuple(agreed))
        vetoes += [rule for allowed, rule in votes if not allowed]
    return Offer(protected_by=vetoes[0] if vetoes else f"no plugin offers its pods to {action}")


def evicts_nobody(settings: VolcanoSettings, claimant: GroupUsage) -> bool:
    """From v1.11.0, both reclaim and preempt skip a pod whose `preemptionPolicy` is Never."""
    return claimant.never_preempts and settings.version >= (1, 11, 0)


def spare_pods(settings: VolcanoSettings, holder: GroupUsage) -> Sequence[Member]:
    """The preemptable pods above its minMember, which the gang plugin lets go."""
    return _preemptable(settings, holder)[: max(len(holder.bound) - holder.min_member, 0)]


def _preemptable(settings: VolcanoSettings, holder: GroupUsage) -> Sequence[Member]:
    """The pods that an action may evict at all, the lowest priority first."""
    members = (member for member in holder.bound if _is_preemptable(member[0], settings.version >= (1, 7, 0)))
    return sorted(members, key=lambda member: member[0].spec.priority or 0)


def _action_forbids(shares: Shares, action: str, claimant: GroupUsage, need: Amounts, holder: GroupUsage) -> str:
    queues = shares.tree.queues
    if evicts_nobody(shares.tree.settings, claimant):
        return "this job's pods have preemptionPolicy: Never"
    if action not in shares.tree.settings.actions:
        return f"the scheduler's actions do not include {action}"
    if holder.queue not in queues or claimant.queue not in queues:
        return "Volcano ignores a group whose queue does not exist"
    if claimant.phase in ("", "Pending"):
        return f"{action} serves only groups that have passed the enqueue gates"
    if action == "reclaim":
        if queues[holder.queue].spec.reclaimable is False:
            return f"queue {holder.queue} has reclaimable: false"
        if not stays_within_share(shares, claimant.queue, need):
            return f"queue {claimant.queue} would exceed its own deserved share"
    return ""


def stays_within_share(shares: Shares, queue: str, need: Amounts, uncreated: Amounts | None = None) -> bool:
    """Whether the queue may reclaim for `need`. Under capacity, only resources with a deserved share are compared."""
    if allocate_refusals(shares, queue, need, uncreated):
        return False
    if shares.tree.settings.share_plugin != "capacity":
        return True
    allocated = shares.usage[queue].allocated
    deserved = {r: share for r in need if (share := shares.deserved(queue, r, (uncreated or {}).get(r, 0)))}
    return bool(deserved) and all(allocated.get(r, 0) + need[r] <= share for r, share in deserved.items())


def _vote(
    shares: Shares,
    plugin: VolcanoPlugin,
    action: str,
    claimant: GroupUsage,
    need: Amounts,
    holder: GroupUsage,
    candidates: Sequence[Member],
) -> tuple[set[int], str] | None:
    """The identities of the pods that the plugin lets go, and its rule. None if it has no say."""
    if (plugin.enable_preemptable if action == "preempt" else plugin.enable_reclaimable) is False:
        return None
    match plugin.name, action:
        case "gang", _:
            allowed = spare_pods(shares.tree.settings, holder)
            rule = f"the gang plugin keeps it at its minMember of {holder.min_member:,}"
        case "conformance", _:
            allowed = [member for member in candidates if not _is_critical(member[0])]
            rule = "the conformance plugin spares system pods"
        case "priority", "preempt":
            allowed = candidates if holder.priority < claimant.priority else ()
            rule = f"its priority of {holder.priority:,} is not below this job's {claimant.priority:,}"
        case "drf", "preempt":
            allowed = _above_dominant_share(shares.tree.total or {}, claimant, need, holder, candidates)
            rule = "the drf plugin finds its share of the cluster no larger than this job's"
        case "proportion" | "capacity", "reclaim":
            allowed = _above_deserved(shares, need, holder, candidates)
            rule = f"queue {holder.queue} is within its deserved share"
        case _:
            return None
    return {id(pod) for pod, _ in allowed}, rule


def _above_deserved(shares: Shares, need: Amounts, holder: GroupUsage, candidates: Sequence[Member]) -> list[Member]:
    """Proportion looks at any resource. Capacity looks at those that the claimant needs, and keeps the guarantee."""
    left = dict(shares.usage[holder.queue].allocated)
    capacity = shares.tree.settings.share_plugin == "capacity"
    floor = shares.tree.guarantee(holder.queue) if capacity else {}
    victims = []
    for pod, requests in candidates:
        compared = requests.keys() & need.keys() if capacity else left.keys()
        above = any(left.get(r, 0) > (shares.deserved(holder.queue, r) or 0) for r in compared)
        if above and all(left.get(r, 0) - requests.get(r, 0) >= amount for r, amount in floor.items()):
            victims.append((pod, requests))
            left |= {resource: left.get(resource, 0) - amount for resource, amount in requests.items()}
    return victims


def _above_dominant_share(
    cluster: Amounts, claimant: GroupUsage, need: Amounts, holder: GroupUsage, candidates: Sequence[Member]
) -> list[Member]:
    def dominant(held: Amounts) -> Fraction:
        return max((Fraction(amount, cluster[r]) for r, amount in held.items() if cluster.get(r)), default=Fraction(0))

    wanted = dominant({r: claimant.allocated.get(r, 0) + need.get(r, 0) for r in {*need, *claimant.allocated}})
    left, victims = dict(holder.allocated), []
    for pod, requests in candidates:
        left |= {resource: left.get(resource, 0) - amount for resource, amount in requests.items()}
        if wanted <= dominant(left):
            victims.append((pod, requests))
    return victims


def _is_preemptable(pod: Pod, by_default: bool) -> bool:
    marked = pod.annotations.get(PREEMPTABLE, pod.labels.get(PREEMPTABLE))
    return by_default if marked is None else marked in ("1", "t", "T", "true", "True", "TRUE")


def _is_critical(pod: Pod) -> bool:
    critical = ("system-cluster-critical", "system-node-critical")
    return pod.namespace == "kube-system" or pod.spec.priority_class_name in critical
