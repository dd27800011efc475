"""A result that knows which kinds it was computed from, so that nobody has to list them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from dashboard.model.meta import Object
from dashboard.model.snapshot import Snapshot


class Derived:
    """It is for Snapshots that differ by Edits, which keep the time and the mapping of each untouched kind."""

    def __init__(self, snapshot: Snapshot, compute: Callable[..., object], args: tuple[object, ...]) -> None:
        objects, coverage = _Watched(snapshot.objects), _Watched(snapshot.kinds)
        self.result = compute(replace(snapshot, objects=objects, kinds=coverage), *args)
        self._args = args
        self._read = {kind: snapshot.objects.get(kind) for kind in objects.read | coverage.read}

    def holds_for(self, snapshot: Snapshot, args: tuple[object, ...]) -> bool:
        return all(snapshot.objects.get(kind) is read for kind, read in self._read.items()) and args == self._args


class _Watched(Mapping[type[Object], Any]):
    def __init__(self, by_kind: Mapping[type[Object], Any]) -> None:
        self._by_kind = by_kind
        self.read: set[type[Object]] = set()

    def __getitem__(self, kind: type[Object]) -> Any:
        self.read.add(kind)
        return self._by_kind[kind]

    def __iter__(self) -> Iterator[type[Object]]:
        return iter(self._by_kind)

    def __len__(self) -> int:
        return len(self._by_kind)
