"""One job's fixes: which of the chains that were tried are worth telling, and in which order."""

from collections.abc import Sequence
from dataclasses import replace

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Outlook
from dashboard.whatif.cache import cached
from dashboard.whatif.counterparts import counterpart
from dashboard.whatif.fixes.advice import advice_for
from dashboard.whatif.fixes.budget import Budget
from dashboard.whatif.fixes.chains import Chains, settled, work_for_one_job
from dashboard.whatif.fixes.fix import Fix, written_out
from dashboard.whatif.fixes.multikueue import worker_advice
from dashboard.whatif.fixes.step import Cost
from dashboard.whatif.fixes.trial import Trial, fixes_of
from dashboard.whatif.outcome import has_started

MOST_CACHED = 512
MOST_FIXES = 4
MOST_ADVICE = 2
MOST_PEERS = 50

OUT_OF_TIME = "The search ran out of time, so there may be other or better fixes."
UNSETTLED = "Not checked: the schedulers are about to admit or preempt too many jobs to replay."
OUT_OF_WORK = "The search stopped at its limit for a cluster of this size, so there may be other or better fixes."


class _OutOfTimeError(Exception):
    """It carries an answer past the cache, since the next caller may have more time."""

    def __init__(self, fixes: tuple[Fix, ...]) -> None:
        self.fixes = fixes


def fixes_for(report: Report, job: Job, budget: Budget | None = None) -> tuple[Fix, ...]:
    """Best first. A pending job has at least advice; any other has none. A search that is cut short says so."""
    if (verdict := report.verdict_of.get(job)) is None:
        return ()
    try:
        return cached(report, "fixes", MOST_CACHED, job, lambda: _search(report, verdict, budget or Budget()))
    except _OutOfTimeError as error:
        return error.fixes


def due_to_start(report: Report, verdict: Verdict) -> Fix | None:
    """No change can be credited with a job that starts without one."""
    index = settled(report).index
    job = counterpart(index, verdict.job)
    if job is None or not has_started(index, job):
        return None
    note = f"If it does not: {verdict.cause.type.advice}"
    return Fix("Wait: a replay of the cluster as it is starts this job.", notes=(note,))


def noting(fixes: Sequence[Fix], note: str) -> tuple[Fix, ...]:
    """With the note on the first, which is the one that is always shown."""
    return (replace(fixes[0], notes=(*fixes[0].notes, note)), *fixes[1:])


def untried(report: Report, verdict: Verdict, budget: Budget) -> Fix:
    """The least costly step, with no replay. Where there is none, or no budget to size one, the cause's own advice."""
    step = None if budget.is_spent else Chains(report, verdict, budget).least_costly_step()
    return written_out(report.index, [step]) if step else advice_for(report.index, verdict)


def _search(report: Report, verdict: Verdict, budget: Budget) -> tuple[Fix, ...]:
    advice, job = [advice_for(report.index, verdict)], verdict.job
    if on_workers := worker_advice(report.index, job, verdict.cause):
        return tuple(on_workers)
    if budget.is_out_of_time:
        raise _OutOfTimeError(noting(advice, OUT_OF_TIME))
    if due := due_to_start(report, verdict):
        return (due,)
    if settled(report).is_cut_short:
        wait = () if verdict.outlook is Outlook.STUCK else (Fix("Wait for the schedulers to catch up, and ask again."),)
        return (*wait, *noting([untried(report, verdict, budget)], UNSETTLED))
    chains = Chains(report, verdict, budget.part(work_for_one_job(report)))
    trials = _worth_telling(list(chains.trials()))
    fixes = [fix for trial in trials for fix in fixes_of(report, trial, job)]
    if trials and trials[0].steps[0].cost is Cost.HARDWARE and trials[0].steps[0].doubt:
        fixes = [*advice, *fixes]  # hardware that is not there is more often broken or misnamed than yet to be bought
    if for_all := for_the_finding(report, verdict, budget):
        first = noting(list(fixes_of(report, for_all[0], job)), for_all[1])
        fixes = [*first, *(fix for fix in fixes if fix.summary != first[-1].summary)]
    if budget.is_out_of_time:
        raise _OutOfTimeError(noting(fixes or advice, OUT_OF_TIME))
    if chains.is_cut_short:
        return noting(fixes or [untried(report, verdict, budget)], OUT_OF_WORK)
    return tuple({fix.summary: fix for fix in fixes}.values() or advice)


def _worth_telling(trials: list[Trial]) -> list[Trial]:
    """The proven ones, then those that work but cannot be proven. The rest only where there is no proof at all."""
    # A chain that has all of a better fix in it only adds harm.
    trials = [t for t in trials if not any(other.works and other.topics < t.topics for other in trials)]
    trials.sort(key=lambda trial: trial.rank)
    proven = [trial for trial in trials if trial.is_proof]
    others = [trial for trial in trials if not trial.is_proof and (trial.works or not proven)]
    return [*proven, *others[:MOST_ADVICE]][:MOST_FIXES]


def for_the_finding(report: Report, verdict: Verdict, budget: Budget) -> tuple[Trial, str] | None:
    """Where the cause blames an object with a finding: the change that starts all the jobs it holds, and a note."""
    root = verdict.cause.root
    peers = [each for each in report.verdicts if root and each.cause.root == root]
    if not 1 < len(peers) <= MOST_PEERS or not (findings := report.findings_behind(verdict.cause)):
        return None
    # What serves the last in line mostly serves those before it.
    last, *others = sorted(peers, key=lambda peer: -(peer.position or 0))
    chains = Chains(report, last, budget.part(work_for_one_job(report) / 2), [peer.job for peer in others])
    for trial in chains.trials():
        if not trial.evicted and all(trial.proves(peer.job) for peer in peers):
            return trial, f"This starts all {len(peers)} jobs that wait on {root}, whose finding is {findings[0].code}."
    return None
