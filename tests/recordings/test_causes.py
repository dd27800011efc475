"""Every job of the recordings and reports against its truth file."""

import json
import re

import pytest

from dashboard.diagnosis.catalogue import CAUSES
from dashboard.model.quantity import parse_quantity
from tests.support.cli import run_json
from tests.support.recordings import CASES, REPORTS, dump_path, recorded_report, truth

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
LABELLED_FINDINGS = {finding["code"] for case in CASES for finding in truth(case)["findings"]}


def value(text):
    try:
        return parse_quantity(text)
    except ValueError:
        return text


def check_listed(case):
    wanted = sorted(job["ref"] for job in truth(case)["jobs"])
    listed = [
        [ref for ref in verdict.job.refs if ref in wanted] or verdict.job.refs
        for verdict in recorded_report(case).verdicts
    ]
    assert sorted(ref for refs in listed for ref in refs) == wanted


def check_cause(case, want):
    """A job with `never`, the codes that do not hold it back, may leave out its `cause`."""
    (verdict,) = [verdict for verdict in recorded_report(case).verdicts if want["ref"] in verdict.job.refs]
    cause, also = verdict.cause, {further.code for further in verdict.also}
    assert not {cause.code, *also}.intersection(want.get("never") or ()), cause.summary
    assert cause.code == want.get("cause", cause.code), cause.summary
    facts = {key: value(fact) for key, fact in (want.get("facts") or {}).items() if key in GRADED_FACTS}
    assert {key: value(cause.facts.strings().get(key, "absent")) for key in facts} == facts
    assert set(want.get("also") or ()) <= also
    if cause.code in HELD_BY_OTHERS:
        assert {blocker.job for blocker in cause.blockers.largest} - {verdict.job}
    if outlook := want.get("outlook") or (not also and CAUSES[cause.code].outlook):
        assert verdict.outlook == outlook


def check_fixes(case, want):
    """Each of the `refuted_fixes` is a pattern that matches the JSON of a fix that would not work."""
    for pattern in want.get("refuted_fixes") or ():
        jobs = run_json("why", "--fixes", "--from", dump_path(case))["jobs"]
        (fixes,) = [job["fixes"] for job in jobs if want["ref"] in job["refs"]]
        assert fixes
        assert not [fix["summary"] for fix in fixes if re.search(pattern, json.dumps(fix))]


def check_findings(case):
    wanted = {(finding["code"], finding["ref"]) for finding in truth(case)["findings"]}
    graded = LABELLED_FINDINGS | {finding["code"] for finding in truth(case).get("false_findings") or ()}
    raised = {(finding.code, finding.ref) for finding in recorded_report(case).findings.found}
    assert wanted <= raised
    if not case.startswith("quota/"):  # That family labels only its own findings.
        assert not {(code, ref) for code, ref in raised - wanted if code in graded}


@pytest.mark.parametrize("case", [*CASES, *REPORTS])
def test_the_answer_is_the_truth(case):
    check_listed(case)
    for want in truth(case)["jobs"]:
        check_cause(case, want)
        check_fixes(case, want)
    check_findings(case)
