"""History for a worker. No database connection survives a fork, so the server reads on the worker's behalf."""

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast
from weakref import WeakValueDictionary

from dashboard.history.finding import OpenHistory
from dashboard.service import fork

if TYPE_CHECKING:
    from dashboard.history.store.reader import History


def lent(history: OpenHistory) -> OpenHistory:
    """Call it in the server, and hand the result to the work."""
    loan = _Loan(history)
    _loans[id(loan)] = loan
    return loan


class _Loan:
    def __init__(self, history: OpenHistory) -> None:
        self.history = history

    def __call__(self) -> "History":
        if fork.server is None:
            return self.history()
        _ask(Question(id(self), "until"))  # raises where there is no history
        return cast("History", _Borrowed(id(self)))


_loans: WeakValueDictionary[int, _Loan] = WeakValueDictionary()


class Question(NamedTuple):
    loan: int
    name: str
    call: tuple[tuple[Any, ...], dict[str, Any]] | None = None

    def answer(self) -> object:
        member = getattr(_loans[self.loan].history(), self.name)
        return member(*self.call[0], **self.call[1]) if self.call else member


class _Borrowed:
    def __init__(self, loan: int) -> None:
        self._loan = loan

    def __getattr__(self, name: str) -> Any:
        from dashboard.history.store.reader import History

        is_method = callable(getattr(History, name))
        return partial(self._call, name) if is_method else _ask(Question(self._loan, name))

    def _call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        return _ask(Question(self._loan, name, (args, kwargs)))


def _ask(question: Question) -> Any:
    assert fork.server
    fork.server.send(question)
    return fork.server.recv().result()
