"""Each pending job's start, from the declared limits alone or, failing that, from the runs of like jobs."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from msgspec import Struct

from dashboard.diagnosis.diagnose import outcomes
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.autoscalers.causes import SCALING_UP
from dashboard.diagnosis.nodefit.autoscalers.checks import prospects_of
from dashboard.diagnosis.nodefit.autoscalers.pools import pools
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.case import case_of
from dashboard.diagnosis.verdict import Cause, Outlook, Unchecked
from dashboard.whatif.counterparts import counterpart
from dashboard.whatif.forecast.limits import Bound, Limit, declared_limits, guesses, leaving

if TYPE_CHECKING:
    from dashboard.whatif.forecast.run import End, Run

WORK_FOR_ALL, WORK_FOR_ONE = 30_000, 300_000
"""In the unit of `World.work`. A list of jobs must come at once, and one job's answer may take a few seconds."""
_WORK_PER_DIAGNOSIS = 30
_LEAST_WORK_PER_JOB = 5
"""With less for each job in the cluster, a run would not get past the first few ends."""


class ByLimits(Struct, frozen=True):
    at: datetime
    after: "End | None"
    """The end that lets it in. None where it waits for none."""


class Roughly(Struct, frozen=True):
    """By the limits too, but in a stride that took many ends together."""

    earliest: datetime
    latest: datetime


class Guessed(Struct, frozen=True):
    at: datetime
    earliest: datetime
    latest: datetime | None
    """None where the slow run did not get as far as its start."""
    like: tuple[Job, ...]
    """The jobs whose guessed ends it depends on."""
    runs: int


class OnPresentNodes(Struct, frozen=True):
    """It waits for room until then, unless an autoscaler adds nodes first."""

    at: datetime
    is_guess: bool


class Expires(Struct, frozen=True):
    """It reaches a limit of its own while it still waits."""

    end: "End"


class OutOfReach(Struct, frozen=True):
    """The work ran out."""

    sure_until: datetime


class Held(Struct, frozen=True):
    """What is still in its way once all has ended that is known to."""

    by: Cause | Unchecked | None
    gets_quota: datetime | None = None


Prospect = ByLimits | Roughly | Guessed | OnPresentNodes | Expires | OutOfReach | Held


