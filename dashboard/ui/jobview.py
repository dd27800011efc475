"""The parts of one job's page."""

from collections.abc import Sequence

import plotly.graph_objects as go

from dashboard.diagnosis.catalogue import CAUSES
from dashboard.diagnosis.catalogue_text import sections
from dashboard.diagnosis.codes import Party, Stage
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.lifecycle import Mark, Moment, PathStep, path_of, state_of, waited
from dashboard.diagnosis.lookup import find_jobs
from dashboard.diagnosis.overview.running import Charged, OnNode
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.responsibility import responsibility
from dashboard.diagnosis.verdict import Blocker, Blockers, Cause, FunnelStep, Need, Outlook
from dashboard.model import words
from dashboard.ui.glossary import explained, term
from dashboard.ui.links import job_link, lesson_link, link, object_link, queue_link
from dashboard.ui.markup import Content, Html, joined, prose, tag
from dashboard.ui.meanings import BORROWED, FREE, GOOD, NOTICE, OUTLOOKS, OWN, STUCK, UNKNOWN, WARNING, Meaning
from dashboard.ui.text import plotly_text
from dashboard.ui.widgets import age, amount, amounts, badge, banner, bar, card, heading, more, table, timestamp, tone

_MOST_ROWS = 30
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
_NOT_PENDING = {Progress.RUNNING: GOOD, Progress.ELSEWHERE: GOOD, Progress.ENDED: NOTICE, Progress.UNSEEN: UNKNOWN}


def title(report: Report, job: Job) -> Content:
    verdict = report.verdict_of.get(job)
    facts: list[Content] = [tag("span", job.refs[0].partition("/")[0], title=", ".join(job.refs))]
    if verdict:
        facts += [
            ("pending for ", age(verdict.since, report.snapshot.now)) if verdict.since else None,
            ("queue ", queue_link(verdict.queue)) if verdict.queue else None,
            (term("position"), f" {verdict.position:,}") if verdict.position else None,
            verdict.scheduler,
        ]
    return heading(job.title, joined(facts), level=1)


def verdict_banner(report: Report, verdict: Verdict) -> Html:
    cause, meaning = verdict.cause, OUTLOOKS[verdict.outlook]
    entry = CAUSES[cause.code]
    footer = [
        (tag("b", f"{meaning.label}. "), meaning.explanation),
        _WHO_ACTS[responsibility(report, verdict).who_acts] if verdict.outlook is Outlook.STUCK else None,
        object_link(cause.root) if cause.root else None,
        tag("code", cause.code),
        lesson_link(entry),
    ]
    return banner(meaning, explained(cause.summary), tag("span.small", joined(footer)))


def state_banner(report: Report, job: Job) -> Html:
    return banner(_NOT_PENDING.get(report.index.progress[job], WARNING), explained(state_of(report.index, job)))


def path(verdict: Verdict) -> Html:
    steps = [_step(step, OUTLOOKS[verdict.outlook]) for step in path_of(verdict)]
    return tag("ol.path", steps, aria_label="The path from submitted to running")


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


def notes(cause: Cause) -> Html | None:
    return tag("ul", [tag("li", explained(note)) for note in cause.notes]) if cause.notes else None


def need_line(need: Need, outlook: Outlook) -> Html:
    short = need.needed - need.available
    gap = badge(WARNING, f"{words.number(need.resource, short)} short") if short > 0 else badge(GOOD, "Enough")
    whole = max(need.needed, need.available)
    rows = [
        (tag("span.muted", label), bar([(meaning, value)], whole), amount(need.resource, value))
        for label, meaning, value in (("Needs", OUTLOOKS[outlook], need.needed), ("Can get", FREE, need.available))
    ]
    return tag(
        "div.item",
        tag("div.row", tag("span.capital", explained(need.where)), tag("span.end", gap)),
        tag("div.gauges", rows),
    )


