from collections.abc import Callable
from typing import Annotated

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
    workers: Workers | None = None
    progress: Callable[[int, int], None] = _unwatched
    """Is told how many jobs have their fixes, and of how many."""

    @property
    def replays(self) -> bool:
        return bool(self.name) if self.fixes is None else self.fixes

    def put(self, source: Source) -> WhyAnswer:
        return source.ask(
            why,
            self.name,
            namespace=self.namespace,
            fixes=self.fixes,
            history=source.history,
            workers=self.workers or NO_WORKERS,
            progress=self.progress,
        )
