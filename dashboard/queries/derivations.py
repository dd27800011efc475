"""Where the numbers of one ClusterQueue or Cohort come from, and who uses its quota."""

from collections.abc import Sequence

from msgspec import UNSET, UnsetType

from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue import derivation
from dashboard.diagnosis.schedulers.kueue.holders import holders, member_at
from dashboard.diagnosis.schedulers.kueue.state import tree_of
from dashboard.diagnosis.schedulers.kueue.tree_findings import as_a_total
from dashboard.queries.amount import Amount, amount_of
from dashboard.queries.answer import View
from dashboard.queries.cohorts import MemberView, Pair, Quota, cohorts
from dashboard.queries.errors import NotFound
from dashboard.queries.others import Others, others_among
from dashboard.queries.scope import Scope
from dashboard.queries.verdicts import BlockerView, blocker_views


class TermView(View, frozen=True):
    amount: Amount
    label: str
    ref: str


class QuotaDetail(View, frozen=True):
    ref: str
    flavor: str
    resource: str
    why: dict[str, str]
    """A sentence for each number: a queue's ceiling, available, used, borrowed and kept, or a Cohort's total."""
    share: str | None
    """How its weighted share comes about, under fair sharing."""
    terms: tuple[TermView, ...]
    """What a Cohort's total is the sum of."""
    as_a_total: str | None
    """How to make a Cohort's own quota the total, as is often meant."""
    users: tuple[BlockerView, ...]
    """The largest few jobs that hold it."""
    user_count: int
    others: Others | UnsetType = UNSET
    """For a tenant, those of the largest that `users` leaves out."""


class QuotaLine(View, frozen=True):
    """All that is shown of one queue or Cohort, for one flavor and resource."""

    member: MemberView
    quota: Quota
    detail: QuotaDetail


def quota_lines(report: Report, scope: Scope, pair: Pair, refs: Sequence[str] | None = None) -> list[QuotaLine]:
    """Without `refs`, of all that have quota of the pair."""
    forest = cohorts(report, scope).forest
    return [
        QuotaLine(forest.members[ref], forest.quotas[pair][ref], quota_detail(report, scope, ref, pair))
        for ref in (forest.quotas[pair] if refs is None else refs)
    ]


def quota_detail(report: Report, scope: Scope, ref: str, pair: Pair, most_users: int = 0) -> QuotaDetail:
    index, member = report.index, member_at(report.index, ref)
    if member is None:
        raise NotFound(f"{ref} is not in what was read.")
    found = derivation.derivations(index, ref, *pair)
    terms = () if member.queue else found[0].terms
    held = holders(index, ref, *pair, most=most_users)
    adds = not member.queue and 0 < member.limits(pair).nominal < member.total[pair]
    return QuotaDetail(
        ref,
        *pair,
        why={each.name: each.sentence for each in found},
        share=derivation.share_derivation(index, ref) if tree_of(index).settings.fair_sharing else None,
        terms=tuple(TermView(amount_of(pair.resource, term.amount), str(term.label), term.ref) for term in terms),
        as_a_total=as_a_total(member, pair) if adds else None,
        users=blocker_views(scope, held),
        user_count=held.count,
        others=others_among(scope, held),
    )
