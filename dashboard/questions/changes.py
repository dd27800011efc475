from typing import Annotated

from dashboard.history.records import ChangeType
from dashboard.queries.changes import ChangesAnswer, Filters, changes
from dashboard.questions.question import Namespace, Parameter, Question, Since, Source, Until


class Changes(Question[ChangesAnswer], frozen=True):
    """Say what changed: by default in the last 24 hours of history, or ever for a name."""

    PAGED = "changes"

    name: Annotated[
        str | None, Parameter("A job, which may have been deleted, or a queue, node or other setting.", positional=True)
    ] = None
    since: Since = None
    until: Until = None
    type: Annotated[tuple[ChangeType, ...], Parameter("Only changes of this type.")] = ()
    queue: Annotated[tuple[str, ...], Parameter("Only this queue and its jobs.", "NAME")] = ()
    namespace: Namespace = None

    def put(self, source: Source) -> ChangesAnswer:
        namespaces = (self.namespace,) if self.namespace else ()
        filters = Filters(self.name or "", self.since or "", self.until or "", self.type, namespaces, self.queue)
        return source.ask_history(changes, filters)
