"""Before and after, for jobs and findings, and the lines that would make the changes real."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import streamlit as st

from dashboard.model.words import plural, printable
from dashboard.queries.engine import Severity
from dashboard.queries.explain import code_view
from dashboard.queries.fates import Fate, JobFate, JobState, Script, StackOutcome
from dashboard.queries.findings import FindingView
from dashboard.queries.verdicts import VerdictView
from dashboard.queries.whatif import BeforeAfter, WhatIfAnswer
from dashboard.ui.filters import paged
from dashboard.ui.glossary import explained
from dashboard.ui.jobs.table import NOT_PENDING
from dashboard.ui.links import job_link, object_link
from dashboard.ui.markup import Content, Html, joined, prose, show, tag
from dashboard.ui.palette import ERROR, GOOD, NOTICE, OUTLOOKS, SEVERITIES, UNKNOWN, WARNING, Meaning
from dashboard.ui.tables import Column, long_table
from dashboard.ui.widgets import badge, banner, heading, more, section, table

_PAGE = 10
_MOST_DIFFS = 20


class _Wording(NamedTuple):
    title: str
    clause: str
    """Follows a job's name or a count of jobs."""
    meaning: Meaning


_FATES = {
    Fate.LOST: _Wording("Lost", "would be lost for good", ERROR),
    Fate.EVICTS: _Wording("Evicted", "would be evicted or lose pods", WARNING),
    Fate.STUCK: _Wording("Newly stuck", "would become stuck", WARNING),
    Fate.NEW: _Wording("New jobs that do not start", "would not start now", WARNING),
    Fate.STARTS: _Wording("Starts", "would start", GOOD),
    Fate.ADMITS: _Wording("Admitted, but not running", "would get quota, then wait", WARNING),
    Fate.PENDING: _Wording("Pending, with a changed cause", "would wait, with a changed cause", NOTICE),
    Fate.ENDED: _Wording("Ended", "would be gone", NOTICE),
}


def edited_fields(answer: WhatIfAnswer) -> None:
    """Objects that come or go are left to the list of changes."""
    if edits := [edit for edit in answer.edits if edit.field]:
        place = st.container()
        rows = [(object_link(e.ref), e.field, tag("b", e.change)) for e in paged(edits, _PAGE, key="edits-page")]
        with place:
            show(heading("What is edited"), table(("Object", "Field", "Change"), rows))


def job_changes(outcome: StackOutcome) -> None:
    for fate, jobs in outcome.fates.items():
        columns: list[Column[JobFate]] = [
            Column("job", "Job", lambda each: each.job.title, _name),
            Column("before", "Before", lambda each: _state(each.before), _before),
            Column("after", "After", lambda each: _state(each.after), partial(_after, fate, outcome.answer.lost)),
        ]
        show(heading(_FATES[fate].title, plural(len(jobs), "job")))
        long_table(jobs, columns, f"{fate}-jobs", size=_PAGE, prefix=f"{fate}-", export_from=_PAGE)


def headline(outcome: StackOutcome, left_out: int) -> Html:
    answer, clauses = outcome.answer, {fate: _clause(fate, jobs) for fate, jobs in outcome.fates.items()}
    leading = [fate for fate in clauses if _FATES[fate].meaning is not NOTICE]
    minor = [clause for fate, clause in clauses.items() if fate not in leading]
    raised = answer.new_findings
    counts = (
        (len(raised), "finding", "would appear"),
        (sum(change.after is None for change in answer.findings), "finding", "would go"),
        (len(answer.source.unchecked), "thing", "could not be checked"),
    )
    minor += [f"{plural(count, noun)} {verb}" for count, noun, verb in counts if count]
    others_harm, others_gain = (answer.others.harm, answer.others.gain) if answer.others else ([], [])
    severities = {finding.severity for finding in raised}
    meanings = [
        *([ERROR] if Severity.ERROR in severities else []),
        *([WARNING] if left_out or others_harm or Severity.WARNING in severities else []),
        *(_FATES[fate].meaning for fate in leading),
    ]
    meaning = next((each for each in (ERROR, WARNING, GOOD) if each in meanings), NOTICE)
    idle = (
        "No job would start or be evicted" if not answer.source.unchecked else "No job is shown to start or be evicted"
    )
    harmful = [fate for fate in leading if fate in (Fate.LOST, Fate.EVICTS, Fate.STUCK)]
    lead = [
        *(refusal.capitalize() if not place else refusal for place, refusal in enumerate(answer.refusals)),
        *(clauses[fate] for fate in harmful),
        *others_harm,
        *answer.cuts,
        *(clauses[fate] for fate in leading if fate not in harmful),
        *others_gain,
    ]
    if lead and lead[0] in (*others_harm, *others_gain):
        lead[0] = lead[0].capitalize()
    return banner(
        meaning,
        "; ".join(lead) or idle,
        "The rest is what would follow if the cluster accepted it." if answer.assumes_acceptance else None,
        joined(minor),
        tag("b", f"This is without {plural(left_out, 'change')} that could not be made.") if left_out else None,
    )


