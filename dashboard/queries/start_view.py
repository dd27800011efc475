"""When a pending job will start, as every answer gives it."""

from datetime import datetime
from enum import StrEnum

from dashboard.queries.answer import View


class Basis(StrEnum):
    LIMITS = "limits"
    HISTORY = "history"


class StartView(View, frozen=True):
    expected: datetime | None
    basis: Basis | None
    summary: str
    earliest: datetime | None = None
    latest: datetime | None = None
    """These two are the range of a guess, which may have no upper end, or of a forecast that took strides."""
    assumes: str | None = None
    """A sentence, wherever the summary gives a time."""
