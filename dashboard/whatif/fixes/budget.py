"""How much work a search for fixes may do."""

import math
import time
from collections.abc import Callable


class Budget:
    """A number of replays, which gives the same answer on any machine, and optionally a time limit on top of that."""

    def __init__(self, seconds: float = math.inf, clock: Callable[[], float] = time.monotonic) -> None:
        """The time runs from now. It is looked at between replays, so a search can overrun it by one."""
        self._clock, self._deadline = clock, clock() + seconds
        self._whole: Budget | None = None
        self.replays = math.inf

    def part(self, replays: float) -> "Budget":
        """At most so many of this budget's replays. What the part spends is gone from the whole too."""
        part = Budget(clock=self._clock)
        part._deadline, part._whole, part.replays = self._deadline, self, min(replays, self.replays)
        return part

    def spend(self, replays: float) -> None:
        self.replays -= replays
        if self._whole:
            self._whole.spend(replays)

    @property
    def is_out_of_time(self) -> bool:
        return self._clock() >= self._deadline

    @property
    def is_spent(self) -> bool:
        return self.replays <= 0 or self.is_out_of_time
