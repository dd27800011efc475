"""The text of `queuelens jobs`."""

from collections import Counter
from datetime import datetime

from rich.cells import cell_len

from dashboard.cli.terminal import Terminal, text
from dashboard.model.words import duration, is_gpu, listed, plural
from dashboard.queries.jobs import JobRow, JobsAnswer

_HEADINGS = ("Job", "State", "Queue", "Priority", "Age", "Requests", "Flavors", "Nodes, or why it is pending")


def print_jobs(answer: JobsAnswer) -> None:
    """One unbroken line for each job, as kubectl prints them. A table that wraps takes seconds for a large cluster."""
    out = Terminal()
    out.header(answer)
    counts = ", ".join(f"{count:,} {state}" for state, count in Counter(row.state for row in answer.jobs).items())
    out.say((f"{plural(len(answer.jobs), 'job')}: {counts}" if answer.jobs else "No job was found.", "bold"))
    if answer.jobs:
        lines = [
            _HEADINGS,
            *([text(cell or "-").plain for cell in _cells(answer.taken_at, row)] for row in answer.jobs),
        ]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        out.say()
        for line in lines:
            print(
                "  ".join(
                    cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
                ).rstrip()
            )
    out.footer(answer)


def _cells(now: datetime, row: JobRow) -> tuple[str | None, ...]:
    resources = sorted(row.requests, key=lambda resource: (not is_gpu(resource), resource))
    return (
        row.title,
        row.outlook or row.progress,
        row.queue,
        str(row.priority),
        duration(now - row.since) if row.since else None,
        ", ".join(row.requests[resource].human(resource).removesuffix(" of memory") for resource in resources),
        ",".join(row.flavors),
        row.cause or listed(row.nodes, 2),
    )
