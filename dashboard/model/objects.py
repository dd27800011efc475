"""One kind's objects in key order, as read or as a what-if has amended them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set, ValuesView
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Any

from dashboard.model.meta import Object

Key = tuple[str, str]
"""Namespace (empty for a cluster-scoped kind) and name."""
Field = Callable[[Any], Hashable]
"""Reads one value of an object, which is empty if it has none. Results are kept by it, so define it once."""

_KEY = _NAMESPACE = itemgetter(0)


class Objects(dict[Key, Object]):
    """It is never changed once it is in a Snapshot, so what takes a pass over all of it is kept."""

    @cached_property
    def _groups(self) -> dict[Field, Mapping[Hashable, Sequence[Object]]]:
        return {}

    @cached_property
    def by_namespace(self) -> Mapping[str, Sequence[Object]]:
        """The objects are in key order, so each namespace is one run."""
        keys, objects = list(self), list(self.values())
        runs: dict[str, Sequence[Object]] = {}
        start = 0
        while start < len(keys):
            namespace = keys[start][0]
            end = bisect_right(keys, namespace, start, key=_NAMESPACE)
            runs[namespace], start = objects[start:end], end
        return runs

    def having(self, field: Field, value: Hashable) -> Sequence[Object]:
        if field not in self._groups:
            self._groups[field] = _grouped(self.values(), field)
        return self._groups[field].get(value, ())

    def take_groups(self, earlier: "Objects", changed: Set[Key]) -> None:
        """Amends what `having` worked out for an earlier reading, which differs only in the `changed` keys."""
        for field, known in list(earlier._groups.items()):
            left, came = (_grouped(filter(None, map(each.get, changed)), field) for each in (earlier, self))
            groups = dict(known)
            for value in left.keys() | came.keys():
                kept = (obj for obj in groups.pop(value, ()) if key_of(obj) not in changed)
                if group := sorted(chain(kept, came.get(value, ())), key=key_of):
                    groups[value] = group
            self._groups[field] = groups


class Amended(Mapping[Key, Object]):
    """Some namespaces are replaced and the rest are shared, so a change costs no pass over the whole cluster."""

    def __init__(self, earlier: "Objects | Amended", replaced: Mapping[str, Mapping[Key, Object]]) -> None:
        own = {name: Objects(sorted(objects.items(), key=_KEY)) for name, objects in replaced.items()}
        self._base: Objects = earlier._base if isinstance(earlier, Amended) else earlier
        self._own: dict[str, Objects] = earlier._own | own if isinstance(earlier, Amended) else own
        runs = {**earlier.by_namespace, **{name: list(objects.values()) for name, objects in own.items()}}
        self.by_namespace: Mapping[str, Sequence[Object]] = {name: runs[name] for name in sorted(runs) if runs[name]}
        self._size = sum(map(len, runs.values()))

    def __getitem__(self, key: Key) -> Object:
        return self._own.get(key[0], self._base)[key]

    def __iter__(self) -> Iterator[Key]:
        return map(key_of, self.values())

    def __len__(self) -> int:
        return self._size

    def values(self) -> ValuesView[Object]:
        return _Values(self)

    def having(self, field: Field, value: Hashable) -> Sequence[Object]:
        kept = (obj for obj in self._base.having(field, value) if obj.metadata.namespace not in self._own)
        return sorted(chain(kept, *(objects.having(field, value) for objects in self._own.values())), key=key_of)


class _Values(ValuesView[Object]):
    _mapping: Amended

    def __iter__(self) -> Iterator[Object]:
        return chain.from_iterable(self._mapping.by_namespace.values())


def key_of(obj: Object) -> Key:
    return obj.metadata.namespace, obj.metadata.name


def changed_keys(old: Mapping[Key, Object], new: Mapping[Key, Object]) -> set[Key]:
    """Those whose object is not the very same in both."""
    if old is new:
        return set()
    return {key for key, obj in new.items() if old.get(key) is not obj} | (old.keys() - new.keys())


def _grouped(objects: Iterable[Object], field: Field) -> Mapping[Hashable, Sequence[Object]]:
    groups: dict[Hashable, list[Object]] = defaultdict(list)
    for obj in objects:
        if value := field(obj):
            groups[value].append(obj)
    return groups
