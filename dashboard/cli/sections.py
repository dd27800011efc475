"""Blocks of text that several commands print."""

from dashboard.cli.terminal import Terminal, table, text
from dashboard.diagnosis.catalogue import FINDINGS
from dashboard.diagnosis.lifecycle import waited
from dashboard.diagnosis.verdict import Blockers, Finding
from dashboard.model.snapshot import Snapshot
from dashboard.model.words import human


def print_finding(out: Terminal, finding: Finding) -> None:
    entry = FINDINGS[finding.code]
    code = f"  {finding.code}" + "  (acknowledged)" * finding.acknowledged
    out.say()
    out.say((entry.severity.upper(), entry.severity), "  ", (finding.ref, "bold"), (code, "dim"))
    for line in (finding.summary, *finding.evidence):
        out.say(line, indent=2)
    out.say(("Fix: ", "bold"), finding.fix or entry.fix, indent=2)


def print_blockers(out: Terminal, snapshot: Snapshot, heading: str, blockers: Blockers) -> None:
    shown = len(blockers.largest)
    out.heading(heading + (f" (the largest {shown} of {blockers.count:,})" if blockers.count > shown else ""))
    rows = table("Job", "Queue", "Priority", "Age", "Holds", "Note", right=["Priority"])
    for blocker in blockers.largest:
        holds = ", ".join(human(resource, amount) for resource, amount in blocker.holds.items())
        notes = ("runs nothing" * blocker.runs_nothing, blocker.protected_by and f"not evicted: {blocker.protected_by}")
        job, age = blocker.job, waited(snapshot, blocker.since)
        rows.add_row(
            *map(text, (job.title, blocker.queue, str(job.priority), age, holds, "; ".join(filter(None, notes))))
        )
    out.show(rows, indent=2)
