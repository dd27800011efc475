"""Kueue's cohort trees: every ClusterQueue and Cohort, with its quota of each flavor and resource."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.quotas import QueueQuota, kueue_quotas
from dashboard.diagnosis.schedulers.kueue.state import guarantees_of, tree_of, usage_of
from dashboard.model.words import is_gpu
from dashboard.queries.amount import Amount, amount_of, in_amounts
from dashboard.queries.answer import View, reasons
from dashboard.queries.scope import Scope
from dashboard.quota.kueue.headroom import LimitKind
from dashboard.quota.kueue.shares import INFINITE_SHARE, weighted_share
from dashboard.quota.kueue.tree import Member
from dashboard.quota.kueue.tree import Pair as Pair


class NominalSplit(View, frozen=True):
    """What has become of a queue's nominal quota, or of all nominal quota at and below a Cohort."""

    in_use: Amount
    free: Amount
    reclaimable: Amount
    """Lent, and preemption can take it back."""
    unreclaimable: Amount
    """Lent, and it comes back only when the borrowers finish."""
    needs_priority: bool
    """Only a job that outranks the borrowers gets the reclaimable part."""

    @property
    def parts(self) -> dict[str, Amount]:
        """The four parts, by the words that follow each amount."""
        lent = {"lent but reclaimable": self.reclaimable, "lent with no way back": self.unreclaimable}
        return {"in use": self.in_use, "free now": self.free, **lent}


class QuotaView(View, frozen=True):
    """One ClusterQueue, flavor and resource. `available` and `ceiling` of siblings overlap: never add them up."""

    cluster_queue: str
    cohort: str | None
    flavor: str
    resource: str
    nominal: Amount
    used: Amount
    borrowed: Amount
    kept: Amount
    available: Amount
    ceiling: Amount
    borrowing_limit: Amount | None
    lending_limit: Amount | None
    limited_by: LimitKind
    limit_on: str
    inactive: str | None
    guarantee: NominalSplit

    @property
    def ref(self) -> str:
        return f"ClusterQueue/{self.cluster_queue}"

    @property
    def pair(self) -> Pair:
        return Pair(self.flavor, self.resource)

    @property
    def guaranteed(self) -> Amount:
        """What it can count on whatever others do: its nominal quota, less what is lent with no way back."""
        lost = self.guarantee.unreclaimable
        return amount_of(self.resource, self.nominal.units(self.resource) - lost.units(self.resource))


class CohortView(View, frozen=True):
    cohort: str
    parent: str | None
    implicit: bool
    flavor: str
    resource: str
    own: Amount
    total: Amount
    """All nominal quota at and below it."""
    used: Amount
    """All usage below it."""
    borrowed: Amount
    """From outside its subtree."""
    borrowing_limit: Amount | None
    lending_limit: Amount | None
    guarantee: NominalSplit

    @property
    def ref(self) -> str:
        return f"Cohort/{self.cohort}"

    @property
    def pair(self) -> Pair:
        return Pair(self.flavor, self.resource)

    @property
    def nominal(self) -> Amount:
        return self.total

    @property
    def adds(self) -> bool:
        """Both it and its members have quota, which people often take for a cap on theirs."""
        return bool(self.own) and self.own != self.total


Quota = QuotaView | CohortView


class MemberView(View, frozen=True):
    """A ClusterQueue or Cohort, and its place in the tree."""

    ref: str
    parent: str | None
    """The ref of the Cohort to draw it under. None for a root, and for a Cohort on a cycle."""
    depth: int
    implicit: bool
    """A cohort that is named but has no Cohort object."""
    inactive: str | None
    """Why nothing is admitted here, as a clause that follows `because`."""
    weighted_share: int
    reclaim_policy: str | None

    @property
    def name(self) -> str:
        return self.ref.partition("/")[2]

    @property
    def share(self) -> str:
        return "∞" if self.weighted_share == INFINITE_SHARE else f"{self.weighted_share:,}"


