"""When the garbage collector walks the whole process. On a large cluster that stops every thread for half a second."""

import gc
import time

_FULL_EVERY_SECONDS = 60

_next_full = time.monotonic() + _FULL_EVERY_SECONDS


def collect_new() -> None:
    """Walks what was made since the last call, and sets the survivors aside. Now and then it walks those too."""
    if time.monotonic() >= _next_full:
        collect_all()
    else:
        gc.collect()
    gc.freeze()


def collect_all() -> None:
    global _next_full
    _next_full = time.monotonic() + _FULL_EVERY_SECONDS
    gc.unfreeze()
    gc.collect()
