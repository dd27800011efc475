from dashboard.diagnosis import diagnose
from dashboard.diagnosis.catalogue import CAUSES
from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.outlook import outlooks
from dashboard.diagnosis.report import analyse
from dashboard.diagnosis.verdict import Blocker, Blockers, Outlook
from tests.support.build import listing, node, pod

BEHIND, IN_USE, TOO_LARGE = "kueue/behind-strict-fifo-head", "kueue/quota-in-use", "node/pod-too-large"
A, B, C, RUNNING = (Job(name) for name in ("a", "b", "c", "running"))


def cause(code, *holders, more=0):
    return CAUSES[code](
        Facts(), "", blockers=Blockers(tuple(Blocker(job, "", None, {}, False) for job in holders), len(holders) + more)
    )


def test_a_later_cause_that_is_stuck_makes_the_job_stuck():
    assert outlooks({A: [cause(IN_USE, RUNNING), cause(TOO_LARGE)]}) == {A: Outlook.STUCK}


def test_a_job_behind_another_has_that_jobs_outlook_however_long_the_line():
    line = {C: [cause(BEHIND, B)], B: [cause(BEHIND, A)]}
    for head, outlook in (
        (cause(IN_USE, RUNNING), "waiting"),
        (cause(TOO_LARGE), "stuck"),
        (cause("unknown/should-fit"), "unknown"),
    ):
        assert set(outlooks({**line, A: [head]}).values()) == {outlook}


def test_one_holder_that_moves_is_enough():
    assert outlooks({A: [cause(TOO_LARGE)], B: [cause("volcano/held-by-inqueue", A, RUNNING)]})[B] is Outlook.WAITING


def test_jobs_that_hold_what_each_other_needs_are_stuck():
    assert outlooks({A: [cause(IN_USE, B)], B: [cause(IN_USE, A)]}) == {A: Outlook.STUCK, B: Outlook.STUCK}


def test_a_circle_with_a_way_out_is_waiting():
    for way_out in (cause(IN_USE, A, RUNNING), cause(IN_USE, A, more=1)):
        assert set(outlooks({A: [cause(IN_USE, B)], B: [way_out]}).values()) == {Outlook.WAITING}


def test_quota_held_by_a_stuck_job_is_still_a_wait():
    assert outlooks({A: [cause(TOO_LARGE)], B: [cause(IN_USE, A)]})[B] is Outlook.WAITING


def test_a_job_whose_diagnosis_raises_is_named_and_the_rest_stand(monkeypatch):
    real = diagnose.outcomes
    monkeypatch.setattr(diagnose, "outcomes", lambda index, job: 1 / 0 if job.name == "odd" else real(index, job))
    huge, odd = analyse(listing(node("n1", cpu=4), pod("odd", cpu=1), pod("huge", cpu=8))).verdicts
    assert (huge.cause.code, odd.cause.code) == (TOO_LARGE, "unknown/cannot-tell")
    assert "failed on Pod/team/odd (ZeroDivisionError" in odd.cause.summary
