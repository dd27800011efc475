"""Tries the steps for a job's cause, replays each, and goes on with whatever cause is left."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from dashboard.diagnosis.diagnose import Verdict, outcomes
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.after_quota import NOT_RETRIED
from dashboard.diagnosis.verdict import Cause, Unchecked
from dashboard.model.sentence import say
from dashboard.model.words import listed
from dashboard.whatif.cache import cached
from dashboard.whatif.counterparts import counterpart
from dashboard.whatif.edit import Edit, EditError
from dashboard.whatif.fixes.fix import Fix, written_out
from dashboard.whatif.fixes.remedies import steps_for
from dashboard.whatif.fixes.step import Cost, FixCase, Step
from dashboard.whatif.outcome import Outcome, baseline, has_started, outcome_of
from dashboard.whatif.replay.successor import Successor

log = logging.getLogger(__name__)

MOST_CACHED = 512
MOST_FIXES = 4
LONGEST_CHAIN = 7
REPLAYS_PER_FIRST_STEP = 12
JOBS_REPLAYED = 100_000
"""A bound on the work for one job: the number of replays times the number of jobs in the cluster."""


def fixes_for(report: Report, job: Job) -> tuple[Fix, ...]:
    """Best first. A pending job has at least advice; any other has none."""
    verdict = report.verdict_of.get(job)
    return cached(report, "fixes", MOST_CACHED, job, lambda: _Search(report, verdict).fixes()) if verdict else ()


@dataclass(frozen=True, slots=True)
class _Trial:
    """It holds no Index, each of which takes over 10 MiB on a large cluster."""

    steps: tuple[Step, ...]
    started: tuple[Job, ...]
    evicted: tuple[Job, ...]
    races: tuple[Job, ...]
    starts: bool
    left: Cause | Unchecked | None
    """What still holds the job."""

    @property
    def rank(self) -> tuple[object, ...]:
        cost = max(*(step.cost for step in self.steps), Cost.SHRINK if self.evicted else Cost.MEND)
        return not self.starts, cost, len(self.topics), len(self.evicted), len(self.started)

    @property
    def topics(self) -> frozenset[str]:
        return frozenset(step.topic or step.summary for step in self.steps)


class _Search:
    def __init__(self, report: Report, verdict: Verdict) -> None:
        self.report = report
        self.verdict = verdict
        self.replays_left = max(JOBS_REPLAYED // max(len(report.index.jobs), 1), LONGEST_CHAIN + 1)
        self.allowance = 0

    def fixes(self) -> tuple[Fix, ...]:
        verdict = self.verdict
        case = FixCase(self.report.index, verdict.job, verdict.cause, self.report.snapshot)
        if due := self._due_to_start():
            return (due,)
        trials = []
        for step in self._steps(case):
            self.allowance = REPLAYS_PER_FIRST_STEP
            trials.append(self._pursue((step,), case))
        ranked = sorted(filter(None, trials), key=lambda trial: trial.rank)
        # A chain that has all of a better fix in it only adds harm.
        ranked = [t for t in ranked if not any(other.starts and other.topics < t.topics for other in ranked)]
        checked = [self._fix(trial) for trial in ranked if trial.starts]
        unproven = [] if checked else [self._fix(trial) for trial in ranked]
        fixes = {fix.summary: fix for fix in (*checked[:MOST_FIXES], *unproven[:2])}
        return tuple(fixes.values()) or (Fix(verdict.cause.type.fix),)

    def _due_to_start(self) -> Fix | None:
        """No change can be credited with a job that starts without one."""
        index = baseline(self.report).index
        job = counterpart(index, self.verdict.job)
        if job is None or not has_started(index, job):
            return None
        note = f"If it does not: {self.verdict.cause.type.fix}"
        return Fix("Wait: a replay of the cluster as it is starts this job.", notes=(note,))

    def _steps(self, case: FixCase, topic: str = "") -> Iterator[Step]:
        """For as long as there are replays left to try them."""
        steps = steps_for(case, topic)
        try:
            while self.replays_left > 0 and (step := next(steps, None)):
                if step.edit:
                    yield step
        except Exception:  # the catalogue's advice is better than no answer
            log.warning("Finding fixes for %r failed; please report this", case.job.ref, exc_info=True)

    def _pursue(self, steps: tuple[Step, ...], case: FixCase) -> _Trial | None:
        """The first chain that begins with `steps` and starts the job; failing that, these steps alone."""
        self.replays_left -= 1
        self.allowance -= 1
        try:
            outcome = outcome_of(self.report, sum((step.edit for step in steps), Edit()))
        except EditError:  # the step is to an object that only the replay made
            return None
        try:
            return self._go_on(steps, case, outcome)
        finally:
            outcome.index.release()

    def _go_on(self, steps: tuple[Step, ...], case: FixCase, outcome: Outcome) -> _Trial | None:
        job = counterpart(outcome.index, self.verdict.job)
        if job is None or outcome.index.progress[job] is Progress.ENDED:
            return None
        trial = _Trial(steps, outcome.starts, outcome.evicts, outcome.races, *self._result(steps, outcome, job))
        if not isinstance(trial.left, Cause):
            return trial
        if trial.left.summary == case.cause.summary and not outcome.starts + outcome.admits:
            return None  # the step did nothing for it
        held = FixCase(outcome.index, job, trial.left, self.report.snapshot)
        for step in self._steps(held, steps[-1].topic) if len(steps) < LONGEST_CHAIN else ():
            longer = self._pursue((*steps, step), held)
            if longer and (longer.starts or isinstance(longer.left, Unchecked)):
                return longer
            if self.allowance <= 0:
                break
        return trial

    def _result(self, steps: tuple[Step, ...], outcome: Outcome, job: Job) -> tuple[bool, Cause | Unchecked | None]:
        """Whether the steps start the job, and what still holds it."""
        if not has_started(outcome.index, job):
            return False, _first_outcome(outcome.index, job) or next(iter(outcome.unchecked), None)
        if self.verdict.job in outcome.races:
            return False, Unchecked("whether it starts may depend on the order in which Kueue acts")
        if doubt := next((step.doubt for step in steps if step.doubt), ""):
            return False, Unchecked(doubt)
        return self.verdict.job in outcome.starts, None

    def _fix(self, trial: _Trial) -> Fix:
        job = self.verdict.job
        fix = written_out(self.report.snapshot, trial.steps)
        others = [other for other in trial.started if other is not job]
        evicts = tuple(other for other in trial.evicted if other is not job)
        if fix.patches and trial.starts and not (others or evicts) and self._needs_a_controller(fix.edit):
            fix = replace(fix, patches=())
        return replace(
            fix,
            checked=trial.starts,
            starts=(job, *others) if trial.starts else tuple(others),
            evicts=evicts,
            notes=(*_caveats(trial), *fix.notes),
            shrinks=any(step.cost is Cost.SHRINK for step in trial.steps),
        )

    def _needs_a_controller(self, edit: Edit) -> bool:
        """Whether the patched objects still show a cause until a controller has acted, by creating pods, say."""
        index = Successor(self.report.index, edit.apply(self.report.snapshot), edit.targets)
        job = counterpart(index, self.verdict.job)
        left = _first_outcome(index, job) if job else None
        # That code means that every check passes. It only shows that no time goes by in a Snapshot.
        return isinstance(left, Cause) and left.type is not NOT_RETRIED


def _first_outcome(index: Index, job: Job) -> Cause | Unchecked | None:
    """Its cause if it has one."""
    unchecked = None
    for outcome in outcomes(index, job) if index.progress[job] is Progress.PENDING else ():
        if isinstance(outcome, Cause):
            return outcome
        unchecked = unchecked or outcome
    return unchecked


def _caveats(trial: _Trial) -> Sequence[str]:
    if trial.starts:
        names = listed([job.mention for job in trial.races])
        return (say("What becomes of ", names, " may depend on the order in which Kueue acts."),) if trial.races else ()
    if isinstance(trial.left, Cause):
        return (say("This alone does not start the job. ", trial.left.summary),)
    return (f"Not checked: {trial.left.reason}." if trial.left else "The replay could not show that the job starts.",)
