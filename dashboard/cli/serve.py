"""`queuelens serve`: the dashboard. The only command that loads Streamlit."""

import socket
from dataclasses import replace

import click

from dashboard.cli.options import SourceChoice, source_options


@click.command("serve")
@source_options
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(1, 65535), default=8501, show_default=True, help="The port to listen on.")
@click.option("-n", "--namespace", help="Where to look if the credentials may not list the whole cluster.")
@click.option("--demo-if-no-cluster", is_flag=True, help="Show the demo where no cluster is configured at all.")
def command(source: SourceChoice, host: str, port: int, namespace: str | None, demo_if_no_cluster: bool) -> None:
    """Open the dashboard, with /healthz and /readyz beside it."""
    from dashboard.service import Service

    if demo_if_no_cluster and source.live and not _has_a_cluster(source):
        click.echo("No cluster is configured, so this is the demo: a recorded cluster.", err=True)
        source = replace(source, demo=True)
    if source.live:
        from dashboard.sources.cluster import watch_cluster

        service = Service(watch_cluster(source.kubeconfig, source.context, namespace))
    else:
        service = Service(source.read())
    _require_free(host, port)

    from dashboard.ui.server import serve

    click.echo(f"queuelens is at http://{f'[{host}]' if ':' in host else host}:{port} (Ctrl+C stops it)", err=True)
    serve(service, host, port)


def _has_a_cluster(source: SourceChoice) -> bool:
    from dashboard.sources.cluster import cluster_configured

    return cluster_configured(source.kubeconfig, source.context)


def _require_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise click.UsageError(f"Cannot listen there: {error.strerror}. Choose another --host or --port.") from error
