"""Why a query has no answer. The message is a whole sentence for the person who asked."""

from collections.abc import Iterable

from dashboard.model.spelling import did_you_mean


class QueryError(Exception):
    """The question is at fault: an ambiguous name, or a value that cannot be read."""


class NotFound(QueryError):
    """Nothing has the name that was asked for."""


def not_found(
    what: str, name: str, known: Iterable[str], unread: Iterable[str] = (), namespace: str | None = None
) -> NotFound:
    """`known` are the names to suggest, and `unread` the reasons why the object may exist unseen."""
    where = f" in {namespace!r}" if namespace else ""
    notes = "".join(f" Note that {reason}." for reason in unread)
    return NotFound(f"No {what} is named {name!r}{where}.{did_you_mean(name, known)}{notes}")
