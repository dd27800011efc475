"""`queuelens explain`: the catalogue of codes, and the glossary."""

import click

from dashboard.cli.asking import question_command
from dashboard.cli.explain_markdown import to_markdown
from dashboard.cli.terminal import Terminal, table, text
from dashboard.queries.answer import to_json
from dashboard.queries.explain import CodeView, ExplainAnswer, explain
from dashboard.questions.explain import Explain


@question_command(Explain)
@click.option("-o", "--output", type=click.Choice(["text", "json", "markdown"]), default="text")
def command(question: Explain, output: str) -> None:
    answer = explain(question.code)
    if output == "json":
        print(to_json(answer))
    elif output == "markdown":
        print(to_markdown(answer), end="")
    else:
        _print_text(answer)


def _print_text(answer: ExplainAnswer) -> None:
    out = Terminal()
    if len(answer.codes) == 1:
        _print_entry(answer.codes[0])
    elif answer.codes:
        listing = table("Code", "Outlook or severity", "Meaning")
        for entry in answer.codes:
            listing.add_row(text(entry.code), text(entry.standing), text(entry.title))
        out.show(listing)
    if answer.codes and answer.terms:
        out.say()
    for each in answer.terms:
        out.say((each.term, "bold"), f": {each.meaning}")


def _print_entry(entry: CodeView) -> None:
    out = Terminal()
    out.say((entry.code, "bold"), f": {entry.title} ({entry.standing})")
    for heading, body in entry.sections:
        out.heading(heading)
        out.say(body, indent=2)
