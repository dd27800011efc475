"""The lesson on the viewer's own cluster: the settings that decide what one queue can get, and what others would do."""

from collections.abc import Iterable, Sequence

from dashboard.diagnosis.report import Report, analyse
from dashboard.diagnosis.schedulers.kueue.holders import member_at
from dashboard.diagnosis.schedulers.kueue.quotas import queue_quota
from dashboard.diagnosis.schedulers.kueue.state import tree_of
from dashboard.model.quantity import format_quantity
from dashboard.queries.answer import View
from dashboard.queries.derivations import QuotaLine, quota_lines
from dashboard.queries.scope import Scope
from dashboard.quota.kueue.headroom import LimitKind
from dashboard.quota.kueue.tree import Member, Pair
from dashboard.whatif.cache import cached
from dashboard.whatif.stack.changes import QuotaField, SetQuota
from dashboard.whatif.stack.draft import draft_of
from dashboard.whatif.suggestions import whole_unit

_STEPS = 24


class Slider(View, frozen=True):
    """One field of one quota. An empty value is a limit that is not set."""

    present: SetQuota
    options: tuple[str, ...]


def guesses(report: Report, scope: Scope, name: str, pair: Pair) -> list[int]:
    """The queue's ceiling, among the numbers that people take for it, in the scheduler's units."""
    queue = tree_of(report.index).queues[name]
    quota = queue_quota(report.index, queue, pair)
    likely = {quota.ceiling, *(member.total.get(pair, 0) for member in queue.path)}
    likely |= {own for member in queue.path if (own := member.limits(pair).nominal)}
    if quota.borrowing_limit is not None:
        likely.add(quota.nominal + quota.borrowing_limit)
    return sorted(likely if len(likely) > 1 else {*likely, quota.ceiling * 2 or whole_unit(pair.resource)})


def sliders(report: Report, scope: Scope, name: str, pair: Pair) -> list[Slider]:
    """The quota and borrowingLimit of the queue and each Cohort above it, and the lendingLimit that costs it most."""
    queue = tree_of(report.index).queues[name]
    most, found = queue.root.total.get(pair, 0), []
    for member in queue.path:
        if member.object and pair in member.quotas:
            limits = member.limits(pair)
            # Kueue refuses a queue whose nominalQuota is below its lendingLimit.
            least = min(limits.lending or 0, limits.nominal) if member.queue else 0
            steps = _steps(pair, max(most, limits.nominal * 2), limits.nominal)
            found.append(_slider(member, pair, "nominalQuota", limits.nominal, (n for n in steps if n >= least)))
            if member.parent:
                steps = _steps(pair, most, limits.borrowing)
                found.append(_slider(member, pair, "borrowingLimit", limits.borrowing, (*steps, None)))
    quota = queue_quota(report.index, queue, pair)
    keeper = member_at(report.index, quota.ceiling_limit_on)
    if quota.ceiling_limited_by is LimitKind.LENDING and keeper and keeper.object:
        now = keeper.limits(pair).lending
        found.append(_slider(keeper, pair, "lendingLimit", now, (*_steps(pair, keeper.subtree[pair], now), None)))
    return found


def lines_after(
    report: Report, scope: Scope, changes: Sequence[SetQuota], pair: Pair, refs: Sequence[str]
) -> list[QuotaLine]:
    """Nothing is replayed, so the numbers show the room that the changes make before any job takes it."""
    changed = cached(report, "my-cohort", 4, tuple(changes), lambda: analyse(draft_of(report, changes).snapshot))
    return quota_lines(changed if changes else report, scope, pair, refs)


def _slider(member: Member, pair: Pair, field: QuotaField, now: int | None, options: Iterable[int | None]) -> Slider:
    present, *written = ("" if n is None else format_quantity(pair.resource, n) for n in (now, *options))
    return Slider(SetQuota(member.ref, *pair, field, present), tuple(written))


def _steps(pair: Pair, most: int, now: int | None) -> list[int]:
    """Round values from 0 to `most`, and the present one."""
    step = whole_unit(pair.resource)
    while step * _STEPS < most:
        step *= 2
    return sorted({*range(0, max(most, step) + 1, step), now or 0})
