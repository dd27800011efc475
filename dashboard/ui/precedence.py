"""Pages share the interpreter with the analysis, which gives it up only when the switch interval makes it."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_USUAL, _BRIEF = sys.getswitchinterval(), 0.0003
_drawing: set[int] = set()


@contextmanager
def taking_precedence() -> Iterator[None]:
    """A page waits for the interpreter hundreds of times. Left brief for good, the interval would slow the analysis."""
    _drawing.add(threading.get_ident())
    sys.setswitchinterval(_BRIEF)
    try:
        yield
    finally:
        _drawing.discard(threading.get_ident())
        sys.setswitchinterval(_BRIEF if _drawing else _USUAL)
