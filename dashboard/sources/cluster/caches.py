"""The cached objects of each list and watch, and what their states add up to for a kind and for the feed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from dashboard.model.core import ConfigMap
from dashboard.model.kinds import resource_name
from dashboard.model.snapshot import Coverage, Key, State
from dashboard.model.words import listed
from dashboard.sources.cluster.kubeconfig import Context
from dashboard.sources.cluster.listing import Entry
from dashboard.sources.cluster.targets import Target


@dataclass(eq=False, slots=True)
class Cache:
    target: Target
    state: State = State.LOADING
    entries: dict[Key, Entry] = field(default_factory=dict)
    heard: datetime | None = None
    """When the entries were last known to be current."""
    failing_since: datetime | None = None
    problem: str = ""
    loaded: int = 0
    """How far its first list has come."""


def coverage_of(caches: Sequence[Cache]) -> Coverage:
    """Of one kind, from all its caches."""
    read = [cache for cache in caches if cache.state is State.READ]
    unread = [cache for cache in caches if cache.state is not State.READ]
    stale_since = min((cache.heard for cache in read if cache.failing_since and cache.heard), default=None)
    if not caches:
        return Coverage(State.NOT_INSTALLED)
    if not unread:
        return Coverage(State.READ, stale_since=stale_since)
    if any(cache.state is State.LOADING for cache in unread):
        return Coverage(State.LOADING)
    if not read:
        return Coverage(unread[0].state, note=_why_unread(unread[0]))
    namespaces = frozenset(cache.target.namespace for cache in read) - {cache.target.namespace for cache in unread}
    if caches[0].target.kind is ConfigMap:
        note = " ".join(dict.fromkeys(map(_why_unread, unread)))
    else:
        note = f"This account may list {resource_name(caches[0].target.kind)} only in {listed(sorted(namespaces))}."
    return Coverage(State.PARTIAL, namespaces, note, stale_since)


def problems_of(caches: Iterable[tuple[Cache, str]]) -> list[str]:
    """One entry for each distinct fault, however many kinds it strikes."""
    kinds: dict[str, set[str]] = defaultdict(set)
    for cache, problem in caches:
        kinds[problem].add(resource_name(cache.target.kind))
    return [f"{problem} This affects {listed(sorted(names))}." for problem, names in kinds.items()]


def progress_of(caches: Sequence[Cache]) -> str:
    loading = dict.fromkeys(cache.target.kind.PLURAL for cache in caches if cache.state is State.LOADING)
    count = sum(cache.loaded for cache in caches)
    return f"Reading {listed(list(loading))} ({count:,} objects so far)" if loading else ""


def why_nothing_was_read(caches: Sequence[Cache], context: Context) -> str:
    """Empty if something was, or still may be."""
    if not caches or any(cache.state in (State.READ, State.LOADING) for cache in caches):
        return ""
    tried = sorted({cache.target.namespace for cache in caches if not cache.target.name} - {""})
    return next((cache.problem for cache in caches if cache.problem), "") or (
        f"This account may list nothing that queuelens reads, neither cluster-wide nor in {listed(tried)}. "
        f"Name your namespace with `-n`, or run `{context.queuelens('doctor')}` for the rights to ask for."
    )


def _why_unread(cache: Cache) -> str:
    return f"This account may not list {cache.target}." if cache.state is State.FORBIDDEN else cache.problem
