"""The text of `queuelens why`."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from dashboard.cli.fixes import print_fix
from dashboard.cli.history_text import print_evictions, print_past, print_suspects
from dashboard.cli.sections import print_finding, print_holders
from dashboard.cli.terminal import Part, Terminal
from dashboard.model.words import duration, listed, plural
from dashboard.queries.engine import Outlook
from dashboard.queries.grouping import group_by_root
from dashboard.queries.verdicts import OUTLOOK_MEANS, CauseView, VerdictView, WorkerView
from dashboard.queries.why import WhyAnswer

_FEW = 3
"""With no more jobs than this, the list has room for each cause's notes."""


def print_overview(answer: WhyAnswer) -> None:
    out, verdicts = Terminal(), answer.jobs
    out.header(answer)
    counts = ", ".join(f"{n:,} {outlook}" for outlook, n in Counter(v.outlook for v in verdicts).items())
    nothing = "No job is pending." if answer.complete else "No pending job in what could be read."
    out.say((f"{plural(len(verdicts), 'pending job')}: {counts}" if verdicts else nothing, "bold"))
    for group in group_by_root(verdicts):
        outlook, cause = group[0].outlook, group[0].cause
        out.say()
        out.say(
            (outlook.upper(), outlook),
            "  ",
            (cause.title, "bold"),
            f": {cause.root}" if cause.root else "",
            (f"  {cause.code}, {plural(len(group), 'job')}", "dim"),
        )
        for verdict in group:
            out.say((verdict.title, "bold"), (f"  {_place(answer.taken_at, verdict)}", "dim"), indent=2)
            for sentence in (verdict.cause.summary, *(verdict.cause.notes if len(verdicts) <= _FEW else ())):
                out.say(sentence, indent=4)
            if verdict.start and (verdict.start.assumes or (len(verdicts) <= _FEW and outlook is Outlook.WAITING)):
                out.say(verdict.start.summary, indent=4)
            for change in verdict.evictions[-1:]:
                out.say(change.summary, (f" That was {duration(answer.taken_at - change.at)} ago.", "dim"), indent=4)
            for suspect in verdict.suspects[:1]:
                out.say(("Suspect: ", "warning"), suspect.blame, indent=4)
            if verdict.also:
                out.say((f"Then: {', '.join(later.code for later in verdict.also)}", "dim"), indent=4)
            for worker in verdict.workers:
                out.say(*_worker_title(worker), " ", worker.summary, indent=4)
            if verdict.fixes:
                print_fix(out, verdict.fixes[0], indent=4)
    if verdicts:
        out.say()
        for assumption in dict.fromkeys(v.start.assumes for v in verdicts if v.start and v.start.assumes):
            out.say((assumption, "dim"))
        out.say(("`queuelens why NAME` gives one job's evidence, expected start and fixes.", "dim"))
    elif answer.finding_count:
        out.say((f"`queuelens check` has {plural(answer.finding_count, 'finding')} about the configuration.", "dim"))
    out.footer(answer, answer.history_notes, unchecked=answer.caveats)


def print_jobs(answer: WhyAnswer) -> None:
    out = Terminal()
    out.header(answer)
    for verdict in answer.jobs:
        _print_verdict(out, answer.taken_at, verdict)
    for job in answer.not_pending:
        _print_title(out, (job.state.upper(), "bold"), job.title, job.refs)
        out.say(job.summary)
        _print_workers(out, job.workers)
        for finding in job.findings:
            print_finding(out, finding)
        print_evictions(out, job.evictions)
    if not answer.jobs and not answer.not_pending:
        out.say(("No job has that name now, but history knows it.", "bold"))
    for past in answer.pasts:
        print_past(out, past, answer.taken_at)
    out.footer(answer, answer.history_notes, unchecked=answer.caveats)


def _print_title(out: Terminal, state: Part, title: str, refs: Sequence[str]) -> None:
    out.say()
    out.say(state, "  ", (title, "bold"), (f"  {', '.join(refs)}", "dim"))


def _print_verdict(out: Terminal, now: datetime, verdict: VerdictView) -> None:
    _print_title(out, (verdict.outlook.upper(), verdict.outlook), verdict.title, verdict.refs)
    out.say((f"{OUTLOOK_MEANS[verdict.outlook]} ({_place(now, verdict)})", "dim"))
    _print_cause(out, now, verdict.cause)
    _print_workers(out, verdict.workers)
    if verdict.start and verdict.outlook is not Outlook.STUCK:
        out.heading("When it will start")
        out.say(verdict.start.summary, indent=2)
        if verdict.start.assumes:
            out.say((verdict.start.assumes, "dim"), indent=2)
    if verdict.suspects:
        out.heading("What changed")
        print_suspects(out, verdict.suspects)
    print_evictions(out, verdict.evictions)
    for cause in verdict.also:
        out.heading(f"Then: {cause.title} ({cause.code})")
        out.say(cause.summary, indent=2)
    out.heading(f"The scheduler's own words ({verdict.scheduler})")
    out.say(verdict.scheduler_said or ("Nothing.", "dim"), indent=2)
    out.heading("Fixes")
    for fix in verdict.fixes or ():
        print_fix(out, fix, indent=2)
    for finding in verdict.findings or ():
        print_finding(out, finding)


def _worker_title(worker: WorkerView) -> list[Part]:
    state: list[Part] = [(worker.outlook.upper(), worker.outlook), " "] if worker.outlook else []
    return [*state, (f"On {worker.cluster}", "bold"), (f" ({worker.cause.code})" if worker.cause else "", "dim"), ":"]


def _print_workers(out: Terminal, workers: Sequence[WorkerView]) -> None:
    if workers:
        out.heading("On its workers")
    for worker in workers:
        out.say(*_worker_title(worker), " ", worker.summary, indent=2)
        for note in worker.cause.notes if worker.cause else ():
            out.say(note, indent=4)
        if worker.cause and worker.cause.blocker_details:
            out.say(f"In the way there: {listed([each.title for each in worker.cause.blocker_details])}.", indent=4)
        for cause in worker.also:
            out.say(f"Then: {cause.summary}", indent=4)
        for fix in worker.fixes or ():
            print_fix(out, fix, indent=4)


def _print_cause(out: Terminal, now: datetime, cause: CauseView) -> None:
    out.heading(f"Cause: {cause.title} ({cause.code})")
    for sentence in (cause.summary, *cause.notes):
        out.say(sentence, indent=2)
    for need in cause.needs:
        needed, available = need.needed.human(need.resource), need.available.human(need.resource)
        out.say(f"It needs {needed} and can get {available} from {need.where}.", indent=2)
    if cause.funnel:
        out.say(("Nodes: ", "dim"), ", ".join(f"{each.nodes:,} {each.step}" for each in cause.funnel), ".", indent=2)
    if cause.blocker_details or cause.others:
        print_holders(out, now, "In the way", cause.blocker_details, cause.blocker_count, cause.others)


def _place(now: datetime, verdict: VerdictView) -> str:
    parts = (
        f"queue {verdict.queue}" if verdict.queue else verdict.scheduler,
        f"position {verdict.position:,}" if verdict.position else "",
        f"pending for {duration(now - verdict.since)}" if verdict.since else "",
    )
    return ", ".join(filter(None, parts))
