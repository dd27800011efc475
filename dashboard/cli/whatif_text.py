"""A what-if for a terminal and for a pull request. Both print the same tables."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dashboard.cli.terminal import Terminal, table, text
from dashboard.model.words import plural, printable
from dashboard.queries.cohorts import QuotaView
from dashboard.queries.findings import FindingView
from dashboard.queries.shares import ShareView
from dashboard.queries.verdicts import VerdictView
from dashboard.queries.whatif import FIGURES_MEAN, BeforeAfter, EditView, WhatIfAnswer, figures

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


def print_text(result: WhatIfAnswer) -> None:
    out = Terminal()
    out.header(result)
    out.say((_headline(result), "bold"))
    for section in _sections(result):
        out.heading(section.title)
        rows = table(*section.headers)
        for row in section.rows:
            rows.add_row(*map(text, row))
        out.show(rows, indent=2)
        if section.legend:
            out.say((section.legend, "dim"), indent=2)
    out.footer(result)


def print_markdown(result: WhatIfAnswer) -> None:
    print(f"### queuelens what-if\n\n{_headline(result)}")
    for section in _sections(result):
        print(f"\n#### {section.title}\n\n| {' | '.join(section.headers)} |\n|{' --- |' * len(section.headers)}")
        for row in section.rows[:_MOST_MARKDOWN_ROWS]:
            print(f"| {' | '.join(map(_cell, row))} |")
        if more := len(section.rows[_MOST_MARKDOWN_ROWS:]):
            print(f"\nAnd {more:,} more.")
        if section.legend:
            print(f"\n{section.legend}")
    if reasons := result.source.unchecked:
        print("\n#### Not checked\n", *(f"- {_code(reason)}" for reason in reasons), sep="\n")


def _headline(result: WhatIfAnswer) -> str:
    """The worst comes first."""
    harm = _counted(
        (len(result.lost), "job", "would be lost for good"),
        (len(result.evicted), "job", "would be evicted"),
        (len(result.newly_stuck), "job", "would become stuck"),
    )
    rest = _counted(
        (len(result.starts), "job", "would start"),
        (len(result.admits), "job", "would get quota, with no proof of a start"),
        (len(result.ended), "job", "would be deleted"),
        (sum(change.before is None for change in result.jobs), "more job", "would be pending"),
        (len(result.quotas) + len(result.volcano_queues), "quota", "would change"),
        (len(result.new_findings), "new finding", "would be raised"),
        (sum(change.after is None for change in result.findings), "finding", "would be resolved"),
    )
    if result.others:
        harm, rest = harm + result.others.harm, rest + result.others.gain
    effects = f"{'; '.join([*harm, *result.cuts, *rest]) or 'No job would start or stop, and no quota would change'}."
    effects = effects[0].upper() + effects[1:]
    if not result.refusals:
        return effects
    return f"{'; '.join(result.refusals).capitalize()}. {'If it did not: ' * result.assumes_acceptance}{effects}"


def _counted(*counts: tuple[int, str, str]) -> list[str]:
    return [f"{plural(count, noun)} {verb}" for count, noun, verb in counts if count]


def _sections(result: WhatIfAnswer) -> Iterator[_Section]:
    moved = (
        ("is evicted", result.evicted),
        ("starts", result.starts),
        ("gets quota", result.admits),
        ("is deleted", result.ended),
        ("gets quota, but loses it before it runs", result.never_ran),
    )
    sections = (
        _Section("What is edited", ("Object", "Field", "Change"), list(map(_edit, result.edits))),
        _Section("Jobs that are lost", ("Job", "Why"), [(result.titles[ref], why) for ref, why in result.lost.items()]),
        _Section(
            "Jobs that move",
            ("Job", "Change"),
            [(result.titles[ref], _Own(verb)) for verb, refs in moved for ref in refs],
        ),
        _Section("Pending afterwards", ("Job", "Before", "After", "Why"), [_job(c) for c in result.jobs if c.after]),
        _Section(
            "Kueue quota",
            ("ClusterQueue", "Flavor", "Resource", *(figures(result.quotas[0]) if result.quotas else ())),
            [(c.latest.cluster_queue, c.latest.flavor, c.latest.resource, *_amounts(c)) for c in result.quotas],
            _legend(result.quotas),
        ),
        _Section(
            "Volcano queues",
            ("Queue", "Resource", *(figures(result.volcano_queues[0]) if result.volcano_queues else ())),
            [(c.latest.queue, c.latest.resource, *_amounts(c)) for c in result.volcano_queues],
            _legend(result.volcano_queues),
        ),
        _Section("Findings", ("Change", "Severity", "Code", "Object", "Summary"), list(map(_finding, result.findings))),
    )
    return (section for section in sections if section.rows)


def _legend(changes: Sequence[BeforeAfter[QuotaView]] | Sequence[BeforeAfter[ShareView]]) -> str:
    columns = figures(changes[0]) if changes else ()
    return " ".join(f"{name}: {FIGURES_MEAN[name]}" for name in columns if name in FIGURES_MEAN)


def _edit(edit: EditView) -> Sequence[str]:
    return edit.ref, edit.field or "", edit.change if edit.field else _Own(edit.type)


def _job(change: BeforeAfter[VerdictView]) -> Sequence[str]:
    before, after = change.before, change.latest
    was = f"{before.outlook}: {before.cause.code}" if before else "not pending"
    return after.title, _Own(was), _Own(f"{after.outlook}: {after.cause.code}"), after.cause.summary


def _amounts(change: BeforeAfter[QuotaView] | BeforeAfter[ShareView]) -> Iterator[str]:
    """`8`, or `8 → 12` where it changes."""
    for pair in figures(change).values():
        old, new = (each if isinstance(each, str) else each.number(change.latest.resource) for each in pair)
        yield _Own(old if old == new else f"{old} → {new}")


def _finding(change: BeforeAfter[FindingView]) -> Sequence[str]:
    finding = change.latest
    state = "new" if change.before is None else "resolved" if change.after is None else "changed"
    return _Own(state), _Own(finding.severity), _Own(finding.code), finding.ref, finding.summary


def _cell(cell: str) -> str:
    return cell if isinstance(cell, _Own) else _code(cell).replace("|", r"\|")


def _code(untrusted: str) -> str:
    """A code span, in which Markdown reads nothing: no link, image, mention or HTML."""
    line = " ".join(printable(untrusted).split())
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`" if line else ""
