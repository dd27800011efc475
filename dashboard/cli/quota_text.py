"""The text of `queuelens quota`: each cohort tree, one table for each flavor and resource."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from fractions import Fraction

from rich.text import Text

from dashboard.cli.sections import print_blockers, print_finding
from dashboard.cli.terminal import Terminal, bar, table, text
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.derivation import derivations, share_derivation
from dashboard.diagnosis.schedulers.kueue.holders import holders
from dashboard.diagnosis.schedulers.kueue.quotas import CohortQuota, QueueQuota, TreeEntry
from dashboard.diagnosis.schedulers.volcano.queues import QueueSummary
from dashboard.model.words import human, number
from dashboard.quota.kueue.headroom import LimitKind

Row = QueueQuota | CohortQuota
_KUEUE_COLUMNS = ("Nominal", "Used", "Borrowed", "Available", "Ceiling")
_VOLCANO_COLUMNS = ("Allocated", "Reserved", "Deserved", "Limit")
_LEGEND = "Available: what it could get now. Ceiling: the most it could ever get. Siblings' figures overlap."


def print_quotas(report: Report, chosen: Set[str], named: Sequence[str]) -> None:
    """Shows the whole tree of each `chosen` ref, and derives the numbers of those `named`."""
    out = Terminal()
    out.source(report.snapshot)
    kueue, volcano = report.kueue, report.volcano
    rows: dict[str, list[Row]] = defaultdict(list)
    for cohort in kueue.cohorts:
        rows[f"Cohort/{cohort.cohort}"].append(cohort)
    for queue in kueue.queues:
        rows[f"ClusterQueue/{queue.cluster_queue}"].append(queue)
    trees = [tree for tree in _trees(kueue.tree) if any(entry.ref in chosen for entry in tree)]
    queues = [summary for summary in volcano.queues if summary.queue.ref in chosen]
    out.say((_LEGEND, "dim") if trees else "" if queues else "No queue to show.")
    for tree in trees:
        _print_tree(out, report, tree, rows)
    for ref in named:
        _print_derivations(out, report, ref, rows[ref])
    if queues:
        _print_volcano(out, report, queues, named)
    shown = {entry.ref for tree in trees for entry in tree} | chosen
    for finding in report.findings.found:
        if finding.ref in shown:
            print_finding(out, finding)
    notes = [*(kueue.notes if trees else ()), *(volcano.notes if queues else ())]
    out.caveats(report.snapshot, [*kueue.unchecked, *volcano.unchecked], notes)


def _trees(entries: Sequence[TreeEntry]) -> list[list[TreeEntry]]:
    trees: list[list[TreeEntry]] = []
    for entry in entries:
        if entry.depth == 0:
            trees.append([])
        trees[-1].append(entry)
    return trees


def _branches(depths: Sequence[int]) -> list[str]:
    """The lines to the left of each entry of a depth-first listing."""
    prefixes = []
    continuing: set[int] = set()
    for depth in reversed(depths):
        stems = "".join("│ " if level in continuing else "  " for level in range(1, depth))
        prefixes.append(stems + ("├ " if depth in continuing else "└ ") if depth else "")
        continuing = {level for level in continuing if level < depth} | {depth}
    return prefixes[::-1]


def _print_tree(out: Terminal, report: Report, tree: Sequence[TreeEntry], rows: dict[str, list[Row]]) -> None:
    by_pair: dict[tuple[str, str], list[tuple[TreeEntry, Row]]] = defaultdict(list)
    for entry in tree:
        for row in rows[entry.ref]:
            by_pair[row.flavor, row.resource].append((entry, row))
    for (flavor, resource), members in by_pair.items():
        out.heading(f"{tree[0].kind} {tree[0].name}: {resource} on flavor {flavor}")
        grid = table("Queue", *_KUEUE_COLUMNS, "Use", "Note", right=_KUEUE_COLUMNS)
        for branch, (entry, row) in zip(_branches([entry.depth for entry, _ in members]), members, strict=True):
            name = text(branch, entry.name if isinstance(row, QueueQuota) else (f"{entry.name} (cohort)", "bold"))
            grid.add_row(name, *_cells(row), text("; ".join(_notes(entry, row))))
        out.show(grid, indent=2)
        for entry, row in members:
            if isinstance(row, CohortQuota) and 0 < row.own < row.total:
                total, *_ = derivations(report.index, entry.ref, flavor, resource)
                out.say(f"A Cohort's quota is added to its members': {total.sentence}", indent=2)


def _cells(row: Row) -> list[Text]:
    nominal, available, ceiling = (
        (row.total, None, None) if isinstance(row, CohortQuota) else (row.nominal, row.available, row.ceiling)
    )
    whole = max(nominal, row.used, 1)
    use = bar(((row.used - row.borrowed) / whole, "own"), (row.borrowed / whole, "borrowed"), width=10)
    amounts = (nominal, row.used, row.borrowed, available, ceiling)
    return [*(text("" if amount is None else number(row.resource, amount)) for amount in amounts), use]


def _notes(entry: TreeEntry, row: Row) -> Iterator[str]:
    if entry.inactive:
        yield f"admits nothing: {entry.inactive}"
    elif isinstance(row, QueueQuota) and row.limited_by in (LimitKind.BORROWING, LimitKind.LENDING):
        yield row.limited_by + ("" if row.limit_on == entry.ref else f" of {row.limit_on.partition('/')[2]}")
    if row.guarantee.reclaimable:
        yield f"{number(row.resource, row.guarantee.reclaimable)} lent, reclaimable"
    if row.guarantee.unreclaimable:
        yield f"{number(row.resource, row.guarantee.unreclaimable)} lent with no way back"


def _print_derivations(out: Terminal, report: Report, ref: str, rows: Sequence[Row]) -> None:
    for row in rows:
        out.heading(f"{ref}: {row.resource} on flavor {row.flavor}")
        for derivation in derivations(report.index, ref, row.flavor, row.resource):
            out.say((f"{derivation.name.capitalize()}: ", "dim"), derivation.sentence, indent=2)
        parts = row.guarantee
        split = (
            (parts.in_use, "in use"),
            (parts.free, "free now"),
            (parts.reclaimable, "lent but reclaimable"),
            (parts.unreclaimable, "lent with no way back"),
        )
        out.say(
            ("Guarantee: ", "dim"),
            ", ".join(f"{number(row.resource, n)} {label}" for n, label in split) + ".",
            indent=2,
        )
        if (held := holders(report.index, ref, row.flavor, row.resource)).largest:
            print_blockers(out, report.snapshot, "  Used by", held)
    if rows and report.kueue.fair_sharing:
        out.heading("Fair share")
        out.say(share_derivation(report.index, ref), indent=2)


def _print_volcano(out: Terminal, report: Report, queues: Sequence[QueueSummary], named: Sequence[str]) -> None:
    volcano = report.volcano
    branches = _branches([summary.depth for summary in queues])
    for i, resource in enumerate(volcano.resources):
        out.heading(f"Volcano queues: {resource}" + (f" ({volcano.plugin} plugin)" if volcano.plugin else ""))
        grid = table("Queue", *_VOLCANO_COLUMNS, "Use of limit", "State", right=_VOLCANO_COLUMNS)
        for branch, summary in zip(branches, queues, strict=True):
            row = summary.rows[i]
            limit = text("none") if row.unlimited else _known(resource, row.limit)
            use = bar(((row.allocated or 0) / row.limit, "own"), width=10) if row.limit else text()
            amounts = (_known(resource, amount) for amount in (row.allocated, row.reserved, row.deserved))
            grid.add_row(text(branch, summary.name), *amounts, limit, use, text(summary.state))
        out.show(grid, indent=2)
    for summary in queues:
        if summary.queue.ref in named:
            _print_volcano_queue(out, report, summary)


def _print_volcano_queue(out: Terminal, report: Report, summary: QueueSummary) -> None:
    for row in summary.rows:
        out.heading(f"{summary.queue.ref}: {row.resource}")
        out.say(("Deserved: ", "dim"), report.volcano.why_deserved(row), indent=2)
        out.say(("Limit: ", "dim"), report.volcano.why_limit(row), indent=2)
    if users := report.volcano.users(summary.name):
        out.heading("Used by")
        grid = table("Job", "Phase", "Allocated", "Reserved", "Note")
        for user in users:
            held = (", ".join(human(*item) for item in amounts.items()) for amounts in (user.allocated, user.reserved))
            grid.add_row(*map(text, (user.job.title, user.phase, *held, "runs nothing" * user.runs_nothing)))
        out.show(grid, indent=2)


def _known(resource: str, amount: int | Fraction | None) -> Text:
    return text("?" if amount is None else number(resource, amount))
