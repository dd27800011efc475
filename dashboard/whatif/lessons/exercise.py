"""The shape of a lesson. Its texts are ours, and backticks in them mark code."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from dashboard.diagnosis.report import Report

Setting = int | str | None
"""None is a limit that is not set."""


@dataclass(frozen=True, slots=True)
class Dial:
    key: str
    label: str
    options: Sequence[Setting]
    start: Setting


@dataclass(frozen=True, slots=True)
class Result:
    report: Report
    answer: int
    """To the lesson's question, in whole jobs, pods or cores."""
    headline: str
    why: Sequence[str]
    """The engine's own sentences."""


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Exercise:
    title: str
    teaser: str
    given: Sequence[str]
    """The cluster with every dial at its start, which is what the question asks about."""
    question: str
    choices: Sequence[int]
    dials: Sequence[Dial]
    play: Callable[..., Result]
    """Takes each dial's setting under its key."""
    rule: str
    then_try: str

    def result(self, settings: Mapping[str, Setting] | None = None) -> Result:
        chosen = {dial.key: dial.start for dial in self.dials} | dict(settings or {})
        return _played(self, tuple(chosen.items()))


@lru_cache(maxsize=64)
def _played(exercise: Exercise, settings: tuple[tuple[str, Setting], ...]) -> Result:
    return exercise.play(**dict(settings))
