"""Problems in the configuration."""

from collections.abc import Iterable

from dashboard.diagnosis.codes import Severity
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Finding
from dashboard.queries.answer import Answer, View, header
from dashboard.queries.scope import Scope


class FindingView(View, frozen=True):
    code: str
    ref: str
    severity: Severity
    summary: str
    evidence: tuple[str, ...]
    fix: str
    """For this object, with its numbers, or else the usual fix for its code."""
    acknowledged: bool


class CheckAnswer(Answer, frozen=True):
    findings: tuple[FindingView, ...]
    """The most severe first."""


def check(report: Report, scope: Scope, namespace: str | None = None) -> CheckAnswer:
    """Findings about cluster-scoped objects bear on every namespace."""
    found = finding_views(scope.within(namespace), report.findings.found)
    return CheckAnswer(**header(report.snapshot, report.findings.unchecked), findings=found)


def finding_views(scope: Scope, findings: Iterable[Finding]) -> tuple[FindingView, ...]:
    return tuple(_view(finding) for finding in findings if scope.sees_ref(finding.ref))


def _view(finding: Finding) -> FindingView:
    entry = finding.type
    fix = finding.fix or entry.fix
    return FindingView(
        finding.code, finding.ref, entry.severity, finding.summary, finding.evidence, fix, finding.acknowledged
    )
