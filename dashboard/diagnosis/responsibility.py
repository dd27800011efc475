"""Whose problem a pending job is. A job that is stuck behind another is that other job's problem."""

from dashboard.diagnosis.catalogue import CAUSES
from dashboard.diagnosis.catalogue.entry import CauseEntry
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Outlook


def deciding_cause(report: Report, verdict: Verdict) -> CauseEntry:
    """The cause that someone would have to act on: the first that is stuck by itself, here or in the way."""
    seen = set()
    while verdict.outlook is Outlook.STUCK and verdict.job not in seen:
        seen.add(verdict.job)
        for cause in (verdict.cause, *verdict.also):
            if (cause.outlook or CAUSES[cause.code].outlook) is Outlook.STUCK:
                return CAUSES[cause.code]
        in_the_way = (report.verdict_of.get(blocker.job) for blocker in verdict.cause.blockers.largest)
        verdict = next(filter(None, in_the_way), verdict)
    return CAUSES[verdict.cause.code]
