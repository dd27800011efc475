"""Keeps one cache current: list, watch, and recover. Modelled on client-go v0.36.3 `tools/cache/reflector.go`."""

import logging
import random
import threading
import time

import msgspec

from dashboard.model.core import Lease
from dashboard.model.snapshot import Malformed, State
from dashboard.sources.cluster.api import Api, ApiStatus, Refused, Stream
from dashboard.sources.cluster.caches import Cache
from dashboard.sources.cluster.interning import shared
from dashboard.sources.cluster.listing import can_list, decode, list_target
from dashboard.sources.cluster.outage import STARTING, Outage
from dashboard.sources.cluster.paging import Head
from dashboard.sources.cluster.store import Store, definite_state
from dashboard.sources.cluster.timing import Backoff
from dashboard.sources.errors import SourceError

log = logging.getLogger(__name__)

_THROTTLED_WATCHES = 3
"""A watch cache that cannot start answers 429 for ever, and only a list says why."""
_CATCHING_UP = "The API server answers, and queuelens is catching up with it."


class _Event(msgspec.Struct):
    type: str
    object: msgspec.Raw


_EVENT = msgspec.json.Decoder(_Event)


class Reflector:
    def __init__(self, api: Api, store: Store, cache: Cache) -> None:
        self._api, self._store, self._cache = api, store, cache
        self._timing = api.timing
        self._backoff = Backoff(api.timing.first_retry)
        self._stopped = threading.Event()
        self._stream: Stream | None = None
        self._version = ""
        self._resume_at: str | None = None
        """The resourceVersion to watch from, or None if a list must come first."""
        self._throttled = 0
        self._outage = Outage(api.timing)
        self._lists_since_watch = 0
        """How many lists have succeeded since a watch last worked."""

    def start(self) -> None:
        threading.Thread(target=self._run, name=f"watch {self._cache.target}", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        if stream := self._stream:
            stream.interrupt()

    def _run(self) -> None:
        pause = 0.0
        while not self._stopped.wait(pause):
            try:
                pause = self._list() if self._resume_at is None else self._watch(self._resume_at)
            except SourceError as error:
                pause = self._recover(error)
            except Exception as error:  # a thread that died would leave old data looking fresh
                log.exception("%s: Reading %s failed", self._api.context.name, self._cache.target)
                self._resume_at = None
                pause = self._recover(SourceError(f"queuelens failed ({type(error).__name__}); please report this."))

    def _list(self) -> float:
        listing = list_target(self._api, self._cache.target, self._on_page, lasting=True)
        self._store.listed(self._cache, listing)
        self._version, self._resume_at, self._throttled = listing.version, listing.resource_version, 0
        self._lists_since_watch += 1
        return 0

    def _on_page(self, count: int) -> None:
        self._cache.loaded = count
        self._answered()

    def _answered(self) -> None:
        if self._outage.ongoing and self._cache.state is State.READ:
            self._store.failed(self._cache, SourceError(_CATCHING_UP))
        self._outage.answered()

    def _watch(self, resume_at: str) -> float:
        target, started = self._cache.target, time.monotonic()
        query = {**target.query, "resourceVersion": resume_at}
        with self._api.watch(target.path(self._version), query, self._watch_seconds()) as self._stream:
            if self._stopped.is_set():
                return 0
            self._answered()
            for line in self._stream:
                self._apply(_EVENT.decode(line))
        if time.monotonic() - started < 0.5:  # turned away politely: that proves nothing, and must not spin
            self._resume_at = None
            raise SourceError("The API server closes the watch at once.")
        self._store.caught_up(self._cache)
        self._backoff.reset()
        self._throttled = self._lists_since_watch = 0
        if self._version != target.versions[0] and can_list(self._api, target, target.versions[0]):
            self._resume_at = None
        return 0

    def _watch_seconds(self) -> int:
        if self._cache.failing_since:
            return self._timing.catch_up
        longest = self._timing.lease_watch if self._cache.target.kind is Lease else self._timing.watch
        return random.randint((longest * 2 + 2) // 3, longest)

    def _apply(self, event: _Event) -> None:
        if event.type == "ERROR":
            status = msgspec.json.decode(event.object, type=ApiStatus)
            raise Refused(status.code, status.message, status.details.retry_after_seconds)
        entry = None if event.type == "BOOKMARK" else decode(self._cache.target, self._version, event.object)
        if entry is not None:
            self._store.changed(self._cache, shared(entry), deleted=event.type == "DELETED")
        head = msgspec.json.decode(event.object, type=Head) if entry is None or isinstance(entry, Malformed) else entry
        self._resume_at = head.metadata.resource_version

    def _recover(self, error: SourceError) -> float:
        """Returns how long to pause. A broken connection resumes where it was; a refused watch lists again."""
        watching = self._resume_at is not None
        definite = None if watching else definite_state(error)
        code, retry_after = (error.code, error.retry_after) if isinstance(error, Refused) else (None, 0)
        self._throttled += code == 429
        if self._outage.explains(error) and definite is not self._cache.state:
            error, definite = SourceError(STARTING), None
        elif code not in (None, 502, 503) and (code != 429 or self._throttled > _THROTTLED_WATCHES):
            self._resume_at = None
            if watching and code == 403:
                doctor = self._api.context.queuelens("doctor")
                error = SourceError(f"This account may not watch for changes. Run `{doctor}`.")
            elif watching and code == 410:
                error = SourceError(_CATCHING_UP)
        if not self._stopped.is_set():
            self._store.failed(self._cache, error, definite)
        if definite:
            return self._backoff.pause(self._timing.recheck)
        if watching and code == 410 and not self._lists_since_watch:
            return 0  # every watch expires when the server restarts
        # Whole lists are what burden a server, so only those that succeed and lead to no watch are spaced widely.
        relisting = watching and self._resume_at is None and self._lists_since_watch and not self._outage.recent
        return retry_after + self._backoff.pause(self._timing.longest_retry if relisting else self._timing.reconnect)
