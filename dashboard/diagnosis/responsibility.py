"""Whose problem a pending job is. The pages and the alerts both go by this."""

from dataclasses import dataclass

from dashboard.diagnosis.codes import Party, Trait
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Cause, Outlook


@dataclass(frozen=True, slots=True)
class Responsibility:
    party: Party
    deliberate: bool

    @property
    def who_acts(self) -> Party | None:
        """None for a hold that someone chose."""
        return None if self.deliberate else self.party


def responsibility(report: Report, verdict: Verdict) -> Responsibility:
    """A fault in the shared object that refuses a job is not its submitter's."""
    cause = _deciding_cause(report, verdict)
    return Responsibility(
        Party.PLATFORM if report.findings_behind(cause) else cause.type.party, cause.has(Trait.DELIBERATE)
    )


def _deciding_cause(report: Report, verdict: Verdict) -> Cause:
    """The one that someone has to act on: the first that is stuck by itself, in this job or in one in its way."""
    seen = set()
    while verdict.outlook is Outlook.STUCK and verdict.job not in seen:
        seen.add(verdict.job)
        for cause in (verdict.cause, *verdict.also):
            if cause.outlook is Outlook.STUCK:
                return cause
        in_the_way = (report.verdict_of.get(blocker.job) for blocker in verdict.cause.blockers.largest)
        verdict = next(filter(None, in_the_way), verdict)
    return verdict.cause
