"""The fixes for every pending job of the recordings."""

import json

import jsonpatch
import pytest

from dashboard.diagnosis.report import analyse
from dashboard.queries.answer import to_json
from dashboard.queries.fixes import fix_views
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.sources.files import read_bytes
from dashboard.whatif.compare import what_if
from dashboard.whatif.fixes import fixes_for
from dashboard.whatif.link import from_token, to_token
from tests.support.recordings import CASES, raw_objects, recorded_report, truth

PENDING = [case for case in CASES if truth(case)["jobs"]]
# Kueue's last refusal is still in the patched dump, and the second code says only that it no longer holds.
EVERY_CHECK_PASSES = ("unknown/should-fit", "kueue/not-retried")


def fixes_in(*cases):
    reports = map(recorded_report, cases)
    return [(verdict, fixes_for(report, verdict.job)) for report in reports for verdict in report.verdicts]


def share(jobs, test):
    return sum(any(fix.checked and test(fix) for fix in fixes) for _, fixes in jobs) / len(jobs)


def test_most_jobs_have_a_checked_fix_and_the_rest_have_advice():
    jobs = fixes_in(*PENDING)
    assert all(fixes and all(fix.summary for fix in fixes) for _, fixes in jobs)
    assert share(jobs, bool) >= 0.8
    assert share(jobs, lambda fix: not fix.shrinks and not fix.evicts) >= 0.5
    for scheduler in ("kueue", "volcano"):
        assert share([job for job in jobs if job[0].scheduler == scheduler], lambda fix: fix.patches) >= 0.2


def with_patches(case, patches):
    objects = raw_objects(case)
    for patch in patches:
        (obj,) = (
            obj
            for obj in objects
            if (obj["apiVersion"], obj["kind"]) == (patch["apiVersion"], patch["kind"])
            and (obj["metadata"].get("namespace"), obj["metadata"]["name"]) == (patch["namespace"], patch["name"])
        )
        assert patch["jsonPatch"][0]["op"] == "test"
        jsonpatch.apply_patch(obj, patch["jsonPatch"], in_place=True)
    return analyse(read_bytes(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}).encode(), case))


@pytest.mark.parametrize("case", PENDING)
def test_checked_patches_clear_the_job_in_the_raw_dump(case, caplog):
    for verdict, fixes in fixes_in(case):
        for fix in (fix for fix in fixes if fix.checked and fix.patches):
            (view,) = fix_views(recorded_report(case), WHOLE_CLUSTER, verdict.job, [fix])
            after = with_patches(case, json.loads(to_json(view))["patches"])
            causes = [later.cause.code for later in after.verdicts if verdict.job.ref in later.job.refs]
            if len(fix.starts) == 1 and not fix.evicts:
                assert set(causes) <= set(EVERY_CHECK_PASSES), fix.summary
    assert not caplog.records


@pytest.mark.parametrize("case", PENDING)
def test_the_best_fix_does_the_same_from_a_link_and_a_fresh_analysis_agrees(case):
    """A replay carries parts of one Index over to the next. A fresh one shows whether they were still true."""
    report = recorded_report(case)
    for verdict, (best, *_) in fixes_in(case):
        if best.checked:
            result = what_if(report, from_token(to_token(best.edit)))
            assert verdict.job in result.starts
            carried, fresh = result.after.verdicts, analyse(result.after.snapshot).verdicts
            assert [(v.job.ref, v.cause.summary) for v in carried] == [(v.job.ref, v.cause.summary) for v in fresh]
            assert verdict.job.name not in [later.job.name for later in fresh]
