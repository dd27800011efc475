from dataclasses import replace

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.model.core import Event
from dashboard.sources.cluster.targets import UNUSED_EVENT_REASONS
from tests.support.recordings import CASES, recorded_report


def answers(report):
    verdicts = [(v.job.ref, v.outlook, v.cause.summary, v.cause.notes, v.scheduler_said) for v in report.verdicts]
    return verdicts, [(finding.code, finding.ref, finding.evidence) for finding in report.findings.found]


@pytest.mark.parametrize("family", sorted({case.partition("/")[0] for case in CASES}))
def test_the_events_that_are_not_fetched_change_no_answer(family):
    for report in (recorded_report(case) for case in CASES if case.startswith(f"{family}/")):
        objects = report.snapshot.objects
        fetched = {
            key: event
            for key, event in objects.get(Event, {}).items()
            if event.reason not in UNUSED_EVENT_REASONS and event.involved_object.kind != "Node"
        }

        assert answers(analyse(replace(report.snapshot, objects={**objects, Event: fetched}))) == answers(report)
