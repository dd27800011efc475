"""A fix as text."""

from rich.console import Group
from rich.padding import Padding

from dashboard.cli.terminal import Terminal, text
from dashboard.model.words import listed, printable
from dashboard.queries.verdicts import FixView

_DIFF_STYLES = {"+": "green", "-": "red"}


def print_fix(out: Terminal, fix: FixView, indent: int) -> None:
    if fix.request:
        _print_request(out, fix, indent)
        return
    details = [text(note) for note in fix.remarks]
    if len(fix.starts) > 1:
        details.append(text("Starts ", listed([job.title for job in fix.started_jobs], 5), "."))
    if fix.evicts:
        details.append(text(("Evicts ", "warning"), listed([job.title for job in fix.evicted_jobs], 5), "."))
    if fix.diff and (fix.managed_by or not fix.patches):
        details += [text((line, _DIFF_STYLES.get(line[:1], "dim"))) for line in fix.diff.splitlines()]
    out.show(Group(text(_label(fix), "  ", fix.summary), Padding(Group(*details), (0, 0, 0, 2), expand=False)), indent)
    for line in fix.script:  # printed apart, because a terminal must not wrap a command
        print(" " * (indent + 2) + printable(line))


def _print_request(out: Terminal, fix: FixView, indent: int) -> None:
    out.say(_label(fix), "  ", ("Ask the platform team: ", "bold"), fix.summary, indent=indent)
    for line in fix.message.split("\n"):  # printed apart, so that it is copied without the terminal's line ends
        print((" " * (indent + 4) + printable(line)).rstrip())


def _label(fix: FixView) -> tuple[str, str]:
    return ("CHECKED", "bold green") if fix.checked else ("ADVICE", "warning")
