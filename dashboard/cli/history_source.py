"""Chooses the cluster whose history a command reads, for the commands that need not read the cluster itself."""

from typing import TYPE_CHECKING

import click

from dashboard.history.errors import HistoryError, NoHistory
from dashboard.history.finding import SWITCHED_OFF, open_database
from dashboard.history.location import locate
from dashboard.history.store.reader import History, clusters_in, history_of
from dashboard.model.words import listed, printable
from dashboard.sources.errors import SourceError

if TYPE_CHECKING:
    from dashboard.cli.options import SourceChoice


def history_of_context(source: "SourceChoice") -> History:
    """A database that was named and holds one cluster needs no context. Otherwise the cluster says which it is."""
    location = locate(source.history_option)
    if location is None:
        raise NoHistory(SWITCHED_OFF)
    database = open_database(location)
    clusters = clusters_in(database)
    if not clusters:
        raise NoHistory(f"No history has been recorded in {location}.")
    is_chosen = bool(source.context or source.kubeconfig)
    if len(clusters) == 1 and not (location.is_default or is_chosen):
        return History(database, clusters[0])
    from dashboard.sources.cluster import cluster_configured
    from dashboard.sources.cluster.identity import read_cluster_uid
    from dashboard.sources.cluster.kubeconfig import find_context

    name = source.context
    try:
        name = find_context(source.kubeconfig, source.context).name
        uid = read_cluster_uid(source.kubeconfig, source.context)
    except SourceError as error:
        # History is needed most when the cluster is down. The name that it was last recorded under has to do then.
        namesakes = [each for each in clusters if name in (None, each.name, each.uid)]
        if len(namesakes) != 1:
            known = listed([f"{each.name} ({each.uid})" for each in clusters], 10)
            raise HistoryError(
                f"Cannot tell which cluster is meant. {error} History has {known}: give a name or a uid as --context."
            ) from error
        if cluster_configured(source.kubeconfig, None):
            click.echo(
                f"The cluster did not answer, so this is what was recorded as {printable(namesakes[0].name)}.", err=True
            )
        return History(database, namesakes[0])
    return history_of(database, uid)
