"""The objects read so far. It decides what else to ask for, and makes Snapshots."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TypeVar

from msgspec import structs

from dashboard.model.core import ConfigMap, Lease
from dashboard.model.kinds import KINDS
from dashboard.model.meta import Object
from dashboard.model.objects import Objects
from dashboard.model.owners import Deployment
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Key, Malformed, Origin, Snapshot, Source, State
from dashboard.sources import configmaps
from dashboard.sources.cluster.api import Api, Refused
from dashboard.sources.cluster.caches import Cache, coverage_of
from dashboard.sources.cluster.discovery import Served
from dashboard.sources.cluster.listing import Entry, Listing
from dashboard.sources.cluster.targets import Target
from dashboard.sources.errors import SourceError

T = TypeVar("T", bound=Object)

_DEFINITE = {403: State.FORBIDDEN, 404: State.NOT_INSTALLED}


def definite_state(error: SourceError) -> State | None:
    """What a failed list proves, if it is an answer and not a fault."""
    return _DEFINITE.get(error.code) if isinstance(error, Refused) else None


class Store:
    """Safe to share between threads."""

    def __init__(self, api: Api, namespace: str | None) -> None:
        self.on_change: Callable[[], None] = lambda: None
        """Something changed that could change a Report."""
        self.on_plan: Callable[[], None] = lambda: None
        """`caches` changed."""
        self._api = api
        # Trying every namespace for every kind would be thousands of refused requests.
        self._own_namespaces = sorted({api.context.namespace, namespace or api.context.namespace})
        self._lock = threading.RLock()
        self._served: Served = {}
        self._caches: dict[type[Object], list[Cache]] = {kind: [] for kind in KINDS}
        self._frozen: dict[type[Object], tuple[Mapping[Key, Object], list[Malformed]]] = {}
        self._lapsed: set[Key] = set()

    @property
    def caches(self) -> list[Cache]:
        with self._lock:
            return [cache for caches in self._caches.values() for cache in caches]

    def serve(self, served: Served) -> None:
        with self._lock:
            # A server that has just started leaves CRDs out of discovery, so only a 404 removes a kind that was read.
            held = {cache.target.kind: cache.target.versions for cache in self.caches if cache.state is State.READ}
            self._served = {**held, **served}
            for kind in KINDS:
                self._plan(kind)

    def listed(self, cache: Cache, listing: Listing) -> None:
        with self._lock:
            old, new = cache.entries, listing.entries
            matters = cache.state is not State.READ or old.keys() != new.keys()
            matters = matters or any(_matters(old[key], entry) for key, entry in new.items())
            cache.state, cache.entries, cache.heard = State.READ, new, listing.taken
            self._touched(cache, matters)
            self._plan(cache.target.kind)
            if cache.target.kind is Pod:  # pods show which other Deployments are schedulers
                self._plan(ConfigMap)

    def changed(self, cache: Cache, entry: Entry, *, deleted: bool) -> None:
        key = (entry.namespace, entry.name)
        with self._lock:
            old = cache.entries.get(key)
            if deleted:
                cache.entries.pop(key, None)
            else:
                cache.entries[key] = entry
            if not cache.failing_since:  # after a fault, events are a backlog and prove nothing about the present
                cache.heard = datetime.now(UTC)
            self._touched(cache, deleted or old is None or _matters(old, entry))

    def caught_up(self, cache: Cache) -> None:
        with self._lock:
            recovered = cache.failing_since is not None
            cache.heard, cache.failing_since, cache.problem = datetime.now(UTC), None, ""
            if self._lapses_changed(cache) or recovered:
                self.on_change()

    def failed(self, cache: Cache, error: SourceError, definite: State | None = None) -> None:
        """What was read is kept, as stale, unless the server has said that it is gone or not ours to see."""
        with self._lock:
            before = (cache.state, cache.failing_since)
            if definite:
                cache.state, cache.entries, cache.failing_since, cache.problem = definite, {}, None, ""
            else:
                cache.failing_since, cache.problem = cache.failing_since or datetime.now(UTC), str(error)
                if cache.state is State.LOADING:
                    cache.state = State.UNAVAILABLE
            self._plan(cache.target.kind)
            if before != (cache.state, cache.failing_since):
                self._touched(cache, True)

    def snapshot(self) -> Snapshot:
        """Its times are on the server's clock."""
        skew, context = self._api.skew, self._api.context
        with self._lock:
            now = self._time_of_reading()
            kinds = {kind: coverage_of(caches) for kind, caches in self._caches.items()}
            if doubted := self._unproven_lapse(now):
                kinds[Lease] = replace(kinds[Lease], stale_since=doubted)
            for kind in KINDS:
                if kind not in self._frozen:
                    self._frozen[kind] = _freeze(self._caches[kind])
            frozen = {kind: self._frozen[kind] for kind in KINDS}
        counts: Counter[str] = Counter()
        for kind, (objects, malformed) in frozen.items():
            counts[kind.KIND] += len(objects) + len(malformed)
        return Snapshot(
            now + skew,
            Source(Origin.CLUSTER, context.name, +counts, context.name if context.files else "", context.kubeconfig),
            {kind: objects for kind, (objects, _) in frozen.items() if objects},
            {k: replace(c, stale_since=c.stale_since + skew) if c.stale_since else c for k, c in kinds.items()},
            tuple(bad for _, malformed in frozen.values() for bad in malformed),
        )

    def _time_of_reading(self) -> datetime:
        """It stands still while nothing can be read, or jobs would seem to have been ignored for the whole outage."""
        read = [cache for cache in self.caches if cache.state is State.READ]
        heard = [cache.heard for cache in read if cache.heard]
        return max(heard) if heard and all(cache.failing_since for cache in read) else datetime.now(UTC)

    def _touched(self, cache: Cache, matters: bool) -> None:
        kind = cache.target.kind
        self._frozen.pop(kind, None)
        if matters and kind is Deployment:
            self._plan(ConfigMap)
        if self._lapses_changed(cache) or matters:
            self.on_change()

    def _lapsed_at(self, cache: Cache, moment: datetime) -> set[Key]:
        return {key for key, e in cache.entries.items() if isinstance(e, Lease) and e.lapsed(moment + self._api.skew)}

    def _lapses_changed(self, cache: Cache) -> bool:
        if cache.target.kind is not Lease:
            return False
        before = self._lapsed
        self._lapsed = {key for c in self._caches[Lease] if c.heard for key in self._lapsed_at(c, c.heard)}
        return before != self._lapsed

    def _unproven_lapse(self, now: datetime) -> datetime | None:
        """A watch that has gone silent looks like a controller that has stopped, until the watch speaks again."""
        doubted = (c.heard for c in self._caches[Lease] if c.heard and self._lapsed_at(c, now) - self._lapsed)
        return min(doubted, default=None)

    def _plan(self, kind: type[Object]) -> None:
        caches = {cache.target: cache for cache in self._caches[kind]}
        wanted = self._wanted(kind, caches)
        if wanted != list(caches):
            self._caches[kind] = [caches.get(target) or Cache(target) for target in wanted]
            self._frozen.pop(kind, None)
            self.on_plan()
            self.on_change()

    def _objects(self, kind: type[T]) -> Iterator[T]:
        return (entry for cache in self._caches[kind] for entry in cache.entries.values() if isinstance(entry, kind))

    def _wanted(self, kind: type[Object], caches: Mapping[Target, Cache]) -> list[Target]:
        if not (versions := self._served.get(kind)):
            return []
        if kind is ConfigMap:
            mounted = configmaps.mounted(self._objects(Deployment), self._objects(Pod))
            return [Target(kind, versions, *key) for key in sorted(configmaps.STOCK | mounted)]
        everywhere = Target(kind, versions)
        if kind.NAMESPACED and everywhere in caches and caches[everywhere].state is State.FORBIDDEN:
            return [everywhere, *(Target(kind, versions, namespace) for namespace in self._own_namespaces)]
        return [everywhere]


def _matters(old: Entry, new: Entry) -> bool:
    """A heartbeat changes only fields that were trimmed away, and a Lease matters only when it lapses or revives."""
    if isinstance(old, Malformed) or isinstance(new, Malformed):
        return old != new
    if isinstance(new, Lease):
        return False
    return old != structs.replace(
        new, metadata=structs.replace(new.metadata, resource_version=old.metadata.resource_version)
    )


def _freeze(caches: Sequence[Cache]) -> tuple[Mapping[Key, Object], list[Malformed]]:
    entries: dict[Key, Entry] = {}
    for cache in caches:
        entries.update(cache.entries)
    keys = sorted(entries)
    objects = Objects({key: entry for key in keys if isinstance(entry := entries[key], Object)})
    unread = sorted(entries.keys() - objects.keys()) if len(objects) < len(entries) else ()
    return objects, [entry for key in unread if isinstance(entry := entries[key], Malformed)]
