from collections.abc import Callable
from typing import Annotated

from dashboard.queries.start import may_replay
from dashboard.queries.why import WhyAnswer, why
from dashboard.queries.workers import NO_WORKERS, Workers
from dashboard.questions.question import Namespace, Parameter, Question, Source


def _unwatched(done: int, total: int) -> None:
    pass


class Why(Question[WhyAnswer], frozen=True):
    """Say why jobs are pending."""

    PAGED = "jobs"

    name: Annotated[
        str | None,
        Parameter("A Job, Workload, PodGroup or Pod: train-7, team-a/train-7 or Job/team-a/train-7.", positional=True),
    ] = None
    namespace: Namespace = None
    fixes: Annotated[bool | None, Parameter("Whether to work out fixes. Default: only for a named job.")] = None
    start: Annotated[bool | None, Parameter("Whether to forecast when each job starts. Default: yes.")] = None
    workers: Workers | None = None
    progress: Callable[[int, int], None] = _unwatched
    """Is told how many jobs have their fixes, and of how many."""

    @property
    def replays(self) -> bool:
        return bool(self.name) if self.fixes is None else self.fixes

    def forecasts_at_length(self, source: Source) -> bool:
        """One job's forecast may take ten times as long as that of a list."""
        return bool(self.name) and self.start is not False and source.ask(may_replay, source.history)

    def put(self, source: Source) -> WhyAnswer:
        return source.ask(
            why,
            self.name,
            namespace=self.namespace,
            fixes=self.fixes,
            start=self.start is not False,
            history=source.history,
            workers=self.workers or NO_WORKERS,
            progress=self.progress,
        )