class Forecast:
    """All the jobs share its runs. Where no holder has a limit or a history, it makes none."""

    def __init__(self, report: Report, wanted: Collection[Job], runs: Mapping[Job, Sequence[timedelta]]) -> None:
        """`runs` are the sorted lengths of earlier runs, for jobs that declare no limit."""
        self.report, index = report, report.index
        self.limits = declared_limits(index)
        self._runs = runs
        self._guesses = {job: found for job in runs if (found := guesses(index, job, runs[job]))[0]}
        self._roots: dict[Job, object] = {}
        self._work = WORK_FOR_ONE if len(wanted) == 1 else WORK_FOR_ALL
        self._by_limits: Run | None = None
        self._by_guesses: list[Run] = []
        """With short, usual and long runs."""
        can_tell = self._can_tell(wanted)
        self._is_too_large = can_tell and _LEAST_WORK_PER_JOB * len(index.jobs) > self._work
        if self._is_too_large or not can_tell:
            return
        from dashboard.whatif.forecast import run  # it loads the replay, which most answers do not need

        known: dict[Job, Sequence[Limit]] = dict(self.limits)
        known |= {job: (*known.get(job, ()), limit) for job in index.progress if (limit := leaving(index, job))}
        is_declared = any(limit.since for limits in known.values() for limit in limits) or not self._guesses
        cases = [{job: found[case : case + 1] for job, (_, found) in self._guesses.items()} for case in range(3)]
        cases = [] if not self._guesses else cases[:1] if cases[0] == cases[2] else cases
        share = self._work / (len(cases) + is_declared)
        self._by_limits = run.Run(report, known, wanted, share) if is_declared else None
        self._by_guesses = [run.Run(report, {**known, **case}, wanted, share) for case in cases]

    @property
    def has_guesses(self) -> bool:
        return bool(self._by_guesses)

    def has_an_end(self, job: Job) -> bool:
        """Whether it has a limit, or a guess in place of one, running or not."""
        return job in self.limits or job in self._guesses

    def has_outrun(self, job: Job) -> bool:
        """Whether it has run for longer than any like job did."""
        return job in self._runs and job not in self._guesses

    def prospect(self, job: Job) -> Prospect:
        usual = self._by_guesses[len(self._by_guesses) // 2] if self._by_guesses else self._by_limits
        if usual is None:
            held = Held(self.report.verdict_of[job].cause)
            return self._out_of_reach(job, self.report.snapshot.now) if self._is_too_large else held
        if start := usual.starts.get(job):
            before = [end for end in list(usual.ends.values())[: start.ends] if self._bears_on(usual, end, job)]
            like = tuple(end.job for end in before if end.bound is Bound.GUESS)
            sure = self._by_limits and self._by_limits.starts.get(job)
            times = [run.starts[job].at for run in self._by_guesses if job in run.starts]
            agreed = len(times) == len(self._by_guesses) and set(times) <= {start.at}
            by_limits = agreed and (not like or (sure and sure.at == start.at))
            if self._may_get_nodes_before(usual, job, start.at):
                return OnPresentNodes(start.at, is_guess=not by_limits)
            if by_limits and start.after < start.at:
                return Roughly(start.after, start.at)
            if by_limits:
                before += (end for end in usual.emptied if self._bears_on(usual, end, job))
                return ByLimits(start.at, next((end for end in reversed(before) if end.at == start.at), None))
            like = like or tuple(end.job for end in usual.ends.values() if end.bound is Bound.GUESS)
            latest = max(times) if len(times) == len(self._by_guesses) else None
            earliest = min(run.starts[job].after for run in self._by_guesses if job in run.starts)
            return Guessed(start.at, earliest, latest, like, self._count_runs(like or self._guesses))
        if self._has_nodes_coming(job):
            return Held(self.report.verdict_of[job].cause)
        if (end := usual.ends.get(job)) and end.bound is not Bound.GUESS:
            return Expires(end)
        if usual.sure_until:
            return self._out_of_reach(job, usual.sure_until)
        return self._held(usual, job)

    def _may_get_nodes_before(self, run: "Run", job: Job, start: datetime) -> bool:
        """The run launches no nodes. That matters only to a job which waits in it for room, and not just for quota."""
        index = self.report.index
        if start <= run.got_quota.get(job, index.snapshot.now):
            return False
        shapes = prospects_of(index, job) if pools(index) else ()
        return self._has_nodes_coming(job) or any(shape.with_room for shape in shapes)

    def _has_nodes_coming(self, job: Job) -> bool:
        verdict = self.report.verdict_of[job]
        return any(cause.type is SCALING_UP for cause in (verdict.cause, *verdict.also))

    def _out_of_reach(self, job: Job, sure_until: datetime) -> Prospect:
        """More work would not help a job whose few holders all have no end."""
        cause = self.report.verdict_of[job].cause
        endless = [each for each in cause.blockers.largest if each.holds and not self.has_an_end(each.job)]
        if 0 < len(endless) == cause.blockers.count:
            return Held(cause)
        return OutOfReach(sure_until)

    def _can_tell(self, wanted: Collection[Job]) -> bool:
        """A job that only waits has a limit that frees nothing, unless it is about to start."""
        index, verdicts = self.report.index, self.report.verdict_of
        blockers = {each.job for job in wanted for each in verdicts[job].cause.blockers.largest}
        if any(leaving(index, job) for job in blockers):
            return True
        running = (limit.since for limits in self.limits.values() for limit in limits)
        guessed = (found[0].since for _, found in self._guesses.values())
        starting = (verdicts[job].outlook is Outlook.UNKNOWN for job in self.limits if job in verdicts)
        return bool(wanted) and (any(running) or any(guessed) or any(starting))

    def _bears_on(self, run: "Run", end: "End", job: Job) -> bool:
        """Whether the ended job held quota or nodes that this one could use."""
        return self._root(end.job) == self._root(job) is not None or bool(run.nodes_of(end.job) & run.nodes_of(job))

    def _root(self, job: Job) -> object:
        """What stands for the queues that share quota with its own."""
        if job not in self._roots:
            index = self.report.index
            queue = case_of(index, job).queue if job.workload else None
            self._roots[job] = queue.root if queue else index.queue_of(job) or None
        return self._roots[job]

    def _count_runs(self, jobs: Collection[Job]) -> int:
        """Like jobs are given the very same list, and its runs count once."""
        counts: dict[int, int] = {}
        for job in jobs:
            counts[id(self._runs[job])] = max(counts.get(id(self._runs[job]), 0), self._guesses[job][0])
        return sum(counts.values())

    def _held(self, run: "Run", job: Job) -> Prospect:
        index = run.world.index
        later = counterpart(index, job)
        if index is self.report.index or later is None or index.progress[later] is not Progress.PENDING:
            return Held(self.report.verdict_of[job].cause)
        run.world.work += _WORK_PER_DIAGNOSIS
        if run.world.work > run.world.most_work:
            return self._out_of_reach(job, run.now)
        found = list(outcomes(index, later))
        causes = [each for each in found if isinstance(each, Cause)]
        return Held(next(iter(causes or found), None), run.got_quota.get(job))
