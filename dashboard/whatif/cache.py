"""Results that belong to one Report and die with it."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import TypeVar, cast

from cachetools import LRUCache

from dashboard.diagnosis.report import Report

T = TypeVar("T")

shelves_lock = Lock()


def cached(report: Report, shelf: str, most: int, key: Hashable, compute: Callable[[], T]) -> T:
    """Keeps the `most` newest of each shelf. The key is the whole question, so viewers can share only equal ones."""
    results = report.index.memo.setdefault((cached, shelf), LRUCache(most))
    with shelves_lock:
        if key in results:
            return cast("T", results[key])
    result = compute()  # outside the lock, so that one viewer's slow question holds up no other's
    with shelves_lock:
        return cast("T", results.setdefault(key, result))
