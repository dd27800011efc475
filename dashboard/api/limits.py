"""Bounds what one caller can cost, so that a bot in a loop does not slow the pages or the other callers."""

import asyncio
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from cachetools import LRUCache

from dashboard.api.protocol import try_later

_WINDOW_SECONDS = 60
_MOST_CALLERS = 10_000


@dataclass(frozen=True, slots=True)
class Limits:
    requests_a_minute: int = 600
    cpu_seconds_a_minute: float = 15
    """Of the server's own process. A worker has limits of its own."""
    open_requests: int = 8
    open_requests_of_all: int = 128


@dataclass(slots=True)
class Account:
    renews_at: float = 0
    requests: int = 0
    cpu_seconds: float = 0
    open_requests: int = 0
    worker: asyncio.Lock = field(default_factory=asyncio.Lock)
    """A caller holds one worker at a time."""

    @contextmanager
    def charged(self) -> Iterator[None]:
        started = time.thread_time()
        try:
            yield
        finally:
            self.cpu_seconds += time.thread_time() - started


class Accounts:
    """Only for the event loop's thread."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._open_requests = limits, 0
        self._accounts: LRUCache[str, Account] = LRUCache(_MOST_CALLERS)

    @contextmanager
    def admit(self, caller: str) -> Iterator[Account]:
        """Counts one request for as long as it is open. Raises ApiError."""
        account, limits, now = self._accounts.setdefault(caller, Account()), self._limits, time.monotonic()
        if now >= account.renews_at:
            account.renews_at, account.requests, account.cpu_seconds = now + _WINDOW_SECONDS, 0, 0
        if account.requests >= limits.requests_a_minute or account.cpu_seconds >= limits.cpu_seconds_a_minute:
            wait = math.ceil(account.renews_at - now)
            limit = f"{limits.requests_a_minute} requests and {limits.cpu_seconds_a_minute:g} s of work a minute"
            raise try_later(429, "too-many-requests", f"A caller is allowed {limit}. Try again in {wait} s.", wait)
        if account.open_requests >= limits.open_requests:
            raise try_later(429, "too-many-requests", f"A caller may have {limits.open_requests} requests open.")
        if self._open_requests >= limits.open_requests_of_all:
            raise try_later(503, "busy", "The server has too many open requests. Try again in a moment.")
        account.requests += 1
        account.open_requests += 1
        self._open_requests += 1
        try:
            yield account
        finally:
            account.open_requests -= 1
            self._open_requests -= 1
