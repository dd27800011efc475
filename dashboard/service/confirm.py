"""Kinds arrive on separate watches, so a job can look stuck for a moment: its queue may be a step behind it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.verdict import Outlook
from dashboard.model.snapshot import Snapshot

_NOTE = "This is new. The job is shown as stuck once current data, a few seconds later, agrees."


class StuckConfirmation:
    """Shows a newly stuck job's outlook as unknown until every kind has had `delay` seconds to catch up."""

    def __init__(self, delay: float) -> None:
        self._delay = timedelta(seconds=delay)
        self._stuck: set[str] | None = None
        self._held_until: dict[str, datetime] = {}
        self.wait: float | None = None
        """Seconds from the last Snapshot until another pass could confirm a job."""

    def apply(self, snapshot: Snapshot, verdicts: Sequence[Verdict]) -> tuple[Verdict, ...]:
        stuck = {verdict.job.ref for verdict in verdicts if verdict.outlook is Outlook.STUCK}
        # The first pass is a fresh list, which is what a command answers from: nothing in it is new.
        new = set() if self._stuck is None else stuck - self._stuck
        until = self._held_until | dict.fromkeys(new, snapshot.now + self._delay)
        current = min(map(snapshot.current_at, snapshot.kinds), default=snapshot.now)
        self._stuck = stuck
        self._held_until = held = {ref: moment for ref, moment in until.items() if ref in stuck and moment > current}
        ahead = [(moment - snapshot.now).total_seconds() for moment in held.values() if moment > snapshot.now]
        self.wait = min(ahead, default=None)
        shown = (_unconfirmed(verdict) if verdict.job.ref in held else verdict for verdict in verdicts)
        return tuple(sorted(shown, key=lambda verdict: verdict.outlook is not Outlook.STUCK))


def _unconfirmed(verdict: Verdict) -> Verdict:
    return replace(verdict, outlook=Outlook.UNKNOWN, cause=replace(verdict.cause, notes=(_NOTE, *verdict.cause.notes)))
