"""A tree of queues as a table: on each line a name, a bar, and numbers that link to their derivation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from dashboard.queries.amount import Amount, amount_of
from dashboard.ui.markup import Content, Html, tag
from dashboard.ui.palette import Meaning
from dashboard.ui.widgets import swatch, tone

_DEEPEST = 8
_DWARFED = 8
"""Parents so many times larger than every queue get a scale of their own."""
_LETTER = 0.05
"""How much of the narrowest bar one character of a label takes."""


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    hover: str = ""
    href: str = ""
    meaning: Meaning | None = None


@dataclass(frozen=True, slots=True)
class Line:
    name: Cell
    depth: int
    parts: Sequence[tuple[Meaning, Fraction]]
    """In the scheduler's units, as is `mark`."""
    cells: Mapping[str, Cell]
    """By column."""
    parent: bool = False
    chosen: bool = False
    mark: Fraction | None = None
    notes: Sequence[str] = ()

    @property
    def length(self) -> Fraction:
        return max(sum((amount for _, amount in self.parts), Fraction()), self.mark or Fraction())


def amount_cell(resource: str, value: Amount, why: str, href: str, meaning: Meaning | None = None) -> Cell:
    return Cell(value.number(resource), f"{why} Exactly {value.quantity}.".strip(), href, meaning)


def tree_figure(lines: Sequence[Line], columns: Sequence[str], resource: str, mark: str = "") -> Html:
    """`mark` names what the lines' marks stand for."""
    queues = max((line.length for line in lines if not line.parent), default=Fraction())
    longest = max(line.length for line in lines)
    apart = 0 < queues * _DWARFED < longest
    scales = ((line.length if line.parent else queues) if apart else longest for line in lines)
    rows = [_row(line, columns, resource, scale or Fraction(1)) for line, scale in zip(lines, scales, strict=True)]
    head = tag("thead", tag("tr", [tag("th", column, scope="col") for column in ("Queue", "Use", *columns)]))
    drawn = {meaning for line in lines for meaning, amount in line.parts if amount}
    legend = tag(
        "div.row.small.legend",
        [swatch(meaning) for meaning, _ in max((line.parts for line in lines), key=len) if meaning in drawn],
        tag("span", tag("b", "▏"), mark) if any(line.mark is not None for line in lines) else None,
        tag("span.muted", "Bold lines are not to scale.") if apart else None,
    )
    return tag("div.tree", tag("table", head, tag("tbody", rows)), legend)


def _row(line: Line, columns: Sequence[str], resource: str, scale: Fraction) -> Html:
    parts = [_part(meaning, amount_of(resource, n), resource, float(n / scale)) for meaning, n in line.parts if n]
    mark = None if line.mark is None else tag("i", style=f"left: {float(line.mark / scale):.2%}")
    return tag(
        "tr.parent" if line.parent else "tr",
        tag("th", _text(line.name), scope="row", style=f"--depth: {min(line.depth, _DEEPEST)}"),
        tag("td.use", tag("div.bar", parts, mark), tag("div.muted", ", ".join(line.notes)) if line.notes else None),
        [tag("td", _text(line.cells.get(column)), data_column=column) for column in columns],
        aria_current="true" if line.chosen else None,
    )


def _part(meaning: Meaning, amount: Amount, resource: str, share: float) -> Html:
    label = amount.number(resource)
    return tag(
        "span",
        label if share > len(label) * _LETTER else "",
        style=f"{tone(meaning)}; width: {share:.2%}",
        title=f"{meaning.label}: {amount.human(resource)}. {meaning.explanation}",
        data_pattern=meaning.pattern,
        data_sign=meaning.sign,
    )


def _text(cell: Cell | None) -> Content:
    if cell is None:
        return None
    text = f"{cell.meaning.sign} {cell.text}" if cell.meaning else cell.text
    return tag("a.link" if cell.href else "span", text, href=cell.href, title=cell.hover)
