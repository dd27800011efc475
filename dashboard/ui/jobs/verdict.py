"""The parts of a job's page that show its verdict and the evidence for it."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import UNSET, UnsetType

from dashboard.model import words
from dashboard.queries.engine import Outlook, Party, Stage
from dashboard.queries.explain import code_view
from dashboard.queries.job import JobAnswer, PendingView
from dashboard.queries.lifecycle import Mark, PathStep
from dashboard.queries.others import Others
from dashboard.queries.verdicts import BlockerView, CauseView, FunnelStepView, NeedView
from dashboard.ui.glossary import explained, term
from dashboard.ui.jobs.table import queue_link
from dashboard.ui.links import job_link, lesson_link, object_link
from dashboard.ui.markup import Content, Html, joined, prose, tag
from dashboard.ui.palette import FREE, GOOD, OUTLOOKS, STUCK, UNKNOWN, WARNING, Meaning
from dashboard.ui.widgets import age, amount, amounts, badge, banner, bar, card, heading, more, table, tone

_STAGES = {
    Stage.SUBMITTED: "Submitted",
    Stage.QUEUE: "In its queue",
    Stage.QUOTA: "Gets quota",
    Stage.CHECKS: "Admission checks",
    Stage.PODS: "Pods created",
    Stage.NODES: "Fits on nodes",
    Stage.ZONES: "Fits NUMA zones",
    Stage.START: "Running",
}
_WHO_ACTS = {
    Party.PLATFORM: "usually for the platform team",
    Party.TENANT: "usually for its submitter",
    None: "a deliberate hold",
}


def title(answer: JobAnswer) -> Content:
    job = answer.job
    facts: list[Content] = [
        tag("span", job.refs[0].partition("/")[0], title=", ".join(job.refs)),
        ("in ", object_link(f"Namespace/{job.namespace}", job.namespace)),
        (f"{job.state} for ", age(job.since, answer.taken_at)) if job.since else None,
        ("queue ", queue_link(job)) if job.queue else None,
        (term("position"), f" {job.position:,}") if job.position else None,
        f"priority {job.priority:,}",
        job.scheduler,
    ]
    return heading(job.title, joined(facts), level=1)


def verdict_banner(pending: PendingView) -> Html:
    cause, outlook = pending.verdict.cause, pending.verdict.outlook
    meaning = OUTLOOKS[outlook]
    footer = [
        (tag("b", f"{meaning.label}. "), meaning.explanation),
        _WHO_ACTS[pending.who_acts] if outlook is Outlook.STUCK else None,
        object_link(cause.root) if cause.root else None,
        tag("code", cause.code),
        lesson_link(code_view(cause.code)),
    ]
    return banner(meaning, explained(cause.summary), tag("span.small", joined(footer)))


def path(steps: Sequence[PathStep], outlook: Outlook) -> Html:
    drawn = [_step(step, OUTLOOKS[outlook]) for step in steps]
    return tag("ol.path", drawn, aria_label="The path from submitted to running")


def _step(step: PathStep, failing: Meaning) -> Html:
    meaning, sign, remark = {
        Mark.PASSED: (GOOD, GOOD.sign, ""),
        Mark.FAILING: (failing, failing.sign, "held here"),
        Mark.NEXT: (WARNING, "!", "would fail next"),
        Mark.AHEAD: (UNKNOWN, "", ""),
        Mark.UNKNOWN: (UNKNOWN, UNKNOWN.sign, ""),
    }[step.mark]
    return tag(
        "li" if step.mark in (Mark.PASSED, Mark.FAILING) else "li.ahead",
        tag("span.disc", sign),
        tag("span", _STAGES[step.stage], remark and tag("span.muted", f" · {remark}")),
        style=tone(meaning),
        title=step.mark,
        aria_current="step" if step.mark is Mark.FAILING else None,
    )


def notes(cause: CauseView) -> Html | None:
    return tag("ul", [tag("li", explained(note)) for note in cause.notes]) if cause.notes else None


def need_line(need: NeedView, outlook: Outlook) -> Html:
    short = need.needed.units(need.resource) - need.available.units(need.resource)
    gap = badge(WARNING, f"{words.number(need.resource, short)} short") if short > 0 else badge(GOOD, "Enough")
    whole = max(need.needed.value, need.available.value)
    rows = [
        (tag("span.muted", label), bar([(meaning, value.value)], whole), amount(need.resource, value))
        for label, meaning, value in (("Needs", OUTLOOKS[outlook], need.needed), ("Can get", FREE, need.available))
    ]
    return tag(
        "div.item",
        tag("div.row", tag("span.capital", explained(need.where)), tag("span.end", gap)),
        tag("div.gauges", rows),
    )


def funnel(steps: Sequence[FunnelStepView]) -> Content:
    whole = max(step.nodes for step in steps)
    return [
        tag(
            "div.stack",
            tag("div", tag("b", f"{step.nodes:,}") if step.nodes else badge(STUCK, "0"), " ", step.step),
            bar([(GOOD, step.nodes)], whole),
        )
        for step in steps
    ]


def blocker_table(
    now: datetime, largest: Sequence[BlockerView], count: int, others: Others | UnsetType = UNSET
) -> Content:
    def row(job: BlockerView) -> Sequence[Content]:
        idle = (" ", badge(WARNING, "Runs nothing")) if job.runs_nothing and job.holds else None
        protected = job.protected_by and tag("div.small.muted", "Not preempted: ", explained(job.protected_by))
        queue = object_link(job.queue_ref, job.queue) if job.queue_ref and job.queue else None
        return (job_link(job), idle, protected), queue, str(job.priority), amounts(job.holds), age(job.since, now)

    return (
        table(("Job", "Queue", "Priority", "Holds", "For"), map(row, largest)) if largest else None,
        tag("p", others.summary) if others else None,
        more(count - len(largest) - (others.count if others else 0), "more, none of them larger"),
    )


def next_cause(cause: CauseView) -> Html:
    entry = code_view(cause.code)
    top = tag(
        "div.row", tag("b", prose(entry.title)), tag("span.end.small", tag("code", cause.code), " ", lesson_link(entry))
    )
    return card(top, tag("p", explained(cause.summary)), meaning=WARNING)


def about(cause: CauseView) -> Content:
    return [tag("p", tag("b", f"{name}. "), prose(body)) for name, body in code_view(cause.code).sections]
