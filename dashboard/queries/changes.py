"""What changed: in a period of history, or between two dumps."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from dashboard.diagnosis.lookup import Pasted
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Unchecked
from dashboard.history.records import ChangeOrder, ChangeType, Selection, split_ref
from dashboard.model.kinds import KINDS, resource_name
from dashboard.queries.answer import View, header
from dashboard.queries.change_views import ChangeView, Period, change_view
from dashboard.queries.errors import NotFound
from dashboard.queries.periods import PeriodAnswer, PeriodHeader, bin_edges, period_header, selection_in
from dashboard.queries.scope import Scope

if TYPE_CHECKING:
    from dashboard.history.store.reader import History

USUAL_PERIOD = timedelta(hours=24)
_BINS = 96
_QUEUE_KINDS = ("ClusterQueue", "Queue")


class ChangesAnswer(PeriodAnswer, frozen=True):
    changes: tuple[ChangeView, ...]
    """The oldest first."""


class TimelineAnswer(PeriodAnswer, frozen=True):
    edges: tuple[datetime, ...]
    """Of the bins, so there is one more of these."""
    counts: dict[ChangeType, tuple[int, ...]]
    """The changes in each bin."""
    waiting: tuple[int | None, ...]
    """The jobs that were waiting to start at each edge. None where that was not observed."""

    @property
    def total(self) -> int:
        return sum(map(sum, self.counts.values()))


class Filters(View, frozen=True):
    """Each is empty for any."""

    name: str = ""
    since: str = ""
    until: str = ""
    types: tuple[ChangeType, ...] = ()
    namespaces: tuple[str, ...] = ()
    queues: tuple[str, ...] = ()


def changes(
    history: "History",
    scope: Scope,
    filters: Filters,
    most: int | None = None,
    skip: int = 0,
    order: ChangeOrder = ChangeOrder.NEWEST,
) -> ChangesAnswer:
    """Takes the first `most` after `skip` in that order, and gives the last of them first.

    Of a name, it looks through all of history.
    """
    period = period_header(history, filters.since, filters.until, None if filters.name else USUAL_PERIOD)
    found = history.changes(_selection(history, scope, filters, period), most, skip, order)
    return ChangesAnswer(**period, changes=tuple(change_view(scope, change) for change in reversed(found)))


def timeline(history: "History", scope: Scope, filters: Filters) -> TimelineAnswer:
    from dashboard.history.usage import waiting_at

    period = period_header(history, filters.since, filters.until, None if filters.name else USUAL_PERIOD, trim=True)
    selection, edges = _selection(history, scope, filters, period), bin_edges(period["since"], period["until"], _BINS)
    counted: Counter[tuple[ChangeType, int]] = Counter()
    for number, kind, count in history.count_by_bin(selection, max(edges[1] - edges[0], timedelta(seconds=1))):
        counted[kind, min(number, len(edges) - 2)] += count
    counts = {kind: tuple(counted[kind, n] for n in range(len(edges) - 1)) for kind in ChangeType}
    of_jobs = selection
    if selection.refs and all(split_ref(ref)[0] in _QUEUE_KINDS for ref in selection.refs):
        of_jobs = replace(selection, refs=None, queues=[split_ref(ref)[2] for ref in selection.refs])
    waiting = zip(edges, waiting_at(history, of_jobs, edges), strict=True)
    return TimelineAnswer(
        **period,
        edges=tuple(edges),
        counts={kind: each for kind, each in counts.items() if any(each)},
        waiting=tuple(None if _is_in(period["gaps"], time, history.until) else count for time, count in waiting),
    )


def diff(new: Report, scope: Scope, old: Report, namespace: str | None = None) -> ChangesAnswer:
    from dashboard.history.log.observer import changes_between
    from dashboard.history.log.step import is_listed

    before, after = old.snapshot, new.snapshot
    unchecked = [
        Unchecked(f"finding what was created or deleted among {resource_name(kind)} needs them all in both", (kind,))
        for kind in KINDS
        if (before.all(kind) or after.all(kind)) and is_listed(before, kind) != is_listed(after, kind)
    ]
    if before.cluster_uid and after.cluster_uid and before.cluster_uid != after.cluster_uid:
        unchecked.append(Unchecked("what happened in between, because the dumps are of two different clusters"))
    shown = scope.within(namespace)
    found = tuple(change_view(scope, each) for each in changes_between(old, new) if shown.sees(each.namespace))
    since, until = sorted((before.now, after.now))
    return ChangesAnswer(
        **header(after, unchecked), since=since, until=until, gaps=(Period(since, until),), changes=found
    )


def queue_names(report: Report, scope: Scope) -> list[str]:
    """Returns those of the queues that there are now, for a filter to offer."""
    return sorted({obj.name for kind in KINDS if kind.KIND in _QUEUE_KINDS for obj in report.snapshot.all(kind)})


def refs_named(history: "History", scope: Scope, name: str, namespaces: Collection[str] = ()) -> list[str]:
    """Returns all in history that has this name, which may be given in any form that `why` takes."""
    pasted = Pasted.of(name)
    found = []
    for ref, is_alias in history.named(pasted.name):
        kind, namespace, _ = split_ref(ref)
        kinds = ("Workload", "PodGroup") if is_alias else (kind,)
        fits = any(pasted.allows(each, group, namespace) for each in kinds for group in _groups(each))
        if fits and scope.sees_ref(ref) and (not namespaces or namespace in ("", *namespaces)):
            found.append(ref)
    return list(dict.fromkeys(found))


def _selection(history: "History", scope: Scope, filters: Filters, period: PeriodHeader) -> Selection:
    refs = refs_named(history, scope, filters.name, filters.namespaces) if filters.name else None
    if refs == []:
        raise NotFound(f"History has no change to anything named {filters.name!r}.")
    return replace(selection_in(period, scope, filters.namespaces, filters.queues), types=filters.types, refs=refs)


def _groups(kind: str) -> set[str]:
    return {each.GROUP for each in KINDS if kind == each.KIND} or {""}


def _is_in(gaps: Collection[Period], time: datetime, known_until: datetime) -> bool:
    return time > known_until or any(gap.since < time < gap.until for gap in gaps)
