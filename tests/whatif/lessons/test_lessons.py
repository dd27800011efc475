import pytest

from dashboard.diagnosis.codes import Lesson
from dashboard.whatif.lessons import EXERCISES


@pytest.mark.parametrize("lesson", Lesson)
def test_the_engine_is_sure_of_every_job_at_both_ends_of_every_dial(lesson):
    exercise = EXERCISES[lesson]
    for dial in exercise.dials:
        for setting in (dial.options[0], dial.options[-1]):
            report = exercise.result({dial.key: setting}).report
            assert [v.cause.summary for v in report.verdicts if v.cause.code.startswith("unknown/")] == []
