"""`queuelens check`: problems in the configuration."""

from collections import Counter
from collections.abc import Sequence

import click

from dashboard.cli.failing import configuration_fails, findings_in, jobs_fail, verdicts_in
from dashboard.cli.options import SourceChoice, fail_on_option, namespace_option, output_option, source_options
from dashboard.cli.output import finding_json, print_json
from dashboard.diagnosis.catalogue import FINDINGS
from dashboard.diagnosis.report import Report, analyse
from dashboard.diagnosis.verdict import Finding
from dashboard.model.words import plural


@click.command("check")
@source_options
@namespace_option
@output_option
@fail_on_option
def command(source: SourceChoice, namespace: str | None, output: str, fail_on: tuple[str, ...]) -> None:
    """Find problems in the configuration.

    Works on manifests that were never applied: `queuelens check --from queues/ --fail-on warning`.
    """
    report = analyse(source.read(namespace))
    findings = findings_in(report, namespace)
    if output == "json":
        print_json(report.snapshot, report.findings.unchecked, findings=[finding_json(f) for f in findings])
    else:
        _print_text(report, findings)
    on_jobs = {"stuck", "pending"} & set(fail_on)
    if configuration_fails(fail_on, report, namespace) or (
        on_jobs and jobs_fail(on_jobs, verdicts_in(report, namespace))
    ):
        raise SystemExit(1)


def _print_text(report: Report, findings: Sequence[Finding]) -> None:
    from dashboard.cli.sections import print_finding
    from dashboard.cli.terminal import Terminal

    out = Terminal()
    out.source(report.snapshot)
    counts = Counter(FINDINGS[finding.code].severity for finding in findings)
    out.say((", ".join(plural(count, severity) for severity, count in counts.items()) or "No findings.", "bold"))
    for finding in findings:
        print_finding(out, finding)
    out.caveats(report.snapshot, report.findings.unchecked)
