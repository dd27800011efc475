"""What a search for fixes does when it cannot afford every replay."""

import sys
from itertools import count, islice

from dashboard.cli.why import _progress
from dashboard.diagnosis.report import analyse
from dashboard.whatif.edit import NO_EDIT
from dashboard.whatif.fixes import chains, fixes_for
from dashboard.whatif.fixes.budget import Budget
from dashboard.whatif.fixes.many import fixes_for_all
from dashboard.whatif.outcome import outcome_of
from tests.support.kueue import cluster_queue, holder, kueue_cluster, workload
from tests.whatif.test_fixes import fixes


def line_of(jobs):
    return [workload(f"job-{n}", "a", 1, age=1000 - n) for n in range(jobs)]


def all_fixes(report, budget=None):
    return {job.name: found for job, found in fixes_for_all(report, report.verdicts, budget)}


def test_a_few_jobs_get_the_fixes_that_each_gets_by_name():
    report = analyse(kueue_cluster(cluster_queue("a", 0), *line_of(3)))
    assert all_fixes(report) == {f"job-{n}": fixes(report, f"job-{n}") for n in range(3)}


def test_many_jobs_with_one_root_cause_share_one_replay(monkeypatch):
    replays = count()
    monkeypatch.setattr(chains, "outcome_of", lambda *args: (next(replays), outcome_of(*args))[1])
    report = analyse(kueue_cluster(cluster_queue("a", 100, stopPolicy="Hold"), *line_of(100)))
    found = all_fixes(report)
    assert next(replays) == 1
    assert len(found) == 100
    for name, (fix,) in found.items():
        assert (fix.checked, fix.starts[0].name, len(fix.starts)) == (True, name, 100)
        assert fix.summary == "Set the stopPolicy of ClusterQueue/a to None."


def test_a_shared_fix_is_checked_only_for_the_jobs_that_it_starts():
    lender, borrower = cluster_queue("a", 10, "org"), cluster_queue("b", 0, "org")
    held = [holder(f"held-{n}", "b", 1) for n in range(10)]
    found = all_fixes(analyse(kueue_cluster(lender, borrower, *held, *line_of(100))), Budget().part(40_000))
    reclaiming = {
        name for name, (fix, *_) in found.items() if fix.checked and fix.summary.startswith("Set the reclaim")
    }
    assert {f"job-{n}" for n in range(10)} <= reclaiming
    assert all(fix.starts[0].name == name for name, each in found.items() for fix in each if fix.checked)
    assert all(len(found[f"job-{n}"][0].starts) == 10 for n in range(10))
    assert found["job-10"][0].summary != found["job-9"][0].summary


def test_jobs_that_the_budget_does_not_reach_get_advice_that_says_so():
    found = all_fixes(analyse(kueue_cluster(cluster_queue("a", 0), *line_of(100))), Budget().part(0))
    assert all(not fix.checked and "too many jobs are pending" in fix.notes[-1] for (fix,) in found.values())


def test_a_search_that_runs_out_of_time_says_so_and_is_not_kept():
    report = analyse(kueue_cluster(cluster_queue("a", 4), workload("job", "a", 5)))
    job = report.verdicts[0].job
    (late,) = fixes_for(report, job, Budget(seconds=0))
    assert (late.checked, "ran out of time" in late.notes[-1]) == (False, True)
    assert fixes_for(report, job)[0].checked


def test_a_replay_that_is_cut_short_proves_nothing(monkeypatch):
    monkeypatch.setattr(chains, "LEAST_WORK", 0)
    monkeypatch.setattr(chains, "WORK_PER_JOB", 12)
    (fix,) = fixes(analyse(kueue_cluster(cluster_queue("a", 0, stopPolicy="Hold"), *line_of(40))), "job-0")
    assert (fix.checked, "stopped at its limit" in fix.notes[-1]) == (False, True)


def test_no_fix_is_checked_while_too_much_is_about_to_happen(monkeypatch):
    monkeypatch.setattr(chains, "LEAST_WORK", 0)
    monkeypatch.setattr(chains, "WORK_PER_JOB", 10)
    report = analyse(kueue_cluster(cluster_queue("a", 40), *line_of(40), workload("job", "a", 41)))
    (fix,) = fixes(report)
    assert (fix.checked, "about to admit or preempt" in fix.notes[-1]) == (False, True)
    assert not outcome_of(report, NO_EDIT).is_cut_short


def test_progress_is_shown_only_on_a_terminal(monkeypatch, capsys):
    _progress(1, 3)
    assert not capsys.readouterr().err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    _progress(1, 3)
    assert capsys.readouterr().err.endswith("Finding fixes: 1 of 3 jobs")


def test_jobs_deep_in_a_long_line_get_a_checked_fix_for_one_replay_each(monkeypatch):
    replays = count()
    monkeypatch.setattr(chains, "outcome_of", lambda *args: (next(replays), outcome_of(*args))[1])
    report = analyse(kueue_cluster(cluster_queue("a", 1), holder("held", "a", 1), *line_of(60)))
    found = list(islice(fixes_for_all(report, report.verdicts), 21))
    assert next(replays) == 21
    assert [job.name for job, _ in found] == ["job-0", *(f"job-{n}" for n in range(59, 39, -1))]
    assert all(fix.checked and fix.starts == (job,) for job, (fix,) in found)


def test_a_long_chain_leaves_work_for_the_other_steps():
    """Two raises go to the two jobs ahead, so the chain needs three replays."""
    report = analyse(kueue_cluster(cluster_queue("a", 1), holder("held", "a", 1), *line_of(3)))
    last = next(verdict for verdict in report.verdicts if verdict.job.name == "job-2")
    ample = Budget().part(10_000)
    assert len(next(chains.Chains(report, last, ample).trials()).steps) == 3
    scarce = Budget().part((10_000 - ample.work) * 0.8)
    search = chains.Chains(report, last, scarce)
    assert (next(search.trials()).works, search.is_cut_short, scarce.is_spent) == (False, True, False)
