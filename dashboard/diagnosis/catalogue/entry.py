"""The shape of a catalogue entry. Its texts are ours, and are Markdown with code spans only."""

from dataclasses import dataclass
from enum import StrEnum

from dashboard.diagnosis.verdict import Outlook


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
    VOLCANO_SHARES = "volcano-shares"


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    code: str
    title: str
    """A few plain words, for a heading or a table cell."""
    meaning: str
    detected: str
    fix: str
    limits: str
    lesson: Lesson | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class CauseEntry(Entry):
    stage: Stage | None
    outlook: Outlook | None
    """None where the cause works it out, or where it is that of the jobs in the way."""
    party: Party
    deliberate: bool = False
    """Someone chose this hold, so it raises no alert."""


@dataclass(frozen=True, slots=True, kw_only=True)
class FindingEntry(Entry):
    severity: Severity