def funnel_figure(funnel: Sequence[FunnelStep]) -> go.Figure:
    labels = [f"<b>{step.nodes:,}</b> {plotly_text(step.label)}" for step in funnel]
    counts, rows = [step.nodes for step in funnel], list(range(len(funnel)))
    figure = go.Figure(go.Bar(x=counts, y=rows, orientation="h", width=0.3, marker_color=GOOD.colour, hoverinfo="skip"))
    for row, label, count in zip(rows, labels, counts, strict=True):
        text, font = (label, {}) if count else (f"{STUCK.sign} {label}", {"color": STUCK.colour})
        figure.add_annotation(x=0, y=row - 0.42, text=text, font={"size": 14, **font}, showarrow=False, xanchor="left")
    figure.update_xaxes(visible=False, range=[0, max(*counts, 1)])
    figure.update_yaxes(visible=False, range=[len(funnel) - 0.7, -0.7])
    return figure


def blocker_table(report: Report, blockers: Blockers) -> Content:
    def row(blocker: Blocker) -> Sequence[Content]:
        remarks = (
            (" ", badge(WARNING, "Runs nothing")) if blocker.runs_nothing and blocker.holds else None,
            tag("div.small.muted", "Not preempted: ", explained(blocker.protected_by))
            if blocker.protected_by
            else None,
        )
        since = age(blocker.since, report.snapshot.now)
        job, holds = blocker.job, amounts(blocker.holds) or "–"
        return (job_link(job), remarks), queue_link(blocker.queue), str(job.priority), holds, since

    rest = more(blockers.count - len(blockers.largest), "smaller ones")
    return table(("Job", "Queue", "Priority", "Holds", "For"), map(row, blockers.largest)), rest


def next_cause(cause: Cause) -> Html:
    entry = CAUSES[cause.code]
    top = tag(
        "div.row", tag("b", prose(entry.title)), tag("span.end.small", tag("code", cause.code), " ", lesson_link(entry))
    )
    return card(top, tag("p", explained(cause.summary)), meaning=WARNING)


def about(cause: Cause) -> Content:
    return [tag("p", tag("b", f"{name}. "), prose(body)) for name, body in sections(CAUSES[cause.code])]


def timeline(report: Report, moments: Sequence[Moment]) -> Content:
    def row(moment: Moment) -> Sequence[Content]:
        what = badge(WARNING, moment.what) if moment.warning else tag("b", moment.what)
        when = tag("span.amount", timestamp(moment.time), title=f"{waited(report.snapshot, moment.time)} ago")
        return when, what, tag("div.muted.line", moment.ref, title=moment.ref), moment.message

    earlier = more(len(moments) - _MOST_ROWS, "earlier entries")
    return tag(
        "div.small.timeline", table(("When", "What", "Object", "Message"), map(row, moments[-_MOST_ROWS:]))
    ), earlier


def placement_table(nodes: Sequence[OnNode]) -> Content:
    rows = [
        (link(on.node, "nodes", node=on.node), words.listed([pod.name for pod in on.pods], 2), amounts(on.requests))
        for on in nodes[:_MOST_ROWS]
    ]
    return table(("Node", "Pods", "Requests"), rows), more(len(nodes) - _MOST_ROWS, "more nodes")


def quota_table(charges: Sequence[Charged]) -> Content:
    def row(charged: Charged) -> Sequence[Content]:
        quota = charged.quota
        standing = badge(OWN, "Within its own quota")
        if quota.borrowed:
            standing = badge(BORROWED, f"Borrows {words.human(quota.resource, quota.borrowed)} in {quota.cohort}")
        return amount(quota.resource, charged.amount), quota.flavor, queue_link(quota.cluster_queue), standing

    return table(("Holds", term("flavor", "Flavor"), "Queue", "The queue as a whole"), map(row, charges))


def candidates(report: Report, name: str) -> list[Job]:
    """The jobs with an object of that name; failing that, those whose name contains it."""
    exact = find_jobs(report.index, name)
    return exact if exact or "/" in name else [job for job in report.index.jobs if name in job.name]


def candidate_table(report: Report, jobs: Sequence[Job]) -> Content:
    rows = [(job_link(job), job.ref, report.index.progress[job]) for job in jobs[:_MOST_ROWS]]
    return table(("Job", "Object", "State"), rows), more(len(jobs) - _MOST_ROWS, "more")
