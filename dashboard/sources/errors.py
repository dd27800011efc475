"""The one error that a source raises."""


class SourceError(Exception):
    """Its message is for the user: what went wrong, and what to do about it."""
