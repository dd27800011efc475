"""`queuelens serve`: the dashboard. The only command that loads Streamlit."""

import logging
import os
import signal
import socket
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

import click

from dashboard.access.settings import AccessError, read_access
from dashboard.cli.options import SourceChoice, source_options

if TYPE_CHECKING:
    from dashboard.service.recorder import Recorder


@click.command("serve")
@source_options
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(1, 65535), default=8501, show_default=True, help="The port to listen on.")
@click.option("-n", "--namespace", help="Where to look if the credentials may not list the whole cluster.")
@click.option("--demo-if-no-cluster", is_flag=True, help="Show the demo where no cluster is configured at all.")
@click.option("--behind-auth-proxy", is_flag=True, help="Ask for no login: an authenticating proxy is the only way in.")
def command(
    source: SourceChoice, host: str, port: int, namespace: str | None, demo_if_no_cluster: bool, behind_auth_proxy: bool
) -> None:
    """Open the dashboard, with /api/v1, /healthz, /readyz and /metrics beside it.

    Repeat --context to show several clusters (docs/clusters.md).

    Off loopback it needs OIDC login, set by QUEUELENS_* variables (docs/deployment.md), or --behind-auth-proxy.
    """
    from dashboard.service import Clusters, Service
    from dashboard.service.capacity import CapacityError
    from dashboard.service.workers import pool

    try:
        access = replace(read_access(host, behind_auth_proxy, os.environ), ceiling=source.scope)
        pool()
    except (AccessError, CapacityError) as error:
        raise click.UsageError(str(error)) from error
    if demo_if_no_cluster and source.live and not source.contexts and not _has_a_cluster(source):
        click.echo("No cluster is configured, so this is the demo: a recorded cluster.", err=True)
        source = replace(source, demo=True)
    reviewers = {}
    if source.live:
        from dashboard.sources.cluster import watch_cluster

        feeds = [watch_cluster(source.kubeconfig, context, namespace) for context in source.contexts or [None]]
        clusters = Clusters({feed.context: Service(feed, recorder=_recorder(source)) for feed in feeds})
        reviewers = {feed.context: feed.reviewer for feed in feeds}
    elif access.login and access.login.tenancy:
        raise click.UsageError("QUEUELENS_TENANTS needs a live cluster, which says what each tenant may see.")
    else:
        snapshot = source.read()
        clusters = Clusters({"": Service(snapshot, history=cache(lambda: source.history_beside(snapshot)))})
    _require_free(host, port)
    _run_as_a_server()

    from dashboard.access.door import Door
    from dashboard.ui.server import serve

    url = access.origin or f"http://{f'[{host}]' if ':' in host else host}:{port}"
    click.echo(f"queuelens is at {url} (Ctrl+C stops it)", err=True)
    serve(clusters, host, port, Door(access, clusters, reviewers))


def _recorder(source: SourceChoice) -> "Recorder | None":
    from dashboard.history.location import locate, read_limits

    if location := locate(source.history_option):
        from dashboard.service.recorder import Recorder

        return Recorder(location, read_limits())
    return None


def _run_as_a_server() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    # uvicorn shuts down and then calls these. There is nothing to save, and a page being drawn is not waited for.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: os._exit(0))


def _has_a_cluster(source: SourceChoice) -> bool:
    from dashboard.sources.cluster import cluster_configured

    return cluster_configured(source.kubeconfig)


def _require_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise click.UsageError(f"Cannot listen there: {error.strerror}. Choose another --host or --port.") from error
