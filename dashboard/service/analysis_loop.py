"""The one thread that turns a feed's Snapshots into Reports."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING
from weakref import ref

from dashboard.diagnosis.job import JobId
from dashboard.diagnosis.report import Report, analyse
from dashboard.diagnosis.verdict import Outlook
from dashboard.history.finding import SWITCHED_OFF, OpenHistory, no_history
from dashboard.model.core import ConfigMap, Lease
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Snapshot, State
from dashboard.service.collector import collect_after_a_pass
from dashboard.service.confirm import StuckConfirmation
from dashboard.service.feed import Feed, FixedFeed
from dashboard.service.history_state import HistoryState, Sighting

if TYPE_CHECKING:
    from dashboard.service.recorder import Recorder

log = logging.getLogger(__name__)

_IDLE_PER_BUSY_SECOND = 200
"""Passes that only move the clock on take half a percent of a core."""
_SWITCH_SECONDS = 0.0002
"""A page waits for the interpreter at each element that it sends, and a busy analysis gives it up only this often.

With Python's 5 ms, twenty viewers of a busy cluster wait about three times as long for a page.
"""


@dataclass(frozen=True, slots=True)
class Pace:
    """In seconds."""

    least_apart: float = 0.1
    """From the start of one pass to that of the next. Changes come in bursts, and one pass can take in a whole one."""
    confirm_stuck: float = 3
    least_idle: float = 10
    most_idle: float = 180
    """Some verdicts need an age, so a pass runs at least this often even if nothing changes."""
    after_change: float = 61
    """Most of those ages are a minute since some change, so the first idle pass comes no later."""


@dataclass(frozen=True, slots=True)
class ServiceState:
    report: Report | None
    """None until the first pass ends. Every part is already computed."""
    generation: int
    """Rises by one with each new Report."""
    live: bool
    age: timedelta | None
    """Of the data. Live and current: zero. Stale: since it was last current. Files: since they were taken."""
    stale: bool
    """A live Report no longer follows the cluster, in whole or in part."""
    problems: tuple[str, ...]
    """What is wrong, as plain sentences that may hold untrusted text."""
    progress: str
    """What is still being loaded, or empty."""
    history: HistoryState | None = None
    """None unless a history of the live cluster is meant to be recorded."""
    unknown_since: Mapping[JobId, datetime] = field(default_factory=dict)
    """For each job whose outlook is unknown, since when this process has seen it so."""


@dataclass(frozen=True, slots=True)
class _Outcome:
    report: Report | None = None
    generation: int = 0
    failure: str = ""
    sighting: Sighting | None = None


class Service:
    """`state()` is cheap, safe from any thread, and never causes a request to the cluster."""

    def __init__(
        self,
        source: Snapshot | Feed,
        pace: Pace | None = None,
        analysis: Callable[[Snapshot, Report | None], Report] = analyse,
        *,
        recorder: "Recorder | None" = None,
        history: OpenHistory = partial(no_history, SWITCHED_OFF),  # noqa: B008
    ) -> None:
        """A live source has its history from the `recorder` that writes it. Files may have one to read."""
        self.history: OpenHistory = recorder.history if recorder else history
        self._recorder = recorder
        self._unknown_since: dict[JobId, datetime] = {}
        self._live = not isinstance(source, Snapshot)
        self._feed = FixedFeed(source) if isinstance(source, Snapshot) else source
        self._pace = pace or Pace()
        self._analyse = analysis
        self._confirmation = StuckConfirmation(self._pace.confirm_stuck)
        self._outcome = _Outcome()
        self._changed = threading.Event()
        self._stopped = threading.Event()

    def start(self) -> None:
        """Returns at once; `state().report` is None until the first pass ends."""
        sys.setswitchinterval(_SWITCH_SECONDS)
        self._feed.start(self._changed.set)
        threading.Thread(target=self._run, name="analysis", daemon=True).start()
        if self._recorder:
            self._recorder.start(self._sighting, self._changed.set)

    def stop(self) -> None:
        if self._recorder:
            self._recorder.stop()
        self._stopped.set()
        self._changed.set()
        self._feed.stop()

    def state(self) -> ServiceState:
        outcome, health, now = self._outcome, self._feed.health(), datetime.now(UTC)
        problems = (*health.problems, outcome.failure) if outcome.failure else health.problems
        history = self._recorder.state if self._recorder else None
        if outcome.report is None:
            return ServiceState(None, 0, self._live, None, False, problems, health.progress, history)
        behind = [health.stale_since] if health.stale_since else []
        if outcome.failure or not self._live:
            behind.append(outcome.report.snapshot.now)
        age = max(now - min(behind, default=now), timedelta())
        stale = self._live and bool(behind)
        return ServiceState(
            outcome.report,
            outcome.generation,
            self._live,
            age,
            stale,
            problems,
            health.progress,
            history,
            self._unknown_since,
        )

    def _sighting(self) -> Sighting | None:
        """Returns the newest Report if it shows the cluster as it is now.

        One broken kind does not blind history, or it would miss all of an outage of Kueue's conversion webhook.
        """
        sighting = self._outcome.sighting
        if sighting is None:
            return None
        snapshot = sighting.report.snapshot
        broken = {kind for kind, seen in snapshot.kinds.items() if seen.stale_since and kind is not Lease}
        loading = any(seen.state is State.LOADING for kind, seen in snapshot.kinds.items() if kind is not ConfigMap)
        silent = self._feed.health().stale_since and not broken
        return None if loading or silent or Pod in broken else sighting

    def _run(self) -> None:
        pace, due = self._pace, time.monotonic() + self._pace.least_idle
        while True:
            changed = self._changed.wait(due - time.monotonic())
            self._changed.clear()
            if self._stopped.is_set():
                return
            started, cpu = time.monotonic(), time.thread_time()
            earlier = ref(self._outcome.report) if self._outcome.report else lambda: None
            self._pass()
            if not self._live:
                return
            collect_after_a_pass(earlier())
            idle = max((time.thread_time() - cpu) * _IDLE_PER_BUSY_SECOND, pace.least_idle)
            due = time.monotonic() + min(idle, pace.most_idle, pace.after_change if changed else idle)
            if self._confirmation.wait and not self._outcome.failure:
                due = min(due, started + self._confirmation.wait)
            self._stopped.wait(started + pace.least_apart - time.monotonic())

    def _pass(self) -> None:
        last = self._outcome
        try:
            if (snapshot := self._feed.snapshot()) is None:
                return
            taken = time.time()
            # Only a Report that follows another notes what it reads, which the second pass needs of the first.
            report = self._analyse(snapshot, last.report or (Report(snapshot) if self._live else None))
            report.verdicts = self._confirmation.apply(snapshot, report.verdicts)
            self._outcome = _Outcome(report.complete(), last.generation + 1, sighting=Sighting(report, taken))
            unknown = (verdict.job.id for verdict in report.verdicts if verdict.outlook is Outlook.UNKNOWN)
            self._unknown_since = {job: self._unknown_since.get(job, snapshot.now) for job in unknown}
            if self._recorder:
                self._recorder.notify()
        except Exception as error:  # the last Report stays up, marked stale, and the next change may cure it
            failure = f"queuelens failed to analyse the cluster ({type(error).__name__}: {error}); please report this."
            if failure != last.failure:
                log.exception("Analysis failed")
            self._outcome = _Outcome(last.report, last.generation, failure)
