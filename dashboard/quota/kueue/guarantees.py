"""What has become of the quota that a queue or a Cohort's subtree was promised."""

from msgspec import Struct

from dashboard.quota.kueue.headroom import available
from dashboard.quota.kueue.tree import Member, Pair, Tree
from dashboard.quota.kueue.usage import KueueUsage


class Guarantee(Struct, frozen=True, gc=False):
    """The four parts add up to a queue's nominal quota, or to all nominal quota at and below a Cohort."""

    in_use: int
    free: int
    reclaimable: int
    """Lent, and preemption can take it back."""
    unreclaimable: int
    """Lent, and it comes back only when the borrowers finish."""
    needs_priority: bool = False
    """Only a job that outranks the borrowers gets the reclaimable part."""


class Guarantees:
    def __init__(self, tree: Tree, usage: KueueUsage) -> None:
        self._usage = usage
        self._reclaimed = usage.copy()
        self._policies: dict[Member, set[str]] = {member: set() for member in tree.members}
        for queue in tree.queues.values():
            # An inactive queue neither preempts nor can be preempted.
            if queue.parent and not queue.inactive:
                self._reclaimed.add(queue, {p: over for p in queue.quotas if (over := usage.over(queue, p)) > 0}, -1)
                for member in queue.path:
                    self._policies[member].add(queue.reclaim_policy)

    def of(self, member: Member, pair: Pair) -> Guarantee:
        promised = member.total.get(pair, 0)
        in_use = min(promised, self._usage.used_below(member, pair))
        unused = min(promised - in_use, max(0, -self._usage.over(member, pair)))
        lent = max(0, unused - available(self._usage, member, pair)) if unused else 0
        policies = self._policies[member] - {"Never"}
        lost = min(lent, max(0, unused - available(self._reclaimed, member, pair))) if lent and policies else lent
        return Guarantee(in_use, promised - in_use - lent, lent - lost, lost, lent > lost and "Any" not in policies)
