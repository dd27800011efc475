"""A bounded pool of worker processes, for work that would hold up every viewer if it ran in the server."""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import closing
from copy import copy
from functools import cache
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from cachetools import LRUCache

from dashboard.diagnosis.report import Report
from dashboard.service.capacity import Capacity, read_capacity
from dashboard.service.fork import Finished, Worker

log = logging.getLogger(__name__)

T = TypeVar("T")

MOST_WAITING = 32
_MOST_SHARED = 32
_GLANCE_SECONDS = 0.05


class WorkerError(Exception):
    """Why there is no answer, in whole sentences for the person who asked."""


class Busy(WorkerError):
    pass


class OutOfTime(WorkerError):
    pass


class OutOfMemory(WorkerError):
    pass


class Abandoned(WorkerError):
    pass


class _Task:
    def __init__(self, work: Callable[[], object], background: bool) -> None:
        self.work: Callable[[], object] | None = work
        """None once it is done, since it holds a Report."""
        self.background = background
        self.wanted_until: dict[object, float] = {}
        """For each Ticket, when its holder will be taken to have left."""
        self.gives_way = False
        self.done = threading.Event()
        self.value: Any = None
        self.error: Exception | None = None

    @property
    def is_wanted(self) -> bool:
        return max(list(self.wanted_until.values()), default=0) > time.monotonic()

    def finish(self, value: object = None, error: Exception | None = None) -> None:
        self.work, self.value, self.error = None, value, error
        self.done.set()


class Ticket(Generic[T]):
    """One person's claim on a result. The work goes on only while somebody keeps waiting for it."""

    def __init__(self, task: _Task, patience: float) -> None:
        self._task, self._patience, self._key = task, patience, object()
        self.wait(0)

    def wait(self, seconds: float) -> bool:
        """Returns whether the work is done."""
        if not self._task.done.is_set():
            self._task.wanted_until[self._key] = time.monotonic() + seconds + self._patience
        return self._task.done.wait(seconds)

    def result(self) -> T:
        """Blocks. Raises what the work raised, or WorkerError."""
        while not self.wait(1):
            pass
        if self._task.error:
            # The traceback holds the asker's Report, which a shared task would then keep for ever.
            raise copy(self._task.error)
        value: T = self._task.value
        return value

    def cancel(self) -> None:
        self._task.wanted_until.pop(self._key, None)


class Pool:
    """Safe from any thread. Each piece of work gets a new process, so nothing that it leaves behind adds up."""

    def __init__(self, capacity: Capacity, patience: float = 5) -> None:
        """Work ends once nobody has waited for it for `patience` seconds."""
        self.capacity, self._patience = capacity, patience
        self._lock = threading.Lock()
        self._waiting: list[_Task] = []
        self._running: list[_Task] = []
        self._shared: WeakKeyDictionary[Report, LRUCache[Hashable, _Task]] = WeakKeyDictionary()

    def submit(
        self, work: Callable[[], T], *, share: tuple[Report, Hashable] | None = None, background: bool = False
    ) -> Ticket[T]:
        """Only the result is pickled. Those who give one Report and key to `share` get one result.

        Work in the `background`, which no page is held up by, always leaves the other kind a worker.
        """
        with self._lock:
            shared: Any = self._shared.setdefault(share[0], LRUCache(_MOST_SHARED)) if share else {}
            key = share and share[1]
            task: _Task | None = shared.get(key)
            if task and not task.error and (task.done.is_set() or task.is_wanted):
                return Ticket(task, self._patience)
            task = shared[key] = _Task(work, background)
            ticket = Ticket[T](task, self._patience)
            self._drop_unwanted()
            if sum(other.background == background for other in self._waiting) < MOST_WAITING:
                self._waiting.append(task)
                self._dispatch()
            else:
                task.finish(error=Busy("Too many questions are waiting for a worker. Try again in a moment."))
            return ticket

    def _drop_unwanted(self) -> None:
        for task in [task for task in self._waiting if not task.is_wanted]:
            self._waiting.remove(task)
            task.finish(error=_abandoned())

    def _dispatch(self) -> None:
        # Searches keep one worker too, or a stream of what-ifs would starve them.
        while self._waiting and len(self._running) < self.capacity.workers:
            task = min(self._waiting, key=lambda task: (self._running_like(task), task.background))
            self._waiting.remove(task)
            self._running.append(task)
            threading.Thread(target=self._supervise, args=(task,), name="worker", daemon=True).start()
        if any(not task.background and not self._running_like(task) for task in self._waiting):
            self._running[-1].gives_way = True

    def _running_like(self, task: _Task) -> bool:
        return any(other.background == task.background for other in self._running)

    def _supervise(self, task: _Task) -> None:
        outcome: Finished | WorkerError | None
        try:
            outcome = self._attempt(task)
        except WorkerError as error:
            outcome = error.with_traceback(None)
        except Exception:  # it was killed, or could not be started, or its answer cannot be read
            log.warning("A worker ended without an answer.", exc_info=True)
            outcome = WorkerError("The worker ended without an answer. Try again; the server's log may say why.")
        with self._lock:
            self._running.remove(task)
            if outcome is None:
                task.gives_way = False
                self._waiting.insert(0, task)
            elif isinstance(outcome, Finished):
                task.finish(outcome.value, outcome.error)
            else:
                task.finish(error=outcome)
            self._drop_unwanted()
            self._dispatch()

    def _attempt(self, task: _Task) -> Finished | None:
        """Returns None if it had to give way, and is to start again."""
        assert task.work
        seconds = self.capacity.worker_seconds
        deadline = time.monotonic() + seconds
        with closing(Worker(task.work, seconds)) as worker:
            while not task.gives_way:
                if worker.line.poll(_GLANCE_SECONDS):
                    if isinstance(message := worker.line.recv(), Finished):
                        return message
                    worker.line.send(Finished(message.answer))
                if not task.is_wanted:
                    raise _abandoned()
                if time.monotonic() > deadline:
                    raise OutOfTime(f"The work was stopped at its limit of {seconds:g} s (QUEUELENS_WORKER_SECONDS).")
                if worker.added_bytes > self.capacity.worker_bytes:
                    most = f"{self.capacity.worker_bytes >> 20:,} MiB"
                    raise OutOfMemory(f"The work was stopped at its limit of {most} (QUEUELENS_WORKER_MEMORY).")
        return None


def _abandoned() -> Abandoned:
    return Abandoned("The work was stopped, because nobody was waiting for it.")


@cache
def pool() -> Pool:
    """The one that all of this process's clusters and viewers share. Raises CapacityError."""
    return Pool(read_capacity())
