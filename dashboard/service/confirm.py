"""Kinds arrive on separate watches, so a job can look stuck for a moment: its queue may be a step behind it."""

import math
from collections.abc import Sequence
from dataclasses import replace

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.verdict import Outlook

_NOTE = "This was first seen moments ago. The job is shown as stuck once a second look agrees."


class StuckConfirmation:
    """Shows a newly stuck job's outlook as unknown until every pass for `delay` seconds has agreed."""

    def __init__(self, delay: float) -> None:
        self._delay = delay
        self._confirmed_at: dict[str, float] | None = None
        self.due = math.inf
        """When another pass could confirm a job."""

    def apply(self, verdicts: Sequence[Verdict], now: float) -> tuple[Verdict, ...]:
        # The first pass is a fresh list, which is what a command answers from: nothing in it is new.
        before, new = ({}, now) if self._confirmed_at is None else (self._confirmed_at, now + self._delay)
        self._confirmed_at = {v.job.ref: before.get(v.job.ref, new) for v in verdicts if v.outlook is Outlook.STUCK}
        held = {ref: moment for ref, moment in self._confirmed_at.items() if moment > now}
        self.due = min(held.values(), default=math.inf)
        shown = (_unconfirmed(verdict) if verdict.job.ref in held else verdict for verdict in verdicts)
        return tuple(sorted(shown, key=lambda verdict: verdict.outlook is not Outlook.STUCK))


def _unconfirmed(verdict: Verdict) -> Verdict:
    return replace(verdict, outlook=Outlook.UNKNOWN, cause=replace(verdict.cause, notes=(_NOTE, *verdict.cause.notes)))
