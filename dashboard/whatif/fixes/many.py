"""Fixes for many jobs at once. Where there are too many for a search each, jobs with one root cause share one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Outlook
from dashboard.whatif.fixes.advice import advice_for
from dashboard.whatif.fixes.budget import Budget
from dashboard.whatif.fixes.chains import Chains, settled, work_for_one_job
from dashboard.whatif.fixes.fix import Fix
from dashboard.whatif.fixes.multikueue import worker_advice
from dashboard.whatif.fixes.quota import PRIORITY
from dashboard.whatif.fixes.search import OUT_OF_TIME, due_to_start, fixes_for, for_the_finding, noting, untried
from dashboard.whatif.fixes.step import Cost, Preference
from dashboard.whatif.fixes.trial import Trial, fixes_of

WORK_FOR_A_SEARCH_EACH = 2_000_000
LEAST_WORK = 1_000_000
WORK_PER_JOB = 320
"""Of the cluster, pending or not, since a replay costs more the more there are."""

_ALONE = "To search for this job alone, give its name to queuelens why."
_SHARED = f"This was found for another job with the same root cause, and starts this one too. {_ALONE}"
_NOT_REPLAYED = f"Not checked: too many jobs are pending to replay a fix for each. {_ALONE}"


def fixes_for_all(
    report: Report, verdicts: Sequence[Verdict], budget: Budget | None = None
) -> Iterator[tuple[Job, tuple[Fix, ...]]]:
    """Each job with its fixes, in no set order, as they are found."""
    budget = budget or Budget()
    if len(verdicts) == 1 or len(verdicts) * work_for_one_job(report) <= WORK_FOR_A_SEARCH_EACH:
        yield from ((verdict.job, fixes_for(report, verdict.job, budget)) for verdict in verdicts)
        return
    work = max(LEAST_WORK, WORK_PER_JOB * len(report.index.jobs))
    search = _SharedSearch(report, budget.part(work), sizing=budget.part(work / 4))
    groups = _by_root(verdicts)
    # The first of every group is served before the second of any.
    for first, *_ in groups:
        # Other steps are sized for one job, while reclaiming serves all that wait for lent room.
        yield first.job, search.fixes(first, lambda step: step.cost is Cost.RECLAIM)
    # New quota goes to whoever is ahead, a replay for each, while passing the line mostly takes one or two in all.
    lines = (sorted(rest, key=lambda verdict: -(verdict.position or 0)) for _, *rest in groups)
    for verdict in filter(None, chain.from_iterable(zip_longest(*lines))):
        yield verdict.job, search.fixes(verdict, lambda step: step.topic == PRIORITY)


class _SharedSearch:
    """It stops at a job's first proven fix, which then serves every other job that it starts."""

    def __init__(self, report: Report, replaying: Budget, sizing: Budget) -> None:
        self._report, self._replaying, self._sizing = report, replaying, sizing
        self._proven: dict[Job, Trial] = {}

    def fixes(self, verdict: Verdict, first: Preference) -> tuple[Fix, ...]:
        report, job = self._report, verdict.job
        if on_workers := worker_advice(report.index, job, verdict.cause):
            return tuple(on_workers)
        if self._sizing.is_out_of_time:
            return noting([advice_for(report.index, verdict)], OUT_OF_TIME)
        if due := due_to_start(report, verdict):
            return (due,)
        if shared := self._proven.get(job):
            return noting(list(fixes_of(report, shared, job)), _SHARED)
        if not (self._replaying.is_spent or settled(report).is_cut_short) and (found := self._search(verdict, first)):
            return found
        return noting([untried(report, verdict, self._sizing)], _NOT_REPLAYED)

    def _search(self, verdict: Verdict, first: Preference) -> tuple[Fix, ...]:
        report, trials = self._report, []
        if for_all := for_the_finding(report, verdict, self._replaying):
            self._share(for_all[0])
            return noting(list(fixes_of(report, for_all[0], verdict.job)), for_all[1])
        chains = Chains(report, verdict, self._replaying.part(work_for_one_job(report) / 2))
        for trial in chains.trials(first):
            trials.append(trial)
            self._share(trial)
            if trial.is_proof:
                break
        return tuple(fixes_of(report, min(trials, key=lambda trial: trial.rank), verdict.job)) if trials else ()

    def _share(self, trial: Trial) -> None:
        """A step that changes a job speaks of that job as "it", so it cannot be told to another."""
        if not any(step.changes_a_job for step in trial.steps):
            for job in filter(trial.proves, trial.started):
                self._proven.setdefault(job, trial)


def _by_root(verdicts: Sequence[Verdict]) -> list[list[Verdict]]:
    """Stuck groups come first, and then the largest."""
    groups = defaultdict(list)
    for verdict in verdicts:
        groups[verdict.outlook, verdict.cause.type, verdict.cause.root].append(verdict)
    return sorted(groups.values(), key=lambda group: (group[0].outlook is not Outlook.STUCK, -len(group)))
