"""Text for a terminal or a pipe. Names and messages are untrusted, so nothing here reads markup or escapes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from dashboard.diagnosis.verdict import Unchecked
from dashboard.model.snapshot import Origin, Snapshot
from dashboard.model.words import printable

Part = str | tuple[str, str] | Text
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


def text(*parts: Part) -> Text:
    """One line: a line end in a message is spelled out too, so that it cannot pose as our own output."""
    line = Text()
    for part in parts:
        if isinstance(part, Text):
            line.append_text(part)
        else:
            content, style = (part, "") if isinstance(part, str) else part
            line.append(printable(content).replace("\n", r"\n"), STYLES.get(style, style))
    return line


def table(*headers: str, right: Sequence[str] = ()) -> Table:
    """Fill it with `text` cells. The columns named in `right` hold numbers."""
    grid = Table(box=None, pad_edge=False, header_style="dim", show_header=any(headers))
    for header in headers:
        grid.add_column(header, justify="right" if header in right else "left", overflow="fold")
    return grid


def bar(*segments: tuple[float, str], width: int = 16) -> Text:
    """Shares of a whole, each `own` or `borrowed`. Their glyphs differ, for a terminal without colour."""
    drawn = Text()
    for share, meaning in segments:
        cells = min(max(round(share * width), share > 0), width - len(drawn))
        drawn.append(("▒" if meaning == "borrowed" else "█") * cells, STYLES[meaning])
    return drawn.append("·" * (width - len(drawn)), STYLES["free"])


class Terminal:
    """Wraps and colours in a terminal. In a pipe each line is whole and plain, so that grep finds it."""

    def __init__(self) -> None:
        self.console = Console(markup=False, emoji=False, highlight=False)
        self.interactive = self.console.is_terminal
        if not self.interactive:
            self.console.width = _PIPE_WIDTH

    def say(self, *parts: Part, indent: int = 0) -> None:
        line = text(*parts)
        if self.interactive:
            self.show(line, indent=indent)
        else:
            print(" " * indent + line.plain if line else "")

    def show(self, renderable: RenderableType, indent: int = 0) -> None:
        if self.interactive:
            self.console.print(Padding(renderable, (0, 0, 0, indent), expand=False))
            return
        with self.console.capture() as capture:
            self.console.print(renderable)
        for line in capture.get().splitlines():
            print((" " * indent + line).rstrip())

    def heading(self, title: str) -> None:
        self.say()
        self.say((title, "bold"))

    def source(self, snapshot: Snapshot) -> None:
        """The first line of every answer."""
        source = snapshot.source
        name = "Demo data, not a live cluster" if source.origin is Origin.DEMO else f"From {source.name}"
        taken = f", as of {snapshot.now:%Y-%m-%d %H:%M:%S %Z}" if snapshot.now.timestamp() else ""
        self.say((name + taken, "dim"))

    def caveats(self, snapshot: Snapshot, unchecked: Iterable[Unchecked], notes: Iterable[str] = ()) -> None:
        """The last lines of every answer: what it could not see."""
        lines = [
            *(f"Could not read {bad.ref}: {bad.problem}" for bad in snapshot.malformed),
            *(f"Not checked: {check.reason}." for check in unchecked),
            *notes,
        ]
        if lines:
            self.say()
        for line in dict.fromkeys(lines):
            self.say(("! ", "warning"), line)


@contextmanager
def spinner(first: str) -> Iterator[Callable[[str], None]]:
    """Progress on standard error, gone when the work is done."""
    with Console(stderr=True).status(text(first)) as status:
        yield lambda step: status.update(text(step))
