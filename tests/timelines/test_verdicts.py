"""The verdicts at every second of a timeline, against what each job was doing and went on to do."""

from functools import cache

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.diagnosis.verdict import Outlook
from tests.support.timelines import TIMELINES, seconds, snapshots_at, timeline_truth

SETTLING = 2
"""The seconds that controllers need to act. Nothing is asked of a state that lasts less."""


@cache
def verdicts_by_moment(name):
    truth = timeline_truth(name)
    began = seconds(truth["began"])
    moments = [began + offset for offset in range(1, int(seconds(truth["ended"]) - began))]
    return [
        (moment, [(set(v.job.refs), v.cause.code, v.outlook) for v in analyse(snapshot).verdicts])
        for moment, snapshot in zip(moments, snapshots_at(name, moments), strict=True)
    ]


def within(intervals, moment, margin):
    return any(seconds(start) + margin <= moment <= seconds(end) - margin for start, end in intervals or ())


def about(job, verdicts):
    return [(code, outlook) for refs, code, outlook in verdicts if refs & {job["ref"], *job["parts"]}]


def may_be_stuck(job, moment):
    """No single moment shows whether a job that runs in part will finish, and a deactivated job is stuck indeed."""
    ended = job["ended"]
    deactivated = ended and ended["how"] == "Deactivated" and seconds(ended["at"]) <= moment + SETTLING
    return deactivated or within(job.get("partly"), moment, 0)


@pytest.mark.parametrize("name", TIMELINES)
def test_a_job_that_waits_is_listed_and_one_that_runs_is_not(name):
    marks = [
        (job["ref"], moment, state, about(job, verdicts))
        for moment, verdicts in verdicts_by_moment(name)
        for job in timeline_truth(name)["jobs"]
        for state in ("waited", "ran")
        if within(job[state], moment, SETTLING)
    ]
    assert marks
    assert not [mark for mark in marks if bool(mark[3]) != (mark[2] == "waited")]


@pytest.mark.parametrize("name", TIMELINES)
def test_no_job_stays_stuck_while_nothing_is_wrong(name):
    truth = timeline_truth(name)
    well_until = seconds(truth["culprit"]["at"] if "culprit" in truth else truth["ended"])
    stuck = [
        {
            (job["ref"], code)
            for job in truth["jobs"]
            for code, outlook in about(job, verdicts)
            if outlook is Outlook.STUCK and not may_be_stuck(job, moment)
        }
        for moment, verdicts in verdicts_by_moment(name)
        if moment < well_until
    ]
    later = [{ref for ref, _ in jobs} for jobs in stuck[SETTLING:]]
    assert later
    assert not {(ref, code) for jobs, refs in zip(stuck, later, strict=False) for ref, code in jobs if ref in refs}
