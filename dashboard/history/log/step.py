"""The time between two observations, and when within it something happened."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from dashboard.history.records import Span
from dashboard.model.kinds import resource_name
from dashboard.model.meta import Object
from dashboard.model.snapshot import Snapshot, State

_SECOND, _INSTANT = timedelta(seconds=1), timedelta(milliseconds=1)
_WATCH_LAG = timedelta(minutes=1)


@dataclass(frozen=True, slots=True)
class Step:
    snapshot: Snapshot
    previous: datetime | None
    """The time of the observation before. None for the first, which is only what later ones are compared with."""
    gap: Span | None
    listed_before: frozenset[str]
    """The kinds that the observation before had in full."""

    @property
    def now(self) -> datetime:
        return self.snapshot.now

    def time(self, stamp: datetime | None) -> datetime:
        """Returns an object's own timestamp, which has whole seconds, if it falls in this step, or else the end."""
        if stamp and self.previous and self.includes(stamp):
            return min(max(stamp, self.previous + _INSTANT), self.now)
        return self.now

    def includes(self, stamp: datetime | None) -> bool:
        return bool(stamp and self.previous and self.previous - _SECOND < stamp <= self.now)

    def is_recent(self, stamp: datetime | None) -> bool:
        """Whether something with this timestamp is news, and not just newly readable."""
        return self.previous is not None and (stamp is None or stamp >= self.previous - _WATCH_LAG)

    def lost_sight_of(self, kind: type[Object]) -> bool:
        return resource_name(kind) in self.listed_before and not is_listed(self.snapshot, kind)


def is_listed(snapshot: Snapshot, kind: type[Object]) -> bool:
    return snapshot.coverage(kind).state in (State.READ, State.NOT_INSTALLED)
