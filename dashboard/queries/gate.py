"""The one way to put a question for a viewer. A query that forgets the Scope still gives a tenant nothing of others."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from msgspec.structs import replace

from dashboard.history.errors import DISCREET_FAULT, HistoryError, NoHistory
from dashboard.history.finding import OpenHistory
from dashboard.queries.scope import Scope

if TYPE_CHECKING:
    from dashboard.history.store.reader import History

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")


def ask(
    query: Callable[Concatenate[S, Scope, P], T], subject: S, scope: Scope, /, *args: P.args, **kwargs: P.kwargs
) -> T:
    """`subject` is a Report or a History. For an operator this is only the call."""
    if not scope.is_tenant:
        return query(subject, scope, *args, **kwargs)
    from dashboard.queries.tenant.questions import screened, texts_in
    from dashboard.queries.tenant.veil import Veil

    scope = replace(scope, gated=True)
    veil = Veil(subject, scope, asked=texts_in((args, kwargs)))
    try:
        return veil.over(query(subject, scope, *screened(scope, args), **screened(scope, kwargs)))
    except Exception as error:
        error.args = tuple(veil.text(each) if isinstance(each, str) else each for each in error.args)
        raise


def discreet_history(scope: Scope, history: OpenHistory) -> OpenHistory:
    """A recorder's fault quotes the database, which can quote any row. A tenant hears only that there is one."""

    def opened() -> "History":
        try:
            return dataclasses.replace(history(), discreet=True)
        except NoHistory:
            raise
        except HistoryError:
            raise HistoryError(DISCREET_FAULT) from None

    return opened if scope.is_tenant else history


def as_shown(subject: object, scope: Scope, value: T) -> T:
    """Returns a part of an answer as the viewer will get it, for a query that searches or filters by its text."""
    if not scope.is_tenant:
        return value
    from dashboard.queries.tenant.veil import Veil

    return Veil(subject, scope).over(value)
