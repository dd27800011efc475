"""What is known of each target, and what that adds up to for its kind and for the feed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from dashboard.model.core import ConfigMap
from dashboard.model.kinds import resource_name
from dashboard.model.snapshot import Coverage, Key, State
from dashboard.model.words import listed
from dashboard.sources.cluster.listing import Entry
from dashboard.sources.cluster.targets import Target


@dataclass(eq=False, slots=True)
class Part:
    target: Target
    state: State = State.LOADING
    entries: dict[Key, Entry] = field(default_factory=dict)
    heard: datetime | None = None
    """When the entries were last known to be current."""
    failing_since: datetime | None = None
    problem: str = ""
    loaded: int = 0
    """How far its first list has come."""


def coverage_of(parts: Sequence[Part]) -> Coverage:
    """Of one kind, from all its parts."""
    read = [part for part in parts if part.state is State.READ]
    unread = [part for part in parts if part.state is not State.READ]
    stale_since = min((part.heard for part in read if part.failing_since and part.heard), default=None)
    if not parts:
        return Coverage(State.NOT_INSTALLED)
    if not unread:
        return Coverage(State.READ, stale_since=stale_since)
    if any(part.state is State.LOADING for part in unread):
        return Coverage(State.LOADING)
    if not read:
        return Coverage(unread[0].state, note=_why_unread(unread[0]))
    namespaces = frozenset(part.target.namespace for part in read) - {part.target.namespace for part in unread}
    if parts[0].target.kind is ConfigMap:
        note = " ".join(dict.fromkeys(map(_why_unread, unread)))
    else:
        note = f"This account may list {resource_name(parts[0].target.kind)} only in {listed(sorted(namespaces))}."
    return Coverage(State.PARTIAL, namespaces, note, stale_since)


def problems_of(parts: Iterable[tuple[Part, str]]) -> list[str]:
    """One entry for each distinct fault, however many kinds it strikes."""
    kinds: dict[str, set[str]] = defaultdict(set)
    for part, problem in parts:
        kinds[problem].add(resource_name(part.target.kind))
    return [f"{problem} This affects {listed(sorted(names))}." for problem, names in kinds.items()]


def progress_of(parts: Sequence[Part]) -> str:
    loading = dict.fromkeys(part.target.kind.PLURAL for part in parts if part.state is State.LOADING)
    count = sum(part.loaded for part in parts)
    return f"Reading {listed(list(loading))} ({count:,} objects so far)" if loading else ""


def why_nothing_was_read(parts: Sequence[Part]) -> str:
    """Empty if something was, or still may be."""
    if not parts or any(part.state in (State.READ, State.LOADING) for part in parts):
        return ""
    tried = sorted({part.target.namespace for part in parts if not part.target.name} - {""})
    return next((part.problem for part in parts if part.problem), "") or (
        f"This account may list nothing that queuelens reads, neither cluster-wide nor in {listed(tried)}. "
        "Name your namespace with `-n`, or run `queuelens doctor` for the rights to ask for."
    )


def _why_unread(part: Part) -> str:
    return f"This account may not list {part.target}." if part.state is State.FORBIDDEN else part.problem
