"""One piece of work in a forked copy of the server, which has every Report at once and for nothing.

The copy has only the thread that made it, so it first lets go of all that the other threads were using.
"""

import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from math import ceil
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

import psutil

from dashboard.whatif.cache import shelves_lock

_NICENESS = 5
_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGALRM}
_GRACE_SECONDS = 5

server: Connection | None = None
"""In a worker, the line to its server."""

# A worker must not inherit a cache that another thread was in the middle of changing.
os.register_at_fork(
    before=shelves_lock.acquire, after_in_parent=shelves_lock.release, after_in_child=shelves_lock.release
)


class Worker:
    """It sends a `Finished` on its `line`, after any number of questions that it wants answered."""

    def __init__(self, work: Callable[[], object], seconds: float) -> None:
        """Raises OSError if the system has no process to spare."""
        self.line, theirs = Pipe()
        lifeline, self._lifeline = Pipe(duplex=False)
        # Until the worker has dropped the server's handlers, a signal would run them.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        try:
            if (pid := os.fork()) == 0:
                _serve(work, seconds, theirs, lifeline)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            theirs.close()
            lifeline.close()
        self._process = psutil.Process(pid)
        self._inherited = self._resident()

    @property
    def added_bytes(self) -> int:
        return self._resident() - self._inherited

    def close(self) -> None:
        self._process.kill()
        os.waitpid(self._process.pid, 0)
        self.line.close()
        self._lifeline.close()

    def _resident(self) -> int:
        try:
            return self._process.memory_info().rss
        except psutil.NoSuchProcess:
            return 0


class Finished:
    def __init__(self, work: Callable[[], object]) -> None:
        self.value: Any = None
        self.error: Exception | None = None
        try:
            self.value = work()
        except Exception as error:  # whoever asked raises it
            error.add_note("".join(traceback.format_tb(error.__traceback__)))
            self.error = error

    def result(self) -> Any:
        if self.error:
            raise self.error
        return self.value


def _serve(work: Callable[[], object], seconds: float, line: Connection, lifeline: Connection) -> NoReturn:
    global server
    try:
        gc.freeze()  # a collection would copy every inherited page, and finalise the server's garbage a second time
        _drop_files(keep={0, 1, 2, line.fileno(), lifeline.fileno()})
        _drop_signal_handlers()
        _drop_locks()
        signal.alarm(ceil(seconds) + _GRACE_SECONDS)  # the server keeps the time, but it may itself be stopped
        threading.Thread(target=_end_with_the_server, args=(lifeline,), daemon=True).start()
        os.nice(_NICENESS)
        with suppress(OSError):  # where Linux has to kill something, it is this and not the server
            Path("/proc/self/oom_score_adj").write_bytes(b"1000")
        server = line
        line.send(Finished(work))
    except Exception:
        os.write(2, traceback.format_exc().encode())
    finally:
        os._exit(0)  # the server's buffers and exit handlers are not ours to run


def _drop_files(keep: set[int]) -> None:
    """A copy of a socket would hold its connection open. The numbers stay taken, as old objects still name them."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for number in {int(entry.name) for entry in Path("/dev/fd").iterdir()} - keep:
        os.dup2(nothing, number)


def _drop_signal_handlers() -> None:
    signal.set_wakeup_fd(-1)
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)


def _drop_locks() -> None:
    """In Python 3.11 all instances share a `cached_property`'s lock, which the analysis thread may have held."""
    modules = [module for name, module in sys.modules.items() if name.startswith("dashboard.")]
    for kind in {each for module in modules for each in vars(module).values() if isinstance(each, type)}:
        for member in vars(kind).values():
            if isinstance(member, cached_property):
                vars(member)["lock"] = threading.RLock()


def _end_with_the_server(lifeline: Connection) -> None:
    lifeline.poll(None)  # nothing is ever sent, so this returns when the server's end closes, however it ended
    os._exit(0)
