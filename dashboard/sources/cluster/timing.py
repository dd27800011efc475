"""How long to wait for a cluster, and how often to ask it again."""

import random
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Timing:
    """In seconds."""

    connect: float = 5
    answer: float = 70
    """For a page of a list. The API server's own limit is 60."""
    watch: int = 50
    """The longest that one watch is asked to last. Its clean end proves that it was alive; bookmarks may never come."""
    lease_watch: int = 10
    """Shorter, because only news from this watch can prove that a Lease has lapsed."""
    catch_up: int = 2
    """The first watch after a fault. The fault is over when it ends cleanly."""
    overdue: float = 10
    """A watch that stays silent for this much longer than it was asked to last is dead."""
    grace: float = 5
    """A fault that is over sooner is not worth a warning."""
    first_retry: float = 0.5
    reconnect: float = 3
    """The longest pause after a failure, so that the end of an outage is soon noticed."""
    start_up: float = 30
    """For this long after an outage, a refusal may only mean that the server has not yet loaded its roles or CRDs."""
    longest_retry: float = 30
    """The longest pause between lists of a kind that cannot be watched, and the longest Retry-After for a list."""
    recheck: float = 60
    """How long discovery, a refusal or a missing kind is believed."""
    first_answer: float = 20
    """A cluster that has said nothing for this long after the start is no longer just being connected to."""
    first_load: float = 15
    """After this, what has arrived is shown while the rest loads."""


class Backoff:
    """Doubling pauses with jitter, so that replicas and kinds do not all return to a recovering server at once."""

    def __init__(self, first: float) -> None:
        self._first = self._next = first

    def pause(self, longest: float) -> float:
        pause = min(self._next, longest)
        self._next = pause * 2
        return random.uniform(pause / 2, pause)

    def reset(self) -> None:
        self._next = self._first
