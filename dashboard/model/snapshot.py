"""The cluster at one moment, with how much of each kind was seen. Unknown is never empty."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TypeVar, cast

from dashboard.model.core import Namespace
from dashboard.model.meta import Object, make_ref
from dashboard.model.objects import Amended, Objects
from dashboard.model.objects import Key as Key

T = TypeVar("T", bound=Object)


class State(StrEnum):
    READ = "read"
    PARTIAL = "partial"
    NOT_INSTALLED = "not installed"
    FORBIDDEN = "forbidden"
    LOADING = "loading"
    UNAVAILABLE = "unavailable"
    NOT_IN_INPUT = "not in the input"


@dataclass(frozen=True, slots=True)
class Coverage:
    state: State
    namespaces: frozenset[str] = frozenset()
    """Of a partial kind: those that were read in full."""
    note: str = ""
    """Why it is so, or what was assumed, as a sentence for the reader."""
    stale_since: datetime | None = None
    """When a live kind was last known to be current, if its watch has broken since."""


@dataclass(frozen=True, slots=True)
class Malformed:
    """An object that could not be decoded. It exists, so it is never reported as missing."""

    kind: type[Object]
    namespace: str
    name: str
    problem: str

    @property
    def ref(self) -> str:
        return make_ref(self.kind.KIND, self.namespace, self.name)


class Origin(StrEnum):
    CLUSTER = "cluster"
    FILES = "files"
    DEMO = "demo"


@dataclass(frozen=True, slots=True)
class Source:
    origin: Origin
    name: str
    """The kubeconfig context, or the files."""
    objects: Mapping[str, int] = field(default_factory=dict)
    """By Kind, every object in the input, used or not."""
    context: str = ""
    """The kubeconfig context that was read. Empty in a pod, and for files other than a snapshot of a context."""
    kubeconfig: str = ""
    """The file that `--kubeconfig` named, where kubectl would not look by itself."""
    past: bool = False
    """It is a moment that history saved, so the cluster may since have changed."""


_NOT_IN_INPUT = Coverage(State.NOT_IN_INPUT)
_WHOLE = (State.READ, State.NOT_INSTALLED)


def by_key(objects: Iterable[Object]) -> dict[type[Object], dict[Key, Object]]:
    """A Snapshot's `objects`. Of two with the same name the later wins, as with `kubectl apply`."""
    by_kind: defaultdict[type[Object], dict[Key, Object]] = defaultdict(dict)
    for obj in objects:
        by_kind[type(obj)][obj.metadata.namespace, obj.metadata.name] = obj
    return {kind: Objects({key: found[key] for key in sorted(found)}) for kind, found in by_kind.items()}


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Immutable. Each kind's mapping is in key order, so that no verdict depends on the input's order.

    A successor shares the mappings of the kinds that did not change.
    """

    now: datetime
    source: Source
    objects: Mapping[type[Object], Mapping[Key, Object]]
    kinds: Mapping[type[Object], Coverage]
    malformed: tuple[Malformed, ...] = ()

    @property
    def cluster_uid(self) -> str:
        """The uid of `kube-system`, which names a cluster whatever its context is called. Empty if it was not read."""
        namespace = self.get(Namespace, "kube-system")
        return namespace.uid if namespace else ""

    def all(self, kind: type[T]) -> Collection[T]:
        return cast("Collection[T]", self.objects.get(kind, {}).values())

    def get(self, kind: type[T], name: str, namespace: str = "") -> T | None:
        objects = self.objects.get(kind)
        return cast("T | None", objects.get((namespace, name))) if objects else None

    def by_namespace(self, kind: type[T]) -> Mapping[str, Sequence[T]]:
        return cast("Mapping[str, Sequence[T]]", self.of_kind(kind).by_namespace)

    def of_kind(self, kind: type[Object]) -> Objects | Amended:
        """Any mapping serves in `objects`, but only these keep what they have worked out."""
        objects = self.objects.get(kind, {})
        return objects if isinstance(objects, Objects | Amended) else Objects(objects)

    def coverage(self, kind: type[Object]) -> Coverage:
        return self.kinds.get(kind, _NOT_IN_INPUT)

    def known(self, kind: type[Object]) -> bool:
        """At least partly read. That can prove a shortage, but never room."""
        return self.coverage(kind).state in (State.READ, State.PARTIAL, State.NOT_INSTALLED)

    def complete(self, kind: type[Object], namespace: str | None = None) -> bool:
        """Every object of the kind is at hand: in the whole cluster, or in one namespace."""
        return self._listed(kind, namespace) and not (
            self.malformed and any(bad.kind is kind and namespace in (None, bad.namespace) for bad in self.malformed)
        )

    def lacks(self, kind: type[Object], name: str, namespace: str = "") -> bool:
        """The object provably does not exist. `get` returning None proves nothing."""
        return (
            self.get(kind, name, namespace) is None
            and self._listed(kind, namespace)
            and not any((bad.kind, bad.namespace, bad.name) == (kind, namespace, name) for bad in self.malformed)
        )

    def current_at(self, kind: type[Object]) -> datetime:
        """The time at which to judge a Lease or heartbeat of this kind."""
        return self.coverage(kind).stale_since or self.now

    def _listed(self, kind: type[Object], namespace: str | None) -> bool:
        coverage = self.coverage(kind)
        return coverage.state in _WHOLE or namespace in coverage.namespaces
