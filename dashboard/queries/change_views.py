"""A logged change as every answer gives it. It is kept apart from the queries so that `why` stays quick to load."""

from datetime import datetime
from typing import Any

from msgspec.structs import replace

from dashboard.history.records import Change, ChangeType, Span, mention, split_ref
from dashboard.queries.answer import View
from dashboard.queries.scope import Scope


class Period(View, frozen=True):
    since: datetime
    until: datetime


class ChangeView(View, frozen=True):
    at: datetime
    type: ChangeType
    ref: str
    summary: str
    queue: str | None
    field: str | None
    before: Any
    after: Any
    by: str | None
    """A field manager, or the ref of the preempting job."""
    reason: str | None
    within: Period | None
    """The gap in which it happened, if it was not observed. `at` is then the objects' own time, or the gap's end."""


class SuspectView(ChangeView, frozen=True):
    blame: str
    """A sentence that ties the change to the job's wait. Changes that were made together share it."""
    proof: str
    """What the diagnosis says with the change undone."""


def as_told(scope: Scope, change: Change) -> Change:
    """A namespaceSelector has the names and labels of other namespaces, so a tenant learns only that it changed."""
    if not (scope.is_tenant and "namespaceSelector" in change.path):
        return change
    parts = (f"{split_ref(change.ref)[0]} ", mention(change.ref), " had its namespaceSelector changed", ".")
    return replace(change, parts=parts, field="spec.namespaceSelector", before=None, after=None)


def change_view(scope: Scope, change: Change) -> ChangeView:
    change = as_told(scope, change)
    hidden = change.type is ChangeType.EVICTED and change.by and not scope.sees(split_ref(change.by)[1])
    return ChangeView(
        change.at,
        change.type,
        change.ref,
        change.summary,
        change.queue or None,
        change.field or None,
        change.before,
        change.after,
        None if hidden else change.by or None,
        change.reason or None,
        period(change.gap) if change.gap else None,
    )


def period(span: Span) -> Period:
    return Period(*span)
