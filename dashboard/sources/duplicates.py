"""Chooses between objects of one name in the input, and refuses input from two clusters."""

from collections.abc import Hashable, Iterator

from msgspec.structs import replace

from dashboard.model.core import Namespace
from dashboard.model.meta import Flaw, Object
from dashboard.sources.errors import SourceError

_PERMANENT_NAMESPACES = ("default", "kube-system", "kube-public")
"""The API server refuses to delete these, so their uids identify a cluster."""


class NewestCopies:
    """Keeps one object for each name: that with the higher resourceVersion, or else the later."""

    def __init__(self) -> None:
        self._copies: dict[tuple[type[Object], str, str], tuple[Object, str]] = {}

    def __iter__(self) -> Iterator[Object]:
        return (record for record, _ in self._copies.values())

    def add(self, record: Object, file: str) -> tuple[Hashable, Object] | None:
        """Returns its key and the record as it is kept, or None if an earlier copy is newer. Raises SourceError."""
        meta = record.metadata
        # Each manifest with only a `generateName` becomes an object of its own.
        name = f"{meta.name}/{len(self._copies)}" if meta.name == meta.generate_name else meta.name
        key = (type(record), meta.namespace, name)
        if copy := self._copies.get(key):
            earlier, earlier_file = copy
            where = f"twice in {file}" if file == earlier_file else f"in {earlier_file} and in {file}"
            if (record := _choose(earlier, record, where)) is earlier:
                return None
        self._copies[key] = record, file
        return key, record


def _choose(earlier: Object, later: Object, where: str) -> Object:
    if _are_of_two_clusters(earlier, later):
        raise SourceError(
            f"The input holds two different clusters: {later.ref} is {where}, with the uids {earlier.uid} and "
            f"{later.uid}. Read one cluster at a time."
        )
    if _revision(earlier) > _revision(later) > 0:
        return earlier
    if earlier.metadata.resource_version != later.metadata.resource_version:
        return later
    if _revision(later) and earlier.api_version != later.api_version:
        return later  # a server's two forms of one object
    if replace(earlier, flaws=()) == replace(later, flaws=()):
        return replace(later, flaws=tuple(dict.fromkeys((*earlier.flaws, *later.flaws))))
    return replace(later, flaws=(*later.flaws, Flaw("conflict", f"it is written {where}")))


def _revision(obj: Object) -> int:
    """Returns the resourceVersion, which grows with each write to a cluster, or 0 for a manifest."""
    version = obj.metadata.resource_version
    return int(version) if version.isdecimal() and len(version) < 100 else 0


def _are_of_two_clusters(first: Object, second: Object) -> bool:
    """In one cluster, an object that took over another's name is younger and also has the higher resourceVersion."""
    if not first.uid or not second.uid or first.uid == second.uid:
        return False
    if isinstance(first, Namespace) and first.name in _PERMANENT_NAMESPACES:
        return True
    if not (first.created and second.created and _revision(first) and _revision(second)):
        return False
    return (second.created - first.created).total_seconds() * (_revision(second) - _revision(first)) < 0