class Forest:
    """Members and their quotas by ref, in the order of the tree, where each follows its parent."""

    def __init__(self, members: Sequence[MemberView], quotas: Iterable[Quota]) -> None:
        self.members = {member.ref: member for member in members}
        self.parents = {member.ref: member.parent for member in members if member.parent}
        self.quotas_of: dict[str, list[Quota]] = {ref: [] for ref in self.members}
        for quota in quotas:
            self.quotas_of[quota.ref].append(quota)
        self.quotas: dict[Pair, dict[str, Quota]] = {}
        for ref in self.members:
            for quota in self.quotas_of[ref]:
                self.quotas.setdefault(quota.pair, {})[ref] = quota

    def pairs(self, ref: str = "") -> list[Pair]:
        """The flavors and resources of which the queue or Cohort has quota, or all. GPUs lead each flavor."""
        listed = (pair for pair, quotas in self.quotas.items() if not ref or ref in quotas)
        return sorted(listed, key=lambda pair: (pair.flavor, not is_gpu(pair.resource), pair.resource))

    def below(self, pair: Pair, ref: str = "") -> list[str]:
        """It and everything under it that has quota on the pair, or the whole forest."""
        return [each for each in self.quotas[pair] if not ref or ref in lineage(self.parents, each)]

    def queues(self, pair: Pair, ref: str = "") -> list[QuotaView]:
        return [quota for each in self.below(pair, ref) if isinstance(quota := self.quotas[pair][each], QuotaView)]

    def borrowers(self, pair: Pair, ref: str = "") -> list[QuotaView]:
        return sorted((each for each in self.queues(pair, ref) if each.borrowed), key=lambda each: -each.borrowed.value)

    def root(self, ref: str) -> str:
        return lineage(self.parents, ref)[-1]


class Cohorts(View, frozen=True):
    forest: Forest
    notes: tuple[str, ...]
    unchecked: tuple[str, ...]


def cohorts(report: Report, scope: Scope) -> Cohorts:
    kueue = kueue_quotas(report.index)
    return Cohorts(_forest(report.index), kueue.notes, reasons(kueue.unchecked))


def leading_pair(report: Report, scope: Scope, pairs: Sequence[Pair], ref: str = "") -> Pair:
    """The pair to show first: what a queue's jobs are short of or it has least left of, a Cohort adds, or is lent."""
    forest = _forest(report.index)
    facts = ((f"ClusterQueue/{verdict.queue}", verdict.cause.facts) for verdict in report.verdicts)
    short = Counter((queue, each.strings().get("flavor"), each.resource) for queue, each in facts)

    def interest(pair: Pair) -> tuple[object, ...]:
        queues, own = forest.queues(pair, ref), forest.quotas[pair].get(ref)
        shared = any(each.borrowed or each.guarantee.reclaimable or each.guarantee.unreclaimable for each in queues)
        waiting = any(short[each.ref, *pair] for each in queues)
        stretch = max((each.used.value / ((each.nominal or each.ceiling).value or 1) for each in queues), default=0)
        adds = isinstance(own, CohortView) and bool(own.own)
        taken = 1 - own.available.value / own.ceiling.value if isinstance(own, QuotaView) and own.ceiling else 0
        return short[ref, *pair], taken, adds, shared, waiting, is_gpu(pair.resource), pair.resource == "cpu", stretch

    return max(pairs, key=interest)


def lineage(parents: Mapping[str, str], name: str) -> list[str]:
    """The name, then its ancestors. `parents` has no cycle."""
    found = [name]
    while found[-1] in parents:
        found.append(parents[found[-1]])
    return found


def with_ancestors(parents: Mapping[str, str], order: Iterable[str], chosen: Iterable[str]) -> list[str]:
    wanted = {name for each in chosen for name in lineage(parents, each)}
    return [name for name in order if name in wanted]


def quota_view(quota: QueueQuota) -> QuotaView:
    view = in_amounts(quota, QuotaView, quota.resource)
    return replace(view, cohort=quota.cohort or None, inactive=quota.inactive or None)


@per_index
def _forest(index: Index) -> Forest:
    members = tree_of(index).members
    sums = (_cohort_view(index, each, pair) for each in members if not each.queue for pair in sorted(each.total))
    return Forest(
        [_member_view(index, each) for each in members], [*sums, *map(quota_view, kueue_quotas(index).queues)]
    )


def _cohort_view(index: Index, cohort: Member, pair: Pair) -> CohortView:
    usage, limits = usage_of(index), cohort.limits(pair)
    borrowed = max(0, usage.over(cohort, pair)) if cohort.parent else 0
    own, total, used = limits.nominal, cohort.total[pair], usage.used_below(cohort, pair)
    return CohortView(
        cohort.name,
        cohort.parent_name or None,
        cohort.object is None,
        *pair,
        own=amount_of(pair.resource, own),
        total=amount_of(pair.resource, total),
        used=amount_of(pair.resource, used),
        borrowed=amount_of(pair.resource, borrowed),
        borrowing_limit=amount_of(pair.resource, limits.borrowing),
        lending_limit=amount_of(pair.resource, limits.lending),
        guarantee=in_amounts(guarantees_of(index).of(cohort, pair), NominalSplit, pair.resource),
    )


def _member_view(index: Index, member: Member) -> MemberView:
    return MemberView(
        member.ref,
        parent=member.parent.ref if member.parent else None,
        depth=len(member.path) - 1,
        implicit=member.object is None,
        inactive=member.inactive or None,
        weighted_share=weighted_share(tree_of(index).settings, usage_of(index), member),
        reclaim_policy=member.reclaim_policy if member.queue else None,
    )
