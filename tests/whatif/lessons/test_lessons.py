import pytest

from dashboard.diagnosis.codes import Lesson
from dashboard.whatif.lessons import EXERCISES

# For each lesson: settings of its dials, and the answer worked out by hand. The first is the question as it is asked.
ANSWERS = {
    Lesson.COHORT_QUOTA_ADDS: [({}, 4 + 2 + 2), ({"org": 0}, 2 + 2), ({"team_a": 0, "team_b": 0}, 4)],
    Lesson.LIMITS: [({}, 4 + 2), ({"lending": None}, 4 + 3), ({"lending": None, "borrowing": None}, 4 + 6)],
    Lesson.NESTED_COHORTS: [({}, 2 + 2 + 1), ({"busy": 2}, 5 - 2), ({"fence": None}, 2 + 2 + 10)],
    # With fair sharing, the Cohort's 4 GPUs are divided by weight.
    Lesson.RECLAIM: [
        ({}, 0),
        ({"policy": "LowerPriority"}, 0),
        ({"policy": "Any"}, 4),
        ({"policy": "Any", "fair": "on"}, 4 + 2),
        ({"policy": "Any", "fair": "on", "weight": 3}, 4 + 3),
    ],
    Lesson.QUOTA_IS_NOT_HARDWARE: [({}, 16), ({"nodes": 1}, 16), ({"quota": 2}, 2), ({"quota": 24}, 20)],
    # Each of the 4 nodes has 3 GPUs free, which is one pod of 2 or of 3, or three pods of 1.
    Lesson.FRAGMENTATION: [({}, 0), ({"members": 4, "size": 3}, 4), ({"members": 12, "size": 1}, 12)],
    Lesson.NUMA_ZONE: [({}, 5 + 5), ({"strategy": "MostAllocated"}, 5 + 5), ({"count": 4}, 15), ({"cpus": 17}, 0)],
    # An H100 has more than 80G and less than 80Gi, and each of the two nodes has 4 GPUs.
    Lesson.CLAIMED_DEVICES: [
        ({}, 0),
        ({"memory": "80G"}, 4),
        ({"memory": "40Gi"}, 6),
        ({"memory": "40Gi", "count": 3}, 2),
    ],
    # Two machines of 8 fit under a limit of 20, and five of 4.
    Lesson.AUTOSCALING: [({}, 2 * 8), ({"size": 4}, 5 * 4), ({"limit": 24}, 24), ({"quota": 12}, 12)],
    # Racks of 5 and 3 hold one slice of 4, and three of 2.
    Lesson.RACKS: [({}, 0), ({"size": 2}, 0), ({"size": 1}, 8), ({"size": 1, "level": "rack"}, 0), ({"pods": 4}, 4)],
    Lesson.VOLCANO_SHARES: [({}, 24 - 6), ({"asked": 24}, 24 // (3 + 1)), ({"capability": 8}, 8)],
}


@pytest.mark.parametrize("lesson", Lesson)
def test_the_engine_gives_the_answers_worked_out_by_hand(lesson):
    exercise = EXERCISES[lesson]
    assert [(settings, exercise.result(settings).answer) for settings, _ in ANSWERS[lesson]] == ANSWERS[lesson]
    assert ANSWERS[lesson][0][1] in exercise.choices


@pytest.mark.parametrize("lesson", Lesson)
def test_the_engine_is_sure_of_every_job_at_both_ends_of_every_dial(lesson):
    exercise = EXERCISES[lesson]
    for dial in exercise.dials:
        for setting in (dial.options[0], dial.options[-1]):
            report = exercise.result({dial.key: setting}).report
            assert [v.cause.summary for v in report.verdicts if v.cause.code.startswith("unknown/")] == []
