"""Finds a job's fixes beside the page. On a large cluster that takes longer than a page, or a Report, may last."""

import threading
import time
import weakref
from concurrent.futures import Future, wait

import streamlit as st

from dashboard.history.finding import OpenHistory
from dashboard.queries.engine import Report
from dashboard.queries.fixes import fixes
from dashboard.queries.job import JobAnswer
from dashboard.queries.scope import Scope
from dashboard.queries.suspects import NO_SUSPECTS, job_suspects, with_undo
from dashboard.queries.verdicts import FixView
from dashboard.ui.viewer import current_report, viewer

_PATIENCE_SECONDS = 0.2
_REST_PER_BUSY_SECOND = 5
_TURN = threading.Lock()
"""Searches run one at a time. Side by side they would end no sooner, and each would slow every viewer's page."""


class FixSearch:
    def __init__(self, answer: JobAnswer, earlier: "FixSearch | None") -> None:
        self.subject = _subject(answer)
        self.taken_at = answer.taken_at
        self.earlier = earlier
        self.result: Future[tuple[FixView, ...]] = Future()
        self.suspects = NO_SUSPECTS
        """They are there once the `result` is."""
        self._report = weakref.ref(current_report())
        self._rested_at = float("inf")
        question = current_report(), viewer().scope, answer.id, viewer().opener()
        threading.Thread(target=self._run, args=question, name="fixes", daemon=True).start()

    def is_current(self) -> bool:
        return self._report() is current_report()

    def is_due_again(self) -> bool:
        return not self.is_current() and time.monotonic() >= self._rested_at and not _TURN.locked()

    def _run(self, report: Report, scope: Scope, job: str, history: OpenHistory) -> None:
        started = time.monotonic()
        with _TURN:
            try:
                if self.result.set_running_or_notify_cancel():
                    self.suspects = job_suspects(report, scope, history, job)
                    self.result.set_result(with_undo(self.suspects.undo, fixes(report, scope, job)))
            except Exception as error:  # the page raises it
                self.result.set_exception(error)
        self._rested_at = time.monotonic() + (time.monotonic() - started) * _REST_PER_BUSY_SECOND
        self.earlier = None  # or every search would keep all before it


def latest_search(answer: JobAnswer) -> FixSearch | None:
    """This viewer's newest finished search for the same job and cause, which may be of an earlier Report."""
    search: FixSearch | None = st.session_state.get("fix search")
    if search is None or search.subject != _subject(answer):
        if search:
            search.result.cancel()  # if it still waits for its turn
        search = FixSearch(answer, None)
    elif search.is_due_again():
        search = FixSearch(answer, search)
    st.session_state["fix search"] = search
    earlier = search.earlier
    if wait([search.result], _PATIENCE_SECONDS).done:
        return search
    st.fragment(_redraw_when_done, run_every=1)(search)
    return earlier


def _redraw_when_done(search: FixSearch) -> None:
    if search.result.done():
        st.rerun()


def _subject(answer: JobAnswer) -> tuple[str | None, ...]:
    return answer.source.name, answer.job.ref, answer.job.cause
