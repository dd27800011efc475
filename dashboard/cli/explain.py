"""`queuelens explain`: the catalogue of codes."""

from dataclasses import asdict

import click

from dashboard.cli.output import print_document
from dashboard.cli.terminal import Terminal, table, text
from dashboard.diagnosis.catalogue import ENTRIES
from dashboard.diagnosis.catalogue_text import sections, standing, to_markdown
from dashboard.diagnosis.codes import CauseType, Entry, Trait
from dashboard.model.spelling import did_you_mean


@click.command("explain")
@click.argument("code", required=False)
@click.option("-o", "--output", type=click.Choice(["text", "json", "markdown"]), default="text")
def command(code: str | None, output: str) -> None:
    """Explain a cause or finding code, or list them all.

    CODE may be whole (kueue/quota-lent), its second half, or a family (kueue).
    """
    entries = [entry for name, entry in ENTRIES.items() if code in (None, name, *name.split("/"))]
    if code and not entries:
        raise click.UsageError(f"No code is named {code!r}.{did_you_mean(code, ENTRIES)}")
    if output == "json":
        print_document(codes=[_entry_json(entry) for entry in entries])
    elif output == "markdown":
        print(to_markdown(entries), end="")
    elif len(entries) == 1:
        _print_entry(entries[0])
    else:
        listing = table("Code", "Outlook or severity", "Meaning")
        for entry in entries:
            listing.add_row(text(entry.code), text(standing(entry)), text(entry.title))
        Terminal().show(listing)


def _entry_json(entry: Entry) -> dict[str, object]:
    keys = asdict(entry)
    if isinstance(entry, CauseType):
        del keys["facts"]
        keys["deliberate"] = Trait.DELIBERATE in keys.pop("traits")
    return keys


def _print_entry(entry: Entry) -> None:
    out = Terminal()
    out.say((entry.code, "bold"), f": {entry.title} ({standing(entry)})")
    for heading, body in sections(entry):
        out.heading(heading)
        out.say(body, indent=2)
