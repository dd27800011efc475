"""Tries the steps for a job's cause, replays each, and goes on with whatever cause is left."""

import logging
from collections.abc import Iterator, Sequence

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Cause, Unchecked
from dashboard.whatif.counterparts import counterpart
from dashboard.whatif.edit import Edit, EditError
from dashboard.whatif.fixes.budget import Budget
from dashboard.whatif.fixes.remedies import steps_for
from dashboard.whatif.fixes.step import Cost, FixCase, Preference, Step
from dashboard.whatif.fixes.trial import Trial, first_outcome
from dashboard.whatif.outcome import Outcome, baseline, has_started, outcome_of
from dashboard.whatif.replay.world import World

log = logging.getLogger(__name__)

LONGEST_CHAIN = 7
REPLAYS_PER_FIRST_STEP = 12
LEAST_WORK = 36_000
WORK_PER_JOB = 16
"""Of the cluster, pending or not. So a search grows with the cluster, and no faster."""


def work_for_one_job(report: Report) -> int:
    return max(LEAST_WORK, WORK_PER_JOB * len(report.index.jobs))


def settled(report: Report) -> World:
    """The baseline, as far as a search can afford it. Every later replay has to repeat what happens in it."""
    return baseline(report, work_for_one_job(report) * 0.75)


class Chains:
    """The search for steps that start a job and, if it has `peers`, all of those as well."""

    def __init__(self, report: Report, verdict: Verdict, budget: Budget, peers: Sequence[Job] = ()) -> None:
        self._report, self._budget = report, budget
        self._jobs = (verdict.job, *peers)
        self._case = FixCase(report.index, verdict.job, verdict.cause, report.snapshot, budget)
        self._allowance = 0
        self._kept_back = 0.0
        """The work that the present chain has to leave, so that one that leads nowhere does not end the search."""
        self.is_cut_short = False
        """The budget ran out, so steps may have been left untried."""

    def trials(self, first: Preference = lambda _: False) -> Iterator[Trial]:
        """One for each first step that does something, the least costly first.

        Only the search for the first proof grows with the cluster. The alternatives to it get the least work.
        """
        has_nodes = has_proof = False
        for step in self._steps(self._case, first):
            if not (has_nodes and step.cost is Cost.HARDWARE):  # one place for new nodes is enough
                self._allowance, self._kept_back = REPLAYS_PER_FIRST_STEP, self._budget.work / 3
                if trial := self._pursue((step,), self._case):
                    has_nodes |= trial.works and step.cost is Cost.HARDWARE
                    if trial.is_proof and not has_proof:
                        has_proof, self._budget = True, self._budget.part(LEAST_WORK)
                    yield trial
            if self._budget.is_spent:
                self.is_cut_short = True
                return

    def least_costly_step(self) -> Step | None:
        return next(self._steps(self._case, lambda _: False), None)

    def _steps(self, case: FixCase, first: Preference) -> Iterator[Step]:
        """With peers, only those that change no job, since the fault lies in what they share."""
        try:
            for step in steps_for(case, first):
                if step.edit and not (self._jobs[1:] and step.changes_a_job):
                    yield step
        except Exception:  # the catalogue's advice is better than no answer
            log.warning("Finding fixes for %r failed; please report this", case.job.ref, exc_info=True)

    def _pursue(self, steps: tuple[Step, ...], case: FixCase) -> Trial | None:
        """The first chain that begins with `steps` and starts the job; failing that, these steps alone."""
        self._allowance -= 1
        try:
            edit = sum((step.edit for step in steps), Edit())
            outcome = outcome_of(self._report, edit, settled(self._report), self._budget.work)
        except EditError:  # the step is to an object that only the replay made
            return None
        self._budget.spend(max(outcome.work, self._budget.work if outcome.is_cut_short else 0))
        self.is_cut_short |= outcome.is_cut_short
        try:
            return None if outcome.refusals or outcome.is_cut_short else self._go_on(steps, case, outcome)
        finally:
            outcome.index.release()

    def _can_afford_more(self) -> bool:
        can = not self._budget.is_spent and self._budget.work >= self._kept_back
        self.is_cut_short |= not can
        return can

    def _go_on(self, steps: tuple[Step, ...], case: FixCase, outcome: Outcome) -> Trial | None:
        index = outcome.index
        jobs = list(filter(None, (counterpart(index, job) for job in self._jobs)))
        if len(jobs) < len(self._jobs) or any(index.progress[job] is Progress.ENDED for job in jobs):
            return None
        job = next((job for job in jobs if not has_started(index, job)), None)
        left = (first_outcome(index, job) or next(iter(outcome.unchecked), None)) if job else None
        works = job is None and self._jobs[0] in outcome.starts
        trial = Trial(steps, outcome.starts, outcome.evicts, outcome.lost, outcome.races, works, left)
        if job is None or not isinstance(left, Cause):
            return trial
        if left.summary == case.cause.summary and not outcome.starts + outcome.admits:
            return None  # the step did nothing for it
        if len(steps) < LONGEST_CHAIN and self._can_afford_more():
            held = FixCase(index, job, left, self._report.snapshot, self._budget)
            # Those on the same topic come first, so that a chain mends one thing in one way.
            for step in self._steps(held, lambda step: bool(step.topic) and step.topic == steps[-1].topic):
                longer = self._pursue((*steps, step), held)
                if longer and (longer.works or isinstance(longer.left, Unchecked)):
                    return longer
                if self._allowance <= 0 or not self._can_afford_more():
                    break
        return trial
