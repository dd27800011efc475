"""The thread that writes a live cluster's history. Whatever goes wrong here, the Reports go on."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from dashboard.history.errors import HistoryError, NoHistory, Superseded
from dashboard.history.location import IN_MEMORY_BYTES, Limits, Location
from dashboard.history.log.observer import Observer
from dashboard.history.recording import cluster_uid
from dashboard.history.records import ChangeType, Selection
from dashboard.history.store.database import Database, Unwritable
from dashboard.history.store.reader import History, history_of
from dashboard.history.store.retention import prune
from dashboard.history.store.writer import Writer
from dashboard.service.history_state import HistoryState, Sighting

log = logging.getLogger(__name__)

EVICTION_WINDOW = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class RecorderPace:
    """In seconds."""

    write: float = 2
    retry: float = 10
    take_over: float = 15
    """A replica takes over once the one that records has written nothing for this long."""
    asleep: float = 20
    """A thread that is woken this late shows that the whole machine was suspended."""
    figures: float = 30
    prune: float = 600


class Recorder:
    def __init__(self, location: Location, limits: Limits, pace: RecorderPace | None = None) -> None:
        self._location, self._limits, self._pace = location, limits, pace or RecorderPace()
        self.state = HistoryState()
        self._database: Database | None = None
        self._writer: Writer | None = None
        self._observer: Observer | None = None
        self._uid = ""
        self._observed: Sighting | None = None
        self._other: tuple[int, float] | None = None
        """While another replica records: its last revision, and when that was first seen."""
        self._due: dict[str, float] = {}
        self._unpruned_bytes = 0
        self._wake, self._stopped = threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, sight: Callable[[], Sighting | None], refresh: Callable[[], None]) -> None:
        """`sight` gives the newest Report while it follows the cluster. `refresh` asks for a new one."""
        self._thread = threading.Thread(target=self._run, args=(sight, refresh), name="history", daemon=True)
        self._thread.start()

    def notify(self) -> None:
        """Says that there is a new Report."""
        self._wake.set()

    def stop(self) -> None:
        """Waits a little for the last write."""
        self._stopped.set()
        self._wake.set()
        if self._thread:
            self._thread.join(2)

    def history(self) -> History:
        """Safe from any thread. Raises HistoryError."""
        database, problem = self._database, self.state.problem
        if problem:
            raise HistoryError(problem)
        if not (database and self._uid):
            raise NoHistory("History begins as soon as the cluster has been read.")
        return history_of(database, self._uid)

    def open(self) -> Database:
        """Raises HistoryError."""
        if self._database is None:
            try:
                self._database = Database(self._location, create=True)
            except Unwritable as error:
                if not self._location.is_default:
                    raise
                self._database = Database(Location(), create=True)
                self._limits = replace(self._limits, size=min(self._limits.size, IN_MEMORY_BYTES))
                note = (
                    f"History is kept in memory, up to {self._limits.size >> 20} MiB, and is lost at a restart. {error}"
                )
                self.state = replace(self.state, note=note)
                log.warning("%s", note)
        return self._database

    def _run(self, sight: Callable[[], Sighting | None], refresh: Callable[[], None]) -> None:
        while not self._stopped.is_set():
            before = time.time()
            self._wake.wait(self._pace.write)
            self._wake.clear()
            slept = time.time() - before > self._pace.asleep
            try:
                self._turn(None if slept else sight(), refresh)
            except Superseded:
                self._observer, self._other = None, (-1, time.monotonic())
            except Exception as error:  # the live pages must outlast any fault of history
                self._fail(error)
                self._stopped.wait(self._pace.retry)
        if self._database:
            self._database.close()

    def _turn(self, sighting: Sighting | None, refresh: Callable[[], None]) -> None:
        if sighting is None:
            if self._observer and self._observer.in_sight:
                self._observer.lose_sight()
                self._write()
            return
        uid, database = cluster_uid(sighting.report.snapshot), self.open()
        if self._writer is None or uid != self._uid:
            self._writer = Writer(database, uid, sighting.report.snapshot.source.name)
            self._uid, self._observer = uid, None
        if self._another_records(self._writer):
            self._recovered()
        else:
            self._observer = self._observer or Observer(self._writer.resume(), self._limits.age)
            self._record(self._observer, sighting, refresh)
        if self._is_due("figures", self._pace.figures):
            self._read_figures(sighting.time_now())

    def _another_records(self, writer: Writer) -> bool:
        if self._other:
            revision, now = writer.revision(), time.monotonic()
            if revision != self._other[0]:
                self._other = (revision, now)
            elif now - self._other[1] > self._pace.take_over:
                self._other = None
        return self._other is not None

    def _record(self, observer: Observer, sighting: Sighting, refresh: Callable[[], None]) -> None:
        resuming = not observer.in_sight
        if (resuming or sighting is not self._observed) and not observer.observe(sighting.report):
            until = observer.observed_until
            if until and until - sighting.time_now() > timedelta(minutes=1):
                raise HistoryError(
                    f"History already reaches {until:%Y-%m-%d %H:%M} UTC, which is ahead of the cluster's clock."
                )
            if self._is_due("refresh", self._pace.write):
                refresh()
            return
        self._observed = sighting
        edited = observer.has_unwritten_edits
        if self._is_due("write", self._pace.write * 0.9) or resuming or edited or self._stopped.is_set():
            observer.tick(sighting.time_now())
            self._write()
            self._recovered()
        if edited:
            refresh()  # only a new Report makes the open pages look for suspects again
        if self._is_due("prune", self._pace.prune) or self._unpruned_bytes > self._limits.size / 20:
            self._unpruned_bytes = 0
            prune(self.open(), self._limits, sighting.time_now())

    def _write(self) -> None:
        assert self._writer and self._observer
        self._unpruned_bytes += self._writer.write(self._observer.take(), self._observer.observed_until)

    def _read_figures(self, now: datetime) -> None:
        """The metrics need these, and a scrape must not wait for a database."""
        try:
            history = history_of(self.open(), self._uid)
        except NoHistory:
            return
        most = {queue: times for queue, _, times in history.evictions(Selection(now - EVICTION_WINDOW))}
        starts = history.changes(Selection(now - timedelta(days=1), types=(ChangeType.STARTED,)), 200)
        last_start = next((change.at for change in starts if change.queue), None)
        self.state = replace(self.state, most_evictions=most, last_start=last_start)

    def _recovered(self) -> None:
        if self.state.problem:
            log.warning("History is on again.")
            self.state = replace(self.state, problem="")

    def _fail(self, error: Exception) -> None:
        """What was not written becomes a gap, and the next attempt goes on from what was."""
        is_ours = isinstance(error, HistoryError)
        problem = (
            str(error)
            if is_ours
            else f"queuelens failed to record ({type(error).__name__}: {error}); please report this."
        )
        if problem != self.state.problem:
            log.warning("History is off. %s", problem, exc_info=not is_ours)
        self.state = HistoryState(problem, self.state.note)
        self._writer = self._observer = self._observed = None
        if self._database and self._database.location != Location():
            self._database.close()
            self._database = None

    def _is_due(self, task: str, every: float) -> bool:
        now = time.monotonic()
        if now < self._due.get(task, now):
            return False
        self._due[task] = now + every
        return True
