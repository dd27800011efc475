"""One cluster of this server, as a Source that one caller's Question can be put to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar, cast

from msgspec import structs

from dashboard.api.protocol import try_later
from dashboard.history.finding import OpenHistory
from dashboard.queries.answer import Answer
from dashboard.queries.engine import Report
from dashboard.queries.gate import ask, discreet_history
from dashboard.queries.scope import Scope
from dashboard.service import Service
from dashboard.service.lent_history import lent
from dashboard.service.moments import report_at

if TYPE_CHECKING:
    from dashboard.history.store.reader import History

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Served:
    newest: Report | None
    whole_history: OpenHistory
    scope: Scope
    at: str | None = None
    stale_since: datetime | None = None

    @classmethod
    def of(cls, service: Service, scope: Scope, at: str | None) -> "Served":
        state, history = service.state(), discreet_history(scope, service.history)
        if at or not state.stale or state.age is None:
            return cls(state.report, history, scope, at)
        return cls(state.report, history, scope, None, (datetime.now(UTC) - state.age).replace(microsecond=0))

    def ask(self, query: Callable[Concatenate[Report, Scope, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        answer = ask(query, self.report(), self.scope, *args, **kwargs)
        if self.stale_since and isinstance(answer, Answer):
            source = structs.replace(answer.source, stale_since=self.stale_since)
            return cast("T", structs.replace(answer, source=source))
        return answer

    def ask_history(
        self, query: "Callable[Concatenate[History, Scope, P], T]", /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        history = self.whole_history()
        return ask(query, history.up_to(history.time_of(self.at)) if self.at else history, self.scope, *args, **kwargs)

    def history(self) -> "History":
        return self.whole_history().up_to(self.report().snapshot.now) if self.at else self.whole_history()

    def report(self) -> Report:
        if self.at:
            history = self.whole_history()
            return report_at(history, history.time_of(self.at))
        if self.newest is None:
            raise try_later(503, "not-ready", "The server has not read this cluster yet. Try again in a moment.", 5)
        return self.newest

    def for_a_worker(self) -> "Served":
        """Opens a past moment here, where the next caller finds it too, and lends the history."""
        report, whole = self.report(), self.whole_history
        history = (lambda: whole().up_to(report.snapshot.now)) if self.at else whole
        return replace(self, newest=report, whole_history=lent(history), at=None)
