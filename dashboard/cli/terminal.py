"""Text for a terminal or a pipe. Names and messages are untrusted, so nothing here reads markup or escapes.

Rich is imported only where it draws something, since it takes a tenth of a short command's time.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from dashboard.model.snapshot import Origin
from dashboard.model.words import printable
from dashboard.queries.answer import Answer

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.table import Table
    from rich.text import Text

Part: TypeAlias = "str | tuple[str, str] | Text"
"""Plain text, or text with a style."""

STYLES = {
    "stuck": "bold red",
    "waiting": "bold blue",
    "unknown": "bold magenta",
    "error": "bold red",
    "warning": "bold yellow",
    "notice": "bold blue",
    "own": "blue",
    "borrowed": "yellow",
    "free": "dim",
}
_PIPE_WIDTH = 10_000
_FORCE_A_TERMINAL = ("FORCE_COLOR", "TTY_COMPATIBLE")


def text(*parts: Part) -> "Text":
    from rich.text import Text

    line = Text()
    for part in parts:
        if isinstance(part, Text):
            line.append_text(part)
        else:
            style = "" if isinstance(part, str) else part[1]
            line.append(_plain(part), STYLES.get(style, style))
    return line


def _plain(part: Part) -> str:
    """One line: a line end in a message is spelled out too, so that it cannot pose as our own output."""
    if not isinstance(part, (str, tuple)):
        return part.plain
    return printable(part if isinstance(part, str) else part[0]).replace("\n", r"\n")


def table(*headers: str, right: Sequence[str] = ()) -> "Table":
    """Fill it with `text` cells. The columns named in `right` hold numbers."""
    from rich.table import Table

    grid = Table(box=None, pad_edge=False, header_style="dim", show_header=any(headers))
    for title in headers:
        grid.add_column(title, justify="right" if title in right else "left", overflow="fold")
    return grid


def bar(*segments: tuple[float, str], width: int = 16) -> "Text":
    """Shares of a whole, each `own` or `borrowed`. Their glyphs differ, for a terminal without colour."""
    drawn = text()
    for share, meaning in segments:
        cells = min(max(round(share * width), share > 0), width - len(drawn))
        drawn.append(("▒" if meaning == "borrowed" else "█") * cells, STYLES[meaning])
    return drawn.append("·" * (width - len(drawn)), STYLES["free"])


class Terminal:
    """Wraps and colours in a terminal. In a pipe each line is whole and plain, so that grep finds it."""

    def __init__(self) -> None:
        may_be = sys.stdout.isatty() or any(name in os.environ for name in _FORCE_A_TERMINAL)
        self.interactive = may_be and self._console.is_terminal

    @cached_property
    def _console(self) -> "Console":
        from rich.console import Console

        console = Console(markup=False, emoji=False, highlight=False)
        if not console.is_terminal:
            console.width = _PIPE_WIDTH
        return console

    def say(self, *parts: Part, indent: int = 0) -> None:
        if self.interactive:
            self.show(text(*parts), indent=indent)
        else:
            line = "".join(map(_plain, parts))
            print(" " * indent + line if line else "")

    def show(self, renderable: "RenderableType", indent: int = 0) -> None:
        from rich.padding import Padding

        if self.interactive:
            self._console.print(Padding(renderable, (0, 0, 0, indent), expand=False))
            return
        with self._console.capture() as capture:
            self._console.print(renderable)
        for line in capture.get().splitlines():
            print((" " * indent + line).rstrip())

    def heading(self, title: str) -> None:
        self.say()
        self.say((title, "bold"))

    def header(self, answer: Answer) -> None:
        """The first line of every answer."""
        source = answer.source
        name = "Demo data, not a live cluster" if source.origin is Origin.DEMO else f"From {source.name}"
        when = answer.taken_at.astimezone(UTC)
        taken = f", as of {when:%Y-%m-%d %H:%M:%S} UTC" if when.timestamp() else ""
        self.say(("THE PAST  " if source.past else "", "warning"), (name + taken, "dim"))
        if source.staleness:
            self.say(("STALE  ", "warning"), source.staleness)

    def footer(self, answer: Answer, notes: Iterable[str] = (), unchecked: Iterable[str] | None = None) -> None:
        """The last lines of every answer: what it could not see. `unchecked` replaces the source's own list."""
        lines = [
            *(f"Could not read {bad.ref}: {bad.problem}" for bad in answer.source.malformed),
            *(f"Not checked: {reason}." for reason in (answer.source.unchecked if unchecked is None else unchecked)),
            *notes,
        ]
        if lines:
            self.say()
        for line in dict.fromkeys(lines):
            self.say(("! ", "warning"), line)


@contextmanager
def spinner() -> Iterator[Callable[[str], None]]:
    """Progress on standard error, gone when the work is done. It appears at the first step, after any login prompt."""
    from rich.console import Console

    status = Console(stderr=True).status("")

    def show(step: str) -> None:
        status.update(text(step))
        status.start()

    try:
        yield show
    finally:
        status.stop()
