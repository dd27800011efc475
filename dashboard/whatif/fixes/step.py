"""One thing to do about one cause. A fix is a chain of these."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Generic, TypeVar, cast

from jsonpointer import resolve_pointer

from dashboard.diagnosis.diagnose import outcomes
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.linking import JOB_KINDS
from dashboard.diagnosis.verdict import Cause, F_co
from dashboard.model.codec import to_builtins
from dashboard.model.kueue import ClusterQueue, Cohort
from dashboard.model.meta import Object
from dashboard.model.quantity import parse_quantity
from dashboard.model.sentence import lowered, say
from dashboard.model.snapshot import Snapshot
from dashboard.model.volcano import VolcanoQueue
from dashboard.whatif.counterparts import counterpart
from dashboard.whatif.edit import NO_EDIT, Edit, Target
from dashboard.whatif.fixes.budget import Budget
from dashboard.whatif.replay.world import advanced, work_of

T = TypeVar("T", bound=Object)


class Cost(IntEnum):
    """From the small and reversible to the harmful."""

    MEND = 0
    """Puts right what is plainly a slip."""
    SETTING = 1
    """Changes one number or switch."""
    RESUBMIT = 2
    POLICY = 3
    """Changes the rules for other jobs too."""
    RECLAIM = 4
    """Takes back what is the queue's own. The borrowers that it evicts were only ever lent that room."""
    HARDWARE = 5
    SHRINK = 6
    END = 7


@dataclass(frozen=True, slots=True)
class Step:
    summary: str
    """In the imperative, with no full stop."""
    cost: Cost
    run: Edit = NO_EDIT
    """Printed as kubectl lines."""
    effect: Edit = NO_EDIT
    """What else the replay takes as done: by hand, by `commands`, or by the garbage collector."""
    commands: tuple[str, ...] = ()
    rewrite: tuple[Object, Object] | None = None
    """An object to resubmit, before and after."""
    notes: tuple[str, ...] = ()
    restarts: bool = False
    """It makes the job try afresh, so it is done after every other step."""
    follows: bool = False
    """It comes about by itself once every other step is done, a restart included."""
    doubt: str = ""
    """Why no replay can prove it, as a clause."""
    topic: str = ""
    """A later step on the same topic goes further, and its summary stands for both."""
    by_hand: str = ""
    """The part that its commands leave out, in the imperative. Without any command, that is the whole step."""
    waiting: str = ""
    """For a step that ends jobs which will end by themselves: the summary of waiting for that."""
    tells_of: frozenset[str] = frozenset()
    """The namespaces, other than the job's, whose objects it copies or describes. Only their tenants are shown it."""

    @property
    def edit(self) -> Edit:
        return self.run + self.effect

    @property
    def changes_a_job(self) -> bool:
        """As against a queue, a node or a setting. The DaemonSet pods of a new node are no job."""
        return self.cost is not Cost.HARDWARE and any(issubclass(each.kind, JOB_KINDS) for each in self.edit.targets)

    @property
    def uncovered(self) -> str:
        """What is left to do once its commands have been run."""
        return self.by_hand if self.run or self.commands else self.summary

    def on_behalf_of(self, job: Job) -> "Step":
        start = say("For ", job.mention, ", which is in its way, ")
        waiting = self.waiting and say(start, lowered(self.waiting))
        # Any other step says what that job asks for or names, as in `add a node with the label pool=a100`.
        only_amounts = (
            self.cost is Cost.END
            or (self.cost is Cost.HARDWARE and not self.doubt)
            or (self.edit and all(each.kind in (ClusterQueue, Cohort, VolcanoQueue) for each in self.edit.targets))
        )
        tells_of = self.tells_of if only_amounts else self.tells_of | {job.namespace}
        return replace(self, summary=say(start, lowered(self.summary)), waiting=waiting, tells_of=tells_of)


Preference = Callable[[Step], bool]
"""Says which steps to try before all others."""


@dataclass(frozen=True, slots=True)
class FixCase(Generic[F_co]):
    """A job and its cause, once the earlier steps of the chain have been replayed."""

    index: Index
    job: Job
    cause: Cause[F_co]
    origin: Snapshot
    """The cluster as it is, before any step."""
    budget: Budget

    @property
    def snapshot(self) -> Snapshot:
        return self.index.snapshot

    @property
    def resource(self) -> str:
        return self.cause.facts.resource

    @property
    def facts(self) -> F_co:
        return self.cause.facts

    def is_cleared_by(self, edit: Edit) -> bool:
        """A quick look at this one cause, for sizing a step. Only a replay shows that the job starts."""
        index = advanced(self.index, edit)
        self.budget.spend(2 * work_of(self.index, index))
        job = counterpart(index, self.job)
        causes = (found.type for found in outcomes(index, job) if isinstance(found, Cause)) if job else ()
        cleared = self.cause.type not in causes
        index.release()
        return cleared

    def least(self, low: int, high: int, edit_for: Callable[[int], Edit]) -> int:
        """The smallest size that clears the cause; `high` if no smaller one does."""
        return low + bisect_left(range(low, high), True, key=lambda size: self.is_cleared_by(edit_for(size)))

    def written(self, obj: Object, path: str) -> int | None:
        """The amount of its resource at this JSON pointer, before any step."""
        value = resolve_pointer(to_builtins(self.original(obj)), path, None)
        return None if value is None else parse_quantity(value).units(self.resource)

    def original(self, obj: T) -> T:
        return cast("T", Target.of(obj).find(self.origin) or obj)
