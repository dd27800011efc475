"""What the service needs from a source."""

from collections.abc import Callable
from typing import Protocol

from dashboard.model.snapshot import Snapshot
from dashboard.sources.cluster.health import Health


class Feed(Protocol):
    def start(self, on_change: Callable[[], None]) -> None:
        """Returns at once. `on_change` is called, from any thread, when a new Snapshot is worth analysing."""

    def stop(self) -> None: ...

    def snapshot(self) -> Snapshot | None:
        """None until there is something to show."""

    def health(self) -> Health: ...


class FixedFeed:
    """Files and the demo."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def start(self, on_change: Callable[[], None]) -> None:
        on_change()

    def stop(self) -> None:
        pass

    def snapshot(self) -> Snapshot:
        return self._snapshot

    def health(self) -> Health:
        return Health()
