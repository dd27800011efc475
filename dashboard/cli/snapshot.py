"""`queuelens snapshot`: save the cluster's state for later."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import click

from dashboard.cli.options import SourceChoice, source_options
from dashboard.model.kinds import KINDS, resource_name
from dashboard.model.words import listed, plural
from dashboard.sources.saved import is_snapshot, objects_to_save, snapshot_bytes, write_snapshot


@click.command("snapshot")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, readable=False))
@click.option("--redact", is_flag=True, help="Replace names, so that the file can go on a public bug report.")
@click.option("--force", is_flag=True, help="Replace FILE even if it is an input, or is not a snapshot.")
@click.option("-n", "--namespace", help="Where to look if the credentials may not list the whole cluster.")
@source_options
def command(source: SourceChoice, file: str, redact: bool, force: bool, namespace: str | None) -> None:
    """Save the state to FILE, for `--from FILE` later.

    FILE is gzipped JSON, such as incident.json.gz; - is standard output. It never holds environment values or
    arguments. An existing FILE is replaced only if it is an earlier snapshot.
    """
    source.refuse_a_tenant("a snapshot holds every namespace, and one without the others would give wrong causes")
    if file == "-" and sys.stdout.isatty():
        raise click.UsageError("A snapshot is gzipped. Name a file, or redirect the output.")
    if file != "-" and not force:
        _refuse_to_replace(Path(file), source.paths)
    snapshot = source.read(namespace)
    if redact:
        from dashboard.sources.redaction import redacted_bytes

        data = redacted_bytes(snapshot)
    else:
        data = snapshot_bytes(snapshot)
    if file == "-":
        sys.stdout.buffer.write(data)
        return
    write_snapshot(data, Path(file))
    count = plural(sum(len(objects_to_save(snapshot, kind)) for kind in KINDS), "object")
    click.echo(f"Saved {count} to {file}{', with names replaced' if redact else ''}.", err=True)
    if unread := [resource_name(kind) for kind in KINDS if not snapshot.complete(kind)]:
        click.echo(f"Not read in full: {listed(unread, most=5)}.", err=True)


def _refuse_to_replace(file: Path, inputs: Sequence[str]) -> None:
    """Raises UsageError. Nothing is lost with an empty file, as from `mktemp`, or with a pipe."""
    try:
        status = file.stat()
    except OSError:  # it is new, or writing it will say what is wrong
        return
    if not file.is_file() or status.st_size == 0:
        return
    advice = "Name another file, or pass --force to replace it."
    if any(os.path.samestat(status, other) for other in _input_files(inputs)):
        raise click.UsageError(f"{file} is also an input, and a snapshot keeps only a part of it. {advice}")
    if not is_snapshot(file):
        raise click.UsageError(f"{file} exists, and is not a queuelens snapshot. {advice}")


def _input_files(inputs: Sequence[str]) -> Iterator[os.stat_result]:
    """By identity, so that a link, a file in a folder and a redirected standard input all count."""
    for path in inputs:
        in_folder = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
        for each in (Path(path), *in_folder):
            with suppress(OSError):  # reading it will say what is wrong
                yield os.fstat(sys.stdin.fileno()) if path == "-" else each.stat()
