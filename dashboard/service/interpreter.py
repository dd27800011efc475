"""Sets the process up to hold a large cluster for months, beside threads that people are waiting for."""

import ctypes
import gc
import platform
import sys

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8
_YOUNG_OBJECTS = 50_000
_SWITCH_SECONDS = 0.0003


def limit_fragmentation() -> None:
    """Call it before any thread starts.

    glibc gives each thread a heap of its own, and every page run is a new thread. It also stops returning blocks of
    a size once one such block has been freed. Either way, each heap would stay at its own peak.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 128 * 1024)


def shorten_pauses() -> None:
    """Call it once the code is loaded, and before the first Report: what exists now is never collected.

    A page waits for the interpreter hundreds of times, and the analysis gives it up only at the switch interval.
    A full collection stops every thread, and with the usual threshold a search for fixes would cause one a second.
    """
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.collect()
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)
