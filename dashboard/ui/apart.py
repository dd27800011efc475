"""Slow queries, which run in a worker so that no other viewer's page waits for them."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Concatenate, Generic, ParamSpec, TypeVar
from weakref import ref

import streamlit as st

from dashboard.history.errors import HistoryError
from dashboard.history.finding import OpenHistory
from dashboard.queries.engine import Report
from dashboard.queries.gate import ask
from dashboard.queries.scope import Scope
from dashboard.service.lent_history import lent
from dashboard.service.workers import Abandoned, Ticket, WorkerError, pool
from dashboard.ui.viewer import current_report, current_scope, viewer

P = ParamSpec("P")
T = TypeVar("T")

KEPT_SECONDS = 10
"""On a cluster that keeps changing, a search's result is shown for so long before the next search begins."""
PATIENCE_SECONDS = 0.1
"""A page waits so long for a search's first result, and is then drawn without it."""
_MOST_JOBS_TO_WAIT = 1000
"""With more jobs in the cluster, no search ends in that time."""
_GLANCE_SECONDS = 0.1


def ask_apart(query: Callable[Concatenate[Report, Scope, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """As `ask`, with arguments that can be hashed. Raises WorkerError too."""
    report, scope = current_report(), current_scope()
    key = query, scope, args, *kwargs.items()
    return awaited(pool().submit(partial(ask, query, report, scope, *args, **kwargs), share=(report, key)))


def awaited(ticket: Ticket[T]) -> T:
    """Gives the work up if the viewer clicks on something else or leaves."""
    try:
        while not ticket.wait(_GLANCE_SECONDS):
            viewer()  # Streamlit ends a run that is no longer wanted when it reads its session's state
    finally:
        ticket.cancel()
    return ticket.result()


@dataclass(frozen=True)
class Found(Generic[T]):
    report: "ref[Report]"
    taken_at: datetime
    value: T | None = None
    problem: str = ""
    """Why there is no value."""
    ended: float = field(default_factory=time.monotonic)

    @property
    def is_current(self) -> bool:
        return self.report() is current_report()

    @property
    def is_due_again(self) -> bool:
        return (bool(self.problem) or not self.is_current) and time.monotonic() - self.ended >= KEPT_SECONDS


class Search(Generic[T]):
    """One question that is put again as Reports come. It goes on beside the page. Viewers may share it."""

    def __init__(self, query: Callable[..., T], *args: Hashable) -> None:
        """The query takes a Report, a Scope and an OpenHistory before the `args`."""
        self._query, self._args = query, args
        self._found: Found[T] | None = None
        self._under_way: tuple[Ticket[T], ref[Report], datetime] | None = None
        self._lock = threading.Lock()

    def latest(self) -> Found[T] | None:
        """The newest result, which may be of an earlier Report. The page is drawn again when a newer one comes."""
        self._collect()
        with self._lock:
            if not self._under_way and (self._found is None or self._found.is_due_again):
                self._under_way = self._begin(current_report(), current_scope(), viewer().opener())
            under_way = self._under_way
        if under_way:
            waits = not self._found and len(current_report().index.jobs) <= _MOST_JOBS_TO_WAIT
            if under_way[0].wait(PATIENCE_SECONDS if waits else 0):
                self._collect()
            else:
                st.fragment(_redraw_when_done, run_every=1)(under_way[0])
        return self._found

    def cancel(self) -> None:
        if under_way := self._under_way:
            under_way[0].cancel()

    def _begin(self, report: Report, scope: Scope, history: OpenHistory) -> tuple[Ticket[T], "ref[Report]", datetime]:
        work = partial(ask, self._query, report, scope, lent(history), *self._args)
        key = self._query, scope, self._args, _reach(history)
        ticket = pool().submit(work, share=(report, key), background=True)
        return ticket, ref(report), report.snapshot.now

    def _collect(self) -> None:
        with self._lock:
            if self._under_way and self._under_way[0].wait(0):
                (ticket, report, taken_at), self._under_way = self._under_way, None
                try:
                    self._found = Found(report, taken_at, ticket.result())
                except Abandoned:  # its viewers were on other pages
                    pass
                except WorkerError as error:
                    self._found = Found(report, taken_at, None, str(error))


def _reach(history: OpenHistory) -> datetime | str:
    """A result that was found while history was broken or behind must not be shared once it is not."""
    try:
        return history().until
    except HistoryError as error:
        return str(error)


def _redraw_when_done(ticket: Ticket[T]) -> None:
    if ticket.wait(0):
        st.rerun()
