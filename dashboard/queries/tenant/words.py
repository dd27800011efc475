"""Which words in plain text belong to other tenants. This is what catches a name that was not kept as a Mention."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import Protocol

from dashboard.diagnosis.catalogue import ENTRIES
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.report import Report
from dashboard.model.codec import to_builtins
from dashboard.model.core import Event, Namespace, PersistentVolume
from dashboard.model.kinds import KINDS
from dashboard.model.kueue import ClusterQueue
from dashboard.model.meta import Object
from dashboard.model.pod import DEFAULT_SCHEDULER
from dashboard.queries.glossary import TERMS
from dashboard.queries.scope import Scope
from dashboard.whatif.cache import cached

WORD = re.compile(r"\w(?:[\w./-]*\w)?")
"""A name, a label, or several of them with slashes in between."""

_UID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_FIGURE = re.compile(r"[\d.]+(?:[a-zA-Z]i?)?")
_MAY_NAME_OTHERS = ("message", "note", "namespaces", "namespaceSelector")
_MOST_CACHED = 256


class Logged(Protocol):
    """A History."""

    def namespaces(self) -> set[str]: ...


class Words(Protocol):
    def is_others_namespace(self, word: str) -> bool: ...

    def is_others(self, word: str) -> bool: ...

    def is_known(self, word: str) -> bool:
        """Whether the tenant can have it from elsewhere: from queuelens, its own objects or cluster-scoped ones."""


def words_for(subject: Report | Logged, scope: Scope) -> Words:
    if isinstance(subject, Report):
        return cached(subject, "tenant words", _MOST_CACHED, scope.namespaces, lambda: _InCluster(subject.index, scope))
    return _InHistory(subject, scope)


class _InCluster:
    """Each set is made when a word first gets as far as it. The dearest come last, and few words reach them."""

    def __init__(self, index: Index, scope: Scope) -> None:
        self._index, self._own = index, scope.namespaces or frozenset()

    def is_others_namespace(self, word: str) -> bool:
        return word in _namespaces(self._index) and word not in self._own

    def is_others(self, word: str) -> bool:
        named = self.is_others_namespace(word) or word in _names_and_labels(self._index) or _UID.fullmatch(word)
        return bool(named) and not self.is_known(word)

    def is_known(self, word: str) -> bool:
        return (
            _is_ordinary(word)
            or word in self._own_names
            or word in _cluster_wide(self._index)
            or word in self._own_words
        )

    @cached_property
    def _own_objects(self) -> list[Object]:
        snapshot = self._index.snapshot
        kinds = (kind for kind in KINDS if kind.NAMESPACED and kind is not Event)
        own: list[Object] = [
            obj for kind in kinds for name in self._own for obj in self._index.in_namespace(kind, name)
        ]
        return own + [namespace for name in self._own if (namespace := snapshot.get(Namespace, name))]

    @cached_property
    def _own_names(self) -> set[str]:
        return {*self._own, *(obj.name for obj in self._own_objects)}

    @cached_property
    def _own_words(self) -> set[str]:
        return words_in(text for obj in self._own_objects for text in _texts(to_builtins(obj)))


class _InHistory:
    """History knows the namespaces alone. Its sentences keep their Mentions, and it stores no labels of jobs."""

    def __init__(self, history: Logged, scope: Scope) -> None:
        self._history, self._own = history, scope.namespaces or frozenset()

    def is_others_namespace(self, word: str) -> bool:
        return word not in self._own and word in self._namespaces

    def is_others(self, word: str) -> bool:
        return bool(_UID.fullmatch(word))

    def is_known(self, word: str) -> bool:
        return _is_ordinary(word) or word in self._own

    @cached_property
    def _namespaces(self) -> set[str]:
        return self._history.namespaces()


def words_in(texts: Iterable[str]) -> set[str]:
    """Each word, and each part between its slashes."""
    whole = {word for text in set(texts) for word in WORD.findall(text)}
    return whole.union(*(word.split("/") for word in whole if "/" in word))


def _is_ordinary(word: str) -> bool:
    return word.lower() in _ordinary() or bool(_FIGURE.fullmatch(word))


@cache
def _ordinary() -> set[str]:
    """The words that queuelens says of any cluster. A job that is called `quota` must not cut that out of sentences."""
    entries = (text for e in ENTRIES.values() for text in (e.code, e.title, e.meaning, e.detected, e.fix, e.limits))
    kinds = (text for kind in KINDS for text in (kind.KIND, kind.PLURAL, kind.GROUP))
    return words_in(map(str.lower, (*entries, *kinds, *TERMS, *TERMS.values())))


@per_index
def _namespaces(index: Index) -> set[str]:
    snapshot = index.snapshot
    named = {name for kind in KINDS if kind.NAMESPACED for name in snapshot.by_namespace(kind)}
    return named.union((each.name for each in snapshot.all(Namespace)), (bad.namespace for bad in snapshot.malformed))


@per_index
def _names_and_labels(index: Index) -> set[str]:
    """Those of every tenant. A label's key counts unless it has a prefix, as those of tools and schedulers do."""
    snapshot = index.snapshot
    found = {bad.name for bad in snapshot.malformed if bad.namespace}
    for kind in KINDS:
        if (kind.NAMESPACED and kind is not Event) or kind is Namespace:
            for obj in snapshot.all(kind):
                meta = obj.metadata
                found.update((meta.name, meta.uid), meta.labels, meta.labels.values())
    for queue in snapshot.all(ClusterQueue):
        if selector := queue.spec.namespace_selector:
            found.update(selector.match_labels.values(), *(each.values for each in selector.match_expressions))
    return found


@per_index
def _cluster_wide(index: Index) -> set[str]:
    """Queues, flavors and nodes are everyone's to see, also where one has the name of a team's namespace."""
    snapshot = index.snapshot
    kinds = (kind for kind in KINDS if not kind.NAMESPACED and kind not in (Namespace, PersistentVolume))
    texts = (text for kind in kinds for obj in snapshot.all(kind) for text in _texts(to_builtins(obj)))
    schedulers = (name for scheduler in index.schedulers for name in scheduler.installed(index))
    return words_in(
        (*texts, *schedulers, DEFAULT_SCHEDULER, snapshot.source.name, snapshot.source.kubeconfig, snapshot.cluster_uid)
    )


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from value
        for key, inner in value.items():
            if key not in _MAY_NAME_OTHERS:
                yield from _texts(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner)
