"""Whether one diagnosis of a job is better than another, and by how much."""

from collections.abc import Sequence
from enum import IntEnum

from dashboard.diagnosis.codes import Stage, Trait
from dashboard.diagnosis.facts import PodsFit, Shortage
from dashboard.diagnosis.verdict import Cause, Outlook

_STAGES = [*Stage, None]


class Gain(IntEnum):
    NONE = 0
    SMALLER_SHORTAGE = 1
    CAUSE_GONE = 2
    """Another is left, and the outlook is the same."""
    NO_LONGER_STUCK = 3
    NO_CAUSE_LEFT = 4


def gain(actual: Sequence[Cause], otherwise: Sequence[Cause]) -> Gain:
    """Each is a job's causes in its scheduler's order. A cause that is merely hidden behind a new one is no gain."""
    if not actual:
        return Gain.NONE
    if not otherwise:
        return Gain.NO_CAUSE_LEFT
    was = {cause.type: cause for cause in actual}
    new = [cause for cause in otherwise if cause.type not in was]
    gone = [cause for cause in actual if all(cause.type is not other.type for other in otherwise)]
    if any(cause.has(Trait.OUTAGE) for cause in gone) and not any(c.has(Trait.OUTAGE) or c.final for c in new):
        return Gain.NO_LONGER_STUCK  # what shows in its place is the work that the scheduler has left undone
    first_gone = min(map(_stage, gone or actual))
    if any(_stage(cause) < first_gone or (cause.final and _stage(cause) == first_gone) for cause in new):
        return Gain.NONE
    if is_stuck(actual) != is_stuck(otherwise):
        return Gain.NO_LONGER_STUCK if is_stuck(actual) else Gain.NONE
    if gone and all(_stage(cause) > first_gone for cause in new):
        return Gain.CAUSE_GONE
    return Gain.SMALLER_SHORTAGE if _lacks_less(actual[0], otherwise[0]) else Gain.NONE


def _stage(cause: Cause) -> int:
    return _STAGES.index(cause.type.stage)


def is_stuck(causes: Sequence[Cause]) -> bool:
    return any(cause.outlook is Outlook.STUCK for cause in causes)


def _lacks_less(actual: Cause, otherwise: Cause) -> bool:
    before, after = actual.facts, otherwise.facts
    if _stage(actual) != _stage(otherwise):
        return False
    if isinstance(before, Shortage) and isinstance(after, Shortage) and before.resource == after.resource:
        return before.short_by is not None and after.short_by is not None and after.short_by < before.short_by
    if isinstance(before, PodsFit) and isinstance(after, PodsFit):
        return before.pods_fit is not None and after.pods_fit is not None and after.pods_fit > before.pods_fit
    return False
