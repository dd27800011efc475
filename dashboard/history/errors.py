"""Why history gives no answer. Each message is a whole sentence for the user."""

from dashboard.sources.errors import SourceError

DISCREET_FAULT = "queuelens cannot use its history. If that lasts, tell the platform team."


class HistoryError(SourceError):
    """The database is at fault, or the question is."""


class NoHistory(HistoryError):
    """Nothing is wrong: history was switched off, or none has been recorded for this cluster."""


class Superseded(HistoryError):
    """Another recorder has written this cluster's history since this one last did."""
