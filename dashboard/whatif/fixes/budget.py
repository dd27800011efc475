"""How much a search for fixes may do."""

import math
import time
from collections.abc import Callable


class Budget:
    """An amount of work, which gives the same answer on any machine, and optionally a time limit on top of that."""

    def __init__(self, seconds: float = math.inf, clock: Callable[[], float] = time.monotonic) -> None:
        """The time runs from now. It is looked at between replays, so a search can overrun it by one."""
        self._clock, self._deadline = clock, clock() + seconds
        self._whole: Budget | None = None
        self.work = math.inf
        """What is left, in the unit of `World.work`."""

    def part(self, work: float) -> "Budget":
        """At most so much of this budget. What the part spends is gone from the whole too."""
        part = Budget(clock=self._clock)
        part._deadline, part._whole, part.work = self._deadline, self, min(work, self.work)
        return part

    def spend(self, work: float) -> None:
        self.work -= work
        if self._whole:
            self._whole.spend(work)

    @property
    def is_out_of_time(self) -> bool:
        return self._clock() >= self._deadline

    @property
    def is_spent(self) -> bool:
        return self.work <= 0 or self.is_out_of_time
