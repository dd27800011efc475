from typing import TYPE_CHECKING, Annotated

from dashboard.questions.question import Parameter, Question, Since, Source, Until

if TYPE_CHECKING:  # the query loads pandas, which `--help` does not need
    from dashboard.queries.usage import UsageAnswer


class Usage(Question["UsageAnswer"], frozen=True):
    """Say who used what, and how long jobs waited: by default in the last 7 days of history."""

    PAGED = "usage"

    since: Since = None
    until: Until = None
    queue: Annotated[tuple[str, ...], Parameter("Only this queue.", "NAME")] = ()

    def put(self, source: Source) -> "UsageAnswer":
        from dashboard.queries.usage import usage

        return source.ask_history(usage, self.since, self.until, self.queue)

    @classmethod
    def answer_type(cls) -> type["UsageAnswer"]:
        from dashboard.queries.usage import UsageAnswer

        return UsageAnswer
