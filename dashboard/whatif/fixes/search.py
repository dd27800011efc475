"""One job's fixes: which of the chains that were tried are worth telling, and in which order."""

from collections.abc import Sequence
from dataclasses import replace

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.report import Report
from dashboard.whatif.cache import cached
from dashboard.whatif.counterparts import counterpart
from dashboard.whatif.fixes.budget import Budget
from dashboard.whatif.fixes.chains import LONGEST_CHAIN, Chains
from dashboard.whatif.fixes.fix import Fix
from dashboard.whatif.fixes.trial import Trial, fixes_of
from dashboard.whatif.outcome import baseline, has_started

MOST_CACHED = 512
MOST_FIXES = 4
MOST_ADVICE = 2
MOST_PEERS = 50
JOBS_REPLAYED = 100_000
"""A bound on the work for one job: the number of replays times the number of jobs in the cluster."""

OUT_OF_TIME = "The search ran out of time, so there may be other or better fixes."
OUT_OF_REPLAYS = "The search stopped at its limit for a cluster of this size, so there may be other or better fixes."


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


def replays_for_one_job(report: Report) -> int:
    return max(JOBS_REPLAYED // max(len(report.index.jobs), 1), LONGEST_CHAIN + 1)


def due_to_start(report: Report, verdict: Verdict) -> Fix | None:
    """No change can be credited with a job that starts without one."""
    index = baseline(report).index
    job = counterpart(index, verdict.job)
    if job is None or not has_started(index, job):
        return None
    note = f"If it does not: {verdict.cause.type.fix}"
    return Fix("Wait: a replay of the cluster as it is starts this job.", notes=(note,))


def noting(fixes: Sequence[Fix], note: str) -> tuple[Fix, ...]:
    """With the note on the first, which is the one that is always shown."""
    return (replace(fixes[0], notes=(*fixes[0].notes, note)), *fixes[1:])


def _search(report: Report, verdict: Verdict, budget: Budget) -> tuple[Fix, ...]:
    advice = (Fix(verdict.cause.type.fix),)
    if budget.is_out_of_time:
        raise _OutOfTimeError(noting(advice, OUT_OF_TIME))
    if due := due_to_start(report, verdict):
        return (due,)
    chains = Chains(report, verdict, budget.part(replays_for_one_job(report)))
    trials = _worth_telling(list(chains.trials()))
    own = (fix for trial in trials for fix in fixes_of(report, trial, verdict.job))
    fixes: dict[str, Fix] = {}
    for fix in (*_for_the_finding(report, verdict, budget), *own):
        fixes.setdefault(fix.summary, fix)
    found = tuple(fixes.values()) or advice
    if budget.is_out_of_time:
        raise _OutOfTimeError(noting(found, OUT_OF_TIME))
    return noting(found, OUT_OF_REPLAYS) if chains.is_cut_short else found


def _worth_telling(trials: list[Trial]) -> list[Trial]:
    """The proven ones, then those that work but cannot be proven. The rest only where there is no proof at all."""
    # A chain that has all of a better fix in it only adds harm.
    trials = [t for t in trials if not any(other.works and other.topics < t.topics for other in trials)]
    trials.sort(key=lambda trial: trial.rank)
    proven = [trial for trial in trials if trial.is_proof]
    others = [trial for trial in trials if not trial.is_proof and (trial.works or not proven)]
    return [*proven, *others[:MOST_ADVICE]][:MOST_FIXES]


def _for_the_finding(report: Report, verdict: Verdict, budget: Budget) -> Sequence[Fix]:
    """Where the cause blames an object that has a finding: the change that starts every job which it holds back."""
    root = verdict.cause.root
    peers = [each for each in report.verdicts if root and each.cause.root == root]
    if not 1 < len(peers) <= MOST_PEERS or not (findings := report.findings_behind(verdict.cause)):
        return ()
    # What serves the last in line mostly serves those before it.
    last, *others = sorted(peers, key=lambda peer: -(peer.position or 0))
    chains = Chains(report, last, budget.part(replays_for_one_job(report)), [peer.job for peer in others])
    trial = next((trial for trial in chains.trials() if trial.is_proof and not trial.evicted), None)
    if trial is None or not trial.proves(verdict.job):
        return ()
    note = f"This starts all {len(peers)} jobs that wait on {root}, which has the finding {findings[0].code}."
    return noting(list(fixes_of(report, trial, verdict.job)), note)
