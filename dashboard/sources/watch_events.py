"""Reads a file of watch events, one JSON object to a line, as the Snapshots that the cluster went through."""

import codecs
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain
from operator import itemgetter
from typing import Literal, NamedTuple

import msgspec

from dashboard.model.core import ConfigMap, Event, Lease
from dashboard.model.meta import Object, Time
from dashboard.model.owners import Deployment
from dashboard.model.snapshot import Coverage, Key, Malformed, Origin, Snapshot, Source, State
from dashboard.sources.archives import files_at
from dashboard.sources.configmaps import without_other_config_maps
from dashboard.sources.errors import SourceError
from dashboard.sources.file_coverage import infer_snapshot
from dashboard.sources.files import decode_item
from dashboard.sources.items import Item

_BURST = timedelta(milliseconds=250)
"""Events that come within this of the first make one Snapshot, much as a live cluster's do."""
_HEARTBEAT = timedelta(seconds=2)
_FORM = 'Each line must be {"at": TIME, "type": "ADDED", "MODIFIED" or "DELETED", "object": {…}}.'


class _Line(msgspec.Struct):
    at: Time
    type: Literal["ADDED", "MODIFIED", "DELETED", "BOOKMARK"]
    object: msgspec.Raw


class _Head(msgspec.Struct, rename="camel"):
    api_version: str
    kind: str


class WatchEvent(NamedTuple):
    at: datetime
    deleted: bool
    entry: Object | Malformed

    @property
    def kind(self) -> type[Object]:
        return self.entry.kind if isinstance(self.entry, Malformed) else type(self.entry)

    @property
    def key(self) -> Key:
        return self.entry.namespace, self.entry.name


def read_events(path: str) -> list[WatchEvent]:
    """Returns at least one event. It checks the whole file, so a bad line records nothing. Raises SourceError."""
    events: list[WatchEvent] = []
    for file in files_at(path):
        text = codecs.decode(file.data, json.detect_encoding(file.data), "replace")
        for number, written in enumerate(text.split("\n"), 1):
            if not written.strip():
                continue
            try:
                line = msgspec.json.decode(written, type=_Line)
                head = msgspec.json.decode(line.object, type=_Head)
            except (msgspec.DecodeError, RecursionError) as error:
                raise SourceError(f"Cannot read {file.name}, line {number}: {error}. {_FORM}") from error
            if events and line.at < events[-1].at:
                raise SourceError(f"Cannot read {file.name}, line {number}: its time is before that of the line above.")
            if line.type != "BOOKMARK" and (entry := decode_item(Item(head.api_version, head.kind, line.object))):
                events.append(WatchEvent(line.at, line.type == "DELETED", entry))
    if not events:
        raise SourceError(f"Cannot read {path}: it has no event about a kind that queuelens reads. {_FORM}")
    kept = set(map(id, without_other_config_maps([e.entry for e in events if e.kind in (ConfigMap, Deployment)])))
    settings = {event.key for event in events if event.kind is ConfigMap and id(event.entry) in kept}
    return [event for event in events if event.kind is not ConfigMap or event.key in settings]


def snapshots_of(events: Sequence[WatchEvent], name: str, origin: Origin = Origin.FILES) -> Iterator[Snapshot]:
    """The events at the first time are the opening list. A kind that comes up at all counts as watched throughout."""
    entries: defaultdict[type[Object], dict[Key, Object | Malformed]] = defaultdict(dict)
    objects: dict[type[Object], dict[Key, Object]] = {}
    malformed: dict[type[Object], list[Malformed]] = {}
    kinds: dict[type[Object], Coverage] = {}
    for burst in _bursts(events):
        for event in burst:
            held = entries[event.kind]
            if not event.deleted:
                held[event.key] = event.entry
            elif getattr(held.get(event.key), "uid", None) in (None, getattr(event.entry, "uid", None)):
                held.pop(event.key, None)
        for kind in {event.kind for event in burst}:
            in_order = sorted(entries[kind].items(), key=itemgetter(0))
            objects[kind] = {key: entry for key, entry in in_order if isinstance(entry, Object)}
            malformed[kind] = [entry for _, entry in in_order if isinstance(entry, Malformed)]
        counts: Counter[str] = Counter()
        for kind, held in entries.items():
            counts[kind.KIND] += len(held)
        source = Source(origin, name, +counts)
        if not kinds:
            inferred = infer_snapshot((obj for each in objects.values() for obj in each.values()), source)
            kinds = {**inferred.kinds, **dict.fromkeys((event.kind for event in events), Coverage(State.READ))}
        yield Snapshot(burst[-1].at, source, dict(objects), kinds, tuple(chain.from_iterable(malformed.values())))


def _bursts(events: Sequence[WatchEvent]) -> Iterator[list[WatchEvent]]:
    """Leases and Events alone seldom change a verdict, so they wait longer for company."""
    burst: list[WatchEvent] = []
    due = events[0].at
    for event in events:
        # What an object showed just before it went, such as why it was evicted, must be in some Snapshot.
        hides = event.deleted and any((each.kind, each.key) == (event.kind, event.key) for each in burst[-50:])
        if burst and (event.at > due or (hides and event.at > burst[-1].at)):
            yield burst
            burst, due = [], event.at + _HEARTBEAT
        if event.kind not in (Lease, Event):
            due = min(due, event.at + _BURST)
        burst.append(event)
    yield burst
