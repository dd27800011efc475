"""What must not change a verdict."""

import json
import random
import re

import pytest

from dashboard.diagnosis.report import analyse
from tests.support.build import paste
from tests.support.recordings import CASES, raw_objects, recorded_report, truth

WITH_JOBS = [case for case in CASES if truth(case)["jobs"]]
RENAMED_KINDS = {"Job", "JobSet", "MPIJob", "Workload", "PodGroup", "ClusterQueue", "LocalQueue", "Cohort", "Queue"}
NAMES_THAT_RULES_KNOW = {"default", "root", "batch", "main", "cpu"}
PREFIX = "zq0-"


def facts(cause):
    """A suggestion for a typo is the one fact that depends on spelling."""
    return {key: fact for key, fact in cause.facts.strings().items() if key != "did_you_mean"}


def answers(report, rename=str):
    return [
        rename(repr((v.job.refs, v.outlook, v.position, v.cause.code, facts(v.cause), [c.code for c in v.also])))
        for v in report.verdicts
    ]


@pytest.mark.parametrize("case", WITH_JOBS)
def test_the_order_of_objects(case):
    objects = raw_objects(case)
    random.Random(case).shuffle(objects)
    shuffled, recorded = analyse(paste(*objects)), recorded_report(case)
    assert answers(shuffled) == answers(recorded)
    assert [v.cause.summary for v in shuffled.verdicts] == [v.cause.summary for v in recorded.verdicts]


@pytest.mark.parametrize("case", WITH_JOBS)
def test_a_renaming_of_jobs_and_queues_that_keeps_their_order(case):
    objects = raw_objects(case)
    names = {o["metadata"]["name"] for o in objects if o["kind"] in RENAMED_KINDS} - NAMES_THAT_RULES_KNOW
    if not names:
        names = {o["metadata"]["name"] for o in objects if o["kind"] == "Pod"}
    # A common prefix keeps the order. Each name changes wherever it stands as a word, in messages too.
    words = re.compile(rf"""(?<![\w.-])({"|".join(map(re.escape, sorted(names)))})(?![\w-]|\.\w|": )""")
    renamed = analyse(paste(*json.loads(words.sub(rf"{PREFIX}\1", json.dumps(objects)))))
    assert PREFIX in "".join(answers(renamed))
    assert sorted(answers(renamed, lambda text: text.replace(PREFIX, ""))) == sorted(answers(recorded_report(case)))


@pytest.mark.parametrize("case", WITH_JOBS)
def test_no_kind_removed_from_the_input_makes_the_diagnosis_fail(case):
    objects = raw_objects(case)
    for kind in {o["kind"] for o in objects}:
        report = analyse(paste(*(o for o in objects if o["kind"] != kind))).complete()
        assert not [
            check.reason for v in report.verdicts for check in v.unchecked if "queuelens failed" in check.reason
        ]
