"""The table of pending jobs. A selection is a job's ref in the URL, so no refresh can move it to another row."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dashboard.diagnosis.catalogue import CAUSES
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.lifecycle import state_of, waited
from dashboard.diagnosis.lookup import find_jobs
from dashboard.diagnosis.report import Report
from dashboard.ui.glossary import explained, term
from dashboard.ui.links import job_link, link, queue_link, url
from dashboard.ui.markup import Content, Html, prose, tag
from dashboard.ui.meanings import OUTLOOKS
from dashboard.ui.text import csv_bytes
from dashboard.ui.widgets import age, badge, card, table_of

FACETS: Mapping[str, Callable[[Verdict], str]] = {
    "outlook": lambda verdict: verdict.outlook,
    "namespace": lambda verdict: verdict.job.namespace,
    "queue": lambda verdict: verdict.queue,
    "cause": lambda verdict: verdict.cause.code,
    "scheduler": lambda verdict: verdict.scheduler,
    "root": lambda verdict: verdict.cause.root,
}
ORDERS: Mapping[str, Callable[[Verdict], Any]] = {
    "Stuck first": lambda _: 0,
    "Longest wait": lambda verdict: (verdict.since is None, verdict.since),
    "Queue order": lambda verdict: (verdict.queue, verdict.position is None, verdict.position),
    "Name": lambda verdict: verdict.job.title,
}
_COLUMNS = ("", "Outlook", "Job", "Cause", "Waiting", "Queue", term("position", "Position"))
_CSV = ("namespace", "job", "ref", "outlook", "cause", "summary", "since", "waited", "queue", "position", "scheduler")

Query = Mapping[str, str | Sequence[str]]


def searchable(verdict: Verdict) -> tuple[str, ...]:
    return verdict.job.title, *verdict.job.refs, verdict.queue, verdict.cause.code, verdict.cause.summary


def job_table(report: Report, verdicts: Sequence[Verdict], selected: str, query: Query) -> Content:
    """`query` is the rest of the URL, which selecting a row keeps."""
    rows = (_row(report, verdict, verdict.job.ref == selected, query) for verdict in verdicts)
    elsewhere = selected and all(verdict.job.ref != selected for verdict in verdicts)
    table = tag("div.jobs", table_of(_COLUMNS, rows)) if verdicts else None
    return _selected_elsewhere(report, selected, query) if elsewhere else None, table


def jobs_csv(report: Report, verdicts: Sequence[Verdict]) -> bytes:
    def row(v: Verdict) -> dict[str, object]:
        names = v.job.namespace, v.job.name, v.job.ref
        wait = v.since and v.since.isoformat(), waited(report.snapshot, v.since)
        cells = *names, v.outlook, v.cause.code, v.cause.summary, *wait, v.queue, v.position, v.scheduler
        return dict(zip(_CSV, cells, strict=True))

    return csv_bytes([row(verdict) for verdict in verdicts], _CSV)


def _row(report: Report, verdict: Verdict, chosen: bool, query: Query) -> Html:
    job = verdict.job
    toggle = tag(
        "a.link.select",
        "›",
        href=url("jobs", **query, selected="" if chosen else job.ref),
        aria_label=f"{'Deselect' if chosen else 'Select'} {job.title}",
    )
    story = _detail(verdict) if chosen else tag("div.small.muted.clamp", verdict.cause.summary)
    cells = (
        toggle,
        badge(OUTLOOKS[verdict.outlook]),
        (tag("div", job_link(job, job.name)), tag("div.small.muted", job.namespace)),
        (tag("b", prose(CAUSES[verdict.cause.code].title), title=verdict.cause.code), story),
        age(verdict.since, report.snapshot.now),
        (
            tag("div", queue_link(verdict.queue)),
            tag("div.small.muted.line", verdict.scheduler, title=verdict.scheduler),
        ),
        "–" if verdict.position is None else f"{verdict.position:,}",
    )
    return tag("tr.chosen" if chosen else "tr", [tag("td", cell) for cell in cells], aria_selected=str(chosen).lower())


def _detail(verdict: Verdict) -> Html:
    return tag(
        "div.stack",
        tag("p", explained(verdict.cause.summary)),
        [tag("p.small.muted", explained(note)) for note in verdict.cause.notes],
        tag("div.quote", verdict.scheduler_said, title="The scheduler's own words") if verdict.scheduler_said else None,
        job_link(verdict.job, "Open the job for its fixes →"),
    )


def _selected_elsewhere(report: Report, ref: str, query: Query) -> Html:
    job = next(iter(find_jobs(report.index, ref)), None)
    if job is None:
        news = "It is gone from the data."
    elif job in report.verdict_of:
        news = "It is still pending, on another page or outside these filters."
    else:
        news = state_of(report.index, job)
    clear = tag("span.end", link("Deselect", "jobs", **query))
    return card(tag("div.row", tag("b", "Selected: ", job_link(job) if job else ref), tag("span", news), clear))