def finding_changes(answer: WhatIfAnswer) -> None:
    changes = sorted(answer.findings, key=lambda change: (change.before is not None, change.after is not None))
    if changes:
        place = st.container()
        items = list(map(_finding, paged(changes, _PAGE, key="findings-page")))
        with place:
            show(heading("Findings that appear, go or change"), items)


def to_copy(script: Script) -> None:
    section("To do it for real", "shown, never applied", [tag("p.small.muted", note) for note in script.notes])
    blocks = [("\n".join(script.commands), None), ("\n---\n".join(script.diffs[:_MOST_DIFFS]), "diff")]
    for code, language in reversed(blocks) if script.managed else blocks:
        if code:
            st.code(printable(code), language=language, wrap_lines=True)
    show(more(len(script.diffs) - _MOST_DIFFS, "more changed objects"))


def _clause(fate: Fate, jobs: Sequence[JobFate]) -> str:
    return f"{jobs[0].job.title if len(jobs) == 1 else plural(len(jobs), 'job')} {_FATES[fate].clause}"


def _name(change: JobFate) -> Content:
    return job_link(change.job) if change.before else change.job.title


def _state(state: JobState | None) -> str | None:
    return None if state is None else state.verdict.cause.code if state.verdict else state.progress


def _verdicts(change: JobFate) -> tuple[VerdictView | None, VerdictView | None, bool]:
    """The verdicts before and after, and whether their first cause is the same to the word."""
    old, new = (state.verdict if state else None for state in (change.before, change.after))
    return old, new, bool(old and new and (old.outlook, old.cause.summary) == (new.outlook, new.cause.summary))


def _before(change: JobFate) -> Content:
    old, new, same = _verdicts(change)
    if old:
        return _what_follows(old) if same else _verdict(old, in_full=bool(new and new.cause.code == old.cause.code))
    return _progress(change.before) if change.before else "Not submitted"


def _after(fate: Fate, lost: Mapping[str, str], change: JobFate) -> Content:
    if why := lost.get(change.job.ref):
        return tag("div", badge(ERROR, "Lost")), tag("div.small.muted", why)
    _, new, same = _verdicts(change)
    if new:
        return _what_follows(new) if same else _verdict(new, in_full=True)
    if fate is Fate.STARTS:
        return badge(GOOD, "Starts")
    if fate is Fate.ADMITS:
        return badge(UNKNOWN, "Admitted"), " Whether its pods would fit could not be checked."
    return f"{_progress(change.after)}, after it starts anew" if change.after else "Gone"


def _progress(state: JobState) -> str:
    return NOT_PENDING[state.progress].label if state.progress in NOT_PENDING else "Pending"


def _verdict(verdict: VerdictView, *, in_full: bool) -> Content:
    title = tag("div", badge(OUTLOOKS[verdict.outlook]), " ", prose(verdict.cause.title))
    return title, tag("div.small.muted", explained(verdict.cause.summary)) if in_full else None


def _what_follows(verdict: VerdictView) -> Content:
    """Where the first cause stays as it is, the change is in those behind it."""
    later = [tag("div.small.muted", tag("b", "Then: "), explained(cause.summary)) for cause in verdict.also]
    return _verdict(verdict, in_full=False), later or tag("div.small.muted", "No other cause is known.")


def _finding(change: BeforeAfter[FindingView]) -> Html:
    finding = change.latest
    if change.after is None:
        state = badge(GOOD, "Goes")
    else:
        state = badge(SEVERITIES[finding.severity], f"{'Changed' if change.before else 'New'} {finding.severity}")
    top = tag("div.row", state, tag("b", prose(code_view(finding.code).title)), object_link(finding.ref))
    return tag("div.item", top, tag("p.small", "Was: " * (change.after is None), explained(finding.summary)))
