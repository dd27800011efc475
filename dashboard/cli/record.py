"""`queuelens record`: writes history with no dashboard."""

import gc
import logging
import signal
import threading
from contextlib import closing
from dataclasses import replace
from datetime import UTC
from functools import partial

import click

from dashboard.cli.options import SourceChoice, source_options
from dashboard.history.location import Limits, Location, locate, read_limits
from dashboard.model.words import plural, printable


@click.command("record")
@source_options
@click.option("--events", metavar="FILE", help="Read watch events, one JSON object to a line (docs/history.md).")
@click.option("-n", "--namespace", help="Where to look if the credentials may not list the whole cluster.")
def command(source: SourceChoice, events: str | None, namespace: str | None) -> None:
    """Write history: from a cluster until it is stopped, from one dump (--from), or from --events."""
    source.refuse_a_tenant("history is recorded for the whole cluster. Give it to `changes` or `usage`")
    location, limits = locate(source.history_option), read_limits()
    if location is None:
        raise click.UsageError(
            "History is switched off, so there is nowhere to record. Give --history a path or a URL."
        )
    if source.demo or source.incident or source.at:
        raise click.UsageError("Only a real cluster's present is recorded: leave out --demo, --demo-incident and --at.")
    if events and (source.paths or source.context or source.kubeconfig):
        raise click.UsageError("Choose one source: a cluster (--kubeconfig, --context), --from or --events.")
    if events or source.paths:
        _record_files(source, events, location, limits)
    else:
        _record_cluster(source, namespace, location, limits)


def _record_files(source: SourceChoice, events: str | None, location: Location, limits: Limits) -> None:
    from dashboard.history.recording import cluster_uid, record
    from dashboard.history.store.database import Database
    from dashboard.sources.watch_events import read_events, snapshots_of

    gc.enable()  # each step leaves a Report behind
    snapshots = partial(snapshots_of, read_events(events), events) if events else partial(iter, [source.read()])
    cluster_uid(next(snapshots()))  # bad input should leave no empty database behind
    with closing(Database(location, create=True)) as database:
        result = record(database, snapshots, limits)
    if result.skipped_until:
        reached = f"{result.skipped_until:%Y-%m-%d %H:%M:%S} UTC"
        click.echo(
            f"History already reaches {reached} and grows only at its end, so input up to then was left out.", err=True
        )
    if result.span:
        began, ended = (f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S}" for time in result.span)
        period = f"from {began} to {ended}" if began != ended else f"up to {ended}"
        click.echo(printable(f"Recorded {plural(result.changes, 'change')} {period} UTC in {location}."))


def _record_cluster(source: SourceChoice, namespace: str | None, location: Location, limits: Limits) -> None:
    from dashboard.service import Service
    from dashboard.service.recorder import Recorder
    from dashboard.sources.cluster import watch_cluster

    gc.enable()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    feed = watch_cluster(source.kubeconfig, source.context, namespace)
    # Nobody could read a history in memory, and a fault at the start is better told than retried.
    recorder = Recorder(replace(location, is_default=False), limits)
    recorder.open()
    service, stopped = Service(feed, recorder=recorder), threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopped.set())
    click.echo(printable(f"Recording in {location} (Ctrl+C stops it)"), err=True)
    service.start()
    stopped.wait()
    service.stop()
