"""The Overview's lead: a change that many pending jobs suffer from. It is searched for beside the page."""

import threading
import time
import weakref
from concurrent.futures import Future, wait

import streamlit as st
from cachetools import LRUCache

from dashboard.history.errors import HistoryError
from dashboard.history.finding import OpenHistory
from dashboard.model.snapshot import Origin
from dashboard.model.words import plural
from dashboard.queries.engine import Outlook, Report
from dashboard.queries.overview import OverviewAnswer
from dashboard.queries.scope import Scope
from dashboard.queries.suspects import SharedSuspect, shared_suspect
from dashboard.ui.history.changes import moment_before
from dashboard.ui.links import job_link
from dashboard.ui.markup import Html, joined, tag
from dashboard.ui.overview import headline
from dashboard.ui.palette import STUCK, WARNING
from dashboard.ui.viewer import current_report, viewer
from dashboard.ui.widgets import banner

_PATIENCE_SECONDS, _REST_PER_BUSY_SECOND = 0.5, 10


class _Search:
    def __init__(self, earlier: SharedSuspect | None) -> None:
        self.earlier = earlier
        self.result: Future[SharedSuspect | None] = Future()
        self._report, self._rested_at = weakref.ref(current_report()), float("inf")
        question = current_report(), viewer().scope, viewer().opener()
        threading.Thread(target=self._run, args=question, name="suspects", daemon=True).start()

    def is_due_again(self) -> bool:
        return self._report() is not current_report() and time.monotonic() >= self._rested_at

    def _run(self, report: Report, scope: Scope, history: OpenHistory) -> None:
        started = time.thread_time()
        try:
            self.result.set_result(shared_suspect(report, scope, history()))
        except HistoryError:  # the status bar says so
            self.result.set_result(None)
        except Exception as error:  # the page raises it
            self.result.set_exception(error)
        self._rested_at = time.monotonic() + (time.thread_time() - started) * _REST_PER_BUSY_SECOND


_searches: LRUCache[object, _Search] = LRUCache(64)
"""Viewers of one cluster's present share a search, and go on showing its result while the next is under way."""
_lock = threading.Lock()


def lead_banners(answer: OverviewAnswer) -> list[Html]:
    """The suspect leads. The headline's guess at who has to act goes where the suspect explains every stuck job."""
    found = _latest() if answer.pending else None
    if found is None:
        return [headline(answer.headline)]
    explains_all = found.stuck_count == answer.pending.get(Outlook.STUCK) and not answer.headline.broken
    return [_banner(found)] if explains_all else [_banner(found), headline(answer.headline)]


def _banner(found: SharedSuspect) -> Html:
    stuck = "stuck" if found.stuck_count == found.job_count else "pending"
    others = f" and {found.job_count - len(found.jobs):,} more" if found.job_count > len(found.jobs) else None
    return banner(
        STUCK if found.stuck_count else WARNING,
        f"One change is behind {plural(found.job_count, f'{stuck} job')}",
        (found.what, " ", moment_before(found.change, "Open the moment before it")),
        tag(
            "span.small",
            "Each job's page has the proof and the way to undo it: ",
            joined(map(job_link, found.jobs), ", "),
            others,
        ),
    )


def _latest() -> SharedSuspect | None:
    me, snapshot = viewer(), current_report().snapshot
    is_live = snapshot.source.origin is Origin.CLUSTER and not me.paused
    key = (snapshot.cluster_uid, me.scope, me.dump_id, None if is_live else (snapshot.now, id(current_report())))
    with _lock:
        search = _searches.get(key)
        if search is None or search.is_due_again():
            done = search and not search.result.exception()
            search = _searches[key] = _Search(search.result.result() if search and done else None)
    if wait([search.result], _PATIENCE_SECONDS).done:
        return search.result.result()
    st.fragment(_redraw_when_done, run_every=1)(search)
    return search.earlier


def _redraw_when_done(search: _Search) -> None:
    if search.result.done() and search.result.result() != search.earlier:
        st.rerun()
