"""A Snapshot as a file: gzipped JSON with a version. docs/snapshots.md describes the format."""

import gzip
import os
import zlib
from collections.abc import Collection, Iterable, Mapping
from io import BytesIO
from itertools import islice
from pathlib import Path

import msgspec

from dashboard.model.codec import from_json, to_json
from dashboard.model.core import Event
from dashboard.model.kinds import KINDS, resource_name
from dashboard.model.messages import SCHEDULING_KINDS
from dashboard.model.meta import Object, Record, Time
from dashboard.model.snapshot import Coverage, Malformed, Origin, Snapshot, Source, State, by_key
from dashboard.sources.errors import SourceError

FORMAT = "queuelens-snapshot"
VERSION = 1

_KINDS = {resource_name(kind): kind for kind in KINDS}
_EVENT_SUBJECTS = {kind.KIND for kind in KINDS} | SCHEDULING_KINDS
_MORE_ITEMS = b"\0"
"""Stands for a kind's items after its first. JSON never holds this byte."""
_BATCH = 1000


class _Version(Record, frozen=True):
    version: int


class _Source(Record, frozen=True):
    origin: Origin
    name: str
    objects: dict[str, int]
    context: str = ""


class _Malformed(Record, frozen=True):
    namespace: str
    name: str
    problem: str


class _Kind(Record, frozen=True):
    state: State
    namespaces: tuple[str, ...] = ()
    note: str = ""
    stale_since: Time | None = None
    malformed: tuple[_Malformed, ...] = ()
    items: tuple[msgspec.Raw, ...] = ()


class _Saved(Record, frozen=True):
    format: str
    version: int
    taken_at: Time
    source: _Source
    kinds: dict[str, _Kind]


def snapshot_bytes(snapshot: Snapshot) -> bytes:
    return file_bytes(snapshot, {kind: map(to_json, objects_to_save(snapshot, kind)) for kind in KINDS})


def objects_to_save(snapshot: Snapshot, kind: type[Object]) -> Collection[Object]:
    """An Event about a kind that is not read has helped to date a dump, and serves nothing after that."""
    if kind is Event:
        return [event for event in snapshot.all(Event) if event.involved_object.kind in _EVENT_SUBJECTS]
    return snapshot.all(kind)


def file_bytes(snapshot: Snapshot, items: Mapping[type[Object], Iterable[bytes]]) -> bytes:
    """The file with this Snapshot's time, source and coverage, and with the JSON in `items` as its objects.

    They are packed a batch at a time. All of a large cluster's JSON at once would add half to a server's memory.
    """
    read = snapshot.source
    source = _Source(read.origin, read.name, dict(read.objects), read.context)
    left = {name: iter(items[kind]) for name, kind in _KINDS.items()}
    kinds = {name: _kind(snapshot, kind, next(left[name], None)) for name, kind in _KINDS.items()}
    *parts, ending = to_json(_Saved(FORMAT, VERSION, snapshot.now, source, kinds)).split(_MORE_ITEMS)
    packed = BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=6, mtime=0) as file:
        for part, more in zip(parts, (left[name] for name in kinds if kinds[name].items), strict=True):
            file.write(part)
            while batch := list(islice(more, _BATCH)):
                file.write(b"," + b",".join(batch))
        file.write(ending)
    return packed.getvalue()


def write_snapshot(data: bytes, path: Path) -> None:
    """The file is whole or as it was, and only its owner may read it. Raises SourceError."""
    import tempfile  # reading starts faster without it

    try:
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            path.write_bytes(data)
            return
        target = Path(os.path.realpath(path))
        descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=".queuelens-")
        try:
            with os.fdopen(descriptor, "wb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(descriptor)
            Path(draft).replace(target)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise SourceError(f"Cannot write {path}: {error.strerror}. Nothing was saved.") from error


def is_snapshot(path: Path) -> bool:
    """Whether the file begins as a snapshot does, in any version."""
    opening = f'{{"format":"{FORMAT}"'.encode()
    try:
        with gzip.open(path) as stream:
            return stream.read(len(opening)) == opening
    except (OSError, EOFError, zlib.error):
        return False


def load_snapshot(text: msgspec.Raw, name: str) -> Snapshot:
    """Raises SourceError."""
    try:
        version = msgspec.json.decode(text, type=_Version).version
        if version > VERSION:
            raise SourceError(
                f"Cannot read {name}: it is a snapshot of format version {version}, "
                f"and this queuelens reads up to version {VERSION}. Upgrade queuelens."
            )
        return _snapshot(msgspec.json.decode(text, type=_Saved))
    except msgspec.DecodeError as error:
        raise SourceError(f"Cannot read {name}: the snapshot is damaged ({error}). Save it again.") from error


def _kind(snapshot: Snapshot, kind: type[Object], first_item: bytes | None) -> _Kind:
    coverage = snapshot.coverage(kind)
    return _Kind(
        coverage.state,
        tuple(sorted(coverage.namespaces)),
        coverage.note,
        coverage.stale_since,
        tuple(_Malformed(bad.namespace, bad.name, bad.problem) for bad in snapshot.malformed if bad.kind is kind),
        (msgspec.Raw(first_item + _MORE_ITEMS),) if first_item else (),
    )


def _snapshot(saved: _Saved) -> Snapshot:
    kinds = {_KINDS[name]: entry for name, entry in saved.kinds.items() if name in _KINDS}
    # It is no longer live, but a demo must go on saying that it is one.
    origin = Origin.DEMO if saved.source.origin is Origin.DEMO else Origin.FILES
    return Snapshot(
        saved.taken_at,
        Source(origin, saved.source.name, saved.source.objects, saved.source.context),
        by_key(from_json(kind, item) for kind, entry in kinds.items() for item in entry.items),
        {kind: Coverage(e.state, frozenset(e.namespaces), e.note, e.stale_since) for kind, e in kinds.items()},
        tuple(
            Malformed(kind, bad.namespace, bad.name, bad.problem) for kind, e in kinds.items() for bad in e.malformed
        ),
    )
