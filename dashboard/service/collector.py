"""When the garbage collector walks the whole process. On a large cluster that stops every thread for half a second."""

import gc
import time
from weakref import WeakSet

from dashboard.diagnosis.report import Report

_FULL_EVERY_SECONDS = 120
_MOST_LINGERING = 6

_next_full = time.monotonic() + _FULL_EVERY_SECONDS
_replaced: WeakSet[Report] = WeakSet()


def collect_after_a_pass(replaced: Report | None) -> None:
    """Walks what was made since the last call, and sets the survivors aside.

    Those are walked now and then, and sooner if replaced Reports linger, as they do in a cycle of references.
    """
    if replaced:
        _replaced.add(replaced)
    if time.monotonic() >= _next_full or len(_replaced) > _MOST_LINGERING:
        collect_all()
    else:
        gc.collect()
    gc.freeze()


def collect_all() -> None:
    global _next_full
    _next_full = time.monotonic() + _FULL_EVERY_SECONDS
    gc.unfreeze()
    gc.collect()
    _replaced.clear()  # viewers still hold these
