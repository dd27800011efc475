"""Every recorded job against its truth file: the fault that was put into a real cluster."""

import pytest

from dashboard.diagnosis.catalogue import CAUSES
from dashboard.model.quantity import parse_quantity
from tests.support.recordings import CASES, recorded_report, truth

GRADED_FACTS = ("resource", "flavor", "short_by", "pods_fit", "blocked_by")
HELD_BY_OTHERS = {
    "kueue/quota-lent",
    "kueue/borrowing-limit",
    "kueue/lending-limit",
    "kueue/quota-in-use",
    "volcano/capability-in-use",
    "volcano/share-not-reclaimed",
    "volcano/held-by-inqueue",
}
JOBS = [pytest.param(case, job, id=f"{case}:{job['ref']}") for case in CASES for job in truth(case)["jobs"]]
LABELLED_FINDINGS = {finding["code"] for case in CASES for finding in truth(case)["findings"]}


def value(text):
    try:
        return parse_quantity(text)
    except ValueError:
        return text


@pytest.mark.parametrize("case", CASES)
def test_exactly_the_pending_jobs_are_listed_once_each(case):
    wanted = sorted(job["ref"] for job in truth(case)["jobs"])
    listed = [
        [ref for ref in verdict.job.refs if ref in wanted] or verdict.job.refs
        for verdict in recorded_report(case).verdicts
    ]
    assert sorted(ref for refs in listed for ref in refs) == wanted


@pytest.mark.parametrize(("case", "want"), JOBS)
def test_cause(case, want):
    (verdict,) = [verdict for verdict in recorded_report(case).verdicts if want["ref"] in verdict.job.refs]
    cause = verdict.cause
    assert cause.code == want["cause"], cause.summary
    facts = {key: value(fact) for key, fact in (want.get("facts") or {}).items() if key in GRADED_FACTS}
    assert {key: value(cause.facts.strings().get(key, "absent")) for key in facts} == facts
    assert set(want.get("also") or ()) <= {further.code for further in verdict.also}
    if cause.code in HELD_BY_OTHERS:
        assert {blocker.job for blocker in cause.blockers.largest} - {verdict.job}
    if not verdict.also and CAUSES[cause.code].outlook:
        assert verdict.outlook == CAUSES[cause.code].outlook


@pytest.mark.parametrize("case", CASES)
def test_findings(case):
    wanted = {(finding["code"], finding["ref"]) for finding in truth(case)["findings"]}
    raised = {(f.code, f.ref) for f in recorded_report(case).findings.found if f.code in LABELLED_FINDINGS}
    assert wanted <= raised
    if not case.startswith("quota/"):  # that family labels only its own findings
        assert raised == wanted
