"""Blocks of text that several commands print."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import UnsetType

from dashboard.cli.terminal import Terminal, table, text
from dashboard.model.words import duration
from dashboard.queries.findings import FindingView
from dashboard.queries.others import Others
from dashboard.queries.verdicts import BlockerView


def print_finding(out: Terminal, finding: FindingView) -> None:
    code = f"  {finding.code}" + "  (acknowledged)" * finding.acknowledged
    out.say()
    out.say((finding.severity.upper(), finding.severity), "  ", (finding.ref, "bold"), (code, "dim"))
    for line in (finding.summary, *finding.evidence):
        out.say(line, indent=2)
    out.say(("Fix: ", "bold"), finding.fix, indent=2)


def print_holders(
    out: Terminal, now: datetime, heading: str, largest: Sequence[BlockerView], count: int, others: Others | UnsetType
) -> None:
    told = len(largest) + (others.count if others else 0)
    out.heading(heading + (f" (the largest {told} of {count:,})" if count > told else ""))
    rows = table("Job", "Queue", "Priority", "Age", "Holds", "Note", right=["Priority"])
    for job in largest:
        holds = ", ".join(amount.human(resource) for resource, amount in job.holds.items())
        notes = ("runs nothing" * job.runs_nothing, job.protected_by and f"not evicted: {job.protected_by}")
        age = duration(now - job.since) if job.since else ""
        cells = job.title, job.queue or "", str(job.priority), age, holds, "; ".join(filter(None, notes))
        rows.add_row(*map(text, cells))
    if largest:
        out.show(rows, indent=2)
    if others:
        out.say(others.summary, indent=2)
