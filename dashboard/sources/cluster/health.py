"""How well a live feed is doing, apart from the objects that it holds."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Health:
    stale_since: datetime | None = None
    """When all of the data was last known to be current, if some of it no longer is."""
    problems: tuple[str, ...] = ()
    """Sentences: what is wrong, and what to do about it."""
    progress: str = ""
    """What is still being loaded."""
