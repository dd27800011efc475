"""What holds a job straight after an Edit, before any controller has had time to act on it."""

from dashboard.diagnosis.diagnose import Verdict, outcomes
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.schedulers.kueue.after_quota import NOT_RETRIED
from dashboard.diagnosis.verdict import Cause, Outcome


def outcomes_at_once(index: Index, job: Job) -> list[Outcome]:
    """Leaves out that Kueue has not tried again, which only shows that no time goes by in a Snapshot."""
    return [each for each in outcomes(index, job) if not (isinstance(each, Cause) and each.type is NOT_RETRIED)]


def causes_that_an_edit_can_end(verdict: Verdict) -> list[Cause]:
    """Returns the verdict's causes as `outcomes_at_once` would give them, so that the two can be compared."""
    return [cause for cause in (verdict.cause, *verdict.also) if cause.type.stage and cause.type is not NOT_RETRIED]
