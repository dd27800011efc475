"""Finds a job's fixes beside the page. On a large cluster that takes longer than a page, or a Report, may last."""

from typing import NamedTuple

import streamlit as st

from dashboard.history.finding import OpenHistory
from dashboard.queries.engine import Report
from dashboard.queries.fixes import fixes
from dashboard.queries.job import JobAnswer
from dashboard.queries.scope import Scope
from dashboard.queries.suspects import JobSuspects, job_suspects, with_undo
from dashboard.queries.verdicts import FixView
from dashboard.service.workers import pool
from dashboard.ui.apart import Found, Search
from dashboard.ui.viewer import viewer

_KEY = "fix search"


class Remedies(NamedTuple):
    suspects: JobSuspects
    fixes: tuple[FixView, ...]


def latest_search(answer: JobAnswer) -> Found[Remedies] | None:
    """This viewer's newest finished search for the same job and cause, which may be of an earlier Report."""
    me = viewer()
    subject = answer.source.name, me.scope, me.dump_id, dict(me.travel), answer.id, answer.job.cause
    search: Search[Remedies] | None
    known, search = st.session_state.get(_KEY, (None, None))
    if search is None or known != subject:
        if search:
            search.cancel()
        # At half of the worker's time the search stops by itself, and can still tell what it has found.
        search = Search(_remedies, answer.id, pool().capacity.worker_seconds / 2)
        st.session_state[_KEY] = subject, search
    return search.latest()


def _remedies(report: Report, scope: Scope, history: OpenHistory, job: str, seconds: float) -> Remedies:
    suspects = job_suspects(report, scope, history, job)
    return Remedies(suspects, with_undo(suspects.undo, fixes(report, scope, job, seconds)))
