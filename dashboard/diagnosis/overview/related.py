"""Findings that may lie behind a verdict, such as a quota that was written as a number of nodes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from dashboard.diagnosis.catalogue import FINDINGS
from dashboard.diagnosis.catalogue.entry import Severity
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Finding


def findings_behind(report: Report, verdict: Verdict) -> Sequence[Finding]:
    """The warnings and errors on the object that its cause blames."""
    return _by_ref(report.index, report).get(verdict.cause.root, ())


@per_index
def _by_ref(_: Index, report: Report) -> Mapping[str, Sequence[Finding]]:
    found = defaultdict(list)
    for finding in report.findings.found:
        if FINDINGS[finding.code].severity is not Severity.NOTICE:
            found[finding.ref].append(finding)
    return found
