"""`queuelens snapshot`: save the cluster's state for later."""

import sys
from pathlib import Path

import click

from dashboard.cli.options import SourceChoice, source_options
from dashboard.model.kinds import KINDS, resource_name
from dashboard.model.words import listed, plural
from dashboard.sources.saved import snapshot_bytes, write_snapshot


@click.command("snapshot")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, readable=False))
@click.option("--redact", is_flag=True, help="Replace names, so that the file can go on a public bug report.")
@click.option("-n", "--namespace", help="Where to look if the credentials may not list the whole cluster.")
@source_options
def command(source: SourceChoice, file: str, redact: bool, namespace: str | None) -> None:
    """Save the state to FILE, for `--from FILE` later.

    FILE is gzipped JSON, such as incident.json.gz; - is standard output. It never holds environment values or
    arguments.
    """
    if file == "-" and sys.stdout.isatty():
        raise click.UsageError("A snapshot is gzipped. Name a file, or redirect the output.")
    if file != "-" and any(Path(path).resolve() == Path(file).resolve() for path in source.paths):
        raise click.UsageError(f"{file} is also the input, and a snapshot keeps only a part of it. Name another file.")
    snapshot = source.read(namespace)
    if redact:
        from dashboard.sources.redaction import redact as with_pseudonyms

        snapshot = with_pseudonyms(snapshot)
    if file == "-":
        sys.stdout.buffer.write(snapshot_bytes(snapshot))
        return
    write_snapshot(snapshot, Path(file))
    count = plural(sum(map(len, snapshot.objects.values())), "object")
    click.echo(f"Saved {count} to {file}{', with names replaced' if redact else ''}.", err=True)
    if unread := [resource_name(kind) for kind in KINDS if not snapshot.complete(kind)]:
        click.echo(f"Not read in full: {listed(unread, most=5)}.", err=True)
