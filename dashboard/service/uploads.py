"""Opens viewers' dumps, all within one budget of memory."""

import gzip
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from threading import RLock

import msgspec
import psutil

from dashboard.diagnosis.report import Report, analyse
from dashboard.service.workers import pool
from dashboard.sources.files import read_bytes
from dashboard.sources.saved import load_snapshot, snapshot_bytes

LEAST_BYTES = 4 * 2**20
"""What even the smallest dump is charged, which also bounds their number."""
_BYTES_PER_BLOCK = 80
"""The mean size of an object of a Report, with room for what pages later work out."""


class NoRoom(Exception):
    """Its text is for the person whose upload is refused."""


class Budget:
    """Safe from any thread."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self.unread_bytes: Callable[[], int] = int
        """Of the files that have arrived and wait to be read."""
        self._charges: dict[object, int] = {}
        self._lock = RLock()

    @property
    def free_bytes(self) -> int:
        return max(self.most_bytes - sum(self._charges.copy().values()) - self.unread_bytes(), 0)

    def require(self, size: int, free: int) -> None:
        """Raises NoRoom. `free` may count room that can be made."""
        if size > self.most_bytes:
            raise NoRoom(
                f"This needs at least {_mib(size)} of memory, and all uploads together may take "
                f"{_mib(self.most_bytes)} (QUEUELENS_UPLOAD_MEMORY). Open it with queuelens serve --from FILE."
            )
        if size > free:
            raise NoRoom(
                f"Other uploads leave {_mib(free)} of the {_mib(self.most_bytes)} that all share, and this needs at "
                f"least {_mib(size)}. Close a dump, try again later, or use queuelens serve --from FILE."
            )

    def charge(self, size: int) -> Callable[[], object]:
        """Returns what gives the room back. Raises NoRoom."""
        with self._lock:
            self.require(size, self.free_bytes)
            self._charges[key := object()] = size
        return partial(self._charges.pop, key, None)

    @contextmanager
    def holding(self, size: int) -> Iterator[None]:
        refund = self.charge(size)
        try:
            yield
        finally:
            refund()


@cache
def budget() -> Budget:
    return Budget(pool().capacity.upload_bytes)


@dataclass(frozen=True, slots=True)
class Weighed:
    """A dump that has been read and analysed once, within a worker's limits."""

    saved: bytes
    """Empty if it was too large for the room at the time."""
    size: int
    """What its Report takes of memory."""

    def opened(self, within: Budget) -> Report:
        """It is charged for as long as anything holds the Report. Raises NoRoom."""
        if not self.saved:
            raise NoRoom("Other uploads left no room for this while it was read. Try again.")
        refund = within.charge(self.size)
        try:
            report = _report(self.saved)
        except BaseException:
            refund()
            raise
        weakref.finalize(report, refund)
        return report


def weigh(data: bytes, name: str, most_bytes: int) -> Weighed:
    """For a worker: it does all that the server will then do. Past `most_bytes` it stops early. Raises SourceError."""
    process, blocks = psutil.Process(), sys.getallocatedblocks()

    def held() -> int:
        return max((sys.getallocatedblocks() - blocks) * _BYTES_PER_BLOCK, LEAST_BYTES)

    snapshot = read_bytes(data, name)
    if (size := held()) > most_bytes:
        return Weighed(b"", size)
    saved = snapshot_bytes(snapshot)
    del snapshot
    resident = process.memory_info().rss
    report = _report(saved).complete()
    # Counting objects misses the few that are huge, and resident memory misses those that fill holes.
    size = max(held(), process.memory_info().rss - resident)
    del report
    return Weighed(saved, size)


def _report(saved: bytes) -> Report:
    return analyse(load_snapshot(msgspec.Raw(gzip.decompress(saved)), "the upload"))


def _mib(size: int) -> str:
    return f"{-(-size // 2**20):,} MiB"
