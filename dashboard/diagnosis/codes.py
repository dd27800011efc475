"""The types of causes and findings. Each is a constant beside its check, with texts in Markdown (code spans only)."""

from dataclasses import dataclass
from enum import Flag, StrEnum, auto
from typing import Generic, TypeVar

from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.verdict import NO_BLOCKERS, Blockers, Cause, Finding, FunnelStep, Need, Outlook
from dashboard.model.meta import Object

F = TypeVar("F", bound=Facts)


class Stage(StrEnum):
    """The steps from submitted to running, in order."""

    SUBMITTED = "submitted"
    QUEUE = "queue"
    QUOTA = "quota"
    CHECKS = "checks"
    PODS = "pods"
    NODES = "nodes"
    ZONES = "zones"
    START = "start"


class Party(StrEnum):
    """Who has to act."""

    PLATFORM = "platform"
    TENANT = "tenant"


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTICE = "notice"


class Lesson(StrEnum):
    COHORT_QUOTA_ADDS = "cohort-quota-adds"
    LIMITS = "limits"
    NESTED_COHORTS = "nested-cohorts"
    RECLAIM = "reclaim"
    QUOTA_IS_NOT_HARDWARE = "quota-is-not-hardware"
    FRAGMENTATION = "fragmentation"
    NUMA_ZONE = "numa-zone"
    CLAIMED_DEVICES = "claimed-devices"
    AUTOSCALING = "autoscaling"
    RACKS = "racks"
    VOLCANO_SHARES = "volcano-shares"


class Trait(Flag):
    """What the replay, the fixes and the health of a scheduler need to know about a cause."""

    NONE = 0
    DELIBERATE = auto()
    """Someone chose this hold, so it raises no alert."""
    OUTAGE = auto()
    """The scheduler or its controller is not at work."""
    BEHIND_ANOTHER = auto()
    """The job only waits for its turn behind another pending job."""
    EVICTION_CURES = auto()
    """A scheduler that evicts other jobs can end it."""
    NODES_CURE = auto()
    """The job's requests alone say how many new nodes end it."""
    NO_WORKLOAD = auto()
    """Kueue makes no Workload for the job while it lasts."""
    NO_POD_GROUP = auto()
    """No controller makes the job's PodGroup while it lasts."""
    NO_PODS = auto()
    """The missing pods stay missing until their owner is changed."""
    NO_ENQUEUE = auto()
    """The job's PodGroup is not enqueued while it lasts."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Entry:
    """What the catalogue says of one code."""

    code: str
    title: str
    """A few plain words, for a heading or a table cell."""
    meaning: str
    detected: str
    fix: str
    limits: str
    lesson: Lesson | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class CauseType(Entry, Generic[F]):
    stage: Stage | None
    outlook: Outlook | None
    """None where the cause works it out, or where it is that of the jobs in the way."""
    party: Party
    facts: type[F]
    traits: Trait = Trait.NONE

    @property
    def advice(self) -> str:
        """`fix` without its marks for code. A job's fixes also hold a cluster's words, so they are plain text."""
        return self.fix.replace("`", "")

    def __call__(
        self,
        facts: F,
        summary: str,
        *,
        blockers: Blockers = NO_BLOCKERS,
        outlook: Outlook | None = None,
        root: str = "",
        notes: tuple[str, ...] = (),
        needs: tuple[Need, ...] = (),
        funnel: tuple[FunnelStep, ...] = (),
        final: bool = False,
    ) -> Cause[F]:
        return Cause(self, facts, summary, blockers, outlook or self.outlook, root, notes, needs, funnel, final)


@dataclass(frozen=True, kw_only=True, eq=False)
class FindingType(Entry):
    severity: Severity

    def __call__(self, subject: Object, summary: str, evidence: tuple[str, ...] = (), fix: str = "") -> Finding:
        return Finding(self, subject, summary, evidence, fix)
