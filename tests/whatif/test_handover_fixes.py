"""The fixes for hand-overs that have stalled."""

from dashboard.whatif.fixes import fixes_for
from tests.support.recordings import recorded_report


def fixes_in(case):
    report = recorded_report(f"reports/{case}")
    (verdict,) = report.verdicts
    return fixes_for(report, verdict.job)


def test_gated_pods_get_the_label_that_they_lack_and_keep_their_gate():
    fix, *_ = fixes_in("admitted-but-pods-stay-gated")
    assert fix.summary == "Give 2 gated pods the label kueue.x-k8s.io/queue-name: chat."
    assert not fix.checked
    assert len(fix.commands) == 2
    assert "schedulingGates" not in "".join(fix.commands)


def test_a_launcher_that_waits_for_its_own_gang_is_mended_on_its_owner():
    fix, *_ = fixes_in("launcher-waits-for-its-own-gang")
    assert fix.checked
    assert "launcherCreationPolicy of MPIJob/cfd/wing to AtStartup" in fix.summary


def test_nobody_is_told_to_wait_for_a_job_that_has_ended():
    summaries = [fix.summary for fix in fixes_in("ended-rayjob-keeps-its-cluster")]
    assert [each for each in summaries if "sweep-a" in each] == ["Delete ray/sweep-a, which frees 3 CPUs."]
