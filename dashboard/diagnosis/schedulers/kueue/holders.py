"""The jobs that hold a queue's quota."""

from dashboard.diagnosis.blockers import MOST_BLOCKERS, blocker
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.schedulers.kueue.state import tree_of, usage_around
from dashboard.diagnosis.verdict import Blocker, Blockers
from dashboard.quota.kueue.tree import Member, Pair
from dashboard.quota.kueue.usage import Holding


@per_index
def holdings_below(index: Index, member: Member, pair: Pair) -> tuple[Holding, ...]:
    """The largest first."""
    usage = usage_around(index, member)
    found = [holding for queue in member.walk() for holding in usage.holdings(queue) if holding.charge.get(pair)]
    return tuple(sorted(found, key=lambda holding: (-holding.charge[pair], holding.workload.ref)))


@per_index
def borrowed_holdings(index: Index, member: Member, pair: Pair) -> tuple[Holding, ...]:
    """Those of the queues below it that use more than their nominal quota, the largest borrower's first."""
    usage = usage_around(index, member)
    found = [holding for holding in holdings_below(index, member, pair) if usage.over(holding.queue, pair) > 0]
    return tuple(sorted(found, key=lambda holding: -usage.over(holding.queue, pair)))


@per_index
def idle_holders(index: Index, member: Member, pair: Pair) -> tuple[Blocker, ...]:
    """Those below it that hold quota and run nothing."""
    found = holdings_below(index, member, pair)
    resting = [each for each in found if index.progress[index.job_of(each.workload)] is not Progress.RUNNING]
    return tuple(holder for each in resting if (holder := as_blocker(index, each, pair)).runs_nothing)


@per_index
def as_blocker(index: Index, holding: Holding, pair: Pair) -> Blocker:
    return blocker(index, index.job_of(holding.workload), {pair.resource: holding.charge.get(pair, 0)})


def holders(index: Index, ref: str, flavor: str, resource: str, most: int = MOST_BLOCKERS) -> Blockers:
    """Who uses the queue, or the Cohort's subtree, with that ref."""
    member = member_at(index, ref)
    pair = Pair(flavor, resource)
    found = holdings_below(index, member, pair) if member else ()
    return Blockers(tuple(as_blocker(index, holding, pair) for holding in found[:most]), len(found))


@per_index
def member_at(index: Index, ref: str) -> Member | None:
    kind, _, name = ref.partition("/")
    tree = tree_of(index)
    return (tree.queues if kind == "ClusterQueue" else tree.cohorts).get(name)
