"""The lesson on the viewer's own cluster: the settings that decide what one queue can get, and what others would do."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dashboard.diagnosis.report import Report, analyse
from dashboard.diagnosis.schedulers.kueue.holders import member_at
from dashboard.diagnosis.schedulers.kueue.quotas import QueueQuota
from dashboard.diagnosis.schedulers.kueue.state import tree_of
from dashboard.model.kueue import ClusterQueue, Cohort
from dashboard.model.quantity import format_quantity
from dashboard.quota.kueue.headroom import LimitKind
from dashboard.quota.kueue.tree import Member, Pair
from dashboard.whatif.cache import cached
from dashboard.whatif.edit import Edit
from dashboard.whatif.edits import set_quota
from dashboard.whatif.link import to_token
from dashboard.whatif.suggestions import whole_unit

_STEPS = 24


@dataclass(frozen=True, slots=True)
class Knob:
    """One field of one quota. None is a limit that is not set."""

    holder: ClusterQueue | Cohort
    field: str
    now: int | None
    options: tuple[int | None, ...]


def guesses(report: Report, row: QueueQuota) -> list[int]:
    """The ceiling, among the numbers that people take for it."""
    pair = Pair(row.flavor, row.resource)
    queue = tree_of(report.index).queues[row.cluster_queue]
    likely = {row.ceiling, *(member.total.get(pair, 0) for member in queue.path)}
    likely |= {own for member in queue.path if (own := member.limits(pair).nominal)}
    if row.borrowing_limit is not None:
        likely.add(row.nominal + row.borrowing_limit)
    return sorted(likely if len(likely) > 1 else {*likely, row.ceiling * 2 or whole_unit(row.resource)})


def knobs(report: Report, row: QueueQuota) -> Iterator[Knob]:
    """The quota and borrowingLimit of the queue and each Cohort above it, and the lendingLimit that costs it most."""
    pair = Pair(row.flavor, row.resource)
    queue = tree_of(report.index).queues[row.cluster_queue]
    most = queue.root.total.get(pair, 0)
    for member in queue.path:
        if member.object and pair in member.quotas:
            limits = member.limits(pair)
            # Kueue refuses a queue whose nominalQuota is below its lendingLimit.
            least = min(limits.lending or 0, limits.nominal) if member.queue else 0
            steps = _steps(pair, max(most, limits.nominal * 2), limits.nominal)
            yield Knob(member.object, "nominalQuota", limits.nominal, tuple(n for n in steps if n >= least))
            if member.parent:
                yield Knob(
                    member.object, "borrowingLimit", limits.borrowing, (*_steps(pair, most, limits.borrowing), None)
                )
    if row.ceiling_limited_by is LimitKind.LENDING:
        yield from _lending(member_at(report.index, row.ceiling_limit_on), pair)


def turned(report: Report, pair: Pair, settings: Iterable[tuple[Knob, int | None]]) -> Edit:
    edit = Edit()
    for knob, value in settings:
        if value != knob.now:
            written = None if value is None else format_quantity(pair.resource, value)
            edit += set_quota(edit.apply(report.snapshot), knob.holder, *pair, knob.field, written)
    return edit


def with_same_jobs(report: Report, edit: Edit) -> Report:
    """No replay, so the numbers show the room that the change makes before any job takes it."""
    return (
        cached(report, "own-lesson", 4, to_token(edit), lambda: analyse(edit.apply(report.snapshot)))
        if edit
        else report
    )


def _lending(keeper: Member | None, pair: Pair) -> Iterator[Knob]:
    if keeper and keeper.object:
        now = keeper.limits(pair).lending
        yield Knob(keeper.object, "lendingLimit", now, (*_steps(pair, keeper.subtree[pair], now), None))


def _steps(pair: Pair, most: int, now: int | None) -> list[int]:
    """Round values from 0 to `most`, and the present one."""
    step = whole_unit(pair.resource)
    while step * _STEPS < most:
        step *= 2
    return sorted({*range(0, max(most, step) + 1, step), now or 0})
