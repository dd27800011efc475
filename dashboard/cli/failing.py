"""What `--fail-on` counts."""

from collections.abc import Collection, Iterable

from dashboard.queries.engine import Outlook
from dashboard.queries.findings import CheckAnswer, FindingView
from dashboard.queries.verdicts import VerdictView


def jobs_fail(fail_on: Collection[str], verdicts: Iterable[VerdictView]) -> bool:
    return any("pending" in fail_on or ("stuck" in fail_on and v.outlook is Outlook.STUCK) for v in verdicts)


def severities(fail_on: Collection[str]) -> tuple[str, ...]:
    return ("warning", "error") if "warning" in fail_on else ("error",) if "error" in fail_on else ()


def findings_fail(fail_on: Collection[str], findings: Iterable[FindingView]) -> bool:
    return any(finding.severity in severities(fail_on) and not finding.acknowledged for finding in findings)


def configuration_fails(fail_on: Collection[str], answer: CheckAnswer) -> bool:
    """An object that cannot be read is an error too: the API server would refuse it."""
    return bool(severities(fail_on) and answer.source.malformed) or findings_fail(fail_on, answer.findings)
