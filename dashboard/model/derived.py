"""A result that knows which kinds it was computed from, so that nobody has to list them."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any
from weakref import ref

from dashboard.model.meta import Object
from dashboard.model.snapshot import Snapshot


class Derived:
    def __init__(self, snapshot: Snapshot, compute: Callable[..., object], args: tuple[object, ...]) -> None:
        read: set[Any] = set()
        watched = _WatchedSnapshot(snapshot, read)
        self.result, kept = compute(watched, *args), ref(watched)
        del watched
        self._args = args
        self.reads_more = _MORE in read or kept() is not None
        """It read the time or the source, or kept the Snapshot to read later."""
        self.kinds = {kind: snapshot.objects.get(kind) for kind in read - {_MORE}}

    def holds_for(self, snapshot: Snapshot, args: tuple[object, ...]) -> bool:
        """It is for Snapshots that differ by Edits, which keep the time and the mapping of each untouched kind."""
        return all(snapshot.objects.get(kind) is read for kind, read in self.kinds.items()) and args == self._args

    def outlasts(self, before: Snapshot, after: Snapshot) -> bool:
        """Whether what held for one reading of a cluster holds for the next."""
        return (
            not self.reads_more
            and before.malformed == after.malformed
            and self.holds_for(after, self._args)
            and all(before.coverage(kind) == after.coverage(kind) for kind in self.kinds)
        )


_MORE = object()


class _WatchedSnapshot(Snapshot):
    def __init__(self, snapshot: Snapshot, read: set[Any]) -> None:
        objects, kinds = _Watched(snapshot.objects, read), _Watched(snapshot.kinds, read)
        vars(self).update(objects=objects, kinds=kinds, malformed=snapshot.malformed, _snapshot=snapshot, _read=read)

    def __getattr__(self, field: str) -> Any:
        self._read.add(_MORE)
        return getattr(self._snapshot, field)


class _Watched(Mapping[type[Object], Any]):
    def __init__(self, by_kind: Mapping[type[Object], Any], read: set[Any]) -> None:
        self._by_kind, self._read = by_kind, read

    def __getitem__(self, kind: type[Object]) -> Any:
        self._read.add(kind)
        return self._by_kind[kind]

    def __iter__(self) -> Iterator[type[Object]]:
        self._read.add(_MORE)
        return iter(self._by_kind)

    def __len__(self) -> int:
        self._read.add(_MORE)
        return len(self._by_kind)
