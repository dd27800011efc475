"""The objects read so far. It decides what else to ask for, and makes Snapshots."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from msgspec import structs

from dashboard.model.core import ConfigMap, Lease
from dashboard.model.kinds import KINDS
from dashboard.model.meta import Object
from dashboard.model.owners import Deployment
from dashboard.model.snapshot import Key, Malformed, Origin, Snapshot, Source, State
from dashboard.sources import configmaps
from dashboard.sources.cluster.api import Api, Refused
from dashboard.sources.cluster.discovery import Served
from dashboard.sources.cluster.listing import Entry, Listing
from dashboard.sources.cluster.parts import Part, coverage_of
from dashboard.sources.cluster.targets import Target
from dashboard.sources.errors import SourceError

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
        """`parts` changed."""
        self._api = api
        # Trying every namespace for every kind would be thousands of refused requests.
        self._own_namespaces = sorted({api.context.namespace, namespace or api.context.namespace})
        self._lock = threading.RLock()
        self._served: Served = {}
        self._parts: dict[type[Object], list[Part]] = {kind: [] for kind in KINDS}
        self._frozen: dict[type[Object], tuple[Mapping[Key, Object], list[Malformed]]] = {}
        self._lapsed: set[Key] = set()

    @property
    def parts(self) -> list[Part]:
        with self._lock:
            return [part for parts in self._parts.values() for part in parts]

    def serve(self, served: Served) -> None:
        with self._lock:
            # A server that has just started leaves CRDs out of discovery, so only a 404 removes a kind that was read.
            held = {part.target.kind: part.target.versions for part in self.parts if part.state is State.READ}
            self._served = {**held, **served}
            for kind in KINDS:
                self._plan(kind)

    def listed(self, part: Part, listing: Listing) -> None:
        with self._lock:
            old, new = part.entries, listing.entries
            matters = part.state is not State.READ or old.keys() != new.keys()
            matters = matters or any(_matters(old[key], entry) for key, entry in new.items())
            part.state, part.entries, part.heard = State.READ, new, listing.taken
            self._touched(part, matters)
            self._plan(part.target.kind)

    def changed(self, part: Part, entry: Entry, *, deleted: bool) -> None:
        key = (entry.namespace, entry.name)
        with self._lock:
            old = part.entries.get(key)
            if deleted:
                part.entries.pop(key, None)
            else:
                part.entries[key] = entry
            if not part.failing_since:  # after a fault, events are a backlog and prove nothing about the present
                part.heard = datetime.now(UTC)
            self._touched(part, deleted or old is None or _matters(old, entry))

    def caught_up(self, part: Part) -> None:
        with self._lock:
            recovered = part.failing_since is not None
            part.heard, part.failing_since, part.problem = datetime.now(UTC), None, ""
            if self._lapses_changed(part) or recovered:
                self.on_change()

    def failed(self, part: Part, error: SourceError, definite: State | None = None) -> None:
        """What was read is kept, as stale, unless the server has said that it is gone or not ours to see."""
        with self._lock:
            before = (part.state, part.failing_since)
            if definite:
                part.state, part.entries, part.failing_since, part.problem = definite, {}, None, ""
            else:
                part.failing_since, part.problem = part.failing_since or datetime.now(UTC), str(error)
                if part.state is State.LOADING:
                    part.state = State.UNAVAILABLE
            self._plan(part.target.kind)
            if before != (part.state, part.failing_since):
                self._touched(part, True)

    def snapshot(self) -> Snapshot:
        """Its times are on the server's clock."""
        skew = self._api.skew
        with self._lock:
            now = self._time_of_reading()
            kinds = {kind: coverage_of(parts) for kind, parts in self._parts.items()}
            if doubted := self._unproven_lapse(now):
                kinds[Lease] = replace(kinds[Lease], stale_since=doubted)
            for kind in KINDS:
                if kind not in self._frozen:
                    self._frozen[kind] = _freeze(self._parts[kind])
            frozen = {kind: self._frozen[kind] for kind in KINDS}
        counts: Counter[str] = Counter()
        for kind, (objects, malformed) in frozen.items():
            counts[kind.KIND] += len(objects) + len(malformed)
        return Snapshot(
            now + skew,
            Source(Origin.CLUSTER, self._api.context.name, +counts),
            {kind: objects for kind, (objects, _) in frozen.items() if objects},
            {k: replace(c, stale_since=c.stale_since + skew) if c.stale_since else c for k, c in kinds.items()},
            tuple(bad for _, malformed in frozen.values() for bad in malformed),
        )

    def _time_of_reading(self) -> datetime:
        """It stands still while nothing can be read, or jobs would seem to have been ignored for the whole outage."""
        read = [part for part in self.parts if part.state is State.READ]
        heard = [part.heard for part in read if part.heard]
        return max(heard) if heard and all(part.failing_since for part in read) else datetime.now(UTC)

    def _touched(self, part: Part, matters: bool) -> None:
        kind = part.target.kind
        self._frozen.pop(kind, None)
        if matters and kind is Deployment:
            self._plan(ConfigMap)
        if self._lapses_changed(part) or matters:
            self.on_change()

    def _lapsed_at(self, part: Part, moment: datetime) -> set[Key]:
        return {key for key, e in part.entries.items() if isinstance(e, Lease) and e.lapsed(moment + self._api.skew)}

    def _lapses_changed(self, part: Part) -> bool:
        if part.target.kind is not Lease:
            return False
        before = self._lapsed
        self._lapsed = {key for p in self._parts[Lease] if p.heard for key in self._lapsed_at(p, p.heard)}
        return before != self._lapsed

    def _unproven_lapse(self, now: datetime) -> datetime | None:
        """A watch that has gone silent looks like a controller that has stopped, until the watch speaks again."""
        doubted = (p.heard for p in self._parts[Lease] if p.heard and self._lapsed_at(p, now) - self._lapsed)
        return min(doubted, default=None)

    def _plan(self, kind: type[Object]) -> None:
        parts = {part.target: part for part in self._parts[kind]}
        wanted = self._wanted(kind, parts)
        if wanted != list(parts):
            self._parts[kind] = [parts.get(target) or Part(target) for target in wanted]
            self._frozen.pop(kind, None)
            self.on_plan()
            self.on_change()

    def _wanted(self, kind: type[Object], parts: Mapping[Target, Part]) -> list[Target]:
        if not (versions := self._served.get(kind)):
            return []
        if kind is ConfigMap:
            deployments = (e for p in self._parts[Deployment] for e in p.entries.values() if isinstance(e, Deployment))
            return [Target(kind, versions, *key) for key in sorted(configmaps.STOCK | configmaps.mounted(deployments))]
        everywhere = Target(kind, versions)
        if kind.NAMESPACED and everywhere in parts and parts[everywhere].state is State.FORBIDDEN:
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


def _freeze(parts: Sequence[Part]) -> tuple[Mapping[Key, Object], list[Malformed]]:
    entries: dict[Key, Entry] = {}
    for part in parts:
        entries.update(part.entries)
    keys = sorted(entries)
    objects = {key: entry for key in keys if isinstance(entry := entries[key], Object)}
    unread = sorted(entries.keys() - objects.keys()) if len(objects) < len(entries) else ()
    return objects, [entry for key in unread if isinstance(entry := entries[key], Malformed)]
