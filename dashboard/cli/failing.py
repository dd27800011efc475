"""What `--fail-on` counts."""

from collections.abc import Collection, Iterable

from dashboard.diagnosis.catalogue import FINDINGS
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Finding, Outlook


def verdicts_in(report: Report, namespace: str | None) -> list[Verdict]:
    return [verdict for verdict in report.verdicts if namespace in (None, verdict.job.namespace)]


def findings_in(report: Report, namespace: str | None) -> list[Finding]:
    """Those about cluster-scoped objects bear on every namespace."""
    return [f for f in report.findings.found if namespace is None or f.subject.namespace in ("", namespace)]


def jobs_fail(fail_on: Collection[str], verdicts: Iterable[Verdict]) -> bool:
    return any("pending" in fail_on or ("stuck" in fail_on and v.outlook is Outlook.STUCK) for v in verdicts)


def severities(fail_on: Collection[str]) -> tuple[str, ...]:
    return ("warning", "error") if "warning" in fail_on else ("error",) if "error" in fail_on else ()


def findings_fail(fail_on: Collection[str], findings: Iterable[Finding]) -> bool:
    return any(FINDINGS[f.code].severity in severities(fail_on) and not f.acknowledged for f in findings)


def configuration_fails(fail_on: Collection[str], report: Report, namespace: str | None) -> bool:
    """An object that cannot be read is an error too: the API server would refuse it."""
    if not severities(fail_on):
        return False
    return bool(report.snapshot.malformed) or findings_fail(fail_on, findings_in(report, namespace))
