"""Puts one query to every cluster, each in a thread of its own, so that a slow one holds up no page."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import streamlit as st

from dashboard.queries import gate
from dashboard.queries.engine import Report
from dashboard.queries.scope import Scope
from dashboard.service import ServiceState
from dashboard.ui.viewer import viewer

log = logging.getLogger(__name__)

T = TypeVar("T")

_PATIENCE_SECONDS = 1


@dataclass(frozen=True, slots=True)
class Reply(Generic[T]):
    cluster: str
    state: ServiceState
    scope: Scope | None
    """None where this viewer may see nothing of the cluster."""
    answer: T | None = None
    late: Future[T] | None = None
    """The query, while it still runs. Meanwhile `answer` is the one before, if there was one."""
    failed: bool = False


@dataclass(frozen=True, slots=True)
class _Inquiry:
    question: tuple[object, ...]
    generation: int
    result: Future[Any]
    earlier: Any

    @property
    def answer(self) -> Any:
        """Once the query has ended. None if it failed."""
        return None if self.result.exception() else self.result.result()


def ask_each(query: Callable[..., T], /, *args: object) -> list[Reply[T]]:
    """Each cluster answers from its newest Report, within this viewer's Scope there. It returns within a second."""
    me = viewer()
    inquiries: dict[str, _Inquiry] = st.session_state.setdefault(f"inquiries of {query.__name__}", {})
    asked = [(name, service.state(), me.scope_in(name)) for name, service in me.clusters.items()]
    begun = []
    for name, state, scope in asked:
        last = inquiries.pop(name, None)
        if state.report is None or scope is None:
            continue
        if last and last.question != (scope, *args):
            last = None
        if last is None or (last.result.done() and last.generation != state.generation):
            begun.append(_begin(query, state.report, scope, args))
            last = _Inquiry((scope, *args), state.generation, begun[-1], last and last.answer)
        inquiries[name] = last
    wait(begun, _PATIENCE_SECONDS)
    return [_reply(name, state, scope, inquiries.get(name)) for name, state, scope in asked]


def redraw_for_the_late(replies: Sequence[Reply[T]]) -> None:
    """For a page that does not poll: runs it again when a late cluster gives its first answer."""
    if awaited := [reply.late for reply in replies if reply.late and reply.answer is None]:
        st.fragment(_redraw_when_done, run_every=1)(awaited)


def _redraw_when_done(awaited: Sequence[Future[T]]) -> None:
    if any(result.done() for result in awaited):
        st.rerun()


def _reply(name: str, state: ServiceState, scope: Scope | None, inquiry: _Inquiry | None) -> Reply[Any]:
    if inquiry is None:
        return Reply(name, state, scope)
    if not inquiry.result.done():
        return Reply(name, state, scope, inquiry.earlier, late=inquiry.result)
    return Reply(name, state, scope, inquiry.answer, failed=inquiry.answer is None)


def _begin(query: Callable[..., T], report: Report, scope: Scope, args: tuple[object, ...]) -> Future[T]:
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(gate.ask(query, report, scope, *args))
        except Exception as error:  # the other clusters' answers are still shown
            log.exception("%s: the query %s failed; please report this", report.snapshot.source.name, query.__name__)
            result.set_exception(error)

    threading.Thread(target=run, name="inquiry", daemon=True).start()
    return result
