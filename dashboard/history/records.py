"""What history holds. The Structs are stored as JSON, so add fields with defaults, and never rename one."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from msgspec import Struct

from dashboard.model.sentence import Mention, Sentence


class ChangeType(StrEnum):
    SUBMITTED = "submitted"
    ADMITTED = "admitted"
    STARTED = "started"
    EVICTED = "evicted"
    ENDED = "ended"
    CAUSE_CHANGED = "cause-changed"
    CREATED = "created"
    EDITED = "edited"
    DELETED = "deleted"


SETTING_CHANGES = (ChangeType.CREATED, ChangeType.EDITED, ChangeType.DELETED)
HEALTH = "health"
"""The `field` of the change that says that a scheduler went `down` or came `up`."""


class Span(NamedTuple):
    began: datetime
    ended: datetime


class Item(Struct, frozen=True, array_like=True):
    """A step into a list. The item is found again by its `key` field, since the list may have been reordered."""

    position: int
    key: str = ""
    value: Any = None


Path = tuple[str | Item, ...]


class Change(Struct, frozen=True, omit_defaults=True, gc=False):
    at: datetime
    type: ChangeType
    ref: str
    parts: tuple[str | Mention, ...]
    """Those of the summary."""
    queue: str = ""
    field: str = ""
    before: Any = None
    after: Any = None
    by: str = ""
    """A field manager, or the ref of the preempting job."""
    reason: str = ""
    gap: Span | None = None
    """The time that was not observed, if it happened within that."""
    alias: str = ""
    """The ref of the job's Workload or PodGroup, by which it is also found once it is gone."""
    resource: str = ""
    """The setting's kind, as kubectl names it."""
    path: Path = ()
    """Where `field` is in the object."""
    removed: Any = None
    """A deleted setting as it last was."""

    @property
    def summary(self) -> Sentence:
        return Sentence(*self.parts)

    @property
    def namespace(self) -> str:
        return split_ref(self.ref)[1]


@dataclass(frozen=True, slots=True)
class Selection:
    """Which changes or waits are asked for. None stands for any."""

    since: datetime | None = None
    until: datetime | None = None
    types: Collection[ChangeType] = ()
    namespaces: Collection[str] | None = None
    """The empty one is that of cluster-scoped objects."""
    queues: Collection[str] | None = None
    refs: Collection[str] | None = None


class ChangeOrder(StrEnum):
    """Changes that are equal in it come the newest first."""

    NEWEST = "-at"
    OLDEST = "at"
    TYPE = "type"
    TYPE_DESCENDING = "-type"
    OBJECT = "ref"
    OBJECT_DESCENDING = "-ref"


class Phase(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    IDLE = "idle"
    """It neither waits nor runs, as while its submitter keeps it suspended."""
    ENDED = "ended"


class Spell(Struct, frozen=True, gc=False):
    """One wait or one run of a job."""

    ref: str
    phase: Phase
    began: datetime
    ended: datetime | None
    outcome: str
    """`started` ends a wait that was served, and `finished` a run that ended by itself. It is empty while it lasts."""
    queue: str
    family: str
    """What runs of like jobs share. It is empty for a wait, and for a run whose start was not observed."""
    shape: str


class Counters(Struct, frozen=True):
    """Running totals, in resource-seconds. A key is a queue, a flavor and a resource, with tabs between them."""

    keys: list[str] = []
    used: list[float] = []
    borrowed: list[float] = []
    nominal: list[float] = []
    gone: dict[str, datetime] = {}
    """When each key that no longer has a quota lost it."""


class Sample(NamedTuple):
    at: datetime
    counters: Counters


class Moment(NamedTuple):
    at: datetime
    reason: str
    snapshot: bytes


@dataclass(slots=True)
class Batch:
    """What one transaction writes."""

    changes: list[Change] = field(default_factory=list)
    amended: list[Change] = field(default_factory=list)
    """Evictions that were logged before their preemptor was known."""
    spells: dict[tuple[str, Phase, datetime], Spell] = field(default_factory=dict)
    state: dict[str, bytes | None] = field(default_factory=dict)
    """What the next recorder compares with, by key. None drops a key."""
    samples: list[Sample] = field(default_factory=list)
    moments: list[Moment] = field(default_factory=list)
    observed: dict[datetime, datetime] = field(default_factory=dict)
    """The end of each observed span, by its beginning."""


def split_ref(ref: str) -> tuple[str, str, str]:
    """Returns the kind, the namespace, which may be empty, and the name."""
    kind, *rest = ref.split("/", 2)
    return kind, rest[0] if len(rest) > 1 else "", rest[-1]


def mention(ref: str) -> Mention:
    """Returns the words for an object in a summary: `team-a/train-7`, or `research` if it has no namespace."""
    return Mention(ref, ref.partition("/")[2])
