"""What a check can answer. The command line, the JSON and the pages all render these same values."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Generic

from msgspec import Struct
from typing_extensions import TypeVar

from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.job import Job
from dashboard.model.meta import Object
from dashboard.model.quantity import Amounts

if TYPE_CHECKING:
    from dashboard.diagnosis.codes import CauseType, FindingType, Trait

F_co = TypeVar("F_co", bound=Facts, covariant=True, default=Facts)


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


NO_BLOCKERS = Blockers()


class Need(Struct, frozen=True, gc=False):
    """What a job asks for against what it can get, in scheduler units."""

    resource: str
    where: str
    """As a noun phrase: `quota of flavor h100`, `the 6 eligible nodes`."""
    needed: int
    available: int


class FunnelStep(Struct, frozen=True):
    label: str
    """Follows the count: `match the selector`."""
    nodes: int


@dataclass(frozen=True, slots=True)
class Cause(Generic[F_co]):
    """Made by calling a CauseType."""

    type: "CauseType[Any]"
    facts: F_co
    summary: str
    """One sentence with the numbers. It holds untrusted names, and keeps those of other objects as Mentions."""
    blockers: Blockers = NO_BLOCKERS
    outlook: Outlook | None = None
    """None where it is that of the blockers."""
    root: str = ""
    """The ref of what is at fault, where many jobs can share it: a stopped queue, an exhausted quota."""
    notes: tuple[str, ...] = ()
    """Further sentences: why nothing was preempted, what was assumed, another way to gain room."""
    needs: tuple[Need, ...] = ()
    funnel: tuple[FunnelStep, ...] = ()
    final: bool = False
    """Later checks need the very object that is missing."""

    @property
    def code(self) -> str:
        return self.type.code

    def has(self, trait: "Trait") -> bool:
        return trait in self.type.traits


class Unchecked(Struct, frozen=True):
    """A check that could not be made. It turns `unknown/should-fit` into `unknown/cannot-tell`."""

    reason: str
    """A clause with no full stop: `node fit needs Nodes, which were not read`."""
    kinds: tuple[type[Object], ...] = ()
    final: bool = False


Outcome = Cause | Unchecked


class Evidence(Struct, frozen=True):
    """Something in the cluster that speaks against a stuck cause."""

    clause: str
    """With no full stop: `Kueue has admitted the equal job ml/train`."""
    disproves: bool
    """The cause may not hold at all. Otherwise it holds now, but may end by itself."""


ACKNOWLEDGE = "queuelens/acknowledge"


class Finding(Struct, frozen=True):
    """A problem in the configuration. Made by calling a FindingType."""

    type: "FindingType"
    subject: Object
    summary: str
    evidence: tuple[str, ...] = ()
    fix: str = ""
    """For this object, with its numbers. Empty where the catalogue's usual fix says it all."""

    @property
    def code(self) -> str:
        return self.type.code

    @property
    def ref(self) -> str:
        return self.subject.ref

    @property
    def acknowledged(self) -> bool:
        return self.code in map(str.strip, self.subject.annotations.get(ACKNOWLEDGE, "").split(","))
