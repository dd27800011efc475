"""The text of `queuelens why`."""

from collections import Counter
from collections.abc import Sequence

from dashboard.cli.sections import print_blockers, print_finding
from dashboard.cli.terminal import Part, Terminal
from dashboard.diagnosis.catalogue import CAUSES
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.grouping import group_by_root
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.lifecycle import OUTLOOK_MEANS, funnel_sentence, state_of, waited
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Cause, Unchecked
from dashboard.model.words import human, plural

_FEW = 3
"""With no more jobs than this, the list has room for each cause's notes."""


def print_overview(report: Report, verdicts: Sequence[Verdict], *, with_fixes: bool) -> None:
    out = Terminal()
    out.source(report.snapshot)
    counts = ", ".join(f"{n:,} {outlook}" for outlook, n in Counter(v.outlook for v in verdicts).items())
    nothing = "No pending job in what could be read." if report.unseen else "No job is pending."
    out.say((f"{plural(len(verdicts), 'pending job')}: {counts}" if verdicts else nothing, "bold"))
    for group in group_by_root(verdicts):
        out.say()
        out.say(
            (group.outlook.upper(), group.outlook),
            "  ",
            (CAUSES[group.code].title, "bold"),
            f": {group.root}" if group.root else "",
            (f"  {group.code}, {plural(len(group.verdicts), 'job')}", "dim"),
        )
        for verdict in group.verdicts:
            out.say((verdict.job.title, "bold"), (f"  {_place(report, verdict)}", "dim"), indent=2)
            for sentence in (verdict.cause.summary, *(verdict.cause.notes if len(verdicts) <= _FEW else ())):
                out.say(sentence, indent=4)
            if verdict.also:
                out.say((f"Then: {', '.join(cause.code for cause in verdict.also)}", "dim"), indent=4)
            if with_fixes:
                _print_fixes(out, report, verdict.job, most=1, indent=4)
    if verdicts:
        out.say()
        out.say(("`queuelens why NAME` gives one job's evidence and fixes.", "dim"))
    elif found := report.findings.found:
        out.say((f"`queuelens check` has {plural(len(found), 'finding')} about the configuration.", "dim"))
    out.caveats(report.snapshot, [*report.unseen, *(check for check in _unsaid(verdicts) if check.kinds)])


def print_jobs(report: Report, verdicts: Sequence[Verdict], others: Sequence[Job]) -> None:
    out = Terminal()
    out.source(report.snapshot)
    for verdict in verdicts:
        _print_verdict(out, report, verdict)
    for job in others:
        _print_title(out, job, (report.index.progress[job].upper(), "bold"))
        out.say(state_of(report.index, job))
        for finding in report.findings_about(job):
            print_finding(out, finding)
    out.caveats(report.snapshot, _unsaid(verdicts))


def _unsaid(verdicts: Sequence[Verdict]) -> list[Unchecked]:
    """A job that gets no cause has all its skipped checks in its sentence already."""
    return [check for v in verdicts if v.cause.code != "unknown/cannot-tell" for check in v.unchecked]


def _print_title(out: Terminal, job: Job, state: Part) -> None:
    out.say()
    out.say(state, "  ", (job.title, "bold"), (f"  {', '.join(job.refs)}", "dim"))


def _print_verdict(out: Terminal, report: Report, verdict: Verdict) -> None:
    _print_title(out, verdict.job, (verdict.outlook.upper(), verdict.outlook))
    out.say((f"{OUTLOOK_MEANS[verdict.outlook]} ({_place(report, verdict)})", "dim"))
    _print_cause(out, report, "Cause", verdict.cause)
    for cause in verdict.also:
        out.heading(f"Then: {CAUSES[cause.code].title} ({cause.code})")
        out.say(cause.summary, indent=2)
    out.heading(f"The scheduler's own words ({verdict.scheduler})")
    out.say(verdict.scheduler_said or ("Nothing.", "dim"), indent=2)
    out.heading("Fixes")
    _print_fixes(out, report, verdict.job, most=None, indent=2)
    for finding in (*report.findings_behind(verdict.cause), *report.findings_about(verdict.job)):
        print_finding(out, finding)


def _print_cause(out: Terminal, report: Report, heading: str, cause: Cause) -> None:
    out.heading(f"{heading}: {CAUSES[cause.code].title} ({cause.code})")
    out.say(cause.summary, indent=2)
    for note in cause.notes:
        out.say(note, indent=2)
    for need in cause.needs:
        needed, available = human(need.resource, need.needed), human(need.resource, need.available)
        out.say(("Needs: ", "dim"), f"{needed}, against {available} in {need.where}.", indent=2)
    if cause.funnel:
        out.say(("Nodes: ", "dim"), funnel_sentence(cause.funnel), indent=2)
    if cause.blockers.largest:
        print_blockers(out, report.snapshot, "In the way", cause.blockers)


def _print_fixes(out: Terminal, report: Report, job: Job, most: int | None, indent: int) -> None:
    from dashboard.cli.fixes import fix_text, print_commands
    from dashboard.whatif.fixes.search import fixes_for

    for fix in fixes_for(report, job)[:most]:
        out.show(fix_text(fix), indent=indent)
        print_commands(fix, indent + 2)


def _place(report: Report, verdict: Verdict) -> str:
    wait = waited(report.snapshot, verdict.since)
    parts = (
        f"queue {verdict.queue}" if verdict.queue else verdict.scheduler,
        f"position {verdict.position:,}" if verdict.position else "",
        f"pending for {wait}" if wait else "",
    )
    return ", ".join(filter(None, parts))
