"""The undoing of a suspect as a fix. It is vetted and replayed like any other, and checked on the same terms."""

from collections.abc import Sequence
from dataclasses import replace

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.report import Report
from dashboard.history.records import Change
from dashboard.history.undo import undoing
from dashboard.model.sentence import lowered, say
from dashboard.model.words import plural
from dashboard.whatif.counterparts import counterpart
from dashboard.whatif.edit import Edit
from dashboard.whatif.fixes.budget import Budget
from dashboard.whatif.fixes.fix import Fix
from dashboard.whatif.fixes.step import FixCase
from dashboard.whatif.fixes.trial import Trial, first_outcome, fix_of
from dashboard.whatif.fixes.vetting import vetted
from dashboard.whatif.outcome import outcome_of

_MOST_SPELLED_OUT = 2
_REFUSED = "the API server may refuse to set that back in place"


def undo_fix(report: Report, verdict: Verdict, changes: Sequence[Change], when: str) -> Fix:
    """`when` says when the changes were made, as in `at 10:24`."""
    job, case = verdict.job, FixCase(report.index, verdict.job, verdict.cause, report.snapshot, Budget())
    steps = tuple(next(vetted(case, step), replace(step, doubt=_REFUSED)) for step in undoing(report.snapshot, changes))
    outcome = outcome_of(report, sum((step.edit for step in steps), Edit()))
    try:
        later = counterpart(outcome.index, job)
        left = (first_outcome(outcome.index, later) if later else None) or next(iter(outcome.unchecked), None)
    finally:
        outcome.index.release()
    trial = Trial(steps, outcome.starts, outcome.evicts, outcome.lost, outcome.races, job in outcome.starts, left)
    fix = fix_of(report, trial, job)
    summary = fix.summary
    if len(steps) > _MOST_SPELLED_OUT:
        summary = say(steps[0].summary, f", and undo {plural(len(steps) - 1, 'more change')}.")
    return replace(fix, summary=say(f"Undo the change made {when}: ", lowered(summary)))
