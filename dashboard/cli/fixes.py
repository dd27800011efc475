"""A fix as text."""

from dashboard.cli.terminal import Terminal
from dashboard.model.words import listed, printable
from dashboard.queries.verdicts import FixView

_DIFF_STYLES = {"+": "green", "-": "red"}


def print_fix(out: Terminal, fix: FixView, indent: int) -> None:
    if fix.request:
        _print_request(out, fix, indent)
        return
    out.say(_label(fix), "  ", fix.summary, indent=indent)
    for note in fix.remarks:
        out.say(note, indent=indent + 2)
    if len(fix.starts) > 1:
        out.say("Starts ", listed([job.title for job in fix.started_jobs], 5), ".", indent=indent + 2)
    if fix.evicts:
        out.say(("Evicts ", "warning"), listed([job.title for job in fix.evicted_jobs], 5), ".", indent=indent + 2)
    if fix.diff and (fix.managed_by or not fix.patches):
        for line in fix.diff.splitlines():
            out.say((line, _DIFF_STYLES.get(line[:1], "dim")), indent=indent + 2)
    for line in fix.script:  # printed apart, because a terminal must not wrap a command
        print(" " * (indent + 2) + printable(line))


def _print_request(out: Terminal, fix: FixView, indent: int) -> None:
    out.say(_label(fix), "  ", ("Ask the platform team: ", "bold"), fix.summary, indent=indent)
    for line in fix.message.split("\n"):  # printed apart, so that it is copied without the terminal's line ends
        print((" " * (indent + 4) + printable(line)).rstrip())


def _label(fix: FixView) -> tuple[str, str]:
    return ("CHECKED", "bold green") if fix.checked else ("ADVICE", "warning")
