"""The jobs that hold a queue's quota."""

from dashboard.diagnosis.blockers import MOST_BLOCKERS, blocker
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.kueue.state import tree_of, usage_of
from dashboard.diagnosis.verdict import Blocker, Blockers
from dashboard.quota.kueue.tree import Member, Pair
from dashboard.quota.kueue.usage import Holding


@per_index
def holdings_below(index: Index, member: Member, pair: Pair) -> tuple[Holding, ...]:
    """The largest first."""
    usage = usage_of(index)
    found = [holding for queue in member.walk() for holding in usage.holdings(queue) if holding.charge.get(pair)]
    return tuple(sorted(found, key=lambda holding: (-holding.charge[pair], holding.workload.ref)))


@per_index
def as_blocker(index: Index, holding: Holding, pair: Pair) -> Blocker:
    return blocker(index, index.job_of(holding.workload), {pair.resource: holding.charge.get(pair, 0)})


def holders(index: Index, ref: str, flavor: str, resource: str, most: int = MOST_BLOCKERS) -> Blockers:
    """Who uses the queue, or the Cohort's subtree, with that ref."""
    member = member_at(index, ref)
    pair = Pair(flavor, resource)
    found = holdings_below(index, member, pair) if member else ()
    return Blockers(tuple(as_blocker(index, holding, pair) for holding in found[:most]), len(found))


def member_at(index: Index, ref: str) -> Member | None:
    kind, _, name = ref.partition("/")
    tree = tree_of(index)
    return (tree.queues if kind == "ClusterQueue" else tree.cohorts).get(name)
