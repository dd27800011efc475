"""A sentence names another job only through a Mention, which pages link and a Scope can withhold."""

import pytest

from dashboard.model.sentence import parts_of
from tests.support.recordings import CASES, recorded_report


@pytest.mark.parametrize("case", [case for case in CASES if not case.startswith("quota/")])
def test_no_other_jobs_name_is_baked_into_a_sentence(case):
    report = recorded_report(case)
    for verdict in report.verdicts:
        texts = [text for cause in (verdict.cause, *verdict.also) for text in (cause.summary, *cause.notes)]
        plain = " ".join(part for text in texts for part in parts_of(text) if isinstance(part, str))
        others = (job for job in report.index.jobs if job.namespace != verdict.job.namespace)
        assert [job.title for job in others if job.title in plain] == []
