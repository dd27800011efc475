"""The text of `changes`, `diff` and `usage`, and of a job's suspects and past."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from dashboard.cli.terminal import Terminal, table, text
from dashboard.model.words import duration, hours, plural
from dashboard.queries.change_views import ChangeView, Period, SuspectView
from dashboard.queries.past import JobPast

if TYPE_CHECKING:
    from dashboard.queries.changes import ChangesAnswer
    from dashboard.queries.periods import PeriodAnswer
    from dashboard.queries.usage import UsageAnswer

_STYLES = {"evicted": "warning", "edited": "notice", "created": "notice", "deleted": "notice"}
_MOST_GAPS = 5


def print_changes(answer: "ChangesAnswer") -> None:
    out = Terminal()
    out.header(answer)
    out.say(
        (f"{plural(len(answer.changes), 'change')} from {_clock(answer.since)} to {_clock(answer.until)} UTC", "bold")
    )
    for change in answer.changes:
        _print_change(out, change)
    out.footer(answer, period_notes(answer))


def print_diff(answer: "ChangesAnswer") -> None:
    out = Terminal()
    out.header(answer)
    out.say(
        (plural(len(answer.changes), "change") if answer.changes else "Nothing differs that queuelens reads.", "bold")
    )
    for change in answer.changes:
        out.say((f"{change.type:<13}  ", _STYLES.get(change.type, "dim")), change.summary)
    out.footer(answer)


def print_usage(answer: "UsageAnswer") -> None:
    out = Terminal()
    out.header(answer)
    period = f"From {_clock(answer.since)} to {_clock(answer.until)} UTC"
    out.say((f"{period}, of which {duration(answer.observed)} was observed" if answer.gaps else period, "bold"))
    if answer.usage:
        out.heading("Resource-hours")
        grid = table(
            "Queue", "Flavor", "Resource", "Used", "Borrowed", "Nominal", right=("Used", "Borrowed", "Nominal")
        )
        for row in answer.usage:
            figures = (hours(row.resource, each) for each in (row.used_hours, row.borrowed_hours, row.nominal_hours))
            grid.add_row(*map(text, (row.queue, row.flavor or "", row.resource, *figures)))
        out.show(grid)
    for idle in answer.idle:
        idle_hours, all_hours = (hours(idle.resource, each) for each in (idle.idle_hours, idle.allocatable_hours))
        out.say()
        out.say(("Idle: ", "bold"), f"{idle_hours} of the nodes' {all_hours} hours of {idle.resource}.")
    if answer.waits:
        out.heading("Waits, counting those that still last")
        numbers = ("Started", "Still waiting", "Gave up", "Median", "90th percentile", "Evictions")
        grid = table("Queue", *numbers, right=numbers)
        for waits in answer.waits:
            counts = (f"{count:,}" for count in (waits.started, waits.still_waiting, waits.gave_up))
            spans = (
                "" if s is None else duration(timedelta(seconds=s)) for s in (waits.p50_seconds, waits.p90_seconds)
            )
            grid.add_row(*map(text, (waits.queue or "(no queue)", *counts, *spans, f"{waits.evictions:,}")))
        out.show(grid)
    out.footer(answer, period_notes(answer))


def period_notes(answer: "PeriodAnswer") -> list[str]:
    return _gap_notes(answer.gaps)


def print_suspects(out: Terminal, suspects: Iterable[SuspectView]) -> None:
    for blame, proof in dict.fromkeys((suspect.blame, suspect.proof) for suspect in suspects):
        out.say(blame, indent=2)
        out.say((proof, "dim"), indent=4)


def print_evictions(out: Terminal, evictions: Sequence[ChangeView]) -> None:
    if evictions:
        out.heading("Evictions")
    for change in evictions:
        out.say((f"{_clock(change.at)}  ", "dim"), change.summary, indent=2)


def print_past(out: Terminal, past: JobPast, now: datetime) -> None:
    out.heading(f"The past of {past.ref} (UTC)")
    for spell in past.spells:
        lasted = duration((spell.until or now) - spell.since)
        verb = {"waiting": "Waited", "running": "Ran"}[spell.phase]
        out.say(
            (f"{_clock(spell.since)}  ", "dim"),
            (f"{verb} for {lasted}{'' if spell.until else ' so far'}", "bold"),
            indent=2,
        )
        for change in spell.changes:
            out.say((f"{_clock(change.at)}    ", "dim"), change.summary, indent=2)
    for note in _gap_notes(past.gaps):
        out.say(("! ", "warning"), note, indent=2)


def _print_change(out: Terminal, change: ChangeView) -> None:
    within = f"  (within the gap from {_clock(change.within.since)})" if change.within else ""
    style = _STYLES.get(change.type, "dim")
    out.say((_clock(change.at), "dim"), (f"  {change.type:<13}  ", style), change.summary, (within, "dim"))


def _gap_notes(gaps: Sequence[Period]) -> list[str]:
    notes = [f"Not observed from {_clock(gap.since)} to {_clock(gap.until)} UTC." for gap in gaps[-_MOST_GAPS:]]
    return notes + [f"There are {plural(len(gaps) - _MOST_GAPS, 'earlier gap')} too."] * (len(gaps) > _MOST_GAPS)


def _clock(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
