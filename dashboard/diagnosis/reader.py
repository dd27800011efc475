"""The Index and the Snapshot as one look-up sees them: all that it reads through them is noted.

They hold no data. A method that is added to either class works here unchanged, on the fields below, and is taken to
read the whole of each field that it touches. The methods that are overridden only say more exactly what was read.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any, TypeVar, cast

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.lookups import Lookups, Reads
from dashboard.diagnosis.namespaces import changed_namespaces
from dashboard.model.memo import Call, Memo
from dashboard.model.meta import Object
from dashboard.model.snapshot import Coverage, Snapshot
from dashboard.placement.usage import Occupant

O = TypeVar("O", bound=Object)  # noqa: E741
T = TypeVar("T")

_NO_OBJECTS: Mapping[Any, Any] = {}
_MALFORMED = attrgetter("snapshot.malformed")


def follow(index: Index, earlier: Index) -> None:
    """Lets a new Index take over whatever still holds of an earlier one's."""
    index.inherit(earlier, changed_namespaces(earlier.snapshot, index.snapshot))
    index.memo, index.follows = Lookups(index, _Reader, earlier.memo), True
    known = dict(earlier.derived).items()
    index.derived = {compute: each for compute, each in known if each.outlasts(earlier.snapshot, index.snapshot)}


def _whole(path: str) -> Any:
    read = attrgetter(path)
    return property(lambda self: self._reads.probe(read))


def _by_key(name: str) -> Any:
    read = attrgetter(name)
    return property(lambda self: _ReadMapping(self._reads, read))


class _ReadMapping(Mapping[Any, Any]):
    """Looking at one key reads only that key."""

    def __init__(self, reads: Reads, mapping: Callable[[Index], Mapping[Any, Any]]) -> None:
        self._reads, self._mapping = reads, mapping

    def __getitem__(self, key: Any) -> Any:
        if (value := self._reads.probe(_item, self._mapping, key)) is None:
            raise KeyError(key)
        return value

    def __iter__(self) -> Iterator[Any]:
        return iter(cast("Mapping[Any, Any]", self._reads.probe(self._mapping)))

    def __len__(self) -> int:
        return len(self._reads.probe(self._mapping))

    def items(self) -> Any:
        return self._reads.probe(self._mapping).items()

    def values(self) -> Any:
        return self._reads.probe(self._mapping).values()


def _item(index: Index, mapping: Callable[[Index], Mapping[Any, Any]], key: object) -> Any:
    return mapping(index).get(key)


class _ReadSnapshot(Snapshot):
    _reads: Reads

    def __init__(self, reads: Reads) -> None:
        vars(self)["_reads"] = reads

    now = _whole("snapshot.now")
    source = _whole("snapshot.source")
    malformed = _whole("snapshot.malformed")
    objects = _by_key("snapshot.objects")
    kinds = _by_key("snapshot.kinds")

    def all(self, kind: type[O]) -> Collection[O]:
        return cast("Collection[O]", self._reads.probe(_objects, kind).values())

    def get(self, kind: type[O], name: str, namespace: str = "") -> O | None:
        return cast("O | None", self._reads.probe(_of_snapshot, Snapshot.get, kind, name, namespace))

    def lacks(self, kind: type[Object], name: str, namespace: str = "") -> bool:
        return cast("bool", self._reads.probe(_of_snapshot, Snapshot.lacks, kind, name, namespace))

    def complete(self, kind: type[Object], namespace: str | None = None) -> bool:
        return cast("bool", self._reads.probe(_of_snapshot, Snapshot.complete, kind, namespace))

    def coverage(self, kind: type[Object]) -> Coverage:
        return cast("Coverage", self._reads.probe(_of_snapshot, Snapshot.coverage, kind))


def _objects(index: Index, kind: type[Object]) -> Mapping[Any, Object]:
    return index.snapshot.objects.get(kind, _NO_OBJECTS)


def _of_snapshot(index: Index, method: Callable[..., object], *args: object) -> object:
    return method(index.snapshot, *args)


class _ReadMemo(Memo):
    """What a rule puts in it directly is that rule's alone."""

    def __init__(self, reads: Reads) -> None:
        self._reads = reads

    def work_out(self, call: Call) -> Any:
        return self._reads.note(call, is_probe=False).value


class _Reader(Index):
    follows = True

    def __init__(self, reads: Reads) -> None:
        self._reads = reads
        self.snapshot = _ReadSnapshot(reads)
        self.schedulers = reads.lookups.index.schedulers
        self.memo = _ReadMemo(reads)

    linked = _by_key("linked")
    namespaces = _by_key("namespaces")
    progress = _by_key("progress")
    jobs = _whole("jobs")
    pending = _whole("pending")
    _events = _by_key("_events")

    def derive(self, compute: Callable[..., T], *args: object) -> T:
        derived = self._reads.lookups.index.derivation(compute, args)
        for kind in derived.kinds:
            self.snapshot.all(kind)
            self.snapshot.coverage(kind)
        self._reads.probe(_MALFORMED)
        self._reads.is_whole &= not derived.reads_more
        return cast("T", derived.result)

    def step(self, compute: Callable[..., Any], *args: Any) -> Iterator[Any]:
        return iter(cast("Sequence[Any]", self._reads.note((_all_of, compute, *args), is_probe=False).value))

    def job_of(self, obj: Object) -> Job:
        return cast("Job", self._reads.probe(_job_of, obj.metadata.namespace, id(obj)))

    def occupants_of(self, job: Job) -> Sequence[Occupant]:
        return cast("Sequence[Occupant]", self._reads.probe(Index.occupants_of, job))

    def in_namespace(self, kind: type[O], namespace: str) -> Sequence[O]:
        return cast("Sequence[O]", self._reads.probe(Index.in_namespace, kind, namespace))

    def older_than(self, moment: datetime | None, seconds: int) -> bool:
        return cast("bool", self._reads.probe(Index.older_than, moment, seconds))


def _all_of(index: Index, compute: Callable[..., Any], *args: object) -> tuple[Any, ...]:
    return tuple(compute(index, *args))


def _job_of(index: Index, namespace: str, identity: int) -> Job:
    return index.namespaces[namespace].job_by_identity[identity]
