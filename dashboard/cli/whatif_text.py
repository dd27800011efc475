"""A what-if for a terminal and for a pull request. Both print the same tables."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

from dashboard.cli.terminal import Terminal, table, text
from dashboard.diagnosis.catalogue import FINDINGS
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.manifest_findings import INVALID_VALUE
from dashboard.diagnosis.schedulers.kueue.quotas import QueueQuota
from dashboard.diagnosis.schedulers.kueue.spec_findings import WEBHOOK_WOULD_REFUSE
from dashboard.diagnosis.schedulers.volcano.queues import QueueShare
from dashboard.diagnosis.verdict import Finding
from dashboard.model.words import number, plural, printable
from dashboard.whatif.compare import Change, WhatIf

Row = TypeVar("Row", QueueQuota, QueueShare)

_MOST_MARKDOWN_ROWS = 100
"""Of each table. A comment on a pull request has a size limit."""


class _Own(str):
    """A cell with nothing in it that a manifest or a cluster wrote."""


@dataclass(frozen=True, slots=True)
class _Section:
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    legend: str = ""


def print_text(result: WhatIf) -> None:
    out = Terminal()
    out.source(result.before.snapshot)
    out.say((_headline(result), "bold"))
    for section in _sections(result):
        out.heading(section.title)
        rows = table(*section.headers)
        for row in section.rows:
            rows.add_row(*map(text, row))
        out.show(rows, indent=2)
        if section.legend:
            out.say((section.legend, "dim"), indent=2)
    out.caveats(result.before.snapshot, result.unchecked)


def print_markdown(result: WhatIf) -> None:
    print(f"### queuelens what-if\n\n{_headline(result)}")
    for section in _sections(result):
        print(f"\n#### {section.title}\n\n| {' | '.join(section.headers)} |\n|{' --- |' * len(section.headers)}")
        for row in section.rows[:_MOST_MARKDOWN_ROWS]:
            print(f"| {' | '.join(map(_cell, row))} |")
        if more := len(section.rows[_MOST_MARKDOWN_ROWS:]):
            print(f"\nAnd {more:,} more.")
        if section.legend:
            print(f"\n{section.legend}")
    if reasons := dict.fromkeys(check.reason for check in result.unchecked):
        print("\n#### Not checked\n", *(f"- {_code(reason)}" for reason in reasons), sep="\n")


def _headline(result: WhatIf) -> str:
    waiting = sum(change.before is None for change in result.jobs)
    counts = (
        (len(result.starts), "job", "would start"),
        (len(result.admits), "job", "would get quota, with no proof of a start"),
        (len(result.evicts), "job", "would be evicted or ended"),
        (waiting, "more job", "would be pending"),
        (len(result.quotas) + len(result.volcano_queues), "quota", "would change"),
        (sum(change.before is None for change in result.findings), "new finding", "would be raised"),
        (sum(change.after is None for change in result.findings), "finding", "would be resolved"),
    )
    clauses = [f"{plural(count, noun)} {verb}" for count, noun, verb in counts if count]
    effects = f"{'; '.join(clauses)}." if clauses else "No job would start or stop, and no quota would change."
    refused = {
        c.after.ref for c in result.findings if c.after and c.after.type in (WEBHOOK_WOULD_REFUSE, INVALID_VALUE)
    }
    return (
        f"The cluster would refuse {plural(len(refused), 'object')}. If it did not: {effects}" if refused else effects
    )


def _sections(result: WhatIf) -> Iterator[_Section]:
    moved = (("starts", result.starts), ("gets quota", result.admits), ("is evicted or ended", result.evicts))
    sections = (
        _Section(
            "Jobs that move", ("Job", "Change"), [(job.title, _Own(verb)) for verb, jobs in moved for job in jobs]
        ),
        _Section("Pending afterwards", ("Job", "Before", "After", "Why"), [_job(c) for c in result.jobs if c.after]),
        _Section(
            "Kueue quota",
            (
                "ClusterQueue",
                "Flavor",
                "Resource",
                "Nominal",
                "Guarantee",
                "Never lent",
                "Used",
                "Available",
                "Ceiling",
            ),
            [_kueue(change) for change in result.quotas],
            "Guarantee: nominal quota, less what is lent and cannot be reclaimed. Ceiling: the most it could ever get.",
        ),
        _Section(
            "Volcano queues",
            ("Queue", "Resource", "Guarantee", "Deserved", "Allocated", "Limit"),
            [_volcano(change) for change in result.volcano_queues],
        ),
        _Section("Findings", ("Change", "Severity", "Code", "Object", "Summary"), list(map(_finding, result.findings))),
    )
    return (section for section in sections if section.rows)


def _job(change: Change[Verdict]) -> Sequence[str]:
    before, after = change.before, change.latest
    was = f"{before.outlook}: {before.cause.code}" if before else "not pending"
    return after.job.title, _Own(was), _Own(f"{after.outlook}: {after.cause.code}"), after.cause.summary


def _kueue(change: Change[QueueQuota]) -> Sequence[str]:
    def figures(q: QueueQuota) -> Sequence[int]:
        kept = q.kept if q.cohort else q.nominal
        return q.nominal, q.nominal - q.guarantee.unreclaimable, kept, q.used, q.available, q.ceiling

    row = change.latest
    return row.cluster_queue, row.flavor, row.resource, *_amounts(change, figures)


def _volcano(change: Change[QueueShare]) -> Sequence[str]:
    row = change.latest
    return row.queue, row.resource, *_amounts(change, lambda q: (q.guarantee, q.deserved, q.allocated, q.limit))


def _amounts(change: Change[Row], figures: Callable[[Row], Sequence[int | Fraction | None]]) -> list[str]:
    """`8`, or `8 → 12` where it changes."""

    def shown(row: Row | None) -> list[str]:
        if row is None:
            return ["none"] * len(figures(change.latest))
        return ["-" if amount is None else number(row.resource, amount) for amount in figures(row)]

    return [
        _Own(old if old == new else f"{old} → {new}")
        for old, new in zip(shown(change.before), shown(change.after), strict=True)
    ]


def _finding(change: Change[Finding]) -> Sequence[str]:
    finding = change.latest
    state = "new" if change.before is None else "resolved" if change.after is None else "changed"
    return _Own(state), _Own(FINDINGS[finding.code].severity), _Own(finding.code), finding.ref, finding.summary


def _cell(cell: str) -> str:
    return cell if isinstance(cell, _Own) else _code(cell).replace("|", r"\|")


def _code(untrusted: str) -> str:
    """A code span, in which Markdown reads nothing: no link, image, mention or HTML."""
    line = " ".join(printable(untrusted).split())
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`" if line else ""
