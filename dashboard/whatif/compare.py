"""A what-if: the cluster before an Edit and after its replay, and all that differs."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.facts import Facts, PodsFit, Shortage
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.quotas import QueueQuota, kueue_quotas
from dashboard.diagnosis.schedulers.volcano.queues import QueueShare, volcano_queues
from dashboard.diagnosis.verdict import Finding, Outlook, Unchecked
from dashboard.whatif.cache import cached
from dashboard.whatif.counterparts import counterpart
from dashboard.whatif.cuts import cuts_below_use
from dashboard.whatif.edit import Edit
from dashboard.whatif.edited import Edited, edited
from dashboard.whatif.link import to_token
from dashboard.whatif.outcome import outcome_of
from dashboard.whatif.refusals import refused_updates

T = TypeVar("T")

MOST_CACHED = 8
"""Each holds a whole Report."""


@dataclass(frozen=True, slots=True)
class Change(Generic[T]):
    before: T | None
    after: T | None

    @property
    def latest(self) -> T:
        latest = self.after or self.before
        assert latest is not None
        return latest


@dataclass(frozen=True, slots=True)
class WhatIf:
    before: Report
    after: Report
    edits: tuple[Edited, ...]
    starts: tuple[Job, ...]
    admits: tuple[Job, ...]
    """Given quota by Kueue, but not shown to start. Their verdicts in `jobs` say why."""
    evicts: tuple[Job, ...]
    lost: Mapping[Job, str]
    """Those of `evicts` that never recover, each with the sentence that says why."""
    ended: tuple[Job, ...]
    """Those of `evicts` that the change itself deletes."""
    never_ran: tuple[Job, ...]
    """Pending jobs that Kueue admits and then preempts before any pod could start."""
    jobs: tuple[Change[Verdict], ...]
    """A job has a verdict only while it is pending."""
    quotas: tuple[Change[QueueQuota], ...]
    volcano_queues: tuple[Change[QueueShare], ...]
    findings: tuple[Change[Finding], ...]
    unchecked: tuple[Unchecked, ...]


def what_if(report: Report, edit: Edit) -> WhatIf:
    """Raises EditError."""
    return cached(report, "what-if", MOST_CACHED, to_token(edit), lambda: _compare(report, edit))


def becomes_stuck(change: Change[Verdict]) -> bool:
    before, after = (verdict and verdict.outlook for verdict in (change.before, change.after))
    return after is Outlook.STUCK and before is not Outlook.STUCK


def _compare(before: Report, edit: Edit) -> WhatIf:
    outcome = outcome_of(before, edit)
    after = Report(outcome.index.snapshot)
    after.index = outcome.index
    jobs = tuple(_changed_jobs(before, after, outcome.starts))
    kueue = kueue_quotas(before.index), kueue_quotas(after.index)
    volcano = volcano_queues(before.index), volcano_queues(after.index)
    findings = (
        *outcome.refusals,
        *refused_updates(before.index, after.snapshot, edit),
        *cuts_below_use(before.index, after.index, edit),
        *after.findings.found,
    )
    unchecked = (
        *outcome.unchecked,
        *(check for change in jobs if change.after for check in change.after.unchecked),
        *after.unseen,
        *kueue[1].unchecked,
        *volcano[1].unchecked,
        *after.findings.unchecked,
    )
    return WhatIf(
        before,
        after,
        tuple(edited(before.snapshot, edit)),
        outcome.starts,
        outcome.admits,
        outcome.evicts,
        outcome.lost,
        outcome.ended,
        outcome.never_ran,
        jobs,
        _changes(kueue[0].queues, kueue[1].queues, lambda row: (row.cluster_queue, row.flavor, row.resource), _figures),
        _changes(volcano[0].rows, volcano[1].rows, lambda row: (row.queue, row.resource), _shares),
        _changes(before.findings.found, findings, lambda f: (f.code, f.ref), lambda f: f.summary),
        tuple(dict.fromkeys(unchecked)),
    )


def _changes(
    before: Iterable[T], after: Iterable[T], key: Callable[[T], Hashable], gist: Callable[[T], object]
) -> tuple[Change[T], ...]:
    old, new = _numbered(before, key), _numbered(after, key)
    same = {name for name in old.keys() & new.keys() if gist(old[name]) == gist(new[name])}
    return tuple(Change(old.get(name), new.get(name)) for name in new | old if name not in same)


def _figures(row: QueueQuota) -> object:
    limits = row.borrowing_limit, row.lending_limit
    return row.cohort, row.nominal, row.kept, row.used, row.available, row.ceiling, limits, row.guarantee


def _shares(row: QueueShare) -> object:
    return row.guarantee, row.capability, row.deserved, row.allocated, row.limit


def _numbered(rows: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, T]:
    """One object can have the same finding more than once."""
    numbered: dict[Hashable, T] = {}
    for row in rows:
        name = key(row)
        while name in numbered:
            name = (name,)
        numbered[name] = row
    return numbered


def _changed_jobs(before: Report, after: Report, starts: Iterable[Job]) -> Iterator[Change[Verdict]]:
    credited = set(starts)
    left = dict(after.verdict_of)
    for verdict in before.verdicts:
        job = counterpart(after.index, verdict.job)
        later = left.pop(job, None) if job else None
        started_anyway = job is not None and later is None and verdict.job not in credited
        if not started_anyway and (later is None or _gist(later) != _gist(verdict)):
            yield Change(verdict, later)
    yield from (Change(None, verdict) for verdict in left.values())


def _gist(verdict: Verdict) -> object:
    causes = (verdict.cause, *verdict.also)
    return verdict.outlook, [(cause.type, _margin(cause.facts)) for cause in causes]


def _margin(facts: Facts) -> object:
    return facts.short_by if isinstance(facts, Shortage) else facts.pods_fit if isinstance(facts, PodsFit) else None
