"""What a check can answer. The command line, the JSON and the pages all render these same values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from dashboard.diagnosis.job import Job
from dashboard.model.meta import Object
from dashboard.model.quantity import Amounts


class Outlook(StrEnum):
    STUCK = "stuck"
    UNKNOWN = "unknown"
    WAITING = "waiting"


class Blocker(Struct, frozen=True, gc=False):
    """A job that holds what another needs, or stands before it."""

    job: Job
    queue: str
    since: datetime | None
    holds: Amounts
    runs_nothing: bool
    protected_by: str = ""
    """Why it was not preempted, as a clause: `reclaimWithinCohort is Never`."""


@dataclass(frozen=True, slots=True)
class Blockers:
    """The largest few, and how many there are in all."""

    largest: tuple[Blocker, ...] = ()
    count: int = 0


class Need(Struct, frozen=True, gc=False):
    """What a job asks for against what it can get, in scheduler units."""

    resource: str
    where: str
    """As a noun phrase: `quota of flavor h100`, `the 6 eligible nodes`."""
    needed: int
    available: int


@dataclass(frozen=True, slots=True)
class FunnelStep:
    label: str
    """Follows the count: `match the selector`."""
    nodes: int


@dataclass(frozen=True, slots=True)
class Cause:
    code: str
    summary: str
    """One plain sentence with the numbers. Like all text here it is plain, and holds untrusted names."""
    facts: Mapping[str, str] = field(default_factory=dict)
    """Amounts are exact quantities."""
    blockers: Blockers = Blockers()
    outlook: Outlook | None = None
    """Only where the catalogue leaves it open. If that is None too, the outlook is that of the blockers."""
    root: str = ""
    """The ref of what is at fault, where many jobs can share it: a stopped queue, an exhausted quota."""
    notes: tuple[str, ...] = ()
    """Further sentences: why nothing was preempted, what was assumed, another way to gain room."""
    needs: tuple[Need, ...] = ()
    funnel: tuple[FunnelStep, ...] = ()
    final: bool = False
    """Later checks need the very object that is missing."""


@dataclass(frozen=True, slots=True)
class Unchecked:
    """A check that could not be made. It turns `unknown/should-fit` into `unknown/cannot-tell`."""

    reason: str
    """A clause with no full stop: `node fit needs Nodes, which were not read`."""
    kinds: tuple[type[Object], ...] = ()
    final: bool = False


Outcome = Cause | Unchecked

ACKNOWLEDGE = "queuelens/acknowledge"


@dataclass(frozen=True, slots=True)
class Finding:
    """A problem in the configuration. Its severity is in the catalogue."""

    code: str
    subject: Object
    summary: str
    evidence: tuple[str, ...] = ()
    fix: str = ""
    """For this object, with its numbers. Empty where the catalogue's usual fix says it all."""

    @property
    def ref(self) -> str:
        return self.subject.ref

    @property
    def acknowledged(self) -> bool:
        return self.code in map(str.strip, self.subject.annotations.get(ACKNOWLEDGE, "").split(","))
