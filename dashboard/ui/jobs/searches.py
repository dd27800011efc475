"""Finds a job's fixes and its start beside the page. On a large cluster they can outlast a page, or a Report."""

from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar

import streamlit as st

from dashboard.history.finding import OpenHistory
from dashboard.queries.engine import Report
from dashboard.queries.fixes import fixes
from dashboard.queries.job import JobAnswer
from dashboard.queries.scope import Scope
from dashboard.queries.start import job_start
from dashboard.queries.start_view import StartView
from dashboard.queries.suspects import JobSuspects, job_suspects, with_undo
from dashboard.queries.verdicts import FixView
from dashboard.service.workers import pool
from dashboard.ui.apart import Found, Search
from dashboard.ui.viewer import viewer

T = TypeVar("T")


class Remedies(NamedTuple):
    suspects: JobSuspects
    fixes: tuple[FixView, ...]


def latest_remedies(answer: JobAnswer) -> Found[Remedies] | None:
    # At half of the worker's time the search stops by itself, and can still tell what it has found.
    return _latest("fix search", answer, _remedies, pool().capacity.worker_seconds / 2)


def latest_start(answer: JobAnswer) -> Found[StartView | None] | None:
    return _latest("forecast", answer, job_start)


def _latest(key: str, answer: JobAnswer, query: Callable[..., T], *args: Hashable) -> Found[T] | None:
    """This viewer's newest finished search for the same job and cause, which may be of an earlier Report."""
    me = viewer()
    subject = answer.source.name, me.scope, me.dump_id, dict(me.travel), answer.id, answer.job.cause
    search: Search[T] | None
    known, search = st.session_state.get(key, (None, None))
    if search is None or known != subject:
        if search:
            search.cancel()
        search = Search(query, answer.id, *args)
        st.session_state[key] = subject, search
    return search.latest()


def _remedies(report: Report, scope: Scope, history: OpenHistory, job: str, seconds: float) -> Remedies:
    suspects = job_suspects(report, scope, history, job)
    return Remedies(suspects, with_undo(suspects.undo, fixes(report, scope, job, seconds)))
