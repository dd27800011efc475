"""Kueue's cohort tree for one flavor and resource."""

from collections.abc import Sequence

from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.derivation import derivations, share_derivation
from dashboard.diagnosis.schedulers.kueue.quotas import QueueQuota, TreeEntry
from dashboard.model.words import number
from dashboard.quota.kueue.shares import INFINITE_SHARE
from dashboard.quota.kueue.tree import Pair
from dashboard.ui.links import url
from dashboard.ui.meanings import BORROWED, FREE, LENT, LOST, OWN, STUCK, WARNING, Meaning
from dashboard.ui.quotas.figure import Cell, Line, amount_cell, draw_tree
from dashboard.ui.quotas.forest import Row, forest_of

NOMINAL_IS_WRITTEN = "The nominalQuota in its spec: neither a cap nor, by itself, a guarantee."
_COLUMNS = ("Nominal", "Used", "Borrowed", "Available", "Ceiling")


def address(ref: str, pair: Pair, opened: str = "") -> str:
    """Of a queue or Cohort on the Quotas page, or with no ref of the whole forest. `opened` names a derivation."""
    kind, _, name = ref.partition("/")
    return url("quotas", **{"cohort" if kind == "Cohort" else "queue": name}, **pair._asdict(), number=opened)


def cohort_tree(
    report: Report,
    pair: Pair,
    refs: Sequence[str] = (),
    chosen: str = "",
    *,
    linked: bool = True,
    columns: Sequence[str] = (),
) -> None:
    """`refs` are in the order of the tree, each after its parent; without them, the whole forest is drawn."""
    forest = forest_of(report.index)
    rows = forest.rows[pair]
    lines = [_line(report, forest.entries[ref], rows[ref], ref == chosen, linked) for ref in refs or rows]
    every_column = (*_COLUMNS, "Share") if report.kueue.fair_sharing else _COLUMNS
    draw_tree(lines, columns or every_column, pair.resource, "kueue")


def guarantee_parts(row: Row) -> list[tuple[Meaning, int]]:
    split = row.guarantee
    return [(OWN, split.in_use), (FREE, split.free), (LENT, split.reclaimable), (LOST, split.unreclaimable)]


def share_text(entry: TreeEntry) -> str:
    return "∞" if entry.weighted_share == INFINITE_SHARE else f"{entry.weighted_share:,}"


def _line(report: Report, entry: TreeEntry, row: Row, chosen: bool, linked: bool) -> Line:
    pair = Pair(row.flavor, row.resource)
    why = {"nominal": NOMINAL_IS_WRITTEN} | {d.name: d.sentence for d in derivations(report.index, entry.ref, *pair)}

    def href(name: str = "") -> str:
        return address(entry.ref, pair, name) if linked else ""

    def cell(name: str, value: int, meaning: Meaning | None = None) -> Cell:
        return amount_cell(pair.resource, value, why.get(name, ""), href(name), meaning)

    name, nominal = ("nominal", row.nominal) if isinstance(row, QueueQuota) else ("total", row.total)
    over = WARNING if row.used > nominal and not entry.parent else None
    cells = {"Nominal": cell(name, nominal), "Used": cell("used", row.used, over)}
    if row.borrowed:
        cells["Borrowed"] = cell("borrowed", row.borrowed, BORROWED)
    if isinstance(row, QueueQuota):
        cells |= {"Available": cell("available", row.available), "Ceiling": cell("ceiling", row.ceiling)}
    if entry.parent:
        cells["Share"] = Cell(share_text(entry), share_derivation(report.index, entry.ref), href("share"))
    about = f"{entry.kind} {entry.name}" + (f" admits nothing, because {entry.inactive}." if entry.inactive else "")
    title = Cell(entry.name, about, href(), STUCK if entry.inactive else None)
    parts = [*guarantee_parts(row), (BORROWED, row.borrowed)]
    return Line(title, entry.depth, parts, cells, not isinstance(row, QueueQuota), chosen, notes=_notes(row))


def _notes(row: Row) -> list[str]:
    """What is written in its spec and would not show in its numbers."""
    own = None if isinstance(row, QueueQuota) else row.own or None
    written = {"may borrow": row.borrowing_limit, "may lend": row.lending_limit, "itself adds": own}
    return [f"{label} {number(row.resource, value)}" for label, value in written.items() if value is not None]
