"""`queuelens explain`: the catalogue of codes."""

import click

from dashboard.cli.explain_markdown import to_markdown
from dashboard.cli.terminal import Terminal, table, text
from dashboard.queries.answer import to_json
from dashboard.queries.explain import CodeView, explain


@click.command("explain")
@click.argument("code", required=False)
@click.option("-o", "--output", type=click.Choice(["text", "json", "markdown"]), default="text")
def command(code: str | None, output: str) -> None:
    """Explain a cause or finding code, or list them all.

    CODE may be whole (kueue/quota-lent), its second half, or a family (kueue).
    """
    answer = explain(code)
    entries = answer.codes
    if output == "json":
        print(to_json(answer))
    elif output == "markdown":
        print(to_markdown(entries), end="")
    elif len(entries) == 1:
        _print_entry(entries[0])
    else:
        listing = table("Code", "Outlook or severity", "Meaning")
        for entry in entries:
            listing.add_row(text(entry.code), text(entry.standing), text(entry.title))
        Terminal().show(listing)


def _print_entry(entry: CodeView) -> None:
    out = Terminal()
    out.say((entry.code, "bold"), f": {entry.title} ({entry.standing})")
    for heading, body in entry.sections:
        out.heading(heading)
        out.say(body, indent=2)
