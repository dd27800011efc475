"""Finds a job's fixes beside the page. On a large cluster that takes longer than a page, or a Report, may last."""

import threading
import time
from concurrent.futures import Future, wait

import streamlit as st

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.report import Report
from dashboard.whatif.fixes.fix import Fix
from dashboard.whatif.fixes.search import fixes_for

_PATIENCE_SECONDS = 0.2
_REST_PER_BUSY_SECOND = 5
_TURN = threading.Lock()
"""Searches run one at a time. Side by side they would end no sooner, and each would slow every viewer's page."""


class FixSearch:
    def __init__(self, report: Report, verdict: Verdict, earlier: "FixSearch | None") -> None:
        self.subject = _subject(report, verdict)
        self.snapshot = report.snapshot
        self.earlier = earlier
        self.result: Future[tuple[Fix, ...]] = Future()
        self._rested_at = float("inf")
        threading.Thread(target=self._run, args=(report, verdict), name="fixes", daemon=True).start()

    def is_due_again(self, report: Report) -> bool:
        return self.snapshot is not report.snapshot and time.monotonic() >= self._rested_at and not _TURN.locked()

    def _run(self, report: Report, verdict: Verdict) -> None:
        started = time.monotonic()
        with _TURN:
            try:
                if self.result.set_running_or_notify_cancel():
                    self.result.set_result(fixes_for(report, verdict.job))
            except Exception as error:  # the page raises it
                self.result.set_exception(error)
        self._rested_at = time.monotonic() + (time.monotonic() - started) * _REST_PER_BUSY_SECOND
        self.earlier = None  # or every search would keep all before it, with their Snapshots


def latest_search(report: Report, verdict: Verdict) -> FixSearch | None:
    """This viewer's newest finished search for the same job and cause, which may be of an earlier Report."""
    search: FixSearch | None = st.session_state.get("fix search")
    if search is None or search.subject != _subject(report, verdict):
        if search:
            search.result.cancel()  # if it still waits for its turn
        search = FixSearch(report, verdict, None)
    elif search.is_due_again(report):
        search = FixSearch(report, verdict, search)
    st.session_state["fix search"] = search
    earlier = search.earlier
    if wait([search.result], _PATIENCE_SECONDS).done:
        return search
    st.fragment(_redraw_when_done, run_every=1)(search)
    return earlier


def _redraw_when_done(search: FixSearch) -> None:
    if search.result.done():
        st.rerun()


def _subject(report: Report, verdict: Verdict) -> tuple[str, ...]:
    return report.snapshot.source.name, verdict.job.ref, verdict.cause.code
