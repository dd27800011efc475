"""Follows a cluster for as long as the dashboard runs."""

import logging
import math
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from dashboard.model.snapshot import Snapshot, State
from dashboard.sources.cluster.api import Api
from dashboard.sources.cluster.caches import Cache, problems_of, progress_of, why_nothing_was_read
from dashboard.sources.cluster.discovery import discover
from dashboard.sources.cluster.health import Health
from dashboard.sources.cluster.kubeconfig import find_context
from dashboard.sources.cluster.outage import STARTING, Outage
from dashboard.sources.cluster.reflector import Reflector
from dashboard.sources.cluster.reviews import Reviewer
from dashboard.sources.cluster.store import Store
from dashboard.sources.cluster.timing import Backoff, Timing
from dashboard.sources.errors import SourceError

log = logging.getLogger(__name__)

_SILENT = "No answer has come. The API server may hang, or the kubeconfig's login plugin may be waiting for someone."


def watch_cluster(
    kubeconfig: str | None, context: str | None, namespace: str | None = None, timing: Timing | None = None
) -> "ClusterFeed":
    """Raises SourceError only if no context can be chosen. Whatever goes wrong later is retried, and is in `health`."""
    return ClusterFeed(Api(find_context(kubeconfig, context), timing or Timing()), namespace)


class ClusterFeed:
    """One thread repeats discovery, and keeps a Reflector running for each cache that the store wants."""

    def __init__(self, api: Api, namespace: str | None) -> None:
        self._api, self._timing = api, api.timing
        self.context = api.context.in_kubeconfig
        self.reviewer = Reviewer(api)
        self._store = Store(api, namespace)
        self._wake = threading.Event()
        self._stopped = threading.Event()
        self._backoff = Backoff(api.timing.first_retry)
        self._outage = Outage(api.timing)
        self._discovery_problem = ""
        self._show_by: float | None = None
        self._shown = False
        self._answer_by = math.inf

    def start(self, on_change: Callable[[], None]) -> None:
        self._store.on_change, self._store.on_plan = on_change, self._wake.set
        self._answer_by = time.monotonic() + self._timing.first_answer
        threading.Thread(target=self._run, name="discovery", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._wake.set()

    def snapshot(self) -> Snapshot | None:
        if not self._shown and self._show_by is not None:
            states = {cache.state for cache in self._store.caches}
            settled = State.LOADING not in states or time.monotonic() >= self._show_by
            self._shown = settled and State.READ in states
        return self._store.snapshot() if self._shown else None

    def health(self) -> Health:
        caches, now = self._store.caches, datetime.now(UTC)
        if not caches:
            problem = self._discovery_problem or (_SILENT if time.monotonic() > self._answer_by else "")
            return Health(None, (problem,) if problem else (), f"Connecting to {self._api.context.name}")
        faults = [(cache, problem) for cache in caches if (problem := self._fault(cache, now))]
        stale_since = min(
            (cache.heard for cache, _ in faults if cache.heard and cache.state is State.READ), default=None
        )
        said = [why] if (why := why_nothing_was_read(caches, self._api.context)) else problems_of(faults)
        return Health(stale_since, tuple(said), progress_of(caches))

    def _fault(self, cache: Cache, now: datetime) -> str:
        timing = self._timing
        since = cache.failing_since
        if since and (cache.state is State.UNAVAILABLE or now - since > timedelta(seconds=timing.grace)):
            return cache.problem
        # Timeouts do not run while a laptop sleeps, and a new watch can be as silent as the last.
        limit = timedelta(seconds=timing.watch + timing.overdue)
        if cache.state is State.READ and cache.heard and now - cache.heard > limit:
            return cache.problem or "Nothing has been heard from the API server for too long."
        return ""

    def _run(self) -> None:
        reflectors: dict[Cache, Reflector] = {}
        rediscover_at = 0.0
        while not self._stopped.is_set():
            self._wake.clear()
            if time.monotonic() >= rediscover_at:
                rediscover_at = self._discover()
            wanted = self._store.caches
            for cache in reflectors.keys() - wanted:
                reflectors.pop(cache).stop()
            for cache in wanted:
                if cache not in reflectors:
                    reflectors[cache] = Reflector(self._api, self._store, cache)
                    reflectors[cache].start()
            pause = rediscover_at - time.monotonic()
            if not self._shown:  # the time to show what has arrived may have come
                self._store.on_change()
                pause = min(pause, 1)
            if not self._stopped.is_set():
                self._wake.wait(pause)
        for reflector in reflectors.values():
            reflector.stop()
        self._api.close()

    def _discover(self) -> float:
        """Returns when to look again: soon at first, because a server that has just started lists only some APIs."""
        try:
            self._store.serve(discover(self._api))
        except SourceError as error:
            cause = error.__cause__ if isinstance(error.__cause__, SourceError) else error
            problem = STARTING if self._outage.explains(cause) else str(error)
            if problem != self._discovery_problem:
                log.warning("%s: %s", self._api.context.name, problem)
            self._discovery_problem = problem
            longest = self._timing.reconnect if self._outage.recent else self._timing.longest_retry
            return time.monotonic() + self._backoff.pause(longest)
        self._outage.answered()
        if self._discovery_problem:
            log.warning("%s: The API server answers again.", self._api.context.name)
            self._backoff.reset()
        self._discovery_problem = ""
        self._show_by = self._show_by or time.monotonic() + self._timing.first_load
        return time.monotonic() + self._backoff.pause(self._timing.recheck)
