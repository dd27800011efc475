"""Before and after, for jobs and findings."""

from collections.abc import Sequence
from dataclasses import dataclass

import streamlit as st

from dashboard.diagnosis.catalogue import CAUSES, FINDINGS
from dashboard.diagnosis.codes import Severity
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.verdict import Finding
from dashboard.model.words import plural
from dashboard.ui.filters import paged
from dashboard.ui.glossary import explained
from dashboard.ui.links import job_link, object_link
from dashboard.ui.markup import Content, Html, joined, prose, show, tag
from dashboard.ui.meanings import ERROR, GOOD, NOTICE, OUTLOOKS, SEVERITIES, UNKNOWN, WARNING, Meaning
from dashboard.ui.widgets import badge, banner, heading, table
from dashboard.whatif.compare import Change, WhatIf
from dashboard.whatif.counterparts import counterpart

_PAGE = 10


@dataclass(frozen=True, slots=True)
class OutcomeGroup:
    """Jobs with the same fate. Each changed job is in one group."""

    key: str
    title: str
    clause: str
    """Follows a job's name or a count of jobs."""
    meaning: Meaning
    jobs: Sequence[Job]


class JobChanges:
    def __init__(self, result: WhatIf) -> None:
        self._result = result
        changes = {self._known(change): change for change in result.jobs}
        told = {self._as_before(job) for job in (*result.starts, *result.admits, *result.evicts)}
        rest = {job: change for job, change in changes.items() if job not in told}
        ended = [job for job in result.evicts if counterpart(result.after.index, job) is None]
        ended += [job for job, change in rest.items() if change.after is None]
        pending = [job for job, change in rest.items() if change.after]
        new = [job for job in pending if job not in result.before.index.progress]
        others = [job for job in pending if job in result.before.index.progress]
        resubmitted = set(result.starts) | set(result.admits)
        evicted = [job for job in result.evicts if job not in resubmitted and counterpart(result.after.index, job)]
        groups = (
            OutcomeGroup("new", "New jobs that do not start", "would not start now", WARNING, new),
            OutcomeGroup("starts", "Starts", "would start", GOOD, result.starts),
            OutcomeGroup("evicts", "Evicted", "would be evicted or lose pods", WARNING, evicted),
            OutcomeGroup("admits", "Admitted, but not running", "would get quota, then wait", WARNING, result.admits),
            OutcomeGroup(
                "pending", "Pending, with a changed cause", "would wait, with a changed cause", NOTICE, others
            ),
            OutcomeGroup("ended", "Ended", "would be gone", NOTICE, ended),
        )
        self.groups = [group for group in groups if group.jobs]

    def draw(self) -> None:
        for group in self.groups:
            place = st.container()
            rows = [self._row(group, job) for job in paged(group.jobs, _PAGE, key=f"{group.key}-page")]
            with place:
                listing = tag("div.fates", table(("Job", "Before", "After"), rows))
                show(heading(group.title, plural(len(group.jobs), "job")), listing)

    def _known(self, change: Change[Verdict]) -> Job:
        return change.before.job if change.before else self._as_before(change.latest.job)

    def _as_before(self, job: Job) -> Job:
        """Or, for a new job, as it is afterwards."""
        return counterpart(self._result.before.index, job) or counterpart(self._result.after.index, job) or job

    def _row(self, group: OutcomeGroup, job: Job) -> Sequence[Content]:
        before, after = self._result.before, self._result.after
        was, then = counterpart(before.index, job), counterpart(after.index, job)
        old = before.verdict_of.get(was) if was else None
        new = after.verdict_of.get(then) if then else None
        state = before.index.progress[was].capitalize() if was else "Not submitted"
        if old and new and (old.outlook, old.cause.summary) == (new.outlook, new.cause.summary):
            return job_link(old.job), _what_follows(old), _what_follows(new)
        if new:
            fate = _verdict(new, in_full=True)
        elif group.key == "starts":
            fate = badge(GOOD, "Starts")
        elif group.key == "admits":
            fate = badge(UNKNOWN, "Admitted"), " Whether its pods would fit could not be checked."
        else:
            fate = f"{after.index.progress[then].capitalize()} again" if then else "Gone"
        return (
            job_link(was) if was else job.title,
            _verdict(old, in_full=bool(new and new.cause.code == old.cause.code)) if old else state,
            fate,
        )


def headline(result: WhatIf, jobs: JobChanges, left_out: int) -> Html:
    leading = [group for group in jobs.groups if group.key not in ("pending", "ended")]
    minor = [_clause(group) for group in jobs.groups if group not in leading]
    raised = [change.after for change in result.findings if change.after and not change.before]
    counts = (
        (len(raised), "finding", "would appear"),
        (sum(change.after is None for change in result.findings), "finding", "would go"),
        (len({check.reason for check in result.unchecked}), "thing", "could not be checked"),
    )
    minor += [f"{plural(count, noun)} {verb}" for count, noun, verb in counts if count]
    severities = {FINDINGS[finding.code].severity for finding in raised}
    meanings = [
        *([ERROR] if Severity.ERROR in severities else []),
        *([WARNING] if left_out or Severity.WARNING in severities else []),
        *(group.meaning for group in leading),
    ]
    meaning = next((each for each in (ERROR, WARNING, GOOD) if each in meanings), NOTICE)
    idle = "No job would start or be evicted" if not result.unchecked else "No job is shown to start or be evicted"
    return banner(
        meaning,
        "; ".join(map(_clause, leading)) or idle,
        joined(minor),
        tag("b", f"This is without {plural(left_out, 'change')} that could not be made.") if left_out else None,
    )


def finding_changes(result: WhatIf) -> None:
    changes = sorted(result.findings, key=lambda change: (change.before is not None, change.after is not None))
    if changes:
        place = st.container()
        items = list(map(_finding, paged(changes, _PAGE, key="findings-page")))
        with place:
            show(heading("Findings that appear, go or change"), items)


def _clause(group: OutcomeGroup) -> str:
    return f"{group.jobs[0].title if len(group.jobs) == 1 else plural(len(group.jobs), 'job')} {group.clause}"


def _verdict(verdict: Verdict, *, in_full: bool) -> Content:
    title = tag("div", badge(OUTLOOKS[verdict.outlook]), " ", prose(CAUSES[verdict.cause.code].title))
    return title, tag("div.small.muted", explained(verdict.cause.summary)) if in_full else None


def _what_follows(verdict: Verdict) -> Content:
    """Where the first cause stays as it is, the change is in those behind it."""
    later = [tag("div.small.muted", tag("b", "Then: "), explained(cause.summary)) for cause in verdict.also]
    return _verdict(verdict, in_full=False), later or tag("div.small.muted", "No other cause is known.")


def _finding(change: Change[Finding]) -> Html:
    finding = change.latest
    entry = FINDINGS[finding.code]
    if change.after is None:
        state = badge(GOOD, "Goes")
    else:
        state = badge(SEVERITIES[entry.severity], f"{'Changed' if change.before else 'New'} {entry.severity}")
    top = tag("div.row", state, tag("b", prose(entry.title)), object_link(finding.ref))
    return tag("div.item", top, tag("p.small", "Was: " * (change.after is None), explained(finding.summary)))
