"""`queuelens check`: problems in the configuration."""

from collections import Counter

import click

from dashboard.cli.failing import configuration_fails, jobs_fail
from dashboard.cli.options import SourceChoice, fail_on_option, namespace_option, output_option, source_options
from dashboard.model.words import plural
from dashboard.queries.answer import to_json
from dashboard.queries.findings import CheckAnswer, check
from dashboard.queries.why import why


@click.command("check")
@source_options
@namespace_option
@output_option
@fail_on_option
def command(source: SourceChoice, namespace: str | None, output: str, fail_on: tuple[str, ...]) -> None:
    """Find problems in the configuration.

    Works on manifests that were never applied: `queuelens check --from queues/ --fail-on warning`.
    """
    answer = source.ask(check, namespace=namespace)
    if output == "json":
        print(to_json(answer))
    else:
        _print_text(answer)
    if configuration_fails(fail_on, answer) or (
        {"stuck", "pending"} & set(fail_on) and jobs_fail(fail_on, source.ask(why, namespace=namespace).jobs)
    ):
        raise SystemExit(1)


def _print_text(answer: CheckAnswer) -> None:
    from dashboard.cli.sections import print_finding
    from dashboard.cli.terminal import Terminal

    out = Terminal()
    out.header(answer)
    counts = Counter(finding.severity for finding in answer.findings)
    out.say((", ".join(plural(count, severity) for severity, count in counts.items()) or "No findings.", "bold"))
    for finding in answer.findings:
        print_finding(out, finding)
    out.footer(answer)
