"""`queuelens check`: problems in the configuration."""

from collections import Counter

from dashboard.cli.asking import Respondent, question_command, source_or_server
from dashboard.cli.failing import configuration_fails, jobs_fail
from dashboard.cli.options import fail_on_option, output_option
from dashboard.model.words import plural
from dashboard.queries.answer import to_json
from dashboard.queries.findings import CheckAnswer
from dashboard.questions.check import Check
from dashboard.questions.why import Why


@question_command(Check)
@source_or_server
@output_option
@fail_on_option
def command(question: Check, respondent: Respondent, output: str, fail_on: tuple[str, ...]) -> None:
    """Works on manifests that were never applied: `queuelens check --from queues/ --fail-on warning`."""
    answer = respondent.put(question)
    if output == "json":
        print(to_json(answer))
    else:
        _print_text(answer)
    if configuration_fails(fail_on, answer) or (
        {"stuck", "pending"} & set(fail_on)
        and jobs_fail(fail_on, respondent.put(Why(namespace=question.namespace)).jobs)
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
