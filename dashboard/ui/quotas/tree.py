"""Kueue's cohort tree for one flavor and resource."""

from collections.abc import Sequence
from fractions import Fraction

from dashboard.queries.amount import Amount
from dashboard.queries.cohorts import Pair, Quota, QuotaView
from dashboard.queries.derivations import QuotaLine
from dashboard.ui.addresses import url
from dashboard.ui.markup import Html
from dashboard.ui.palette import BORROWED, FREE, LENT, LOST, OWN, STUCK, WARNING, Meaning
from dashboard.ui.quotas.figure import Cell, Line, amount_cell, tree_figure

_NOMINAL_IS_WRITTEN = "The nominalQuota in its spec: neither a cap nor, by itself, a guarantee."
_COLUMNS = ("Nominal", "Used", "Borrowed", "Available", "Ceiling")


def address(ref: str, pair: Pair, opened: str = "") -> str:
    """The address of a queue or Cohort on the Quotas page, or with no ref of all. `opened` names a derivation."""
    kind, _, name = ref.partition("/")
    return url("quotas", **{"cohort" if kind == "Cohort" else "queue": name}, **pair._asdict(), number=opened)


def cohort_tree(
    lines: Sequence[QuotaLine], chosen: str = "", *, linked: bool = True, columns: Sequence[str] = ()
) -> Html:
    every_column = (*_COLUMNS, "Share") if lines[0].detail.share else _COLUMNS
    drawn = [_line(line, line.member.ref == chosen, linked) for line in lines]
    return tree_figure(drawn, columns or every_column, lines[0].quota.resource)


def nominal_parts(quota: Quota) -> list[tuple[Meaning, Fraction]]:
    """What has become of its nominal quota, for a bar."""
    amounts = (amount.units(quota.resource) for amount in quota.guarantee.parts.values())
    return list(zip((OWN, FREE, LENT, LOST), amounts, strict=True))


def _line(line: QuotaLine, chosen: bool, linked: bool) -> Line:
    member, quota, why = line.member, line.quota, {"nominal": _NOMINAL_IS_WRITTEN} | line.detail.why

    def href(name: str = "") -> str:
        return address(member.ref, quota.pair, name) if linked else ""

    def cell(name: str, value: Amount, meaning: Meaning | None = None) -> Cell:
        return amount_cell(quota.resource, value, why.get(name, ""), href(name), meaning)

    is_queue = isinstance(quota, QuotaView)
    over = WARNING if quota.used.value > quota.nominal.value and not member.parent else None
    cells = {"Nominal": cell("nominal" if is_queue else "total", quota.nominal), "Used": cell("used", quota.used, over)}
    if quota.borrowed:
        cells["Borrowed"] = cell("borrowed", quota.borrowed, BORROWED)
    if isinstance(quota, QuotaView):
        cells |= {"Available": cell("available", quota.available), "Ceiling": cell("ceiling", quota.ceiling)}
    if member.parent and line.detail.share:
        cells["Share"] = Cell(member.share, line.detail.share, href("share"))
    about = member.ref + (f" admits nothing, because {member.inactive}." if member.inactive else "")
    title = Cell(member.name, about, href(), STUCK if member.inactive else None)
    parts = [*nominal_parts(quota), (BORROWED, quota.borrowed.units(quota.resource))]
    return Line(title, member.depth, parts, cells, not is_queue, chosen, notes=_notes(quota))


def _notes(quota: Quota) -> list[str]:
    """What is written in its spec and would not show in its numbers."""
    own = None if isinstance(quota, QuotaView) else quota.own or None
    written = {"may borrow": quota.borrowing_limit, "may lend": quota.lending_limit, "itself adds": own}
    return [f"{label} {value.number(quota.resource)}" for label, value in written.items() if value is not None]
